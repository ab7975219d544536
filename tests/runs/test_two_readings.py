"""A file that could be read in two ways stops the command, and two models are two runs."""

import json
from pathlib import Path

import pandas
import pytest
from helpers import MATH, command, command_json, reply_with, run, sums, write_jsonl

ROW = {"question": "Halve 1.", "response": r"\boxed{3}"}


def values(*arguments):
    return {cell["run"]: cell["value"] for cell in command_json("table", *arguments)["cells"]}


def error(rows):
    return command("table", write_jsonl("a.jsonl", rows), code=1).stderr


@pytest.mark.parametrize("gold", ["gt", "expected_answer", "reference", "solution", "gt_answer"])
def test_an_extracted_answer_is_never_taken_for_the_gold(gold):
    said = error([ROW | {"answer": "3", gold: r"\boxed{1/2}"}])
    assert f"`{gold}`" in said and "`answer`" in said and "gold_column" in said
    assert values("a.jsonl", "--metadata", json.dumps({"gold_column": gold})) == {"a.jsonl": 0}
    assert values(write_jsonl("b.jsonl", [ROW | {"answer": "3.0", gold: r"So \boxed{\frac62}."}])) == {"b.jsonl": 1}


def test_a_blank_extracted_answer_does_not_drop_its_row():
    assert "`reference`" in error([ROW | {"answer": "3", "reference": "3"}, ROW | {"answer": "", "reference": "4"}])


def test_two_columns_of_responses():
    assert "--response-column" in error([ROW | {"gold": 3, "prediction": "3"}])


def test_rows_of_two_models_are_two_runs():
    rows = [
        ROW | {"gold": 3, "Model": "m", "step": 100},
        ROW | {"gold": 3, "Model": "m", "step": 20, "response": r"\boxed{1}"},
    ]
    assert list(values(write_jsonl("a.jsonl", rows)).items()) == [("step=20", 0), ("step=100", 1)]
    assert values(write_jsonl("a.jsonl", [rows[0], rows[1] | {"Model": "n", "step": 100}])) == {"m": 1, "n": 0}


def test_checkpoints_served_under_one_name_are_two_runs(serve):
    server = serve(lambda body: reply_with({"choices": [{"message": {"content": reply}}], "model": served}))
    for seed, (served, reply) in enumerate([("early", r"\boxed{1}"), ("late", r"\boxed{0}")]):  # noqa: B007
        run(MATH, options=sums(1), save="out", gen_kwargs="temperature=1", random_seed=seed, **server.chat())
    assert values("out") == {"early": 0, "late": 1}


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("0,5", "decimal comma"),
        ("12,75", "decimal comma"),
        ("2-Jan", "date"),
        ("1/2/2027", "date"),
        ("2-janv.", "date"),
        ("1/2/27 0:00", "date"),
        ("#NAME?", "error"),
    ],
)
def test_golds_that_a_spreadsheet_has_rewritten(gold, cause):
    assert cause in error([ROW | {"gold": "3"}, ROW | {"gold": gold}])


def test_lists_and_thousands_are_no_decimals():
    rows = [ROW | {"gold": "1,200"}, ROW | {"question": "Find all roots.", "gold": "2,3"}]
    assert values(write_jsonl("a.jsonl", rows)) == {"a.jsonl": 0}


def test_responses_that_were_never_asked_for_a_box():
    row = ROW | {"gold": 3, "response": "The answer is 3."}
    assert "require_box" in error([row])
    assert [values("a.jsonl", "--metadata", json.dumps({"require_box": it}))["a.jsonl"] for it in (False, True)] == [
        1,
        0,
    ]
    assert values(write_jsonl("a.jsonl", [row | {"prompt": r"Halve 6. Use \boxed{}."}])) == {"a.jsonl": 0}


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_no_reply_is_a_failure_and_nan_is_no_gold(name):
    reply = [{"role": "assistant", "content": r"\boxed{3}"}]
    table = pandas.DataFrame({"question": list("abc"), "answer": [3, 3, None], "completion": [reply, [], reply]})
    table["is_truncated"] = False
    table.to_csv("a.csv", na_rep="NaN", index=False)
    table.to_json("a.jsonl", orient="records", lines=True)
    [cell] = command_json("table", name)["cells"]
    assert (cell["value"], cell["n"], cell["notes"]) == (1, 1, ["1 failed request left out"])


def test_lighteval_and_inspect():
    rows = [{"example": f"Q{n}", "gold": [str(n)], "predictions": [r"\boxed{1}"], "choices": []} for n in range(4)]
    pandas.DataFrame(rows).to_parquet("details.parquet")
    assert values("details.parquet") == {"details.parquet": 0.25}
    Path("log.json").write_text(json.dumps({"version": 2, "status": "success", "eval": {}, "samples": [ROW]}, indent=2))
    assert "log of Inspect" in command("table", "log.json", code=1).stderr


def test_the_name_of_the_response_column_hides_no_rival_gold():
    data = write_jsonl("a.jsonl", [{"question": "Q", "answer": 3, "solution": r"\boxed{2}", "text": r"\boxed{3}"}])
    assert "`solution`" in command("table", data, "--response-column", "text", code=1).stderr


def test_one_failed_model_leaves_the_others():
    rows = [ROW | {"gold": 3, "model": "m"}, {"question": "Q", "gold": 1, "error": "timeout", "model": "n"}]
    assert values(write_jsonl("a.jsonl", rows)) == {"m": 1}
    assert "every request of n has failed" in command("table", "a.jsonl").stdout


def test_null_is_no_reply_and_no_options():
    rows = [ROW | {"gold": 3, "choices": None}, {"question": "Q", "gold": 1, "choices": None, "response": None}]
    [cell] = command_json("table", write_jsonl("a.jsonl", rows))["cells"]
    assert (cell["value"], cell["notes"]) == (1, ["1 failed request left out"])


def test_a_column_of_seeds_is_pooled_as_files_are():
    rows = [
        {"id": n, "gold": 1, "response": rf"\boxed{{{int(n < 4 * s)}}}", "seed": s} for s in range(3) for n in range(9)
    ]
    files = [write_jsonl(f"seed{seed}.jsonl", rows[9 * seed : 9 * seed + 9]) for seed in range(3)]
    [[one], [several]] = (
        command_json("table", *paths, "--pool-seeds")["cells"] for paths in ([write_jsonl("a.jsonl", rows)], files)
    )
    assert (one["low"], one["high"]) == (several["low"], several["high"])
