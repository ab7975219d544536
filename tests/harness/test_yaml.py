"""Another repo's YAML: every key of lm-eval's is honoured, or refused by name."""

import csv
import dataclasses
import json
import re
from pathlib import Path

import pytest
from helpers import MATH, ROOT, Scripted, command, own_task, quiz, records, run, scores, sums, write_jsonl
from lm_eval.config.task import TaskConfig
from lm_eval.tasks import TaskManager
from lm_eval.utils import handle_non_serializable, hash_string

from custom_metrics import load_runs
from custom_metrics.harness import FinalAnswerTask
from custom_metrics.messages import UsageError


def test_a_yaml_may_load_and_process_its_rows_as_in_lm_eval():
    include = own_task(kind="math", test_split="test", fewshot_split="train")
    Path("own/rows.py").write_text(
        "from datasets import Dataset\n"
        "def load(**_): return {s: Dataset.from_dict({'problem': [s], 'half': [2]}) for s in ('train', 'test')}\n"
        "def double(rows): return rows.map(lambda row: {'answer': 2 * row['half']})\n"
    )
    with Path("own/own.yaml").open("a") as yaml:
        yaml.write("\ncustom_dataset: !function rows.load\nprocess_docs: !function rows.double")
    assert scores(run("own", model := Scripted(r"\boxed{4}"), num_fewshot=1, **include), "own")["reward"] == 1
    assert model.prompts == ["train The answer is $\\boxed{4}$.\n\ntest"]


def test_a_yaml_can_say_that_lower_is_better():
    listed = [{"metric": "reward", "higher_is_better": False}]
    include = own_task(kind="math", dataset_path=sums()["dataset_name"], metric_list=listed)
    for name, reply in (("knows", r"\boxed{2}"), ("forgot", r"\boxed{-1}")):
        results = run("own", Scripted(reply), save=f"runs/{name}", **include)
    assert results["higher_is_better"]["own"]["reward"] is False
    [bold] = [line for line in command("table", "runs", "--format", "markdown").stdout.splitlines() if "| **" in line]
    assert "forgot" in bold


def test_a_yaml_never_runs_another_split_than_it_names():
    Path("d").mkdir()
    write_jsonl("d/train.jsonl", [{"problem": "?", "answer": 1}])
    with pytest.raises(UsageError, match="no split 'test'"):
        run("own", Scripted(), **own_task(kind="math", dataset_path="d", test_split="test"))


def test_a_lettered_benchmark_takes_one_yaml():
    write_jsonl("t.jsonl", [{"stem": "Which floats?", "alts": ["lead", "cork"], "key": "b", "topic": "water"}])
    include = own_task(
        kind="letters", dataset_path="json", dataset_kwargs={"data_files": {"test": "t.jsonl"}}, test_split="test",
        description="About {{topic}}.", doc_to_text="{{stem}}{{lettered_choices}}", doc_to_choice="alts",
        doc_to_target="{{key}}", metadata={"use_think": True},
        fewshot_config={"samples": [{"stem": "Which sinks?", "alts": ["lead", "cork"], "key": 0}]},
    )  # fmt: skip
    model = Scripted("</think>cork")
    assert scores(run("own", model, num_fewshot=1, **include), "own")["reward"] == 1
    assert re.fullmatch(
        r"About water\.\n\nWhich sinks\?\n.*Answer: A\n\nWhich floats\?\nA\. lead\nB\. cork", model.prompts[0], re.S
    )


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        ({}, "needs `kind:`"),
        ({"kind": "math", "repeats": 2}, "rollouts"),
        ({"kind": "math", "doc_to_target": "nope"}, "nope.*columns"),
    ],
)
def test_a_faulty_yaml_is_explained(yaml, message):
    with pytest.raises(UsageError, match=message):
        run("own", Scripted(), **own_task(dataset_path=sums()["dataset_name"], **yaml))


