"""The seven sets of the tag final_answer_math."""

import pytest
from helpers import SHARED, Scripted, command, command_json, needs_shared, own_task, run, scores, sums, write_jsonl

from benchmarks.floors import longest_formula
from custom_metrics.data.docs import problem_of
from custom_metrics.messages import UsageError

SETS = ["aime24", "aime25", "aime26", "amc23", "minerva", "olympiadbench", "gsm8k"]
TASKS = [*(f"{name}_boxed" for name in SETS), "hendrycks_math_boxed_500"]
AIME, SAMPLE = "aime24_boxed", {"sample": True}


class Knows(Scripted):
    """Boxes this function of the problem."""

    def generate_until(self, requests):
        self.requests += [request.args for request in requests]
        return [rf"\boxed{{{self.reply(problem_of(request.doc))}}}" for request in requests]


def gold(problem):
    return problem.gold[0]


def test_the_tag_runs_all_eight_on_their_samples():
    results = run("final_answer_math", Knows(gold), {"final_answer_math": SAMPLE}, save="out")
    assert {task: scores(results, task)["reward"] for task in results["results"]} == dict.fromkeys(TASKS, 1)
    assert ["maj@32" in scores(results, task) for task in TASKS] == [True] * 4 + [False] * 4
    assert {row["task"]: row["new"] for row in command_json("rescore", "out")["results"]} == dict.fromkeys(TASKS, 1)


@pytest.mark.parametrize(
    ("settings", "options", "rollouts", "temperature"),
    [
        (None, {}, 32, 0.6),
        ("temperature=1", {}, 32, 1),
        (None, {"rollouts": 4}, 4, 0.6),
        ("temperature=0", {}, 1, 0),
        ("do_sample=false", {}, 1, 0),
        ({"temperature": 0}, {AIME: {"rollouts": 1}}, 1, 0),
    ],
)
def test_the_users_settings_win(settings, options, rollouts, temperature):
    results = run(AIME, model := Scripted(), SAMPLE | options, gen_kwargs=settings, limit=1)
    sent = model.requests[0][1]
    assert (len(model.requests), sent["temperature"], sent["top_p"]) == (rollouts, temperature, 0.95)
    assert (f"maj@{rollouts}" in scores(results, AIME)) == (rollouts > 1)


def test_greedy_rollouts_that_the_user_asks_for_are_still_refused():
    with pytest.raises(UsageError, match="greedy"):
        run(AIME, Scripted(), SAMPLE | {"rollouts": 32}, gen_kwargs="temperature=0")


def test_only_minerva_rounds_its_golds():
    options = {"dataset_name": write_jsonl("a.jsonl", [{"question": "How far?", "answer": "1.6"}])}
    results = run("minerva_boxed,gsm8k_boxed", Scripted(r"\boxed{1.62}"), options)
    assert [scores(results, task)["reward"] for task in ("minerva_boxed", "gsm8k_boxed")] == [1, 0]
    strict = run("minerva_boxed", Scripted(r"\boxed{1.62}"), options | {"rounded_golds": False})
    assert scores(strict, "minerva_boxed")["reward"] == 0


def test_a_column_named_final_answer_is_kept():
    task = own_task(
        kind="math", doc_to_target="final_answer", fewshot_config={"doc_to_target": "It is {{final_answer}}."},
        dataset_path=write_jsonl("a.jsonl", [{"question": f"Q{n}", "final_answer": str(n)} for n in range(2)]),
    )  # fmt: skip
    results = run("own", model := Scripted(), num_fewshot=1, **task)
    assert results["samples"]["own"][0]["doc"]["final_answer"]["displaced"] == "0" and "It is 1." in model.prompts[0]


@pytest.mark.parametrize("cell", [["2"], "2", {"value": 2}])
def test_another_tasks_log_with_such_a_column_is_passed_over(cell):
    yaml = {"class": None, "dataset_path": "json", "test_split": "train", "doc_to_text": "q", "doc_to_target": "q"}
    yaml["dataset_kwargs"] = {
        "data_files": write_jsonl("a.jsonl", [{"q": "?", "final_answer": cell}]),
        "cache_dir": "hf",
    }
    run("own,hendrycks_math_boxed", Scripted(), sums(), save="out", **own_task(**yaml))
    assert "hendrycks_math_boxed" in command("rescore", "out").stdout + command("table", "out").stdout


@needs_shared
@pytest.mark.parametrize("task", TASKS)
def test_on_the_real_sets_the_gold_earns_all_and_a_copy_nothing(task, monkeypatch, tmp_path):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "hf")
    monkeypatch.chdir(SHARED / "hub")

    def reward(reply):
        return scores(run(task, Knows(reply), gen_kwargs="temperature=0"), task)["reward"]

    assert reward(gold) == 1
    assert reward(lambda problem: problem.question) < 0.01
    assert reward(lambda problem: longest_formula(problem.question)) < 0.01
