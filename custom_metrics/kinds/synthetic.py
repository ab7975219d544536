"""Nodes, in graphs that a seed generates."""

from dataclasses import dataclass

from custom_metrics.data import graphs
from custom_metrics.data.columns import Row
from custom_metrics.data.docs import Docs, make_doc
from custom_metrics.kinds.nodes import GraphOptions, Nodes
from custom_metrics.options import Rule, option, whole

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
