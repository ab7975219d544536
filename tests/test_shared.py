"""Runs on the public data in ../shared."""

import hashlib
import json
from collections import defaultdict

import pyarrow.parquet
import pytest
from helpers import MATH, ROOT, SHARED, hf, needs_shared, read_jsonl, run, scores

from benchmarks.floors import maths_sets, strategies
from benchmarks.readers import with_other_golds
from custom_metrics import grade_math, parse_letter, parse_nodes

pytestmark = needs_shared
HUB = SHARED / "hub"
OPTIONS = {"data_url": "simple_bench_public.json"}


@pytest.fixture(autouse=True)
def inside_the_hub(isolated, monkeypatch):
    monkeypatch.chdir(HUB)


def rows(pattern):
    return [row for path in sorted(HUB.glob(pattern)) for row in pyarrow.parquet.read_table(path).to_pylist()]


def right_and_wrong(task):
    """For each question, a right and a wrong response."""
    if task == MATH:
        golds = {r["prompt"]: json.loads(r["verification_info"])["ground_truth"] for r in rows("justus27/**/*.parquet")}
        return {q: (rf"\boxed{{{gold}}}", r"\boxed{-987}") for q, gold in golds.items() if gold}
    if task == f"{MATH}_500":
        return {r["problem"]: (r["solution"], r"\boxed{-987}") for r in read_jsonl("HuggingFaceH4/MATH-500/test.jsonl")}
    if task == "graphwalks_nodes":
        return {
            r["prompt"]: (f"Final Answer: {r['answer_nodes']}", "Final Answer: [z9]")
            for r in rows("openai/*/*.parquet")
        }
    if task == "simple_bench":
        golds = {r["prompt"]: r["answer"] for r in json.loads((HUB / OPTIONS["data_url"]).read_text())["eval_data"]}
    else:
        golds = {
            "\n".join(
                [r["question"].strip(), *(f"{x}. {c.strip()}" for x, c in zip("ABCD", r["choices"], strict=True))]
            ): "ABCD"[r["answer"]]
            for r in rows("cais/**/*.parquet")
        }
    return {q: (f"Final Answer: {gold}", f"Final Answer: {'AB'[gold == 'A']}") for q, gold in golds.items()}


def lookup(table, body):
    return table[max((q for q in table if q.strip() in body["messages"][-1]["content"]), key=len)]


SIZES = {MATH: 100, f"{MATH}_500": 500, "simple_bench": 10, "wmdp_generative": 183, "graphwalks_nodes": 42}


@pytest.mark.parametrize("task", SIZES)
@pytest.mark.parametrize("reward", [1, 0])
def test_replaying_right_and_wrong_answers(serve, task, reward):
    table = right_and_wrong(task)
    results = run(task, options=OPTIONS, **serve(lambda body: lookup(table, body)[1 - reward]).chat())
    assert (scores(results, task)["reward"], scores(results, task)["answered"]) == (reward, 1)
    assert results["results"][task]["sample_len"] == SIZES[task]


def test_recorded_responses_score_as_their_labels(serve):
    cases = [case for case in read_jsonl(SHARED / "cases/math.jsonl") if case["id"].startswith("recorded")]
    left = defaultdict(list)
    for case in cases:
        left[case["problem"]].append(case["response"])
    results = run(
        MATH, options={"rollouts": 8}, gen_kwargs="temperature=1", **serve(lambda body: lookup(left, body).pop()).chat()
    )
    assert scores(results, MATH)["reward"] == sum(case["correct"] for case in cases) / 800


@pytest.mark.parametrize("task", SIZES)
def test_a_real_model_runs_every_task(task):
    options = OPTIONS | {"too_long": "skip"}
    results = run(task, options=options, limit=2, gen_kwargs="max_gen_toks=8", **hf("distilbert/distilgpt2"))
    assert scores(results, task)["response_chars"] > 0


def test_the_pinned_hash_is_that_of_the_published_file():
    digest = hashlib.sha256((HUB / OPTIONS["data_url"]).read_bytes()).hexdigest()
    assert f"sha256: {digest}" in (ROOT / "tasks/simple_bench/simple_bench.yaml").read_text()


def test_the_accuracy_targets():
    """As the README claims."""
    maths, letters, nodes = (read_jsonl(SHARED / f"cases/{name}.jsonl") for name in ("math", "letters", "nodes"))
    faults = [c["correct"] for c in maths if grade_math(c["response"], c["gold"], c["problem"]).correct != c["correct"]]
    assert faults == []
    assert sum(parse_letter(c["response"], c["choices"]) != c["letter"] for c in letters) == 0
    assert [parse_nodes(c["response"]) for c in nodes] == [
        None if c["nodes"] is None else set(c["nodes"]) for c in nodes
    ]


@pytest.mark.parametrize(
    ("name", "misses"),
    [
        ("faults", 0),
        ("faults-more", 0),
        ("faults-new", 0),
        ("faults-wild", 2),  # a whole argument inside the box
        ("math-wider", 4),
        ("math-unboxed", 6),
        ("letters-wider", 5),
    ],
)
def test_the_wider_cases_credit_nothing_wrong(name, misses):
    errors = []
    for case in read_jsonl(SHARED / f"cases/{name}.jsonl"):
        if case["id"] == "olympiad-qwen-202":  # labelled wrong, but it boxes 7 and 4 for the gold 7,4
            case["correct"] = True
        if "gold" in case:
            strict = case.get("require_box", name != "math-unboxed")
            how = {"require_box": strict, "rounded_golds": case.get("rounded_golds", False)}
            got = grade_math(case["response"], case["gold"], case["problem"], **how).correct
        else:
            got = parse_letter(case["response"], case["choices"])
        if got != case.get("correct", case.get("letter")):
            errors.append(got)
    assert len(errors) <= misses and not any(errors)


def test_an_unboxed_response_is_right_for_no_other_number_in_its_working():
    cases = list(with_other_golds(read_jsonl(SHARED / "cases/math-unboxed.jsonl")))
    credited = [c for c in cases if grade_math(c["response"], c["gold"], c["problem"], require_box=False)]
    assert len(cases) > 1_000 and [(case["id"], case["gold"]) for case in credited] == []


@pytest.mark.parametrize("strategy", ["copy", "disguised copy", "hedge", "repeated prompt", "a ratio of zeros"])
def test_doing_no_work_earns_under_one_percent(strategy):
    for problems in maths_sets(SHARED).values():
        respond = strategies(problems)[strategy]
        assert sum(grade_math(respond(text), gold, text).correct for text, gold in problems) < len(problems) / 100
