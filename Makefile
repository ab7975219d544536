PYTHON ?= python3
VENV ?= .venv
# The release that the tests run on. TORCH=torch takes the newest.
TORCH ?= torch==2.13.0
SHARED ?= ../shared
CASES ?= $(SHARED)/cases
BIN := $(VENV)/bin

.PHONY: demo test test-trainers test-verifiers4 test-verl lint bench

demo: $(VENV)/.with-hf
	$(BIN)/lm_eval --model hf --model_args pretrained=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32 \
		--device cpu --apply_chat_template --tasks final_answer \
		--metadata '{"sample": true}' --gen_kwargs max_gen_toks=256 --log_samples --output_path results/demo >/dev/null
	@$(BIN)/final-answer table results/demo
	@$(BIN)/final-answer report results/demo -o results/report.html

test: $(VENV)/.with-test
	$(BIN)/pytest -n 2 --dist worksteal

test-trainers: $(VENV)/.with-trainers
	$(BIN)/pytest tests/real_trainers.py
	$(MAKE) test-verifiers4 VENV=$(VENV)/verifiers4
	$(MAKE) test-verl VENV=$(VENV)/verl

test-verifiers4: $(VENV)/.with-verifiers4
	$(BIN)/pytest tests/real_verifiers4.py

test-verl: $(VENV)/.with-verl
	$(BIN)/pytest --noconftest tests/real_verl.py

lint: $(VENV)/.with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks.cost
	$(BIN)/python -m benchmarks.coverage
	$(BIN)/python -m benchmarks.readers $(CASES)
	$(BIN)/python -m benchmarks.floors $(SHARED)
	$(BIN)/python -m benchmarks.saved_runs $(SHARED)
	$(BIN)/python -m benchmarks.report $(SHARED)
	$(BIN)/python -m benchmarks.generation $(SHARED)

$(VENV)/.with-%: pyproject.toml $(wildcard discovery/*.p*)
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet '$(TORCH)' -e '.[$*]'
	touch $@
