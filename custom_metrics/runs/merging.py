"""Merge a task's shards, seeds and repeats, so that each problem stands once, with each of its responses once."""

import itertools
from collections import defaultdict

import pandas

from custom_metrics.runs.facts import Facts
from custom_metrics.runs.setups import SavedFile

Log = tuple[int, int]  # what one call of lm-eval wrote: its file's number, and its own in a file that `cat` has joined
Pairs = set[frozenset[Log]]


def _differing(rows: pandas.DataFrame) -> Pairs:
    """The pairs of logs that disagree in some response."""
    responses = rows[rows.draw >= 0]
    twins = responses[responses.duplicated(["problem", "draw"], keep=False)]
    fingerprints: dict[Log, dict[tuple[int, int], int]] = defaultdict(dict)
    for file, nth, problem, draw, fingerprint in twins[["file", "nth", "problem", "draw", "fingerprint"]].to_numpy():
        fingerprints[file, nth][problem, draw] = fingerprint
    pairs = set()
    for (one, own), (other, theirs) in itertools.combinations(fingerprints.items(), 2):
        if any(theirs.get(place, fingerprint) != fingerprint for place, fingerprint in own.items()):
            pairs.add(frozenset([one, other]))
    return pairs


def _repeats(logs: list[Log], differing: Pairs, files: list[SavedFile]) -> Pairs:
    """The pairs of which one repeats the other. Whole logs are compared: two seeds may well agree on one problem."""
    pairs = set()
    for one, other in itertools.combinations(logs, 2):
        seed = files[one[0]].seed
        has_one_seed = one[0] != other[0] and seed is not None and seed == files[other[0]].seed
        if has_one_seed or frozenset([one, other]) not in differing:
            pairs.add(frozenset([one, other]))
    return pairs


def _missing(problems: dict[Log, set[int]], repeats: Pairs, files: list[SavedFile]) -> int:
    """Rows that a results file counts, and that neither its log has nor a whole repeat of that."""
    missing = 0
    for number, file in enumerate(files):
        log, expected = (number, 0), file.rows or 0
        own = problems[log]
        whole = [other for other, theirs in problems.items() if len(theirs) >= expected and theirs >= own]
        has_repeat = any(frozenset([log, other]) in repeats for other in whole)
        is_empty = not own and not file.is_absent  # and so does not show which shard it was
        if is_empty or not has_repeat:
            missing += max(0, expected - len(own))
    return missing


def _skipped(problems: dict[Log, set[int]], skipped: dict[Log, int]) -> int:
    """Shards add up. A log whose problems a larger one has adds nothing."""
    counted: list[Log] = []
    for log in sorted(skipped, key=lambda log: len(problems[log]), reverse=True):
        if not any(problems[log] <= problems[other] for other in counted):
            counted.append(log)
    return sum(skipped[log] for log in counted)


def _without_repeats(rows: pandas.DataFrame, repeats: Pairs) -> pandas.DataFrame:
    """A later log replaces the responses that it repeats, in their place."""
    originals: dict[int, list[Log]] = defaultdict(list)  # of each problem, the logs that repeat no earlier one
    places = {}  # of each entry's log among those
    for entry, problem, file, nth in rows.loc[rows.draw == 0, ["entry", "problem", "file", "nth"]].to_numpy().tolist():
        earlier = originals[problem]
        place = next((at for at, log in enumerate(earlier) if frozenset([log, (file, nth)]) in repeats), len(earlier))
        if place == len(earlier):
            earlier.append((file, nth))
        places[entry] = place
    order = ["problem", "place", "draw"]
    return rows.assign(place=rows.entry.map(places)).drop_duplicates(order, keep="last").sort_values(order)


def _merged_logs(rows: pandas.DataFrame, facts: Facts) -> pandas.DataFrame:
    entries = rows[rows.draw <= 0]
    # A problem that comes again in a file belongs to the file's next log.
    entries = entries.assign(nth=entries.groupby(["file", "problem"]).cumcount())
    rows = rows.assign(nth=rows.entry.map(entries.set_index("entry").nth))
    problems: dict[Log, set[int]] = {(number, 0): set() for number in range(len(facts.files))}
    skipped = {}
    for log, own in entries.groupby(["file", "nth"]):
        problems[log], skipped[log] = set(own.problem), int(own.skipped.iloc[0])
    differing = _differing(rows) if len(skipped) > 1 else set()
    repeats = _repeats(list(problems), differing, facts.files)
    facts.counts.update(missing=_missing(problems, repeats, facts.files), skipped=_skipped(problems, skipped))
    if repeats & differing:
        facts.remarks.append("The task ran again under the same seed, and the latest responses count.")
    rows = rows[rows.draw >= 0]
    return _without_repeats(rows, repeats) if len(skipped) > 1 else rows


def merged(rows: pandas.DataFrame, facts: Facts) -> pandas.DataFrame:
    """The rows in the order of their `problem` and `draw`. What is missing or was skipped is counted in the facts."""
    facts.counts["task size"] = max(file.task_size for file in facts.files)
    if rows.empty:
        facts.counts["missing"] = sum(file.rows or 0 for file in facts.files)
        return rows
    # A data set's own duplicates stay apart, and so do rows that do not tell which problem they hold.
    untold = rows.entry.where(rows.content.isna(), 0)
    rows = rows.assign(problem=rows.groupby([rows.content, rows.data_row, untold], sort=False, dropna=False).ngroup())
    first_ids = rows.drop_duplicates("problem").set_index("problem").id
    rows = rows.assign(id=rows.problem.map(first_ids))
    if facts.is_from_a_table:  # where equal texts are separate rollouts
        rows = rows[rows.draw >= 0].sort_values("problem", kind="stable")
    else:
        rows = _merged_logs(rows, facts)
    rows = rows.assign(draw=rows.groupby("problem").cumcount())
    return rows.drop(columns=["file", "entry", "data_row", "skipped", "fingerprint", "nth", "place"], errors="ignore")
