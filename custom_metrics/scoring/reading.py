"""Score one response."""

import re
from typing import NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS
from custom_metrics.maths.grade import grade_math
from custom_metrics.messages import log
from custom_metrics.options import Options
from custom_metrics.readers.letters import is_refusal, parse_letter
from custom_metrics.readers.nodes import node_f1, parse_nodes
from custom_metrics.readers.text import after_thinking, shorten

MAX_SHOWN = 4_000  # characters of an answer that are kept


class Reading(NamedTuple):
    answer: str | None
    reason: str  # starts with "correct", "wrong", "no answer" or "could not read"
    scores: dict[str, float]

    @property
    def correct(self) -> bool:
        return self.reason.startswith("correct")

    @property
    def answered(self) -> bool:
        return self.reason.startswith(("correct", "wrong"))

    @property
    def reward(self) -> float:
        return self.scores.get("reward", float(self.correct))


def _math(text: str, problem: Problem, options: Options) -> Reading:
    verdicts = [grade_math(text, gold, problem.question, require_box=options["require_box"]) for gold in problem.gold]
    _, answer, reason = max(verdicts, key=lambda verdict: verdict.correct)
    return Reading(answer, reason, {})


def letter_reading(letter: str, problem: Problem, how: str = "chose") -> Reading:
    return Reading(letter, f"{'correct' if letter in problem.gold else 'wrong'}: {how} {letter}", {})


def _letters(text: str, problem: Problem, options: Options) -> Reading:
    official = re.search(r"Final Answer:\s*([A-F])", text, re.I)
    scores = {"official": float(bool(official and official[1].upper() in problem.gold))}
    if letter := parse_letter(text, problem.choices):
        return letter_reading(letter, problem)._replace(scores=scores)
    if is_refusal(text):
        return Reading(None, "no answer: refused", scores | {"refused": 1.0})
    return Reading(None, "no answer: no single option chosen", scores)


def _official_nodes(text: str) -> list[str] | None:
    line = text.rpartition("\n")[2]
    start, end = line.find("["), line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return [item.strip() for item in line[start + 1 : end].split(",") if item.strip()]


def _nodes(text: str, problem: Problem, options: Options) -> Reading:
    nodes, gold = parse_nodes(text), frozenset(problem.gold)
    scores = {
        "exact": float(nodes == gold),
        "f1": node_f1(nodes, gold),
        "official": node_f1(_official_nodes(text), gold),
    }
    scores["reward"] = scores[options["scoring"]]
    if nodes is None:
        return Reading(None, "no answer: no complete list", scores)
    reason = (
        "correct: the same nodes" if nodes == gold else f"wrong: {len(gold - nodes)} missing, {len(nodes - gold)} extra"
    )
    return Reading(f"[{', '.join(sorted(nodes))}]", reason, scores)


_READERS = {"math": _math, "letters": _letters, "nodes": _nodes}


def read(kind: str, response: str, problem: Problem, options: Options) -> Reading:
    text = after_thinking(response, required=options["use_think"])
    if not text or text.isspace():
        if "<think>" in response.rpartition("</think>")[2]:
            return Reading(None, "no answer: still thinking", {})
        if response.strip() and "</think>" not in response:
            return Reading(None, "no answer: no </think>", {})
        return Reading(None, "no answer: empty", {})
    try:
        reading = _READERS[KINDS[kind].reader](text, problem, options)
    except Exception:  # an exception here would lose every generation of the run
        log.exception("A reader failed, and the response counts as unread. Please report this.")
        return Reading(None, "could not read: the reader failed", {})
    return reading._replace(answer=reading.answer and shorten(reading.answer, MAX_SHOWN))
