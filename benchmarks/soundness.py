"""Search for a response that is right for two different values. `python -m benchmarks.soundness COUNT SEED` runs it."""

import itertools
import random
import re
import sys

from custom_metrics import grade_math

# Each line is one value, perhaps in several spellings. No two lines are the same answer.
VALUES = [
    ["0"], ["1"], ["2", "x=2"], ["3"], ["-1"], ["40"], ["0.4"], [r"\frac13"], ["0.33"], ["100"], ["104"], [r"\sqrt2"],
    [r"\infty"], ["x"], ["|x|", r"\sqrt{x^2}"], ["2x+1", "y=2x+1"], ["x+y=1"], ["x^2+y^2=4"], ["y'=2y"], ["y'=x+y"],
    [r"\sqrt{x}+y=2"], ["x<1"], [r"x\ge2"], ["x+y<1"], ["[0,1]"], ["1<2"], [r"\mathbb{R}"], [r"\emptyset"],
    ["1:2"], ["3:4"], ["1:2:3"], ["0:1:1"], ["(1,3)"], ["(3,1)"], ["(1,3),(2,4)"], ["(1,4),(2,3)"], ["1,2"], ["2,3"],
    [r"\text{(A)}"], ["B"], ["C"], ["A,B"], [r"\text{east}"], [r"\text{Yes}"], ["101_2"], [r"4:30\text{ pm}"],
]  # fmt: skip
LETTERS = {r"\text{(A)}", "B", "C", "A,B"}
PROBLEMS = ["", "Round to the nearest whole percent.", "Solve for all ratios.", "Which? (A) 1 (B) 2 (C) 3 (D) 40"]

ZEROS = ["0", "0x", "(x-x)", r"\sin\pi", r"\ln1", "(q'-q')", r"(\sqrt2^2-2)", r"(\sin^2x+\cos^2x-1)", "(|x|-x)"]
UNDEFINED = [r"\frac10", r"\frac{1}{x-x}", r"\tan\frac\pi2", r"\ln0", "0^0", r"\infty", r"-\infty", "9^{9^{9^9}}"]
LEAVES = ["1", "2", "3", "40", "100", "104", r"\frac13", "0.33", "x", "y", "y'", "n!", r"\sqrt{x}", "A", "B", "e", "i"]
OPERATIONS = ["%s+%s", "%s-%s", r"%s\cdot(%s)", r"\frac{%s}{%s}", "(%s)^{%s}", r"|%s|\sqrt{%s}"]
JOINTS = [":", "=", "=", r"\approx ", "<", r"\ge ", r"\ne ", ",", r"\text{ or }", r"\pm ", r"\cup ", r"\implies "]
WRAPPERS = [
    "(%s)", r"\{%s\}", "[%s]", "{%s}", "x=%s", "(A) %s", "(B) %s", r"\text{(C)} %s", r"%s\%%", r"%s^\circ",
    r"%s\text{ cm}", r"%s\text{ (or 2)}", r"\text{It is } %s", r"\begin{pmatrix}%s\end{pmatrix}", r"x\in %s", "-%s",
]  # fmt: skip


def expression(rng, depth):
    if depth and rng.random() < 0.5:
        return rng.choice(OPERATIONS) % (expression(rng, depth - 1), expression(rng, depth - 1))
    return rng.choice(rng.choice([ZEROS, ZEROS, UNDEFINED, LEAVES, LEAVES, LEAVES]))


def answer(rng, depth=3):
    """Zeros in disguise, undefined and infinite values, labels, ratios, sets and chains, nested in each other."""
    form = rng.random() if depth else 1
    if form < 0.35:
        return rng.choice(JOINTS).join(answer(rng, rng.randrange(depth)) for _ in range(rng.choice([2, 2, 3])))
    if form < 0.7:
        return rng.choice(WRAPPERS) % answer(rng, depth - 1)
    return rng.choice(rng.choice(VALUES)) if rng.random() < 0.3 else expression(rng, 2)


def is_documented(text, problem, a, b):
    """The double readings of docs/grading.md that can arise among these values."""
    if (a in LETTERS) != (b in LETTERS):
        letter, value = (a, b) if a in LETTERS else (b, a)
        letter = re.search("[A-C]", letter)[0]
        return bool(re.search(f"{letter}[):]", text)) or f"({letter}) {value}" in problem
    if {a, b} in ({"40", "0.4"}, {"100", "1"}):  # 40% is right for both, and so is 100%
        return "%" in text
    return {a, b} == {r"\frac13", "0.33"} and "Round" in problem and ("approx" in text or "=" in text)


def search(count, seed=0):
    """How many of `count` answers were right for some value, and those that were right for two."""
    rng, credited, unsound = random.Random(seed), 0, []
    for _ in range(count):
        text, problem = answer(rng), rng.choice(PROBLEMS)
        response = rf"So it is $\boxed{{{text}}}$."
        fits = [golds[0] for golds in VALUES if any(grade_math(response, gold, problem) for gold in golds)]
        credited += bool(fits)
        if not all(is_documented(text, problem, *pair) for pair in itertools.combinations(fits, 2)):
            unsound.append((text, problem, fits))
    return credited, unsound


if __name__ == "__main__":
    count = int(sys.argv[1])
    credited, unsound = search(count, seed=int(sys.argv[2]))
    print(*unsound, sep="\n")
    print(f"Of {count:,} generated answers, {credited:,} are right for some value, and {len(unsound)} for two.")
