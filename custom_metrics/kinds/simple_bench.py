"""Letters, from one file at a URL, and also under the authors' own rule."""

import re
from dataclasses import dataclass

from custom_metrics.data.problems import Problem
from custom_metrics.data.sources import Source
from custom_metrics.kinds.letters import ChoiceOptions, Letters
from custom_metrics.options import NAME, option
from custom_metrics.outcome import Reading


@dataclass(frozen=True)
class SimpleBenchOptions(ChoiceOptions):
    data_url: str | None = option(None, NAME, "a URL or a local file")


class SimpleBench(Letters):
    name = "simple_bench"
    options_type = SimpleBenchOptions
    options: SimpleBenchOptions
    metrics = ("official", *Letters.metrics)
    reward_names = ("exact_match_reward",)

    def source(self, yaml: Source) -> Source:
        return yaml.overridden(self.options.data_url)

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        first = re.search(r"Final Answer:\s*([A-F])", text, re.I)
        scores = {"official": float(bool(first and first[1].upper() in problem.gold))}
        return super().read(text, problem, cut_off=cut_off)._replace(scores=scores)
