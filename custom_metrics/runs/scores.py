"""The numbers of one run on one benchmark, problem by problem, and what qualifies them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from custom_metrics.kinds.math import Math
from custom_metrics.messages import counted
from custom_metrics.options import EVERY_OPTION, INCIDENTAL_OPTIONS
from custom_metrics.runs.breakdown import Cell
from custom_metrics.runs.entries import Entry, digest
from custom_metrics.runs.merging import SavedTask
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.judge import FAILED
from custom_metrics.scoring.majority import Votes, majority_at
from custom_metrics.scoring.metrics import Metrics, pass_all, pass_at
from custom_metrics.scoring.responses import INTERRUPTED
from custom_metrics.scoring.scorer import Scored
from custom_metrics.text import one_line
from custom_metrics.verdict import Outcome

# What these change shows in the problems.
_SELECTING = ("sample", "dataset_name", "dataset_config", "dataset_split", "split", "data_url", "too_long")
# Rows that differ in one of these may be of other models or other problems.
_TELLING_COLUMNS = ("model", "model_name", "checkpoint", "step", "context", "passage", "image")


def rollouts_in(metric: str) -> int | None:
    """The k of pass@k, pass^k or maj@k."""
    found = re.fullmatch(r"(?:pass[@^]|maj@)([1-9]\d*)", metric)
    return int(found[1]) if found else None


class SeedScore(NamedTuple):
    """Of one model's responses to one problem."""

    metrics: Metrics
    right: int
    votes: Votes
    old: float | None  # the mean of the saved scores
    is_rotated: bool
    extra: Any = None  # whatever else the caller of `collect` wants to keep

    def value(self, metric: str) -> Any:
        """None is unknown."""
        size, rollouts = rollouts_in(metric), self.votes.rollouts
        if not size or size > rollouts or (self.is_rotated and metric.startswith("pass")):
            return self.metrics.get(metric)
        if metric.startswith("pass^"):
            return pass_all(size, [1.0] * self.right + [0.0] * (rollouts - self.right))
        if metric.startswith("pass@"):
            return pass_at(size, rollouts, self.right)
        return majority_at(size, self.votes) if "answered" in self.metrics else None  # a logged score has no answer


class ProblemScore(NamedTuple):
    prompt: str | None
    cell: Cell
    seeds: tuple[SeedScore, ...]  # one or, where training seeds are pooled, one for each

    @property
    def rollouts(self) -> int:
        return sum(seed.votes.rollouts for seed in self.seeds)


def changes(entry: Entry, scored: Scored) -> dict[int, str]:
    """For each rollout whose score is no longer the saved one, "up" or "down"."""
    found = {}
    for number, (rollout, verdict) in enumerate(zip(entry.rollouts, scored.verdicts, strict=True)):
        if rollout.old is not None and abs(verdict.reward - rollout.old) > 1e-9:
            found[number] = "up" if verdict.reward > rollout.old else "down"
    return found


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={inner}" for name, inner in sorted(value.items())) or "none"
    return str(value) or "none"


def averaged_over(rollouts: Sequence[int]) -> str:
    """Such as "avg@32", from the numbers of rollouts that the problems have. Empty for one rollout."""
    fewest, most = min(rollouts, default=1), max(rollouts, default=1)
    if most == 1:
        return ""
    return f"avg@{most}" if fewest == most else f"avg@{fewest} to {most}"


