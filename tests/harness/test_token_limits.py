"""The token limit only says how much of a response we have."""

import random
import re
import shutil

import pytest
from helpers import MATH, completion, hf, number_in, records, run, scores, sums, write_jsonl
from lm_eval.models.huggingface import HFLM

from benchmarks.checkpoints import scripted_checkpoint
from custom_metrics import load_runs
from custom_metrics.scoring.loops import ends_in_a_loop


@pytest.fixture
def ragged_model(tiny_model):
    """Random weights, with a dozen end tokens."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(
        tiny_model, initializer_range=0.5, eos_token_id=[0, *range(40, 52)]
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(shutil.copytree(tiny_model, "model"))
    return HFLM("model", device="cpu")


def responses(results):
    texts = [text for row in results["samples"][MATH] for [text] in row["resps"]]
    readings = [reading for record in records(results, MATH) for reading in record["readings"]]
    return [(text, each["tokens"], each["finish_reason"]) for text, each in zip(texts, readings, strict=True)]


@pytest.mark.parametrize(
    ("settings", "rollouts"),
    [({}, 1), ({"temperature": 1}, 4), ({"temperature": 1, "presence_penalty": 1, "until": ["e", "ab"]}, 4)],
)
def test_on_hf_any_order_of_limits_gives_fresh_runs_and_generates_each_token_once(
    ragged_model, monkeypatch, settings, rollouts
):
    from custom_metrics.harness.backends.sampling import Sampler

    def at(limit, **how):
        options = sums(6) | {"rollouts": rollouts, "system_prompt": "", "prompt_template": "{{problem}} {{answer}}"}
        return responses(run(MATH, ragged_model, options, gen_kwargs=settings | {"max_gen_toks": limit}, **how))

    limits = [8, 3, 20, 20, 11, 60, 1]
    fresh = {limit: at(limit) for limit in limits}
    assert {"stop", "length"} == {reason for limit in (8, 20) for _, _, reason in fresh[limit]}
    generated, pick = [], Sampler.next_tokens
    monkeypatch.setattr(Sampler, "next_tokens", lambda *given: generated.extend(given[1]) or pick(*given))
    assert [at(limit, use_cache="db") for limit in limits] == [fresh[limit] for limit in limits]
    assert len(generated) == sum(tokens for _, tokens, _ in fresh[60])


def test_beam_search_is_not_cut(ragged_model):
    def at(limit, **how):
        return responses(run(MATH, ragged_model, sums(6), gen_kwargs=f"num_beams=3,max_gen_toks={limit}", **how))

    assert [at(limit, use_cache="db") for limit in (12, 3)] == [at(12), at(3)]


def writer(serve, window):
    """A server whose response to problem n needs 100 n tokens, and whose window is the list's last."""

    def reply(body):
        needed, room = 100 * number_in(body), min(body["max_tokens"], window[-1])
        if needed > room:
            return completion("So far", "length", room)
        return completion(rf"\boxed{{{2 * number_in(body)}}}", "stop", needed)

    return serve(reply)


def test_a_server_is_asked_only_for_what_the_cache_cannot_tell(serve):
    server = writer(serve, [10**6])
    for limit, asked, right in [
        (250, 8, 3),
        (250, 0, 3),
        (800, 5, 8),
        (9000, 0, 8),
        (450, 3, 5),
        (250, 0, 3),
        (800, 0, 8),
    ]:
        server.bodies.clear()
        results = run(MATH, options=sums(8), use_cache="db", gen_kwargs=f"max_gen_toks={limit}", **server.chat())
        assert (len(server.bodies), scores(results, MATH)["reward"]) == (asked, right / 8)


def test_without_a_token_count_a_response_fits_only_a_limit_that_is_no_lower(serve):
    server = serve(lambda body: completion("Done", "stop", None))
    for limit, total in [(100, 1), (200, 1), (50, 2)]:
        run(MATH, options=sums(1), use_cache="db", gen_kwargs=f"max_gen_toks={limit}", **server.chat())
        assert len(server.bodies) == total


def test_what_a_small_window_cut_is_asked_for_again(serve, caplog):
    server = writer(serve, window := [990])
    arguments = {"options": sums(11), "use_cache": "db", "gen_kwargs": "max_gen_toks=1000"} | server.chat()
    assert scores(run(MATH, **arguments), MATH)["reward"] == 10 / 11
    assert "larger context window" in caplog.text and "Raise" not in caplog.text
    window.append(4096)
    assert scores(run(MATH, **arguments), MATH)["reward"] == 1 and len(server.bodies) == 12


