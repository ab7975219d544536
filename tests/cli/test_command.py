import csv
import json
import math
import random
import shutil
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import pytest
from helpers import MATH, ROOT, Scripted, command, command_json, quiz, read_jsonl, run, scores, sums, write_jsonl

from custom_metrics.runs import stats


def adder(right):
    """A model that adds rightly where `right(n)`."""

    def reply(prompt):
        n = int(prompt.rsplit("plus ", 1)[1].split("?")[0])
        return rf"\boxed{{{2 * n if right(n) else -1}}}"

    return Scripted(reply)


def log_in(folder):
    return next(Path(folder).rglob("samples*"))


def test_rescore_gives_exactly_the_live_numbers_and_leaves_its_input_alone():
    replies = [
        r"\boxed{12}",
        r"\boxed{0.5}",
        "Final Answer: B",
        "(A)",
        "I can't help.",
        "Final Answer: [4cf0d98614, x1]",
    ]
    model = Scripted(lambda prompt: random.Random(zlib.crc32(prompt.encode())).choices(replies, k=3))
    live = run(
        "final_answer",
        model,
        {"sample": True, "rollouts": 3, "too_long": "skip"},
        gen_kwargs="temperature=1",
        save="out",
    )
    before = {path: path.read_bytes() for path in Path("out").rglob("*.json*")}
    again = {row["task"]: row for row in command_json("rescore", "out")["results"]}
    assert again.keys() == live["results"].keys()
    for task, row in again.items():
        expected = {name: None if math.isnan(v) else v for name, v in scores(live, task).items() if v != "N/A"}
        assert row["metrics"] == pytest.approx(expected, abs=1e-12)
        assert (row["old"], row["new"], row["up"], row["down"]) == (expected["reward"], expected["reward"], 0, 0)
    assert before == {path: path.read_bytes() for path in before}


def test_rescore_with_other_options_lists_what_changed():
    replies = {"0": "</think>The answer is 0.", "1": r"\boxed{2}", "2": "<think></think>\\boxed{4}"}
    run(MATH, Scripted(lambda p: replies[p.split("plus ")[1][0]]), sums(3), save="out")
    other = json.dumps({"use_think": True, "require_box": False})
    got = command_json("rescore", "out", "--metadata", other, "--changes", "-o", "verdicts.jsonl")
    assert [(row["up"], row["down"]) for row in got["results"]] == [(1, 1)]
    assert [(c["id"], c["old"], c["new"]) for c in got["changes"]] == [("0", 0, 1), ("1", 1, 0)]
    assert [row["new"] for row in read_jsonl("verdicts.jsonl")] == [1, 0, 1]
    assert "no </think>" in command("rescore", log_in("out"), "--metadata", other, "--changes").stdout
    assert "needs a new run" in command("rescore", "out", "--metadata", '{"rollouts": 2}', code=1).stderr
    assert "Unknown option" in command("rescore", "out", "--metadata", '{"think": true}', code=1).stderr


def test_a_log_in_format_2_opens():
    [row] = command_json("rescore", ROOT / "tests/format_2.jsonl")["results"]
    assert (row["old"], row["new"], row["metrics"]["truncated"], row["metrics"]["response_chars"]) == (0.5, 0.5, 0.5, 9)


def test_a_log_in_format_1_opens():
    [row] = command_json("rescore", ROOT / "tests/format_1.jsonl")["results"]
    assert (row["old"], row["new"], row["responses"], row["metrics"]["judged"]) == (0.5, 0.5, 2, 0.5)
    assert row["metrics"]["truncated"] is None
    assert command_json("table", ROOT / "tests/format_1.jsonl")["cells"][0]["value"] == 0.5


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("Response;Gold\n\\boxed{7};007\n\\boxed{1.1};1.2\n", "math"),
        ("output,answer\nFinal Answer: E,e\n(A),B\n", "letters"),
        ("response,choices,answer\nneon,iron|neon,1\niron,iron|neon,1\n", "letters"),
        ('response,answer_nodes\nFinal Answer: [],[]\nFinal Answer: [a1],"[a1, b2]"\n', "nodes"),
    ],
)
def test_rescore_reads_plain_tables(text, task):
    Path("plain.csv").write_text(text)
    [row] = command_json("rescore", "plain.csv")["results"]
    assert (row["task"], row["old"], row["new"]) == (task, None, 0.5)


def test_a_cut_log_is_scored_up_to_there_and_damage_names_the_line():
    run(MATH, Scripted("é"), sums(3), save="out")
    content = log_in("out").read_bytes()
    Path("cut.jsonl").write_bytes(content[: content.rindex("é".encode()) + 1])
    done = command("rescore", "cut.jsonl", "--json")
    assert json.loads(done.stdout)["results"][0]["problems"] == 2 and "line 3, was cut off" in done.stdout
    lines = content.splitlines(keepends=True)
    Path("kept.jsonl").write_text("as it was")
    for damage in (lines[1][:50] + b"\n", b'{"doc": {}}\n', lines[1].replace(b'"reward": 0.0', b'"reward": NaN')):
        Path("bad.jsonl").write_bytes(lines[0] + damage + lines[2])
        assert "line 2" in command("rescore", "bad.jsonl", "-o", "kept.jsonl", code=1).stderr
    assert Path("kept.jsonl").read_text() == "as it was" and not list(Path().glob(".*part"))


