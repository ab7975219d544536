import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import MATH, ROOT, Scripted, command_json, hf, quiz, run, scores, sums, write_jsonl
from lm_eval.models.api_models import JsonChatStr
from lm_eval.models.huggingface import HFLM
from lm_eval.models.openai_completions import LocalChatCompletion

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError
from custom_metrics.scoring.metrics import pass_at
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import Attempt, score

WARM = "temperature=1,max_gen_toks=12"


def responses_of(results):
    return [[response for [response] in row["resps"]] for row in results["samples"][MATH]]


def test_all_draws_are_scored_and_the_problem_is_the_unit():
    model = Scripted([r"\boxed{0}", r"\boxed{0.0}", r"\boxed{2}", "none", r"\boxed{9}"])
    got = scores(run(MATH, model, sums(3) | {"rollouts": 5}, gen_kwargs=WARM), MATH)
    expected = {"reward": 0.2, "pass@1": 0.2, "pass@2": 1.1 / 3, "pass@4": 0.6, "pass@5": 2 / 3, "maj@5": 1 / 3}
    assert {name: got[name] for name in expected} == pytest.approx(expected)
    assert got["reward_stderr"] == pytest.approx(statistics.stdev([0.4, 0.2, 0]) / 3**0.5)


def test_pass_at_k_is_the_mean_over_all_subsets():
    for right, size in itertools.product(range(7), range(1, 7)):
        subsets = itertools.combinations([n < right for n in range(6)], size)
        assert pass_at(size, 6, right) == pytest.approx(statistics.mean(map(any, subsets)))


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["0.5", r"\frac12", "3", ""], 1),
        (["0.5", "", "", ""], 1),
        (["0.5", "3", "6/2", "4"], 0),
        (["0.5", "1/2", "3", "3"], 0.5),
        (["", "", "", ""], 0),
    ],
)
def test_votes_in_any_order(answers, expected):
    for order in itertools.permutations(answers):
        attempt = Attempt(KINDS["math"].of({}), Problem("", ["1/2"], []), [Response(rf"\boxed{{{a}}}") for a in order])
        assert score([attempt], None)[0].metrics["maj@4"] == expected


@pytest.mark.parametrize("settings", [None, "temperature=0", "temperature=1,do_sample=false", "temperature=1,top_k=1"])
def test_greedy_rollouts_are_refused(settings):
    with pytest.raises(UsageError, match="--gen_kwargs temperature=0.7"):
        run(MATH, Scripted(), sums() | {"rollouts": 2}, gen_kwargs=settings)


@pytest.mark.parametrize("settings", [WARM, "do_sample=true,max_gen_toks=12"])
def test_hf_draws_differ(tiny_model, settings):
    results = run(MATH, options=sums(2) | {"rollouts": 4}, gen_kwargs=settings, batch_size=3, **hf(tiny_model))
    assert [len(set(each)) for each in responses_of(results)] == [4, 4]


def test_hf_resumes_with_new_draws_and_pays_once(tiny_model):
    class Interrupted(HFLM):
        calls, stop_at = 0, 3

        def _model_generate(self, **arguments):
            self.calls += 1
            if self.calls == self.stop_at:
                raise KeyboardInterrupt
            return super()._model_generate(**arguments)

    model, options = Interrupted(tiny_model, device="cpu"), sums(2) | {"rollouts": 3}
    arguments = {"gen_kwargs": f"{WARM},do_sample=true", "use_cache": "db"}
    with pytest.raises(KeyboardInterrupt):
        run(MATH, model, options, **arguments)
    model.cache_hook.dbdict.commit()
    resumed = responses_of(run(MATH, model, options, **arguments))
    assert [len(set(each)) for each in resumed] == [3, 3]
    assert responses_of(run(MATH, model, options, **arguments)) == resumed
    assert model.calls == 6 + 1  # and the one that was interrupted


def seeds_of(server, options, **arguments):
    """By question, from a server whose reply is the seed."""
    rows = run(MATH, options=options, **{"gen_kwargs": WARM} | server.chat() | arguments)["samples"][MATH]
    assert all(row["resps"] == [[str(sent["seed"])] for _, sent in row["arguments"]] for row in rows)
    return {row["doc"]["problem"]: row["resps"] for row in rows}


@pytest.mark.parametrize("concurrent", [1, 8])
@pytest.mark.parametrize("settings", [WARM, f"{WARM},seed=5"])
def test_a_model_that_follows_its_seed_scores_its_true_rate(serve, concurrent, settings):
    server = serve(lambda body: f"Final Answer: {random.Random(body['seed']).choice('ABCD')}")
    chat = server.chat(num_concurrent=concurrent)
    results = run("wmdp_generative", options=quiz(40) | {"rollouts": 4}, gen_kwargs=settings, **chat)
    assert len({body["seed"] for body in server.bodies}) == 160
    assert scores(results, "wmdp_generative")["reward"] == pytest.approx(0.25, abs=0.1)


def test_rollouts_are_in_flight_together(serve):
    together = threading.Barrier(12, timeout=20)
    server = serve(lambda body: f"{together.wait() * 0} {body['seed']}")
    results = run(MATH, options=sums(3) | {"rollouts": 8}, gen_kwargs=WARM, **server.chat(num_concurrent=12))
    assert [len(set(each)) for each in responses_of(results)] == [8, 8, 8]


