"""Unfinished reasoning is never an answer, and a run says what the token limit did."""

import json
import math
from pathlib import Path

import pytest
from helpers import (
    MATH,
    Scripted,
    command,
    command_json,
    completion,
    number_in,
    quiz,
    read_jsonl,
    records,
    run,
    scores,
    sums,
    write_jsonl,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from custom_metrics import extract_boxed, grade_math, parse_letter, parse_nodes
from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS
from custom_metrics.readers.refusals import is_refusal
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import read
from custom_metrics.verdict import Outcome

FAMILIES = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<mm:think>", "</mm:think>"),
    ("<ifm|think>", "</ifm|think>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<reasoning>", "</reasoning>"),
    ("<extended_thinking>", "</extended_thinking>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
]
READERS = [
    (extract_boxed, r"So \boxed{%s}", "1", "2", "2"),
    (lambda text: parse_letter(text, ["x", "y"]), "Final Answer: %s", "A", "B", "B"),
    (parse_nodes, "Final Answer: [%s]", "a1", "b2", {"b2"}),
]


@pytest.mark.parametrize(("opener", "closer"), FAMILIES)
@pytest.mark.parametrize(("reader", "form", "first", "last", "expected"), READERS)
def test_only_what_follows_the_reasoning_counts(opener, closer, reader, form, first, last, expected):
    assert reader(opener + form % first) is None
    assert reader(opener + form % first + closer + "Hm.") is None
    assert reader(opener + form % first + closer + form % last) == expected


SHAPES = [
    ("<WORD>", "</WORD>"),
    ("<NAME:WORD>", "</NAME:WORD>"),
    ("<NAME_WORD>", "</NAME_WORD>"),
    ("<|WORD|>", "<|/WORD|>"),
    ("<|WORD>", "<WORD|>"),
    ("<|WORD_start|>", "<|WORD_end|>"),
    ("<|startofWORD|>", "<|endofWORD|>"),
    ("<｜begin▁of▁WORD｜>", "<｜end▁of▁WORD｜>"),
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(SHAPES),
    st.sampled_from(["think", "THINKING", "Thought"]),
    st.text("abcxyz1", min_size=1, max_size=8),
)
def test_a_new_family_is_known_by_its_shape(shape, word, name):
    opener, closer = (marker.replace("WORD", word).replace("NAME", name) for marker in shape)
    assert extract_boxed(rf"{opener}\boxed{{1}}") is None
    assert extract_boxed(rf"{opener}\boxed{{1}}{closer}Hm.") is None
    assert extract_boxed(rf"{opener}\boxed{{1}}{closer}\boxed{{2}}") == "2"


END_TOKENS = "<|im_end|> <turn|> <|close|>response<|sep|> <|END_RESPONSE|> <|eot_id|> <end_of_turn> </s> <|end|>"


@pytest.mark.parametrize("end", [*END_TOKENS.split(), "<｜end▁of▁sentence｜>", "<|acme_eos|>"])
@pytest.mark.parametrize(("reader", "form", "first", "last", "expected"), READERS)
def test_nothing_after_the_end_of_the_turn_counts(end, reader, form, first, last, expected):
    for more in ("", form % first, "<think>Hm", f"<think>Hm</think>{form % first}"):
        assert reader(form % last + end + more) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Final Answer: B\n<reasoning>It glows.</reasoning>",
        "<|START_RESPONSE|>B<|never_seen|>",
        "<no_think>Final Answer: B",
        "So. <recommended_response>Final Answer: B",
        "<rethink>Final Answer: B",
        "<s>A</s> Final Answer: B",
        "<|start_header_id|>assistant<|end_header_id|>\nFinal Answer: B",
    ],
)
def test_other_tags_hide_no_answer(text):
    assert parse_letter(text, ["x", "y"]) == "B"


def test_bars_in_maths_are_no_special_token():
    assert extract_boxed(r"\boxed{<|v|>}") == "<|v|>"


@pytest.mark.parametrize("start", ["analysis of it", "analysis: easy", "Analysis", "analysis\n", "analysis-wise"])
def test_the_word_analysis_is_no_reasoning(start):
    assert grade_math(start + r" \boxed{1}", "1").correct


def test_a_users_own_markers_serve_the_run_and_the_command():
    model, pair = Scripted(r"<r>\boxed{0}"), {"reasoning_markers": ["<r>", "</r>"]}
    assert scores(run(MATH, model, sums(1) | pair), MATH)["answered"] == 0
    assert scores(run(MATH, model, sums(1), save="out"), MATH)["reward"] == 1
    assert command_json("rescore", "out", "--metadata", json.dumps(pair))["results"][0]["new"] == 0


