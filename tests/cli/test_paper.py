"""From a base model and several seeds to a paper's table."""

import itertools
import re
import shutil
from pathlib import Path

import pytest
from helpers import MATH, Scripted, command, command_json, number_in, run, sums, write_jsonl

AIME, GSM = "aime24_boxed", "gsm8k_boxed"


def knows(count):
    return Scripted(lambda prompt: rf"\boxed{{{2 * number_in(prompt) if number_in(prompt) < count else -1}}}")


def save(folder, known, tasks=f"{AIME},{GSM}", **arguments):
    arguments = {"model_args": {"pretrained": "m"}} | arguments
    run(tasks, knows(known), sums(40) | {AIME: {"rollouts": 4}}, save=folder, **arguments)


@pytest.fixture
def study():
    save("runs/base", 4)
    for seed, known in enumerate([28, 30, 32]):
        save(f"runs/tuned/seed-{seed}", known)


def cells(*arguments):
    return {(cell["run"], cell["task"]): cell for cell in command_json("table", *arguments)["cells"]}


def test_the_goal(study):
    latex = command("table", "runs", "--pool-seeds", "--average", "--format", "latex").stdout
    header, base, tuned = (
        re.split(r" +& ", line.removesuffix(r"\\").strip()) for line in latex.splitlines() if " & " in line
    )
    assert header == ["run", r"aime24\_boxed (avg@4)", r"gsm8k\_boxed", "average"]
    assert [cell.split()[0] for cell in base] == ["base", "10.0", "10.0", "10.0"]
    assert [cell.split()[0] for cell in tuned] == ["tuned", *[r"\textbf{75.0}"] * 3]
    assert "% Note: tuned pools 3 seeds" in latex


def test_the_seeds_widen_the_interval_and_the_verdict_says_what_it_covers():
    for name, known in {"base": 100, "tuned_s1": 100, "tuned_s2": 140, "tuned_s3": 180}.items():
        write_jsonl(
            f"{name}.jsonl", [{"id": n, "gold": 1, "response": rf"\boxed{{{int(n < known)}}}"} for n in range(400)]
        )
    [alone] = command_json("compare", "base.jsonl", "tuned_s2.jsonl")["comparisons"]
    [pooled] = command_json("compare", *sorted(Path().glob("*.jsonl")), "--pool-seeds")["comparisons"]
    assert alone["difference"] == pytest.approx(pooled["difference"]) and pooled["b"] == "tuned.jsonl"
    assert alone["told_apart"] and "these two checkpoints" in alone["verdict"]
    assert not pooled["told_apart"] and "B's 3 training seeds" in pooled["verdict"]
    assert "A has one" in pooled["verdict"]


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        (["a/seed-0", "a/seed_1", "b/Seed=7", "b/Seed=8"], ["a", "b"]),
        (["seed1/step-5", "seed2/step-5", "seed1/step-9"], ["step-5", "seed1/step-9"]),
        (["s1-7b-s1", "s1-7b-s2", "ds1", "ds2"], ["ds1", "ds2", "s1-7b"]),
        (["t/seed-0", "t/seed-1"], ["t"]),
        (["tunedSeed3", "tunedSeed4"], ["tuned"]),
        (["r_s100_seed0", "r_s100_seed1", "r_s200_seed0", "r_s200_seed1"], ["r_s100", "r_s200"]),
    ],
)
def test_which_runs_are_pooled(folders, names):
    run(MATH, Scripted(), sums(2), save="one")
    for folder in folders:
        shutil.copytree("one", f"runs/{folder}")
    assert [name for name, _ in cells("runs", "--pool-seeds")] == names


def test_seeds_pool_although_lm_eval_names_a_folder_after_each_checkpoint(serve):
    server = serve(lambda body: "")
    for folder, model in {"base": "org/base", "tuned/seed-0": "ckpt/a1f3", "tuned/seed-1": "ckpt/77c0"}.items():
        run(MATH, options=sums(2), save=f"runs/{folder}", **server.chat(model=model))
    assert [name for name, _ in cells("runs", "--pool-seeds")] == ["base", "tuned"]


@pytest.mark.parametrize(
    ("files", "label"),
    [(["seed1/step-500.jsonl", "seed2/step-500.jsonl"], "step-500.jsonl"), (["t/seed-1.jsonl", "t/seed-2.jsonl"], "t")],
)
def test_the_name_of_pooled_files(files, label):
    for file in ["base.jsonl", *files]:
        Path(file).parent.mkdir(exist_ok=True)
        write_jsonl(file, [{"id": 1, "gold": 1, "response": r"\boxed{1}"}])
    assert command_json("compare", "base.jsonl", *files, "--pool-seeds")["comparisons"][0]["b"] == label


def test_no_seed_counts_twice_or_in_two_versions(study):
    assert "given twice" in command("table", "runs", "runs/tuned/seed-0", "--pool-seeds", code=1).stderr
    save("runs/tuned/seed-0", 3, num_fewshot=1)
    assert "holds several runs" in command("table", "runs", "--pool-seeds", code=1).stderr


