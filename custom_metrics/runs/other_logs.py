"""Read the samples log of another pack's task, which we grade if its content allows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from custom_metrics.data.columns import (
    CHOICES,
    GOLD,
    LABELS,
    QUESTION,
    Placed,
    Row,
    first_of,
    question_in,
    with_plain_names,
)
from custom_metrics.data.files import read_rows
from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.kinds.letters import options_in
from custom_metrics.kinds.math import Math
from custom_metrics.messages import UsageError, counted, some, warn
from custom_metrics.readers.boxed import extract_boxed, is_only_an_answer
from custom_metrics.runs.entries import LOGGED, Entry, Layout, Rollout, digest
from custom_metrics.runs.our_logs import complete_row, first_request, is_share
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring.responses import response_of
from custom_metrics.text import text_in
from custom_metrics.verdict import Outcome, Verdict

MOST_ROWS = 0.9  # the share of a log's gold answers that must look like one kind

_OUR_METRICS = {"math_match": "math", "letter_match": "letters", "nodes_f1": "nodes"}
# Any other metric, such as IFEval's or HumanEval's, does not ask whether the response gives the target.
_MATCHING_METRICS = frozenset(["exact_match", "em", "acc", "accuracy", "math_verify", "bypass"])
_LETTERS = KINDS["letters"].of({})
_WORD = re.compile(r"(?<![\\a-z{])[a-z]{4}", re.I)  # outside LaTeX


class _MaybeBare(Math):
    """Maths in another pack's task, whose prompt may ask for the answer alone."""

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        verdict = super().read(text, problem, cut_off=cut_off)
        if verdict.outcome is Outcome.MISSING and is_only_an_answer(text.strip()):
            return super().read(rf"\boxed{{{text.strip()}}}", problem, cut_off=cut_off)
        return verdict


class _AfterTheCue(Math):
    """A base model goes on from the "Answer:" that ends the prompt of hendrycks_math."""

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        return super().read(f"Answer: {text}", problem, cut_off=cut_off)


def _is_of_math(doc: Row) -> bool:
    """Whether the row is MATH's. Its `answer` has been through lm-eval's normaliser, which loses meaning."""
    return "level" in doc and bool(extract_boxed(str(doc.get("solution"))))


def _gold(row: Row, doc: Row, layout: Layout) -> Any:
    if column := layout.columns.get("gold_column"):
        return doc[column]
    if "answer_nodes" in doc:
        return doc["answer_nodes"]
    if _is_of_math(doc):
        return doc["solution"]
    return row["target"] if "target" in row else doc.get(first_of(GOLD, doc) or "")


def _question(doc: Row, prompt: str, layout: Layout) -> str:
    if column := layout.columns.get("question_column") or first_of(QUESTION, doc):
        return question_in(doc[column])
    return max(
        (text_in(cell) for cell in doc.values() if isinstance(cell, str) and cell in prompt), key=len, default=""
    )


def _scored_by(row: Row) -> list[str]:
    """The metrics that give this row a score from 0 to 1."""
    names = row.get("metrics") or [name for name in ("exact_match", "acc", "f1") if name in row]
    return [name for name in dict.fromkeys(names) if is_share(row.get(name))]


def _cells(row: Row, file: SavedFile, layout: Layout) -> Row:
    """The row's gold and options, as a kind reads them, and what else decides whether we can grade it."""
    doc = with_plain_names(row["doc"])
    prompt, settings, _ = first_request(row, file)
    texts = row["resps"][0]
    is_generated = isinstance(texts[0], str | None) and "generation settings" in settings
    may_vote = len(texts) > 1 and not re.search("first|^none$", str(row.get("filter", "none")))
    cells = {
        "gold": _gold(row, doc, layout),
        "is_generated": is_generated,
        "is_gradable": is_generated and not may_vote,
    }
    if column := first_of(CHOICES, doc):
        cells["choices"] = doc[column]
    elif options := options_in(prompt[-10_000:]):
        cells["choices"] = options
    if not is_generated:  # the target of a log-likelihood task is an index
        cells[LABELS] = []
    return cells | {"question": _question(doc, prompt, layout), "suggested": _kind_suggested(row, cells)}


def _kind_suggested(row: Row, cells: Row) -> str | None:
    metrics, gold = row.get("metrics") or [], text_in(cells["gold"])
    if ours := [_OUR_METRICS[name] for name in metrics if name in _OUR_METRICS]:
        return ours[0]
    if "answer_nodes" in row["doc"]:
        return "nodes"
    if metrics and _MATCHING_METRICS.isdisjoint(metrics):
        return None
    if "choices" in cells and re.fullmatch(r"\(?[A-Z]\)?", gold):
        return "letters"
    is_worked_out = "####" in gold or extract_boxed(gold)
    is_formula = re.search(r"[\d\\]", gold) and not _WORD.search(gold) and not first_of(CHOICES, row["doc"])
    return "math" if is_worked_out or is_formula else None


