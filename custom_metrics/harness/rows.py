"""The rows that a task runs on."""

from collections.abc import Iterator

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, Docs, load_docs, problem_of
from custom_metrics.data.sources import Source, rows_of
from custom_metrics.harness.config import Spec
from custom_metrics.messages import UsageError, log
from custom_metrics.pack import TASKS

_MATH_TRAINING_SPLIT = "justus27/math-hendrycks-genesys-format"


def source_of(spec: Spec) -> Source:
    if not spec.kind.options.sample:
        return spec.source
    if not spec.sample_file:
        raise UsageError(f"{spec.name} ships no sample. Turn the option `sample` off.")
    return Source(str(TASKS / spec.sample_file))


def load(spec: Spec) -> Docs:
    """Every row, before `shuffle_seed` and `num_examples` apply."""
    source = source_of(spec)
    if spec.source.name == _MATH_TRAINING_SPLIT:
        log.warning(
            f"{spec.name} is MATH's training split, which many models have seen. "
            "Papers report MATH-500: that is hendrycks_math_boxed_500."
        )
    if spec.kind.options.sample:
        log.warning(f"{spec.name}: running the pack's own small sample. This is not a benchmark score.")
    elif generated := spec.kind.generated():
        return generated
    docs = load_docs(spec.kind, rows_of(source), source.name or spec.name, spec.fields)
    spec.kind.check_golds(map(problem_of, docs))
    return docs


def selected(task: str, docs: Docs, limit: int | None, samples: list[int] | None) -> Iterator[tuple[int, Row]]:
    """The rows that --limit or --samples leave, each with its doc_id."""
    if samples and max(samples) >= len(docs):
        raise UsageError(f"--samples names row {max(samples)}, and {task} has {len(docs)} rows.")
    count = min(int(limit), len(docs)) if limit else len(docs)
    places = samples or range(count)
    for doc_id, place in enumerate(places):
        doc = docs[place]
        doc[RECORD]["row"] = docs.ids[place]
        yield doc_id, doc