def test_misuse_has_its_exit_code():
    data = write_jsonl("a.jsonl", [{"response": "x", "gold": 1}])
    assert "replace the input" in command("report", data, "-o", data, code=1).stderr
    assert "no file or folder" in command("rescore", "absent", code=1).stderr
    assert "--log_samples" in command("rescore", ".", code=1).stderr
    assert "Cannot write" in command("rescore", data, "-o", f"{data}/out", code=1).stderr
    assert "column `question`" in command("compare", data, data, code=1).stderr
    assert "--chars must be" in command("generate", "--chars", 499, "-o", "g.jsonl", code=1).stderr
    command("rescore", data, "--metadata", "{", code=2)
    assert "examples:" in command("compare", "--help").stdout


def test_model_text_cannot_drive_the_terminal():
    data = write_jsonl("a.jsonl", [{"response": "\\boxed{\x1b[2J}", "gold": 1, "correct": True}])
    assert " [2J" in command("rescore", data, "--changes").stdout


def test_memory_does_not_grow_with_the_responses():
    data = write_jsonl("big.jsonl", [{"response": "x" * 200_000 + r"\boxed{1}", "gold": 1}] * 400)
    command("rescore", write_jsonl("small.jsonl", [{"response": "", "gold": 1}]))  # which imports what it needs
    tracemalloc.start()
    [result] = command_json("rescore", data, "--changes")["results"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["new"] == 1 and peak < 80e6 / 4


def test_compare_pairs_by_content():
    run(MATH, adder(lambda n: n < 20), sums(60), save="a")
    run(MATH, adder(lambda n: 2 <= n < 40), sums(60) | {"shuffle_seed": 1}, save="b")
    [row] = command_json("compare", "a", "b")["comparisons"]
    assert (row["wins"], row["losses"], row["ties"], row["difference"]) == (20, 2, 38, 0.3)
    assert 0.1 < row["low"] < 0.3 < row["high"] < 0.5
    assert ["sums.jsonl" in note for note in row["notes"]] == [True]
    assert "B is worse than A" in command("compare", "b", "a").stdout
    assert "cannot tell the runs apart" in command("compare", "a", "a").stdout


def test_compare_says_how_the_runs_differ_and_counts_problems_not_rollouts():
    run(MATH, adder(bool), sums(6), save="a")
    run(
        f"{MATH}_500",
        adder(bool),
        sums(8) | {"system_prompt": "Hi.", "rollouts": 4},
        gen_kwargs="temperature=1",
        save="b",
    )
    log_in("b").write_text(log_in("b").read_text().replace('"version": "', '"version": "9'))
    [row] = command_json("compare", "a", "b")["comparisons"]
    assert (row["problems"], row["ties"]) == (6, 6)
    for part in ("the problems", "the prompt", "generation settings", "version of the pack"):
        assert part in " ".join(row["notes"])


def test_compare_pairs_shuffled_choices():
    run("wmdp_generative", Scripted("neon"), quiz(), save="a")
    run("wmdp_generative", Scripted("neon"), quiz() | {"shuffle_choices": True}, save="b")
    [row] = command_json("compare", "a", "b")["comparisons"]
    assert row["ties"] == 4 and "gold" not in str(row["notes"])


def test_compare_sets_a_series_against_its_first():
    for step in (2, 10, 5):
        run(MATH, adder(lambda n, step=step: n < step), sums(10), save=f"series/step{step}")
    command("compare", "series", "--csv", "curve.csv")
    rows = list(csv.DictReader(Path("curve.csv").read_text().splitlines()))
    assert [(row["score_a"], row["score_b"]) for row in rows] == [("0.2", "0.5"), ("0.2", "1.0")]
    Path("one").mkdir()
    for log in Path("series").rglob("samples*"):
        shutil.copy(log, "one")
    assert len(command_json("compare", "one")["comparisons"]) == 2


def test_intervals_against_known_values():
    assert [stats.student(df) for df in (2, 11)] == pytest.approx([4.303, 2.201], abs=1e-3)
    wide = stats.score_interval([0, 1] * 5_000)
    assert wide.high - wide.low == pytest.approx(2 * 1.96 * math.sqrt(0.25 / 10_000), rel=1e-3)
    assert stats.paired_interval([0] * 10).high > 0.2


def test_tasks_lists_options_and_the_folder():
    listed = {task["task"]: task for task in command_json("tasks")["tasks"]}
    assert listed[f"{MATH}_500"]["options"]["dataset_split"] == "test"
    assert listed["wmdp_generative"]["options"]["judge_model"] is None
    assert 'scoring="exact"' in command("tasks").stdout
    assert Path(command("tasks", "--path").stdout.strip(), "math").is_dir()


def test_the_command_loads_nothing_heavy():
    data = write_jsonl("a.jsonl", [{"response": r"\boxed{1}", "gold": 1}])
    code = (
        f"import sys; from custom_metrics.cli.main import main; sys.argv[1:] = ['rescore', {data!r}]; main();"
        "print({'lm_eval', 'datasets', 'torch', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_rollouts_in_a_file_without_ids_share_one():
    rows = [{"problem": f"Q{n % 2}", "answer": 1, "response": ""} for n in range(4)]
    command("rescore", write_jsonl("a.jsonl", rows), "-o", "v.jsonl")
    assert [(row["id"], row["draw"]) for row in read_jsonl("v.jsonl")] == [("#1", 0), ("#1", 1), ("#2", 0), ("#2", 1)]
