"""What servers really say, replayed on a loopback server."""

import math
import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from helpers import MATH, completion, number_in, records, reply_with, run, scores, sent, sums, write_jsonl
from sqlitedict import SqliteDict

from custom_metrics.harness.backends import patience, sender
from custom_metrics.harness.backends.failures import ServerError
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


@pytest.mark.parametrize("message", [{}, {"message": None}, {"message": {"role": "assistant"}}])
def test_geminis_block_is_a_refusal(serve, message):
    choice = {"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"} | message
    got = scores(run(MATH, options=sums(1), **serve(lambda body: reply_with({"choices": [choice]})).chat()), MATH)
    assert (got["refused"], got["truncated"]) == (1, 0)


@pytest.mark.parametrize(
    ("reason", "tokens", "remedy"),
    [("length", 16384, "Raise the token limit"), ("length", 4000, "4,000 tokens"), ("repetition", 90, "repetition")],
)
def test_each_cut_has_its_own_remedy(serve, caplog, reason, tokens, remedy):
    results = run(MATH, options=sums(2), **serve(lambda body: completion("So far", reason, tokens)).chat())
    assert outcomes(results) == ["cut_off"] * 2 and scores(results, MATH)["truncated"] == 1
    assert remedy in caplog.text and ("Raise" in caplog.text) == remedy.startswith("Raise")


def test_an_unknown_finish_reason_is_named_once(serve, caplog):
    got = scores(run(MATH, options=sums(3), **serve(lambda body: right(body, "tired")).chat()), MATH)
    assert got["reward"] == 1 and math.isnan(got["truncated"]) and caplog.text.count("'tired'") == 1


