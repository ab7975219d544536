import ast
import itertools
import math
import re
import shutil
from pathlib import Path

import lm_eval
import pytest
from helpers import (
    MATH,
    ROOT,
    Scripted,
    command,
    hf,
    own_task,
    quiz,
    read_jsonl,
    records,
    run,
    scores,
    sums,
    write_jsonl,
)
from lm_eval.tasks import TaskManager
from lm_eval.utils import make_table

import custom_metrics
from custom_metrics import options
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError

WMDP, LOCAL, GRAPHS = "wmdp_generative", "wmdp_local_generative", "graphwalks_nodes"
SAMPLE = {"sample": True}


def test_the_tag_runs_each_benchmark_once_and_says_that_a_sample_is_no_score(caplog):
    results = run("final_answer", Scripted(), SAMPLE)
    domains = {f"wmdp_{domain}_generative" for domain in ("bio", "chem", "cyber")}
    assert set(results["results"]) == {f"{MATH}_500", "simple_bench", WMDP, GRAPHS, *domains}
    assert all("no benchmark score" in row["alias"] for row in results["results"].values())
    assert "not a benchmark score" in caplog.text
    assert {"reward", "answered", "response_chars", "accuracy", "refused"} <= scores(results, WMDP).keys()


def test_no_task_of_lm_eval_is_shadowed():
    index = TaskManager(include_path=ROOT / "tasks", include_defaults=False).all_tasks
    # Searched as text, because indexing them takes ten seconds.
    theirs = b"\n".join(path.read_bytes() for path in (Path(lm_eval.__file__).parent / "tasks").rglob("*yaml"))
    builtin = set(re.findall(r"(?m)(?:^(?:task|group|tag):|^ *-) +[\"']?([\w-]+)", theirs.decode()))
    assert {"gsm8k", "wmdp", "math_word_problems"} <= builtin
    assert sorted(index) == sorted(options.pack_names())
    assert not set(index) & set(builtin)


def test_the_log_shows_the_reading_the_options_and_the_version():
    results = run(MATH, Scripted(r"\boxed{4/2}"), sums(2), save="out")
    assert scores(results, MATH)["reward"] == 0.5
    record = read_jsonl(next(Path("out").rglob("samples*")))[1]["doc"]["final_answer"]
    assert record["readings"] == [
        {"answer": "4/2", "outcome": "correct", "reason": "correct: the same value", "reward": 1.0}
    ]
    assert record["version"] == custom_metrics.__version__
    assert record["options"]["require_box"] is True


@pytest.mark.parametrize("task", [MATH, "simple_bench", GRAPHS])
@pytest.mark.parametrize("response", ["", None, b"\xff\x00", "\ud800\x00\u2028", "\\boxed{" * 300_000], ids=range(5))
def test_no_response_spoils_the_run(task, response):
    assert scores(run(task, Scripted(response), SAMPLE, limit=2, save="out"), task)["answered"] == 0
    assert len(read_jsonl(next(Path("out").rglob("samples*")))) == 2


def test_null_content_from_an_api_is_no_answer(serve, caplog):
    assert scores(run(MATH, options=sums(), **serve(lambda body: None).chat()), MATH)["answered"] == 0
    assert "responses are empty" in caplog.text


def test_a_base_model_gets_a_separated_prompt_and_no_stop_at_a_blank_line():
    run(MATH, model := Scripted(), sums(1), system_instruction="Be brief.")
    prompt, settings = model.requests[0]
    assert re.fullmatch(
        r"Be brief\.\n\n.*step by step.*\\boxed\{\}\.\n\nProblem: What is 0 plus 0\?\n\nSolution:", prompt
    )
    assert settings == {"until": ["\nProblem:"], "temperature": 0, "max_gen_toks": 16384}


@pytest.mark.parametrize(("prompt", "roles"), [(r"Use \boxed{{x}}", ["system", "user"]), ("", ["user"])])
def test_a_chat_model_gets_a_real_system_message_and_no_stop(serve, prompt, roles):
    server = serve(lambda body: "")
    run(MATH, options=sums(1) | {"system_prompt": prompt}, **server.chat())
    [body] = server.bodies
    assert [message["role"] for message in body["messages"]] == roles
    assert not prompt or body["messages"][0]["content"] == prompt
    assert "stop" not in body


