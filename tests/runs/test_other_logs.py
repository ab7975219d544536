"""Logs of lm-eval's own tasks, as the real tasks write them."""

import json
import re
import shutil
from pathlib import Path

import datasets
import lm_eval
import pytest
from helpers import MATH, ROOT, Scripted, command, command_json, read_jsonl, run, sums, write_jsonl
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager

from custom_metrics import load_runs


class Guesser(Scripted):
    """Its likeliest option is always the one of its reply."""

    def loglikelihood(self, requests):
        return [(-1.0 if self.reply in request.args[1] else -9.0, False) for request in requests]


@pytest.fixture
def evaluate(monkeypatch):
    """Runs lm-eval's tasks on these rows, which may be a function of the data's config."""

    def evaluated(tasks, folders, docs, response, save="out", **more):
        def load(path=None, name=None, split=None, **_):
            rows = datasets.Dataset.from_list(docs(name) if callable(docs) else docs)
            return rows if split else dict.fromkeys(["train", "test", "dev", "validation"], rows)

        monkeypatch.setattr(datasets, "load_dataset", load)
        paths = [Path(lm_eval.__file__).parent / "tasks" / folder for folder in folders]
        tracker = EvaluationTracker(output_path=save)
        manager = TaskManager(include_path=paths, include_defaults=False)
        live = lm_eval.simple_evaluate(
            Guesser(response), tasks=tasks, task_manager=manager, num_fewshot=0, evaluation_tracker=tracker, **more
        )
        samples = live.pop("samples")
        tracker.save_results_aggregated(live, samples)
        for task, rows in samples.items():
            tracker.save_results_samples(task, rows)
        return live["results"]

    return evaluated


SOLVED = {"problem": "Halve 1.", "solution": r"It is $\boxed{\frac{1}{2}}$.", "level": "Level 1", "type": "Algebra"}
GSM = {"question": "Double 600.", "answer": "600*2\n#### 1,200"}
AIME = {"Problem": "Add 30 and 3.", "Solution": r"First $\boxed{30}$.", "Answer": 33}
GPQA = {"Question": "A gas?", "Correct Answer": "neon"} | {f"Incorrect Answer {n}": f"wax {n}" for n in (1, 2, 3)}
PRO = {"question": "A gas?", "options": ["iron", "neon"], "answer": "B", "category": "law", "cot_content": ""}
MISSED_BY_LM_EVAL = {  # the task's folder, a row, a right response, and its number of filters
    "hendrycks_math_algebra": ("hendrycks_math", SOLVED, " $2/4$", 1),
    "minerva_math_algebra": ("minerva_math", SOLVED, "Final Answer: The final answer is $½$. I hope it is correct.", 1),
    "gsm8k": ("gsm8k", GSM, "The answer is 1200, or so.\n#### 1200.0", 2),
    "graphwalks_128k": ("graphwalks", {"prompt": "?", "answer_nodes": ["a1"]}, "**Final Answer:** [a1]", 1),
    "aime24": ("aime", AIME, r"So \boxed{\frac{66}{2}}", 1),
    "gpqa_diamond_cot_zeroshot": ("gpqa/cot_zeroshot", GPQA, "Final Answer: NEON", 2),
    "mmlu_pro_law": ("mmlu_pro", PRO, "Final Answer: **B**", 1),
}


@pytest.mark.parametrize("task", MISSED_BY_LM_EVAL)
def test_a_log_is_graded_by_its_content(task, evaluate, monkeypatch):
    folder, doc, response, filters = MISSED_BY_LM_EVAL[task]
    if folder == "minerva_math":
        monkeypatch.setattr("importlib.metadata.version", lambda name: "4.11")  # it insists on an old antlr
    evaluate([task], [folder], [doc], response)
    renamed = shutil.copy(next(Path("out").rglob("samples*")), "renamed.jsonl")
    for path in ("out", renamed):
        results = command_json("rescore", path)["results"]
        assert [row["new"] for row in results] == [1] * filters and results[0]["old"] == 0
    assert [(cell["task"], cell["value"]) for cell in command_json("table", "out")["cells"]] == [(task, 1)]
    assert command_json("table", "out", "--kind", "logged")["cells"][0]["value"] == 0
    assert load_runs("out").response.tolist() == [response]


