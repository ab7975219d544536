"""Few-shot examples: where they come from, which ones a problem gets, and what each replies."""

import random
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from custom_metrics.data import columns
from custom_metrics.data.columns import Row, first_of, question_in, with_plain_names
from custom_metrics.data.docs import RECORD, Docs, load_docs, make_doc, own_columns, problem_of
from custom_metrics.data.problems import Problem
from custom_metrics.data.sources import Source, is_one_file, rows_of
from custom_metrics.harness import rows
from custom_metrics.harness.config import Spec
from custom_metrics.harness.templates import field
from custom_metrics.kinds.letters import choices_in
from custom_metrics.messages import UsageError
from custom_metrics.text import text_in

REPLY = "reply"  # in an example's record: what the assistant says

_WORKING = ("solution", "cot_content", "rationale", "explanation")  # columns
_ENDING = re.compile(r"\\boxed|####|Final Answer")
_WORD = re.compile(r"(?<![\\{a-zA-Z])[a-zA-Z]{2,}|[^\W\da-zA-Z_]{2}")  # outside LaTeX, or in another script


def _is_written_out(cell: Any, choices: list[str]) -> bool:
    """Whether a cell is a text to show, and not a bare answer such as `2 \\sqrt{3}`, `B` or an option."""
    if not isinstance(cell, str) or cell.strip() in ("", *choices):
        return False
    has_words = len(_WORD.findall(cell)) > 1 and not cell.startswith("[")  # which is a list of nodes
    return has_words or bool(_ENDING.search(cell))


def _are_one_question(one: Row, other: Row) -> bool:
    # Minerva's examples are from MATH's training split, with other line breaks.
    return "".join(problem_of(one).question.split()) == "".join(problem_of(other).question.split())


def _with_columns_of(doc: Row, example: Row) -> Row:
    """The example, with its question and options also under the names that a template may use for the doc's."""
    asked, shown = problem_of(doc), problem_of(example)
    more: Row = {}
    for name, cell in own_columns(doc).items():
        if isinstance(cell, str) and cell.strip() == asked.question:
            more[name] = shown.question
        elif isinstance(cell, list) and cell == asked.choices:
            more[name] = shown.choices
    return more | example


