import hashlib
import json
import re

import networkx
import pytest
from helpers import Scripted, command, run, scores

from custom_metrics import parse_nodes
from custom_metrics.data.graphs import Graphs
from custom_metrics.messages import UsageError

TASK = "graphwalks_synthetic"


def solve(prompt):
    graph = networkx.DiGraph(re.findall(r"^(\w{10}) -> (\w{10})$", prompt, re.M))
    node, depth = re.search(r"node ([0-9a-f]{10})(?: with depth (\d+))?", prompt).groups()
    return sorted(
        networkx.descendants_at_distance(graph, node, int(depth)) if depth else set(graph.pred[node]) - {node}
    )


@pytest.mark.parametrize(
    ("chars", "depth", "count"),
    [
        (500, None, 300),
        (500, 6, 50),
        (517, 1, 50),
        (3_000, None, 200),
        (9_000, 12, 50),
        (9_000, 300, 9),
        (4_000_000, 5, 1),
    ],
)
def test_answers_agree_with_networkx(chars, depth, count):
    graphs = Graphs(3, chars, depth, None)
    for row in map(graphs.row, range(count)):
        assert row["answer_nodes"] == solve(row["prompt"]) != []
        assert chars - 25 < len(row["prompt"]) == row["prompt_chars"] <= chars
        assert row["problem_type"] == "parents" or not depth or f"depth {depth}." in row["prompt"]


def test_a_seed_gives_the_same_rows_everywhere():
    def digest(seed):
        return hashlib.sha256(
            json.dumps(list(map(Graphs(seed, 2_000, None, None).row, range(4)))).encode()
        ).hexdigest()[:16]

    assert digest(0) == "69ebb22056ce420c" != digest(1)


def test_an_echo_of_the_prompt_is_no_answer():
    assert parse_nodes(Graphs(0, 500, None, None).row(0)["prompt"]) is None


def test_a_depth_that_cannot_fit_is_refused():
    with pytest.raises(UsageError, match="depth of 7"):
        Graphs(0, 500, 7, None)


@pytest.mark.parametrize("name", ["g.jsonl", "g.parquet"])
def test_the_task_and_a_generated_file_hold_the_same_problems(name):
    live, saved = (Scripted(lambda prompt: f"Final Answer: {solve(prompt)}") for _ in range(2))
    options = {"graph_seed": 5, "graph_chars": [600, 900], "graph_depth": 3, "problem_type": "bfs", "num_examples": 3}
    assert scores(run(TASK, live, options), TASK)["reward"] == 1
    command("generate", "-n", 3, "--seed", 5, "--chars", 600, 900, "--depth", 3, "--problem-type", "bfs", "-o", name)
    assert scores(run("graphwalks_nodes", saved, {"dataset_name": name}), "graphwalks_nodes")["reward"] == 1
    assert live.prompts == saved.prompts
    assert [len(prompt) > 600 for prompt in live.prompts] == [False, True, False]
