"""Generate GraphWalks problems. A seed gives the same rows on every machine."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from custom_metrics.data.dice import Dice
from custom_metrics.data.storage import whole_or_not_at_all
from custom_metrics.messages import UsageError
from custom_metrics.options import PROBLEM_TYPES

Edge = tuple[str, str]

DEFAULT_COUNT = 100
MAX_WIDTH = 6  # nodes at one depth, so that the length of the prompt is tested and not of the answer

_PROMPT = """\
Edges are directed. BFS asks for the nodes whose shortest path from the start has exactly that depth. \
Parents have an edge to the node. Never list the node itself.

Example: in uvwx -> alke, the parents of alke give
Final Answer: [uvwx]

Graph:
{edges}
Operation:
{operation}

End with such a line."""
_OPERATIONS = {
    "bfs": "Perform a BFS from node {node} with depth {depth}.",
    "parents": "Find the parents of node {node}.",
}
_EDGE_CHARS = len("0123456789 -> 0123456789\n")


def _room(chars: int, problem_type: str, depth: int) -> int:
    """How many edges fit."""
    operation = _OPERATIONS[problem_type].format(node="0" * 10, depth=depth)
    return (chars - len(_PROMPT.format(edges="", operation=operation))) // _EDGE_CHARS


def _bfs(dice: Dice, nodes: list[str], count: int, depth: int) -> tuple[list[Edge], list[str]]:
    """Lay levels out from the first node, then add edges that shorten no path to them."""
    width = max(1, min(MAX_WIDTH, (len(nodes) - 1) // depth, count // (2 * depth)))
    ends = [0, 1]  # level n is nodes[ends[n] : ends[n + 1]]
    edges: list[Edge] = []
    reach: dict[str, int] = {}  # how far into `nodes` the edges of an inner node may point
    for _ in range(depth):
        ends.append(ends[-1] + 1 + dice.below(width))
        level = nodes[ends[-3] : ends[-2]]
        edges += [(dice.pick(level), node) for node in nodes[ends[-2] : ends[-1]]]
        reach |= dict.fromkeys(level, ends[-1])
    while len(edges) < count:
        source = dice.pick(nodes)
        edges.append((source, nodes[dice.below(reach.get(source, len(nodes)))]))
    return edges, nodes[ends[-2] : ends[-1]]


def _parents(dice: Dice, nodes: list[str], count: int) -> tuple[list[Edge], list[str]]:
    edges = [(nodes[1], nodes[0])]
    edges += [(dice.pick(nodes), nodes[0]) for _ in range(dice.below(min(MAX_WIDTH, count // 4)))]
    edges += [(dice.pick(nodes), dice.pick(nodes)) for _ in range(count - len(edges))]
    return edges, [source for source, target in edges if target == nodes[0] and source != target]


class Graphs:
    """Rows by number. Types alternate, and each length gets both."""

    def __init__(self, seed: int, chars: int | Sequence[int], depth: int | None, problem_type: str | None) -> None:
        self.seed, self.depth = seed, depth
        self.lengths = [chars] if isinstance(chars, int) else chars
        self.types = (problem_type,) if problem_type else PROBLEM_TYPES
        room = _room(min(self.lengths), "bfs", depth or 1)
        if depth and "bfs" in self.types and depth > room:
            raise UsageError(
                f"A depth of {depth} does not fit in {min(self.lengths):,} characters, which hold {room} edges. "
                "Lower the depth or raise the length."
            )

    def row(self, index: int) -> dict[str, Any]:
        turn, type_index = divmod(index, len(self.types))
        problem_type = self.types[type_index]
        chars = self.lengths[turn % len(self.lengths)]
        dice = Dice(f"graphwalks {self.seed} {index} {chars} {problem_type}")
        depth = self.depth or 1 + dice.below(4)
        count = _room(chars, problem_type, depth)
        ids: dict[str, None] = {}
        while len(ids) < max(count // 3, 2 * min(depth, count) + 3):
            ids[f"{dice.below(16**10):010x}"] = None
        nodes = list(ids)
        edges, answer = _bfs(dice, nodes, count, depth) if problem_type == "bfs" else _parents(dice, nodes, count)
        prompt = _PROMPT.format(
            edges="".join(f"{source} -> {target}\n" for source, target in dice.shuffled(edges)),
            operation=_OPERATIONS[problem_type].format(node=nodes[0], depth=depth),
        )
        return {
            "prompt": prompt,
            "answer_nodes": sorted(set(answer)),
            "prompt_chars": len(prompt),
            "problem_type": problem_type,
        }


GROUP_CHARS = 4_000_000  # in one Parquet row group, which a reader may hold whole


def save(graphs: Graphs, count: int, output: Path) -> None:
    """For `final-answer generate`."""
    from tqdm import tqdm

    suffix = output.suffix.lower()
    if suffix not in (".jsonl", ".parquet"):
        raise UsageError(f"Cannot tell the format of {output}. End its name in .jsonl or .parquet.")
    rows = map(graphs.row, tqdm(range(count), unit=" problems", delay=2, leave=False))
    with whole_or_not_at_all(output) as draft:
        if suffix == ".jsonl":
            with draft.open("w", newline="\n") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
            return
        import pyarrow
        import pyarrow.parquet

        size = GROUP_CHARS // max(graphs.lengths)
        tables = (
            pyarrow.Table.from_pylist([next(rows) for _ in range(min(size, count - at))])
            for at in range(0, count, size)
        )
        first = next(tables)
        with pyarrow.parquet.ParquetWriter(draft, first.schema) as writer:
            writer.write_table(first)
            for more in tables:
                writer.write_table(more)
