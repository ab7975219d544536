import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from helpers import MATH, ROOT, Scripted, own_task, records, run, scores, write_jsonl

from custom_metrics.data import files, sources
from custom_metrics.data.problems import read_problems
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError

GOLDS = ["007", "1/2", "NA", "1.10"]
CSV = "problem,answer\n" + "".join(f'"Say é,\n{n}",{gold}\n' for n, gold in enumerate(GOLDS))
ROWS = [{"problem": f"Say é,\n{n}", "answer": gold} for n, gold in enumerate(GOLDS)]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "clean.csv": CSV.encode(),
    "bom.csv": CSV.encode("utf-8-sig"),
    "crlf.csv": CSV.replace("\n", "\r\n").encode(),
    "utf16.txt": CSV.replace('",', '"\t').replace("m,a", "m\ta").encode("utf-16"),
    "no_bom.csv": CSV.encode("utf-16-le"),
    "semicolons.csv": ("sep=;\n" + CSV.replace('",', '";').replace("m,a", "m;a")).encode(),
    "title.csv": ("Answer\nMy sums, spring term\n,\n" + CSV + "\n,\n").encode(),
    "capitals.csv": CSV.replace("problem,answer", " Problem ,ANSWER").encode(),
    "clean.jsonl": JSONL.encode(),
    "number.jsonl": JSONL.replace('"1.10"', "1.10").encode("utf-16"),
    "blank.jsonl": ("\n" + JSONL.replace("}\n", "}\r\n\r\n")).encode("utf-8-sig"),
    "lines.json": JSONL.encode(),
    "array.json": json.dumps(ROWS, indent=2).encode(),
    "wrapped.json": json.dumps({"eval_data": ROWS}).encode(),
    "pandas.json": json.dumps({k: {n: row[k] for n, row in enumerate(ROWS)} for k in ROWS[0]}).encode(),
}


def load(name, content, kind="math", **options):
    Path(name).write_bytes(content)
    return [problem for _, problem in read_problems(KINDS[kind].of(options), files.read_rows(Path(name)), name)]


def read_problem(kind, row):
    return next(read_problems(KINDS[kind].of({}), [("row 1", row)], "the row", needs_question=False))[1]


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name):
    assert [(p.question, p.gold) for p in load(name, SAVED[name])] == [(r["problem"], [r["answer"]]) for r in ROWS]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"problem,answer\nx,1\ny,1,000\n", "line 3, has more cells"),
        ("a.csv", b'problem,answer\n"x,1\ny,2\n', "line 2, is not valid CSV"),
        ("a.csv", "problem,answer\né,1\n".encode("cp1252"), "line 2, is not UTF-8"),
        ("a.csv", b"problem,answer,Answer\nx,1,2\n", "two columns"),
        ("a.csv", b"problem,result\nx,1\n", "no column with the gold answer.*problem, result"),
        ("a.csv", b"text,answer\nx,1\n", "line 2, has no question"),
        ("a.csv", b"problem,answer\nx,\n", "none of its 1 rows"),
        ("a.csv", b"", "it is empty"),
        ("a.jsonl", JSONL.encode()[:-9], "line 4, is not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b"[1]", "not an object"),
        ("a.parquet", b"PAR1 cut", "not a whole Parquet"),
        ("a.xlsx", b"PK\x03\x04", "spreadsheet"),
    ],
    ids=range(13),
)
def test_bad_files_are_explained(name, content, message):
    with pytest.raises(UsageError, match=message):
        load(name, content)


def test_a_decimal_comma_between_semicolons_is_refused():
    with pytest.raises(UsageError, match="line 2.*decimal comma"):
        load("a.csv", b"problem;answer\nSolve x.;0,5\ny;1,2\n")


@pytest.mark.parametrize("name", ["clean.jsonl", "array.json"])
def test_input_past_the_limit_is_refused(monkeypatch, name):
    monkeypatch.setattr(files, "MAX_PIECE", 20)
    with pytest.raises(UsageError, match="past the limit"):
        load(name, SAVED[name])


