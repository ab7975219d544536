"""Continuous batching on `hf` changes the time that a run takes, and nothing else."""

import gc
import json
import math
import os
import random
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import peft
import pytest
import torch
import transformers
from helpers import MATH, ROOT, hf, read_jsonl, records, run, scores, sums, write_jsonl
from lm_eval.models.huggingface import HFLM

from benchmarks.checkpoints import scripted_checkpoint
from custom_metrics.harness.backends import batching, memory, sampling
from custom_metrics.messages import UsageError

OFF = {"continuous_batching": False}
SHAPE = {"vocab_size": 257, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 16}
SHAPE |= {"num_attention_heads": 2, "num_key_value_heads": 1, "initializer_range": 0.3, "tie_word_embeddings": False}
SHAPE |= {"bos_token_id": None, "pad_token_id": 0, "eos_token_id": [0, *range(40, 52)]}  # so that lengths are ragged
ARCHITECTURES = {
    "llama": {},
    "qwen2": {},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "mistral": {"sliding_window": 9},
    "gemma3_text": {"sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]},
    "gpt_oss": {"sliding_window": 9, "num_local_experts": 4, "num_experts_per_tok": 2},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"], "linear_num_value_heads": 2}
    | {"linear_num_key_heads": 2, "linear_key_head_dim": 8, "linear_value_head_dim": 8},
    "gpt2": {},
}


@pytest.fixture
def checkpoint(tiny_model):
    def build(architecture="llama", **more):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **SHAPE | ARCHITECTURES.get(architecture, {}) | more)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(architecture)
        for file in Path(tiny_model).glob("[tc][oh]*"):
            if file.name != "config.json":
                shutil.copy(file, architecture)
        return architecture

    return build


def ragged(count=12):
    dice = random.Random(0)
    rows = [
        {"problem": "".join(dice.choices("abc 123", k=dice.randint(1, 60))) + "?", "answer": 1} for _ in range(count)
    ]
    return {"dataset_name": write_jsonl("ragged.jsonl", rows), "system_prompt": "", "prompt_template": "{{problem}}"}


def responses(model, options, settings="max_gen_toks=40", **arguments):
    results = run(MATH, model, options, gen_kwargs=settings, **arguments)
    texts = [text for row in results["samples"][MATH] for [text] in row["resps"]]
    readings = [reading for record in records(results, MATH) for reading in record["readings"]]
    return [
        (text, r["tokens"], r["finish_reason"], r.get("reasoning")) for text, r in zip(texts, readings, strict=True)
    ]


def watched(model, before=lambda shape, cached: None):
    """The shape of each forward pass, which `before` sees first, with the number of tokens in the KV cache."""

    def hook(module, _, named):
        cache = named.get("cache", named.get("past_key_values"))
        before(named["input_ids"].shape, cache.get_seq_length() if cache else 0)
        shapes.append(named["input_ids"].shape)

    shapes = []
    model.model.register_forward_pre_hook(hook, with_kwargs=True)
    return shapes


@pytest.fixture
def small_steps(monkeypatch):
    """So that short texts are read in pieces, and outgrow their KV cache."""
    monkeypatch.setattr(batching, "MOST_PREFILL_TOKENS", 128)
    monkeypatch.setattr(batching, "SPARE_COLUMNS", 5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_greedy_responses_equal_those_at_batch_1(checkpoint, small_steps, caplog, architecture):
    folder = checkpoint(architecture)
    expected = responses(HFLM(folder, device="cpu"), ragged() | OFF)
    for size in (1, 8):
        assert responses(HFLM(folder, device="cpu", batch_size=size), ragged()) == expected
    assert "fixed batches" not in caplog.text and len({tokens for _, tokens, _, _ in expected}) > 3


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({"until": ["e", "\ufffd\ufffd\ufffd"]}, {}),
        ({"repetition_penalty": 3}, {}),
        ({}, {"think_end_token": "k"}),
        ({}, {"peft": "adapter"}),
    ],
)
def test_so_do_they_under_other_settings(checkpoint, caplog, settings, arguments):
    folder = checkpoint()
    adapter = peft.LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(folder), adapter).save_pretrained("adapter")
    model, settings = HFLM(folder, device="cpu", **arguments), settings | {"max_gen_toks": 40}
    expected = responses(model, ragged() | OFF, settings)
    assert responses(model, ragged(), settings) == expected != responses(HFLM(folder, device="cpu"), ragged())
    assert "fixed batches" not in caplog.text


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_and_with_a_real_model(caplog, dtype):
    model = HFLM("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu", dtype=dtype)
    options = sums(3) | {"system_prompt": "Reply with the number alone.", "prompt_template": "{{problem}}"}
    ours, theirs = (responses(model, options | how, "max_gen_toks=12", apply_chat_template=True) for how in ({}, OFF))
    assert "fixed batches" not in caplog.text
    assert ours == theirs or dtype == "bfloat16"  # whose rounding depends on the batch