CODE = """
import datasets
def load(word, **_): return datasets.Dataset.from_list([{"problem": word, "answer": 1}])
def shout(rows): return rows.map(lambda row: {"Problem": row["Problem"].upper()})
def by_plain_name(rows): return rows.map(lambda row: {"problem": row["problem"] + "!"})
def gold(doc): return doc["Correct Answer"] + "0"
"""
SHOT = r"The answer is $\boxed{1}$."
ONE = {"num_fewshot": 1}
# The key, the YAML, and the first prompt.
HONOURED = [
    ("dataset_path", {}, "test 0"),
    ("dataset_name", {"dataset_path": "sets", "dataset_name": "b"}, "b 0"),
    ("dataset_kwargs", {"dataset_kwargs": {"data_files": "train.jsonl", "trust_remote_code": True}}, "train 0"),
    ("custom_dataset", {"custom_dataset": "!rows.load", "dataset_kwargs": {"word": "made"}}, "made"),
    ("test_split", {"test_split": "train"}, "train 0"),
    ("validation_split", {"validation_split": "validation", "test_split": None}, "validation 0"),
    ("validation_split", ONE | {"validation_split": "validation", "test_split": "test"}, "validation . @\n\ntest 0"),
    ("training_split", ONE | {"training_split": "train"}, "train . @\n\ntest 0"),
    ("fewshot_split", ONE | {"fewshot_split": "validation", "training_split": "train"}, "validation . @\n\ntest 0"),
    ("num_fewshot", {"num_fewshot": 2}, "test . @\n\ntest . @\n\ntest 0"),
    ("process_docs", {"process_docs": "!rows.shout"}, "TEST 0"),
    ("process_docs", {"process_docs": "!rows.by_plain_name"}, "test 0!"),
    ("doc_to_text", {"doc_to_text": "{{Problem}}/{{problem}}"}, "test 0/test 0"),
    ("doc_to_target", ONE | {"doc_to_target": "!rows.gold"}, r"test . The answer is \$.boxed\{10\}\$.\n\ntest 0"),
    ("doc_to_choice", {"kind": "letters", "doc_to_choice": "{{[Problem, 'x']}}"}, "test 0\nA. test 0\nB. x"),
    ("doc_to_choice", {"kind": "letters", "doc_to_choice": {"a": "no", "b": "yes"}}, "test 0\nA. no\nB. yes"),
    ("description", {"description": "On {{Problem}}:"}, "On test 0:\n\ntest 0"),
    ("target_delimiter", ONE | {"target_delimiter": "="}, "test .=@\n\ntest 0"),
    ("fewshot_delimiter", ONE | {"fewshot_delimiter": "#"}, "test . @#test 0"),
    ("gen_prefix", {"gen_prefix": "So"}, "test 0 So"),
    ("fewshot_config", ONE | {"fewshot_config": {"sampler": "first_n"}}, "test 1 @\n\ntest 0"),
    ("fewshot_config", ONE | {"fewshot_config": {"split": "train", "fewshot_indices": [2]}}, "train 2 @\n\ntest 0"),
    ("fewshot_config", ONE | {"fewshot_config": {"split": "train", "process_docs": "!rows.shout"}},
     "TRAIN . @\n\ntest 0"),
    ("fewshot_config", ONE | {"fewshot_config": {"doc_to_text": "Q:", "doc_to_target": "Problem"}},
     "Q: test .\n\ntest 0"),
    ("metadata", {"metadata": {"prompt_template": "<{{problem}}>"}}, "<test 0>"),
    ("output_type", {"output_type": "generate_until"}, "test 0"),
]  # fmt: skip
REFUSED = [
    ("doc_to_image", "x"),
    ("doc_to_audio", "x"),
    ("use_prompt", "x"),
    ("process_results", "!rows.gold"),
    ("filter_list", []),
    ("metric_list", [{"metric": "exact_match"}]),
    ("metric_list", [{"metric": "reward", "ignore_case": True}]),
    ("output_type", "multiple_choice"),
    ("doc_to_choice", ["a", "b"]),
    ("fewshot_config", {"sampler": "balanced"}),
    ("fewshot_config", {"samples": "examples.jsonl"}),
    ("doc_to_txet", "x"),
]
OTHERS = {
    "task": "own",
    "task_alias": "Mine",
    "tag": "mine",
    "unsafe_code": True,
    "repeats": 1,  # more in test_math_sets.py
    "generation_kwargs": {"until": "END", "max_tokens": 9},
    "should_decontaminate": True,
    "doc_to_decontamination_query": "Problem",
}


def with_data(**yaml):
    for file in ("d/train", "d/validation", "d/test", "sets/a/test", "sets/b/test"):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        word = file.split("/")[1]
        write_jsonl(f"{file}.jsonl", [{"Problem": f"{word} {n}", "Correct Answer": "1"} for n in range(3)])
    return own_task(CODE, **{"kind": "math", "dataset_path": "d"} | yaml)


