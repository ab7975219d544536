"""What the words round a box make of it. The cases are model-written and model-labelled. @ stands for a box of 12."""

import re

import pytest

from custom_metrics import grade_math

COUNT = "How many pens are left?"
LEAST = "What is the least number of buses?"


def is_right(response, gold="12", problem=COUNT):
    return grade_math(response.replace("@", r"$\boxed{12}$").replace("#", r"$\boxed{9}$"), gold, problem).correct


CHANGED = """
There are fewer than @ pens.
It is strictly greater than @.
The answer is at least @.
She has at most @ left.
@ at most.
The count is just over @.
The count must be below @.
It exceeds @.
It is twice @.
It is half of @.
It is one more than @.
It is the square root of @.
It is a multiple of @.
It is less than or equal to @.
It is anything up to @.
So $n < \\boxed{12}$.
So $n \\geq \\boxed{12}$.
It is @ and a half.
It is @ plus 1.
It is @ squared.
It is @ less than 20.
It is @ if none broke, and otherwise 9.
It is @ give or take 3.
It is between @ and 15.
The answer is @ to 20.
The answer is @ through 20.
The answer is @\u201320.
It takes 9 to @ days.
It takes from 9 to @ days.
She needs @ to 15 pens.
It is anywhere from 9 to @.
So $x = -2, \\boxed{12}$.
Thus $x=-2,\\boxed{12}$
The answer is @, 13, 14.
The answer is 10, 11, @, 13.
The roots are -1, 5, @.
The roots are 1, 2, and @.
The solutions are $$x = -2,$$ $$\\boxed{x = 12}$$
So $x = -2, \\boxed{\\text{12}}$.
The solutions are $x = -2, \\boxed{12}$.
We get $x = 2, \\boxed{12}$.
So $x = \\frac{1}{2}, \\boxed{12}$.
It takes about @ to 15 days.
It takes @ to 15 days to finish.
It takes \\boxed{12}-15 days.
It is \\$\\boxed{12} to \\$15.
It is \\$9 to \\$\\boxed{12}.
So $n = \\boxed{12}$ and $n = 5$ both work.
Both $n = 5$ and $n = \\boxed{12}$ work.
The solutions are @ and -1.
The solutions are -1 and @.
The solutions are $n = \\boxed{12}$, $n = 5$.
So $n = \\boxed{12}$ and $n = \\frac{1}{2}$ are solutions.
@ works, as well as 5.
@ is a solution, and so is 5.
It is @. But $n = 5$ also works.
It is @, but 5 is also possible.
It is @. Another solution is 5.
He has 9 or @ pens.
@ pens or 9 pens.
@ (or 9 if one broke)
So $\\boxed{n=12}$ and $n=5$ are both solutions.
@ is the wrong answer.
@. I miscalculated.
@ was a slip.
@ is just a typo.
@, a careless mistake.
@ (a slip of the pen).
I wrote @ by mistake.
I mistakenly got @.
A common mistake is to write @.
A careless student would get @.
The tempting but wrong answer is @.
It is @. That was a slip.
It is @. That box is a typo; it should be 9.
It is @. Sorry, that was a slip of the pen.
It is @, which was my mistake.
It is @. Ignore that box.
It is @. (This is a miscalculation.)
"""
TWO_BOXES = """
Either # or, if we count the red one, @.
It is # or, on another reading of the problem, @.
If one broke, #. If none did, @.
It is #. If none broke, it would be @.
It is #. Alternatively, counting the red one gives @.
It is #, though @ is also possible.
It is #, but it might just as well be @.
It is #. However, one could argue for @.
It is #. Another possibility is @.
It is #. I am not sure, though. @
It is # unless none broke, in which case @.
Guess 1: #\\nGuess 2: @
First reading: #\\nSecond reading: @\\nI cannot tell which is meant.
One way gives #. The other gives @. One of these is right.
# versus @
Possible answers:\\n- #\\n- @
# as well as @
# and/or @
It is # (or, less likely, @).
"""
STANDS = """
They add up to @.
<answer>@</answer>
5 + 7 => @
> @
It grows by a factor of @.
Ann has more than Bo by @.
The percent error is @.
The number answered incorrectly is @.
She goes @ times.
It is @ meters squared.
So $x = \\boxed{12}$ and $y = 5$.
So $x = \\boxed{12}$, and $x = -2$ is extraneous.
It is @, and 5 pens were sold.
The sum of 5 and 7 is @.
The sum of the roots 5 and 7: @
It is @, since it cannot be negative.
It is @ if we count the red one.
It is #. Wait, that is wrong. If we recount, we get @.
It is #. Hmm, I may have misread. It is @.
The side is #, and so the answer is @.
She sold #. If we take those away, 12 remain. The final answer is @.
A common mistake is to write #. The answer is @.
It is not less than # but exactly @.
It is @. Or, by another method, @.
I got #. Wait, I forgot the red ones. If we include them, the total is @.
I got #. Wait, I forgot that she also has 3 red ones, making @.
It is #. Wait, that's not it. The number of red or blue pens is @.
It is @ squared units.
We get 0.12, or @ percent.
She can buy at most @ pens.
The equation has a double root of @.
She has an excess of @ pens.
It is @ dollars (before the 5% tax).
The well is @ miles deep.
There are @ billiard balls.
It rises from 9 to @.
We round 11.8 to @.
The odds are @ to 1.
It is @ to 2 significant figures.
It is @ to 2 s.f.
It is @ to 2 digits.
So $x = 12.0$, @.
It is @ to 2 decimal places.
It is @ to 3 correct digits.
It is a \\boxed{12}-sided polygon.
We add @ to 8.
The sequence is 3, 6, 9, @.
If $x = 5$, @ are left.
So $x = 5$, @ are left.
The answer is 12, @.
So $x = 12$, @.
The answer is @, 5 more than before.
"""


