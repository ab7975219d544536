import re
from pathlib import Path

import pytest

from custom_metrics import extract_boxed, grade_math


def table(name="math_cases.txt"):
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            answers, _, problem = line.partition("  ??  ")
            gold, *rest = re.split(r"  (==|!=)  ", answers)
            for sign, other in zip(rest[::2], rest[1::2], strict=True):
                yield gold, other, problem, sign == "=="


def grade(answer, gold, problem=""):
    return grade_math(rf"So it is $\boxed{{{answer}}}$.", gold, problem)


@pytest.mark.parametrize(("gold", "other", "problem", "equal"), list(table()))
def test_values(gold, other, problem, equal):
    assert grade(other, gold, problem).correct is equal
    assert grade(gold, other, problem).correct is equal


@pytest.mark.parametrize(("gold", "other", "problem", "right"), list(table("form_cases.txt")))
def test_what_the_problem_decides(gold, other, problem, right):
    assert bool(grade(other, gold, problem)) is right
    assert grade(gold, gold, problem)


@pytest.mark.parametrize(
    ("response", "content"),
    [
        (r"\boxed{\frac{1}{\sqrt{2}}}", r"\frac{1}{\sqrt{2}}"),
        (r"\boxed{1} no, \boxed{2}", "2"),
        (r"\boxed{\{1,2\}}", r"\{1,2\}"),
        (r"\boxed{\left\{ x \right.}", r"\left\{ x \right."),
        (r"$\boxed 5$", "5"),
        (r"\boxed {5}", "5"),
        (r"\fbox{5}", "5"),
        (r"\boxed{\boxed{5}}", "5"),
        (r"\boxed{5}, which I put in \boxed{} as asked", "5"),
        (r"\boxed{5}. Again: \boxed{", "5"),
        (r"\boxed{5}. No, it is \boxed{\frac{1", None),
        (r"<think>\boxed{1}</think>\boxed{2}", "2"),
        (r"<think>\boxed{1}</think>I give up", None),
        (r"<think>\boxed{1}", None),
        (r"\boxed{}", None),
        ("five", None),
        (None, None),
    ],
)
def test_extract_boxed(response, content):
    assert extract_boxed(response) == content