SAMPLED = "temperature=1,max_gen_toks=40"


def test_sampled_responses_do_not_depend_on_the_batch_or_on_a_resume(checkpoint):
    def interrupt(shape, cached):
        if len(shapes) == 20:
            raise KeyboardInterrupt

    folder, options = checkpoint(), ragged(3) | {"rollouts": 8}
    expected = responses(HFLM(folder, device="cpu"), options, SAMPLED)
    assert len(set(expected)) > 16
    assert responses(HFLM(folder, device="cpu", batch_size=5), options, SAMPLED) == expected
    assert responses(HFLM(folder, device="cpu"), options, SAMPLED, random_seed=7) != expected

    shapes = watched(model := HFLM(folder, device="cpu"), interrupt)
    with pytest.raises(KeyboardInterrupt):
        responses(model, options, SAMPLED, use_cache="db")
    shapes = watched(model := HFLM(folder, device="cpu"))
    assert responses(model, options, SAMPLED, use_cache="db") == expected
    assert max(rows for rows, _ in shapes) == sum(tokens > 16 for _, tokens, _, _ in expected) < 24


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ("temperature=1", [0.6, 0.3, 0.1]),
        ("temperature=0.5", [36 / 46, 9 / 46, 1 / 46]),
        ("temperature=1,top_p=0.8", [2 / 3, 1 / 3, 0]),
        ("temperature=1,top_k=2", [2 / 3, 1 / 3, 0]),
        ("temperature=1,min_p=0.6", [1, 0, 0]),
    ],
)
def test_rollouts_follow_the_models_probabilities(settings, shares):
    phrases = ["one;", "two;", "three;"]
    weighted = phrases[:1] * 6 + phrases[1:2] * 3 + phrases[2:]
    model = HFLM(scripted_checkpoint("model", dict.fromkeys(["", *phrases], weighted)), device="cpu")
    drawn = responses(model, sums(1) | {"rollouts": 1500}, f"{settings},max_gen_toks=2")
    pairs = [text for text, *_ in drawn]
    for first, p in zip(phrases, shares, strict=True):
        for second, q in zip(phrases, shares, strict=True):
            assert pairs.count(first + second) / 1500 == pytest.approx(p * q, abs=0.04 if p * q else 0)


def test_a_loop_holds_up_no_other_response():
    table = {"": ["Loop"] + ["Hm"] * 9, "Loop": ["Loop"], "Hm": ["Hm"] * 9 + ["Done"]}
    model = HFLM(scripted_checkpoint("model", table), device="cpu", batch_size=16)
    shapes = watched(model)
    lengths = [
        tokens for _, tokens, _, _ in responses(model, sums(16) | {"rollouts": 8}, "temperature=1,max_gen_toks=400")
    ]
    fixed_batches = sum(max(lengths[at : at + 16]) for at in range(0, 128, 16))
    assert max(rows for rows, _ in shapes) == 16 and len(shapes) < fixed_batches / 2