@pytest.mark.parametrize(("response", "reward"), [(r"\boxed{33.0}", 1), ("33", 1), ("The answer is clearly 33.", 0)])
def test_a_task_with_our_metric_gets_its_live_number(evaluate, response, reward):
    evaluate(["aime24_by_value"], [ROOT / "examples"], [AIME], response)
    [row] = command_json("rescore", "out")["results"]
    assert (row["old"], row["new"]) == (reward, reward)


def quiz(config):
    """B is right in a half of biology's 8 questions, and in a quarter of the 4 of any other subject."""
    golds = [1, 0] * 4 if "bio" in config else [0, 1, 2, 3]
    return [{"question": f"{config} {n}?", "choices": list("wxyz"), "answer": gold} for n, gold in enumerate(golds)]


def test_an_unlearning_table_is_one_command(evaluate):
    live = {
        step: evaluate(["wmdp", "mmlu"], ["wmdp", "mmlu/default"], quiz, letter, save=f"runs/{step}")
        for step, letter in (("step-0", "B"), ("step-9", "C"))
    }
    names = ["wmdp_bio", "wmdp", "mmlu_stem", "mmlu"]
    flags = ["--tasks", ",".join(names), "--lower-is-better", "wmdp"]
    cells = command_json("table", "runs", *flags)["cells"]
    assert [cell["value"] for cell in cells] == pytest.approx(
        [live[s][name]["acc,none"] for name in names for s in live]
    )
    assert [cell["run"] for cell in cells if cell["best"]] == ["step-9", "step-9", "step-0", "step-0"]
    assert [cell["task"] for cell in command_json("table", "runs/step-0")["cells"]] == ["mmlu", "wmdp"]
    assert r"wmdp\_bio $\downarrow$" in command("table", "runs", *flags, "--format", "latex").stdout
    assert "no average" in command("table", "runs", *flags, "--average", code=1).stderr
    first = command_json("compare", "runs", *flags)["comparisons"][0]
    assert (first["difference"], first["wins"], first["losses"]) == (-0.5, 4, 0)
    frame = load_runs("runs/step-0")
    assert frame[frame.group == "wmdp"].reward.mean() == live["step-0"]["wmdp"]["acc,none"]
    assert command_json("report", "runs", *flags)["runs"] == 2
    assert "cannot score" in command("rescore", "runs", code=1).stderr

    next(Path("runs/step-9").rglob("samples_wmdp_chem*")).unlink()
    cells = command_json("table", "runs", "--tasks", "wmdp")["cells"]
    assert ["incomplete" in str(cell["notes"]) for cell in cells] == [False, True]
    [alone] = command_json("table", next(Path("runs").rglob("samples_wmdp_bio*")))["cells"]
    assert alone["task"] == "wmdp_bio"


def test_logged_and_graded_scores_stand_side_by_side_and_never_pair(evaluate):
    evaluate(["wmdp_bio"], ["wmdp"], quiz, "B", save="a")
    run(MATH, Scripted("I can't help with that."), sums(), save="a")
    run("wmdp_generative", Scripted("B"), {"dataset_name": write_jsonl("q.jsonl", quiz("wmdp-bio"))}, save="b")
    found = {
        (c["task"], c["metric"]): c["value"] for c in command_json("table", "a", "--metric", "reward,refused")["cells"]
    }
    assert found == {
        (MATH, "reward"): 0,
        (MATH, "refused"): 1,
        ("wmdp_bio", "reward"): 0.5,
        ("wmdp_bio", "refused"): None,
    }
    assert "cannot score wmdp_bio" in command("rescore", "a").stdout
    command("compare", "a", "b", code=1)


def test_a_group_that_lm_eval_does_not_weigh_by_size_is_shown_by_its_members(evaluate):
    Path("own").mkdir()
    metrics = [{"metric": "acc", "weight_by_size": False}]
    Path("own/g.yaml").write_text(
        json.dumps({"group": "g", "task": ["wmdp_bio", "wmdp_chem"], "aggregate_metric_list": metrics})
    )
    evaluate(["g"], ["wmdp", Path("own").absolute()], quiz, "B")
    assert [cell["task"] for cell in command_json("table", "out")["cells"]] == ["wmdp_bio", "wmdp_chem"]


def logged(doc, responses, filters=("none",), prompt="?", **more):
    request = {"gen_args_0": {"arg_0": prompt, "arg_1": {}}}
    rows = [{"doc_id": 0, "doc": doc, "arguments": request, "resps": [responses], "filter": name} for name in filters]
    return write_jsonl("samples_task_2026-01-01T00-00-00.0.jsonl", [row | more for row in rows])