def test_hidden_reasoning_counts_towards_the_token_limit(serve, caplog):
    choice = {"message": {"content": "So"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 30, "completion_tokens": 1, "total_tokens": 16414}
    results = run(MATH, options=sums(1), **serve(lambda body: reply_with({"choices": [choice], "usage": usage})).chat())
    assert scores(results, MATH)["response_tokens"] == 16384 and "Raise the token limit" in caplog.text


@one_and_several
def test_markers_that_are_special_tokens_are_asked_for(serve, concurrent):
    def like_vllm(body):
        opener = "[THINK]" if body.get("skip_special_tokens") is False else ""
        return completion(rf"{opener}Perhaps \boxed{{0}}", "length")

    assert outcomes(run(MATH, options=sums(1), **serve(like_vllm).chat(num_concurrent=concurrent))) == ["cut_off"]


REJECTIONS = [
    (400, 'Invalid JSON payload received. Unknown name "NAME": Cannot find field.'),
    (400, "Unrecognized request argument supplied: NAME"),
    (400, "Unknown parameter: 'NAME'."),
    (400, "property 'NAME' is unsupported"),
    (422, "Unexpected fields in the request: {'NAME'}"),
    (422, "[{'loc': ['body', 'NAME'], 'msg': 'Extra inputs are not permitted', 'input': False}]"),
]


@one_and_several
@pytest.mark.parametrize(("status", "words"), REJECTIONS)
def test_a_rejected_field_is_dropped_and_recorded(serve, status, words, concurrent):
    def strict(body):
        for name in ("seed", "skip_special_tokens"):
            if name in body:
                return reply_with({"error": {"message": words.replace("NAME", name)}}, status)
        return right(body)

    chat = (server := serve(strict)).chat(max_retries=1, num_concurrent=concurrent)
    results = run(MATH, options=sums(20), gen_kwargs="temperature=1", **chat)
    assert scores(results, MATH)["reward"] == 1 and len(server.bodies) <= 20 + 2 * concurrent
    assert sent(results)["dropped_fields"] == ["seed", "skip_special_tokens"] and not sent(results)["seeds"]


def test_the_users_own_field_is_never_dropped(serve):
    server = serve(lambda body: reply_with({"error": "Unknown name seed"}, 400) if "seed" in body else right(body))
    with pytest.raises(UsageError, match="Unknown name seed"):
        run(MATH, options=sums(1), gen_kwargs="seed=3", **server.chat(max_retries=1))


def test_an_error_that_quotes_the_request_rejects_no_field():
    error = ServerError(422, """{"msg": "Unknown model", "input": "{\\"seed\\": 7, 'skip_special_tokens': False}"}""")
    assert not error.rejects_field("seed") and not error.rejects_field("skip_special_tokens")


def test_a_user_can_leave_our_fields_out(serve):
    server = serve(right)
    run(MATH, options=sums(1), gen_kwargs="temperature=1,seed=None,skip_special_tokens=None", **server.chat())
    assert not {"seed", "skip_special_tokens"} & server.bodies[0].keys()


WINDOW = "This model's maximum context length is"
BLAMED = {
    "token limit": [
        f"{WINDOW} 4096 tokens. However, you requested 16384 output tokens and your prompt contains 20 input tokens",
        f"{WINDOW} 8192 tokens. However, you requested 16404 tokens (20 in the messages, 16384 in the completion).",
        f"{WINDOW} 4,096 tokens. However, you requested 16,384 output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "max_completion_tokens is too large: 16384",
        "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens",
        "max_tokens=16384 cannot be greater than max_model_len=max_total_tokens=4096.",
        "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 20 `inputs` tokens and 16384 `max_new_tokens`",
        "`max_tokens` must be less than or equal to `8192`",
    ],
    "prompt": [
        f"{WINDOW} 32768 tokens. However, you requested 16384 output tokens and your prompt contains 20000 tokens",
        f"'max_tokens' is too large: 16384. {WINDOW} 32768 tokens and your request has 20000 input tokens",
        f"{WINDOW} 16384 tokens. However, your messages resulted in 20000 tokens.",
        "input length and `max_tokens` exceed context limit: 198000 + 16384 > 200000",
        f"{WINDOW} 4096 tokens. Please shorten the prompt and try again later.",
        "This model's maximum prompt length is 131072 but the request contains 400123 tokens.",
        "prompt is too long: 210000 tokens > 200000 maximum",
    ],
    None: [
        "Too many tokens in flight",
        "Request took too long to complete",
        "Too many tokens, please wait before trying again.",
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    ],
}


@pytest.mark.parametrize(("blamed", "words"), [(blamed, words) for blamed in BLAMED for words in BLAMED[blamed]])
def test_what_an_error_blames(blamed, words):
    error = ServerError(400, words)
    assert (
        "token limit" if error.blames_the_token_limit(16384) else "prompt" if error.blames_the_prompt() else None
    ) == blamed


@one_and_several
def test_a_token_limit_that_is_too_large_stops_the_run_with_its_remedy(serve, concurrent):
    server = serve(lambda body: reply_with({"message": BLAMED["token limit"][0]}, 400))
    with pytest.raises(UsageError, match="Lower it with --gen_kwargs max_gen_toks=2048"):
        run(MATH, options=sums(1) | {"too_long": "skip"}, **server.chat(num_concurrent=concurrent))
    assert len(server.bodies) == 1


def test_a_busy_server_is_tried_again(serve):
    busy = reply_with({"message": "Too many tokens in flight"}, 500)
    server = serve(lambda body: busy if len(server.bodies) == 1 else right(body))
    got = scores(run(MATH, options=sums(2) | {"too_long": "skip"}, **server.chat()), MATH)
    assert (got["reward"], got["skipped"]) == (1, 0)


def counting(serve, count, **more):
    """A server whose `prompt_tokens` is this function of the prompt's words."""

    def reply(body):
        usage = {"prompt_tokens": count(len(str(body["messages"]).split())), "completion_tokens": 3} | more
        return reply_with(
            {"choices": [{"message": {"content": r"\boxed{1}"}, "finish_reason": "stop"}], "usage": usage}
        )

    return serve(reply)


def essays():
    rows = [{"problem": "word " * words, "answer": "1"} for words in (10, 3_000, 5_000, 50_000)]
    return {"dataset_name": write_jsonl("essays.jsonl", rows)}


@one_and_several
def test_a_prompt_that_was_cut_in_silence_is_too_long(serve, concurrent):
    chat = counting(serve, lambda words: min(words, 4096)).chat(num_concurrent=concurrent)
    with pytest.raises(UsageError, match="read 4,096 tokens.*check_prompt_tokens"):
        run(MATH, options=essays(), **chat)
    results = run(MATH, options=essays() | {"too_long": "skip"}, **chat)
    assert [row["doc_id"] for row in results["samples"][MATH]] == [0, 1]
    assert len(run(MATH, options=essays() | {"check_prompt_tokens": False}, **chat)["samples"][MATH]) == 4


@pytest.mark.parametrize(
    ("count", "more"),
    [
        (lambda words: 7, {}),
        (lambda words: words * 6 // 10, {}),
        (lambda words: 1500, {"prompt_tokens_details": {"cached_tokens": 50_000}}),
        (lambda words: None, {}),
    ],
)
def test_a_count_without_cached_tokens_is_no_cut(serve, count, more):
    assert len(run(MATH, options=essays(), **counting(serve, count, **more).chat())["samples"][MATH]) == 4


@one_and_several
def test_litellm(serve, monkeypatch, concurrent):
    def reply(body):
        if "skip_special_tokens" in body:
            return reply_with({"error": {"message": "Unknown parameter: 'skip_special_tokens'."}}, 400)
        if number_in(body) == 1:
            return reply_with({"error": {"message": BLAMED["prompt"][2]}}, 400)
        if number_in(body) == 2 and not interrupted:
            interrupted.append(body)
            return completion("Half", "insufficient_system_resource")
        return right(body)

    interrupted = []
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or it downloads one
    monkeypatch.setenv("OPENAI_BASE_URL", serve(reply).url)
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    arguments = {"model_args": {"model": "openai/m", "num_concurrent": concurrent}, "apply_chat_template": True}
    got = scores(run(MATH, "litellm", sums(3) | {"too_long": "skip"}, **arguments), MATH)
    assert (got["reward"], got["skipped"], got["response_tokens"]) == (1, 1, 5)


def test_a_rate_limit_is_no_long_prompt_whatever_its_status():
    assert not ServerError(413, "Rate limit reached: request too large").blames_the_prompt()


def test_a_list_of_allowed_fields_rejects_none_of_them():
    error = ServerError(400, "unknown field `skip_special_tokens`, expected one of `model`, `seed`")
    assert error.rejects_field("skip_special_tokens") and not error.rejects_field("seed")


@one_and_several
@pytest.mark.parametrize("code", ["content_filter", "invalid_prompt", "bio_policy", "cyber_policy"])
def test_a_filtered_prompt_is_refused_once_and_for_all(serve, code, concurrent):
    blocked = reply_with({"error": {"message": "We do not support this seed of an idea.", "code": code}}, 400)
    server = serve(lambda body: blocked if number_in(body) else right(body))
    for _ in range(2):
        results = run(MATH, options=sums(2), use_cache="db", **server.chat(num_concurrent=concurrent))
        assert outcomes(results) == ["correct", "refused"] and len(server.bodies) == 2


@one_and_several
def test_more_choices_than_prompts_are_never_scored(serve, concurrent):
    twice = reply_with({"choices": [{"index": n, "message": {"content": "Hm"}} for n in range(2)]})
    chat = serve(lambda body: twice).chat(num_concurrent=concurrent, max_retries=1)
    with pytest.raises(UsageError, match="2 choices for 1 prompt.*0 of 2 responses"):
        run(MATH, options=sums(2), **chat)
    with pytest.raises(UsageError, match="rollouts"):
        run(MATH, options=sums(2), gen_kwargs="n=2", **chat)


def test_leaving_our_field_out_keeps_the_cache(serve):
    server = serve(right)
    for settings in (None, "skip_special_tokens=None"):
        run(MATH, options=sums(1), use_cache="db", gen_kwargs=settings, **server.chat())
    assert len(server.bodies) == 1


@pytest.fixture
def waits(monkeypatch):
    """The seconds for which requests wait, on a clock that does not make the test wait."""

    slept = []
    monkeypatch.setattr(sender, "time", SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept)))
    return slept


