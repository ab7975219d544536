"""Each back end does what the results file says, and tells what the token limit did."""

import json
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
import torch
from helpers import MATH, ROOT, completion, number_in, records, reply_with, run, scores, sent, sums
from lm_eval.models.huggingface import HFLM

from custom_metrics.messages import UsageError

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def endings(results):
    return [(r["finish_reason"], r["tokens"]) for record in records(results, MATH) for r in record["readings"]]


class Says(HFLM):
    """The real back end around weights that say what they are told."""

    def script(self, *texts):
        def generate(input_ids, **_):
            rows = [self.tok_encode(texts[number_in(self.tok_decode(row))]) for row in input_ids.tolist()]
            width = max(map(len, rows))
            return torch.cat([input_ids, torch.tensor([row + [0] * (width - len(row)) for row in rows])], 1)

        self.model.generate = generate
        return self


def test_hf_counts_each_row_of_a_batch(tiny_model):
    model = Says(tiny_model, device="cpu", batch_size=3).script("ab<end>", "x" * 20, "a\nProblem: goes on..")
    results = run(MATH, model, sums(3), gen_kwargs="max_gen_toks=20")
    assert endings(results) == [("stop", 3), ("length", 20), ("stop", 10)]
    assert [row["resps"] for row in results["samples"][MATH]] == [[["ab"]], [["x" * 20]], [["a"]]]


@pytest.mark.parametrize("end", [None, "[/THINK]", 258])
def test_hf_sees_markers_that_are_special_tokens(tiny_model, end):
    model = Says(tiny_model, device="cpu", think_end_token=end, enable_thinking=bool(end) or None)
    model.tokenizer.add_tokens(["[THINK]", "[/THINK]", "<|other|>"], special_tokens=True)
    model.script(r"[THINK]\boxed{0}<end>", r"[THINK]Hm[/THINK]\boxed{<|other|>2}<end>")
    results = run(MATH, model, sums(2) | {"use_think": bool(end)}, gen_kwargs="max_gen_toks=20")
    assert [row["reward"] for row in results["samples"][MATH]] == [0, 1]


def test_the_token_limit_beats_a_models_generation_config(tiny_model):
    model = HFLM(tiny_model, device="cpu")
    model.model.generation_config.max_new_tokens = 3
    assert endings(run(MATH, model, sums(1), gen_kwargs="max_gen_toks=7")) == [("length", 7)]


def test_a_template_without_a_system_role(tiny_model):
    model = HFLM(tiny_model, device="cpu")
    refuses = "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
    model.tokenizer.chat_template = refuses + model.tokenizer.chat_template
    results = run(MATH, model, sums(1), gen_kwargs="max_gen_toks=1", apply_chat_template=True)
    assert re.match(r"\[user\]Solve.*boxed\{\}\.\n\nProblem", results["samples"][MATH][0]["arguments"][0][0])
    assert sent(results)["system_role"] is False


def test_a_server_without_a_system_role(serve):
    refusal = reply_with({"message": "System role not supported"}, 400)
    server = serve(lambda body: refusal if body["messages"][0]["role"] == "system" else r"\boxed{0}")
    results = run(MATH, options=sums(2), **server.chat(max_retries=1))
    assert scores(results, MATH)["reward"] == 0.5 and sent(results)["system_role"] is False
    assert len(server.bodies) == 3 and "boxed" in server.bodies[-1]["messages"][0]["content"]