@pytest.mark.parametrize("answer", ["B", "b", "(b)", 1, "1", 1.0, "it's neon"])
@pytest.mark.parametrize(
    "choices",
    [
        {"choices": ["iron, cast", "it's neon"]},
        {"choices": '["iron, cast", "it\'s neon"]'},
        {"choices": "['iron, cast' \"it's neon\"]"},
        {"choices": "iron, cast|it's neon"},
        {"A": "iron, cast", "B": "it's neon", "C": ""},
        {"question": "Which?\nA. iron, cast\nB) it's neon"},
    ],
)
def test_letters_and_options_in_any_form(choices, answer):
    assert read_problem("letters", {"question": "Which?", "answer": answer} | choices)[1:] == (
        ["B"],
        ["iron, cast", "it's neon"],
    )


@pytest.mark.parametrize("answer", [2, "C", -1, "lead"])
def test_an_answer_that_is_no_option_is_refused(answer):
    with pytest.raises(UsageError, match="index from 0"):
        read_problem("letters", {"choices": ["x", "y"], "answer": answer})


@pytest.mark.parametrize("gold", [["007", "1e5"], '["007", "1e5"]', "[007, 1e5]", "007, 1e5", "['007' '1e5']"])
def test_nodes_in_any_form(gold):
    assert read_problem("nodes", {"answer_nodes": gold}).gold == ["007", "1e5"]
    assert read_problem("nodes", {"answer_nodes": []}).gold == read_problem("nodes", {"answer_nodes": "[]"}).gold == []


def test_the_genesys_format_and_rows_without_an_answer(caplog):
    infos = [
        '{"ground_truth": "1"}',
        {"ground_truth": ["2", "1"]},
        r"{'ground_truth': '\\boxed{1}'}",
        '{"ground_truth": null}',
    ]
    data = write_jsonl("g.jsonl", [{"prompt": f"Q{n}", "verification_info": info} for n, info in enumerate(infos)])
    assert scores(run(MATH, model := Scripted(r"\boxed{1}"), {"dataset_name": data}), MATH)["reward"] == 1
    assert len(model.prompts) == 3
    assert "left out 1 row without a gold answer: line 4 ('Q3')" in caplog.text


@pytest.mark.parametrize(("task", "option"), [(MATH, "dataset_split"), ("graphwalks_nodes", "split")])
def test_splits_of_a_folder(task, option):
    Path("d").mkdir()
    for split, gold in (("train", "007"), ("test", "008")):
        Path(f"d/{split}.csv").write_text(f"prompt,answer\nQ,{gold}\n")
    assert records(run(task, Scripted(), {"dataset_name": "d"}), task)[0]["gold"] == ["007"]
    assert records(run(task, Scripted(), {"dataset_name": "d", option: "test"}), task)[0]["gold"] == ["008"]
    with pytest.raises(UsageError, match="no split 'dev'.*train, test"):
        run(task, Scripted(), {"dataset_name": "d", option: "dev"})


def test_a_file_has_no_splits():
    with pytest.raises(UsageError, match="split 'dev'"):
        run(MATH, Scripted(), {"dataset_name": write_jsonl("a.jsonl", ROWS), "dataset_split": "dev"})


def test_folders_that_only_datasets_can_read():
    datasets.Dataset.from_list(ROWS).save_to_disk("saved")
    Path("arrow").mkdir()
    Path("arrow/train.arrow").write_bytes(next(Path("saved").glob("*.arrow")).read_bytes())
    for name in ("saved", "arrow"):
        assert [r["gold"][0] for r in records(run(MATH, Scripted(), {"dataset_name": name}), MATH)] == GOLDS


def test_a_missing_file_is_named():
    with pytest.raises(UsageError, match="no file or folder .*absent.csv"):
        run(MATH, Scripted(), {"dataset_name": "absent.csv"})


def test_an_unreachable_hub_is_explained(monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    with pytest.raises(UsageError, match="nobody/nothing.*dataset_name"):
        run(MATH, Scripted(), {"dataset_name": "nobody/nothing"})


MEMORY_PROBE = """
import lm_eval.evaluator, pyarrow, tracemalloc
lm_eval.evaluator.add_env_info = lm_eval.evaluator.set_torch_seed = lambda _: None
from helpers import Scripted, run
run("graphwalks_nodes", Scripted(), {"sample": True})
tracemalloc.start()
results = run("graphwalks_nodes", Scripted(), {"problem_type": "bfs"}, limit=2)
print(results["n-samples"]["graphwalks_nodes"]["original"])
print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())
"""


def test_graphwalks_comes_from_the_hub_cache_and_is_not_loaded_into_memory(tmp_path):
    snapshot = tmp_path / "hub/datasets--openai--graphwalks/snapshots/be6cc6ecf9b4d495b07d1ff53d2a16598e90fed7"
    (blobs := snapshot.parents[1] / "blobs").mkdir(parents=True)
    snapshot.mkdir(parents=True)
    rows = [{"prompt": f"{n:010}" * 50_000, "answer_nodes": ["a"], "problem_type": "bfs"} for n in range(500)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), blobs / "0a1b", write_batch_size=4)
    (snapshot / "graphwalks_256k_to_1mil.parquet").symlink_to(blobs / "0a1b")
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    count, peak = map(int, subprocess.check_output([sys.executable, "-c", MEMORY_PROBE], env=env).split()[-2:])
    assert count == 500 and peak < 250e6 / 3


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(sources, "TIMEOUT", 0.5)


