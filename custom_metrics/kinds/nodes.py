"""A set of a graph's nodes: in published data, or in graphs that a seed generates."""

import re
from collections.abc import Sequence
from dataclasses import replace

from custom_metrics.data import graphs
from custom_metrics.data.columns import Row, items_in
from custom_metrics.data.docs import Docs, make_doc
from custom_metrics.data.problems import Problem
from custom_metrics.data.sources import Source
from custom_metrics.kinds.base import Kind
from custom_metrics.messages import UsageError
from custom_metrics.options import COMMON, DATASET
from custom_metrics.readers.nodes import node_f1, stated_nodes
from custom_metrics.verdict import Outcome, Verdict


def _official(text: str) -> list[str] | None:
    line = text.rpartition("\n")[2]
    start, end = line.find("["), line.rfind("]")
    if "Final Answer:" not in line or not 0 <= start < end:
        return None
    return [item.strip() for item in line[start + 1 : end].split(",") if item.strip()]


class Nodes(Kind):
    name = "nodes"
    option_names = (*COMMON, *DATASET, "scoring", "problem_type", "split", "min_prompt_chars", "max_prompt_chars")
    metrics = ("exact", "f1", "official")

    def source(self, yaml: Source) -> Source:
        return replace(super().source(yaml), is_large=True)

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


class Synthetic(Nodes):
    name = "synthetic"
    option_names = (*COMMON, "scoring", "problem_type", "graph_seed", "graph_chars", "graph_depth")

    def generated(self) -> Docs:
        options = self.options
        maker = graphs.Graphs(options.graph_seed, options.graph_chars, options.graph_depth, options.problem_type)

        def fetch(index: int) -> Row:
            row = maker.row(index)
            return make_doc(row, self.problem(row, "answer_nodes", row["prompt"]))

        return Docs(fetch, range(max(options.num_examples, graphs.DEFAULT_COUNT)))