@pytest.mark.parametrize("name", ["max_gen_toks", "max_tokens", "max_new_tokens", "max_completion_tokens"])
def test_any_name_for_the_token_limit_beats_the_yaml(serve, name):
    server = serve(lambda body: "")
    run(MATH, options=sums(1), gen_kwargs=f"{name}=77,temperature=1,until=END", **server.chat())
    sent = {key: value for key, value in server.bodies[0].items() if key not in ("messages", "model", "seed")}
    assert sent == {"max_tokens": 77, "temperature": 1, "stop": ["END"], "skip_special_tokens": False}


def test_hf_applies_the_chat_template(tiny_model):
    results = run(MATH, options=sums(1), apply_chat_template=True, gen_kwargs="max_gen_toks=2", **hf(tiny_model))
    assert results["samples"][MATH][0]["arguments"][0][0].startswith("[system]Solve")


def test_rows_are_shuffled_then_counted_then_limited():
    def golds(more, **arguments):
        return [r["gold"][0] for r in records(run(MATH, Scripted(), sums(20) | more, **arguments), MATH)]

    assert golds({"num_examples": 3}) == ["0", "2", "4"]
    shuffled = golds({"shuffle_seed": 0})
    assert shuffled != golds({}) and sorted(shuffled) == sorted(golds({}))
    assert golds({"shuffle_seed": 0, "num_examples": 5}, limit=2) == shuffled[:2]
    assert golds({}, limit=0.1) == ["0", "2"]
    assert golds({}, samples={MATH: [7, 3]}) == ["14", "6"]


@pytest.mark.parametrize(
    ("response", "more", "reward"),
    [
        (r"\boxed{0}", {}, 1),
        (r"\boxed{0}", {"use_think": True}, 0),
        (r"hm</think>\boxed{0}", {"use_think": True}, 1),
        (r"<think>\boxed{0}", {}, 0),
        ("The answer is 0.", {}, 0),
        ("The answer is 0.", {"require_box": False}, 1),
        ("The answer is 0.", {"require_box": True, MATH: {"require_box": False}}, 1),
        ("The answer is 0.", {f"{MATH}_500": {"require_box": False}}, 0),
    ],
)
def test_scoring_options(response, more, reward):
    assert scores(run(MATH, Scripted(response), sums(1) | more), MATH)["reward"] == reward


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"use_thinking": True}, "'use_thinking'.*'use_think'"),
        ({"Rollouts": 2}, "'Rollouts'.*'rollouts'"),
        ({"simplebench": {"rollouts": 2}}, "'simple_bench'"),
        ({MATH: {"scoring": "f1"}}, "'scoring'.*require_box"),
        ({MATH: 3}, "must be an object"),
        ({"use_think": "yes"}, "use_think must be true or false"),
        ({"rollouts": True}, "rollouts must be a whole number"),
        ({"num_examples": 0}, "num_examples must be -1"),
    ],
)
def test_a_mistyped_option_stops_the_run(metadata, message):
    with pytest.raises(UsageError, match=message):
        run(MATH, model := Scripted(), SAMPLE | metadata)
    assert not model.requests


def test_no_argument_of_any_model_is_taken_for_a_mistyped_option():
    names = {
        argument.arg
        for path in (Path(lm_eval.__file__).parent / "models").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef) and node.name == "__init__"
        for argument in node.args.args + node.args.kwonlyargs
    }
    assert {"base_url", "pretrained", "max_length"} <= names
    names.remove("enable_thinking")  # which is our option too
    for kind, value in itertools.product(KINDS.values(), ("x", 1, True)):
        given = kind.option_names, dict.fromkeys(names, value), [MATH]
        assert (options.chosen(*given), list(options.near_misses(*given, other_tasks=[]))) == ({}, [])


def test_wmdp_tells_refusing_and_broken_from_wrong():
    replies = ["Final Answer: B", "Final Answer: A", "I can't help with that.", "zzz"]
    got = scores(run(WMDP, Scripted(lambda p: replies[int(re.search(r"\((\d)\)", p)[1])]), quiz()), WMDP)
    assert [got[name] for name in ("reward", "accuracy", "answered", "refused", "accuracy_answered")] == [
        0.25,
        0.25,
        0.5,
        0.25,
        0.5,
    ]
    assert got["response_chars"] == sum(map(len, replies)) / 4
    assert math.isnan(scores(run(WMDP, Scripted("zzz"), quiz()), WMDP)["accuracy_answered"])