@dataclass
class Scores:
    """One run on one benchmark."""

    task: str
    salt: str = ""  # keeps problems that cannot be paired from pairing
    aliases: Sequence[str] = ()  # its groups, and its name without a filter
    problems: dict[bytes, ProblemScore] = field(default_factory=dict)  # a problem has the same key in every run
    seeds: tuple[str, ...] = ()  # the names of the runs that are pooled in it
    headline: str = ""  # what its `reward` measures, in a word
    is_named: bool = True
    is_pairable: bool = True
    is_lower_better: bool = False  # as the task's YAML says
    needs_closer: NeedsCloser = NeedsCloser.NONE
    settings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    counts: Counter[str] = field(default_factory=Counter)  # of what `flags` and `caveats` tell, and of changed verdicts
    remarks: dict[str, None] = field(default_factory=dict)  # sentences, each once
    _copies: Counter[bytes] = field(default_factory=Counter)
    _last_settings: Any = None  # most problems repeat them

    def add_task(self, task: SavedTask) -> None:
        """All that is known of a task, or of one member of a group, except its problems."""
        self.counts.update(missing=task.missing, failed=task.failed, skipped=task.skipped)
        self.remarks |= dict.fromkeys(task.notes)
        if task.has_replaced_responses:
            self.remarks["The task ran again under the same seed, and the latest responses count."] = None
        main_metric = "reward" if task.is_graded else self.headline
        for metric in next(iter(task.files)).setup.config.get("metric_list") or []:
            if metric.get("metric") == main_metric:
                self.is_lower_better = metric.get("higher_is_better") is False

    def _key(self, entry: Entry) -> bytes:
        """A logged score measures something else than a graded response, so the two never pair."""
        key = entry.key
        self.is_pairable &= key is not None
        key = digest([key or self.salt, entry.kind is None])
        self._copies[key] += 1
        return digest([key, self._copies[key]])

    def add(self, entry: Entry, scored: Scored, cell: Cell = (), extra: Any = None) -> None:
        rollouts, kind = entry.rollouts, entry.kind
        names = list(rollouts[0].logged)
        if kind and entry.filter:  # no one filter's scores stand for the task
            names = []
        logged = {name: sum(each.logged.get(name, 0) for each in rollouts) / len(rollouts) for name in names}
        olds = [each.old for each in rollouts if each.old is not None]
        score = SeedScore(
            metrics=scored.metrics | {name: value for name, value in logged.items() if name not in scored.metrics},
            right=sum(verdict.correct for verdict in scored.verdicts),
            votes=scored.votes,
            old=sum(olds) / len(olds) if len(olds) == len(rollouts) else None,
            is_rotated=bool(kind and kind.options.rotate_choices),
            extra=extra,
        )
        self.problems[self._key(entry)] = ProblemScore(entry.prompt, cell, (score,))
        self.headline = kind.headline if kind else next(iter(logged))
        self.is_named = entry.is_named
        self.needs_closer = max(self.needs_closer, entry.needs_closer)
        if entry.is_from_a_table and len(rollouts) > 1:
            self._note_differing_rows(entry)
        self._count(entry, scored)
        self._note_settings(entry)

    def _note_differing_rows(self, entry: Entry) -> None:
        for column in _TELLING_COLUMNS:
            if len({str(rollout.row.get(column)) for rollout in entry.rollouts}) > 1:
                self.remarks[f"Rows that differ in `{column}` count as rollouts of one problem."] = None

    def _count(self, entry: Entry, scored: Scored) -> None:
        counts, outcomes = self.counts, [verdict.outcome for verdict in scored.verdicts]
        counts.update(changes(entry, scored).values())
        counts["responses"] += len(outcomes)
        counts["judge failed"] += scored.rulings.count(FAILED)
        counts["unreadable golds"] += Outcome.UNREADABLE_GOLD in outcomes
        counts["interrupted"] += sum(each.response.finish_reason == INTERRUPTED for each in entry.rollouts)
        if entry.is_from_a_table and isinstance(entry.kind, Math) and entry.kind.options.require_box:
            counts["unboxed"] += outcomes.count(Outcome.MISSING)  # its prompts may not have asked for a box

    def _note_settings(self, entry: Entry) -> None:
        if self._last_settings == (entry.kind, entry.settings, entry.other_data):
            return
        self._last_settings = entry.kind, entry.settings, entry.other_data
        settings = dict(entry.settings)
        if entry.other_data:
            self.remarks[f"The data is {one_line(entry.other_data, 200)}, not the task's own."] = None
        if not entry.kind:
            self.remarks[f"The score is the {self.headline} that lm-eval logged."] = None
        else:
            options = entry.kind.options
            if options.sample:
                self.remarks["This is the pack's own sample: not a benchmark score."] = None
            for name in entry.kind.option_names:
                if entry.is_ours or EVERY_OPTION[name].rescorable:
                    settings[f"option {name}"] = getattr(options, name)
        for name, value in settings.items():
            self.settings[name].add(_setting(value))

    def absorb(self, seed: "Scores") -> None:
        """All that is known of one of its training seeds, except the problems."""
        for name, values in seed.settings.items():
            self.settings[name] |= values
        shared = {name: max(self.counts[name], seed.counts[name]) for name in ("skipped", "unreadable golds")}
        self.counts = Counter(dict(self.counts + seed.counts) | shared)  # those two are of the problems
        self.needs_closer = max(self.needs_closer, seed.needs_closer)
        self.remarks |= seed.remarks

    def paired_with(self, other: "Scores") -> list[tuple[ProblemScore, ProblemScore]]:
        return [(own, other.problems[key]) for key, own in self.problems.items() if key in other.problems]

    def meaning_of(self, metric: str) -> str:
        """Two runs can be compared only if this agrees: `reward` may be F1 in one and exact match in the other."""
        return self.headline if metric == "reward" else metric

    def rollouts(self) -> list[int]:
        """The numbers of rollouts that a problem has under one training seed, in order."""
        return sorted({seed.votes.rollouts for problem in self.problems.values() for seed in problem.seeds})

    @property
    def is_incomplete(self) -> bool:
        return self.counts["missing"] > 0

    def flags(self) -> Iterator[str]:
        """A few words each, to stand right beside the score."""
        counts = self.counts
        if counts["missing"]:
            yield f"incomplete: its log lacks {counted(counts['missing'], 'row')}"
        if counts["failed"]:
            yield f"{counted(counts['failed'], 'failed request')} left out"
        if counts["skipped"]:
            yield f"{counted(counts['skipped'], 'prompt')} skipped"
        if counts["interrupted"]:
            yield f"{counted(counts['interrupted'], 'interrupted response')} counted as cut off"
        if counts["judge failed"]:
            yield f"the judge failed on {counts['judge failed']:,}"

    def caveats(self) -> Iterator[str]:
        """Sentences that several scores may share."""
        counts = self.counts
        yield from self.remarks
        if self.needs_closer:
            yield f"The model {self.needs_closer.caveat}."
        if golds := counts["unreadable golds"]:
            yield f"No response earned credit on {counted(golds, 'problem')} whose gold answer we cannot read."
        if counts["unboxed"] > counts["responses"] / 2:
            yield """Most responses have no box. --metadata '{"require_box": false}' also reads "the answer is"."""

    def all_notes(self) -> list[str]:
        flags = "; ".join(self.flags())
        return [*([f"{flags[0].upper()}{flags[1:]}."] if flags else []), *self.caveats()]