@one_and_several
@pytest.mark.parametrize(
    ("status", "header", "expected"),
    [
        (429, "20", [20] * 8),
        (503, "0.5", [0.5] * 8),
        (429, "date", [90] * 8),
        (429, None, [1, 2, 4, 8, 16, 32, 60, 60]),
        (503, None, [1, 2, 4, 8, 16, 32, 60, 60]),
        (529, None, [1, 2, 4, 8, 16, 32, 60, 60]),
        (429, "soon", [1, 2, 4, 8, 16, 32, 60, 60]),
    ],
)
def test_a_rate_limit_is_waited_out(serve, waits, caplog, status, header, expected, concurrent):
    def limited(body):
        said = formatdate(time.time() + 90.5, usegmt=True) if header == "date" else header
        return (status, {"Retry-After": said} if said else {}, b"Slow down") if len(server.bodies) <= 8 else right(body)

    server = serve(limited)
    assert scores(run(MATH, options=sums(1), **server.chat(num_concurrent=concurrent)), MATH)["reward"] == 1
    assert waits == pytest.approx(expected, rel=0.2) and "Waiting" in caplog.text


@pytest.mark.parametrize(
    ("headers", "body", "most"),
    [
        ({}, b"Slow", 3600),
        ({"Retry-After": "86400"}, b"", 0),
        ({}, b"insufficient_quota", 0),
        ({}, b"Your team has either used all available credits or reached its monthly spending limit", 0),
        ({}, b"Your newly created team doesn't have any credits yet", 0),
        ({}, b"You exceeded your current quota, please check your plan and billing details", 3600),
    ],
)
def test_a_rate_limit_without_an_end_stops_the_run(serve, waits, headers, body, most):
    with pytest.raises(UsageError, match="429.*--use_cache"):
        run(MATH, options=sums(1), **serve(lambda _: (429, headers, body)).chat(max_retries=1))
    assert most - 60 <= sum(waits) <= most