def test_simple_bench_is_retried_and_then_works_offline(serve, quick):
    content = (ROOT / "tasks/simple_bench/sample.jsonl").read_bytes()
    replies = [lambda: (503, {}, b""), lambda: time.sleep(1), lambda: (200, {}, content)]
    server = serve(lambda body: replies[len(server.bodies) - 1]())
    for _ in range(2):
        assert (
            scores(run("simple_bench", Scripted("D"), {"data_url": f"{server.url}/s.json"}), "simple_bench")["reward"]
            == 0.25
        )
        server.close()
    assert len(server.bodies) == 3


def test_a_pinned_file_is_checked_fetched_once_and_mended(serve, quick):
    server, digest = serve(lambda body: (200, {}, b"real")), hashlib.sha256(b"real").hexdigest()
    with pytest.raises(UsageError, match="does not match the known hash"):
        sources.download(server.url, "0" * 64)
    server.bodies.clear()
    sources.download(server.url, digest).write_bytes(b"damaged")
    assert [sources.download(server.url, digest).read_bytes() for _ in range(2)] == [b"real"] * 2
    assert len(server.bodies) == 2


def test_a_failed_download_is_explained(serve, quick):
    server = serve(lambda body: (404, {}, b""))
    with pytest.raises(UsageError, match="404.*data_url"):
        run("simple_bench", Scripted(), {"data_url": server.url})
    assert len(server.bodies) == 1 + sources.RETRIES


@pytest.mark.parametrize("cut_after", [",", "[", "{"])
def test_a_long_first_line(cut_after):
    rows = [{"problem": cut_after * 9_000, "answer": n} for n in range(2)]
    assert len(load("a.jsonl", "\n".join(map(json.dumps, rows)).encode())) == 2


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
def test_json_by_columns(name):
    problems = load(name, b'{"question": ["q1", "q2"], "answer": ["5", "6"]}')
    assert [problem[:2] for problem in problems] == [("q1", ["5"]), ("q2", ["6"])]
    assert load(name, b'{"question": "q", "answer": ["5", "6"]}')[0].gold == ["5", "6"]
    with pytest.raises(UsageError, match="different lengths"):
        load(name, b'{"question": ["q1", "q2"], "answer": ["5"]}')


def test_two_gold_columns_need_a_choice(caplog):
    content = b"problem,Answer,Reference,solution\nq,1,2,Work.\n"
    assert load("a.csv", content, gold_column="Reference")[0].gold == ["2"] and not caplog.text
    with pytest.raises(UsageError, match="`answer` and `reference`.*gold_column"):
        load("a.csv", content)


def test_quotes_in_an_unquoted_tsv_are_text(caplog):
    questions = ['"Six" is how much?', '"Open', 'and shut"', '"wrapped ""whole"""']
    content = "problem\tanswer\n" + "".join(f"{question}\t1\n" for question in questions)
    assert [p.question for p in load("a.tsv", content.encode())] == [*questions[:3], 'wrapped "whole"']
    load("a.tsv", b'problem\tanswer\tnote\n"Open\t1\nshut"\t2\t\n')
    assert "line 2: a quote joins" in caplog.text


@pytest.mark.parametrize("gold", [r"\frac{1}{2}", r"\boxed{1}", r"2\times3", r"x\neq1", r"\rho"])
def test_a_gold_that_lost_its_backslash_costs_its_row(gold, caplog):
    with pytest.raises(UsageError, match="line 1.*control character"):
        load("a.jsonl", b'{"problem": "?", "answer": "%s"}' % gold.encode())
    assert len(load("a.jsonl", b'{"problem": "?", "answer": "%s"}\n{"problem": "!", "answer": 1}' % gold.encode())) == 1
    assert "left out 1 row, line 1. In line 1, the gold" in caplog.text


