"""The cases are model-written and model-labelled."""

import pytest

from custom_metrics import node_f1, parse_nodes
from custom_metrics.readers.nodes import stated_nodes

EXAMPLE = "An example:\nuvwx -> alke\n\nFind the parents of node alke.\n\nFinal Answer: [uvwx]\n\n"


TWO_NODES = [
    "Final Answer: [a1, b2]",
    "final answer:[b2,a1,a1,]",
    "**Final Answer:** ['a1', \"b2\"]",
    "**Final Answer: [`a1`, **b2**]**",
    "Final Answer: `[a1, b2]`.",
    "Final Answer:\n```python\n[\n  'a1',\n  'b2'\n]\n```\nSee [1].",
    "```\nFinal Answer: [a1, b2]\n```",
    "## Final Answer\r\n[a1, b2]",
    "The final answer is [a1 b2]",
    r"Final Answer: $\boxed{[\text{a1}, \text{b2}]}$",
    r"So we get \boxed{[a1, b2]}",
    "Final Answer: {a1, b2}",
    r"Final Answer: \[a1, b2\]",
    "Final Answer: [[a1，b2]]",
    "Final Answer: (a1, b2)",
    "Final Answer: [\n  a1, # via c3\n  b2\n]",
    "Final Answer: [a1, b2]\nThe answer is 2.",
    "Final Answer: [a1, b2]\nThat is my final answer\n",
    "Final Answer: a1, b2",
    "Final Answer:\n- a1\n- b2",
    "Final Answer: the parents are [a1, b2]",
    '{"final_answer": ["a1", "b2"]}',
    "[a1, b2]",
    "```json\n[a1, b2]\n```",
    "Final Answer: [c3]\nNo.\nFinal Answer: [a1, b2]\nThat answer is complete.",
    "Final Answer: [a1, b2]\nA tempting but wrong answer is [c3].",
    "<think>Final Answer: [c3]</think>Final Answer: [a1, b2]",
    f"{EXAMPLE}Final Answer: [a1, b2]",
    f"Final Answer: [a1, b2]\n{EXAMPLE}",
]


@pytest.mark.parametrize("response", TWO_NODES)
def test_two_nodes(response):
    assert parse_nodes(response) == {"a1", "b2"}


@pytest.mark.parametrize("answer", ["[]", "[ ]", "`[]`", "{}", "none", "∅", "[]\nNo node is that deep."])
def test_the_empty_list_is_an_answer(answer):
    assert parse_nodes(f"Final Answer: {answer}") == frozenset()


NO_ANSWER = [
    "",
    None,
    "Final Answer:",
    "Final Answer: [a1, b",
    "Final Answer: [a1]\nNo.\nFinal Answer: [a1, b",
    "Final Answer: [a1, ...]",
    "Final Answer: [a1] or [b2]",
    "Final Answer: [a1]\nNo.\nFinal Answer: a1, b2,",
    "Final Answer: [list of nodes]",
    "Final Answer: [<nodes>]",
    "The queue is now [a1, b2]",
    "<think>Final Answer: [a1]",
    EXAMPLE,
    "Final Answer: [n1]\n\nHere is the graph to operate on:\na1 -> b2",
    'End with the list, as in "Final Answer: [a, b]" or "Final Answer: []".',
    "If it is empty, your response should be:\nFinal Answer: []",
]


@pytest.mark.parametrize("response", NO_ANSWER)
def test_no_answer(response):
    assert parse_nodes(response) is None


@pytest.mark.parametrize(
    ("predicted", "gold", "f1"),
    [("ab", "ab", 1), ("ab", "bcd", 0.4), ("", "", 1), ("", "a", 0), ("a", "", 0), (None, "", 0), ("aab", "ab", 1)],
)
def test_f1(predicted, gold, f1):
    assert node_f1(predicted if predicted is None else list(predicted), list(gold)) == f1


PROMPT = """Edges are directed. Here is an example:
<begin example>
n1 -> n2
n2 -> n3
Operation:
Perform a BFS from node n3 with depth 1.

Final Answer: []

Operation:
Find the parents of node n3.

Final Answer: [n2]
<end example>

The graph to work on:
0a1b2c3d4e -> 5f6a7b8c9d

Operation:
Find the parents of node 0a1b2c3d4e.

Where nothing qualifies, simply close your reply this way.
Final Answer: []"""


def test_repeating_the_prompt_is_no_answer():
    ends = [at for at in range(1, len(PROMPT) + 1) if PROMPT[at - 1] == "]"]
    assert [stated_nodes(PROMPT[:end], PROMPT) for end in ends] == [None] * 3
    assert parse_nodes(PROMPT.partition("Where")[0]) is None
    assert stated_nodes(PROMPT + "\nFinal Answer: []", PROMPT) == stated_nodes("Final Answer: []", PROMPT) == set()
    assert stated_nodes("Find the parents of node 0a1b2c3d4e.\nFinal Answer: []", PROMPT) == set()


@pytest.mark.parametrize("joint", [", ", " and ", " ", " / "])
def test_two_lists_are_a_hedge(joint):
    assert parse_nodes(f"Final Answer: [a1]{joint}[b2]") is None


def test_an_example_in_the_reasoning_hides_no_answer():
    assert parse_nodes("For example:\nuvwx -> alke\nFinal Answer: [uvwx]") == {"uvwx"}


@pytest.mark.parametrize("words", ["Wait, it's", "Correction:", "Actually, I meant"])
def test_a_correction_replaces_the_list(words):
    assert parse_nodes(f"Final Answer: [a1]\n{words} [b2].") == {"b2"}
