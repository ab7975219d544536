"""What qualifies a score stands beside it, in every format."""

import json
import re
from pathlib import Path

import pytest
from helpers import MATH, Scripted, command, command_json, completion, number_in, run, sums
from playwright.sync_api import expect


def printed(*arguments):
    """The output of each format, without LaTeX's comments."""
    for style in ("text", "markdown", "latex", "csv"):
        text = command("table", *arguments, "--format", style).stdout
        yield re.sub(r"(?<!\\)%.*", "", text).replace("\\%", "%") if style == "latex" else text


@pytest.mark.parametrize(
    ("options", "how"), [({}, {"limit": 4}), ({"num_examples": 4}, {}), ({}, {"samples": {MATH: [0, 2, 4, 6]}})]
)
def test_a_part_of_a_task_says_so(options, how):
    run(MATH, Scripted(r"\boxed{2}"), sums(10) | options, save="runs/part", **how)
    assert all(text.count("4 of 10") == 2 for text in printed("runs", "--average"))
    run(MATH, Scripted(r"\boxed{2}"), sums(10), save="runs/full")
    assert "B: 4 of 10" in command("compare", "runs").stdout
    assert [cell["notes"] for cell in command_json("table", "runs/full")["cells"]] == [[]]


@pytest.mark.parametrize(("cut", "flag"), [(1, None), (2, "5% cut off"), (10, "25% cut off")])
def test_many_cuts_are_named(serve, cut, flag):
    server = serve(lambda body: completion("Hm", "length" if number_in(body) < cut else "stop"))
    run(MATH, options=sums(40), save="out", **server.chat())
    for text in printed("out"):
        assert flag in text if flag else "cut off" not in text


@pytest.mark.parametrize(("replies", "is_named"), [([r"\boxed{2}"], True), ([r"\boxed{2}", r"So \boxed{2}"], False)])
def test_identical_rollouts_are_named_beside_pass_at_k(replies, is_named):
    run(MATH, Scripted(replies), sums() | {"rollouts": 4}, gen_kwargs="temperature=1", save="out")
    assert {"identical rollouts" in text for text in printed("out", "--metric", "pass@4")} == {is_named}


def test_a_run_without_its_log_is_named():
    for name in ("base", "tuned"):
        run(MATH, Scripted(r"\boxed{2}"), sums(), save=f"runs/{name}")
    next(Path("runs/tuned").rglob("samples_*")).unlink()
    assert all("tuned" in text and "base" in text for text in printed("runs"))


def test_a_partial_run_never_takes_the_headline(open_report):
    run(MATH, Scripted(r"\boxed{2}"), sums(10), save="runs/full")
    run(MATH, Scripted(lambda prompt: rf"\boxed{{{2 * number_in(prompt)}}}"), sums(10), limit=9, save="runs/part")
    page = open_report("runs")
    expect(page.locator("#overview strong").first).to_contain_text("scores 10.0%")
    expect(page.locator("#overview .card").first).to_contain_text("9 of 10")


def test_a_lost_seed_and_a_lost_task_show_in_print():
    for seed in range(3):
        run(MATH, Scripted(r"\boxed{2}"), sums(), save=f"runs/seed-{seed}")
    next(Path("runs/seed-2").rglob("samples_*")).unlink()
    assert all("2 of 3 seeds" in text for text in printed("runs", "--pool-seeds"))
    run("gsm8k_boxed", Scripted(r"\boxed{2}"), {"sample": True}, save="runs/seed-2")
    assert command("table", "runs", "--format", "markdown").stdout.count("no log") == 1


def test_a_subset_on_the_page_has_its_own_share_of_cuts(open_report):
    with Path("run.jsonl").open("w") as file:
        for number in range(40):
            row = {"problem": f"Double {number}.", "gold": 2 * number, "response": r"\boxed{2}"}
            row |= {"subject": "long" if number < 20 else "short", "finish_reason": "length" if number < 10 else "stop"}
            print(json.dumps(row), file=file)
    subsets = open_report("run.jsonl").locator(".card", has_text="by subject").locator("tbody tr")
    expect(subsets.first).to_contain_text("50% cut off")
    expect(subsets.last).not_to_contain_text("cut off")
