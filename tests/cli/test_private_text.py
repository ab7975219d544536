"""A private set's text reaches no report, whichever way it comes in."""

import base64
import gzip
import re
import shutil
from pathlib import Path

import pandas
import pytest
from helpers import MATH, Scripted, command, own_task, run, write_jsonl

SECRET = "tadpole"
ROWS = [
    {"question": f"What is a {SECRET} ({n})?", "choices": [f"a {SECRET}", "tin"], "answer": n % 2} for n in range(4)
]
RESPONSE = f"<think>A {SECRET}.</think>It is a {SECRET}. Final Answer: A"
ANSWERED = [row | {"response": RESPONSE} for row in [*ROWS, ROWS[0] | {"answer": None}]]


def saved(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_jsonl(path, rows)


def by_our_task():
    run("wmdp_generative", Scripted(RESPONSE), {"dataset_name": saved("q.jsonl", ROWS)}, save="a")
    return [shutil.copy(next(Path("a").rglob("samples*")), "renamed.jsonl")]


def by_a_yaml_that_says_so():
    run(
        "own",
        Scripted(RESPONSE),
        save="a",
        **own_task(kind="letters", private=True, dataset_path=saved("q.jsonl", ROWS)),
    )
    return ["a"]


def by_the_name_of_our_tasks_data():
    run(
        "mmlu_pro_letter",
        Scripted(RESPONSE),
        {"dataset_name": saved("gpqa/q.jsonl", [r | {"options": r["choices"]} for r in ROWS])},
        save="a",
    )
    return ["a"]


def by_the_name_of_another_tasks_data():
    data = {"data_files": saved("wmdp.jsonl", ROWS), "cache_dir": "hf"}
    yaml = {"class": None, "dataset_path": "json", "dataset_kwargs": data, "test_split": "train"}
    run(
        "own",
        Scripted(RESPONSE),
        save="a",
        **own_task(doc_to_text="question", doc_to_target="{{choices[answer]}}", **yaml),
    )
    return ["a"]


def by_a_folder():
    Path("WMDP").mkdir()
    pandas.DataFrame(ANSWERED).to_csv("WMDP/a.csv")
    pandas.DataFrame(ANSWERED).to_parquet("WMDP/b.parquet")
    return ["WMDP/a.csv", "WMDP/b.parquet"]


def by_the_folder_of_verifiers():
    saved("outputs/evals/gpqa--model/1f/results.jsonl", ANSWERED)
    return ["outputs"]


def by_a_column_of_verifiers():
    return [saved("results.jsonl", [row | {"task": "wmdp-bio"} for row in ANSWERED])]


def by_the_metadata_of_verifiers():
    saved("base/metadata.json", [{"env_id": "wmdp"}])
    return [saved("base/results.jsonl", ANSWERED)]


def by_the_environment_of_a_trace():
    trace = {"ok": True, "nodes": [{"sampled": True, "message": {"role": "assistant", "content": RESPONSE}}]}
    return [saved("traces.jsonl", [{"env": {"id": "wmdp"}, "task": {"data": row}, "traces": [trace]} for row in ROWS])]


def by_another_run_of_the_same_questions():
    others = [{"question": f"Q{n}", "gold": "A", "response": "A"} for n in range(9)]
    return [saved("first.jsonl", ANSWERED[:1] + others), saved("wmdp.jsonl", ANSWERED)]


def unpacked(*arguments):
    command("report", *arguments)
    page = Path("report.html").read_text()
    packed = re.findall(r'type="application/gzip">([^<]*)<', page)
    return page + "".join(gzip.decompress(base64.b64decode(text)).decode() for text in packed)


@pytest.mark.parametrize("marked", [value for name, value in list(globals().items()) if name.startswith("by_")])
def test_the_text_is_left_out_unless_asked_for(marked, monkeypatch):
    monkeypatch.setattr("custom_metrics.cli.report.chunks.UNPACKED", 0)
    paths = marked()
    assert SECRET not in unpacked(*paths)
    assert SECRET in unpacked(*paths, "--include-private")


def test_a_public_task_is_shown_in_any_folder():
    run(MATH, Scripted(SECRET), {"sample": True}, save="wmdp-study")
    assert SECRET in unpacked("wmdp-study")