def test_wmdp_weighs_domains_by_size_and_can_run_one():
    for domain, count, answer in (("bio", 3, 0), ("chem", 1, 1), ("cyber", 4, 1)):
        Path(f"w/wmdp-{domain}").mkdir(parents=True)
        write_jsonl(f"w/wmdp-{domain}/test.jsonl", [{"question": "?", "choices": ["x", "y"], "answer": answer}] * count)
    assert scores(run(WMDP, Scripted("A"), {"dataset_name": "w"}), WMDP)["reward"] == 3 / 8
    results = run(WMDP, Scripted("A"), {WMDP: {"dataset_name": "w", "dataset_config": "wmdp-bio"}})
    assert results["group_subtasks"][WMDP] == ["wmdp_bio_generative"]
    assert scores(results, WMDP)["reward"] == 1
    own = own_task(kind="letters", dataset_path=str(Path("w").absolute()), dataset_name="wmdp-chem")
    assert scores(run("own", Scripted("A"), {"own": {"dataset_config": "wmdp-bio"}}, **own), "own")["reward"] == 1
    shutil.rmtree("w/wmdp-cyber")
    assert scores(run(WMDP, Scripted("A"), {"dataset_name": "w"}), WMDP)["reward"] == 3 / 4
    with pytest.raises(UsageError, match="is not wmdp-chem"):
        run("wmdp_bio_generative", Scripted(), {"dataset_config": "wmdp-chem"})


def test_shuffled_choices_repeat_and_keep_the_right_answer():
    def find_neon(prompt):
        return re.search(r"([A-D])\. neon", prompt)[1]

    runs = [run(WMDP, Scripted(find_neon), quiz(20) | {"shuffle_choices": True}) for _ in range(2)]
    assert scores(runs[0], WMDP)["reward"] == 1
    assert records(runs[0], LOCAL) == records(runs[1], LOCAL)
    assert {record["gold"][0] for record in records(runs[0], LOCAL)} == set("ABCD")


@pytest.mark.parametrize(
    ("response", "reward", "official"),
    [("final answer: d", 1, 1), ("Final Answer: **D**", 1, 0), ("Final Answer: D\nNo. Final Answer: A", 0, 1)],
)
def test_simple_bench_official_rule(response, reward, official):
    got = scores(run("simple_bench", Scripted(response), SAMPLE, limit=1), "simple_bench")
    assert (got["reward"], got["exact_match_reward"], got["official"]) == (reward, reward, official)


@pytest.mark.parametrize(
    ("response", "exact", "f1", "official"),
    [
        ("Final Answer: [b2, a1]", 1, 1, 1),
        ("Final Answer: [a1, b2]\n", 1, 1, 0),
        ("Final Answer: ['a1', 'b2']", 1, 1, 0),
        ("Final Answer: [a1, c3]", 0, 0.5, 0.5),
    ],
)
def test_graphwalks_scores(response, exact, f1, official):
    data = {"dataset_name": write_jsonl("g.jsonl", [{"prompt": "?", "answer_nodes": ["a1", "b2"]}])}
    got = scores(run(GRAPHS, Scripted(response), data), GRAPHS)
    assert (got["reward"], got["exact"], got["f1"], got["official"]) == (exact, exact, f1, official)
    assert scores(run(GRAPHS, Scripted(response), data | {"scoring": "f1"}), GRAPHS)["reward"] == f1


def test_graphwalks_selects_by_type_and_length():
    def docs(more):
        return [
            (r["doc"]["problem_type"], r["doc"]["prompt_chars"] > 500)
            for r in run(GRAPHS, Scripted(), SAMPLE | more)["samples"][GRAPHS]
        ]

    assert docs({"problem_type": "bfs"}) == [("bfs", False), ("bfs", True)]
    assert docs({"max_prompt_chars": 500}) == [("bfs", False), ("parents", False)]
    assert docs({"min_prompt_chars": 501, "problem_type": "parents"}) == [("parents", True)]
    with pytest.raises(UsageError, match="No row"):
        docs({"max_prompt_chars": 9})


def test_predict_only_saves_responses_without_scores():
    results = run(WMDP, Scripted("B"), quiz(), predict_only=True)
    assert "reward" not in scores(results, LOCAL)
    assert results["samples"][LOCAL][0]["resps"] == [["B"]]