def test_golds_that_are_also_option_texts(caplog):
    content = b"question,choices,answer\nq,1|2|3|4,2\nr,1|2|3|4,1\n"
    for how, golds in (("text", "BA"), ("index", "CB"), (None, "CB")):
        assert [p.gold[0] for p in load("a.csv", content, "letters", gold_as=how)] == list(golds)
        assert ("gold_as" in caplog.text) == (how is None)


@pytest.mark.parametrize("end", ["\n", ""])
def test_damaged_utf_16_is_refused(end):
    with pytest.raises(UsageError, match="line 2, .* damaged"):
        load("a.csv", f"problem,answer\nq,1\ud8002{end}".encode("utf-16", "surrogatepass"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [("a.json", "[", '{"gold": 1},'), ("a.json", "[\n", '{"gold": 1},\n'), ("a.csv", 'response,gold\n"', "x,1\n")],
)
def test_a_huge_file_is_refused_within_a_gigabyte(name, start, piece):
    Path(name).write_text(start + piece * (270_000_000 // len(piece)))
    limited = [
        "bash",
        "-c",
        'ulimit -v 1000000; "$0" rescore "$1"',
        Path(sys.executable).with_name("final-answer"),
        name,
    ]
    done = subprocess.run(limited, capture_output=True, text=True)
    Path(name).unlink()
    assert done.returncode == 1 and "limit" in done.stderr and "Traceback" not in done.stderr
    assert name == "a.csv" or "memory" not in done.stderr  # `csv` takes four bytes for each character of a cell


def on_the_hub(files):
    """An offline copy of the data set some/set in the hub's cache."""
    repo = Path("hub/datasets--some--set").absolute()
    for name, text in {"refs/main": "0" * 40, **{f"snapshots/{'0' * 40}/{n}": t for n, t in files.items()}}.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    return {"dataset_name": "some/set"}


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))


@pytest.mark.parametrize("task", [MATH, "graphwalks_nodes"])
def test_a_config_of_a_csv_set_on_the_hub(offline, task):
    card = "---\nconfigs:\n" + "".join(f"- {{config_name: {n}, data_files: {n}.csv}}\n" for n in "ab") + "---\n"
    data = on_the_hub({"README.md": card, "a.csv": "problem,answer\nq,1\n", "b.csv": "problem,answer\nq,007\n"})
    assert records(run(task, Scripted(), data | {"dataset_config": "b"}), task)[0]["gold"] == ["007"]
    with pytest.raises(UsageError, match="no config 'c'.*a, b"):
        run(task, Scripted(), data | {"dataset_config": "c"})


def test_a_hub_set_without_configs_loads_for_wmdp(offline):
    data = on_the_hub({"test.csv": "question,choices,answer\nq,x|y,1\n"})
    assert scores(run("wmdp_generative", Scripted("B"), data), "wmdp_local_generative")["reward"] == 1


def test_a_wmdp_domain_leaves_other_tasks_alone():
    options = {"sample": True, "dataset_config": "wmdp-bio", MATH: {"sample": False, "dataset_name": "sets"}}
    Path("sets/data").mkdir(parents=True)
    write_jsonl("sets/data/train.jsonl", ROWS)
    assert run(f"{MATH},wmdp_generative", Scripted(), options)["samples"].keys() == {MATH, "wmdp_bio_generative"}


def test_a_csv_with_loader_arguments_stays_text():
    Path("a.csv").write_text("problem;answer\nq;007\nr;1.10\n")
    include = own_task(kind="math", dataset_path="csv", dataset_kwargs={"data_files": "a.csv", "sep": ";"})
    assert [record["gold"] for record in records(run("own", Scripted(), **include), "own")] == [["007"], ["1.10"]]


@pytest.mark.parametrize(
    ("name", "form"), [("a.json", '[\n{"problem": "%s", "answer": 1}]'), ("a.csv", "problem,answer\n%s,1")]
)
def test_a_file_line_and_cell_of_77_megabytes(name, form):
    [problem] = load(name, (form % ("x" * 77_000_000)).encode())
    assert len(problem.question) == 77_000_000
