"""Letters, on the one split of WMDP's domains."""

from dataclasses import dataclass

from custom_metrics.kinds.judged import JudgeOptions
from custom_metrics.kinds.letters import Letters, OrderOptions
from custom_metrics.options import DatasetOptions


@dataclass(frozen=True)
class WmdpOptions(JudgeOptions, OrderOptions, DatasetOptions):
    pass


class Wmdp(Letters):
    name = "wmdp"
    options_type = WmdpOptions
    reward_names = ("accuracy",)
