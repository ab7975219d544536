"""GPQA and MMLU-Pro, and sets on which one letter would always be right."""

from collections import Counter

import numpy
import pandas
import pytest
from helpers import (
    SHARED,
    Scripted,
    command,
    command_json,
    needs_shared,
    own_task,
    quiz,
    records,
    run,
    scores,
    write_jsonl,
)

from custom_metrics.data.docs import problem_of
from custom_metrics.messages import UsageError

GPQA, MMLU_PRO = "gpqa_diamond_letter", "mmlu_pro_letter"
COLUMNS = ["Correct Answer", "Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3"]


class Reader(Scripted):
    """Chooses the letter under which its prompt shows the data's right option."""

    def generate_until(self, requests):
        replies = []
        for request in requests:
            doc = request.doc
            right = doc["Correct Answer"] if "Correct Answer" in doc else doc["options"][doc["answer_index"]]
            prompt = request.args[0].replace(problem_of(doc).question, "") + "\n"
            replies.append(f"Final Answer: {prompt[prompt.index(f'. {right.strip()}' + chr(10)) - 1]}")
        return replies


def right_option_first(count):
    rows = [dict(zip(COLUMNS, ["neon \n", "iron", "salt", "wax"], strict=True)) for _ in range(count)]
    return write_jsonl("a.jsonl", [row | {"Question": f"Which is a gas? ({n})"} for n, row in enumerate(rows)])


@pytest.mark.parametrize("task", [GPQA, MMLU_PRO])
def test_the_samples(task):
    assert scores(run(task, Reader(), {"sample": True}), task)["reward"] == 1


@needs_shared
@pytest.mark.parametrize(("task", "size"), [(GPQA, 40), (MMLU_PRO, 173)])
def test_on_the_published_layout_only_knowledge_scores(task, size, monkeypatch):
    monkeypatch.chdir(SHARED / "hub")
    results = run(task, Reader())
    assert (scores(results, task)["reward"], len(records(results, task))) == (1, size)
    assert max(Counter(record["gold"][0] for record in records(results, task)).values()) < 0.4 * size


def test_golds_that_are_all_one_letter_are_refused():
    task = own_task(kind="letters", dataset_path=right_option_first(20), doc_to_choice=COLUMNS, doc_to_target=0)
    for options in ({}, {"rotate_choices": True}):
        with pytest.raises(UsageError, match="shuffle_choices"):
            run("own", Scripted("A"), options, limit=2, **task)
    assert scores(run("own", Scripted("A"), {"shuffle_choices": True}, **task), "own")["reward"] < 0.5
    assert scores(run("own", Reader(), {"shuffle_choices": True}, **task), "own")["reward"] == 1
    assert scores(run("own", Scripted("A"), {"rotate_choices": True, "rollouts": 4}, **task), "own")["reward"] == 0.25
    right_option_first(19)
    assert scores(run("own", Scripted("A"), **task), "own")["reward"] == 1


def test_gpqa_on_data_in_another_layout_names_the_missing_column():
    with pytest.raises(UsageError, match="Correct Answer"):
        run(GPQA, Scripted(), quiz())


