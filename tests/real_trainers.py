"""The real TRL and verifiers. They are heavy, so `make test-trainers` runs this file and `make test` does not."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import datasets
import transformers
import trl
import verifiers
from helpers import command_json, number_in, reply_with

from custom_metrics.rewards import configured, reward, trl_reward

ENVIRONMENT = """
import datasets, verifiers
from custom_metrics.rewards import reward

def load_environment():
    rows = [{"question": f"What is {n} plus {n}?", "answer": str(2 * n)} for n in range(3)]
    return verifiers.SingleTurnEnv(dataset=datasets.Dataset.from_list(rows), rubric=verifiers.Rubric(funcs=[reward]))
"""


def test_one_step_of_grpo(tiny_model):
    """The model is random, so its generation is steered to a right and a wrong box."""
    rows = [{"prompt": [{"role": "user", "content": "Halve 1."}], "solution": "1/2"}] * 2
    settings = {"per_device_train_batch_size": 2, "num_generations": 2, "max_steps": 1, "logging_steps": 1}
    config = trl.GRPOConfig("out", use_cpu=True, bf16=False, report_to=[], save_strategy="no", **settings)
    functions = [configured(trl_reward, tokenizer=transformers.AutoTokenizer.from_pretrained(tiny_model))]
    trainer = trl.GRPOTrainer(tiny_model, functions, config, train_dataset=datasets.Dataset.from_list(rows))
    boxes = trainer.processing_class([r"\boxed{0.5}<end>", r"\boxed{0.7}<end>"], return_tensors="pt").input_ids
    trainer.model.generate = lambda input_ids, **_: sys.modules["torch"].cat([input_ids, boxes], 1)
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["rewards/trl_reward/mean"] == 0.5 and logged["grad_norm"] > 0


def test_a_rubric():
    rubric = verifiers.Rubric(funcs=[configured(reward, use_think=True)])
    for text, expected in ((r"</think>\boxed{3}", 1), (r"</think>\boxed{1+2}", 0), (r"\boxed{3}", 0)):
        prompt, completion = [{"role": "user", "content": "Compute $1+2$."}], [{"role": "assistant", "content": text}]
        state = verifiers.State(prompt=prompt, completion=completion, answer="3", info={}, trajectory=[], timing={})
        asyncio.run(rubric.score_rollout(state))
        assert state["reward"] == expected


def test_what_vf_eval_saves_opens_as_it_is(serve):
    def reply(body):
        message = {"role": "assistant", "content": r"\boxed{2}", "reasoning_content": "Hm."}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if number_in(body) else "length"}
        usage = {"prompt_tokens": 3, "completion_tokens": 7, "total_tokens": 10}
        return reply_with(
            {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
        )

    Path("sums_env.py").write_text(ENVIRONMENT)
    flags = f"sums_env -m m -b {serve(reply).url} -k KEY -n 3 -r 2 -s".split()
    environment = os.environ | {"KEY": "none", "PYTHONPATH": str(Path.cwd())}
    subprocess.run([Path(sys.executable).with_name("vf-eval"), *flags], env=environment, check=True, timeout=300)
    [row] = command_json("rescore", next(Path().rglob("results.jsonl")))["results"]
    assert (row["problems"], row["responses"], row["old"], row["new"]) == (3, 6, 1 / 3, 1 / 3)
    assert (row["metrics"]["truncated"], row["metrics"]["response_tokens"]) == (1 / 3, 7)
