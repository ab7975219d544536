"""--pool-seeds: runs whose names differ only in a training seed form one."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.finding import Run, short_names, unique
from custom_metrics.runs.notes import differences
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Results

# "seed-0", "_s1" or "Seed=42", with the mark before it
_SEED = re.compile(r"[-_ .,]?(?<![a-z])(?:seed[-_= ]?|s)\d+(?![a-z\d])", re.I)


def _chosen_paths(runs: list[Run]) -> list[str]:
    """Without the folder that lm-eval names after the model, where that tells no two runs apart."""
    sharing = Counter(Path(run.label).parent for run in runs)
    paths = []
    for run in runs:
        path = Path(run.label)
        is_needless = path.name == run.model_folder and sharing[path.parent] == 1
        paths.append(str(path.parent) if is_needless else run.label)
    return paths


def _without_seeds(paths: list[str]) -> str:
    """The first, without those of its seeds in which the others differ."""
    varies = iter([len(set(seeds)) > 1 for seeds in zip(*map(_SEED.findall, paths), strict=True)])
    path = _SEED.sub(lambda seed: "" if next(varies) else seed[0], paths[0])
    parts = [part.lstrip("-_") for part in Path(path).parts]
    return str(Path(*parts)) if parts else "seeds"


def _pooled_results(seeds: dict[str, Results], lacking: list[str]) -> Results | None:
    """On the problems that every seed has. None if there are none."""
    (first_name, first), *others = seeds.items()
    by_number = [results.by_number() for results in seeds.values()]
    pooled = Results(first.task, seeds=tuple(seeds), metric=first.metric)
    for number, problem in first.by_number().items():
        if all(number in problems for problems in by_number):
            pooled.numbers.append(number)
            pooled.problems.append(problem._replace(trials=tuple(each[number].trials[0] for each in by_number)))
    for results in seeds.values():
        pooled.absorb(results)
    if lacking:
        pooled.remarks.append(f"has no results of {some(lacking)} here, and pools the others")
    if len(pooled.problems) < max(map(len, by_number)):
        pooled.remarks.append(f"is scored on the {len(pooled.problems):,} problems that all its seeds have")
    for name, results in others:
        for said in differences(first, results, (first_name, name)):
            pooled.remarks.append(f"pools {first_name} with {name}. {said.removesuffix('.')}")
    return pooled if pooled.problems else None


def pool(runs: list[Run], benchmarks: list[Benchmark]) -> tuple[list[Run], list[Benchmark]]:
    paths = _chosen_paths(runs)
    groups: dict[str, list[int]] = defaultdict(list)
    for number, path in enumerate(paths):
        groups[_SEED.sub("<seed>", path)].append(number)
    labels = [_without_seeds([paths[number] for number in members]) for members in groups.values()]
    pooled_runs, pooled = [], [Benchmark(problems=benchmark.problems) for benchmark in benchmarks]
    for place, (members, label, name) in enumerate(
        zip(groups.values(), labels, unique(short_names(labels)), strict=True)
    ):
        own = [runs[number] for number in members]
        notes = [note for run in own for note in run.notes]
        if len(own) > 1:
            notes.append(f"{name} pools {len(own)} seeds: {some([run.name for run in own])}.")
        elif _SEED.search(name):
            notes.append(f"{name} is taken as fixed: no other run's name differs from its own in a seed alone.")
        models = dict.fromkeys(run.model for run in own if run.model)
        pooled_runs.append(Run(label, [], name, ", ".join(models) or None, notes=tuple(notes)))
        for benchmark, result in zip(benchmarks, pooled, strict=True):
            seeds = {runs[number].name: benchmark.runs[number] for number in members if number in benchmark.runs}
            if not seeds:
                continue
            results = _pooled_results(seeds, lacking=[run.name for run in own if run.name not in seeds])
            if not results:
                raise UsageError(f"The seeds of {name} share no problem of {benchmark.name}, so they cannot be pooled.")
            result.runs[place] = results
    return pooled_runs, pooled
