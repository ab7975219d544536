"""What servers really say, replayed on a loopback server."""

import math

import pytest
from helpers import MATH, completion, number_in, records, reply_with, run, scores, sums
from sqlitedict import SqliteDict

from custom_metrics.messages import UsageError

one_and_several = pytest.mark.parametrize("concurrent", [1, 4])


def right(body, finish_reason="stop"):
    return completion(rf"\boxed{{{2 * number_in(body)}}}", finish_reason)


def outcomes(results):
    return [reading["outcome"] for record in records(results, MATH) for reading in record["readings"]]


@one_and_several
@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted", "Cancelled"])
def test_an_interrupted_reply_is_a_failure_and_is_not_cached(serve, reason, concurrent):
    server = serve(lambda body: completion(r"The context window is \boxed{0}", reason))
    arguments = {"options": sums(1) | {"too_long": "skip"}, "use_cache": "db"}
    with pytest.raises(UsageError, match=f"nothing was scored.*{reason}"):
        run(MATH, **arguments, **server.chat(max_retries=1, num_concurrent=concurrent))
    assert not len(SqliteDict("db_rank0.db"))


def test_an_interrupted_reply_in_an_old_cache_is_asked_for_again(serve):
    server = serve(right)
    run(MATH, options=sums(1), use_cache="db", **server.chat())
    with SqliteDict("db_rank0.db", autocommit=True) as cache:
        [key] = [key for key in cache if key.endswith("final_answer")]
        cache[key] = {"reasoning": None, "finish_reason": "aborted", "tokens": 5}
    run(MATH, options=sums(1), use_cache="db", **server.chat())
    assert len(server.bodies) == 2


@pytest.mark.parametrize("message", [{}, {"message": None}, {"message": {"role": "assistant"}}])
def test_geminis_block_is_a_refusal(serve, message):
    choice = {"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"} | message
    got = scores(run(MATH, options=sums(1), **serve(lambda body: reply_with({"choices": [choice]})).chat()), MATH)
    assert (got["refused"], got["truncated"]) == (1, 0)


@pytest.mark.parametrize(
    ("reason", "tokens", "remedy"),
    [("length", 16384, "Raise the token budget"), ("length", 4000, "4,000 tokens"), ("repetition", 90, "repetition")],
)
def test_each_cut_has_its_own_remedy(serve, caplog, reason, tokens, remedy):
    results = run(MATH, options=sums(2), **serve(lambda body: completion("So far", reason, tokens)).chat())
    assert outcomes(results) == ["cut_off"] * 2 and scores(results, MATH)["truncated"] == 1
    assert remedy in caplog.text and ("Raise" in caplog.text) == remedy.startswith("Raise")


def test_an_unknown_finish_reason_is_named_once(serve, caplog):
    got = scores(run(MATH, options=sums(3), **serve(lambda body: right(body, "tired")).chat()), MATH)
    assert got["reward"] == 1 and math.isnan(got["truncated"]) and caplog.text.count("'tired'") == 1


def test_hidden_reasoning_counts_towards_the_budget(serve, caplog):
    choice = {"message": {"content": "So"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 30, "completion_tokens": 1, "total_tokens": 16414}
    results = run(MATH, options=sums(1), **serve(lambda body: reply_with({"choices": [choice], "usage": usage})).chat())
    assert scores(results, MATH)["response_tokens"] == 16384 and "Raise the token budget" in caplog.text
