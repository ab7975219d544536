"""Fill the YAML's templates, and choose few-shot examples."""

import random
from collections.abc import Sequence
from functools import cache
from string import ascii_uppercase
from typing import Any

import jinja2
from lm_eval import utils

from custom_metrics.data.columns import Row, plain_name
from custom_metrics.data.problems import Problem, options_in, question_of
from custom_metrics.harness.docs import Docs, problem_of
from custom_metrics.kinds import Reader
from custom_metrics.messages import UsageError, some
from custom_metrics.readers.boxed import extract_boxed


@cache  # lm-eval compiles a template again for every row
def _template(source: str) -> Any:
    template = utils.env.overlay(finalize=lambda value: "" if value is None else value).from_string(source)
    template.globals = dict(template.globals)  # a ChainMap, which every render would copy key by key
    return template


def field(spec: Any, row: Row) -> Any:
    """The value of a YAML field such as doc_to_text: a column, a template, a function or a constant."""
    if callable(spec):
        return spec(row)
    if not isinstance(spec, str):
        return spec
    if plain_name(spec) in row:
        return row[plain_name(spec)]
    try:
        if spec.isidentifier():
            raise jinja2.UndefinedError(f"{spec!r} is undefined")
        return _template(spec).render(row)
    except jinja2.TemplateError as error:
        raise UsageError(
            f"Cannot fill {spec[:60]!r} from the YAML: {error}. The columns are: {some(list(row))}."
        ) from None


def with_template_names(doc: Row) -> Row:
    """Add {{problem}} and {{lettered_choices}}, whatever the data calls its columns."""
    question, _, choices = problem_of(doc)
    listed = [] if not choices or options_in(question) == choices else choices
    lines = "".join(f"\n{letter}. {text}" for letter, text in zip(ascii_uppercase, listed, strict=False))
    return doc | {"problem": question, "lettered_choices": lines}


def target(reader: Reader, problem: Problem) -> str:
    return f"[{', '.join(problem.gold)}]" if reader == "nodes" else problem.gold[0]


def example_response(reader: Reader, doc: Row) -> str:
    """What a few-shot example answers, in the form that we ask for."""
    gold = target(reader, problem_of(doc))
    if reader == "math":
        solution = str(doc.get("solution") or "")
        return solution if extract_boxed(solution) else rf"The answer is $\boxed{{{gold}}}$."
    return f"Final Answer: {gold}" if reader == "nodes" else f"The right option is {gold}.\nFinal Answer: {gold}"


class Examples:
    """A few-shot sampler that never offers a problem, or a copy of it, as its own example.

    Its choice depends on the seed and the question alone, not on the rows before it or the process.
    """

    def __init__(self, pool: Docs, *, first_n: bool) -> None:
        self.pool, self.first_n, self.seed = pool, first_n, 0.0

    def set_rnd(self, seed: int | None) -> None:
        self.seed = random.Random(seed).random()

    def sample(self, n: int, eval_doc: Row) -> Sequence[Row]:
        question, size, tried = question_of(eval_doc), len(self.pool), 0
        while tried < size:
            tried = min(size, 2 * tried + n + 1)
            places = (
                range(tried) if self.first_n else random.Random(f"{self.seed}{question}").sample(range(size), tried)
            )
            others = [doc for place in places if question_of(doc := self.pool[place]) != question]
            if len(others) >= n:
                return others[:n]
        raise UsageError(f"--num_fewshot {n} needs that many other problems, and the data has {size} in all. Lower it.")