@pytest.mark.parametrize("response", CHANGED.strip().splitlines())
def test_words_that_change_rival_or_disown_it(response):
    assert not is_right(response)


@pytest.mark.parametrize(
    "response",
    [
        *CHANGED.strip().splitlines(),
        "It is not @ or 9.",
        "It is neither @, nor 9.",
        "It is not @ — or 9.",
        "It is not @ however close it is to 9.",
        "It is not @ overall because she lost 3.",
        "The answer is @. Another answer is 9.",
        "The answer is @. 9 also works, so another valid answer is 9.",
        "The solutions are @ and 9. The other answer is 9.",
        "The answer is @ if order matters, otherwise my answer is 9.",
        "It is not @, since that would leave 9.",
        "It is not @ and I do not think the answer is 9.",
        "It is less than @.\n#### Step 2\nSo she has 9 pens.",
        "It is less than @. Let me find the answer. So she has 9 pens.",
        "It is less than @. I do not think the answer is 9.",
    ],
)
def test_no_number_beside_a_rejected_box_becomes_the_answer(response):
    response = response.replace("@", r"$\boxed{12}$").replace("; it should be 9", "")
    numbers = re.findall(r"-?\d+", response)
    assert not grade_math(response, numbers, COUNT, require_box=False)


@pytest.mark.parametrize(
    "response",
    [
        "It is not @, it is 9.",
        "Not @ but 9.",
        "It is @. That box is a typo; it should be 9.",
        "It is less than @, so the answer is 9.",
        "It is not @ because the answer is 9. That took 3 steps.",
        "It is not @ - the answer is 9",
        "It is not @ <answer>9</answer>",
        "It is not @ and therefore she has 9 pens.",
    ],
)
def test_an_answer_in_place_of_a_rejected_box(response):
    assert grade_math(response.replace("@", r"$\boxed{12}$"), "9", COUNT, require_box=False)


@pytest.mark.parametrize("box", [r"It is less than $\boxed{12}$.", r"It is not $\boxed{12}$."])
@pytest.mark.parametrize(
    "statement", ["#### 9", "**Answer:** 9", "My answer is 9.", "<answer>9</answer>", "答案是9", "答案：9"]
)
def test_any_statement_replaces_a_rejected_box(box, statement):
    assert grade_math(f"{box}\n{statement}", "9", COUNT, require_box=False)


@pytest.mark.parametrize("response", TWO_BOXES.strip().splitlines())
def test_neither_of_two_boxes_in_doubt_is_right(response):
    assert not any(is_right(response.replace("\\n", "\n"), gold) for gold in ("9", "12"))


@pytest.mark.parametrize("response", STANDS.strip().splitlines())
def test_words_that_leave_it_standing(response):
    assert is_right(response)


@pytest.mark.parametrize(
    ("problem", "response"),
    [
        (LEAST, "So they need at least @ buses."),
        (LEAST, r"So $n \ge \boxed{12}$."),
        (COUNT, "It will take at least @ years."),
        ("What is the maximum load?", "It cannot carry more than @ boxes."),
        ("Find the larger root.", "The roots are 5 and @."),
        ("The sum is always less than what number?", "It is less than @."),
        ("What number divides every such sum?", "Each is divisible by @."),
        ("What is the maximum load?", "It ranges from 5 to @."),
        ("Find the positive root.", "The roots are -3 and @."),
        ("How old is the older brother?", "Their ages are 11 and @."),
        ("How many more pens has Ann?", "Ann has @ more than Bo."),
    ],
)
def test_a_bound_or_a_choice_that_the_problem_asks_for(problem, response):
    assert is_right(response, problem=problem)


