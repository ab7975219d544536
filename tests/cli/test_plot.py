"""`final-answer plot` draws the numbers of `table`."""

import csv
import random
from pathlib import Path

import pytest
from helpers import command, command_json, write_jsonl


def saved(name, skill=0.5, rollouts=4, **without):
    dice = random.Random(name)
    rows = []
    for n in range(24):
        for _ in range(rollouts):
            row = {"question": "x" * 1000 * 4 ** (n % 3) + str(n), "gold": 1, "level": n % 2}
            row |= {"response": rf"\boxed{{{int(dice.random() < skill)}}}", "completion_tokens": dice.randint(50, 900)}
            rows.append(row | {"finish_reason": "length" if dice.random() < 0.02 else "stop"} | without)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_jsonl(name, rows)
    return rows


def points(*arguments):
    command("plot", *arguments, "-o", "points.csv")
    with open("points.csv") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["run", "task", "metric", "x", "value", "low", "high"]
    return [(row["run"], *(float(row[name]) for name in ("x", "value", "low", "high"))) for row in rows]


def cells(*arguments):
    return [(cell["value"], cell["low"], cell["high"]) for cell in command_json("table", *arguments)["cells"]]


def test_steps_form_series_with_the_intervals_of_pooled_seeds():
    files = [
        f"{arm}/seed-{seed}/{step}/r.jsonl" for arm in "ab" for step in ("step-50", "checkpoint-500") for seed in (0, 1)
    ]
    for file in files:
        saved(file)
    drawn = points(*files, "--x", "step", "--pool-seeds")
    assert [point[:2] for point in drawn] == [("a", 50), ("a", 500), ("b", 50), ("b", 500)]
    assert [point[2:] for point in drawn] == cells(*files, "--pool-seeds")


@pytest.mark.parametrize("name", ["pass@", "maj@"])
def test_k_goes_up_to_the_number_of_rollouts(name):
    saved("a.jsonl", rollouts=6)
    drawn = points("a.jsonl", "--x", "k", "--metric", f"{name}k")
    assert [point[1] for point in drawn] == [1, 2, 4, 6]
    assert [point[2:] for point in drawn] == cells("a.jsonl", "--metric", ",".join(f"{name}{k}" for k in (1, 2, 4, 6)))


def test_a_response_counts_where_it_had_finished():
    rows = saved("a.jsonl")
    right = [row["completion_tokens"] for row in rows if "1" in row["response"] and row["finish_reason"] == "stop"]
    drawn = points("a.jsonl", "--x", "tokens")
    assert len(drawn) > 6 and drawn[-1][1] == max(row["completion_tokens"] for row in rows)
    for _, limit, value, *_ in drawn:
        assert value == pytest.approx(sum(tokens <= limit for tokens in right) / len(rows))


def test_lengths_are_divided_as_in_the_table():
    saved("a.jsonl")
    drawn = points("a.jsonl", "--x", "length")
    assert [round(point[1], -2) for point in drawn] == [1000, 4000, 16000]
    assert [point[2:] for point in drawn] == cells("a.jsonl", "--by", "length", "--edges", "2k,8k")
    assert len(points("a.jsonl", "--x", "length", "--edges", "2k")) == 2


@pytest.mark.parametrize(("axis", "missing"), [("step", "step-50"), ("k", "rollouts"), ("tokens", "completion_tokens")])
def test_an_axis_that_the_runs_cannot_supply(axis, missing):
    saved("a.jsonl", rollouts=1, completion_tokens=None)
    assert missing in command("plot", "a.jsonl", "--x", axis, "-o", "a.pdf", code=1).stderr
    assert not Path("a.pdf").exists()


def test_figures_embed_their_fonts_and_keep_names_as_text():
    saved(name := r"_a $\oops$.jsonl", finish_reason="length")
    for suffix in ("pdf", "png", "svg"):
        assert "100% cut off" in command("plot", name, "--x", "k", "--by", "level", "-o", f"a.{suffix}").stdout
    assert b"/FontFile2" in Path("a.pdf").read_bytes() and b"/Type3" not in Path("a.pdf").read_bytes()
    assert Path(name).stem in Path("a.svg").read_text() and "100% cut off" in Path("a.svg").read_text()


def test_a_step_may_stand_twice_in_a_name():
    files = [f"step-{step}/out__checkpoint-{step}.jsonl" for step in (50, 100)]
    for file in files:
        saved(file)
    assert [point[:2] for point in points(*files, "--x", "step")] == [("out", 50), ("out", 100)]


@pytest.mark.parametrize(
    "name", ["step{0}_epoch{1}", "epoch={1}-step={0}", "step{0}-tokens{1}B", "global_step_{0}", "{0}"]
)
def test_the_step_as_trainers_write_it(name):
    files = [f"{name.format(step, step // 100)}.jsonl" for step in (100, 200)]
    for file, step in zip(files, (100, 200), strict=True):
        saved(file, step=step)
    assert [point[:2] for point in points(*files, "--x", "step")] == [("checkpoints", 100), ("checkpoints", 200)]