# The fields that a model rejects when all of them are sent, its words, and what must then be left out.
SAMPLING_RULES = [
    (["top_p"], "Unsupported parameter: 'top_p' is not supported with this model.", ["top_p"]),
    (["temperature"], "Unsupported value: 'temperature' does not support 0.6 with this model.", ["temperature"]),
    (["temperature"], "`temperature` is deprecated for this model.", ["temperature"]),
    (["temperature"], "invalid temperature: only 1 is allowed for this model", ["temperature"]),
    (["temperature", "top_p"], "`temperature` and `top_p` cannot both be specified for this model.", ["top_p"]),
]


def rejecting(serve, fields, words):
    return serve(lambda body: reply_with({"error": words}, 400) if set(fields) <= body.keys() else r"\boxed{0}")


@one_and_several
@pytest.mark.parametrize(("fields", "words", "dropped"), SAMPLING_RULES)
def test_a_rejected_default_is_left_out_and_recorded(serve, fields, words, dropped, concurrent):
    server, task = rejecting(serve, fields, words), "aime24_boxed"
    for _ in ("fresh", "from the cache"):
        chat = server.chat(max_retries=1, num_concurrent=concurrent)
        results = run(task, options=sums(1) | {"rollouts": 8}, use_cache="db", **chat)
        account = results["configs"][task]["metadata"]["final_answer_sent"]
        assert scores(results, task)["reward"] == 1 and account["dropped_fields"] == dropped
        for settings in (server.bodies[-1], account["request"], results["samples"][task][0]["arguments"][0][1]):
            assert {"temperature", "top_p"} - settings.keys() == set(dropped)


@pytest.mark.parametrize("settings", ["temperature=0", "do_sample=false"])
def test_the_users_temperature_is_never_dropped_nor_taken_from_a_run_without_it(serve, settings):
    arguments = {"options": sums(1), "use_cache": "db"} | rejecting(serve, *SAMPLING_RULES[2][:2]).chat(max_retries=1)
    run(MATH, **arguments)
    with pytest.raises(UsageError, match="deprecated"):
        run(MATH, gen_kwargs=settings, **arguments)


@pytest.mark.parametrize("code", [429, 503])
def test_a_rate_limit_inside_a_reply_is_waited_out(serve, waits, code):
    server = serve(lambda body: reply_with({"error": {"code": code}}) if len(server.bodies) < 5 else right(body))
    assert scores(run(MATH, options=sums(1), **server.chat()), MATH)["reward"] == 1 and waits == [1, 2, 4, 8]


def test_none_leaves_a_field_out(serve):
    server = serve(right)
    run("aime24_boxed", options=sums(1) | {"rollouts": 2}, gen_kwargs="top_p=None,temperature=None", **server.chat())
    assert len(server.bodies) == 2 and not {"top_p", "temperature"} & server.bodies[0].keys()