def test_the_rollouts_of_a_problem_share_the_reading_of_its_prompt(checkpoint):
    shapes = watched(model := HFLM(checkpoint(), device="cpu"))
    responses(model, sums(1) | {"rollouts": 32}, SAMPLED)
    assert {rows for rows, tokens in shapes if tokens > 8} == {1} and max(rows for rows, _ in shapes) > 24


def limited_to(most):
    def allocate(shape, cached):
        if shape[0] * (cached + shape[1]) > most:
            torch.empty(2**60, dtype=torch.uint8)  # the allocator's own error

    return allocate


@pytest.mark.parametrize("most", [110, 300])
def test_running_out_of_memory_costs_no_response(checkpoint, caplog, most):
    folder, options = checkpoint(), ragged(4) | {"rollouts": 4}
    watched(model := HFLM(folder, device="cpu"), limited_to(most))
    assert responses(model, options, SAMPLED) == responses(HFLM(folder, device="cpu"), options, SAMPLED)
    assert "Out of memory" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_nor_wherever_it_strikes(checkpoint, monkeypatch, seed):
    def now_and_then(step):
        def failing(*arguments):
            rows = arguments[0].rows if isinstance(arguments[0], batching.Batch) else arguments[1]
            if len(rows) > 2 and not dice.randrange(5):
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return step(*arguments)

        return failing

    def in_the_second_layer(layer, arguments):
        if len(arguments[0]) > 2 and not dice.randrange(20):
            raise torch.OutOfMemoryError("CUDA out of memory.")

    dice, options = random.Random(seed), ragged(4) | {"rollouts": 8}
    model = HFLM(checkpoint(), device="cpu")
    expected = responses(model, options, SAMPLED)
    monkeypatch.setattr(batching.Batch, "drop", now_and_then(batching.Batch.drop))
    monkeypatch.setattr(sampling.Sampler, "next_tokens", now_and_then(sampling.Sampler.next_tokens))
    model.model.model.layers[1].register_forward_pre_hook(in_the_second_layer)
    assert responses(model, options, SAMPLED) == expected


def test_a_sliding_window_is_not_charged_for_the_whole_prompt(checkpoint, monkeypatch):
    monkeypatch.setattr(batching, "free_bytes", lambda device: 100_000)
    options = {"dataset_name": write_jsonl("long.jsonl", [{"problem": "x" * 900, "answer": 1}])}
    assert responses(HFLM(checkpoint("mistral"), device="cpu"), options)
    with pytest.raises(UsageError, match="alone does not fit"):
        responses(HFLM(checkpoint("llama"), device="cpu"), options)


def test_a_batch_keeps_within_the_free_memory_as_it_grows(checkpoint, monkeypatch, caplog):
    folder, options = checkpoint(eos_token_id=0), ragged(2) | {"rollouts": 8}
    expected = responses(HFLM(folder, device="cpu"), options, "temperature=1,max_gen_toks=150")
    monkeypatch.setattr(batching, "HEADROOM", 1)
    monkeypatch.setattr(batching, "free_bytes", lambda device: 400_000)
    bytes_a_token = 2 * 2 * 16 * 4
    shapes = watched(model := HFLM(folder, device="cpu"), limited_to(400_000 * 0.7 / bytes_a_token))
    assert responses(model, options, "temperature=1,max_gen_toks=150") == expected
    assert "Out of memory" not in caplog.text and max(rows for rows, _ in shapes) > 8


def test_a_prompt_that_does_not_fit_alone_is_named_once_the_others_are_saved(checkpoint):
    rows = [{"problem": "x" * size, "answer": 1} for size in (5, 900, 6)]
    watched(model := HFLM(checkpoint(), device="cpu"), limited_to(500))
    with pytest.raises(UsageError, match="row 1 alone does not fit.*too_long.*2 of 3 responses are finished"):
        responses(model, {"dataset_name": write_jsonl("long.jsonl", rows)})


