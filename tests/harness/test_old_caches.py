"""Response caches of earlier releases still resume."""

import hashlib
import json
import math
from pathlib import Path

import pytest
from helpers import MATH, ROOT, Scripted, completion, run, scores, sums
from lm_eval.api.model import hash_args
from sqlitedict import SqliteDict

from custom_metrics.harness.identity import Identity

# Each has a run's arguments, and the entries that release 0.2.0 wrote for it. Every response there is \boxed{0}.
CACHES = json.loads((ROOT / "tests/caches_0.2.0.json").read_text())
CACHES_0_3 = json.loads((ROOT / "tests/caches_0.3.0.json").read_text())  # likewise, of the model `m`


def restore(entries):
    with SqliteDict("old_rank0.db", autocommit=True) as cache:
        cache.update(entries)


@pytest.mark.parametrize("name", CACHES)
def test_release_0_2(serve, caplog, name):
    saved, server, model = CACHES[name], serve(lambda body: ""), Scripted()
    restore(saved["entries"])
    backend = server.chat(num_concurrent=2) if saved["is_api"] else {"model": model}
    results = run(MATH, options=sums(2) | saved["options"], use_cache="old", **saved["arguments"], **backend)
    assert scores(results, MATH)["reward"] == 0.5 and not server.bodies and not model.requests
    assert ("may not be independent" in caplog.text) == (name != "greedy")


def test_release_0_1_except_for_its_empty_responses(serve):
    server = serve(lambda body: completion(r"\boxed{2}"))
    results = run(MATH, options=sums(2), **server.chat())
    keys = [hash_args("generate_until", row["arguments"][0]) for row in results["samples"][MATH]]
    restore(dict(zip(keys, [r"\boxed{0}", ""], strict=True)))
    got = scores(run(MATH, options=sums(2), use_cache="old", **server.chat()), MATH)
    assert (got["reward"], len(server.bodies)) == (1, 2 + 1) and math.isnan(got["truncated"])


@pytest.mark.parametrize("name", CACHES_0_3)
@pytest.mark.parametrize(("model", "reward"), [("m", 0.5), ("other", 0)])
def test_release_0_3_serves_the_model_that_it_names(serve, name, model, reward):
    saved, server = CACHES_0_3[name], serve(lambda body: "Hm")
    restore(saved["entries"])
    arguments = saved["arguments"] | server.chat(model=model)
    results = run(MATH, options=sums(2) | saved["options"], use_cache="old", **arguments)
    assert scores(results, MATH)["reward"] == reward and bool(server.bodies) == (model == "other")


@pytest.mark.parametrize(("text", "details"), [("Half", {"finish_reason": "aborted"}), ("", {"tokens": 0})])
def test_a_failed_request_in_an_old_cache_is_sent_again(serve, text, details):
    entries = CACHES_0_3["greedy"]["entries"]
    restore({key: text if isinstance(value, str) else value | details for key, value in entries.items()})
    run(MATH, options=sums(2), use_cache="old", **(server := serve(lambda body: "Hm")).chat())
    assert len(server.bodies) == 2


@pytest.mark.parametrize(("name", "more"), [("greedy", {}), ("greedy", {"gen_kwargs": None}), ("sampled", {})])
def test_release_0_4_also_under_a_higher_limit(serve, name, more):
    saved, server = json.loads((ROOT / "tests/caches_0.4.0.json").read_text())[name], serve(lambda body: "Hm")
    restore(saved["entries"])
    results = run(
        MATH, options=sums(2) | saved["options"], use_cache="old", **saved["arguments"] | more, **server.chat()
    )
    assert scores(results, MATH)["reward"] == 0.5 and not server.bodies


def test_release_0_4_knew_a_local_model_by_its_files_times():
    Path("m").mkdir()
    Path("m/model.safetensors").write_text("weights")
    stamp = [str(Path("m/model.safetensors").resolve()), 7, Path("m/model.safetensors").stat().st_mtime_ns]
    expected = hashlib.sha256(json.dumps({"pretrained": [stamp]}).encode()).hexdigest()[:32]
    assert Identity.of({"pretrained": "m", "device": "cpu"}).in_release_0_4 == expected
