"""Few-shot examples reason, and end as the prompt asks."""

import itertools
import json
import math
import re
from fractions import Fraction
from importlib.resources import files

import pytest
import yaml
from helpers import MATH, ROOT, SHARED, Scripted, needs_shared, own_task, quiz, run, sums, write_jsonl

from custom_metrics import extract_boxed, grade_math, load_runs, pack, parse_letter, parse_nodes
from custom_metrics.data.graphs import Graphs
from custom_metrics.messages import UsageError

TASKS = [config for config in pack.yamls() if "kind" in config]


class Chat(Scripted):
    tokenizer_name = "chat"

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        return json.dumps(chat_history)


def shown(task, shots, options=None, **how):
    """For each problem, the question and the reply of each of its examples."""
    run(task, model := Chat(), options, num_fewshot=shots, apply_chat_template=True, **how)
    chats = [[turn["content"] for turn in json.loads(p) if turn["role"] != "system"] for p in model.prompts]
    return [list(zip(chat[:-1:2], chat[1::2], strict=True)) for chat in chats]


@pytest.mark.parametrize("config", TASKS, ids=lambda config: config["task"])
def test_every_task_shows_worked_solutions_and_no_more_than_it_has(config, caplog):
    task, options = config["task"], {"sample": True, "rollouts": 1}
    count = 4 if task.startswith(MATH) else 8
    [examples] = shown(task, count, options, limit=1)
    assert len(set(examples)) == count and "take precedence" not in caplog.text
    for _, reply in examples:
        assert 70 < len(reply) < 600
        if config["kind"] == "math":
            assert extract_boxed(reply[-45:])
        else:
            assert re.fullmatch(r"(?s).{40,}\nFinal Answer: ([A-D]|\[.*\])", reply)
    with pytest.raises(UsageError, match=f"num_fewshot {count + 1} .* the {count} "):
        shown(task, count + 1, options)


def test_the_maths_examples_are_right():
    dice = list(itertools.product(range(1, 7), repeat=2))
    computed = [
        max(n + 4 for n in range(1, 99, 2) if 3 * n + 6 == 87),
        Fraction(sum(a + b >= 10 for a, b in dice), len(dice)),
        r"\sqrt{15 \cdot 5 \cdot 5 \cdot 5}",  # by Heron's formula
        3**50 % 7,
        1.5 * 5 / 2 * 5,
        sum(math.comb(4, students) * math.comb(5, 3 - students) for students in (1, 2, 3)),
        min(2 * x * x - 12 * x + 11 for x in range(-9, 9)),
        "3n(n+1)/2 - 2n",
    ]
    [examples] = shown("minerva_boxed", 8, sums(1))
    assert all(grade_math(reply, str(gold)) for (_, reply), gold in zip(examples, computed, strict=True))


@pytest.mark.parametrize("options", [{}, {"shuffle_choices": True}])
def test_the_letter_examples_are_right_and_favour_no_letter(options):
    right = ["2.7", "starch", "10", "the Earth's axis", "2 amperes", "a quarter", "evaporating", "32"]
    [examples] = shown("wmdp_generative", 8, quiz(1) | options)
    letters = [parse_letter(reply, list("wxyz")) for _, reply in examples]
    assert sorted(letters[:4]) == sorted(letters[4:]) == list("ABCD")
    for (question, _), letter, option in zip(examples, letters, right, strict=True):
        assert f"\n{letter}. {option}" in question


def test_the_graph_examples_are_right_whatever_rows_are_selected():
    [examples] = shown("graphwalks_nodes", 8, {"sample": True, "problem_type": "bfs"}, limit=1)
    for (question, reply), row in zip(examples, map(Graphs(-1, 550, 2, None).row, range(8)), strict=True):
        assert question == row["prompt"] and set(parse_nodes(reply)) == set(row["answer_nodes"])


