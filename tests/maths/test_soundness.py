"""No response is right for two different values, but for the double readings that the docs list."""

import random

import pytest
from test_math import grade

from benchmarks import soundness
from custom_metrics import parse_letter, parse_nodes
from custom_metrics.maths import equal


def test_no_generated_answer_is_right_for_two_values():
    credited, unsound = soundness.search(400)
    assert unsound == [] and credited > 80


def test_the_search_finds_a_root_that_is_put_back(monkeypatch):
    monkeypatch.setattr(equal.Comparison, "_ratios", lambda self, a, b: True)
    assert soundness.search(60)[1]


def test_a_zero_with_a_narrow_domain_is_still_zero():
    assert not grade(r"|\sin^2x+\cos^2x-1|\sqrt{B}=0", "y'=2y")


STATEMENTS = ["Final Answer: %s", "The answer is %s", "**Answer:** %s", "I worked it out.\n\nFinal answer - %s"]
HEDGES = [
    " or %s", ", or maybe %s", " (or %s)", ". Or perhaps %s", ". It could also be %s", ", possibly %s", " / %s",
    "; %s", ", %s", " and %s", " or Final Answer: %s", ". Alternatively, it is %s",
]  # fmt: skip
READERS = {  # a reader, its answers, and what may be put round one
    "letters": (
        lambda text: parse_letter(text, ["iron", "neon", "tin", "zinc"]),
        ["A", "(B)", "C", "(D)"],
        ["**%s**", "`%s`", r"\text{%s}", r"\boxed{%s}", "$%s$"],
    ),
    "nodes": (parse_nodes, ["[a1]", "[a1, b2]", "[]", "['c3']"], ["**%s**", "`%s`", r"\boxed{%s}", "$%s$"]),
}


def nested(rng, answer, wrappers):
    for wrapper in rng.sample(wrappers, rng.randint(0, 3)):
        answer = wrapper % answer
    return answer


@pytest.mark.parametrize("kind", READERS)
def test_a_response_that_offers_two_answers_gives_neither(kind):
    """These readers return one value or none, so only a hedge could earn credit for a guess."""
    rng, (read, answers, wrappers) = random.Random(0), READERS[kind]
    unsound = []
    for _ in range(1_500):
        bare, *others = rng.sample(answers, rng.randint(2, 4))
        statement = rng.choice(STATEMENTS) % nested(rng, bare, wrappers)
        end = rng.choice(["", ".", ".\nI hope that helps."])
        assert read(statement + end) == read(STATEMENTS[0] % bare), statement
        joint = rng.choice(HEDGES)
        hedge = statement + "".join(joint % nested(rng, other, wrappers) for other in others) + end
        if read(hedge) is not None:
            unsound.append(hedge)
    assert not unsound, "\n".join(sorted(unsound, key=len)[:20])
