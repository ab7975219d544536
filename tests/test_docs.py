"""The manual's commands run, and its examples give what they say."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import datasets
import pytest
import transformers
from helpers import MATH, ROOT, Scripted, command, completion, run, sums
from lm_eval.__main__ import cli_evaluate
from lm_eval.tasks import manager

from custom_metrics.options import EVERY_OPTION

PAGES = [path for pattern in ("*.md", "docs/*.md", "tasks/*/README.md") for path in sorted(ROOT.glob(pattern))]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = [shlex.split(line, comments=True) for line in lines]
    return [each for each in words if each and each[0] not in ("pip", "make")]  # .ci/run does those


@pytest.fixture(scope="module")
def model(tiny_model, tmp_path_factory):
    """With room for a prompt of GraphWalks."""
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("manual") / "model")
    config = transformers.AutoConfig.from_pretrained(folder, n_positions=8192)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


def scaled_down(words, model, server):
    """The same command with a tiny model, few tokens and rows, and the pack's samples in place of downloads."""

    def value_of(flag, default):
        return words[words.index(flag) + 1] if flag in words else default

    is_served = "base_url" in value_of("--model_args", "")
    options = json.loads(value_of("--metadata", "{}"))
    if "dataset_name" not in options and value_of("--tasks", "") != "my_sums":
        options["sample"] = True
    changes = {"--metadata": json.dumps(options)}
    if is_served:
        changes["--model_args"] = value_of("--model_args", "").replace("http://127.0.0.1:8000/v1", server.url)
    else:
        changes |= {"--model": "hf", "--model_args": f"pretrained={model}", "--device": "cpu"}
    settings = re.sub(r"max_gen_toks=\d+", "", value_of("--gen_kwargs", ""))
    changes["--gen_kwargs"] = f"{settings},max_gen_toks=2".lstrip(",")
    if "--samples" not in words:
        changes["--limit"] = "2"
    for flag, value in changes.items():
        if flag in words:
            words[words.index(flag) + 1] = value
        else:
            words += [flag, value]
    return words


def school_quiz(path=None, name=None, split=None, **_):
    """In place of the data of lm-eval's own wmdp and mmlu."""
    rows = [{"question": f"{name} {n}?", "choices": list("wxyz"), "answer": n} for n in range(2)]
    return dict.fromkeys(["test", "dev"], datasets.Dataset.from_list(rows))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_run(page, model, serve, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    for folder in ("results/demo", "runs/base", "runs/tuned/seed-0", "runs/tuned/seed-1"):
        run(MATH, Scripted(r"\boxed{2}"), sums(), save=folder)
    for step in (50, 100):
        run(MATH, Scripted(r"\boxed{2}"), sums(), save=f"checkpoints/step-{step}")
    server = serve(lambda body: completion(r"\boxed{2}"))
    monkeypatch.setattr(datasets, "load_dataset", school_quiz)
    monkeypatch.setattr("lm_eval.__main__.setup_logging", lambda: None)
    # Indexing all of lm-eval's own tasks would take seconds for each command.
    for folder in ("wmdp", "mmlu/default"):
        shutil.copytree(Path(manager.__file__).parent / folder, Path("own_tasks", folder))
    monkeypatch.setattr(manager, "__file__", str(Path("own_tasks/manager.py").absolute()))
    for words in commands(page):
        if words[0] == "lm_eval":
            monkeypatch.setattr(sys, "argv", scaled_down(words, model, server))
            cli_evaluate()
            assert "|reward " in capsys.readouterr().out
        else:
            assert words[0] == "final-answer"
            done = command(*words[1:])
            assert done.stdout or Path(words[words.index("-o") + 1]).exists()


@pytest.mark.parametrize(("page", "count"), [("docs/grading.md", 5), ("docs/extending.md", 3)])
def test_the_python_examples_give_what_they_say(page, count):
    code, names = blocks(page, "python")[0], {}
    exec(code, names)
    examples = re.findall(r"^(\w+\(.*)  # (.*)$", code, re.M)
    assert len(examples) == count
    assert [repr(eval(call, names)) for call, _ in examples] == [shown for _, shown in examples]


def test_the_yaml_in_the_docs_is_the_tested_example():
    assert set(blocks("docs/extending.md", "yaml")) <= set(map(text, ROOT.glob("examples/*/*.yaml")))
    assert blocks("README.md", "yaml") == [text("examples/own_task/my_sums.yaml")]


def test_every_option_is_documented():
    assert [name for name in EVERY_OPTION if f"`{name}`" not in text("docs/tasks.md")] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            headings = re.findall(r"^#+ (.*)", text(target), re.M) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page, anchor)
