"""A response is only ever credited to the model that wrote it, under the settings that the run states."""

import json
import os
import shutil
from pathlib import Path

import peft
import pytest
import transformers
from helpers import MATH, Scripted, completion, hf, number_in, reply_with, run, scores, sent, sums
from lm_eval.models.huggingface import HFLM

from benchmarks.checkpoints import scripted_checkpoint
from custom_metrics.harness.cache import Cache, Cached
from custom_metrics.harness.identity import identity_of
from custom_metrics.messages import UsageError
from custom_metrics.scoring.responses import Response

RIGHT, WRONG = {"": [r"\boxed{0}"]}, {"": [r"\boxed{1}"]}


def reward(options=None, **arguments):
    return scores(run(MATH, options=options or sums(1), use_cache="db", **arguments), MATH)["reward"]


def old_entry(request):
    return Cached(Response(r"\boxed{0}"), {}, request.settings["max_gen_toks"], is_old=True)


def texts(results):
    return [text for row in results["samples"][MATH] for [text] in row["resps"]]


def test_served_models_share_a_cache_and_no_response(serve):
    assert reward(**serve(lambda body: r"\boxed{0}").chat(model="good")) == 1
    server = serve(lambda body: r"\boxed{1}")
    assert reward(**server.chat(model="bad")) == 0
    assert reward(**server.chat(model="good", num_concurrent=2)) == 1 and len(server.bodies) == 1


def test_a_server_is_asked_which_model_it_is_if_the_run_does_not_say(serve):
    server = serve(lambda body: reply_with({"choices": [{"message": {"content": r"\boxed{0}"}}], "model": served}))
    served = "first"
    assert [reward(sums(4), **server.chat(model=None)) for _ in range(2)] == [0.25] * 2 and len(server.bodies) == 4 + 1
    served = "second"
    with pytest.raises(UsageError, match="'first'.*'second'"):
        reward(sums(4), **server.chat(model=None))


@pytest.mark.parametrize(
    ("own", "given", "is_reused"),
    [
        ({"top_p": 0.5, "do_sample": True}, "", True),
        ({"repetition_penalty": 1.1}, "", False),
        ({}, "temperature=1", False),
        ({}, "temperature=1,top_k=20.0,repetition_penalty=2", True),
    ],
)
def test_hf_reuses_an_old_entry_only_if_nothing_unstated_shaped_it(own, given, is_reused, monkeypatch):
    folder = with_generation_config(scripted_checkpoint("model", WRONG), **own)
    assert scores(run(MATH, options=sums(1), gen_kwargs=given, **hf(folder)), MATH)["reward"] == 0
    monkeypatch.setattr(Cache, "_old_entry", lambda _, key, request, more: old_entry(request))
    monkeypatch.setattr(Cache, "_has_old_keys", True)
    assert reward(gen_kwargs=given, **hf(folder)) == is_reused
    in_memory = HFLM(transformers.AutoModelForCausalLM.from_pretrained(folder), tokenizer=folder)
    assert reward(gen_kwargs=given, model=in_memory) == 0


def test_the_token_limit_holds_for_an_encoder_and_a_decoder(tiny_model):
    shutil.copytree(tiny_model, "t5")
    shape = {"d_model": 8, "d_ff": 8, "d_kv": 8, "num_layers": 1, "num_heads": 1, "vocab_size": 257}
    config = transformers.T5Config(decoder_start_token_id=1, eos_token_id=0, **shape)
    transformers.T5ForConditionalGeneration(config).save_pretrained("t5")
    assert scores(run(MATH, options=sums(1), gen_kwargs="max_gen_toks=5", **hf("t5")), MATH)["response_tokens"] == 5


def test_overwritten_weights_are_another_model():
    assert reward(**hf(scripted_checkpoint("latest", RIGHT))) == 1
    assert reward(**hf(scripted_checkpoint("latest", WRONG))) == 0


def test_a_change_to_one_weight_is_another_model(tiny_model):
    def identity():
        return sent(run(MATH, options=sums(1), gen_kwargs="max_gen_toks=1", **hf("copy")))["model_identity"]

    shutil.copytree(tiny_model, "copy")
    before = identity()
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    model.transformer.wte.weight.data[0, 1] += 1
    model.save_pretrained("copy")
    assert identity() != before