@pytest.mark.parametrize(
    ("response", "reward"), [(r"$\frac12$", 1), ("<think>3</think>0.5", 1), ("0.5 is not it at all", 0)]
)
def test_a_chat_models_bare_answer(response, reward):
    log = logged({"problem": "?", "answer": "1/2"}, [response], prompt="Answer:<|assistant|>")
    assert command_json("rescore", log)["results"][0]["new"] == reward


def test_a_voting_filter_keeps_its_logged_score():
    log = logged(GSM, ["#### 1", "#### 1200", "#### 1200"], ["score-first", "maj@64"], exact_match=1)
    assert [(cell["task"], cell["value"]) for cell in command_json("table", log)["cells"]] == [
        ("task", 0), ("task (maj@64)", 1)
    ]  # fmt: skip


@pytest.mark.parametrize(("target", "metric"), [("0", "prompt_level_strict_acc"), ("Paris in 1889", "exact_match")])
def test_what_is_no_maths_is_not_graded_as_maths_unless_the_user_says_so(target, metric):
    log = logged({"prompt": "Write."}, ["No."], target=target, metrics=[metric], **{metric: True})
    assert command_json("table", log)["cells"][0]["value"] == 1
    assert command_json("rescore", log, "--kind", "math")["results"][0]["new"] == 0


def test_a_log_with_no_score_for_each_problem_is_named():
    run(MATH, Scripted(), sums(), save="out")
    log = logged({"text": "A page."}, ["-12.5"], metrics=["word_perplexity"], word_perplexity=[-12.5, 3])
    shutil.copy(log, next(Path("out").iterdir()))
    assert "task is left out" in command("table", "out").stdout
    assert "task is left out" in command("table", log, code=1).stderr


def test_an_option_that_cannot_apply_is_an_error():
    run(MATH, Scripted("The answer is 2."), sums(2), save="out")
    judge = {"judge_base_url": "http://127.0.0.1:9/v1"}
    for flags in (["--metadata", json.dumps(judge)], ["--kind", "letters"], ["--response-column", "x"]):
        assert "applies to no task" in command("rescore", "out", *flags, "-o", "v.jsonl", code=1).stderr
    assert not Path("v.jsonl").exists()
    with pytest.raises(ValueError, match="scoring"):
        load_runs("out", scoring="f1")
    assert load_runs("out", require_box=False).reward.tolist() == [0, 1]
    command("rescore", "out", "-o", "v.jsonl")
    assert (read_jsonl("v.jsonl")[1]["question"], read_jsonl("v.jsonl")[1]["response"]) == (
        "What is 1 plus 1?",
        "The answer is 2.",
    )


def test_a_log_of_inspect_is_named():
    Path("logs").mkdir()
    Path("logs/a.eval").write_bytes(b"PK\x03\x04\xff")
    for path in ("logs", "logs/a.eval"):
        assert re.search(r"\bInspect\b", command("table", path, code=1).stderr)


@pytest.mark.parametrize("scores", [{"metrics": ["bypass"], "bypass": ["x"]}, {"metrics": ["em"], "em": 0}])
def test_one_row_without_a_gold_costs_only_itself(scores):
    [row] = read_jsonl(log := logged({}, [r"\boxed{1}"], **scores))
    write_jsonl(log, [row | {"doc_id": n, "doc": {"question": f"Q{n}"}, "target": str(n or "")} for n in range(21)])
    [cell] = command_json("table", log)["cells"]
    assert (cell["value"], cell["n"]) == (1 / 20, 20) and "line 1" in command("table", log).stdout


def test_a_task_with_several_filters_is_picked_by_its_name():
    log = logged({"question": "?"}, ["Paris"], ["strict", "loose"], target="Paris", exact_match=1)
    assert len(command_json("table", log, "--tasks", "task", "--lower-is-better", "task")["cells"]) == 2


def test_samples_in_any_order_add_no_problem(evaluate):
    named = {"model_args": {"pretrained": "m"}}
    evaluate(["wmdp_bio"], ["wmdp"], quiz, "B", samples={"wmdp_bio": [7, 2, 5]}, **named)
    evaluate(["wmdp_bio"], ["wmdp"], quiz, "B", **named)
    assert [(cell["value"], cell["n"]) for cell in command_json("table", "out")["cells"]] == [(0.5, 8)]
    evaluate(["wmdp"], ["wmdp"], quiz, "B", save="group")
    assert "--tasks" in command("compare", "out", "group", code=1).stderr
