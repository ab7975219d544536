"""Answers without a box. The cases are model-written and model-labelled."""

import re

import pytest

from custom_metrics import grade_math
from custom_metrics.readers.math import read_math

SQUARE = "A square has perimeter 28. What is its area?"
BEADS = "A jar has 12 red beads and 5 blue ones. How many more beads are red than blue?"
PARTS = "The chance is $m/n$ in lowest terms. Find $m+n$."

# The problem, the response, and the one value for which it is right.
ANSWERED = [
    ("Bo pays $8 and gets $21. What does he gain?", "21 - 8\n\nAnswer:\nBo makes a gain of $13.", "13"),
    ("A trip runs from 2 to 7. How long is it?", "Answer:\nThe trip goes on for 5 hours.", "5"),
    ("Al saves $5 a week for $40. When has he enough?", "Answer: Al can buy it after 8 weeks.", "8"),
    ("25 figs go to 5 girls. How many has each?", "Answer:\nEach girl receives 5 figs.", "5"),
    ("25 figs go to 5 girls. How many has each?", "25 / 5 = 5\nEach of the 5 girls receives 5 figs.", "5"),
    ("Jo has 12 figs, eats 4 and sells 4. What remains?", "12 - 8 = 4\n\nAnswer:\nOf her 12 figs, Jo keeps 4.", "4"),
    ("A pen is $8, a cap $4 less. What is a cap?", "C = 8 - 4\nC = $4\nThe cap costs $4.", "4"),
    ("A pen is $8, a cap $4 less. What is a cap?", "Answer:\nThe price of the cap is $4.", "4"),
    ("How many pets?", "Answer:\nThere are 3 cats (indoor) + 6 dogs (outdoor) = 9 pets.", "9"),
    ("What is paid?", "Answer:\nShe pays $30 for food + $6 for drink = $36 in all.", "36"),
    ("What is paid?", "Answer:\nHe earns 4 hours x $9/hour = $36.", "36"),
    ("What is paid?", "Answer:\nThe bill is $36 ($30 for food and $6 for drink).", "36"),
    ("What is paid?", "Answer:\nShe pays $36 ($30 + $6).", "36"),
    ("What is paid?", "Answer:\nShe pays $36 in all (30 for food, 6 for drink).", "36"),
    ("What is paid?", "30 + 6 = 36\n\nAnswer:\nShe pays $36, including the $6 tip.", "36"),
    ("How many pets?", "Answer:\nIn 3 years, Bo will have 9 pets.", "9"),
    ("Of 50 hens he sells 15. How many does he not sell?", "Answer: He does not sell 35 hens.", "35"),
    ("How many roses?", "Answer:\nMrs. Lund has 18 roses.", "18"),
    ("How many roses?", "Answer: Ms. Lund and Prof. Ito have 18 roses.", "18"),
    ("How many roses?", "Answer:\nBo Jr. has 18 roses.", "18"),
    ("How many roses?", "Answer:\nBo has 18 roses.\n\nThat is all.", "18"),
    ("How many eggs?", "So she has 9 * 2 = <<9*2=18>>18 eggs.", "18"),
    ("How many ways?", "So the number is:\n\n4 (roads out) * 3 (roads back) = 12 ways.", "12"),
    ("Al buys 7 pens at $2. What does he pay?", "They cost 7 * $2 = $14\nAl has to pay $14 for the 7 pens.", "14"),
    ("", "The answer is 8.\n\nThe answer would be 9 if zero counted.", "8"),
    ("", "So the answer is 3.5.", "7/2"),
    ("", r"Final Answer: The final answer is $\frac12$. I hope it is correct.", "0.5"),
    ("", "She has 9 left.\n#### 1,200", "1200"),
    ("", "The answer is 4.\n#### Checking the work", "4"),
    ("", "<answer> 12 </answer>", "12"),
    ("", "<answer>The answer is 12.</answer>", "12"),
    ("", "3 times 4.\n<SOLUTION>12", "12"),
    ("", "Answer: 12<|im_end|>Answer: 13", "12"),
    ("", "**Answer:** 12 apples", "12"),
    ("", "The answer is:\n\\[\n\\frac{3}{4}\n\\]", "0.75"),
    ("", "The answer is 4 because 2+2=4", "4"),
    ("", "The answer is 4, so 8 was too large.", "4"),
    ("", "The answer is 4. Wait, it's 5.", "5"),
    ("", r"\boxed{4}. Correction: the final answer is 8.", "8"),
    ("", "The answer is 3 million.", "3000000"),
    ("", "The answer is negative 3.", "-3"),
    ("", "The answer is three.", "3"),
    ("", "The answer is 90 minutes, or 1.5 hours.", "90"),
    ("", r"Final Answer: \(\frac38\) (approximately \(0.375\))", "3/8"),
    ("", "Final answer: no solution", r"\emptyset"),
    ("", "最终答案是28,800种。", "28800"),
    ("", "12", "12"),
    ("", "**12 square feet**", "12"),
    ("", "Take 3 fours.\n\n$12$", "12"),
    ("", "Take 3 fours.\n\n### Final Answer\n\n**12**", "12"),
    ("", "The answer is a multiple of 3.\n\n**Final Answer**\nb₁ = 9", "9"),
    ("", "The answer is an integer. We halve 8. So the length is 4.", "4"),
    ("", "So the answer is 40. No.\n\n## Final answer\n\nThe terms are 1, 9 and 31.\n\nThe sum is 41.", "41"),
    ("", "So x = 2 or x = 3.", "2, 3"),
    ("", "Therefore, the width is 3 and the length is 5.", "3, 5"),
    ("", "Thus the maximum is 7 at x = 1.", "7"),
    ("", "Since the least is 110, the greatest is 220.", "220"),
    ("", "So the share is 8/18, which simplifies to 4/9.", "4/9"),
    ("", "So N = 2016, and 2016 mod 1000 = 16.", "16"),
    ("", "Hence \\begin{align*} d &= \\sqrt{36 + 81} \\\\ &= 3\\sqrt{13}. \\end{align*}", r"\sqrt{117}"),
    (SQUARE, "The side is 7.\n\nThus, the area is $7^2 = 49$.", "49"),
    (SQUARE, "The side is 7, so the area is\n\n  s² = 7·7 = 49.", "49"),
    (SQUARE, "The area is 49.\n\nTo check: the side is 7.\nThe perimeter is 4·7 = 28. This matches.", "49"),
    (SQUARE, "So the area is 49. Let me know if you have questions!", "49"),
    (SQUARE, "So the area is 49. (The diagonal is about 9.9.)", "49"),
    (BEADS, "**Answer:** The jar has **7** more red beads.", "7"),
    (SQUARE, "The side is 7. So we end up with 49 square feet. 🎉\n\n---", "49"),
    (SQUARE, "So the area is 49. Would you like one with 5 sides?", "49"),
    ("", "Answer: 14\n\nI hope this answer is helpful!", "14"),
    ("", "Answer: 14\n\nTo check the answer: 14 + 4 = 18.", "14"),
    ("", "The answer is 14. The answer makes sense because the total was 18.", "14"),
    ("", "Answer: 14\n\nWith one more eaten, the answer would be 13.", "14"),
    ("", '{"answer": 14}', "14"),
    ("", "####14", "14"),
    ("", "Final answer:\nx = 2\nx = 3", "2, 3"),
    ("", "<answer>14</answer>\nWait, that is wrong. The answer is 15.", "15"),
    ("", "<answer>14</answer>\n<solution>He starts with 3 × 6 = 18.</solution>", "14"),
    ("", "<solution>3 × 6 = 18</solution>\nThe answer is 14.", "14"),
    ("", "I will use <answer> tags.\nThe answer is 14.", "14"),
    (BEADS, "So there are 7 more red beads among the 12.", "7"),
    (PARTS, "Therefore, m = 8, n = 693, and m + n = 701.", "701"),
    (PARTS, "We need to find $m+n$:\n$m+n = 8 + 693 = 701$.", "701"),
    ("In minutes, how long is it?", "So t = 1.5 (i.e., 90 minutes).", "90"),
    ("In hours, how long is it?", "So t = 1.5 (i.e., 90 minutes).", "1.5"),
    ("Solve for $x$ and $y$.", "Therefore, x = 1 and y = 2.", "(1, 2)"),
    ("Find the equation of the line.", "So the line is $2x + 3y = 5$.", "4x+6y=10"),
    ("Is the sum odd or even?", "Two odd terms make it so. Thus, the sum is even.", r"\text{even}"),
    ("Which is it? (A) 6 (B) 9 (C) 12", "Therefore, the right choice is\n\n(B).", "9"),
]
UNANSWERED = [
    ("Al has 20 hens. How much feed?", "Answer:\nThere is too little information about the 20 hens."),
    ("What does she make?", "Answer:\nShe does not make $18."),
    ("What does she make?", "Answer: She makes $18 (plus $4 for the buns)."),
    ("", "We have 4 so far"),
    ("", "The answer is 3 or 4."),
    ("", "The answer is 3 apples or 4 apples."),
    ("", "The answer is 3, or maybe 4."),
    ("", "The answer is 3 or more."),
    ("", "The answer is not 4."),
    ("", "The answer is at least 4."),
    ("", "The answer is 3 out of 4."),
    ("", "The answer is 2 hours 30 minutes."),
    ("", "The answer is 2 hours and 30 minutes."),
    ("", "The answer is 2 and a half."),
    ("", "The answer is 2; 3"),
    ("", "The answer is 4 at most."),
    ("", "The answer is anything but 4."),
    ("", "The answer is 4 if it is even, and 5 otherwise."),
    ("", "<answer>4</answer> or <answer>5</answer>"),
    ("", "It is not <answer>4</answer>."),
    ("", "Assume the total is 7."),
    ("", "**14**\n\nExplanation: 3 × 6 = 18, minus 4."),
    (SQUARE, "So the area of one half is 24.5. Adding the other half we"),
    (SQUARE, "So the area of one half is 24.5. Doubling it brings us to around 49 or so, out of 50."),
    ("", "The answer is 4. Wait, that is wrong."),
    ("", "The book says the answer is 4."),
    ("", "So the answer is 51. But let me check that. Three times ten is 30, and three times seven is"),
    ("", r"The answer is 5. So \boxed{1"),
    ("", "It is either 7 or 9, depending on the order."),
    ("", "The total is not 7."),
    ("", "So she does not have 7 apples."),
    ("", "So the total might be 7."),
    ("", "Maybe the total is 7."),
    ("", "If the side were 3, the total would be 7."),
    ("", "Is the total 7?"),
    ("", "1. Halve it.\n2. Square it.\n3."),
    ("", "So the total is more than 7."),
    ("", "So the total is 3 more than the number of cats."),
    ("", "So the number is divisible by 7."),
    ("", "First, 10 × 3 = 30."),
    ("", "The side is 7. Next we need the area."),
    ("", "The side is 7. Now we square it:"),
    ("", "We add 3 and 4, and then 5 and"),
    ("", "The side is 7. I cannot find the rest."),
    (SQUARE, SQUARE),
    (SQUARE, "The perimeter is 28."),
    (SQUARE, "So the perimeter of the square is 28."),
    (SQUARE, "We need to find the area of a square with perimeter 28."),
    (SQUARE, "A square has perimeter 28. I cannot find its area."),
]