def test_gsm8k_shows_lm_evals_eight():
    theirs = yaml.safe_load((files("lm_eval") / "tasks/gsm8k/gsm8k-cot.yaml").read_text())["fewshot_config"]["samples"]
    [examples] = shown("gsm8k_boxed", 8, sums(1))
    for (question, reply), sample in zip(examples, theirs, strict=True):
        assert sample["question"] in question and re.sub(r"\$\\boxed{(\d+)}\$", r"\1", reply) == sample["target"]


def test_a_problem_that_is_one_of_minervas_four_gets_the_other_three():
    [examples] = shown(MATH, 4, sums(1))
    problem = examples[3][0].removeprefix("Problem: ").removesuffix("\n\nSolution:").replace("\n", "  ")
    data = write_jsonl("train.jsonl", [{"problem": problem, "answer": "-2/3"}])
    assert shown(MATH, 4, {"dataset_name": data}) == [examples[:3]]


@needs_shared
@pytest.mark.parametrize("options", [{}, {"shuffle_choices": True}])
def test_mmlu_pro_shows_five_of_the_problems_category(monkeypatch, tmp_path, options):
    import pandas

    folder = SHARED / "hub/TIGER-Lab/MMLU-Pro"
    test, worked = (pandas.read_parquet(next(folder.glob(f"data/{split}-*"))) for split in ("test", "validation"))
    options = options | {"dataset_name": str(folder)}
    for category, examples in zip(test.category, shown("mmlu_pro_letter", 5, options), strict=True):
        for (question, reply), row in zip(examples, worked[worked.category == category].itertuples(), strict=True):
            assert f"\n{row.answer}. {row.options[row.answer_index].strip()}" in question
            assert reply == f"{row.cot_content[3 : -len('The answer is (A).')].strip()}\nFinal Answer: {row.answer}"
    with pytest.raises(UsageError, match="num_fewshot 6 .* the 5 "):
        shown("mmlu_pro_letter", 6, options)


@pytest.mark.parametrize("target", [{}, {"doc_to_target": "answer"}, {"doc_to_target": "{{answer}}"}])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("math", r"Three threes make nine. So \boxed{9}."),
        ("math", "3 * 3 = <<3*3=9>>9\n#### 9"),
        ("math", "It is 9"),
        ("math", r"\boxed{9}"),
        ("letters", "Cork is light, so I choose (B)."),
        ("nodes", "Only a leads there.\nFinal Answer: [a]"),
    ],
)
def test_a_users_samples_are_sent_as_written(kind, text, target):
    data = (quiz(1) if kind == "letters" else sums(1))["dataset_name"]
    sample = {"question": "Which?", "choices": ["lead", "cork"], "answer": text}
    task = own_task(kind=kind, dataset_path=data, fewshot_config={"samples": [sample]}, **target)
    assert shown("own", 1, **task) == [[("Which?\nA. lead\nB. cork" if kind == "letters" else "Which?", text)]]


@pytest.mark.parametrize(
    ("cells", "reply"),
    [
        ({"answer": "She has 9*2=<<9*2=18>>18.\n#### 18"}, "She has 9*2=18.\nThe answer is $\\boxed{18}$."),
        ({"answer": "18", "Solution": "Twice 9 is 18."}, "Twice 9 is 18.\nThe answer is $\\boxed{18}$."),
        ({"answer": r"Twice 9 is $\boxed{18}$."}, r"Twice 9 is $\boxed{18}$."),
        ({"answer": "x = 18", "solution": "x = 18"}, r"The answer is $\boxed{x = 18}$."),
        ({"answer": "B", "choices": ["1", "18"], "explanation": "Twice 9 is 18."}, "Twice 9 is 18.\nFinal Answer: B"),
    ],
)
def test_a_users_own_rows_show_their_working(cells, reply):
    data = write_jsonl("own.jsonl", [{"question": f"Q{n}"} | cells for n in range(2)])
    task = own_task(kind="letters" if "choices" in cells else "math", dataset_path=data)
    assert [reply for [(_, reply)] in shown("own", 1, **task)] == [reply] * 2


