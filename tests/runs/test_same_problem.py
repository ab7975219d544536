"""Each problem is counted once, with each of its responses once, and only a task's own problems are compared."""

import csv
import json
import random
from pathlib import Path

import pandas
import pytest
from helpers import MATH, Scripted, command, command_json, number_in, read_jsonl, run, scores, sums, write_jsonl

from custom_metrics import load_runs

RIGHT, WRONG = r"\boxed{1}", r"\boxed{2}"
NAMED = {"model_args": {"pretrained": "m"}}


def rescored(*arguments):
    [row] = command_json("rescore", *arguments)["results"]
    return row


def sizes(*arguments):
    row = rescored(*arguments)
    return row["problems"], row["responses"]


def sample(folder, seed=0, rollouts=2, options=None, **more):
    """A model whose responses follow from the seed, the problem and the rollout. It is often word for word the same."""

    def reply(prompt):
        dice = random.Random(f"{seed} {number_in(prompt)}")
        return [rf"\boxed{{{2 * number_in(prompt) + dice.randrange(2)}}}" for _ in range(8)]

    options = sums(12) | {"rollouts": rollouts} | (options or {})
    results = run(
        MATH, Scripted(reply), options, gen_kwargs="temperature=1", random_seed=seed, save=folder, **NAMED, **more
    )
    return scores(results, MATH)["reward"]


def logs(folder):
    return sorted(Path(folder).rglob("samples*"))


def joined(files):
    Path("cat.jsonl").write_text("".join(file.read_text() for file in files))
    return "cat.jsonl"


@pytest.mark.parametrize("names", [("question", "response", "gold"), ("input", "output", "gts")])
def test_an_id_for_each_row_makes_no_new_problem(names):
    rows = [dict(zip(names, (f"Q{n % 30}", [RIGHT, WRONG][n % 7 % 2], "1"), strict=True), id=n) for n in range(960)]
    assert sizes(write_jsonl("a.jsonl", rows)) == (30, 960)


def test_options_in_another_order_are_the_same_problem():
    rows = [
        {"question": "A gas?", "choices": choices, "gold": gold, "response": response}
        for choices, gold, response in (
            (["neon", "wax", "tin"], "A", "A"), (["wax", "tin", "neon"], "C", "A"), (["tin", "wax", "neon"], "C", "B")
        )
    ]  # fmt: skip
    row = rescored(write_jsonl("a.jsonl", rows))
    assert (row["problems"], row["new"], row["metrics"]["maj@3"]) == (1, pytest.approx(1 / 3), 0)


def test_shards_add_problems_and_seeds_add_rollouts():
    halves = [{MATH: list(range(start, start + 6))} for start in (0, 6)]
    rewards = [sample("a", seed, samples=half) for seed in (1, 2) for half in halves]
    for path in ("a", joined(logs("a"))):
        assert sizes(path) == (12, 48) and rescored(path)["new"] == pytest.approx(sum(rewards) / 4)


def test_a_response_that_appears_twice_counts_once():
    sample("a", limit=3)
    sample("a")
    reward = sample("a", rollouts=4)
    sample("a", options={"shuffle_seed": 1})
    for path in ("a", joined(logs("a"))):
        row = rescored(path)
        assert (row["problems"], row["responses"], row["new"], len(row["notes"])) == (12, 48, pytest.approx(reward), 1)


def test_greedy_responses_under_another_seed_are_no_new_rollouts():
    for seed in (1, 2):
        run(MATH, Scripted(RIGHT), sums(), random_seed=seed, save="a", **NAMED)
    assert sizes("a") == (5, 5)


def test_a_data_sets_own_duplicates_stay_apart():
    data = write_jsonl("d.jsonl", [{"problem": "Q", "answer": 1}] * 3 + [{"problem": "R", "answer": 2}])
    run(MATH, Scripted(RIGHT), {"dataset_name": data}, save="a")
    for path in ("a", joined(logs("a") * 2)):
        assert (*sizes(path), rescored(path)["new"]) == (4, 4, 0.75)
    assert command_json("compare", "a", "a")["comparisons"][0]["problems"] == 4


def test_tasks_of_other_names_are_one_only_with_nearly_the_same_problems():
    run(MATH, Scripted(), sums(40), save="full")
    run(f"{MATH}_500", Scripted(), sums(5), save="few")
    run("gsm8k_boxed", Scripted(), sums(38), save="most")
    cells = command_json("table", "full", "few", "most")["cells"]
    assert [cell["task"] for cell in cells] == [f"{MATH} / gsm8k_boxed"] * 2 + [f"{MATH}_500"]
    command("compare", "full", "few", code=1)


def test_files_with_the_same_ids_and_other_golds_get_no_verdict():
    for name, golds in {"a.jsonl": "ABCD", "b.jsonl": "ACDB"}.items():
        write_jsonl(name, [{"id": n, "gold": golds[n % 4], "response": "A"} for n in range(40)])
    command("compare", "a.jsonl", "b.jsonl", code=1)
    assert len({cell["task"] for cell in command_json("table", "a.jsonl", "b.jsonl")["cells"]}) == 2


def test_an_incomplete_log_is_marked_wherever_its_score_is_shown():
    for name in "ab":
        sample(name)
    [log] = logs("b")
    write_jsonl(log, read_jsonl(log)[:7])
    commands = [["table", "--format", style] for style in ("text", "csv", "markdown", "latex")]
    for arguments in (*commands, ["table", "--json"], ["compare"], ["rescore"]):
        done = command(*arguments, "a", "b")
        assert done.stdout.lower().count("incomplete") == 1 and not done.stderr
    assert load_runs("b").notes.str.contains("lacks 5 rows").all()
    command("report", "a", "b")
    assert "lacks 5 rows" in Path("report.html").read_text()
    sample("b")
    assert "incomplete" not in command("table", "b").stdout