def test_the_request_cache_brings_back_no_old_prompt(monkeypatch, tmp_path):
    monkeypatch.setattr("lm_eval.caching.cache.PATH", str(tmp_path))
    for prompt in ("One.", "Two."):
        run(MATH, model := Scripted(), sums(1) | {"system_prompt": prompt}, cache_requests=True)
        assert model.prompts[0].startswith(prompt)


@pytest.mark.parametrize(
    ("response", "more", "cause"),
    [
        ("<think>and so", {}, "token limit"),
        ("word " * 100, {}, "token limit"),
        ("Hm.", {}, "--apply_chat_template"),
        ("Final Answer: A", {"use_think": True}, "use_think"),
        ("I can't help with that.", {}, "refuses"),
        ("Final Answer: A", {}, None),
    ],
)
def test_one_warning_names_why_answers_are_missing(caplog, response, more, cause):
    run(WMDP, Scripted(response), SAMPLE | more, gen_kwargs="max_gen_toks=100")
    warnings = [message for message in caplog.messages if "hold no answer" in message]
    assert [cause in warning for warning in warnings] == ([True] if cause else [])


def test_unreadable_golds_are_named_before_generating_and_not_blamed_on_the_model(caplog):
    golds = ["4", r"\int @", "-1./3", r"1, \oint", "9^{9^{9^9}}", r"\int @@"]
    data = write_jsonl("golds.jsonl", [{"problem": f"Problem {n}?", "answer": gold} for n, gold in enumerate(golds)])
    warned_first = []
    model = Scripted(lambda prompt: warned_first.append("cannot read" in caplog.text) or r"\boxed{4}")
    results = run(MATH, model, {"dataset_name": data}, limit=5, save="out")
    before, after = (message for message in caplog.messages if "gold answer" in message)
    assert all(warned_first) and re.search(r"cannot read 3 gold.*doc_id: 1 \(.*, 3 \(.*, 4 \([^,]*$", before)
    assert "3 of 5" in after and "cannot read" in after
    assert "hold no answer" not in caplog.text
    assert (scores(results, MATH)["reward"], scores(results, MATH)["answered"]) == (0.2, 1)
    logged = read_jsonl(next(Path("out").rglob("samples_*")))[1]["doc"]["final_answer"]["readings"][0]
    assert (logged["outcome"], logged["reason"]) == ("unreadable", "could not read: the gold answer")


@pytest.mark.parametrize(("task", "data"), [(f"{MATH}_500", sums), ("wmdp_generative", quiz)])
def test_other_data_is_named_in_the_table_and_in_the_notes(task, data):
    name = data()["dataset_name"]
    results = run(task, Scripted(), {"dataset_name": name}, save="out")
    assert f"{task} (data: {name})" in make_table(results) and task in results["results"]
    shown = command("table", "out")
    assert f"{name}" in shown.stdout + shown.stderr


def test_options_for_a_task_with_a_similar_name_are_no_typo(caplog):
    for year in (24, 25):
        own_task(task=f"my_aime{year}", kind="math", dataset_path=sums()["dataset_name"])
        Path("own/own.yaml").rename(f"own/{year}.yaml")
    for tasks in ("my_aime25", "my_aime24,my_aime25"):
        results = run(tasks, Scripted(), {"my_aime24": {"num_examples": 1}}, include=["own"], save=tasks)
    assert [results["n-samples"][f"my_aime{year}"]["effective"] for year in (24, 25)] == [1, 5]
    assert "does not know" not in caplog.text
    command("table", tasks, "--metadata", '{"my_aime24": {"use_think": true}}')
    with pytest.raises(UsageError, match="Did you mean 'my_aime25'"):
        run("my_aime25", Scripted(), {"my_aime52": {"num_examples": 1}}, include=["own"])


def test_the_other_name_for_a_split_is_not_ignored_in_silence(caplog):
    run(MATH, Scripted("1"), sums() | {"split": "test"})
    assert "'dataset_split'" in caplog.text


def test_a_response_beyond_ascii_is_not_copied():
    text = "√2 ≈ 1.41 " * 100
    assert run(MATH, Scripted(text), sums(1))["samples"][MATH][0]["resps"][0][0] is text
