import doctest
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy
import pytest

from custom_metrics import rewards
from custom_metrics.messages import UsageError
from custom_metrics.rewards import compute_score, configured, reward, trl_reward

BOX = r"\boxed{\frac{84}{2}}"


def chat(text, role="assistant"):
    return [{"role": role, "content": text}]


def all_three(completion, gold, problem=None, **settings):
    return [
        reward(completion, gold, prompt=problem and chat(problem, "user"), state={}, **settings),
        *trl_reward([completion], prompts=[problem], solution=[gold], trainer_state=None, **settings),
        compute_score("any", completion, gold, {"question": problem}, **settings),
    ]


def test_the_docstrings():
    assert doctest.testmod(rewards) == (0, 5)


@pytest.mark.parametrize("completion", [BOX, chat(BOX), chat([{"type": "text", "text": BOX}])])
@pytest.mark.parametrize(
    "gold",
    [
        42,
        "Work.\n#### 42",
        r"So $\boxed{42}$.",
        ["7", "42"],
        numpy.array(["42"]),
        '{"ground_truth": "42"}',
        {"target": [42]},
    ],
)
def test_any_form_of_completion_and_gold(completion, gold):
    assert all_three(completion, gold) == [1, 1, 1]


def test_the_problem_is_used():
    assert all_three(BOX, "42", r"Simplify $\frac{84}{2}$.") == [0, 0, 0]


def test_settings():
    assert all_three("neon", "B", "Which is a gas?\nA. iron\nB. neon", kind="letters") == [1, 1, 1]
    assert all_three("Final Answer: []", [], kind="nodes") == [1, 1, 1]
    assert all_three(BOX, "42", use_think=True) == [0, 0, 0]
    assert trl_reward([BOX, "</think>" + BOX], prompts=["Go. <think>\n"] * 2, answer=["42"] * 2) == [0, 1]
    for wrong in ({"kind": "maths"}, {"use_think": "yes"}, {"think": True}):
        with pytest.raises(UsageError):
            configured(reward, **wrong)
    with pytest.raises(UsageError, match="gold_column.*result"):
        trl_reward([BOX], result=["42"])


@pytest.mark.parametrize(("gold", "kind"), [(None, "math"), (r"\int @", "math"), ("Paris", "letters")])
def test_a_gold_that_cannot_be_read_is_reported_once(caplog, gold, kind):
    rewards._report_once.cache_clear()
    assert all_three(BOX, gold, kind=kind) == [0, None, 0]
    assert len(caplog.messages) == 1 and "cannot read the gold" in caplog.text


def test_any_thread_or_process():
    function = pickle.loads(pickle.dumps(configured(reward, use_think=True)))
    completions = [rf"</think>\boxed{{(x+{n})^2}}" for n in range(8)]
    for pool in (ThreadPoolExecutor(4), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with pool:
            assert list(pool.map(function, completions, ["x^2+2x+1"] * 8)) == [0, 1, 0, 0, 0, 0, 0, 0]
    assert function.__name__ == "reward"
