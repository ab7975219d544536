"""Saved runs as a DataFrame, the recipes of the docs, and every kind of answer through every command."""

import re

import pandas
import pytest
from helpers import (
    MATH,
    ROOT,
    SHARED,
    Scripted,
    command,
    command_json,
    completion,
    needs_shared,
    number_in,
    run,
    sums,
    write_jsonl,
)

from custom_metrics import load_runs

COLUMNS = ["run", "task", "problem", "draw", "gold", "answer", "outcome", "reason", "reward", "tokens", "finish_reason"]


def test_a_row_for_each_response():
    data = write_jsonl("a.jsonl", [{"Question": f"Q{n}", "final_answer": [str(n)], "task": "own"} for n in range(3)])
    options = {"dataset_name": data, "rollouts": 2}
    for name, more in {"a": {}, "b": {"shuffle_seed": 1}}.items():
        run("olympiadbench_boxed", Scripted(r"\boxed{1}"), options | more, gen_kwargs="temperature=1", save=name)
    frame = load_runs("a", "b")
    assert list(frame.columns[:11]) == COLUMNS and len(frame) == 12 and frame.tokens.isna().all()
    assert frame.groupby("problem").gold.unique().map(list).tolist() == [["0"], ["1"], ["2"]]
    right = frame[frame.outcome == "correct"].iloc[0]
    assert (right["data.Question"], right["data.final_answer"], right["data.task"]) == ("Q1", ["1"], "own")


def test_the_recipe_finds_a_doubtful_gold(serve):
    def reply(body):
        n = number_in(body)
        answer = {0: 5, 1: 100 + len(server.bodies)}.get(n, 2 * n)
        return completion(rf"\boxed{{{answer}}}")

    server = serve(reply)
    for name in ("base", "tuned"):
        run(MATH, options=sums(), save=f"runs/{name}", **server.chat())
    names = {}
    for recipe in re.findall(r"```python(.*?)```", (ROOT / "docs/tables.md").read_text(), re.S):
        exec(recipe, names)
    assert names["suspects"][["gold", "answer"]].values.tolist() == [["0", "5"]] * 2


@needs_shared
def test_the_traces_of_verifiers_0_4():
    traces = SHARED / "files/verifiers-0.4-traces.jsonl"
    frame = load_runs(traces)
    assert frame.outcome.tolist() == ["correct", "correct", "wrong", "correct", "cut_off", "cut_off"]
    assert frame.problem.tolist() == [0, 0, 1, 1, 2, 2] and frame.tokens[0] == 9
    [row] = command_json("rescore", traces)["results"]
    assert (row["old"], row["new"]) == (0.5, 0.5) and "2 failed requests" in command("table", traces).stdout


