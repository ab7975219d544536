"""--pool-seeds: runs whose names differ only in a training seed form one."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import pandas

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.facts import Facts, joined
from custom_metrics.runs.finding import Run, short_names, unique
from custom_metrics.runs.notes import differences

# With the mark before it
_SEED = re.compile(r"[-_ .,]?seed[-_= ]?\d+(?![a-z\d])", re.I)  # "seed-0", "_Seed=42"
_SHORT_SEED = re.compile(r"[-_ .,]?(?<![a-z])s\d+(?![a-z\d])", re.I)  # "_s1"


def _seed_pattern(path: str) -> re.Pattern[str]:
    """How this path spells a seed. In run_s100_seed0, the 100 is something else, such as a step."""
    return _SEED if _SEED.search(path) else _SHORT_SEED


def _masked(path: Path | str) -> str:
    return _seed_pattern(str(path)).sub("<seed>", str(path))


def _check_poolable(runs: list[Run]) -> None:
    seen: set[Path] = set()
    for run in runs:
        if run.shared_folder and _masked(run.shared_folder) != run.shared_folder:
            raise UsageError(
                f"{run.shared_folder} holds several runs under different settings, so it is not one seed. "
                "Move the logs that should not count to another folder."
            )
        if run.files[0].path.resolve() / run.part in seen:
            raise UsageError(f"{run.label} is given twice, and would count as two seeds. Name it once.")
        seen.add(run.files[0].path.resolve() / run.part)


def _chosen_paths(runs: list[Run]) -> list[str]:
    """The runs' paths, without the folder named after the model where that tells no two runs apart."""
    runs_in = Counter(Path(run.label).parent for run in runs)
    crowded = {_masked(parent) for parent, count in runs_in.items() if count > 1}
    paths = []
    for run in runs:
        path = Path(run.label)
        is_needless = path.name == run.model_folder and _masked(path.parent) not in crowded
        paths.append(str(path.parent) if is_needless else run.label)
    return paths


def _without_seeds(paths: list[str]) -> str:
    """The first, without those of its seeds in which the others differ."""
    pattern = _seed_pattern(paths[0])
    varies = iter([len(set(seeds)) > 1 for seeds in zip(*map(pattern.findall, paths), strict=True)])
    parts = []
    for part in Path(paths[0]).parts:
        rest = pattern.sub(lambda seed: "" if next(varies) else seed[0], part)
        if rest == part:
            parts.append(part)
        elif rest not in ("", Path(part).suffix):  # of seed-1.jsonl, no name is left
            parts.append(rest.lstrip("-_"))
    return str(Path(*parts)) if parts else "seeds"


def _pooled(collection: Collection, benchmark: str, members: list[int]) -> tuple[pandas.DataFrame, Facts]:
    """The rows and facts of these runs as one, on the problems that all of them have."""
    of_runs = collection.benchmarks[benchmark]
    seeds = {run: collection.runs[run].name for run in members if run in of_runs}
    parts = [of_runs[run] for run in seeds]
    facts = replace(joined(parts, parts[0].task), seeds=tuple(seeds.values()), headline=parts[0].headline)
    for name in ("skipped", "unreadable golds", "task size"):  # which count problems
        facts.counts[name] = max(part.counts[name] for part in parts)
    rows = pandas.concat([collection.rows[benchmark, run].assign(seed=seed) for seed, run in enumerate(seeds)])
    is_shared = rows.groupby("problem").seed.transform("nunique") == len(seeds)
    facts.counts["problems"] = rows.problem[is_shared].nunique()
    if lacking := [collection.runs[run].name for run in members if run not in seeds]:
        facts.remarks.append(f"The task is absent from {some(lacking)}, and the other seeds are pooled.")
    if differing := differences(collection, benchmark, seeds):
        facts.remarks.append(differing.replace("The runs", "The seeds", 1))
    if not is_shared.all():
        facts.remarks.append("The score is on the problems that all seeds have.")
    return rows[is_shared], facts


def pool(collection: Collection) -> Collection:
    runs = collection.runs
    _check_poolable(runs)
    paths = _chosen_paths(runs)
    groups: dict[str, list[int]] = defaultdict(list)  # of the runs' numbers
    for number, path in enumerate(paths):
        groups[_masked(path)].append(number)
    labels = [_without_seeds([paths[number] for number in members]) for members in groups.values()]
    names = unique(short_names(labels))
    lost = Counter(map(_masked, _chosen_paths([*runs, *collection.lost])[len(runs) :]))
    pooled_runs, tables, sentences = [], [], []
    benchmarks: dict[str, dict[int, Facts]] = {benchmark: {} for benchmark in collection.benchmarks}
    for place, members in enumerate(groups.values()):
        name = names[place]
        models = dict.fromkeys(runs[number].model or "" for number in members)
        pooled_runs.append(Run(labels[place], [], name, ", ".join(filter(None, models)) or None))
        if len(members) > 1:
            sentences.append(f"{name} pools {len(members)} seeds: {some([runs[number].name for number in members])}.")
        elif _masked(name) != name:
            sentences.append(f"{name} is taken as fixed: no other run's name differs from its own in a seed alone.")
        for benchmark, of_runs in collection.benchmarks.items():
            if of_runs.keys().isdisjoint(members):
                continue
            rows, benchmarks[benchmark][place] = _pooled(collection, benchmark, members)
            benchmarks[benchmark][place].counts["seeds run"] = len(members) + lost[_masked(paths[members[0]])]
            if rows.empty:
                raise UsageError(f"The seeds of {name} share no problem of {benchmark}, so they cannot be pooled.")
            tables.append(rows.assign(run=place))
    remarks = [*collection.remarks, " ".join(sentences)] if sentences else collection.remarks
    return replace(
        collection, responses=pandas.concat(tables), runs=pooled_runs, benchmarks=benchmarks, remarks=remarks
    )