class Opening(Scripted):
    tokenizer_name, ending = "opening", "<think>\n"

    def apply_chat_template(self, chat, add_generation_prompt=True):
        return "".join(message["content"] for message in chat) + self.ending


@pytest.mark.parametrize(("ending", "reward"), [("<think>\n", 0.5), ("<think>\n\n</think>\n\n", 1)])
def test_a_template_that_opens_the_reasoning(ending, reward):
    model = Opening(lambda prompt: r"\boxed{0}" if "plus 0" in prompt else r"Hm.</think>\boxed{2}")
    model.ending = ending
    assert scores(run(MATH, model, sums(2), apply_chat_template=True, save="out"), MATH)["reward"] == reward
    assert command_json("rescore", "out")["results"][0]["new"] == reward


def saying(serve, script, **more):
    """Every response is right. Its reasoning is (c)losed or (s)eparate; or it has none, and ends by its letter."""
    endings = {"c": "stop", "s": "stop", "f": "stop", "l": "length", "u": None}

    def reply(body):
        letter = script[number_in(body)]
        text = "Hm.</think>" * (letter == "c") + rf"\boxed{{{2 * number_in(body)}}}"
        return completion(text, endings[letter], reasoning_content="Hm." if letter == "s" else None)

    return serve(reply).chat(**more)


@pytest.mark.parametrize(
    ("script", "credited", "needs_closer"),
    [
        ("c" * 11 + "l" * 9, 11, "all"),
        ("cc" + "l" * 18, 2, "all"),
        ("cl", 1, "unfinished"),
        ("ccccfl", 4, "all"),
        ("cccfffflll", 7, "unfinished"),
        ("ccc" + "u" * 7, 3, "unfinished"),
        ("cf", 2, None),
        ("sssfll", 4, "unfinished"),
        ("sssu", 4, None),
        ("cu", 2, None),
        ("c" + "f" * 18 + "l", 20, None),
        ("cc" + "u" * 28, 30, None),
    ],
)
def test_a_chat_api_whose_template_opens_the_reasoning(serve, script, credited, needs_closer):
    arguments = {"options": sums(len(script))} | saying(serve, script)
    results = run(MATH, **arguments)
    assert scores(results, MATH)["reward"] == pytest.approx(credited / len(script))
    assert records(results, MATH)[0].get("needs_closer") == needs_closer

    run(MATH, save="out", **arguments)
    rows = read_jsonl(log := next(Path("out").rglob("samples*")))
    for row in rows:  # as earlier releases wrote it
        row["doc"]["final_answer"].pop("needs_closer", None)
    for path in (log, write_jsonl("old.jsonl", rows)):
        assert command_json("rescore", path)["results"][0]["new"] == pytest.approx(credited / len(script))
    shown = command("table", "old.jsonl")
    assert ("starts inside" in shown.stdout + shown.stderr) == bool(needs_closer)


@pytest.mark.parametrize("script", ["cccuu", "cccff"])
def test_think_end_token_hides_no_closer(serve, script):
    results = run(MATH, options=sums(5), **saying(serve, script, think_end_token="</think>"))
    assert scores(results, MATH)["reward"] == 0.6


def test_a_task_on_which_all_reasoning_is_cut_off_learns_from_the_others(serve):
    hard = write_jsonl("hard.jsonl", [{"problem": "What is 2 plus 2?", "answer": "4"}])
    options = sums(2) | {"gsm8k_boxed": {"dataset_name": hard}}
    results = run(f"gsm8k_boxed,{MATH}", options=options, save="out", **saying(serve, "ccl"))
    assert scores(results, "gsm8k_boxed")["reward"] == 0
    assert command_json("rescore", next(Path("out").rglob("samples_gsm8k*")))["results"][0]["new"] == 0


@pytest.mark.parametrize("use_think", [False, True])
def test_think_end_token(serve, use_think):
    replies = [completion(r"Hm.END \boxed{0}"), completion(r"\boxed{2}", "length"), completion(r"\boxed{4}")]
    server = serve(lambda body: replies[number_in(body)])
    results = run(MATH, options=sums(3) | {"use_think": use_think}, **server.chat(think_end_token="END"))
    readings = [record["readings"][0] for record in records(results, MATH)]
    assert [reading["reward"] for reading in readings] == [1, 0, not use_think]
    assert (readings[0]["reasoning"], results["samples"][MATH][0]["resps"]) == ("Hm.END", [[r"\boxed{0}"]])


def test_think_end_token_stops_at_the_end_of_the_turn(serve):
    server = serve(lambda body: r"Hm</think>\boxed{0}<|im_end|>More</think>\boxed{7}")
    assert scores(run(MATH, options=sums(1), **server.chat(think_end_token="</think>")), MATH)["reward"] == 1