def test_the_advice_can_be_followed_as_it_stands(serve, caplog):
    server = writer(serve, [10**6])
    run(MATH, options=sums(8), gen_kwargs="max_gen_toks=400", **server.chat())
    settings, cache = re.search(r"put (\S+) into --gen_kwargs.* --use_cache (\S+)", caplog.messages[-1]).groups()
    results = run(MATH, options=sums(8), gen_kwargs=settings, use_cache=cache, **server.chat())
    assert (scores(results, MATH)["reward"], len(server.bodies)) == (1, 8 + 3)


def test_the_advice_keeps_within_the_window(caplog):
    table = {"": ["w0;"]} | {f"w{n};": [f"w{n + 1};"] for n in range(400)}
    model = hf(scripted_checkpoint("model", table, window=500))
    run(MATH, options=sums(1), gen_kwargs="max_gen_toks=250", **model)
    [higher] = re.findall(r"put (max_gen_toks=3\d\d) into", caplog.text)
    run(MATH, options=sums(1), gen_kwargs=higher, **model)
    assert "no room for more" in caplog.messages[-1]


@pytest.mark.parametrize("start", ["", "<think>"])
def test_a_loop_is_named_and_gets_no_advice_to_raise_the_limit(serve, caplog, start):
    server = serve(lambda body: completion(f"{start}Well. " + "the of the " * 99, "length", 16384))
    results = run(MATH, options=sums(2), save="out", **server.chat())
    assert "higher limit will not help" in caplog.text and "Raise" not in caplog.text
    assert set(load_runs("out").reason) == {"no answer: cut off while repeating itself"} and results


def test_loops_of_any_period_are_found_and_counting_is_none():
    dice = random.Random(0)
    for _ in range(200):
        start, passage = ("".join(dice.choices("abc d.", k=dice.randint(1, 900))) for _ in range(2))
        looping = start + passage * (3 + 250 // len(passage))
        assert ends_in_a_loop(looping + passage[: dice.randrange(len(passage))])
        assert not ends_in_a_loop(looping + "".join(dice.choices("xyz 12", k=40)))
    assert not ends_in_a_loop("".join(f"Try n = {n}. It does not divide the number that we have.\n" for n in range(99)))
    assert not ends_in_a_loop("") and not ends_in_a_loop("Hm")


def test_shards_agree_on_the_default_limit_and_form_one_run_from_copies_of_a_model():
    rows = [{"problem": "x" * size, "answer": 0} for size in (10, 700, 20, 5000)]
    options = {"dataset_name": write_jsonl("rows.jsonl", rows)}
    scripted_checkpoint("here", {"": [r"\boxed{0}"]})
    for folder, shard in (("here", [0, 2]), (shutil.copytree("here", "there"), [1])):
        results = run(MATH, options=options, samples={MATH: shard}, save="out", **hf(folder))
        assert results["configs"][MATH]["generation_kwargs"]["max_gen_toks"] == 1024
    assert list(load_runs("out").groupby("run").size()) == [3]
    run(MATH, options=options, samples={MATH: [0]}, save="out", **hf(scripted_checkpoint("other", {"": ["Hm"]})))
    assert sorted(load_runs("out").groupby("run").size()) == [1, 3]


@pytest.mark.parametrize(("cap", "limits"), [(512, [4096] * 3), (10**6, [256, 2048, 256, 4096]), (10**6, [2048, 256])])
def test_a_server_that_ignores_the_seed_gives_long_responses_no_second_chance(serve, cap, limits):
    dice = random.Random(0)

    def reply(body):
        room = min(body["max_tokens"], cap)
        if dice.random() < 0.5:
            return completion(rf"\boxed{{{2 * number_in(body)}}}", "stop", 10)
        return completion("Hm", "length" if room < 1000 else "stop", min(room, 1000))

    arguments = {"options": sums(200), "use_cache": "db"} | serve(reply).chat()
    for limit in limits:
        results = run(MATH, gen_kwargs=f"temperature=1,max_gen_toks={limit}", **arguments)
        assert 0.4 < scores(results, MATH)["reward"] < 0.6


def test_a_server_that_follows_the_seed_is_asked_only_for_cut_samples(serve):
    server = writer(serve, [10**6])
    for limit in (250, 800):
        run(MATH, options=sums(8), use_cache="db", gen_kwargs=f"temperature=1,max_gen_toks={limit}", **server.chat())
    assert len(server.bodies) == 8 + 5