EDGE_ROWS = {
    "math": [
        {"question": "Half of 1?", "gold": "1/2", "response": [r"\boxed{0.5}", r"\boxed{2}", None]},
        {"question": None, "gold": ["4", "four"], "response": r"\boxed{4}"},
        {"question": "No gold", "gold": [], "response": r"\boxed{4}"},
        {"question": "No response", "gold": "@", "response": None},
        {"question": "No draws", "gold": "1", "response": []},
    ],
    "letters": [
        {"question": "A gas?", "choices": ["iron", "neon"], "gold": "B", "response": ["B", "A", None]},
        {"question": None, "choices": ["iron", "neon"], "gold": 0, "response": "Final Answer: A"},
        {"question": "No gold", "choices": ["iron", "neon"], "gold": None, "response": "A"},
        {"question": "No response", "choices": ["iron", "neon"], "gold": "A", "response": None},
    ],
    "nodes": [
        {"question": "a1 -> b2", "answer_nodes": ["b2"], "response": ["Final Answer: [b2]", "Final Answer: []", None]},
        {"question": None, "answer_nodes": ["b2"], "response": "Final Answer: [b2]"},
        {"question": "No parents", "answer_nodes": [], "response": "Final Answer: []"},
        {"question": "No response", "answer_nodes": [], "response": None},
    ],
}
TASKS = {"math": MATH, "letters": "wmdp_generative", "nodes": "graphwalks_nodes"}


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("kind", EDGE_ROWS)
def test_every_kind_with_its_edge_rows_through_every_command(kind, is_live):
    runs = ["base.jsonl", "new_s1.jsonl", "new_s2.jsonl"]
    for name in runs:
        if is_live:
            data = write_jsonl("data.jsonl", [row for row in EDGE_ROWS[kind] if row["question"]])
            model = Scripted(EDGE_ROWS[kind][0]["response"])
            run(TASKS[kind], model, {"dataset_name": data, "rollouts": 3}, gen_kwargs="temperature=1", save=name)
        else:
            write_jsonl(name, [row | {"id": n} for n, row in enumerate(EDGE_ROWS[kind])])
    score = command_json("rescore", runs[0], "--changes", "-o", "verdicts.jsonl")["results"][0]["new"]
    assert 0 < score < 1
    assert load_runs(runs[0]).groupby("problem").reward.mean().mean() == pytest.approx(score)
    for flags in ([], ["--pool-seeds"]):
        cells = command_json("table", *runs, *flags, "--average")["cells"]
        assert [cell["value"] for cell in cells] == pytest.approx([score] * len(cells))
        assert command_json("compare", *runs, *flags, "--csv", "out.csv")["comparisons"][0]["difference"] == 0
        assert command_json("report", *runs, *flags)["runs"] == 3 - len(flags)
        for style in ("text", "csv", "markdown", "latex"):
            for more in (["--by", "length"], ["--metric", "maj@2"], ["--metric", "response_tokens", "--average"]):
                assert "base" in command("table", *runs, *flags, "--format", style, *more).stdout


def test_a_column_may_differ_between_the_rollouts_of_a_problem():
    rows = [{"id": 1, "gold": 1, "sampler": name, "response": rf"\boxed{{{n}}}"} for n, name in enumerate("ab")]
    data = write_jsonl("a.jsonl", rows)
    assert load_runs(data).groupby("data.sampler").reward.mean().to_dict() == {"a": 0, "b": 1}
    assert "differ in 'sampler'" in command("table", data, "--by", "sampler", code=1).stderr


@pytest.mark.parametrize(
    "row",
    [
        {"gold": "1", "response": [r"So \boxed{1}", r"\boxed{2}", r"\boxed{"], "is_truncated": [False, False, True]},
        {"gold": r"\frac12", "response": [{"role": "assistant", "content": "Thus\n\\boxed{\\frac{1}{2}}"}]},
        {"answer_nodes": ["a1", "b2"], "response": "['a1', 'b2']"},
    ],
)
def test_a_csv_of_pandas_gives_what_its_jsonl_gives(row):
    pandas.DataFrame([row]).to_csv("a.csv", index=False)
    shown = ["draw", "answer", "outcome", "finish_reason"]
    assert load_runs("a.csv")[shown].equals(load_runs(write_jsonl("a.jsonl", [row]))[shown])


def test_a_level_is_one_level_with_or_without_its_decimal_point():
    for name, level in {"a.jsonl": 1, "b.jsonl": 1.0}.items():
        write_jsonl(name, [{"id": 1, "gold": 1, "level": level, "response": r"\boxed{1}"}])
    cells = command_json("table", "a.jsonl", "b.jsonl", "--by", "level")["cells"]
    assert [cell["by"] for cell in cells] == [{"level": "1"}] * 2


def test_half_an_emoji_in_a_column():
    data = write_jsonl("a.jsonl", [{"problem": "1+1\ud83d", "answer": "2\ud83d", "response": "\\boxed{x\ud83d}"}])
    assert list(load_runs(data)["data.problem"]) == ["1+1?"]
