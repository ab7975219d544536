"""A set of a graph's nodes: in published data, or in graphs that a seed generates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from custom_metrics.data import graphs
from custom_metrics.data.columns import Row, items_in
from custom_metrics.data.graphs import PROBLEM_TYPES
from custom_metrics.data.problems import Docs, Problem, make_doc
from custom_metrics.data.sources import Source
from custom_metrics.kinds.base import Kind
from custom_metrics.messages import UsageError
from custom_metrics.options import NAME, DatasetOptions, Options, Rule, one_of, option, whole
from custom_metrics.readers.nodes import node_f1, stated_nodes
from custom_metrics.verdict import Outcome, Verdict


@dataclass(frozen=True)
class GraphOptions(Options):
    scoring: str = option("exact", one_of("exact", "f1"), "whether `reward` is exact match or F1", rescorable=True)
    problem_type: str | None = option(None, one_of(*PROBLEM_TYPES), "only problems of this type")


@dataclass(frozen=True)
class NodeOptions(GraphOptions, DatasetOptions):
    split: str | None = option(None, NAME, "the split to run")
    min_prompt_chars: int | None = option(None, whole(0), "only prompts at least this long")
    max_prompt_chars: int | None = option(None, whole(1), "only prompts at most this long")


def _official(text: str) -> list[str] | None:
    line = text.rpartition("\n")[2]
    start, end = line.find("["), line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return [item.strip() for item in line[start + 1 : end].split(",") if item.strip()]


class Nodes(Kind):
    name = "nodes"
    options_type: ClassVar[type[Options]] = NodeOptions
    options: GraphOptions
    metrics = ("exact", "f1", "official")

    def source(self, yaml: Source) -> Source:
        split = self.options.split if isinstance(self.options, NodeOptions) else None
        return replace(super().source(yaml), is_large=True).overridden(None, split=split)

    def problem(self, row: Row, column: str, question: str) -> Problem:
        return Problem(question, sorted(set(items_in(row[column], ",;|")) - {""}), [])

    def keeps(self, row: Row, problem: Problem) -> bool:
        options = self.options
        length = len(problem.question)
        if options.problem_type:
            if "problem_type" not in row:
                raise UsageError("The option problem_type needs a column of that name, and the data has none.")
            if str(row["problem_type"]).strip().lower() != options.problem_type:
                return False
        if not isinstance(options, NodeOptions):
            return True
        return (options.min_prompt_chars or 0) <= length <= (options.max_prompt_chars or length)

    @classmethod
    def claim(cls, rows: Sequence[Row], golds: Sequence[str]) -> int:
        if cls is not Nodes:
            return 0
        if any("answer_nodes" in row for row in rows):
            return 4
        has_ids = any(re.search(r"\[\W?[0-9a-f]{10}\b", gold) for gold in golds)
        return 2 if has_ids else 0

    def target(self, problem: Problem) -> str:
        return f"[{', '.join(problem.gold)}]"

    @property
    def headline(self) -> str:
        return "F1" if self.options.scoring == "f1" else "exact match"

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        nodes = stated_nodes(text, problem.question, cut_off=cut_off)
        gold = frozenset(problem.gold)
        scores = {"exact": float(nodes == gold), "f1": node_f1(nodes, gold), "official": node_f1(_official(text), gold)}
        scores["reward"] = scores[self.options.scoring]
        if nodes is None:
            return Verdict(Outcome.MISSING, "no complete list", None, scores)
        answer = f"[{', '.join(sorted(nodes))}]"
        if nodes == gold:
            return Verdict(Outcome.CORRECT, "the same nodes", answer, scores)
        return Verdict(Outcome.WRONG, f"{len(gold - nodes)} missing, {len(nodes - gold)} extra", answer, scores)


_LENGTH = whole(graphs.MIN_CHARS, graphs.MAX_CHARS)
_LENGTHS = Rule(
    f"{_LENGTH.allowed}, or a list of them",
    lambda v: all(map(_LENGTH.accepts, v if v and isinstance(v, list | tuple) else [v])),
)


@dataclass(frozen=True)
class SyntheticOptions(GraphOptions):
    graph_seed: int = option(0, whole(0), "the same seed gives the same rows")
    graph_chars: int | tuple[int, ...] = option(8_000, _LENGTHS, "the length of the prompts")
    graph_depth: int | None = option(None, whole(1), "the depth of each BFS; otherwise 1 to 4")


class Synthetic(Nodes):
    name = "synthetic"
    options_type = SyntheticOptions
    options: SyntheticOptions

    def generated(self) -> Docs:
        options = self.options
        maker = graphs.Graphs(options.graph_seed, options.graph_chars, options.graph_depth, options.problem_type)

        def fetch(index: int) -> Row:
            row = maker.row(index)
            return make_doc(row, self.problem(row, "answer_nodes", row["prompt"]))

        return Docs(fetch, range(max(options.num_examples, graphs.DEFAULT_COUNT)))