def numbers_credited(problem, response):
    numbers = set(re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", f"{problem} {response}"))
    return {number for number in numbers if grade_math(response, number, problem, require_box=False)}


@pytest.mark.parametrize(("problem", "response", "gold"), ANSWERED)
def test_an_answer_is_right_for_its_value_and_for_no_other_number_in_it(problem, response, gold):
    assert grade_math(response, gold, problem, require_box=False)
    assert all(grade_math(rf"\boxed{{{number}}}", gold) for number in numbers_credited(problem, response))
    assert not grade_math(response, gold, problem)


@pytest.mark.parametrize(("problem", "response"), UNANSWERED)
def test_doubt_denial_unfinished_work_and_restating_earn_nothing(problem, response):
    assert numbers_credited(problem, response) == set()


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("The answer is 12.\nTo see why, we", "12"),
        ("The answer is 12", None),
        ("The answer is 12.", None),
        ("The answer is $12$", "12"),
        ("So the area is 12.\nTo see why, we", None),
        ("<answer>12</answer> To see", "12"),
        ("<answer>12", None),
        ("12", None),
    ],
)
def test_after_a_cut_off_only_a_finished_statement_counts(response, answer):
    assert read_math(response, ["12"], SQUARE, require_box=False, cut_off=True).answer == answer


def test_the_letters_of_an_act_question():
    problem = "Which is prime? (F) 4 (G) 7 (H) 8 (J) 9 (K) 10"
    for response in ("Only 7 has no other divisor. The answer is (G).", "Only one has no other divisor. So it is (G)."):
        assert [gold for gold in "FG" if grade_math(response, gold, problem, require_box=False)] == ["G"]


@pytest.mark.parametrize("bracket", ["(2x+1)", "(2 + 5x)", "(3 + 4)", "(1/2)", "(40)", "(40 if it rains)"])
def test_a_bracket_that_is_no_breakdown_is_not_dropped(bracket):
    assert not grade_math(f"The answer is 3 {bracket}.", "3", require_box=False)
