"""--pool-seeds: runs whose names differ only in a training seed form one."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.finding import Run, short_names, unique
from custom_metrics.runs.notes import setup_differences
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Results

# With the mark before it
_SEED = re.compile(r"[-_ .,]?seed[-_= ]?\d+(?![a-z\d])", re.I)  # "seed-0", "_Seed=42"
_SHORT_SEED = re.compile(r"[-_ .,]?(?<![a-z])s\d+(?![a-z\d])", re.I)  # "_s1"


def _seed_pattern(path: str) -> re.Pattern[str]:
    """In run_s100_seed0, the 100 is something else, such as a step."""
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
        if run.files[0].resolve() in seen:
            raise UsageError(f"{run.label} is given twice, and would count as two seeds. Name it once.")
        seen.add(run.files[0].resolve())


def _chosen_paths(runs: list[Run]) -> list[str]:
    """Without the folder that lm-eval names after the model, where that tells no two runs of a seed apart."""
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


def _pooled_results(seeds: dict[str, Results], lacking: list[str]) -> Results | None:
    """On the problems that every seed has. None if there are none."""
    (first_name, first), *others = seeds.items()
    by_number = [results.by_number() for results in seeds.values()]
    pooled = Results(first.task, seeds=tuple(seeds), headline=first.headline)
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
        for said in setup_differences(first, results, (first_name, name)):
            pooled.remarks.append(f"pools {first_name} with {name}. {said.removesuffix('.')}")
    return pooled if pooled.problems else None


def _pooled_run(seeds: list[Run], label: str, name: str) -> Run:
    notes = [note for run in seeds for note in run.notes]
    if len(seeds) > 1:
        notes.append(f"{name} pools {len(seeds)} seeds: {some([run.name for run in seeds])}.")
    elif _masked(name) != name:
        notes.append(f"{name} is taken as fixed: no other run's name differs from its own in a seed alone.")
    models = dict.fromkeys(run.model for run in seeds if run.model)
    return Run(label, [], name, ", ".join(models) or None, notes=tuple(notes))


def pool(runs: list[Run], benchmarks: list[Benchmark]) -> tuple[list[Run], list[Benchmark]]:
    _check_poolable(runs)
    paths = _chosen_paths(runs)
    groups: dict[str, list[int]] = defaultdict(list)  # of the runs' numbers
    for number, path in enumerate(paths):
        groups[_masked(path)].append(number)
    labels = [_without_seeds([paths[number] for number in members]) for members in groups.values()]
    names = unique(short_names(labels))
    pooled_runs = []
    pooled = [Benchmark(problems=benchmark.problems) for benchmark in benchmarks]
    for place, members in enumerate(groups.values()):
        pooled_runs.append(_pooled_run([runs[number] for number in members], labels[place], names[place]))
        for benchmark, result in zip(benchmarks, pooled, strict=True):
            seeds = {runs[number].name: benchmark.runs[number] for number in members if number in benchmark.runs}
            if not seeds:
                continue
            lacking = [runs[number].name for number in members if number not in benchmark.runs]
            results = _pooled_results(seeds, lacking)
            if not results:
                raise UsageError(
                    f"The seeds of {names[place]} share no problem of {benchmark.name}, so they cannot be pooled."
                )
            result.runs[place] = results
    return pooled_runs, pooled
