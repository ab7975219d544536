"""What a reader must know beside the numbers: how runs differ, and what each lacks."""

from collections.abc import Iterator

from custom_metrics.messages import counted
from custom_metrics.runs.finding import Run
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Results
from custom_metrics.text import one_line


def setup_differences(a: Results, b: Results, names: tuple[str, str]) -> Iterator[str]:
    """What, besides the model, may set two runs apart."""
    pairs = a.paired_with(b)
    only_a = len(a.problems) - len(pairs)
    only_b = len(b.problems) - len(pairs)
    if any(not (problem.identity.content or problem.identity.own_id) for problem in (*a.problems, *b.problems)):
        yield "The problems may differ: rows without a question or an id cannot be paired."
    elif only_a or only_b:
        yield f"The problems differ: {only_a:,} are only in {names[0]} and {only_b:,} only in {names[1]}."
    if golds := sum(x.identity.gold != y.identity.gold for x, y in pairs):
        yield f"The gold answer differs on {counted(golds, 'problem')}."
    if prompts := sum(bool(x.prompt and y.prompt) and x.prompt != y.prompt for x, y in pairs):
        yield f"The prompt differs on {counted(prompts, 'problem')}. Another chat template also does this."
    if a.headline != b.headline:
        yield (
            f"{names[0]} is scored by {a.headline} and {names[1]} by {b.headline}. "
            "Set `scoring` in --metadata to score both alike."
        )
    for name in a.settings:
        if name in b.settings and a.settings[name] != b.settings[name]:
            one, other = (one_line(" and ".join(sorted(side.settings[name])), 120) for side in (a, b))
            yield f"The runs differ in the {name}: {one} in {names[0]}, {other} in {names[1]}."


def notes_on(benchmark: Benchmark, runs: list[Run]) -> Iterator[str]:
    (first, base), *others = benchmark.runs.items()
    for run, results in benchmark.runs.items():
        yield from (f"{runs[run].name} {caveat}." for caveat in results.caveats())
    for run, results in others:
        names = runs[first].name, runs[run].name
        yield from (f"{names[1]} against {names[0]}: {said}" for said in setup_differences(base, results, names))
