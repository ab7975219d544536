"""Read a samples log of lm-eval: of our tasks, or of any other, which we grade if its content allows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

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
from custom_metrics.data.docs import RECORD, own_columns
from custom_metrics.data.problems import Problem
from custom_metrics.data.storage import Spool
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.kinds.letters import options_in
from custom_metrics.kinds.math import Math
from custom_metrics.messages import UsageError, counted, some, warn
from custom_metrics.readers.boxed import extract_boxed, is_only_an_answer
from custom_metrics.runs.entries import LOGGED, Entry, Layout, Rollout, digest
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring import record
from custom_metrics.scoring.responses import response_of
from custom_metrics.text import text_in
from custom_metrics.verdict import Outcome, Verdict

MOST_ROWS = 0.9  # the share of a log's gold answers that must look like one kind

_OUR_METRICS = {"math_match": "math", "letter_match": "letters", "nodes_f1": "nodes"}
# Any other metric, such as IFEval's or HumanEval's, does not ask whether the response gives the target.
_MATCHING_METRICS = frozenset(["exact_match", "em", "acc", "accuracy", "math_verify", "bypass"])
_WORD = re.compile(r"(?<![\\a-z{])[a-z]{4}", re.I)  # outside LaTeX


@contextmanager
def _complete_row(file: SavedFile, place: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(
            f"{file.path}, {place}, is not a complete row of a samples log ({error!r}). Fix or remove it."
        ) from None


class _Request(NamedTuple):
    """The first of a row."""

    prompt: str
    prompt_hash: str
    settings: dict[str, Any]
    seed: object  # all that is known of it


def _request(row: Row, file: SavedFile) -> _Request:
    arguments = row.get("arguments") or [["", {}]]
    if isinstance(arguments, dict):  # {"gen_args_0": {"arg_0": prompt, "arg_1": settings}}
        arguments = [list(request.values()) for request in arguments.values()]
    prompt, given = arguments[0][0], arguments[0][-1]
    prompt_hash = row.get("prompt_hash") or digest(prompt).hex()
    if not isinstance(given, dict):  # a log-likelihood
        return _Request(str(prompt), prompt_hash, {}, None)
    settings = {"generation settings": {k: v for k, v in given.items() if k not in ("seed", "until", "max_gen_toks")}}
    if "max_gen_toks" in given:
        settings["token limit"] = given["max_gen_toks"]
    seed = (given.get("seed"), file.setup.seed) if file.setup.is_sampled else given.get("seed")
    return _Request(str(prompt), prompt_hash, settings, seed)


def _is_share(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _our_entry(row: Row, kind: Kind, file: SavedFile) -> Entry:
    doc, saved = own_columns(row["doc"]), row["doc"][RECORD]
    request = _request(row, file)
    attempt = record.attempt_in(row["doc"], kind, [texts[0] for texts in row["resps"]])
    rollouts = []
    for response, problem, verdict in zip(attempt.responses, attempt.as_shown(), saved["readings"], strict=True):
        if not _is_share(verdict["reward"]):
            raise ValueError(f"a score of {verdict['reward']}")
        fingerprint = digest([response, request.seed])
        rollouts.append(
            Rollout(response, problem, doc, float(verdict["reward"]), verdict.get("judge"), {}, fingerprint)
        )
    data = [saved["options"].get(name) for name in ("dataset_name", "dataset_config", "data_url")]
    return Entry(
        saved["task"],
        str(row["doc_id"]),
        kind,
        attempt.problem,
        rollouts,
        data_row=str(saved.get("row", row["doc_id"])),
        is_ours=True,
        groups=(saved["group"],) if saved["group"] else (),
        prefix=attempt.prefix,
        needs_closer=attempt.needs_closer,
        skipped=attempt.skipped,
        prompt=request.prompt_hash,
        settings=request.settings | {"version of the pack": saved["version"]},
        other_data=saved.get("data"),
        is_private=bool(saved.get("private")),
        origins=tuple(map(str, filter(None, data))),
    )


def is_ours(row: Row) -> bool:
    """Another task's data may have a column of our record's name."""
    saved = row["doc"].get(RECORD) if isinstance(row["doc"], dict) else None
    return isinstance(saved, dict) and not saved.keys().isdisjoint(["format", "readings"])


def our_entries(rows: Iterator[Placed], file: SavedFile) -> Iterator[Entry]:
    known, kind = None, None
    for place, row in rows:
        with _complete_row(file, place):
            saved = row["doc"][RECORD]
            described = saved["format"], saved["kind"], saved["options"]
            if not kind or described != known:
                kind, known = record.kind_in(saved), described
            entry = _our_entry(row, kind, file)
        yield entry


# Other packs' tasks


class _MaybeBare(Math):
    """Their prompts may ask for the answer alone."""

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        verdict = super().read(text, problem, cut_off=cut_off)
        if verdict.outcome is Outcome.MISSING and is_only_an_answer(text.strip()):
            return super().read(rf"\boxed{{{text.strip()}}}", problem, cut_off=cut_off)
        return verdict


class _AfterTheCue(Math):
    """A base model goes on from the "Answer:" that ends the prompt of hendrycks_math."""

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        return super().read(f"Answer: {text}", problem, cut_off=cut_off)


class _OtherRow(NamedTuple):
    place: str
    entry: Entry  # with no kind yet
    cells: Row  # `gold`, and the options if there are any
    suggested: str | None  # the kind that its gold looks like
    is_cued: bool  # its prompt ends on "Answer:"
    is_gradable: bool  # it has one generated text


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


def _scores(row: Row) -> dict[str, float]:
    names = row.get("metrics") or [name for name in ("exact_match", "acc", "f1") if name in row]
    return {name: float(row[name]) for name in names if _is_share(row.get(name))}


def _other_row(place: str, row: Row, file: SavedFile, layout: Layout) -> _OtherRow:
    doc, request = with_plain_names(row["doc"]), _request(row, file)
    texts, filter_name = row["resps"][0], str(row.get("filter", "none"))
    is_generated = isinstance(texts[0], str | None) and "generation settings" in request.settings
    may_vote = len(texts) > 1 and not re.search("first|^none$", filter_name)
    cells = {"gold": _gold(row, doc, layout)}
    if column := first_of(CHOICES, doc):
        cells["choices"] = doc[column]
    elif options := options_in(request.prompt[-10_000:]):
        cells["choices"] = options
    if not is_generated:  # the target of a log-likelihood task is an index
        cells[LABELS] = []
    problem = Problem(_question(doc, request.prompt, layout), [text_in(cells["gold"])], [])
    response = response_of(texts[0] if is_generated else "")
    rollout = Rollout(response, problem, doc, logged=_scores(row), fingerprint=digest([row["resps"], request.seed]))
    config = file.setup.config
    entry = Entry(
        file.task or file.path.stem,
        str(row.get("doc_id", place)),
        None,
        problem,
        [rollout],
        own_id=digest(row["doc"]).hex(),
        groups=file.setup.groups,
        filter=filter_name,
        is_named=bool(file.task),
        prompt=request.prompt_hash,
        settings=request.settings,
        origins=tuple(str(config.get(name)) for name in ("dataset_path", "dataset_name", "dataset_kwargs")),
    )
    is_cued = _is_of_math(doc) and request.prompt.rstrip().endswith("Answer:")
    return _OtherRow(place, entry, cells, _kind_suggested(row, cells), is_cued, is_generated and not may_vote)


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
    """Those that give every row a share, of which the task's score is the mean."""
    listed = config.get("metric_list") or []
    not_means = [entry.get("metric") for entry in listed if entry.get("aggregation") not in (None, "mean")]
    return [name for name, count in counts.items() if count == rows and name not in not_means]