def test_what_makes_a_local_model_another(tiny_model):
    def identity(model=None, **more):
        backend = {"model": model} if model else hf(more.pop("pretrained", "copy"), **more)
        return sent(run(MATH, options=sums(1), gen_kwargs="max_gen_toks=1", **backend))["model_identity"]

    shutil.copytree(tiny_model, "copy")
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    peft.get_peft_model(model, peft.LoraConfig(fan_in_fan_out=True)).save_pretrained("adapter")
    usual = identity()
    Path("copy/results_1.json").touch()
    loaded = HFLM("copy", device="cpu")
    assert usual == identity(pretrained=os.path.abspath("copy"), max_length=999) == identity(loaded)
    loaded.model.transformer.ln_f.weight.data += 1  # as training does
    others = [identity(peft="adapter"), identity(dtype="bfloat16"), identity(loaded)]
    assert len({usual, *others}) == 4


def test_models_in_memory_share_nothing():
    folder = scripted_checkpoint("latest", RIGHT)
    assert reward(**hf(folder)) == 1
    for table, expected in ((WRONG, 0), (RIGHT, 1)):
        model = transformers.AutoModelForCausalLM.from_pretrained(scripted_checkpoint("latest", table))
        assert reward(model=HFLM(model, tokenizer=folder)) == expected
    assert [reward(model=Scripted(rf"\boxed{{{answer}}}")) for answer in (0, 1)] == [1, 0]


@pytest.mark.parametrize("order", [("END", None), (None, "END")])
def test_a_cached_response_is_read_as_a_fresh_one(serve, order):
    server = serve(lambda body: completion(r"\boxed{0}", "length", 16384))
    folder = scripted_checkpoint("model", {"": [r"\boxed{0}"], r"\boxed{0}": ["Hm"], "Hm": ["Hm"]})
    for end in order:
        assert reward(**server.chat(think_end_token=end)) == (end is None)
        assert reward(gen_kwargs="max_gen_toks=4", **hf(folder, think_end_token=end)) == (end is None)
    assert len(server.bodies) == 1


@pytest.mark.parametrize("concurrent", [1, 2])
def test_a_server_that_changes_its_model_stops_the_run(serve, concurrent):
    def reply(body):
        choice = {"message": {"content": rf"\boxed{{{2 * number_in(body)}}}"}}
        return reply_with({"choices": [choice], "model": "old" if len(server.bodies) <= switch else "new"})

    server = serve(reply)
    chat = server.chat(num_concurrent=concurrent)
    switch = 4
    with pytest.raises(UsageError, match="'old'.*'new'.*--use_cache db"):
        reward(sums(9), **chat)
    with pytest.raises(UsageError, match="'old'.*'new'"):
        reward(sums(9), **chat)
    switch = 99
    server = serve(reply)
    results = run(MATH, options=sums(9), use_cache="db", **server.chat())
    assert sent(results)["served_model"] == "old" and 5 <= len(server.bodies) <= 4 + 2 * concurrent


def with_generation_config(folder, **settings):
    file = Path(folder, "generation_config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))
    return folder


@pytest.mark.parametrize(
    ("own", "given", "fewest", "most"),
    [
        ({}, "", 155, 190),
        ({"top_k": 20, "top_p": 0.5, "min_p": 0.9}, "", 155, 190),
        ({}, "top_k=-1", 155, 190),
        ({}, "top_k=9", 9, 9),
    ],
)
def test_hf_samples_as_the_run_states(own, given, fewest, most):
    folder = scripted_checkpoint("model", {"": [rf"\boxed{{{n}}}" for n in range(200)]})
    model = HFLM(with_generation_config(folder, do_sample=True, **own), device="cpu", batch_size=128)
    before = model.model.generation_config.to_dict()
    results = run(MATH, model, sums(1) | {"rollouts": 384}, gen_kwargs=f"temperature=1,max_gen_toks=3,{given}")
    assert fewest <= len(set(texts(results))) <= most
    assert sent(results)["request"]["top_p"] == 1 and model.model.generation_config.to_dict() == before


@pytest.mark.parametrize("has_adapter", [False, True])
def test_hf_decodes_greedily_whatever_the_checkpoint_says(tiny_model, has_adapter):
    shutil.copytree(tiny_model, "own")
    with_generation_config("own", repetition_penalty=9.0, no_repeat_ngram_size=1, num_beams=3, min_new_tokens=5)
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)).save_pretrained("adapter")
    more = {"peft": "adapter"} if has_adapter else {}
    plain, own = (run(MATH, options=sums(1), gen_kwargs="max_gen_toks=9", **hf(f, **more)) for f in (tiny_model, "own"))
    assert texts(plain) == texts(own)