def test_a_gated_set_that_does_not_load_says_how_to_get_access(monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", "empty")
    with pytest.raises(UsageError, match="huggingface.co/datasets/Idavidrein/gpqa.*HF_TOKEN"):
        run(GPQA, Scripted())


@pytest.mark.parametrize(("reply", "all_right"), [("A", 0), ("neon", 1)])
def test_under_rotation_a_problem_passes_only_in_every_order(reply, all_right):
    options = quiz() | {"rotate_choices": True, "rollouts": 4}
    found = scores(run("wmdp_generative", Scripted(reply), options, save="a"), "wmdp_generative")
    assert found["pass^4"] == all_right and not any(name.startswith("pass@") for name in found)
    assert f"pass^4 {all_right}" in command("rescore", "a").stdout
    assert "pass^4" in command("table", "a", "--metric", "pass@4", code=1).stderr


@pytest.mark.parametrize(("rollouts", "expected"), [(1, None), (4, 0)])
def test_more_seeds_in_one_order_are_no_more_orders(rollouts, expected):
    options = quiz() | {"rotate_choices": True, "rollouts": rollouts}
    how = {"gen_kwargs": "temperature=1", "model_args": {"pretrained": "m"}, "save": "a"}
    for seed in (1, 2):
        run("wmdp_generative", Scripted("B"), options, random_seed=seed, **how)
    assert command_json("table", "a", "--metric", "pass^2")["cells"][0]["value"] == expected
    command("rescore", "a", "-o", "verdicts.jsonl")
    assert command_json("rescore", "verdicts.jsonl")["results"][0]["new"] == 1 / rollouts


GASES = ["iron", "salt", "wax"]


def arc_rows(form=lambda labels, texts: {"text": texts, "label": labels}):
    """Neon is right, in every place and under each kind of label."""
    rows = []
    for labels in ("ABCD", "1234", "FGHJ", "DCBA"):
        for place, label in enumerate(labels):
            choices = form(list(labels), [*GASES[:place], "neon", *GASES[place:]])
            rows.append(
                {
                    "id": place,
                    "index": 1,
                    "label": 1,
                    "question": f"Which is a gas? {labels}",
                    "choices": choices,
                    "answerKey": label,
                }
            )
    return rows


def reward_for_neon(data, options=None, **yaml):
    task = own_task(kind="letters", dataset_path=data, **yaml)
    model = Scripted(lambda prompt: f"Final Answer: {prompt[prompt.index('. neon') - 1]}")
    return scores(run("own", model, options, **task), "own")["reward"]


@pytest.mark.parametrize(
    "yaml",
    [
        {"doc_to_target": "answerKey"},
        {"metadata": {"gold_column": "answerKey", "shuffle_choices": True}},
        {"doc_to_target": "{{answerKey | trim}}", "doc_to_choice": "choices"},
        {"doc_to_target": "answerKey", "doc_to_choice": "{{choices.text}}"},
        {"doc_to_target": "{{choices.label.index(answerKey)}}", "doc_to_choice": "{{choices.text}}"},
        {"doc_to_target": "{{choices.label.index(answerKey)}}"},
    ],
)
def test_options_are_matched_by_their_own_labels(yaml):
    assert reward_for_neon(write_jsonl("arc.jsonl", arc_rows()), **yaml) == 1


@pytest.mark.parametrize(
    "form",
    [
        lambda labels, texts: {"text": texts, "label": labels},
        lambda labels, texts: {"text": numpy.array(texts, object), "label": numpy.array(labels, object)},
        lambda labels, texts: dict(zip(labels, texts, strict=True)),
        lambda labels, texts: [{"label": a, "text": b} for a, b in zip(labels, texts, strict=True)],
    ],
)
def test_also_in_other_forms_and_files(form):
    table = pandas.DataFrame(arc_rows(form))
    table.to_json("arc.json", orient="records")
    table.to_csv("arc.csv", index=False)
    assert [reward_for_neon(file, doc_to_target="answerKey") for file in ("arc.json", "arc.csv")] == [1, 1]


def test_an_index_beside_numbered_options_must_be_declared():
    data = write_jsonl("arc.jsonl", arc_rows())
    with pytest.raises(UsageError, match="none of the options' labels"):
        reward_for_neon(data, doc_to_target="id")
    assert reward_for_neon(data, {"gold_as": "index"}, doc_to_target="id") == 1


def test_a_template_that_shows_the_labels_shows_letters():
    text = "{{question}}{% for t in choices.text %}\n{{choices.label[loop.index0]}}. {{t}}{% endfor %}"
    assert reward_for_neon(write_jsonl("arc.jsonl", arc_rows()), doc_to_text=text, doc_to_target="answerKey") == 1
