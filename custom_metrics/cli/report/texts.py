"""The questions and responses of a report: first on disk, then in chunks that the page opens as needed."""

import base64
import gzip
import itertools
import json
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.report.summary import OUTCOME_NAMES, OUTCOMES, Row
from custom_metrics.cli.report.typeset import Typesetter
from custom_metrics.data.problems import Problem
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.scoring.scorer import Scored, parts_of
from custom_metrics.storage import Spool
from custom_metrics.text import shorten

MAX_QUESTION, MAX_RESPONSE, MAX_START = 10_000, 400_000, 90  # characters
MAX_PAGE = 40_000_000  # bytes of text in the page
CHUNK = 300_000  # characters that are packed together
UNPACKED = 2_000_000  # characters at the start that stay plain, so that a small page can be searched as a file
SEPARATORS = (",", ":")

_CODES = {outcome: OUTCOME_NAMES.index(name) for outcome, name in OUTCOMES.items()}


def inert(json_text: str) -> str:
    """With no "<" left, model text cannot close the script element that holds it."""
    return json_text.replace("<", "\\u003c")


def _asked(problem: Problem) -> str:
    return shorten(problem.question + (lettered_choices(problem) if any(problem.choices) else ""), MAX_QUESTION)


class Texts:
    def __init__(self, *, include_wmdp: bool) -> None:
        self.include_wmdp = include_wmdp
        self.spool, self.typesetter = Spool(), Typesetter()
        self._hidden = self._shortened = self._dropped = 0

    def add(self, run: Run, entry: Entry, scored: Scored) -> tuple[Any, ...]:
        kind, problem = entry.attempt.kind, entry.attempt.problem
        source = getattr(kind.options, "dataset_name", "") if entry.facts else run.files[0].name
        hidden = not self.include_wmdp and "wmdp" in f"{kind.name} {entry.task} {source}".lower()
        draws, letters = [], []
        for draw, (response, reading) in enumerate(zip(entry.attempt.responses, scored.readings, strict=True)):
            shown, parts = kind.for_draw(problem, draw), parts_of(response, kind, entry.attempt.prefix)
            texts = {"text": shorten(parts.said, MAX_RESPONSE), "reasoning": shorten(parts.reasoning, MAX_RESPONSE)}
            self._hidden += hidden
            self._shortened += not hidden and max(len(parts.said), len(parts.reasoning)) > MAX_RESPONSE
            facts = {"answer": reading.answer, "reason": reading.reason, "tokens": response.tokens}
            facts["ended"] = response.finish_reason
            gold = " or ".join(shown.gold) if kind.name == "math" else kind.target(shown)
            asked = {"gold": shorten(gold, MAX_QUESTION)} | ({} if hidden else {"question": _asked(shown)} | texts)
            draws.append(asked | {name: value for name, value in facts.items() if value is not None})
            if kind.has_choices:
                letters.append((shown.gold[0], reading.answer or "none"))
        name = f"{entry.task} " * bool(entry.group) + f"#{shorten(entry.id.lstrip('#'), MAX_START)}"
        start = "" if hidden else " ".join(problem.question[: 2 * MAX_START].split())[:MAX_START]
        outcomes = [_CODES[reading.outcome] for reading in scored.readings]
        return name, start, outcomes, letters, self.spool.add((kind.name, draws))

    def rows(self, benchmark: Benchmark) -> list[Row]:
        rows: dict[int, Row] = {}
        for run, results in benchmark.runs.items():
            for number, problem in results.by_number().items():
                names, starts, outcomes, letters, spooled = zip(*(trial.extra for trial in problem.trials), strict=True)
                row = rows.setdefault(number, Row(names[0], starts[0], [part and part.label for part in problem.cell]))
                row.rewards[run] = sum(trial.metrics["reward"] for trial in problem.trials) / len(problem.trials)
                row.outcomes[run], row.spooled[run] = sum(outcomes, []), list(spooled)
                if letters[0]:
                    row.letters[run] = sum(letters, [])
        return list(rows.values())

    def _problem(self, row: Row) -> str:
        """Each draw leaves out the question and the gold answer where they are the first's."""
        typeset, runs = self.typesetter, {}
        first: dict[str, Any] = {}
        for run, spooled in row.spooled.items():
            kind, runs[run] = self.spool[spooled[0]][0], [draw for number in spooled for draw in self.spool[number][1]]
            for draw in runs[run]:
                for name in draw.keys() & {"question", "gold"}:
                    if name in first and first[name] == draw[name]:
                        del draw[name]
                    else:
                        first.setdefault(name, draw[name])
                for name in draw.keys() & {"gold", "answer"} if kind == "math" else ():
                    draw[name] = typeset.formula(draw[name])
                for name in sorted(draw.keys() & {"question", "text", "reasoning"}):
                    draw[name] = typeset.prose(draw[name], is_question=name == "question")
        return json.dumps(runs, separators=SEPARATORS, ensure_ascii=False, sort_keys=True)

    def chunks(self, benchmarks: list[list[Row]]) -> Iterator[str]:
        """Problems on which the runs differ come first, then those that they miss, so that these are never left out."""
        in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*benchmarks)))
        rows = sorted(in_turn, key=lambda row: (len(set(row.rewards.values())) == 1, min(row.rewards.values()) == 1))
        chunk: list[str] = []
        number = chars = written = 0
        for at, row in enumerate(rows, 1):
            row.place = number, len(chunk)
            chunk.append(self._problem(row))
            chars += len(chunk[-1])
            if chars >= CHUNK or at == len(rows):
                text, form = inert(f"[{','.join(chunk)}]"), "json"
                if written + chars > UNPACKED:
                    text, form = (
                        base64.b64encode(gzip.compress(text.encode(errors="replace"), 4, mtime=0)).decode(),
                        "gzip",
                    )
                yield f'<script id="chunk{number}" type="application/{form}">{text}</script>\n'
                chunk, number, chars, written = [], number + 1, 0, written + len(text)
                if written >= MAX_PAGE:
                    self._dropped = len(rows) - at
                    return

    def left_out(self) -> Iterator[str]:
        if self._hidden:
            yield "WMDP's questions and responses are left out, because reports get shared. --include-wmdp shows them."
        if self._dropped:
            yield (
                f"The text of {self._dropped:,} problems is left out to keep the page small, and is not searched. They "
                "count in every number. Problems on which the runs differ were put in first."
            )
        if self._shortened:
            yield f"The middle of {self._shortened:,} responses of over {MAX_RESPONSE:,} characters is left out."
        if self.typesetter.ran_out:
            yield "Typesetting is left out for later problems, to keep the page small: they show their maths as source."
