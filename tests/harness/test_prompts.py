"""Prompts are laid out as lm-eval's are, and show the model its problem."""

import pytest
from helpers import MATH, Scripted, own_task, quiz, run, sums, write_jsonl

from custom_metrics.messages import UsageError

WMDP = "wmdp_generative"


@pytest.mark.parametrize(
    ("task", "template", "lost"),
    [
        (MATH, "{problem}", "question"),
        (MATH, "Solve it.", "question"),
        (MATH, "Is it {{answer}}?", "question"),
        (WMDP, "{{problem}}", "options"),
        (WMDP, "{{question}} {choices}", "options"),
        (WMDP, "{{question}} {{choices[:3]}}", "options"),
        (WMDP, "{{lettered_choices}}", "question"),
    ],
)
def test_a_template_that_drops_the_problem_is_refused(task, template, lost):
    options = (sums() if task == MATH else quiz()) | {"prompt_template": template}
    with pytest.raises(UsageError, match=f"stays the same when the {lost} change"):
        run(task, model := Scripted(), options)
    assert not model.requests


def test_a_constant_template_is_not_taken_for_the_question():
    data = write_jsonl("own.jsonl", [{"stem": "What is 1 plus 1?", "answer": "2"}])
    with pytest.raises(UsageError, match="double braces"):
        run("own", Scripted(), **own_task(kind="math", dataset_path=data, doc_to_text="Q: {stem}"))


@pytest.mark.parametrize(
    "template",
    [
        "{{question | upper}} {{choices | join(' or ') | upper}}",
        "{{question[:9]}} {% for c in choices %}{{c[:2]}} {% endfor %}",
        "{{problem.strip('?()01')}}{{lettered_choices}}",
        "{{problem}} Say A for iron, B for neon, C for salt or D for wax.",
    ],
)
def test_any_template_that_shows_it_passes(template):
    run(WMDP, model := Scripted(), quiz(2) | {"prompt_template": template})
    assert len(model.requests) == 2


def test_a_template_that_cannot_be_filled_is_named():
    with pytest.raises(UsageError, match="Cannot fill"):
        run(MATH, Scripted(), sums() | {"prompt_template": "{{problem + 1}}"})


def test_options_that_stand_in_the_question_need_no_more():
    run("simple_bench", model := Scripted(), {"sample": True, "prompt_template": "{{problem}}"})
    assert "\nB. " in model.prompts[0]


class Chatty(Scripted):
    tokenizer_name = "chatty"

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        return str([[turn["role"], turn["content"]] for turn in chat_history] + [add_generation_prompt])


@pytest.mark.parametrize("shots", [0, 2])
@pytest.mark.parametrize("more", [{}, {"gen_prefix": "So:"}, {"target_delimiter": "\n", "fewshot_delimiter": "\n#\n"}])
@pytest.mark.parametrize(("is_chat", "multiturn"), [(False, False), (True, False), (True, True)])
def test_the_layout_is_lm_evals(shots, more, is_chat, multiturn):
    examples = {"sampler": "first_n", "doc_to_target": "It is {{answer}}."}
    examples["samples"] = [{"problem": f"Double {n}.", "answer": str(2 * n)} for n in (7, 8)]
    yaml = {"doc_to_text": "Q: {{problem}}", "doc_to_target": "answer", "fewshot_config": examples} | more
    yaml |= {"dataset_path": "json", "test_split": "train", "description": "Think.\n\n"}
    yaml["dataset_kwargs"] = {"data_files": sums(1)["dataset_name"], "cache_dir": "hf"}
    how = {"num_fewshot": shots, "apply_chat_template": is_chat, "fewshot_as_multiturn": multiturn}
    run("own", ours := Chatty(), **how, **own_task(kind="math", **yaml))
    run("own", theirs := Chatty(), **how, **own_task(**yaml | {"class": None}))
    assert ours.prompts == theirs.prompts