BOXES = [
    (r"So \boxed{19}. The format was \boxed{your\_answer}.", "19", True),
    (r"We get $\framebox{58}$.", "58", True),
    ("So \\boxed{58}.\n\nProblem: Triple 6.\n\nSolution: \\boxed{18}", "58", True),
    ("So \\boxed{58}.\n\nProblem: Triple 6.\n\nSolution: \\boxed{18}", "18", False),
    (r"About $\boxed{14}$ million people.", "14000000", True),
    (r"About $\boxed{14}$ million people.", "14", False),
    (r"The roots are $\boxed{2}$ and $\boxed{3}$.", "2,3", True),
    (r"The roots are $\boxed{2}$ and $\boxed{3}$.", "3", False),
    (r"\(\boxed{1}\), \(\boxed{2}\), and \(\boxed{3}\)", "3,2,1", True),
    (r"$x=\boxed{2}$ or $x=\boxed{3}$", "2,3", True),
    (r"$x=\boxed{2}$ and $y=\boxed{3}$", "(2,3)", True),
    (r"$y=\boxed{2}$ and $x=\boxed{3}$", "(2,3)", False),
    ("\\[\\boxed{2}\\]\nand\n\\[\\boxed{3}\\]", "2,3", True),
    (r"\boxed{2} \quad \text{and} \quad \boxed{3}", "2,3", True),
    (r"It is \boxed{3} or \boxed{4}", "4", False),
    (r"It is \boxed{3}, or maybe \boxed{4}", "4", False),
    (r"Either \boxed{3} if it is even, or \boxed{4}", "4", False),
    (r"It is \boxed{3}. Or perhaps it's \boxed{4}.", "4", False),
    (r"It is \boxed{3}. It could also be \boxed{4}.", "4", False),
    (r"It is \boxed{4}, or possibly 5.", "4", False),
    (r"\boxed{\frac12} or \boxed{0.5}", "1/2", True),
    (r"\boxed{\frac13} or approximately \boxed{0.33}", "1/3", True),
    (r"\boxed{\frac13} or \boxed{0.333}", "1/3", True),
    (r"\boxed{\frac13} or \boxed{0.4}", "1/3", False),
    (r"\boxed{3}, or rather \boxed{4}", "4", True),
    (r"\boxed{3}. Wait, that is wrong. It is \boxed{4}", "4", True),
    (r"\boxed{3}. Wait, that is wrong. It is \boxed{4}", "3", False),
    (r"\boxed{3}. The answer is \boxed{4}", "4", True),
    (r"The side is \boxed{3}, so the area is \boxed{9}", "9", True),
    (r"\boxed{3}, so \boxed{9}", "9", True),
    (r"\boxed{4} and \boxed{4}", "4", True),
    ("\\[\\boxed{2}\\]\n\\[\\boxed{3}\\]", "3,2", True),
    (r"\boxed{2} \boxed{3}", "3", False),
    (r"$$\boxed{\frac12}$$ $$\boxed{0.5}$$", "1/2", True),
    (r"So $x = -\boxed{4}$.", "4", False),
    (r"So $x = -\boxed{4}$.", "-4", True),
    (r"So $\pm\boxed{4}$.", "4", False),
    ("Results:\n- \\boxed{4}", "4", True),
    (r"The answer - $\boxed{4}$", "4", True),
    (r"It is $\boxed{4}\pi$.", "4", False),
    (r"It is $\boxed{4}^2$.", "4", False),
    (r"It is $\boxed{4}^\circ$ or so.", "4", True),
    (r"It is not $\boxed{4}$.", "4", False),
    (r"I don't think the answer is $\boxed{4}$.", "4", False),
    (r"I do not believe the final answer is \(\boxed{4}\).", "4", False),
    (r"It is 3 or $\boxed{4}$.", "4", False),
    (r"So $x = 3$, or $x = \boxed{4}$.", "4", False),
    (r"So \(x = 3\) or \(x = \boxed{4}\).", "4", False),
    (r"So $x_1 = 3$ or $x = \boxed{4}$.", "4", False),
    (r"So $1 + 2 = 3$, or $\boxed{4}$.", "4", False),
    (r"So $1 + 2x = 9$, or $x = \boxed{4}$.", "4", True),
    (r"So $r^2 = 16$, or $r = \boxed{4}$.", "4", True),
    (r"It is \(\boxed{4}\) or \(5\).", "4", False),
    (r"It is $\boxed{4}$ or more.", "4", False),
    (r"It is $\boxed{\frac12}$, or 0.5.", "1/2", True),
    (r"It is $\boxed{90}$, or 1.5 hours.", "90", True),
    (r"\boxed{4}. No, that's incorrect.", "4", False),
    (r"\boxed{4}. Actually, the answer is 5.", "4", False),
    (r"\boxed{14}. Actually, the answer is 4.", "14", False),
    (r"\boxed{4}. Wait, let me check whether this is wrong. No, it is 4.", "4", True),
    (r"\boxed{4}. Tell me if I made a mistake!", "4", True),
    (r"<|begin_of_box|>\frac82<|end_of_box|>", "4", True),
    (r"\boxed{4}. Hmm, no. The answer is 5.", "4", False),
    (r"$\boxed{4}$ is incorrect.", "4", False),
    (r"A common wrong answer is \boxed{4}.", "4", False),
    (r"The answer is $\sqrt{\boxed{4}}$.", "4", False),
    (r"So $16 = 2^{\boxed{4}}$.", "4", True),
    ("\\boxed{4}\n\nSome get 6. That is incorrect.", "4", True),
    (r"\boxed{4}. Wait, let me check: the side should be 2. Then 2*2=4. Yes.", "4", True),
    (r"\boxed{4}. Wait, let me check the side: it is 2. So the area is right.", "4", True),
    (r"\boxed{4}. Actually, I made an error earlier, but this is now correct.", "4", True),
    (r"\boxed{4}. Actually, I made an error earlier.", "4", False),
    (r"\boxed{4}. Correction: a factor is missing. The final answer is $8$.", "4", False),
    (r"\boxed{4}. The final answer is 8.", "4", False),
    (r"\boxed{\frac13}. The final answer is 0.33.", "1/3", True),
    (r"\boxed{4}. Some get 6, but that is incorrect.", "4", True),
    (r"\boxed{4}. A common wrong answer is \boxed{6}.", "4", True),
    (r"It is **not** $\boxed{4}$.", "4", False),
    (r"As y is non-negative $\boxed{4}$ follows.", "4", True),
    (r"Since the other root is negative $\boxed{4}$ is the one.", "4", True),
    (r"It is negative $\boxed{4}$.", "-4", True),
    (r"-\boxed{4}", "4", False),
    (r"-\boxed{4}", "-4", True),
    (r"- \boxed{4}", "4", True),  # a bullet
    (r"\boxed{4}<|im_end|>Next problem: \boxed{6}", "4", True),
    (r"<|begin_of_box|>4", "4", False),
    (r"\boxed{4}. That is wrong, because one is left out.", "4", False),
    (r"\boxed{4}. Wait, I miscounted. The answer is 5 apples.", "4", False),
    (r"\boxed{4}. Final Answer: \$1,500", "4", False),
    (r"\boxed{1500}. Final Answer: \$1,500", "1500", True),
    (r"\boxed{90}. Final Answer: 1.5 hours", "90", True),
    (r"\boxed{4} or $2\pi$.", "4", False),
    (r"\boxed{4}, though it could be 5.", "4", False),
    (r"Either \boxed{5} or, depending on the reading, \boxed{4}.", "4", False),
    (r"It is \boxed{5} rather than \boxed{4}.", "4", False),
    (r"The answer is not $x = \boxed{4}$.", "4", False),
    (r"\boxed{4} cannot be the answer.", "4", False),
    (r"The answer is $1+\boxed{4}$.", "4", False),
    (r"It is $\boxed{4} - 3$.", "4", False),
    (r"\boxed{4}. Assuming two each instead, the answer would be 6.", "4", True),
    (r"I don't think there is a trick and the answer is \boxed{4}.", "4", True),
    (r"So is it \boxed{4}? Yes.", "4", True),
    (r"\boxed{4}", r"\boxed{4}", True),
    (r"\boxed{1.41}", r"\sqrt2 \approx 1.41", False),
]


