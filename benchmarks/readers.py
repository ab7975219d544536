"""Accuracy and speed of our readers beside their peers, on a folder of labelled cases.

math.jsonl, math-wider.jsonl, math-unboxed.jsonl    problem, gold, response, correct
letters.jsonl, letters-wider.jsonl                  choices, response, letter
nodes.jsonl                                         response, nodes
"""

import asyncio
import json
import logging
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from benchmarks.hostile import HOSTILE
from custom_metrics import grade_math, parse_letter, parse_nodes
from custom_metrics.maths.votes import leaders_of

FIRST_VERDICT = (
    "import time; start = time.perf_counter(); import custom_metrics;"
    r"custom_metrics.grade_math(r'\boxed{\frac12}', '0.5'); print(time.perf_counter() - start)"
)


def with_other_golds(cases, most=6):
    """Each right response again, with one of the last other numbers in its working as the gold."""
    for case in cases:
        if case["correct"]:
            numbers = dict.fromkeys(reversed(re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", case["response"])))
            others = [number for number in numbers if not grade_math(rf"\boxed{{{number}}}", case["gold"])]
            yield from (case | {"gold": number, "correct": False} for number in others[:most])


def maths_graders(require_box=True):
    import math_verify
    from inspect_ai.scorer import CORRECT, Target, math
    from lm_eval.tasks.hendrycks_math import utils

    scorer, loop = math(), asyncio.new_event_loop()

    def ours(case):
        return grade_math(case["response"], case["gold"], case["problem"], require_box=require_box).correct

    def verify(case):
        gold = case["gold"] if "$" in case["gold"].replace(r"\$", "") else f"${case['gold']}$"
        return math_verify.verify(math_verify.parse(gold), math_verify.parse(case["response"]))

    def inspect(case):
        state = SimpleNamespace(output=SimpleNamespace(completion=case["response"]))
        try:
            return loop.run_until_complete(scorer(state, Target(case["gold"]))).value == CORRECT
        except ValueError:  # a gold answer that it cannot parse
            return False

    def hendrycks(case):
        box = utils.last_boxed_only_string(case["response"])
        return bool(box) and utils.is_equiv(utils.remove_boxed(box), case["gold"])

    return {
        "final-answer": ours,
        "Math-Verify": verify,
        "Inspect `math`": inspect,
        "lm-eval `hendrycks_math`, handed the box": hendrycks,
    }


def maths(cases, graders=None, require_box=True):
    right = sum(case["correct"] for case in cases)
    wrong = len(cases) - right
    print(f"| maths | right missed, of {right:,} | wrong credited, of {wrong:,} | verdicts/s | 99th percentile |")
    print("|---|---|---|---|---|")
    speeds = []
    for name, grade in maths_graders(require_box).items():
        if graders and name not in graders:
            continue
        grade({"response": r"\boxed{\sqrt{8}}", "gold": r"2\sqrt{2}", "problem": ""})  # imports are not timed
        grade({"response": "So the sum is 2.", "gold": "2", "problem": ""})
        grade({"response": r"\boxed{x(x+1)}", "gold": "x^2+x", "problem": ""})
        times, faults = [], []
        for case in cases:
            start = time.perf_counter()
            verdict = grade(case)
            times.append(time.perf_counter() - start)
            if verdict != case["correct"]:
                faults.append(case["correct"])
        total, slow = sum(times), statistics.quantiles(times, n=100)[98]
        speeds.append((total, slow))
        missed, credited = faults.count(True), faults.count(False)
        print(f"| {name} | {missed} | {credited} | {len(cases) / total:,.0f} | {slow * 1e3:.2f} ms |")
    total, slow = (theirs / ours for ours, theirs in zip(*speeds[:2], strict=True))
    print(f"\nAgainst Math-Verify: {total:.0f} times as fast in total, {slow:.0f} times at the 99th percentile.\n")


def boxed(cases):
    """Most cases are an answer set in one short template. Only the whole responses show a real run's speed."""
    maths(cases)
    print("Whole responses")
    maths([case for case in cases if case["id"].startswith("recorded")])


def unboxed(cases):
    maths([*cases, *with_other_golds(cases)], graders=("final-answer", "Math-Verify"), require_box=False)


def misreads(title, cases, key, readers):
    print(f"| {title} | misread, of {len(cases)} |\n|---|---|")
    for name, read in readers.items():
        print(f"| {name} | {sum(read(case) != key(case) for case in cases)} |")
    print()


def letters(cases):
    from lm_eval.filters.extraction import RegexFilter

    def regex(pattern, which):
        chosen = RegexFilter(pattern, group_select=which, fallback=None)
        return lambda case: list(chosen.apply([[case["response"]]], [{}]))[0][0]

    readers = {
        "final-answer": lambda case: parse_letter(case["response"], case["choices"]),
        "lm-eval `mmlu_pro` pattern": regex(r"answer is \(?([ABCDEFGHIJ])\)?", 0),
        "lm-eval regex filter, last `(X)`": regex(r"\(([A-J])\)", -1),
    }
    misreads("letters", cases, lambda case: case["letter"], readers)


def nodes(cases):
    from lm_eval.tasks.graphwalks import utils

    def peer(extract):
        return lambda case: None if (found := extract(case["response"]))[1] else set(found[0])

    readers = {
        "final-answer": lambda case: parse_nodes(case["response"]),
        "lm-eval `graphwalks`": peer(utils.extract_answer_list),
        "lm-eval `graphwalks`, flexible": peer(utils.extract_answer_list_flexible),
    }
    misreads("nodes", cases, lambda case: None if case["nodes"] is None else set(case["nodes"]), readers)


def bounds():
    firsts = [float(subprocess.check_output([sys.executable, "-c", FIRST_VERDICT])) for _ in range(9)]
    print(f"Import and a first verdict: {statistics.median(firsts) * 1e3:.0f} ms (median of 9 processes).")
    readers = {
        "grade_math": lambda text: grade_math(text, "7", require_box=False),
        "grade_math, for algebra": lambda text: grade_math(text, "Ax+By+C", f"Simplify ${text[7:1500]}$."),
        "grade_math, for a family": lambda text: grade_math(text, r"\sin(Ax)+B\cos(x+C)", "Solve it."),
        "parse_letter": lambda text: parse_letter(text, ["w", "x", "1", "2"]),
        "parse_nodes": parse_nodes,
    }
    for name, read in readers.items():
        slowest, label = max((min(seconds(read, text) for _ in range(3)), label) for label, text in HOSTILE.items())
        tracemalloc.start()
        for text in HOSTILE.values():
            read(text)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{name} on {len(HOSTILE)} hostile inputs: at most {slowest * 1e3:.0f} ms ({label}) and {peak:.0f} MB.")


def votes():
    few, many = (seconds(leaders_of, [rf"\sqrt{{{n}}}" for n in range(2, 2 + count)], "") for count in (640, 6_400))
    print(f"Votes among 640 distinct radicals: {few:.2f} s; ten times as many take {many / few:.1f} times that.")


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    logging.disable()
    bounds()
    votes()
    print()
    folder = Path(sys.argv[1])
    # Inspect takes minutes over the wider cases.
    wider = partial(maths, graders=("final-answer", "Math-Verify"))
    files = {"math": boxed, "math-wider": wider, "math-unboxed": unboxed}
    files |= {"letters": letters, "letters-wider": letters, "nodes": nodes}
    for name, measure in files.items():
        print(f"{name}.jsonl")
        if not (path := folder / f"{name}.jsonl").exists():
            sys.exit(f"{path} is absent. Give a folder of labelled cases as CASES; see benchmarks/readers.py.")
        with path.open(encoding="utf-8") as file:
            measure([json.loads(line) for line in file])
