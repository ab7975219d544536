import doctest
import inspect
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy
import pytest
import transformers
from omegaconf import OmegaConf

import custom_metrics
from benchmarks.checkpoints import scripted_checkpoint
from custom_metrics import rewards
from custom_metrics.messages import UsageError
from custom_metrics.rewards import Warnings, compute_score, configured, reward, trl_reward

BOX = r"\boxed{\frac{84}{2}}"


@pytest.fixture(autouse=True)
def nothing_warned_of_yet(monkeypatch):
    monkeypatch.setattr(rewards, "_warnings", Warnings())


def chat(text, role="assistant"):
    return [{"role": role, "content": text}]


def all_three(completion, gold, problem=None, **settings):
    return [
        reward(completion, gold, prompt=problem and chat(problem, "user"), state={}, **settings),
        *trl_reward([completion], prompts=[problem], solution=[gold], trainer_state=None, **settings),
        compute_score("any", completion, gold, {"question": problem}, **settings),
    ]


PUBLIC = [getattr(module, name) for module in (custom_metrics, rewards) for name in module.__all__]


@pytest.mark.parametrize("function", list(filter(inspect.isfunction, PUBLIC)))
def test_a_docstring_has_the_arguments_and_an_example_that_runs(function):
    assert all(f"{name}: " in function.__doc__ for name in inspect.signature(function).parameters)
    [example] = doctest.DocTestFinder().find(function)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize("gold", ["18", 18, ["7", "18"], '["18"]', "9 * 2 = 18\n#### 18", r"So $\boxed{18}$.", "", []])
@pytest.mark.parametrize("response", [r"\boxed{18}", r"\boxed{18.2}", r"\boxed{9}", "It is 18."])
@pytest.mark.parametrize("settings", [{}, {"rounded_golds": True}, {"require_box": False}])
def test_grade_math_and_the_rewards_agree(gold, response, settings):
    verdict = custom_metrics.grade_math(response, gold, "Double 9.", **settings)
    assert verdict.correct == reward(response, gold, problem="Double 9.", **settings)
    if response == r"\boxed{18}":
        assert verdict.correct == bool(gold)