@pytest.mark.parametrize(("response", "gold", "correct"), BOXES)
def test_several_boxes(response, gold, correct):
    assert grade_math(response, gold).correct is correct


@pytest.mark.parametrize(
    ("response", "gold", "problem", "reason"),
    [
        (r"\boxed{0.5}", "1/2", "", "correct: the same value"),
        (r"\boxed{2}", "3", "", "wrong: a different value"),
        (r"\boxed{1,2}", "1,2,3", "", "wrong: 2 members for 3"),
        (r"\boxed{1,2}", "2", "", "wrong: several answers for one"),
        (r"\boxed{x^2-1}", "(x-1)(x+1)", "Factor $x^2-1$.", "wrong: not factored"),
        (r"\boxed{(x-1)(x+1)}", "x^2-1", "Expand $(x-1)(x+1)$.", "wrong: not expanded"),
        ("two", "2", "", "no answer: no complete box"),
        (r"\boxed{\int @}", "2", "", "could not read: not maths that we know"),
        (r"\boxed{2}", r"\int @", "", "could not read: the gold answer"),
        (r"\boxed{9^{9^{9^9}}}", "2", "", "could not read: a number is too large"),
    ],
)
def test_reasons(response, gold, problem, reason):
    assert grade_math(response, gold, problem).reason == reason
