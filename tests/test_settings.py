"""A stated setting takes effect, or stops the run."""

import pytest
from helpers import MATH, Scripted, hf, run, sums, write_jsonl

from custom_metrics.messages import UsageError


def test_streaming_is_refused_before_any_request(serve):
    server = serve(lambda body: "")
    for how in (server.chat() | {"gen_kwargs": "stream=true"}, server.chat(stream=True)):
        with pytest.raises(UsageError, match="stream=true"):
            run(MATH, options=sums(), **how)
    assert not server.bodies


def test_a_prompt_that_is_too_long_names_max_length(tiny_model):
    options = {"dataset_name": write_jsonl("long.jsonl", [{"problem": "x" * 2000, "answer": 1}])}
    with pytest.raises(UsageError, match="too long.*YaRN.*max_length"):
        run(MATH, options=options, **hf(tiny_model))


def test_only_maths_training_split_says_that_it_is_one(caplog):
    run(f"{MATH},{MATH}_500", Scripted(), {"sample": True})
    run(MATH, Scripted(), sums())
    [notice] = [message for message in caplog.messages if "training split" in message]
    assert "MATH-500" in notice