@pytest.mark.parametrize(
    ("architecture", "shape", "settings"),
    [("llama", {}, "num_beams=2"), ("mamba", {"state_size": 2}, ""), ("bart", {"is_decoder": True}, "")],
)
def test_what_is_not_supported_takes_lm_evals_path(checkpoint, caplog, architecture, shape, settings):
    if architecture == "bart":  # whose positions ignore the padding
        shape |= {"decoder_layers": 1, "decoder_ffn_dim": 8, "decoder_attention_heads": 2, "init_std": 0.3}
    model = HFLM(checkpoint(architecture, **shape), device="cpu", backend="causal")
    settings = f"max_gen_toks=5,{settings}"
    assert responses(model, ragged(3), settings) == responses(model, ragged(3) | OFF, settings)
    assert caplog.text.count("fixed batches") == 1


def test_a_lent_model_trains_on_and_holds_no_cache(checkpoint):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder := checkpoint())
    before = model.config.to_dict(), model.generation_config.to_dict(), model.config._attn_implementation
    responses(HFLM(model, tokenizer=folder), ragged() | {"rollouts": 2}, SAMPLED)
    assert not [each for each in gc.get_objects() if type(each) is batching.Batch]
    assert (model.config.to_dict(), model.generation_config.to_dict(), model.config._attn_implementation) == before
    tokens = torch.tensor([[1, 2, 3]])
    model.train()(tokens, labels=tokens).loss.backward()
    assert model.lm_head.weight.grad.any()


def test_the_bar_shows_responses_speed_and_time_left(checkpoint, capsys):
    assert scores(run(MATH, options=ragged(), gen_kwargs="max_gen_toks=9", **hf(checkpoint())), MATH)["reward"] == 0
    assert re.search(r"12/12 responses.* left, [\d,]+ tokens/s", capsys.readouterr().err)


def test_two_processes_of_accelerate_give_the_responses_of_one(checkpoint):
    folder, options = checkpoint(), ragged(5) | {"rollouts": 2}
    expected = [text for text, *_ in responses(HFLM(folder, device="cpu"), options, SAMPLED)]
    script = ROOT / "tests/accelerate_worker.py"
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run([*launch, script, folder, json.dumps(options), SAMPLED], check=True, env=os.environ | loopback)
    assert json.loads(Path("texts.json").read_text()) == expected


def test_sampling_follows_the_probabilities_and_ignores_rounding_errors():
    torch.manual_seed(0)
    rows = [batching.BatchRow(SimpleNamespace(seed=seed), None) for seed in range(4_000)]
    few = torch.full([len(rows), 600], -torch.inf)
    few[:, [3, 7, 599]] = torch.tensor([0.5, 0.3, 0.2]).log()
    shares = sampling._sampled(few, rows).bincount() / len(rows)
    assert shares[[3, 7, 599]].tolist() == pytest.approx([0.5, 0.3, 0.2], abs=0.025) and shares.count_nonzero() == 3
    many = torch.randn(500, 20_000)
    assert sampling._sampled(many, rows[:500]).equal(sampling._sampled(many + torch.randn_like(many) / 1e5, rows[:500]))


@pytest.mark.parametrize(
    ("architecture", "shape"),
    [
        ("llama", {"max_position_embeddings": 16, "rope_scaling": {"rope_type": "dynamic", "factor": 4.0}}),
        ("llama4_text", {"floor_scale": 12, "attn_scale": 2.0, "no_rope_layers": [1, 0], "intermediate_size_mlp": 16}),
    ],
)
def test_models_that_depend_on_the_width_give_the_texts_of_batch_1(checkpoint, architecture, shape):
    folder = checkpoint(architecture, **shape)
    expected = responses(HFLM(folder, device="cpu", max_length=128), ragged() | OFF)
    for size, how in ((1, {}), (8, {}), (8, OFF)):
        assert responses(HFLM(folder, device="cpu", max_length=128, batch_size=size), ragged() | how) == expected