def test_hf_keeps_the_checkpoints_end_tokens_and_shows_the_others():
    table = {"": [r"\boxed{0}"], r"\boxed{0}": ["<|im_end|>"], "<|im_end|>": [r" No: \boxed{8}"]}
    folder = scripted_checkpoint("model", table, special=["<|im_end|>"])
    model = HFLM(folder, device="cpu")
    model.tokenizer.bos_token = "<|im_end|>"  # as <|endoftext|> often is both
    results = run(MATH, model, sums(1))
    assert texts(results) == [r"\boxed{0}<|im_end|> No: \boxed{8}"] and scores(results, MATH)["reward"] == 1
    end = transformers.AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids("<|im_end|>")
    results = run(MATH, options=sums(1), **hf(with_generation_config(folder, eos_token_id=[0, end])))
    assert texts(results) == [r"\boxed{0}"] and sent(results)["end_tokens"] == [0, end]


def test_a_setting_that_hf_lacks_is_named(tiny_model):
    with pytest.raises(UsageError, match="logit_bias"):
        run(MATH, options=sums(1), gen_kwargs="logit_bias=1", **hf(tiny_model))


@pytest.mark.parametrize("is_chat", [False, True])
def test_local_completions_sends_one_bos(serve, tiny_model, is_chat):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model, bos_token="<bos>")
    tokenizer.add_bos_token = True
    tokenizer.chat_template = "{{bos_token}}" + tokenizer.chat_template
    tokenizer.save_pretrained("tokenizer")
    server = serve(lambda body: "")
    arguments = {
        "model": "tokenizer",
        "base_url": server.url,
        "tokenizer_backend": "huggingface",
        "add_bos_token": True,
    }
    run(MATH, "local-completions", sums(1), model_args=arguments, apply_chat_template=is_chat)
    assert server.bodies[0]["prompt"][0].count(tokenizer.bos_token_id) == 1


def test_a_model_is_its_content_wherever_it_lies(tiny_model):
    def identity(folder, **more):
        return sent(run(MATH, options=sums(1), gen_kwargs="max_gen_toks=1", **hf(folder, **more)))["model_identity"]

    for name in ("optimizer.pt", "scheduler.pt", "rng_state_0.pth", "training_args.bin"):
        Path(shutil.copytree(tiny_model, "a", dirs_exist_ok=True), name).write_text("of a trainer")
    shutil.copytree(tiny_model, "b/inner", copy_function=shutil.copyfile)
    usual = identity("a")
    assert identity("b/inner") == identity("b", subfolder="inner") == usual
    weights = bytearray(Path("b/inner/model.safetensors").read_bytes())
    weights[-7] ^= 1
    Path("b/inner/model.safetensors").write_bytes(weights)
    assert identity("b", subfolder="inner") != usual
    Path("a/tokenizer.json").write_text(Path("a/tokenizer.json").read_text().replace('"!"', '"!!"'))
    assert identity("a") != usual


def test_a_server_is_asked_which_model_it_is_however_many_limits_are_cached(serve):
    choice = {"message": {"content": "So far"}, "finish_reason": "length"}
    server = serve(lambda body: reply_with({"choices": [choice], "model": served}))
    served = "first"
    for limit in (250, 800):
        reward(sums(1), gen_kwargs=f"max_gen_toks={limit}", **server.chat(model=None))
    served = "second"
    with pytest.raises(UsageError, match="'first'.*'second'"):
        reward(sums(1), gen_kwargs="max_gen_toks=800", **server.chat(model=None))


def test_weights_in_an_unknown_format_are_known_by_their_place():
    for folder in map(Path, ("one", "other")):
        folder.mkdir()
        (folder / "config.json").write_text("{}")
        (folder / "rank0.engine").write_text(folder.name)
    assert identity_of({"model": "one"}) != identity_of({"model": "other"})