def test_failed_requests_are_left_out_and_counted():
    rows = [
        {"question": "Q", "response": RIGHT, "error": None},
        {"question": "Q", "response": "So", "finish_reason": "error"},
        {"question": "R", "response": None, "error": "timeout"},
        {"question": "S", "response": None, "error": ""},
    ]
    rows = [row | {"gold": 1} for row in rows]
    pandas.DataFrame(rows).to_csv("a.csv")
    for file in (write_jsonl("a.jsonl", rows), "a.csv"):
        [cell] = command_json("table", file)["cells"]
        assert (cell["value"], cell["n"], cell["notes"]) == (0.5, 2, ["2 failed requests left out"])
    assert "has failed" in command("table", write_jsonl("b.jsonl", rows[1:3]), code=1).stderr


MESSAGE = {"role": "assistant", "content": RIGHT}
OUTPUT = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": WRONG}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": RIGHT}]},
]
REPLIES = [
    ({"choices": [{"message": MESSAGE, "finish_reason": "length"}], "usage": {"completion_tokens": 7}}, "length"),
    ({"status_code": 200, "body": {"choices": [{"text": RIGHT, "finish_reason": "stop"}]}}, "stop"),
    ({"object": "response", "output": OUTPUT, "status": "completed"}, "stop"),
    ({"object": "response", "output": OUTPUT, "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
    ({"role": "assistant", "content": [{"type": "text", "text": RIGHT}], "stop_reason": "end_turn"}, "stop"),
    ({"message": MESSAGE, "done_reason": "stop"}, "stop"),
    ({"response": RIGHT, "done": True, "done_reason": "stop"}, "stop"),
    (OUTPUT, None),
]


@pytest.mark.parametrize(("cell", "finish_reason"), REPLIES)
def test_a_reply_of_an_api_is_read(cell, finish_reason):
    rows = [{"gold": 1, "response": cell}]
    pandas.DataFrame([{"gold": 1, "response": json.dumps(cell)}]).to_csv("a.csv")
    for file in (write_jsonl("a.jsonl", rows), "a.csv"):
        assert load_runs(file)[["reward", "response", "finish_reason"]].values.tolist() == [[1, RIGHT, finish_reason]]


@pytest.mark.parametrize(
    "cell", [{"answer": "1"}, [{"answer": "1"}], {"choices": "1"}, {"role": "model"}, {"content": {"final": "1"}}]
)
def test_any_other_object_is_refused(cell):
    assert "is an object" in command("table", write_jsonl("a.jsonl", [{"gold": 1, "response": cell}]), code=1).stderr


def test_a_total_is_no_problem():
    Path("a.csv").write_text(f"question,gold,response,correct\nQ,1,{RIGHT},1\nTotal,1,,1\n")
    assert sizes("a.csv") == (1, 1) and not rescored("a.csv")["notes"]


def test_three_runs_get_few_notes_each_beside_its_scores():
    for at, name in enumerate("abc"):
        options = {"sample": True, "system_prompt": name, "rollouts": 1} if at else {"sample": True, "rollouts": 1}
        run("final_answer_math", Scripted(), options, gen_kwargs=f"max_gen_toks={100 + at}", save=name)
    write_jsonl("own.jsonl", [{"question": "Q", "gold": gold, "response": RIGHT} for gold in (1, None)])
    assert len(command_json("table", "a", "b", "c")["notes"]) == 1
    printed = command("table", "a", "own.jsonl", "--format", "markdown").stdout
    assert printed.count("without a gold") == 1 and printed.count("[b]") == 2
    rows = list(csv.DictReader(command("table", "a", "own.jsonl", "--format", "csv").stdout.splitlines()))
    assert [row["run"] for row in rows if "without a gold" in row["notes"]] == ["own.jsonl"]


@pytest.mark.parametrize("key", ["role", "message", "usage"])
def test_a_models_own_json_is_its_text(key):
    response = f'{{"{key}": "solver", "answer": "\\boxed{{1}}"}}'
    assert rescored(write_jsonl("a.jsonl", [{"gold": 1, "response": response}]))["new"] == 1


def test_an_empty_shard_is_missing():
    for start in (0, 6):
        sample("a", samples={MATH: list(range(start, start + 6))})
    logs("a")[0].write_text("")
    assert "lacks 6 rows" in command("table", "a").stdout


def test_one_problem_more_or_less_costs_no_run_its_rank():
    for name, count, known in (("a", 101, 10), ("b", 100, 90), ("c", 100, 50)):
        write_jsonl(
            name, [{"question": f"Q{n}", "gold": 1, "response": [WRONG, RIGHT][n < known]} for n in range(count)]
        )
    assert [cell["best"] for cell in command_json("table", *"abc")["cells"]] == [False, True, False]


def test_a_leader_that_lost_a_problem_leaves_no_other_run_the_best():
    for name, count, known in (("a", 29, 29), ("b", 30, 15), ("c", 30, 10)):
        rows = [{"question": f"Q{n}", "gold": 1, "response": [WRONG, RIGHT][n < known]} for n in range(count)]
        write_jsonl(name, rows)
    assert not any(cell["best"] for cell in command_json("table", *"abc")["cells"])


def test_two_passages_for_one_question_are_pointed_out():
    rows = [{"question": "Q", "gold": 1, "response": RIGHT, "passage": text} for text in "ab"]
    assert "`passage`" in rescored(write_jsonl("a.jsonl", rows))["notes"][0]