def test_a_forced_temperature_is_recorded_or_refused(serve, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    server = serve(lambda body: "")
    arguments = server.chat(model="gpt-5") | {"model": "openai-chat-completions", "options": sums(1)}
    config = run(MATH, **arguments)["configs"][MATH]
    assert config["generation_kwargs"]["temperature"] == 1 and "sends temperature=1" in caplog.text
    assert config["metadata"]["final_answer_sent"]["request"] | {"messages": 0} == server.bodies[0] | {"messages": 0}
    with pytest.raises(UsageError, match="local-chat-completions"):
        run(MATH, gen_kwargs="temperature=0.6", **arguments)


def test_gguf_is_refused_before_generation(serve):
    with pytest.raises(UsageError, match="local-chat-completions"):
        run(MATH, "gguf", sums(), model_args={"base_url": (server := serve(lambda body: "")).url})
    assert not server.bodies


@pytest.mark.parametrize("concurrent", [1, 2])
def test_anthropic(serve, monkeypatch, concurrent):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "So "},
        {"type": "text", "text": r"\boxed{0}"},
    ]
    replies = [(blocks, "end_turn"), (blocks[:1], "max_tokens"), ([], "refusal")]

    def reply(body):
        content, reason = replies[number_in(body)]
        return reply_with({"content": content, "stop_reason": reason, "usage": {"output_tokens": 4}})

    server = serve(reply)
    results = run(
        MATH, options=sums(3), **server.chat(num_concurrent=concurrent) | {"model": "anthropic-chat-completions"}
    )
    assert [record["readings"][0]["outcome"] for record in records(results, MATH)] == ["correct", "cut_off", "refused"]
    assert scores(results, MATH)["response_tokens"] == 4 and None not in server.bodies[0].get("stop_sequences", [])


def test_a_batch_of_completions_is_sent_prompt_by_prompt_at_the_same_time(serve, tiny_model):
    def reply(body):
        together.wait()
        return completion("", tokens=9)

    together, server = threading.Barrier(2, timeout=60), serve(reply)
    arguments = {"model": tiny_model, "base_url": server.url, "tokenizer_backend": "huggingface"}
    results = run(MATH, "local-completions", sums(2), model_args=arguments, batch_size=2, gen_kwargs="temperature=1")
    assert scores(results, MATH)["response_tokens"] == 9 and len({body["seed"] for body in server.bodies}) == 2


def test_256_requests_are_in_flight_and_no_more(serve):
    def reply(body):
        seen.append(len(server.bodies) - len(done))
        together.wait()
        done.append(body)
        return ""

    together, seen, done = threading.Barrier(256, timeout=60), [], []
    run(MATH, options=sums(512), **(server := serve(reply)).chat(num_concurrent=256, max_retries=1))
    assert max(seen) == 256


@pytest.fixture
def vllm_around(tiny_model, monkeypatch):
    """lm-eval's own class around a stand-in for the engine, which is a function of a request's settings."""
    import transformers

    for name in ("vllm", "vllm.lora", "vllm.lora.request", "vllm.tokenizers", "vllm.renderers", "vllm.renderers.hf"):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        module.LLM = module.LoRARequest = module.get_tokenizer = module.resolve_chat_template = None
        module.SamplingParams = module.TokensPrompt = dict
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.20.0")
    from lm_eval.api.model import TemplateLM
    from lm_eval.models.vllm_causallms import VLLM

    def build(finish_reason):
        def generate(prompts, sampling_params, **_):
            outputs = [
                SimpleNamespace(text=f"Hm</think>{each['seed']}", finish_reason=finish_reason(each), token_ids=[1, 2])
                for each in sampling_params
            ]
            return [SimpleNamespace(outputs=[output]) for output in outputs]

        TemplateLM.__init__(model := VLLM.__new__(VLLM))
        vars(model).update(
            tokenizer=transformers.AutoTokenizer.from_pretrained(tiny_model), model=SimpleNamespace(generate=generate),
            model_args={}, think_end_token="</think>", batch_size="auto", data_parallel_size=1, lora_request=None,
            _max_length=999, _max_gen_toks=9, add_bos_token=None, custom_prefix_token_id=0, truncation_side="left",
        )  # fmt: skip
        return model

    return build


