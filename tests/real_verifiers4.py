"""The real verifiers 0.4, which cannot share an environment with 0.3. `make test-trainers` runs this file."""

import asyncio
import re

import pytest
from helpers import ROOT
from verifiers import v1 as vf


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"content": r"So it is \boxed{12}."}, 1),
        ({"content": r"\boxed{7+5}"}, 0),
        ({"content": None, "reasoning_content": r"\boxed{12}"}, 0),
    ],
)
def test_the_task_in_the_docs(message, expected):
    [example] = re.findall(r"```python\n([^`]*vf\.Task[^`]*)```", (ROOT / "docs/extending.md").read_text())
    names = {}
    exec(example, names)
    data = names["MathData"](prompt="What is $7+5$?", answer="12")
    nodes = [{"message": {"role": "assistant", **message}, "sampled": True}]
    trace = vf.Trace(task={"type": "MathTask", "data": data}, agent={"config": {}}, nodes=nodes)
    asyncio.run(names["MathTask"](data).score(trace))
    assert trace.rewards["correct"].score == expected
