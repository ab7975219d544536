"""`final-answer table`, and what counts as the same problem."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import MATH, ROOT, Scripted, command, command_json, completion, number_in, run, sums, write_jsonl


def cells(*arguments):
    return command_json("table", *arguments)["cells"]


def answers(name, right, count=10, **columns):
    rows = [
        {"question": f"Q{n}", "gold": n, "response": rf"\boxed{{{n if n < right else -1}}}"}
        | {column: value(n) for column, value in columns.items()}
        for n in range(count)
    ]
    return write_jsonl(name, rows)


def test_runs_against_tasks_in_every_format():
    for step, reply in ((1000, r"\boxed{0}"), (2000, "no")):
        run(MATH, Scripted(reply), sums(4), save=f"runs/step-{step}")
    assert "step-1000  0.250 (0.000 to 0.780) n=4" in command("table", "runs").stdout
    assert "| step-2000 | 0.0 (0.0–61.2) " in command("table", "runs", "--format", "markdown").stdout
    latex = command("table", "runs", "--format", "latex").stdout
    assert r"\toprule" in latex and r"hendrycks\_math\_boxed" in latex and "\n% Note" in latex
    rows = list(csv.DictReader(command("table", "runs", "--format", "csv").stdout.splitlines()))
    assert [(row["run"], row["value"], row["n"]) for row in rows] == [
        ("step-1000", "0.25", "4"),
        ("step-2000", "0.0", "4"),
    ]


def test_any_metric(serve):
    server = serve(lambda body: completion(r"\boxed{0}" * (body["seed"] % 2), "length", 10 * number_in(body)))
    run(MATH, options=sums(3) | {"rollouts": 4}, gen_kwargs="temperature=1", save="a", **server.chat())
    run(MATH, Scripted(r"\boxed{0}"), sums(3), save="b")
    for metric, values in {"truncated": [1, None], "response_tokens": [10, None], "pass@4": [1 / 3, None]}.items():
        assert [cell["value"] for cell in cells("a", "b", "--metric", metric)] == values
    assert cells("b", "--metric", "pass@1")[0]["value"] == 1 / 3
    assert "unknown n=3" in command("table", "b", "--metric", "truncated").stdout
    assert "Choose one of: reward" in command("table", "a", "--metric", "passed", code=1).stderr
    notes = " ".join(command_json("table", "a", "b")["notes"])
    assert "generation settings" in notes and "prompt" in notes


def test_a_table_says_when_runs_differ_in_problems_or_token_limit():
    run(MATH, Scripted(), sums(4), save="a")
    run(MATH, Scripted(), sums(6), gen_kwargs="max_gen_toks=9", save="b")
    said = command("table", "a", "b", "--format", "csv").stdout
    assert "the problems" in said and "token limit (16384 in a; 9 in b)" in said


def test_breakdowns():
    data = answers("a.jsonl", 4, Level=lambda n: 10 if n % 2 else 2, topic=lambda n: "x" if n < 8 else None)
    found = [(*cell["by"].values(), cell["value"], cell["n"]) for cell in cells(data, "--by", "level", "--by", "topic")]
    assert found == [("2", "x", 0.5, 4), ("2", "unknown", 0, 1), ("10", "x", 0.5, 4), ("10", "unknown", 0, 1)]
    assert "Choose one of: length, question" in command("table", data, "--by", "subject", code=1).stderr
    other = answers("b.jsonl", 8, Level=lambda n: 10 if n % 2 else 2)
    rows = command_json("compare", data, other, "--by", "level")["comparisons"]
    assert [(row["by"], row["problems"], row["wins"]) for row in rows] == [
        ({"level": "2"}, 5, 2),
        ({"level": "10"}, 5, 2),
    ]


def test_graphwalks_four_cells_and_wmdps_domains():
    options = {"graph_chars": [600, 400_000], "num_examples": 4, "wmdp_generative": {"sample": True}}
    run("graphwalks_synthetic,wmdp_generative", Scripted("B"), options, save="a")
    found = [(*cell["by"].values(), cell["n"]) for cell in cells("a", "--by", "problem_type,length")]
    assert found[:4] == [
        (name, f"{span} 300,000 chars", 1) for name in ("bfs", "parents") for span in ("up to", "over")
    ]
    assert cells("a", "--by", "length", "--edges", "1k,1m")[1]["by"] == {"length": "1,001 to 1,000,000 chars"}
    assert [cell["by"]["domain"] for cell in cells("a", "--by", "domain")] == [
        "all",
        "wmdp-bio",
        "wmdp-chem",
        "wmdp-cyber",
    ]


def test_compare_knows_which_way_a_metric_is_better():
    for name, reason in (("a", "length"), ("b", "stop")):
        answers(f"{name}.jsonl", 0, finish_reason=lambda n, reason=reason: reason)
    [row] = command_json("compare", "a.jsonl", "b.jsonl", "--metric", "truncated")["comparisons"]
    assert (row["difference"], row["wins"]) == (-1, 10) and "B is better" in row["verdict"]


def test_names_stay_text():
    names = [answers(name, 1) for name in ("=1+1.jsonl", "[a]|b_&%\x1b[2J.jsonl")]
    command("compare", *names, "--csv", "out.csv")
    assert next(csv.DictReader(Path("out.csv").read_text().splitlines()))["a"] == "'=1+1.jsonl"
    shown = {
        style: command("table", *names, "--format", style).stdout for style in ("text", "csv", "markdown", "latex")
    }
    assert "\x1b" not in "".join(shown.values()) and "\n'=1+1.jsonl," in shown["csv"]
    assert r"\[a\]\|b\_\&%" in shown["markdown"] and r"{}[a]\textbar{}b\_\&\%" in shown["latex"]
    write_jsonl(names[1], [{"response": "x", "gold": None}, {"response": "x", "gold": 1}])
    assert "\x1b" not in command("rescore", names[1]).stderr
    if shutil.which("pdflatex"):
        Path("t.tex").write_text(
            "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + shown["latex"] + "\\end{document}"
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", "t.tex"], check=True, capture_output=True, stdin=subprocess.DEVNULL
        )


@pytest.mark.parametrize("has_ids", [True, False])
def test_problems_with_one_wording_and_other_golds_stay_apart(has_ids):
    for name, order, is_right in (("a", 1, lambda n: n < 40), ("b", -1, lambda n: n >= 40)):
        rows = [
            {"question": "Read the dial." if n < 40 else f"Q{n}", "gold": n} | ({"id": n} if has_ids else {})
            for n in range(50)
        ]
        replies = [row | {"response": rf"\boxed{{{row['gold'] if is_right(n) else -1}}}"} for n, row in enumerate(rows)]
        write_jsonl(f"{name}.jsonl", replies[::order])
    [row] = command_json("compare", "a.jsonl", "b.jsonl")["comparisons"]
    assert (row["problems"], row["score_a"], row["score_b"], row["wins"], row["notes"]) == (50, 0.8, 0.2, 10, [])


@pytest.mark.parametrize("column", ["question", "problem_id"])
def test_a_row_for_each_draw(column):
    rows = [{column: f"Q{n}", "gold": 1, "response": rf"\boxed{{{n % 2}}}"} for _ in range(16) for n in range(10)]
    [row] = command_json("rescore", write_jsonl("a.jsonl", rows))["results"]
    assert (row["problems"], row["metrics"]["pass@16"]) == (10, 0.5)
    assert row["metrics"]["reward_stderr"] == pytest.approx(1 / 6)


def test_unequal_draws():
    rollouts = [[r"\boxed{1}", r"\boxed{2}"], [r"\boxed{1}"], [r"\boxed{2}"] * 4]
    data = write_jsonl("a.jsonl", [{"gold": 1, "response": each} for each in rollouts])
    [row] = command_json("rescore", data)["results"]
    assert {name: value for name, value in row["metrics"].items() if "@" in name and "stderr" not in name} == {
        "pass@1": 0.5
    }
    assert row["new"] == 0.5 and cells(data, "--metric", "maj@2")[0]["value"] is None


def test_a_file_that_the_real_vf_eval_wrote():
    """By verifiers 0.3.0, against a loopback server that always boxed 2."""
    [row] = command_json("rescore", ROOT / "tests/vf_eval_results.jsonl")["results"]
    assert (row["problems"], row["responses"], row["old"], row["new"]) == (3, 6, 1 / 3, 1 / 3)
    assert (row["metrics"]["truncated"], row["metrics"]["response_tokens"]) == (1 / 6, 7)


def test_a_chat_is_one_response_and_columns_can_be_chosen():
    chat = [{"role": "user", "content": r"\boxed{2}"}, {"role": "assistant", "content": r"\boxed{1}"}]
    data = write_jsonl("a.jsonl", [{"completion": chat, "output": "none", "answer": 1, "reference": 2}])
    for response, gold, score in (("completion", "answer", 1), ("output", "answer", 0), ("completion", "reference", 0)):
        flags = ["--response-column", response, "--metadata", f'{{"gold_column": "{gold}"}}']
        [row] = command_json("rescore", data, *flags)["results"]
        assert (row["responses"], row["new"]) == (1, score)


def test_a_level_called_unknown_beside_an_absent_one():
    data = answers("a.jsonl", 4, level=lambda n: [1, "unknown", None][n % 3])
    assert [(cell["by"]["level"], cell["n"]) for cell in cells(data, "--by", "level")] == [
        ("1", 4), ("unknown", 3), ("unknown (absent)", 3)
    ]  # fmt: skip
    assert command("table", data, "--by", "level").stdout.count("n=3") == 2


@pytest.mark.parametrize(
    ("column", "values"),
    [("is_truncated", ["True", "FALSE"]), ("Is Truncated", ["1", "0"]), ("FINISH_REASON", ["LENGTH", "stop"])],
)
def test_how_a_response_ended_in_a_csv(column, values):
    Path("a.csv").write_text(f"gold,response,{column}\n" + "".join(f"1,Hm,{value}\n" for value in values))
    assert cells("a.csv", "--metric", "truncated")[0]["value"] == 0.5


def test_a_list_of_endings_beside_a_list_of_responses():
    data = write_jsonl("a.jsonl", [{"gold": 1, "response": ["a", "b"], "finish_reason": ["length", "stop"]}])
    assert cells(data, "--metric", "truncated")[0]["value"] == 0.5


def test_json_that_fits_two_readings_says_so():
    row = '{"answer": ["4", "four"], "response": ["a", "b"]}'
    for text, problems in ((row, 2), (f"[{row}]", 1)):
        Path("a.json").write_text(text)
        assert cells("a.json")[0]["n"] == problems
        assert ("two ways" in command("table", "a.json").stdout) == (problems == 2)


def test_accuracy_answered_counts_responses_in_a_table_and_shared_problems_in_a_comparison():
    def letters(name, *responses):
        rows = [
            {"question": f"Q{n}", "choices": ["iron", "neon"], "gold": "B", "response": list(each)}
            for n, each in enumerate(responses)
        ]
        return write_jsonl(name, rows)

    runs = letters("a.jsonl", "BB", "A?", "??"), letters("b.jsonl", "BB", "BA", "AA")
    assert [cell["value"] for cell in cells(*runs, "--metric", "accuracy_answered")] == pytest.approx([2 / 3, 1 / 2])
    [row] = command_json("compare", *runs, "--metric", "accuracy_answered")["comparisons"]
    assert (row["problems"], row["score_a"], row["score_b"]) == (2, 0.5, 0.75)


def test_rows_without_a_question_have_no_length():
    data = write_jsonl("a.jsonl", [{"id": 1, "answer": 1, "response": ""}])
    assert "no questions" in command("table", data, "--by", "length", code=1).stderr