@pytest.mark.parametrize("how", [{}, OFF])
def test_a_model_in_train_mode_runs_without_dropout_and_stays_in_it(checkpoint, how):
    model = HFLM(checkpoint(attention_dropout=0.5), device="cpu")
    expected = responses(model, ragged(3) | how)
    model.model.train()
    assert responses(model, ragged(3) | how) == expected
    assert all(module.training for module in model.model.modules())


def test_scores_that_are_nan_stop_the_run(checkpoint):
    model = HFLM(checkpoint(), device="cpu")
    model.model.lm_head.weight.data.fill_(torch.nan)
    with pytest.raises(UsageError, match="NaN"):
        responses(model, ragged(2))


@pytest.mark.parametrize("how", [{}, OFF])
@pytest.mark.parametrize(("presence", "frequency", "repetition"), [(1.5, 0, 1), (0, 0.7, 1), (-1, 2, 1.3)])
def test_penalties_follow_vllms_rule(checkpoint, caplog, how, presence, frequency, repetition):
    def by_the_rule(problem):
        prompt, written = model.tok_encode(problem), []
        while len(written) < 40 and not set(written) & set(SHAPE["eos_token_id"]):
            logits = model.model(torch.tensor([prompt + written])).logits[0, -1].detach()
            for token in set(prompt + written):
                logits[token] *= 1 / repetition if logits[token] > 0 else repetition
            for token in set(written):
                logits[token] -= presence + frequency * written.count(token)
            written.append(int(logits.argmax()))
        return model.tok_decode([token for token in written if token not in SHAPE["eos_token_id"]])

    model, options = HFLM(checkpoint(), device="cpu", batch_size=3), ragged(6) | how
    plain = f"max_gen_toks=40,repetition_penalty={repetition}"
    ours = responses(model, options, f"{plain},presence_penalty={presence},frequency_penalty={frequency}")
    assert [text for text, *_ in ours] == [by_the_rule(row["problem"]) for row in read_jsonl("ragged.jsonl")]
    assert ours != responses(model, options, plain) and "fixed batches" not in caplog.text


@pytest.mark.parametrize("how", [{}, OFF])
def test_penalties_come_before_the_temperature(how):
    model = HFLM(
        scripted_checkpoint("model", dict.fromkeys(["", "x;", "y;"], ["x;", "y;"])), device="cpu", batch_size=500
    )
    drawn = responses(model, sums(1) | {"rollouts": 1000} | how, "temperature=0.5,presence_penalty=1,max_gen_toks=2")
    repeats = sum(text in ("x;x;", "y;y;") for text, *_ in drawn)
    assert repeats / 1000 == pytest.approx(1 / (1 + math.exp(2)), abs=0.04)
    with pytest.raises(UsageError, match="from -2 to 2"):
        responses(model, sums(1), "presence_penalty=high")


def chat_checkpoint(reply, turn, special):
    """It writes `reply` and then rambles. Its template writes the assistant's turn as `turn`."""
    table = dict(zip(["", *reply, "On"], [[phrase] for phrase in [*reply, "On", "On"]], strict=True))
    tokenizer = transformers.AutoTokenizer.from_pretrained(scripted_checkpoint("model", table, special))
    turns = "{% for m in messages %}{% if m.role == 'assistant' %}" + turn + "{% else %}{{m.content}}{% endif %}"
    tokenizer.chat_template = turns + "{% endfor %}"
    tokenizer.save_pretrained("model")
    return HFLM("model", device="cpu")


@pytest.mark.parametrize("how", [{}, OFF])
@pytest.mark.parametrize(
    ("reply", "turn", "special"),
    [
        (["Hm", "<|im_end|>"], "{{m.content}}<|im_end|>\n", ["<|im_end|>"]),
        (["Hm", "[over]"], "{{m.content}} [over]<end>", ["[over]"]),
        (["Hm", "[over]"], "{{m.content}}[over]", []),
        (["Hm", "</answer>", "[over]"], "{{m.content}}</answer>[over]", ["[over]"]),
        (["Hm", "[shut]", "So", "[over]"], "{{m.thinking}}[shut]{{m.content}}[shut][over]", ["[shut]", "[over]"]),
    ],
)
def test_generation_stops_where_the_template_ends_a_turn(how, reply, turn, special):
    model = chat_checkpoint(reply, turn, special)
    [response] = responses(model, sums(1) | how, apply_chat_template=True)
    assert response[:3] == ("".join(reply[:-1]), len(reply), "stop")
    assert model.model.generation_config.eos_token_id == 0


