"""Few-shot examples."""

import random
from dataclasses import replace
from functools import cached_property
from typing import Any

from custom_metrics.data.columns import Row
from custom_metrics.data.problems import Docs, load_docs, problem_of
from custom_metrics.data.sources import Source, rows_of
from custom_metrics.harness.config import Spec
from custom_metrics.harness.templates import field
from custom_metrics.messages import UsageError


class Examples:
    """A few-shot sampler that never offers a problem, or a copy of it, as its own example.

    Its choice depends on the seed and the question alone, not on the rows before it or the process.
    """

    def __init__(self, spec: Spec, own_docs: Docs, fewshot_config: Any) -> None:
        self.spec, self.own_docs, self.config = spec, own_docs, fewshot_config
        self.seed = 0.0

    def _source(self) -> Source | None:
        """None for the task's own rows."""
        own, samples = self.spec.source, self.config.samples
        if self.spec.example_split and not self.spec.kind.options.sample:
            source = replace(own.overridden(None, split=self.spec.example_split), process=self.config.process_docs)
            return None if (source.split, source.process) == (own.split, own.process) else source
        if samples is not None:
            return Source("fewshot_config", function=samples if callable(samples) else lambda: samples)
        return None

    @cached_property
    def _pool(self) -> Docs:
        spec = self.spec
        docs = self.own_docs
        indices = self.config.fewshot_indices
        if source := self._source():
            fields = spec.fields
            if self.config.doc_to_choice is not None:
                fields = fields._replace(choices=lambda row: field(self.config.doc_to_choice, row))
            docs = load_docs(spec.kind, rows_of(source), source.name or spec.name, fields)
        if any(not 0 <= index < len(docs) for index in indices or ()):
            raise UsageError(f"{spec.name}: fewshot_indices must be below {len(docs)}, the number of examples.")
        return Docs(docs.fetch, indices or docs.ids)

    def set_rnd(self, seed: int | None) -> None:
        self.seed = random.Random(seed).random()

    def _places(self, count: int, question: str) -> list[int]:
        if self.config.sampler == "first_n":
            return list(range(count))
        return random.Random(f"{self.seed}{question}").sample(range(len(self._pool)), count)

    def sample(self, n: int, eval_doc: Row) -> list[Row]:
        question = problem_of(eval_doc).question
        size, tried = len(self._pool), 0
        while tried < size:
            tried = min(size, 2 * tried + n + 1)
            docs = [self._pool[place] for place in self._places(tried, question)]
            others = [doc for doc in docs if problem_of(doc).question != question]
            if len(others) >= n:
                return others[:n]
        raise UsageError(f"--num_fewshot {n} needs that many other problems, and the data has {size} in all. Lower it.")