@pytest.mark.parametrize("completion", [BOX, chat(BOX), chat([{"type": "text", "text": BOX}])])
@pytest.mark.parametrize(
    "gold",
    [
        42,
        "Work.\n#### 42",
        r"So $\boxed{42}$.",
        ["7", "42"],
        '["42"]',
        "['7', '42']",
        OmegaConf.create(["42"]),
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
    assert all_three(BOX, gold, kind=kind) == [0, None, 0]
    assert len(caplog.messages) == 1 and "cannot read the gold" in caplog.text


def test_any_thread_or_process():
    function = pickle.loads(pickle.dumps(configured(reward, use_think=True)))
    completions = [rf"</think>\boxed{{(x+{n})^2}}" for n in range(8)]
    for pool in (ThreadPoolExecutor(4), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with pool:
            assert list(pool.map(function, completions, ["x^2+2x+1"] * 8)) == [0, 1, 0, 0, 0, 0, 0, 0]
    assert function.__name__ == "reward"
    assert not hasattr(function, "func")  # TRL would log that function's name


def test_a_list_without_quotes_is_an_interval():
    assert all_three(r"\boxed{1}", "[1, 2]") == [0, 0, 0] and all_three(r"\boxed{1\le x\le2}", "[1, 2]") == [1, 1, 1]


def test_verls_problem_text_and_hydras_settings():
    assert compute_score("aime", BOX, "42", {"raw_problem": r"Simplify $\frac{84}{2}$."}) == 0
    settings = OmegaConf.create({"reasoning_markers": ["<r>", "</r>"], "require_box": False})
    assert [compute_score("gsm8k", text, "72", **settings) for text in ("<r>#### 72", "<r></r>#### 72")] == [0, 1]


def test_options_on_one_line_of_the_prompt():
    question = "Which is a gas? A. iron  B. neon  C. tin"
    assert all_three("It must be neon.", "B", question, kind="letters") == [1, 1, 1]
    assert all_three("It must be tin.", "B", question, kind="letters") == [0, 0, 0]
    assert all_three("It must be tin.", "C", f"{question}  Answer with a letter.", kind="letters") == [1, 1, 1]
    assert all_three("Answer: D", "D", "Plant A. is tall and plant B. is short. Which?", kind="letters") == [1, 1, 1]


def test_verls_extra_info_may_be_json_or_missing():
    infos = ['{"question": "Simplify $84/2$."}', float("nan")]
    assert [compute_score("aime", r"\boxed{84/2}", "42", info) for info in infos] == [0, 1]


@pytest.mark.parametrize("completion", ["She has 72 left.\n#### 72", "Half of 144.\nAnswer: 72"])
def test_answers_that_keep_standing_outside_a_box_earn_one_warning(caplog, completion):
    assert all_three(completion, "72", "How many?") == [0, 0, 0] and not caplog.messages
    for _ in range(20):
        all_three(completion, "72", "How many?")
    [message] = caplog.messages
    assert "require_box" in message and all_three(completion, "72", "How many?", require_box=False) == [1, 1, 1]


def test_a_few_unboxed_or_unfinished_responses_earn_no_warning(caplog):
    for completion in [*[BOX] * 9, "Answer: 42", "Let me think about"] * 20:
        reward(completion, "42", prompt="How many?")
    assert not caplog.messages


def test_a_missing_problem_earns_one_warning(caplog):
    assert all_three("Final Answer: B", "B", kind="letters") == [1, 1, 1] and not caplog.messages
    assert all_three(BOX, "42") == [1, 1, 1]
    [message] = caplog.messages
    assert "no problem text" in message


def test_a_near_miss_of_a_setting_earns_one_warning_and_other_keywords_pass(caplog):
    assert all_three(BOX, "42", "How many?", requre_box=False, score=1, task="t", tokenizer=None) == [1, 1, 1]
    [message] = caplog.messages
    assert "'requre_box'. Did you mean 'require_box'?" in message


def test_hundreds_of_unreadable_golds_earn_a_few_warnings_and_a_count(caplog):
    golds = [rf"\int @{n}" for n in range(500)] * 2
    assert trl_reward([BOX] * 1000, answer=golds) == [None] * 1000
    assert len(caplog.messages) == 6 and "100 different gold answers" in caplog.messages[-1]


def test_a_gold_column_that_is_absent():
    assert configured(trl_reward, gold_column="Result")([BOX], Result=["42"]) == [1]
    with pytest.raises(UsageError, match="'result'.*answer"):
        trl_reward([BOX], answer=["42"], gold_column="result")
    with pytest.raises(UsageError, match="no such column"):
        reward(BOX, "", info={"answer": "42"}, gold_column="result")


def test_a_data_column_does_not_replace_a_setting():
    letters = configured(trl_reward, kind="letters")
    assert letters(["Final Answer: B", "Final Answer: C"], answer=["B", "B"], kind=["quiz", "exam"]) == [1, 0]
    assert letters([BOX], answer=["42"], kind="math") == [1]


def test_options_that_only_the_prompt_lists():
    prompt = "Which is a gas?\nA. iron\nB. neon"
    assert trl_reward(["neon"], prompts=[prompt], question=["Which is a gas?"], answer=["B"], kind="letters") == [1]


def test_reasoning_under_thinking_counts_as_closed():
    completions = [[{"role": "assistant", "thinking": "Hm.", "content": text}] for text in (BOX, "")]
    assert trl_reward(completions, answer=["42", "42"], use_think=True) == [1, 0]


def test_with_the_tokenizer_unfinished_reasoning_earns_nothing(tmp_path):
    folder = scripted_checkpoint(tmp_path, {"": ["x"]}, special=["[THINK]", "[/THINK]"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer([f"[THINK]{BOX}", f"[THINK]Hm.[/THINK]{BOX}<end>"]).input_ids
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
    columns = {"completions": list(map(chat, texts)), "completion_ids": ids, "answer": ["42", "42"]}
    function = pickle.loads(pickle.dumps(configured(trl_reward, tokenizer=tokenizer)))
    assert (trl_reward(**columns), function(**columns)) == ([1, 1], [0, 1])
    with pytest.raises(UsageError, match="needs completion_ids"):
        compute_score("any", BOX, "42", tokenizer=tokenizer)