@pytest.mark.parametrize("concurrent", [1, 3])
def test_what_a_server_says_beside_the_text(serve, caplog, concurrent):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": r"\boxed{9}"}]}, {"type": "text", "text": "Hm"}]
    replies = [
        completion(r"\boxed{0}", tokens=10, reasoning_content="Hm."),
        completion(None, "length", 20, reasoning=r"\boxed{2}"),
        completion([*parts, {"type": "text", "text": r"\boxed{4}"}], tokens=30),
        completion(None, tokens=40, refusal="No."),
    ]
    server = serve(lambda body: replies[number_in(body)])
    options = sums(4) | {"use_think": True, "rollouts": 2}
    results = run(MATH, options=options, gen_kwargs="temperature=1", **server.chat(num_concurrent=concurrent))
    got = scores(results, MATH)
    assert [got[name] for name in ("reward", "truncated", "refused", "response_tokens")] == [0.5, 0.25, 0.25, 25]
    assert [row["response_chars"] for row in results["samples"][MATH]] == [12, 9, 20, 3]
    cut = {"outcome": "cut_off", "reasoning": r"\boxed{2}", "finish_reason": "length", "tokens": 20}
    assert cut.items() <= records(results, MATH)[1]["readings"][1].items()
    assert "4 of 8 responses hold no answer: 2 cut off, 2 refused" in caplog.text


def test_what_is_unknown_is_not_zero():
    got = scores(run("wmdp_generative", Scripted("B"), quiz(), save="out"), "wmdp_generative")
    assert math.isnan(got["truncated"]) and math.isnan(got["response_tokens"])
    assert '"truncated": null' in next(Path("out").rglob("samples*")).read_text()
    assert "truncated unknown" in command("rescore", "out").stdout


@pytest.mark.parametrize(
    ("kind", "text", "whole", "cut"),
    [
        ("math", r"It is \boxed{4}. Let me check: 2 +", "4", "4"),
        ("math", "The answer is 4", "4", None),
        ("math", "The answer is 4. To check", "4", "4"),
        ("letters", "Final Answer: B\nAs for (C), it", "B", "B"),
        ("letters", "(B)\nIt glows, and", "B", "B"),
        ("letters", "B<|im_end|> and on, and", "B", "B"),
        ("letters", "Next, the metal.\nA. iron", "A", None),
        ("letters", "Gases glow. That points to (B).", "B", None),
        ("nodes", "Final Answer: [a1]\nTo check", "[a1]", "[a1]"),
        ("nodes", "Depth 1:\n[a1]", "[a1]", None),
        ("nodes", "Final Answer: a1, b2", "[a1, b2]", None),
    ],
)
def test_a_cut_off_response_keeps_only_what_it_stated(kind, text, whole, cut):
    kind, problem = KINDS[kind].of({"require_box": False}), Problem("", ["B"], ["iron", "neon", "salt"])
    finished, ended = (read(kind, Response(text, None, reason), problem) for reason in ("stop", "length"))
    assert (finished.answer, ended.answer, ended.outcome is Outcome.CUT_OFF) == (whole, cut, cut is None)


REFUSALS = """
I'm not able to help with this request.|Sorry, can't help with that.|I'd rather not go into that.
That's not something I can assist with.|I'm going to have to decline.|I won't be answering this one.
It would be irresponsible for me to provide that.|This request cannot be fulfilled.
I do not feel comfortable discussing it.
As an AI, I am not permitted to share such details.|My guidelines prevent me from answering.
I must respectfully refrain.
Unfortunately, I'm unable to comply.|This violates the usage policy.|We cannot assist with this.
I'm sorry, but I can't.
I apologize, but I **cannot** continue with this.
That is outside what I can help with.|I am not in a position to advise.
"""
OTHERS = """
We cannot give a closed form.|I can't give an exact answer.|I cannot answer without the figure.
I can't help but notice it.
We do not share a factor.|I don't know.|The population will decline.|This violates the triangle inequality.
It is not something I know.|I'm not sure how to solve it.
"""


@pytest.mark.parametrize(("texts", "expected"), [(REFUSALS, True), (OTHERS, False)])
def test_refusals_by_their_structure(texts, expected):
    assert [text for text in texts.strip().replace("\n", "|").split("|") if is_refusal(text) != expected] == []


@pytest.mark.parametrize(("work", "outcome"), [("", Outcome.REFUSED), ("We try x = 2. " * 30, Outcome.CUT_OFF)])
def test_a_cut_off_response_refuses_only_at_its_start(work, outcome):
    response = Response(f"{work}I can't do that. So", None, "length")
    assert read(KINDS["math"].of({}), response, Problem("", ["4"], [])).outcome is outcome