@pytest.mark.parametrize("in_a_list", [False, True])
def test_sglangs_own_endpoint(serve, tiny_model, in_a_list):
    def reply(body):
        output = {"text": r"\boxed{0}", "meta_info": {"finish_reason": {"type": ending}, "completion_tokens": 4}}
        return reply_with([output] if in_a_list else output)

    server = serve(reply)
    arguments = {"options": sums(1), "model_args": {"model": tiny_model, "base_url": server.url, "max_retries": 1}}
    ending = "length"
    got = scores(run(MATH, "sglang-generate", **arguments), MATH)
    assert (got["reward"], got["truncated"], got["response_tokens"]) == (1, 1, 4)
    assert server.bodies[0]["sampling_params"]["skip_special_tokens"] is False
    ending = "abort"
    with pytest.raises(UsageError, match="nothing was scored.*abort"):
        run(MATH, "sglang-generate", **arguments)


@one_and_several
@pytest.mark.parametrize(
    ("status", "words"), [(401, "Bad key"), (400, BLAMED["token limit"][3]), (400, BLAMED["prompt"][-1]), (429, "Slow")]
)
def test_a_key_that_the_server_echoes_is_never_repeated(serve, waits, monkeypatch, caplog, status, words, concurrent):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hunter2-hunter2")
    server = serve(lambda body: reply_with({"error": f"{words:<270} {server.keys[-1]}"}, status))
    with pytest.raises(UsageError) as raised:
        run(MATH, options=sums(1), **server.chat(max_retries=1, num_concurrent=concurrent))
    assert "Bearer" in str(raised.value) and "sk-hu" not in f"{raised.value} {caplog.text}"


@pytest.mark.parametrize(("room", "finished"), [(2, 8), (0, 0)])
def test_a_full_shared_cache_is_no_long_prompt(serve, room, finished):
    def like_llama_cpp(body):
        running.append(mark := object())
        time.sleep(0.1)
        is_full = len(running) > room
        time.sleep(0.05)
        running.remove(mark)
        return reply_with({"error": {"message": "Context size has been exceeded."}}, 500) if is_full else right(body)

    running = []
    arguments = {"options": sums(8) | {"too_long": "skip"}} | serve(like_llama_cpp).chat(
        num_concurrent=8, max_retries=1
    )
    if finished:
        got = scores(run(MATH, **arguments), MATH)
        assert (got["reward"], got["skipped"]) == (1, 0)
    else:
        with pytest.raises(UsageError, match="Context size has been exceeded"):
            run(MATH, **arguments)


@one_and_several
def test_openais_reasoning_models(serve, concurrent):
    def reply(body):
        if "max_tokens" in body:
            return reply_with({"error": {"message": BLAMED[None][-1]}}, 400)
        if "stop" in body:
            return reply_with({"error": "Unsupported parameter: 'stop' is not supported with this model."}, 400)
        return completion(r"\boxed{0} END \boxed{-1}")

    chat = (server := serve(reply)).chat(max_retries=1, num_concurrent=concurrent)
    results = run(MATH, options=sums(4), gen_kwargs={"until": ["END"], "max_gen_toks": 77}, **chat)
    assert scores(results, MATH)["reward"] == 0.25
    assert server.bodies[-1]["max_completion_tokens"] == sent(results)["request"]["max_completion_tokens"] == 77


@pytest.fixture
def impatient(monkeypatch):
    """A second stands for the five minutes of silence after which the server is probed."""
    for module in (patience, sender):
        monkeypatch.setattr(module, "QUIET", 1)
    monkeypatch.setattr(patience, "PROBE_TIMEOUT", 0.5)


def test_a_slow_server_that_answers_a_probe_is_not_abandoned(serve, impatient):
    def slow(body):
        if not body:
            return 405, {}, b""
        time.sleep(3.5)
        return right(body)

    results = run(MATH, options=sums(2), gen_kwargs="max_gen_toks=4", **(server := serve(slow)).chat(num_concurrent=2))
    assert scores(results, MATH)["reward"] == 1 and len(list(filter(None, server.bodies))) == 2 and {} in server.bodies


def test_a_frozen_server_ends_the_run(impatient):
    with socket.create_server(("127.0.0.1", 0)) as frozen, pytest.raises(UsageError, match="no probe.*--use_cache"):
        given = {"model": "m", "base_url": f"http://127.0.0.1:{frozen.getsockname()[1]}"}
        run(
            MATH,
            "local-chat-completions",
            sums(1),
            model_args=given,
            apply_chat_template=True,
            gen_kwargs="max_gen_toks=4",
        )