def _options(config: Mapping[str, Any], metrics: list[str], layout: Layout) -> dict[str, Any]:
    """A task that scores with one of our metrics is read as that read it. Any other may not have asked for a box."""
    options = {"scoring": "f1", "require_box": "math_match" in metrics}
    for entry in config.get("metric_list") or []:
        if any(name in str(entry.get("metric")) for name in _OUR_METRICS):
            options |= entry
    return options | dict(layout.columns)


def _usable_metrics(counts: Counter[str], rows: int, config: Mapping[str, Any]) -> list[str]:
    """The metrics that give every row a share, and of which the task's score is the mean."""
    listed = config.get("metric_list") or []
    not_means = [entry.get("metric") for entry in listed if entry.get("aggregation") not in (None, "mean")]
    return [name for name, count in counts.items() if count == rows and name not in not_means]


def _problem(kind: Kind, cells: Row, question: str) -> Problem | None:
    """The row's problem. None if its gold is no answer of this kind."""
    try:
        return kind.problem(cells, "gold", question)
    except UsageError:
        return None


def _kind_of_log(rows: list[Row], layout: Layout, options: Mapping[str, Any], file: SavedFile) -> Kind | None:
    """The kind that nearly all gold answers have, from each row's `_cells`. None if the log is to keep its scores."""
    gradable = [cells for cells in rows if cells["is_gradable"]]
    if not gradable or layout.kind == LOGGED:
        return None
    [(name, count)] = Counter(cells["suggested"] for cells in gradable).most_common(1)
    if layout.kind:
        name = layout.kind
    elif not name or count < MOST_ROWS * len(gradable):
        return None
    kind = (_MaybeBare if name == "math" else KINDS[name]).of(options)
    if sum(bool(_problem(kind, cells, cells["question"])) for cells in gradable) >= MOST_ROWS * len(gradable):
        return kind
    if layout.kind:
        raise UsageError(f"The targets in {file.path} are not of the kind {name}. Check --kind.")
    return None


def _entry(place: str, row: Row, cells: Row, kind: Kind | None, metrics: list[str], file: SavedFile) -> Entry:
    """The row as an entry. It has no rollout if we are to grade it, and it has no usable gold."""
    doc, question = with_plain_names(row["doc"]), cells["question"]
    prompt, settings, seed = first_request(row, file)
    if isinstance(kind, Math) and _is_of_math(doc) and prompt.rstrip().endswith("Answer:"):
        kind = _AfterTheCue(kind.options)
    # A logged score is also read as letters, so that the problem pairs with its options in another order.
    understood = _problem(kind or _LETTERS, cells, question)
    problem = understood or Problem(question, [text_in(cells["gold"])], [])
    response = response_of(row["resps"][0][0] if cells["is_generated"] else "")
    logged = {metric: float(row[metric]) for metric in metrics}
    old = next(iter(logged.values()), None)
    rollout = Rollout(response, problem, doc, old, None, logged, hash((repr(row["resps"]), seed)))
    return Entry(
        file.task or file.path.stem,
        str(row.get("doc_id", place)),
        kind,
        problem,
        [rollout] if understood or not kind else [],
        own_id=digest(row["doc"]).hex(),
        groups=file.groups,
        is_named=bool(file.task),
        prompt=row.get("prompt_hash") or digest(prompt).hex(),
        settings=settings,
        origins=tuple(str(file.config.get(name)) for name in ("dataset_path", "dataset_name", "dataset_kwargs")),
    )


def other_entries(rows: Iterator[Placed], file: SavedFile, layout: Layout) -> Iterator[Entry]:
    # It takes all rows to tell the kind, and which metrics score every problem. So the file is read twice.
    surveyed, filters = [], set[str]()
    scored: Counter[str] = Counter()
    for place, row in rows:
        with complete_row(file, place):
            surveyed.append(_cells(row, file, layout))
            scored.update(_scored_by(row))
        filters.add(str(row.get("filter", "none")))
    metrics = _usable_metrics(scored, len(surveyed), file.config)
    kind = _kind_of_log(surveyed, layout, _options(file.config, metrics, layout), file)
    if not kind and not metrics:
        warn(f"{file.task or file.path} is left out: we cannot grade it, and it has no logged score from 0 to 1.")
        return
    without_gold = []
    copies: dict[bytes | None, dict[str, int]] = defaultdict(dict)  # of each problem, by doc_id
    for cells, (place, row) in zip(surveyed, read_rows(file.path, may_be_cut=True), strict=False):
        own_kind = kind if cells["is_gradable"] else None
        if not own_kind and not metrics:
            continue
        entry = _entry(place, row, cells, own_kind, metrics, file)
        if not entry.rollouts:
            without_gold.append(place)
        # doc_id cannot stand for the data's row: lm-eval mixes it up when --samples is not sorted.
        seen = copies[entry.content]
        copy = seen.setdefault(entry.id, len(seen))
        yield entry._replace(data_row=str(copy), filter=str(row.get("filter", "none")) if len(filters) > 1 else "")
    if without_gold:
        warn(f"{file.task}: left out {counted(len(without_gold), 'row')} without a usable gold: {some(without_gold)}.")
