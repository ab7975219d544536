"""What is true of a whole task in a saved run, and so stands beside the table of its responses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas

from custom_metrics.kinds import Kind
from custom_metrics.messages import counted
from custom_metrics.options import EVERY_OPTION
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.metrics import rollouts_in
from custom_metrics.text import one_line

MIN_CUT_OFF = 0.05  # the share of responses at which a score says so


def _setting(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={inner}" for name, inner in sorted(value.items())) or "none"
    return str(value) or "none"


@dataclass(eq=False)
class Facts:
    """Of one task in one run or, once joined, of a group's tasks or of several training seeds."""

    task: str
    filter: str = ""  # lm-eval's, where a log has a row for each of several
    run: int = 0  # its place in `Saved.runs`
    groups: tuple[str, ...] = ()  # that it counts towards, the widest first
    files: list[SavedFile] = field(default_factory=list)
    seeds: tuple[str, ...] = ()  # the names of the runs that are pooled in it
    kind: Kind | None = None  # None if it keeps the scores that lm-eval logged
    headline: str = ""  # what its `reward` measures, in a word
    metrics: list[str] = field(default_factory=list)  # ours
    logged: list[str] = field(default_factory=list)  # the metrics of another pack's task, the main one first
    columns: list[str] = field(default_factory=list)  # of its data
    is_named: bool = True  # false where we made the task's name up
    is_from_a_table: bool = False
    is_pairable: bool = True
    loses_unboxed_answers: bool = False
    is_lower_better: bool = False  # as the task's YAML says
    needs_closer: NeedsCloser = NeedsCloser.NONE
    settings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    counts: Counter[str] = field(default_factory=Counter)  # of what `flags` and `caveats` tell, and of changed verdicts
    remarks: list[str] = field(default_factory=list)  # sentences

    def titles(self) -> list[str]:
        """The names of its groups and its own."""
        return [f"{name} ({self.filter})" if self.filter else name for name in (*self.groups, self.task)]

    def note_settings(self, entry: Entry, kind: Kind | None) -> None:
        """Under which this row was made, and is now graded as `kind`."""
        settings = dict(entry.settings)
        if entry.other_data:
            self.remarks.append(f"The data is {one_line(entry.other_data, 200)}, not the task's own.")
        if kind:
            if kind.options.sample:
                self.remarks.append("This is the pack's own sample: not a benchmark score.")
            for name, value in kind.option_values().items():
                if entry.is_ours or EVERY_OPTION[name].rescorable:
                    settings[f"option {name}"] = value
        for name, value in settings.items():
            self.settings[name].add(_setting(value))

    def meaning_of(self, metric: str) -> str:
        """Two runs can be compared only if this agrees: `reward` may be F1 in one and exact match in the other."""
        return self.headline if metric == "reward" else metric

    @property
    def is_partial(self) -> bool:
        return self.counts["problems"] < self.counts["task size"]

    def flags(self, tasks: Sequence[pandas.DataFrame], metric: str = "reward") -> Iterator[str]:
        """A few words each, to stand right beside the score on these rows, or the mean over several tasks' rows."""
        counts = self.counts
        if self.is_partial:
            yield f"{counts['problems']:,} of {counts['task size']:,}"
        if len(tasks) == 1 and len(self.seeds) < counts["seeds run"]:
            yield f"{len(self.seeds)} of {counts['seeds run']} seeds"
        cut_off = sum(rows["score.truncated"].sum() / len(rows) for rows in tasks) / len(tasks)
        if cut_off >= MIN_CUT_OFF and metric != "truncated":
            yield f"{int(100 * cut_off + 0.5)}% cut off"
        if rollouts_in(metric) and 0 < counts["repeated"] == counts["repeated alike"]:
            yield "identical rollouts"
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
        yield from dict.fromkeys(self.remarks)
        if self.needs_closer:
            yield f"The model {self.needs_closer.caveat}."
        if golds := counts["unreadable golds"]:
            yield f"No response earned credit on {counted(golds, 'problem')} whose gold answer we cannot read."

    def all_notes(self, rows: pandas.DataFrame, metric: str = "reward") -> list[str]:
        flags = "; ".join(self.flags([rows], metric))
        return [*([f"{flags[0].upper()}{flags[1:]}."] if flags else []), *self.caveats()]


def joined(parts: Sequence[Facts], title: str) -> Facts:
    """The facts of several tasks or seeds, as those of one."""
    scored = [part for part in parts if part.counts["responses"]] or parts  # a lost log tells only what is missing
    settings: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        for name, values in part.settings.items():
            settings[name] |= values
    return replace(
        scored[-1],
        task=title,
        metrics=list(dict.fromkeys(name for part in parts for name in part.metrics)),
        logged=list(dict.fromkeys(name for part in parts for name in part.logged)),
        columns=list(dict.fromkeys(name for part in parts for name in part.columns)),
        is_pairable=all(part.is_pairable for part in parts),
        needs_closer=max(part.needs_closer for part in parts),
        settings=settings,
        counts=sum((part.counts for part in parts), Counter()),
        remarks=[remark for part in parts for remark in part.remarks],
    )