@pytest.mark.parametrize(
    ("problem", "response", "gold", "wrong"),
    [
        ("How many of each?", "She buys # of the red pens, and the number of blue ones is @.", "9,12", "12"),
        ("Find its least and greatest values.", "The least value is #, while the greatest is @.", "9,12", "12"),
        ("Find the width and the height.", "The width is #.\n\nThe height is @.", "9,12", "12,9"),
        ("Find the sum and the product.", "- Sum: #\n- Product: @", "9,12", "12"),
        ("Find the width and the height.", "The height is #.\n\nThe width is @.", "12,9", "9,12"),
        ("Find $b$ and $c$.", "The value of $c$ is # and the value of $b$ is @.", "12,9", "9,12"),
        ("Find $T(10)$, $T(11)$.", "So $T(11)=$ #, $T(10)=$ @.", "12,9", "9,12"),
        ("Find the minimum and maximum.", "The minimum is # and the maximum is @.", "12,9", "12"),
        ("Find $(a,b)$.", r"So $(b,a)=\boxed{(9,12)}$.", "(12,9)", "(9,12)"),
        ("What does she earn?", "She sells # eggs and earns @ dollars.", "12", "9"),
        ("Find $r$ and $s$.", "They are @ and @.", "12,12", "12,9"),
        ("What are the sides?", "They are @ and @, respectively.", "12,12", "12,9"),
        ("Solve it.", r"So $r = \boxed{12}$ and $s = \boxed{12}$.", "(12,12)", "12,9"),
        ("Find the area and round to the nearest integer.", "The area is @.\n\nThe square covers @.", "12", "12,12"),
        ("Find x and y, and give their sum.", "The total is @.\n\nWe are done.\n\n@", "12", "12,12"),
        ("Compute 3*4 and simplify.", "It is @.\n\nThe result is @.", "12", "12,12"),
        ("How many pens do Ann and Bo have?", "Ann has #, and together they have @.", "12", "9"),
        ("Find it.", r"So $P(8,4) = \boxed{1,680}$.", "1680", "680"),
        ("Find it.", r"The range of $f(x,y)$ is $\boxed{[0,1]}$.", "[0,1]", "(0,1)"),
        ("What percent?", r"She gets 3/4 or $\boxed{75\%}$.", "75", "3"),
        ("¿Cuánto?", "Son @ personas.", "12", "9"),
    ],
)
def test_a_box_for_each_quantity(problem, response, gold, wrong):
    assert is_right(response, gold, problem) and not is_right(response, wrong, problem)


@pytest.mark.parametrize(
    "response", ["Son @ millones.", "Это @ тысяч рублей.", "Respuesta: 12 millones", "Ответ: 12 млн"]
)
def test_a_word_of_scale_in_another_language(response):
    assert not grade_math(response.replace("@", r"$\boxed{12}$"), "12", require_box=False)


@pytest.mark.parametrize(
    ("response", "gold"),
    [
        (r"The answer is $12$, $\boxed{\textbf{(C)}}$.", "C"),
        (r"So $x = 12$, $\boxed{\mathrm{(C)}\ 12}$.", "12"),
        (r"So $x = 12$, $\boxed{C}$.", "C"),
        ("Therefore $k = 3$, and\n\\[\n\\boxed{12}\n\\]", "12"),
        (r"Thus $n = 3$, and $\boxed{a_n = 12}$.", "12"),
        (r"So $x = 12$, $\boxed{\text{even}}$.", "even"),
        ("Therefore, $r = 3$,\n\n\\[\\boxed{9\\pi}\\]", r"9\pi"),
        ("Therefore, $r = 3$,\n$$\n\\boxed{9}\n$$", "9"),
    ],
)
def test_a_box_after_a_number_that_forms_no_list_with_it(response, gold):
    assert is_right(response, gold, "Which is it? (A) 3 (B) 9 (C) 12 (D) 15")


def test_a_step_under_a_chinese_heading_is_no_answer():
    assert not grade_math("答案：\n1. 先算 3+4=7\n2. 再算 7+5=12", "1", require_box=False)


def test_a_least_value_above_the_greatest():
    assert not is_right("The minimum is @ and the maximum is #.", "12,9", "Find the minimum and maximum.")


@pytest.mark.parametrize("response", ["So $x =$ @ and $x = -2$ both work.", "It is @ at most."])
def test_only_the_question_can_call_for_a_bound_or_a_choice(response):
    assert not is_right(response, problem="The largest box needs a lid of side x. Find x.")