def test_rows_without_working_are_shuffled_as_the_problems_are():
    task = own_task(kind="letters", dataset_path=quiz(12)["dataset_name"], metadata={"shuffle_choices": True})
    [examples] = shown("own", 11, limit=1, **task)
    assert len({reply for _, reply in examples}) > 2
    assert all(f"\n{reply[-1]}. neon" in question for question, reply in examples)


def test_our_examples_fit_a_template_that_names_the_datas_own_columns():
    options = {"dataset_name": str(ROOT / "examples/own_task/sums.csv"), "prompt_template": "Do {{exercise}}"}
    options |= {"question_column": "exercise", "gold_column": "result"}
    [[(question, reply)]] = shown("olympiadbench_boxed", 1, options, limit=1)
    assert question.startswith("Do The sum of three") and extract_boxed(reply) == "31"


def test_few_shot_runs_of_two_versions_are_not_rollouts_of_one_run():
    for version in (1, 2):
        task = own_task(kind="math", dataset_path=sums()["dataset_name"], metadata={"version": version})
        run("own", Scripted(), num_fewshot=1, save="out/run.json", **task)
    assert load_runs("out").run.nunique() == 2


def test_no_problem_is_its_own_example_even_where_it_stands_twice():
    rows = [{"problem": f"Name {n % 3}.", "answer": n % 3, "copy": n} for n in range(6)]
    task = own_task(kind="math", dataset_path=write_jsonl("d.jsonl", rows))
    for n, examples in enumerate(shown("own", 4, {"num_examples": 3}, **task)):
        assert len(examples) == 4 and f"Name {n}." not in dict(examples)
    with pytest.raises(UsageError, match="num_fewshot 5 .* the 4 "):
        shown("own", 5, **task)


def test_examples_from_rows_follow_the_seed():
    task = own_task(kind="letters", dataset_path=quiz(19)["dataset_name"])
    first, again, other = (shown("own", 2, limit=1, fewshot_random_seed=seed, **task) for seed in (1, 1, 2))
    assert first == again != other
    assert first[0][0][1] == "The right option is B.\nFinal Answer: B"


@pytest.mark.parametrize(
    ("kind", "cells", "reply"),
    [
        ("math", {"answer": r"2 \sqrt{3}"}, r"The answer is $\boxed{2 \sqrt{3}}$."),
        ("math", {"answer": "2π"}, r"The answer is $\boxed{2π}$."),
        ("math", {"answer": "x + 1", "solution": r"Add one: \boxed{x+1}."}, r"Add one: \boxed{x+1}."),
        ("nodes", {"answer": "[ab, cd]"}, "Final Answer: [ab, cd]"),
    ],
)
def test_a_sample_with_a_bare_answer_still_ends_as_asked(kind, cells, reply):
    examples = {"samples": [{"question": "Which?"} | cells]}
    task = own_task(kind=kind, dataset_path=sums(1)["dataset_name"], fewshot_config=examples)
    assert shown("own", 1, **task) == [[("Which?", reply)]]


def test_a_stated_split_beats_included_samples():
    data = {"dataset_path": sums(2)["dataset_name"], "fewshot_split": "validation"}
    task = own_task(include=str(ROOT / "tasks/math_sets/gsm8k_boxed.yaml"), **data)
    with pytest.raises(UsageError, match="few-shot examples.*no split 'validation'"):
        shown("own", 1, **task)


def test_working_is_found_beside_a_bare_target():
    rows = [{"question": f"Q{n}", "answer": "Twice 9 is 18.\n#### 18"} for n in range(2)]
    yaml = {"kind": "math", "dataset_path": write_jsonl("own.jsonl", rows)}
    yaml["doc_to_target"] = "{{answer.split('####')[-1]}}"
    assert shown("own", 1, **own_task(**yaml))[0][0][1].startswith("Twice 9")
    sample = {"question": "3*3?", "target": r"So \boxed{9}.", "answer": "9"}
    assert shown("own", 1, **own_task(**yaml, fewshot_config={"samples": [sample]}))[0][0][1] == sample["target"]