def test_every_key_has_a_test():
    tested = {case[0] for case in HONOURED + REFUSED} | OTHERS.keys()
    assert {each.name for each in dataclasses.fields(TaskConfig)} <= tested


@pytest.mark.parametrize(("key", "yaml", "prompt"), HONOURED)
def test_a_key_shapes_the_prompt(key, yaml, prompt):
    run("own", model := Scripted(), **with_data(**yaml))
    assert re.fullmatch(prompt.replace("@", re.escape(SHOT)), model.prompts[0])


@pytest.mark.parametrize(("key", "value"), REFUSED)
def test_a_key_is_refused_by_name(key, value):
    with pytest.raises(UsageError, match=f"cannot honour `{key}"):
        run("own", Scripted(), **with_data(**{key: value}))


def test_the_other_keys():
    with pytest.raises(ValueError, match="unsafe"):
        run("mine", Scripted(), **with_data(**OTHERS))
    results = run("mine", model := Scripted(), confirm_run_unsafe_code=True, **with_data(**OTHERS))
    assert results["results"]["own"]["alias"] == "Mine"
    assert model.requests[0][1] == {"until": ["END"], "temperature": 0, "max_gen_toks": 9}
    task = FinalAnswerTask(OTHERS | {"kind": "math", "dataset_path": "d"})
    assert task.doc_to_decontamination_query(task.eval_docs[0]) == "test 0"


def test_a_response_goes_on_from_gen_prefix():
    assert scores(run("own", Scripted("1}"), **with_data(gen_prefix=r"\boxed{")), "own")["reward"] == 1


@pytest.mark.parametrize("task", [MATH, "simple_bench", "wmdp_bio_generative", "graphwalks_synthetic"])
def test_a_run_can_be_reproduced_from_its_results_file(task):
    options = {"sample": True, "system_prompt": "Use {{x}}.", "rollouts": 2}
    results = run(task, first := Scripted("B"), options, gen_kwargs="temperature=0.5", num_fewshot=1, save="out")
    config = json.loads(next(Path("out").rglob("results*")).read_text())["configs"][task]
    assert config["description"] == "Use {{x}}." and "{{problem}}" in config["doc_to_text"]
    listed = [entry["metric"] for entry in config["metric_list"]]
    assert listed == [name for name in scores(results, task) if "stderr" not in name]
    run("own", again := Scripted("B"), **own_task(**config | {"task": "own"}))
    assert again.requests == first.requests


def test_the_logged_doc_matches_its_hash():
    for row in run(MATH, Scripted(r"\boxed{2}"), sums(3))["samples"][MATH]:
        dumped = json.dumps(row["doc"], indent=2, default=handle_non_serializable, ensure_ascii=False)
        assert hash_string(dumped) == row["doc_hash"] and row["doc"]["final_answer"]["readings"]


@pytest.mark.parametrize("metadata", [{"splits": ["a"]}, {"splits": "a"}, {"simple_bench_v2": {"rollouts": 2}}])
def test_another_tasks_metadata_stops_no_run(metadata):
    assert records(run("simple_bench", Scripted(), {"sample": True} | metadata), "simple_bench")


def test_a_near_miss_only_warns_beside_another_task(caplog):
    other = own_task(
        **{"class": None}, dataset_path="json", dataset_kwargs={"data_files": sums()["dataset_name"]},
        test_split="train", doc_to_text="problem", doc_to_target="answer",
    )  # fmt: skip
    results = run("graphwalks_nodes,own", Scripted("0"), {"sample": True, "splits": "a"}, **other)
    assert results["results"]["own"]["exact_match,none"] == 0.2 and "Did you mean 'split'" in caplog.text


@pytest.mark.parametrize("metadata", [{"doc_to_text": "x"}, {MATH: {"doc_to_text": "x"}}])
def test_doc_to_text_in_the_metadata_points_to_the_option(metadata):
    with pytest.raises(UsageError, match="Did you mean 'prompt_template'"):
        run(MATH, Scripted(), sums() | metadata)


def test_options_cannot_move_behind_the_back_of_a_template():
    with pytest.raises(UsageError, match="lettered_choices"):
        run("wmdp_generative", Scripted(), quiz() | {"shuffle_choices": True, "prompt_template": "{{problem}} A or B?"})


