"""Eight few-shot examples for GraphWalks: small generated graphs, each with its working."""

import re

Edges = list[tuple[str, str]]


def _listed(nodes: set[str]) -> str:
    return f"[{', '.join(sorted(nodes))}]"


def _bfs(edges: Edges, start: str, depth: int) -> str:
    level, seen = {start}, {start}
    lines = [f"Depth 0 holds {_listed(level)}."]
    for step in range(1, depth + 1):
        reached = {target for source, target in edges if source in level}
        level = reached - seen
        seen |= level
        lines.append(f"Edges from there lead to {_listed(reached)}. The new ones form depth {step}: {_listed(level)}.")
    return "\n".join([*lines, f"Final Answer: {_listed(level)}"])


def _parents(edges: Edges, node: str) -> str:
    parents = {source for source, target in edges if target == node and source != node}
    found = ", ".join(f"{parent} -> {node}" for parent in sorted(parents))
    return f"The edges from other nodes into {node} are: {found}.\nFinal Answer: {_listed(parents)}"


def samples() -> list[dict[str, str]]:
    from custom_metrics.data.graphs import Graphs  # in a clone that is not installed, `class:` has loaded it by now

    depth = 2
    graphs = Graphs(seed=-1, chars=550, depth=depth, problem_type=None)  # no run can have this seed
    examples = []
    for row in map(graphs.row, range(8)):
        edges = re.findall(r"(\w{10}) -> (\w{10})", row["prompt"])
        [node] = re.findall(r"node (\w{10})\b", row["prompt"])
        solution = _bfs(edges, node, depth) if row["problem_type"] == "bfs" else _parents(edges, node)
        examples.append({"prompt": row["prompt"], "solution": solution})
    return examples