def test_a_cached_response_that_ran_past_its_turn_is_generated_again(monkeypatch):
    model = chat_checkpoint(["Hm", "[over]"], "{{m.content}}[over]", ["[over]"])
    with monkeypatch.context() as as_release_0_4:
        as_release_0_4.setattr("custom_metrics.harness.backends.hf._turn_end", lambda tokenizer: None)
        assert responses(model, sums(1), use_cache="db")[0][2] == "length"
    assert responses(model, sums(1), use_cache="db")[0][:3] == ("Hm", 2, "stop")


@pytest.mark.parametrize("how", [{}, OFF])
def test_cudnn_stays_out_of_attention_and_comes_back(checkpoint, how):
    model, seen = HFLM(checkpoint(), device="cpu"), set()
    watched(model, lambda shape, cached: seen.add(torch.backends.cuda.cudnn_sdp_enabled()))
    responses(model, ragged(2) | how)
    assert seen == {False} and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("line", "top", "limit", "none", "use"),
    [
        ("0::", ".", "memory.max", "max", "anon"),
        ("4:memory:", "memory", "memory.limit_in_bytes", str(2**63), "total_rss"),
    ],
)
def test_free_memory_follows_the_limit_of_a_slurm_job(monkeypatch, line, top, limit, none, use):
    job = Path("cgroup", top, "slurm/job_7")
    (job / "step_0").mkdir(parents=True)
    (job / "step_0" / limit).write_text(none)
    (job / limit).write_text(str(10**12 + 5000))
    (job / "memory.stat").write_text(f"file 123\n{use} {10**12}\n")
    Path("own").write_text(f"7:pids:/\n{line}/slurm/job_7/step_0\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(memory, "CGROUP_ROOT", Path("cgroup"))
    assert memory.free_bytes(torch.device("cpu")) == 5000


@pytest.mark.parametrize(("top_k", "top_p"), [(20, 0.95), (20, 1.0), (5, 0.3), (9999, 0.8), (3, 0.0)])
def test_top_p_after_top_k_leaves_what_transformers_leaves(top_k, top_p):
    torch.manual_seed(0)
    scores = 3 * torch.randn(200, 700)
    expected = transformers.TopPLogitsWarper(top_p)(None, transformers.TopKLogitsWarper(top_k)(None, scores))
    assert sampling._likeliest(None, scores, top_k=top_k, top_p=top_p).equal(expected)


def test_the_noise_of_neighbouring_seeds_steps_and_tokens_is_unrelated():
    rows = [batching.BatchRow(SimpleNamespace(seed=seed), None, [0] * step) for seed in range(60) for step in range(60)]
    noise = torch.tensor(sampling._noise(rows, 60)).view(60, 60, 60)
    assert (noise.mean(), noise.var()) == pytest.approx((0.5772, math.pi**2 / 6), abs=0.03)
    for axis in range(3):
        assert abs(torch.stack([noise.flatten(), noise.roll(1, axis).flatten()]).corrcoef()[0, 1]) < 0.01


def test_little_of_the_memorys_share_stays_idle(checkpoint, monkeypatch):
    def widest_batch(free):
        monkeypatch.setattr(batching, "free_bytes", lambda device: free)
        shapes = watched(model := HFLM(folder, device="cpu"))
        responses(model, ragged(1) | {"rollouts": 64}, SAMPLED)
        return max(rows for rows, _ in shapes)

    folder = checkpoint()
    assert widest_batch(1_450_000) > 1.6 * widest_batch(760_000)  # whose shares lie between the same powers of two