def _who_has_what(values: Mapping[str, str]) -> str:
    """Such as "1024 in a and b; 512 in c"."""
    runs = defaultdict(list)
    for run, value in values.items():
        runs[value].append(run)
    return "; ".join(f"{one_line(value, 120)} in {' and '.join(names)}" for value, names in runs.items())


def differences(runs: Mapping[str, Scores]) -> str | None:
    """One sentence on all that may set these runs apart, besides the model."""
    found = []
    keys = [scores.problems.keys() for scores in runs.values()]
    shared = set(keys[0]).intersection(*keys)
    if len(runs) > 1 and not all(scores.is_pairable for scores in runs.values()):
        found.append("perhaps the problems, since rows without a question or an id cannot be paired")
    elif any(len(own) > len(shared) for own in keys):
        found.append("the problems")
    if any(len({scores.problems[key].prompt for scores in runs.values()} - {None}) > 1 for key in shared):
        found.append("the prompt or its chat template")
    headlines = {run: scores.headline for run, scores in runs.items()}
    if len(set(headlines.values())) > 1:
        found.append(f"the metric ({_who_has_what(headlines)})")
    for name in dict.fromkeys(name for scores in runs.values() for name in scores.settings):
        values = {run: " and ".join(sorted(each.settings[name])) for run, each in runs.items() if name in each.settings}
        if len(set(values.values())) > 1 and name.removeprefix("option ") not in (*INCIDENTAL_OPTIONS, *_SELECTING):
            found.append(f"the {name} ({_who_has_what(values)})")
    return f"The runs differ in {', '.join(found)}." if found else None