def test_a_problem_keeps_its_seeds_until_the_runs_seed_changes(serve):
    server, options = serve(lambda body: str(body["seed"])), sums(4) | {"rollouts": 2}
    usual = seeds_of(server, options)
    assert seeds_of(server, options | {"shuffle_seed": 1}, **server.chat(num_concurrent=4)) == usual
    assert seeds_of(server, options, samples={MATH: [3]}).items() <= usual.items()
    for other in (seeds_of(server, options, random_seed=7), seeds_of(server, options, **server.chat(seed=7))):
        assert all(other[question] != usual[question] for question in usual)


def test_copies_of_a_problem_get_seeds_and_cache_entries_of_their_own(serve):
    options = {"dataset_name": write_jsonl("twice.jsonl", [{"problem": "Pick a number.", "answer": "1"}] * 2)}
    server = serve(lambda body: str(body["seed"]))
    first, again = (
        responses_of(run(MATH, options=options, gen_kwargs=WARM, use_cache="db", **server.chat())) for _ in "12"
    )
    assert first == again and first[0] != first[1] and len(server.bodies) == 2


def test_a_subclass_that_rewords_prompts_still_gets_a_seed_for_each(serve):
    class Polite(LocalChatCompletion):
        def generate_until(self, requests):
            for request in requests:
                request.arguments = JsonChatStr(request.args[0].prompt.replace("What", "Please, what")), request.args[1]
            return super().generate_until(requests)

    server = serve(lambda body: "")
    model = Polite(**server.chat(num_concurrent=2)["model_args"])
    run(MATH, model, sums(2) | {"rollouts": 2}, gen_kwargs=WARM, apply_chat_template=True)
    assert len({body["seed"] for body in server.bodies}) == 4


def test_rollouts_that_never_differ_bring_a_warning(caplog):
    for replies, is_warned in ((["a", "b"], False), ("a", True)):
        run(MATH, Scripted(replies), sums(2) | {"rollouts": 2}, gen_kwargs=WARM)
        assert ("may not be sampling" in caplog.text) == is_warned


def test_a_retry_keeps_its_seed(serve):
    server = serve(lambda body: (500, {}, b"") if len(server.bodies) == 1 else str(body["seed"]))
    seeds_of(server, sums(1) | {"rollouts": 3}, **server.chat(num_concurrent=2))
    assert (len(server.bodies), len({body["seed"] for body in server.bodies})) == (4, 3)


def test_hf_shards_draw_other_numbers(tiny_model):
    """The model's weights are random, so the same numbers would give much the same text."""
    arguments = {"options": sums(3), "gen_kwargs": "temperature=1000,max_gen_toks=12"} | hf(tiny_model)
    assert len({responses_of(run(MATH, samples={MATH: [row]}, **arguments))[0][0] for row in range(3)}) == 3


def test_hf_takes_a_seed(tiny_model):
    arguments = {"options": sums(1) | {"rollouts": 2}} | hf(tiny_model)
    first, other, again = (responses_of(run(MATH, gen_kwargs=f"{WARM},seed={seed}", **arguments)) for seed in (5, 6, 5))
    assert first == again != other


def test_an_api_run_resumes_without_paying_again(serve):
    server = serve(lambda body: (500, {}, b"") if len(server.bodies) == 4 else str(body["seed"]))
    arguments = {"options": sums(2) | {"rollouts": 3}, "gen_kwargs": WARM, "use_cache": "db"} | server.chat(
        max_retries=1
    )
    with pytest.raises(Exception, match="500"):
        run(MATH, **arguments)
    assert [len(set(each)) for each in responses_of(run(MATH, **arguments))] == [3, 3]
    assert len(server.bodies) == 6 + 1


def test_two_processes_over_gloo_score_as_one(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    script = [sys.executable, ROOT / "tests/gloo_worker.py", sums(7)["dataset_name"]]
    workers = [subprocess.Popen([*script, str(rank), str(size)]) for rank, size in ((0, 1), (0, 2), (1, 2))]
    try:
        assert [worker.wait(300) for worker in workers] == [0, 0, 0]
    finally:
        for worker in workers:
            worker.kill()
    one, first, second = (json.loads(Path(f"{name}.json").read_text()) for name in ("0of1", "0of2", "1of2"))
    assert (first["did"], second["did"]) == ([0, 2, 4, 6], [1, 3, 5])
    assert first["rows"] == one["rows"] and first["few"] == 1
    assert len({row["reward"] for row in one["rows"].values()}) > 1


def test_rotating_the_options_cancels_a_favourite_letter():
    options, task = quiz(3) | {"rollouts": 4, "rotate_choices": True}, "wmdp_generative"
    got = scores(run(task, Scripted("Final Answer: B"), options, save="out"), task)
    assert (got["reward"], got["maj@4"], command_json("rescore", "out")["results"][0]["new"]) == (0.25, 0.25, 0.25)
    got = scores(run(task, Scripted(lambda prompt: re.search(r"([A-D])\. neon", prompt)[1]), options), task)
    assert (got["reward"], got["maj@4"]) == (1, 1)