class Examples:
    """The task's few-shot sampler. It never offers a problem, or a copy of it, as its own example.

    Its choice depends on the seed and the question alone, not on the rows before it or the process.
    """

    def __init__(self, spec: Spec, own_docs: Docs, fewshot_config: Any) -> None:
        self.spec, self.own_docs, self.config = spec, own_docs, fewshot_config
        self.seed = 0.0

    # Where they come from: a split, or else the YAML's `samples`, or else the task's own rows.

    @cached_property
    def samples(self) -> list[Row] | None:
        given = self.spec.config.get("fewshot_config", {}).get("samples")
        return list(given()) if callable(given) else given

    @cached_property
    def _uses_samples(self) -> bool:
        spec = self.spec
        if self.samples is None or not spec.example_split:
            return self.samples is not None
        is_replaced = bool(spec.kind.options.sample or spec.other_data)
        return is_replaced and is_one_file(rows.source_of(spec))  # which lacks the split of the YAML's own data

    def _source(self) -> Source:
        """The data whose rows are the examples."""
        own, split = rows.source_of(self.spec), self.spec.example_split
        if not split or self.spec.kind.options.sample:
            return own
        return replace(own.overridden(None, split=split), process=self.config.process_docs)

    @cached_property
    def _pool(self) -> Docs:
        try:
            if self._uses_samples:
                written = [self._of_sample(with_plain_names(sample)) for sample in self.samples or []]
                docs = Docs(written.__getitem__, range(len(written)))
            else:
                docs = self._docs_in(self._source())
        except UsageError as error:
            raise UsageError(f"{self.spec.name}: cannot load the few-shot examples. {error}") from None
        indices = self.config.fewshot_indices
        if any(not 0 <= index < len(docs) for index in indices or ()):
            raise UsageError(f"{self.spec.name}: fewshot_indices must be below {len(docs)}, the number of examples.")
        return Docs(docs.fetch, indices or docs.ids)

    def _docs_in(self, source: Source) -> Docs:
        spec = self.spec
        # The options keep the data's order, because a row's working may name their letters.
        kind = spec.kind.of(spec.kind.option_values() | {"shuffle_choices": False})
        if source == rows.source_of(spec) and kind == spec.kind:
            return self.own_docs
        fields = spec.fields
        if self.config.doc_to_choice is not None:
            fields = fields._replace(choices=lambda row: field(self.config.doc_to_choice, row))
        return load_docs(kind, rows_of(source), source.name or spec.name, fields)

    # What each replies

    def _target_in(self, row: Row) -> Any:
        """The row's answer cell. None if it has none, as the pack's own samples do."""
        target = self.spec.kind.options.gold_column or self.config.doc_to_target
        with suppress(UsageError):
            return field(first_of(columns.GOLD, row) if target is None else target, row)
        return None

    def _problem_in(self, sample: Row) -> Problem:
        """The sample's question and options, without a gold answer."""
        spec = self.spec
        if column := first_of([spec.kind.options.question_column or "", *columns.QUESTION], sample):
            question = question_in(sample[column])
        elif spec.fields.question:
            question = text_in(spec.fields.question(sample))
        else:
            raise UsageError("Each of fewshot_config.samples needs a `problem` or a `question`.")
        if not spec.kind.has_choices:
            return Problem(question, [], [])
        find_choices = self.config.doc_to_choice or spec.config.get("doc_to_choice")
        if find_choices and not first_of(columns.CHOICES, sample):
            sample = sample | {"choices": field(find_choices, sample)}
        return Problem(question, [], choices_in(sample, question))

    def _of_sample(self, sample: Row) -> Row:
        """A sample is sent as written. One with a bare answer is like a row of the data."""
        problem = self._problem_in(sample)
        targets = [self._target_in(sample), sample.get("target")]  # lm-eval's own samples have the second
        reply = next((target for target in targets if _is_written_out(target, problem.choices)), None)
        if reply is None:
            reply = text_in(sample.get("solution"))
            if not _ENDING.search(reply):
                return self._docs_in(Source("fewshot_config.samples", function=lambda: [sample]))[0]
        doc = make_doc(sample, problem)
        doc[RECORD][REPLY] = reply
        return doc

    def _working_in(self, doc: Row) -> str:
        row, problem = with_plain_names(own_columns(doc)), problem_of(doc)
        answers = [self._target_in(row), *map(row.get, columns.GOLD)]
        cells = [cell for cell in answers if _ENDING.search(text_in(cell))]  # the gold answer ends a solution
        cells += [cell for name, cell in row.items() if name.lower() in _WORKING]
        return next((text_in(cell) for cell in cells if _is_written_out(cell, problem.choices + problem.gold)), "")

    def _with_reply(self, doc: Row) -> Row:
        if REPLY in doc[RECORD]:
            return doc
        kind, row, problem = self.spec.kind, own_columns(doc), problem_of(doc)
        working = self._working_in(doc)
        if not working:
            row, problem = kind.arranged(row, problem)
        example = make_doc(row, problem)
        example[RECORD][REPLY] = kind.example(working, problem)
        return example

    # Which ones a problem gets

    def set_rnd(self, seed: int | None) -> None:
        self.seed = random.Random(seed).random()

    @cached_property
    def _categories(self) -> dict[Any, list[int]]:
        ids: dict[Any, list[int]] = {}
        for number, doc in zip(self._pool.ids, self._pool, strict=True):
            ids.setdefault(doc.get("category"), []).append(number)
        return ids

    def _pool_for(self, doc: Row) -> Docs:
        if self.config.sampler != "first_n_of_category":
            return self._pool
        if self._categories.keys() != {None}:
            return Docs(self._pool.fetch, self._categories.get(doc.get("category"), []))
        if not self._uses_samples:
            raise UsageError(f"{self.spec.name}: first_n_of_category needs a column `category` in the examples' rows.")
        return self._pool

    def _others(self, pool: Docs, count: int, doc: Row) -> list[Row]:
        """Up to `count` examples that are other problems."""
        others: list[Row] = []
        tried = 0
        while tried < len(pool) and len(others) < count:
            tried = min(len(pool), 2 * tried + count + 1)
            places = list(range(tried))
            if self.config.sampler == "default":
                places = random.Random(f"{self.seed}{problem_of(doc).question}").sample(range(len(pool)), tried)
            others = [example for place in places if not _are_one_question(example := pool[place], doc)]
        return others[:count]

    def sample(self, n: int, eval_doc: Row) -> list[Row]:
        pool = self._pool_for(eval_doc)
        examples = self._others(pool, n, eval_doc)
        # A problem that is one of the fixed samples makes do with the others.
        available = len(pool) if self._uses_samples else len(examples)
        if available < n:
            raise UsageError(
                f"{self.spec.name}: --num_fewshot {n} asks for more examples than the {available} that there are for a "
                "problem. Lower it, or give your own in a YAML's fewshot_config."
            )
        return [_with_columns_of(eval_doc, self._with_reply(example)) for example in examples]
