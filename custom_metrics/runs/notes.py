"""The notes under a table: what qualifies a score, and what sets runs apart besides the model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas

from custom_metrics.messages import some
from custom_metrics.options import INCIDENTAL_OPTIONS
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.facts import Facts
from custom_metrics.text import one_line

# What these change shows in the problems.
_SELECTING = ("sample", "dataset_name", "dataset_config", "dataset_split", "split", "data_url", "too_long")


class Note(NamedTuple):
    text: str
    runs: Sequence[int] = ()  # it qualifies their scores on these benchmarks. Both are empty if it qualifies all
    benchmarks: Sequence[str] = ()


def _who_has_what(values: Mapping[str, str]) -> str:
    """Such as "1024 in a and b; 512 in c"."""
    runs = defaultdict(list)
    for run, value in values.items():
        runs[value].append(run)
    return "; ".join(f"{one_line(value, 120)} in {' and '.join(names)}" for value, names in runs.items())


def _of_problems(tables: list[pandas.DataFrame], *, are_pairable: bool) -> list[str]:
    found = []
    problems = pandas.concat([rows[["problem", "prompt"]].drop_duplicates("problem") for rows in tables])
    prompts = problems.groupby("problem").prompt
    is_shared = prompts.size() == len(tables)
    if not are_pairable:
        found.append("perhaps the problems, since rows without a question or an id cannot be paired")
    elif not is_shared.all():
        found.append("the problems")
    if (prompts.nunique()[is_shared] > 1).any():
        found.append("the prompt or its chat template")
    return found


def differences(collection: Collection, benchmark: str, names: Mapping[int, str]) -> str | None:
    """One sentence on all that may set these runs apart, besides the model. `names` has what to call each."""
    if len(names) < 2:
        return None
    runs: dict[str, Facts] = {name: collection.benchmarks[benchmark][run] for run, name in names.items()}
    tables = [collection.rows[benchmark, run] for run in names]
    found = _of_problems(tables, are_pairable=all(facts.is_pairable for facts in runs.values()))
    headlines = {run: facts.headline for run, facts in runs.items()}
    if len(set(headlines.values())) > 1:
        found.append(f"the metric ({_who_has_what(headlines)})")
    for name in dict.fromkeys(name for facts in runs.values() for name in facts.settings):
        values = {run: " and ".join(sorted(each.settings[name])) for run, each in runs.items() if name in each.settings}
        if len(set(values.values())) > 1 and name.removeprefix("option ") not in (*INCIDENTAL_OPTIONS, *_SELECTING):
            found.append(f"the {name} ({_who_has_what(values)})")
    return f"The runs differ in {', '.join(found)}." if found else None


def _note(collection: Collection, sentences: list[str], runs: Sequence[int], benchmarks: Sequence[str]) -> Note:
    present = {run for name in benchmarks for run in collection.benchmarks[name]}
    whose = [some([collection.runs[run].name for run in runs])] if len(runs) < len(present) else []
    if len(benchmarks) < len(collection.benchmarks):
        whose.append(some(list(benchmarks)))
    if not whose:
        return Note(" ".join(sentences))
    return Note(f"{' on '.join(whose)}: {' '.join(sentences)}", runs, benchmarks)


def notes_on(collection: Collection) -> list[Note]:
    """Each sentence is said once, and those on the same scores make one note."""
    places: dict[tuple[str, tuple[int, ...]], list[str]] = defaultdict(list)  # benchmarks, by sentence and runs
    for benchmark, of_runs in collection.benchmarks.items():
        runs_of: dict[str, list[int]] = defaultdict(list)
        for run, facts in of_runs.items():
            for caveat in facts.caveats():
                runs_of[caveat].append(run)
        if differing := differences(collection, benchmark, {run: collection.runs[run].name for run in of_runs}):
            runs_of[differing] = list(of_runs)
        for sentence, runs in runs_of.items():
            places[sentence, tuple(runs)].append(benchmark)
    sentences = defaultdict(list)
    for (sentence, own_runs), names in places.items():
        sentences[own_runs, tuple(names)].append(sentence)
    return [_note(collection, said, own_runs, names) for (own_runs, names), said in sentences.items()]