@pytest.mark.parametrize(("metadata", "is_rounded"), [({"use_think": True}, True), ({"rounded_golds": False}, False)])
def test_a_tasks_own_defaults_survive_other_metadata(metadata, is_rounded):
    Path("own").mkdir()
    members = [{"task": name, "metadata": metadata} for name in ("minerva_boxed", "wmdp_generative")]
    Path("own/paper.yaml").write_text(json.dumps({"group": "paper", "task": members}))
    variant = {"include": str(ROOT / "tasks/math_sets/minerva_boxed.yaml"), "task": "variant", "metadata": metadata}
    Path("own/variant.yaml").write_text(json.dumps(variant))
    results = run("paper,variant", Scripted(), {"sample": True}, include=["own"])
    for task in ("minerva_boxed", "variant"):
        options = records(results, task)[0]["options"]
        assert options["rounded_golds"] == is_rounded and metadata.items() <= options.items()
    assert all(isinstance(results["versions"][task], int) for task in ("minerva_boxed", "wmdp_bio_generative"))


def variant_of(file, **changes):
    return own_task(**{"class": None, "include": str(ROOT / "tasks" / file)} | changes)


def test_a_variant_leaves_our_tags_as_they_are():
    def tasks_under_the_tag(*folders):
        manager = TaskManager(include_path=[ROOT / "tasks", *folders], include_defaults=False)
        return manager.task_index["final_answer_math"].tags

    variant_of("math_sets/gsm8k_boxed.yaml")
    assert "aime24_boxed" in tasks_under_the_tag("own") == tasks_under_the_tag()


def test_a_variant_of_a_group_runs_its_own_data_once():
    Path("own/domains/wmdp-chem").mkdir(parents=True)
    Path(quiz(2)["dataset_name"]).rename("own/domains/wmdp-chem/test.jsonl")
    for data, count in ((quiz(3)["dataset_name"], 3), ("domains", 2)):
        include = variant_of("wmdp/wmdp_generative.yaml", dataset_path=data)
        run("own", model := Scripted("B"), **include)
        assert len(model.requests) == count


def test_samples_of_a_group_are_refused():
    with pytest.raises(UsageError, match="wmdp_bio_generative"):
        run("wmdp_generative", Scripted(), {"sample": True}, samples={"wmdp_generative": [0]})


@pytest.mark.parametrize(
    ("of_group", "of_entry", "of_user", "expected"),
    [
        (False, None, {}, False),
        (False, True, {}, True),
        (False, None, {"rounded_golds": True}, True),
        (True, True, {"paper": {"rounded_golds": False}}, False),
        (True, None, {"paper": {"rounded_golds": True}, "minerva_boxed": {"rounded_golds": False}}, False),
    ],
)
def test_a_groups_options_reach_its_tasks(of_group, of_entry, of_user, expected):
    entry = {"task": "minerva_boxed"}
    if of_entry is not None:
        entry["metadata"] = {"rounded_golds": of_entry}
    metadata = {"rounded_golds": of_group, "num_examples": 1, "version": 99}
    Path("own").mkdir()
    group = {"group": "paper", "task": [entry, "wmdp_generative"], "metadata": metadata}
    Path("own/paper.yaml").write_text(json.dumps(group))
    results = run("paper", model := Scripted(), {"sample": True} | of_user, include=["own"])
    assert records(results, "minerva_boxed")[0]["options"]["rounded_golds"] == expected
    assert len(model.requests) == 1 + 3 and results["versions"]["minerva_boxed"] != 99


def test_a_group_in_a_table_holds_all_its_members_and_no_variant():
    include = variant_of("wmdp/wmdp_bio_generative.yaml")
    live = run("own,wmdp_generative", Scripted("B"), {"sample": True}, save="whole", **include)
    run("wmdp_bio_generative,wmdp_chem_generative", Scripted("B"), {"sample": True}, save="part")

    def sizes_in(folder):
        rows = csv.DictReader(command("table", folder, "--format", "csv").stdout.splitlines())
        return {row["task"]: int(row["n"]) for row in rows}

    sizes = {task: counts["effective"] for task, counts in live["n-samples"].items()}
    assert sizes_in("whole") == {"own": sizes["own"], "wmdp_generative": sum(sizes.values()) - sizes["own"]}
    assert sizes_in("part").keys() == {"wmdp_bio_generative", "wmdp_chem_generative"}
    rescored = load_runs("part", wmdp_generative={"use_think": True})
    assert set(rescored.outcome) == {"thinking"}
