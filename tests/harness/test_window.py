import re

import pytest
from helpers import MATH, ROOT, Scripted, hf, run, scores, sums, write_jsonl
from lm_eval.tasks import TaskManager

from custom_metrics.messages import UsageError


def lengths(*sizes):
    rows = [{"problem": "x" * size, "answer": 1} for size in sizes]
    return {"dataset_name": write_jsonl("d.jsonl", rows), "system_prompt": ""}


class Windowed(Scripted):
    max_length = 1000
    tok_encode = staticmethod(list)


TEMPLATE_CHARS = len("Problem: \n\nSolution:")


@pytest.mark.parametrize(("size", "token_limit"), [(250, 750), (251, 500), (750, 250)])
def test_the_default_token_limit_steps_down_and_is_reported(caplog, size, token_limit):
    results = run(MATH, model := Windowed(), lengths(1, size - TEMPLATE_CHARS))
    assert {settings["max_gen_toks"] for _, settings in model.requests} == {token_limit}
    assert results["configs"][MATH]["generation_kwargs"]["max_gen_toks"] == token_limit
    assert f"max_gen_toks={token_limit}" in caplog.text


def test_long_prompts_stop_the_run_before_generation():
    with pytest.raises(UsageError, match=r"2 of 3 prompts.*2,020 tokens.*too_long.*max_gen_toks"):
        run(MATH, model := Windowed(), lengths(1, 900, 2000))
    assert not model.requests


def test_only_the_rows_that_will_run_count():
    assert len(run(MATH, Windowed(), lengths(1, 2, 2000), limit=2)["samples"][MATH]) == 2


def test_examples_count_towards_the_length():
    with pytest.raises(UsageError, match="too long"):
        run(MATH, Windowed(), lengths(400, 401), num_fewshot=1)


def test_skipped_prompts_are_counted_beside_the_score():
    results = run(MATH, Windowed(r"\boxed{1}"), lengths(2000, 1, 2000, 2) | {"too_long": "skip"})
    assert (scores(results, MATH)["skipped"], scores(results, MATH)["reward"]) == (2, 1)
    assert [row["doc_id"] for row in results["samples"][MATH]] == [1, 3]


def test_a_group_adds_up_what_its_members_skip():
    results = run(
        "wmdp_generative",
        Windowed(),
        {"sample": True, "too_long": "skip", "system_prompt": ""},
        gen_kwargs="max_gen_toks=880",
    )
    skipped = {name: scores(results, name)["skipped"] for name in results["results"]}
    assert skipped.pop("wmdp_generative") == sum(skipped.values()) > max(skipped.values())


def test_skipping_everything_and_a_token_limit_without_room_are_errors():
    with pytest.raises(UsageError, match="nothing to score"):
        run(MATH, Windowed(), lengths(2000) | {"too_long": "skip"})
    with pytest.raises(UsageError, match="leaves no room"):
        run(MATH, Windowed(), lengths(1), gen_kwargs="max_gen_toks=1000")


def test_the_guard_stops_exactly_where_hf_would_cut(tiny_model, caplog):
    run(MATH, options=lengths(1020 - TEMPLATE_CHARS), gen_kwargs="max_gen_toks=4", use_cache="db", **hf(tiny_model))
    assert "truncation" not in caplog.text
    with pytest.raises(UsageError, match="1,021 tokens"):
        run(MATH, options=lengths(1021 - TEMPLATE_CHARS), gen_kwargs="max_gen_toks=4", use_cache="db", **hf(tiny_model))


def test_local_completions_never_gets_a_cut_prompt(serve, tiny_model):
    server = serve(lambda body: "")

    def complete(options, **more):
        arguments = {"model": tiny_model, "base_url": f"{server.url}/completions", "tokenizer_backend": "huggingface"}
        run(MATH, "local-completions", options, model_args=arguments | more)
        return len(server.bodies[-1]["prompt"][0]), server.bodies[-1]["max_tokens"]

    assert complete(lengths(100)) == (100 + TEMPLATE_CHARS, 1535)
    with pytest.raises(UsageError, match="max_length in --model_args"):
        complete(lengths(3000))
    assert complete(lengths(3000), max_length=32768) == (3000 + TEMPLATE_CHARS, 16384)


def test_a_chat_back_end_is_checked_only_with_a_window_and_a_tokenizer(serve, tiny_model, caplog):
    server = serve(lambda body: "")
    run(MATH, options=lengths(9000), **server.chat())
    assert "window is unknown" in caplog.text and server.bodies[0]["max_tokens"] == 16384
    with pytest.raises(UsageError, match="too long"):
        run(
            MATH,
            options=lengths(9000),
            **server.chat(max_length=4096, tokenizer=tiny_model, tokenizer_backend="huggingface"),
        )


def test_local_completions_with_a_chat_template(serve, tiny_model):
    server = serve(lambda body: r"\boxed{1}")
    arguments = {"model": tiny_model, "base_url": server.url, "tokenizer_backend": "huggingface", "max_length": 32768}
    results = run(MATH, "local-completions", lengths(9), model_args=arguments, apply_chat_template=True)
    assert scores(results, MATH)["reward"] == 1
    assert len(server.bodies[0]["prompt"][0]) == 9 + TEMPLATE_CHARS + len("[user][assistant]")


def test_a_tokenizer_that_fails_after_generation_loses_nothing():
    model = Windowed("no box")
    model.tok_encode = lambda text: 1 / 0 if model.requests else list(text)
    assert scores(run(MATH, model, lengths(300)), MATH)["answered"] == 0


def test_without_a_model_in_sight_the_task_goes_on(caplog):
    task = TaskManager(include_path=ROOT / "tasks", include_defaults=False, metadata=sums(2)).load([MATH])["tasks"][
        MATH
    ]
    task.build_all_requests()
    assert len(task.instances) == 2 and re.search("window is unknown", caplog.text)
    assert task.process_results(task.eval_docs[1], [r"\boxed{2}"])["reward"] == 1