def _problem(kind: Kind, row: _OtherRow) -> Problem | None:
    """None if its gold is no answer of this kind."""
    try:
        return kind.problem(row.cells, "gold", row.entry.problem.question)
    except UsageError:
        return None


def _kind_of_log(rows: Spool, layout: Layout, options: Mapping[str, Any], file: SavedFile) -> Kind | None:
    """The one that nearly all gold answers have. None if the log is to keep its scores."""
    gradable = [number for number, row in enumerate(rows) if row.is_gradable]
    if not gradable or layout.kind == LOGGED:
        return None
    [(name, count)] = Counter(rows[number].suggested for number in gradable).most_common(1)
    if layout.kind:
        name = layout.kind
    elif not name or count < MOST_ROWS * len(gradable):
        return None
    kind = (_MaybeBare if name == "math" else KINDS[name]).of(options)
    if sum(bool(_problem(kind, rows[number])) for number in gradable) >= MOST_ROWS * len(gradable):
        return kind
    if layout.kind:
        raise UsageError(f"The targets in {file.path} are not of the kind {name}. Check --kind.")
    return None


def _graded(row: _OtherRow, kind: Kind) -> Entry:
    """With no rollout if it has no usable gold."""
    if row.is_cued and isinstance(kind, Math):
        kind = _AfterTheCue(kind.options)
    problem = _problem(kind, row)
    if not problem:
        return row.entry._replace(kind=kind, rollouts=[])
    return row.entry._replace(kind=kind, problem=problem, rollouts=[row.entry.rollouts[0]._replace(problem=problem)])


def other_entries(rows: Iterator[Placed], file: SavedFile, layout: Layout) -> Iterator[Entry]:
    """It takes all the rows to tell the kind, and which metrics hold a score for each problem."""
    spool, filters = Spool(), set[str]()
    scored: Counter[str] = Counter()
    for place, row in rows:
        with _complete_row(file, place):
            other = _other_row(place, row, file, layout)
        scored.update(list(other.entry.rollouts[0].logged))
        filters.add(other.entry.filter)
        spool.add(other)
    metrics = _usable_metrics(scored, len(spool), file.setup.config)
    kind = _kind_of_log(spool, layout, _options(file.setup.config, metrics, layout), file)
    if not kind and not metrics:
        warn(f"{file.task or file.path} is left out: we cannot grade it, and it has no logged score from 0 to 1.")
        return
    letters, without_gold = KINDS["letters"].of({}), []
    copies: dict[bytes | None, dict[str, int]] = defaultdict(dict)  # of each problem, by doc_id
    for other in spool:
        if kind and other.is_gradable:
            entry = _graded(other, kind)
        elif not metrics:
            continue
        elif _problem(letters, other):  # so that the problem pairs with its options in another order
            entry = _graded(other, letters)._replace(kind=None)
        else:
            entry = other.entry
        if not entry.rollouts:
            without_gold.append(other.place)
        rollouts = []
        for rollout in entry.rollouts:
            logged = {metric: rollout.logged[metric] for metric in metrics}
            rollouts.append(rollout._replace(logged=logged, old=next(iter(logged.values()), None)))
        # doc_id cannot stand for the data's row: lm-eval mixes it up when --samples is not sorted.
        copy = copies[entry.key].setdefault(entry.id, len(copies[entry.key]))
        yield entry._replace(rollouts=rollouts, data_row=str(copy), filter=entry.filter if len(filters) > 1 else "")
    if without_gold:
        warn(f"{file.task}: left out {counted(len(without_gold), 'row')} without a usable gold: {some(without_gold)}.")
