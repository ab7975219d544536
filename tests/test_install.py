"""The four ways in, each in a new environment that borrows this one's dependencies."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import lm_eval
import pytest
from helpers import MATH, ROOT, Scripted, run

# As lm-eval's pull request 4015 finds a pack.
BY_ENTRY_POINT = """
import importlib.metadata, importlib.util
[entry] = importlib.metadata.entry_points(group="lm_eval.tasks")
[folder] = importlib.util.find_spec(entry.value).submodule_search_locations
from lm_eval.tasks import TaskManager
print(TaskManager(include_path=folder).all_tasks)
"""


def lm_eval_without_its_tasks(folder):
    """Indexing its thousands of YAML files would take most of each run's time."""

    def tasks(parent, names):
        return [n for n in names if parent.endswith("tasks") and n != "__pycache__" and Path(parent, n).is_dir()]

    shutil.copytree(Path(lm_eval.__file__).parent, folder / "lm_eval", ignore=tasks)


class Environment:
    def __init__(self, without=()):
        self.folder = Path("env").absolute()
        venv.create(self.folder, symlinks=True)
        self.site = next(self.folder.glob("lib/python*/site-packages"))
        # Without torch, which the pack must not need.
        left_out = ("final_answer", "custom_metrics", "__pycache__", "torch", "transformers", *without)
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if any(name in entry.name for name in left_out):
                continue
            if entry.name == "lm_eval":
                lm_eval_without_its_tasks(self.site)
            else:
                (self.site / entry.name).symlink_to(entry)

    def python(self, *arguments, code=0, **env):
        done = subprocess.run(
            [self.folder / "bin/python", *arguments], capture_output=True, text=True, env=os.environ | env
        )
        assert done.returncode == code, done.stderr
        return done

    def install(self, *what):
        self.python("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", *what)

    def files(self):
        return {
            path
            for path in self.folder.rglob("*")
            if (path.is_file() and self.site in path.parents and path.suffix != ".pyc") or path.parent.name == "bin"
        }

    def lm_eval(self, server, *arguments, **how):
        model = [
            "--model",
            "local-chat-completions",
            "--model_args",
            f"model=m,base_url={server.url}",
            "--apply_chat_template",
        ]
        return self.python("-m", "lm_eval", *model, "--output_path", "out", *arguments, **how)

    def finds_each_task_once_by_entry_point(self):
        for hook_off in "01":
            done = self.python("-c", BY_ENTRY_POINT, FINAL_ANSWER_NO_DISCOVERY=hook_off)
            assert MATH in done.stdout and "overrides" not in done.stderr and "Duplicate" not in done.stderr

    def reward(self, server, *arguments, task=MATH, sample=True):
        done = self.lm_eval(server, "--tasks", task, "--metadata", json.dumps({"sample": sample}), *arguments)
        assert "overrides existing task" not in done.stderr
        return json.loads(max(Path("out").rglob("results*")).read_text())["results"][task]["reward,none"]


@pytest.fixture
def clone(tmp_path):
    ignored = shutil.ignore_patterns(".venv", ".git", ".*cache", "__pycache__", "results")
    return shutil.copytree(ROOT, tmp_path / "elsewhere/clone", ignore=ignored)


@pytest.fixture
def server(serve):
    return serve(lambda body: r"\boxed{42}" if "6 times 7" in str(body) else r"\boxed{12}")


def test_a_wheel_then_another_repos_yaml_then_uninstall(clone, server):
    env = Environment()
    before = env.files()
    env.python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", clone)
    env.install(next(Path().glob("*.whl")))
    assert not (env.site / "tasks").exists()
    assert env.reward(server) == 1 / 8
    assert env.reward(server, "--include_path", clone / "tasks") == 1 / 8
    run(MATH, Scripted(), {"sample": True}, save="saved")
    subprocess.run([env.folder / "bin/final-answer", "report", "saved"], check=True)  # its page is in the wheel
    assert env.reward(server, "--include_path", clone / "examples/own_task", task="my_sums", sample=False) == 1 / 3

    mistyped = env.lm_eval(server, "--tasks", MATH, "--metadata", '{"use_thinking": true}', code=1).stderr
    assert "Traceback" not in mistyped and "Did you mean 'use_think'?" in mistyped.splitlines()[-1]
    assert "custom_metrics" not in env.python("-c", "import sys; print(list(sys.modules))").stdout
    listed = "from lm_eval.tasks import TaskManager; print(TaskManager().all_tasks)"
    assert env.python("-c", listed, FINAL_ANSWER_NO_DISCOVERY="1").stdout == "[]\n"
    env.finds_each_task_once_by_entry_point()

    env.python("-m", "pip", "uninstall", "-y", "lm-eval-final-answer")
    assert env.files() == before
    assert f"Tasks not found: {MATH}" in env.lm_eval(server, "--tasks", MATH, code=1).stderr


def test_a_git_url(clone, server):
    for step in ("init", "add -A", "-c user.name=test -c user.email=test@example.com commit -m test"):
        subprocess.run(["git", *step.split()], cwd=clone, check=True, capture_output=True)
    (env := Environment()).install(f"git+{clone.as_uri()}")
    assert env.reward(server) == 1 / 8


def test_editable_beside_an_editable_lm_eval(clone, server):
    harness = clone.with_name("harness")
    harness.mkdir()
    lm_eval_without_its_tasks(harness)
    project = f'[project]\nname = "lm_eval"\nversion = "{lm_eval.__version__}"\n'
    (harness / "pyproject.toml").write_text(f'{project}[tool.setuptools]\npackages = ["lm_eval"]\n')
    env = Environment(without=["lm_eval"])
    env.install("-e", harness)
    before = env.files()
    env.install("-e", clone)
    env.finds_each_task_once_by_entry_point()
    assert env.reward(server) == 1 / 8
    env.python("-m", "pip", "uninstall", "-y", "lm-eval-final-answer")
    assert {path for path in env.files() - before if "editable___lm_eval_0" not in path.name} == set()


def test_include_path_with_only_the_dependencies(clone, server):
    env = Environment()
    env.python("-c", "import custom_metrics", code=1)
    assert env.reward(server, "--include_path", clone / "tasks") == 1 / 8


def test_the_bare_command_fits_a_small_window(tiny_model):
    arguments = (
        f"--model hf --model_args pretrained={tiny_model} --device cpu --tasks {MATH} --limit 1 --metadata".split()
    )
    done = subprocess.run(
        [Path(sys.executable).with_name("lm_eval"), *arguments, '{"sample": true}'], capture_output=True, text=True
    )
    assert "max_gen_toks=768" in done.stderr and "reward" in done.stdout