def test_linked_folders_are_read_once():
    save("elsewhere/a", 4, tasks=GSM)
    save("runs/b", 4, tasks=GSM)
    for link, target in {"a": "../elsewhere/a", "again": "../elsewhere/a", "alias": "b", "up": ".."}.items():
        Path("runs", link).symlink_to(target)
    assert [name for name, _ in cells("runs")] == ["a", "b"]


def test_a_file_of_verifiers_beside_logs_is_named():
    save("runs/a", 4, tasks=GSM)
    Path("runs/results.jsonl").write_text("anything")
    assert "runs/results.jsonl" in command("table", "runs").stdout


def test_an_average_needs_every_task_and_tasks_can_be_picked(study):
    save("runs/half", 20, tasks=GSM)
    save("runs/tuned/seed-3", 30, tasks=GSM)
    shown = command_json("table", "runs", "--pool-seeds", "--average")
    assert [cell["run"] for cell in shown["cells"] if cell["task"] == "average"] == ["base"]
    assert any("half, tuned: no average" in note for note in shown["notes"])
    assert cells("runs", "--pool-seeds", "--average", "--tasks", GSM)["half", "average"]["value"] == 0.5
    assert [task for _, task in cells("runs/base", "--tasks", f"{GSM},{AIME}")] == [GSM, AIME]
    assert "Choose from: aime24_boxed" in command("table", "runs", "--tasks", "aime", code=1).stderr


def test_a_tag_picks_those_of_its_tasks_that_ran(study):
    assert [task for _, task in cells("runs/base", "--tasks", "final_answer_math")] == [AIME, GSM]


def test_a_run_on_fewer_problems_is_never_the_best():
    for name, more in {"a": {}, "b": {}, "trial": {"limit": 3}}.items():
        save(f"runs/{name}", 4 if name == "a" else 8, **more)
    lines = command("table", "runs", "--average", "--format", "markdown").stdout.splitlines()
    assert [(line.count("**") // 2, line.count("3 of ") + line.count("6 of ")) for line in lines[2:5]] == [
        (0, 0),
        (3, 0),
        (0, 3),
    ]


def test_the_average_weighs_tasks_alike_and_is_surer_than_either():
    run(f"{AIME},{GSM}", knows(10), sums(40) | {AIME: {"rollouts": 1, "num_examples": 20}}, save="a")
    aime, gsm, mean = cells("a", "--average").values()
    assert (aime["value"], gsm["value"], mean["value"], mean["n"]) == (0.5, 0.25, 0.375, 60)
    assert mean["high"] - mean["low"] < min(each["high"] - each["low"] for each in (aime, gsm))


def test_a_task_that_ran_again_keeps_one_row():
    save("a", 4)
    save("a", 20, tasks=GSM)
    assert {task: cell["value"] for (_, task), cell in cells("a").items()} == {AIME: 0.1, GSM: 0.5}
    assert "ran again" in command("table", "a").stdout


@pytest.mark.parametrize(
    "other", [{"num_fewshot": 1}, {"gen_kwargs": "top_p=0.5"}, {"model_args": {"pretrained": "m", "revision": "b"}}]
)
def test_but_not_under_other_settings(other):
    save("a", 4, tasks=GSM)
    save("a", 4, tasks=GSM, **other)
    assert len(cells("a")) == 2


def test_two_models_in_a_folder_never_make_one_row():
    save("a", 4, tasks=GSM)
    save("a", 4, tasks=AIME, model_args={"pretrained": "m", "revision": "b"})
    assert len({name for name, _ in cells("a")}) == 2 and "is split into 2 runs" in command("table", "a").stdout


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_task_joins_the_full_run_and_not_a_trial_in_any_order(order):
    calls = [{"tasks": GSM, "limit": 3, "num_fewshot": 1}, {"tasks": GSM}, {"tasks": AIME, "gen_kwargs": "top_p=0.5"}]
    for at in order:
        save("a", 4, **calls[at])
    assert [cell["n"] for (_, task), cell in cells("a", "--average").items() if task == "average"] == [80]


def test_maj_at_any_k():
    data = write_jsonl("a.jsonl", [{"gold": 1, "response": [rf"\boxed{{{n}}}" for n in (1, 1, 1, 2, 2)]}])
    values = [command_json("table", data, "--metric", f"maj@{k}")["cells"][0]["value"] for k in range(1, 6)]
    assert values == pytest.approx([0.6, 0.6, 0.7, 0.7, 1])
    assert "needs 6 rollouts" in command("table", data, "--metric", "maj@6", code=1).stderr


def test_f1_and_exact_match_do_not_compete():
    for scoring in ("exact", "f1"):
        run("graphwalks_nodes", Scripted("Final Answer: []"), {"sample": True, "scoring": scoring}, save=scoring)
    printed = command("table", "exact", "f1", "--format", "markdown").stdout
    assert "**" not in printed and "exact match in exact; F1 in f1" in printed
    [row] = command_json("compare", "exact", "f1")["comparisons"]
    assert not row["told_apart"] and "different metrics" in row["verdict"]
    assert "**" in command("table", "exact", "f1", "--format", "markdown", "--metadata", '{"scoring": "f1"}').stdout