def test_vllm_saves_chunk_by_chunk(vllm_around):
    def finish_reason(settings):
        asked.append(settings["seed"])
        if len(asked) == 513:
            raise KeyboardInterrupt
        return "length"

    asked, model = [], vllm_around(finish_reason)
    arguments = {"options": sums(2) | {"rollouts": 300}, "gen_kwargs": "temperature=1", "use_cache": "db"}
    with pytest.raises(KeyboardInterrupt):
        run(MATH, model, **arguments)
    results = run(MATH, model, **arguments)
    assert endings(results) == [("length", 2)] * 600 and (len(asked), len(set(asked))) == (601, 600)
    row = results["samples"][MATH][0]
    assert row["resps"] == [[str(settings["seed"])] for _, settings in row["arguments"]]


def test_vllm_keeps_the_rest_of_a_chunk_when_one_request_is_aborted(vllm_around):
    reasons = iter(["stop", "abort", "stop"])
    with pytest.raises(UsageError, match="interrupted 1 request.*2 of 3 responses are finished"):
        run(MATH, vllm_around(lambda settings: next(reasons)), sums(3), gen_kwargs="temperature=1")


def test_vllm_knows_a_folder_by_its_files(vllm_around, tiny_model):
    model, asked = vllm_around(lambda settings: asked.append(settings) or "stop"), []
    model.model_args = {"model": shutil.copytree(tiny_model, "latest")}
    for gpus, is_overwritten, total in ((1, False, 1), (2, False, 1), (2, True, 2)):
        model.model_args["tensor_parallel_size"] = gpus
        if is_overwritten:
            Path("latest/model.safetensors").write_text("other weights")
        run(MATH, model, sums(1), gen_kwargs="temperature=1", use_cache="db")
        assert len(asked) == total


def test_an_internal_that_has_gone_stops_the_run(serve, monkeypatch):
    monkeypatch.delattr("lm_eval.models.api_models.TemplateAPI.model_call")
    with pytest.raises(UsageError, match="relies on LocalChatCompletion.model_call"):
        run(MATH, options=sums(1), **serve(lambda body: "").chat())


def test_the_documented_command_sends_the_prompt_of_vf_eval(serve):
    options = json.loads(re.search(r"--metadata '(.*Please reason.*)'", (ROOT / "tasks/math/README.md").read_text())[1])
    run(f"{MATH}_500", options=sums(1) | options, **(server := serve(lambda body: completion(""))).chat())
    system = r"Please reason step by step, and put your final answer within \boxed{}."
    assert server.bodies[0]["messages"] == [
        {"role": "system", "content": system},
        {"role": "user", "content": "What is 0 plus 0?"},
    ]
    assert "stop" not in server.bodies[0]


def test_transformers_serve_agrees_with_hf():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"serve {SMOL} --host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    server = subprocess.Popen([Path(sys.executable).with_name("transformers"), *flags])
    options = sums(2) | {"system_prompt": "Reply with the number alone.", "prompt_template": "{{problem}}"}
    common = {"options": options, "apply_chat_template": True}
    try:
        model = HFLM(SMOL, device="cpu", dtype="float32")
        local = [endings(run(MATH, model, gen_kwargs=f"max_gen_toks={n}", **common)) for n in (2, 16)]
        for _ in range(1200):
            with socket.socket() as probe:
                if server.poll() is not None or not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        arguments = {"model": SMOL, "base_url": f"http://127.0.0.1:{port}/v1/chat/completions"}
        served = [
            run(MATH, "local-chat-completions", model_args=arguments, gen_kwargs=f"max_gen_toks={n}", **common)
            for n in (2, 16)
        ]
    finally:
        server.kill(), server.wait()
    assert list(map(endings, served)) == local
    assert scores(served[0], MATH)["truncated"] == 1 > scores(served[1], MATH)["truncated"]
    assert scores(served[0], MATH)["response_tokens"] == 2


def test_a_subclass_may_rework_the_text(tiny_model):
    class Boxes(Says):
        def generate_until(self, requests):
            return [rf"\boxed{{{text}}}" for text in super().generate_until(requests)]

    got = scores(run(MATH, Boxes(tiny_model, device="cpu").script("0<end>"), sums(1)), MATH)
    assert (got["reward"], got["response_tokens"]) == (1, 2)
