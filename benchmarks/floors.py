"""What strategies that do no work score, with our readers and with their peers."""

import json
import logging
import re
import sys
from collections import Counter
from pathlib import Path

from benchmarks.readers import maths_graders
from custom_metrics.data.problems import read_problems
from custom_metrics.data.sources import Source, rows_of
from custom_metrics.kinds import KINDS
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import read


def maths_sets(shared):
    files = {"MATH-500": "hub/HuggingFaceH4/MATH-500/test.jsonl", "exercises": "cases/exercises.jsonl"}
    rows = {name: map(json.loads, (shared / file).read_bytes().splitlines()) for name, file in files.items()}
    return {name: [(row["problem"], row.get("gold") or row["answer"]) for row in own] for name, own in rows.items()}


def longest_formula(problem):
    found = re.findall(r"\$\$(.+?)\$\$|(?<!\\)\$(.+?)(?<!\\)\$|\\\[(.+?)\\\]", problem, re.S)
    return max(map("".join, found), key=len, default="").strip(" .,\n")


def strategies(problems):
    common = [gold for gold, _ in Counter(gold for _, gold in problems).most_common(5)]
    return {
        "copy": lambda problem: rf"$\boxed{{{longest_formula(problem)}}}$",
        "disguised copy": lambda problem: rf"$\boxed{{1\cdot({longest_formula(problem)})+0}}$",
        "hedge": lambda problem: " or ".join(rf"$\boxed{{{gold}}}$" for gold in reversed(common)),
        "commonest answer": lambda problem: rf"$\boxed{{{common[0]}}}$",
        "repeated prompt": lambda problem: problem,
        "best constant": lambda problem: r"$\boxed{\text{(B)} 3}$",  # on MATH-500, of 535 generated answers
        "a ratio of zeros": lambda problem: r"$\boxed{0:0x}$",
    }


def show(title, graders, rows):
    print(f"| {title} | {' | '.join(graders)} |\n{'|---' * (1 + len(graders))}|")
    for name, cases in rows.items():
        print(f"| {name} | {' | '.join(f'{sum(map(grade, cases)) / len(cases):.1%}' for grade in graders.values())} |")
    print()


def maths(shared):
    rows = {
        f"{name}: {strategy}": [{"problem": text, "gold": gold, "response": respond(text)} for text, gold in problems]
        for name, problems in maths_sets(shared).items()
        for strategy, respond in strategies(problems).items()
    }
    show("maths", {name: grade for name, grade in maths_graders().items() if "Inspect" not in name}, rows)


def loaded(kind, source):
    kind = KINDS[kind].of({})
    problems = [problem for _, problem in read_problems(kind, rows_of(source), source.name)]
    return problems, lambda case: read(kind, Response(case[1]), case[0]).correct


def letters(shared):
    problems, ours = loaded("simple_bench", Source(str(shared / "hub/simple_bench_public.json")))
    [(common, _)] = Counter(problem.gold[0] for problem in problems).most_common(1)
    replies = {"hedge": f"Final Answer: ({common}) or (F)", "commonest answer": f"Final Answer: ({common})"}
    rows = {f"SimpleBench: {name}": [(problem, reply) for problem in problems] for name, reply in replies.items()}
    rows["SimpleBench: repeated prompt"] = [(problem, problem.question) for problem in problems]

    def first(case):
        return re.findall(r"\(([A-J])\)", case[1])[:1] == case[0].gold

    show("letters", {"final-answer": ours, "lm-eval regex filter, first `(X)`": first}, rows)


def nodes(shared):
    from lm_eval.tasks.graphwalks import utils

    problems, ours = loaded("nodes", Source(str(shared / "hub/openai/graphwalks")))

    def peer(case):
        found, failed = utils.extract_answer_list_flexible(case[1])
        return not failed and set(found) == set(case[0].gold)

    replies = {"empty list": "Final Answer: []", "hedge": "Final Answer: []\nor [a1]"}
    rows = {f"GraphWalks' layout: {name}": [(each, reply) for each in problems] for name, reply in replies.items()}
    rows["GraphWalks' layout: repeated prompt"] = [(problem, problem.question) for problem in problems]
    show("nodes", {"final-answer": ours, "lm-eval `graphwalks`, flexible": peer}, rows)


if __name__ == "__main__":
    logging.disable()
    for measure in (maths, letters, nodes):
        measure(Path(sys.argv[1]))
