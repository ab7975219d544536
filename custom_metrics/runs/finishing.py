"""Complete a task's rows and facts with what only the whole task or run shows."""

import pandas

from custom_metrics.messages import UsageError
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.rows import TELLING_COLUMNS, verdict_cells
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.judge import FAILED
from custom_metrics.scoring.metrics import metric_names
from custom_metrics.scoring.responses import INTERRUPTED
from custom_metrics.scoring.verdicts import CUT_WHILE_THINKING, LOOPING, NEVER_CLOSED
from custom_metrics.verdict import Outcome, Verdict

_NOT_OF_THE_VERDICT = ("score.truncated", "score.response_chars", "score.response_tokens")
_SPENT = ("ending", "if_unclosed", "wording")
_OF_GRADING = ("answer", "ballot", "kind", "ruling", "orders", "score.truncated", "score.response_tokens")


def keep_logged_scores(rows: pandas.DataFrame, facts: Facts) -> pandas.DataFrame:
    """The rows with the scores that lm-eval logged in the place of our verdicts. The facts then say so."""
    if not facts.logged:
        raise UsageError(
            f"{facts.task} has no logged score, and others of its group have only that. Name its log alone."
        )
    facts.kind, facts.headline, facts.metrics = None, facts.logged[0], ["reward"]
    facts.remarks.append(f"The score is the {facts.headline} that lm-eval logged.")
    for name in [name for name in facts.settings if name.startswith("option ")]:
        del facts.settings[name]
    rewards = rows[f"logged.{facts.headline}"].fillna(0)
    cells = {
        value: verdict_cells(
            Verdict(Outcome.CORRECT if value == 1 else Outcome.WRONG, f"the log has {facts.headline} {value:g}")
        )
        for value in rewards.unique()
    }
    ours = [name for name in rows if name.startswith("score.") or name in (*_OF_GRADING, "ending")]
    rows = rows.drop(columns=ours).assign(**{"score.reward": rewards})
    for name in ("outcome", "reason"):
        rows[name] = rewards.map({value: own[name] for value, own in cells.items()}).astype(object)
    return rows


def _void_unclosed(rows: pandas.DataFrame, needs_closer: NeedsCloser) -> None:
    """Take the answer from each response that never left its reasoning."""
    is_whole = rows["score.truncated"] == 0
    applies = is_whole.map({True: needs_closer.applies_to(False), False: needs_closer.applies_to(True)})
    scores = [name for name in rows if name.startswith("score.") and name not in _NOT_OF_THE_VERDICT]
    for verdict in (CUT_WHILE_THINKING, LOOPING, NEVER_CLOSED):
        voided = applies & (rows.if_unclosed == verdict.why)
        rows.loc[voided, scores] = 0.0
        for name, cell in (verdict_cells(verdict) | {"ballot": None, "ruling": None}).items():
            rows.loc[voided, name] = cell


def changes(rows: pandas.DataFrame) -> pandas.Series:
    """For each response, by how much its score now differs from the saved one. 0 if none was saved."""
    gain = rows["score.reward"] - rows.old
    return gain.where(gain.abs() > 1e-9, 0)


def _count(rows: pandas.DataFrame, facts: Facts) -> None:
    gains, counts = changes(rows), facts.counts
    counts.update(responses=len(rows), up=int((gains > 0).sum()), down=int((gains < 0).sum()))
    counts["judge failed"] = int((rows.ruling == FAILED).sum())
    counts["interrupted"] = int((rows.finish_reason == INTERRUPTED).sum())
    counts["unreadable golds"] = rows.problem[rows.outcome == Outcome.UNREADABLE_GOLD.value].nunique()
    wordings = rows.groupby("problem").wording
    is_repeated = wordings.size() > 1
    counts["problems"], counts["repeated"] = len(is_repeated), int(is_repeated.sum())
    counts["task size"] = max(counts["task size"], counts["problems"])  # where no results file tells it
    counts["repeated alike"] = int((wordings.nunique()[is_repeated] == 1).sum())
    facts.is_pairable = bool(rows.content.notna().all())
    if not facts.is_from_a_table:
        return
    for name in TELLING_COLUMNS:
        if f"telling.{name}" in rows and rows.groupby("problem")[f"telling.{name}"].nunique(dropna=False).max() > 1:
            facts.remarks.append(f"Rows that differ in `{name}` count as rollouts of one problem.")


def check_boxes(rows: pandas.DataFrame, facts: Facts) -> None:
    """Stop on a table of responses that were plainly never asked for a box."""
    if facts.loses_unboxed_answers and (rows.outcome == Outcome.MISSING.value).mean() > 0.5:
        raise UsageError(
            f"Most responses in {facts.files[0].path} have no box, and no prompt there asks for one. To read "
            """"the answer is" too, pass --metadata '{"require_box": false}'. If a box was asked for, set it to true."""
        )


def finished(rows: pandas.DataFrame, facts: Facts, needs_closer: NeedsCloser) -> pandas.DataFrame:
    """A task's rows as the table has them. Its facts get their metrics and counts."""
    rows = rows.assign(**{name: None for name in _OF_GRADING if name not in rows})
    if facts.kind:
        facts.headline, facts.needs_closer = facts.kind.headline, max(facts.needs_closer, needs_closer)
        sizes = rows.groupby("problem").size().unique()
        facts.metrics = list(dict.fromkeys(name for size in sizes for name in metric_names(facts.kind, int(size))))
        if facts.filter:  # no one filter's scores stand for the task
            facts.logged = []
        if needs_closer:
            _void_unclosed(rows, needs_closer)
    for name in facts.logged:
        if name not in facts.metrics:
            rows[f"score.{name}"] = rows[f"logged.{name}"].fillna(0)
    for metric in facts.files[0].config.get("metric_list") or []:
        if metric.get("metric") == ("reward" if facts.kind else facts.headline):
            facts.is_lower_better = metric.get("higher_is_better") is False
    _count(rows, facts)
    spent = [name for name in rows if name.startswith(("logged.", "telling.")) or name in _SPENT]
    return rows.drop(columns=spent).astype({"score.truncated": float, "score.response_tokens": float})
