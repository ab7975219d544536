"""Our readers in an ordinary YAML, with no class."""

from pathlib import Path

import lm_eval
import pytest
from helpers import ROOT, Scripted, own_task, run, write_jsonl

from custom_metrics import letter_match, math_match, nodes_f1
from custom_metrics.messages import UsageError

THEIRS = Path(lm_eval.__file__).parent / "tasks"


def score(metric, rows, response, key="none", entry=(), **yaml):
    data = {
        "dataset_path": "json",
        "dataset_name": None,
        "dataset_kwargs": {"data_files": write_jsonl("d.jsonl", rows)},
    }
    listed = [{"metric": f"!custom_metrics.{metric}", "aggregation": "mean", "higher_is_better": True, **dict(entry)}]
    include = own_task(**{"class": None, "test_split": "train", "tag": None} | data | yaml, metric_list=listed)
    return run("own", Scripted(response), **include)["results"]["own"][f"{metric},{key}"]


def test_a_yaml_that_includes_lm_evals_aime():
    rows = [{"Problem": "Halve 8.", "Answer": 4}, {"Problem": "Halve 6.", "Answer": 3}]
    yaml = {"include": str(THEIRS / "aime/aime24.yaml"), "process_results": None}
    assert score("math_match", rows, r"\boxed{\frac82}", **yaml) == 0.5
    assert score("math_match", rows, r"\boxed{4}", include=str(ROOT / "examples/own_task/aime24_by_value.yaml")) == 0.5
    assert score("math_match", rows, "So the answer is 4.", entry={"require_box": False}, **yaml) == 0.5


def test_a_yaml_that_includes_lm_evals_gpqa():
    row = {"Question": "Which is a gas?", "answer": "(B)", "choices": list("wxyz")} | {
        f"choice{n}": "x" for n in range(1, 5)
    }
    yaml = {"include": str(THEIRS / "gpqa/cot_zeroshot/_gpqa_cot_zeroshot_yaml"), "process_docs": None}
    assert score("letter_match", [row], "B, not (C).", filter_list=None, entry={"ignore_case": True}, **yaml) == 1
    assert score("letter_match", [row], "The answer is (B).", "flexible-extract", **yaml) == 1


def test_doc_to_choice_gives_the_options():
    yaml = {"doc_to_text": "q", "doc_to_target": "a", "doc_to_choice": "c"}
    rows = [{"q": "?", "a": 0, "c": ["2", "1", "0"]}]
    assert [score("letter_match", rows, reply, **yaml) for reply in ("Answer: A", "Answer: 2", "Answer: C")] == [
        1,
        1,
        0,
    ]


def test_the_index_decides_between_options_with_one_text():
    yaml = {"doc_to_text": "q", "doc_to_target": "a", "doc_to_choice": "c"}
    rows = [{"q": "?", "a": 1, "c": ["iron", "neon", "neon", "tin"]}]
    assert [score("letter_match", rows, f"Answer: {letter}", **yaml) for letter in "BC"] == [1, 0]


def test_a_list_of_nodes_is_never_taken_node_by_node():
    rows, reply = [{"q": "?", "nodes": ["a1", "b2"]}], "Final Answer: [a1, c3]"
    assert score("nodes_f1", rows, reply, doc_to_text="q", doc_to_target="{{nodes | join(', ')}}") == 0.5
    with pytest.raises(UsageError, match="join"):
        score("nodes_f1", rows, reply, doc_to_text="q", doc_to_target="nodes")


@pytest.mark.parametrize(
    ("metric", "gold", "response", "expected"),
    [
        (math_match, "Work.\n#### 1,200", "1200.0", 1),
        (math_match, "4", "[invalid]", 0),
        (math_match, "4", r"[THINK]\boxed{4}", 0),
        (math_match, "4", "I think that it could be 4", 0),
        (math_match, "4", [r"\boxed{4}", r"\boxed{5}"], 0.5),
        (letter_match, 1, "Final Answer: B", 1),
        (letter_match, "b", "A or B", 0),
        (nodes_f1, "[]", "Final Answer: []", 1),
        (nodes_f1, [], "", 0),
        (nodes_f1, "['a1', 'b2']", "[b2, a1]", 1),
    ],
)
def test_values(metric, gold, response, expected):
    assert metric(references=[gold], predictions=[response]) == expected


def test_a_target_that_is_no_letter_is_refused():
    with pytest.raises(UsageError, match="doc_to_target"):
        letter_match(["neon"], ["B"])
