"""What a kind of answer decides. A new kind needs only `name`, `problem` and `read`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import Docs
from custom_metrics.data.problems import Problem
from custom_metrics.data.sources import Source
from custom_metrics.options import COMMON, DATASET, Options
from custom_metrics.verdict import Verdict

KINDS: dict[str, type["Kind"]] = {}

K = TypeVar("K", bound="Kind")


class Kind(ABC):
    """An instance is the kind under one set of options."""

    name: ClassVar[str]
    option_names: ClassVar[tuple[str, ...]] = (*COMMON, *DATASET, "dataset_split")
    metrics: ClassVar[tuple[str, ...]] = ()  # besides those of every task; means of `Verdict.scores`
    reward_names: ClassVar[tuple[str, ...]] = ()  # the benchmark's own names for `reward`
    has_choices: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KINDS[cls.name] = cls

    def __init__(self, options: Options) -> None:
        self.options = options

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kind) and (type(self), self.options) == (type(other), other.options)

    def __hash__(self) -> int:
        return hash((type(self), self.options))

    @classmethod
    def of(cls: type[K], values: Mapping[str, Any]) -> K:
        """The kind under those of these values that are its options."""
        return cls(Options.of({name: values[name] for name in cls.option_names if name in values}))

    def option_values(self) -> dict[str, Any]:
        return {name: getattr(self.options, name) for name in self.option_names}

    # Rows

    def source(self, yaml: Source) -> Source:
        """The YAML's data under the options."""
        options = self.options
        name, split = options.dataset_name or options.data_url, options.dataset_split or options.split
        return yaml.overridden(name, options.dataset_config, split)

    def generated(self) -> Docs | None:
        """The rows of a kind that makes its own."""
        return None

    @abstractmethod
    def problem(self, row: Row, column: str, question: str) -> Problem | None:
        """The row's problem. None if `column` holds no gold answer."""

    def agree(self, problem: Problem, rival: Problem) -> bool:
        """Whether two readings of one row have the same gold answer, however it is spelled."""
        return problem.gold == rival.gold or self.read(self.example("", rival), problem).correct

    def doubt(self, gold: Any, problem: Problem) -> str | None:
        """A warning about this gold cell, which is shown if every row earns one."""
        return None

    def is_readable(self, problem: Problem) -> bool:
        """Whether the gold answer is understood, and not only matched by its spelling."""
        return True

    def check_golds(self, problems: Iterable[Problem]) -> None:
        """Refuses a set on which a model could score without any work."""
        return

    def keeps(self, row: Row, problem: Problem) -> bool:
        return True

    @classmethod
    def claim(cls, rows: Sequence[Row], golds: Sequence[str]) -> int:
        """How strongly a plain table's first rows suggest this kind; 0 for not at all."""
        return 0

    # Prompts

    def arranged(self, row: Row, problem: Problem) -> tuple[Row, Problem]:
        """The problem as the model will see it."""
        return row, problem

    def for_rollout(self, problem: Problem, rollout: int) -> Problem:
        """The problem as one rollout sees it: usually `problem` itself."""
        return problem

    def target(self, problem: Problem) -> str:
        return problem.gold[0]

    def example(self, working: str, problem: Problem) -> str:
        """What a few-shot example replies: its row's working, which may be empty, and the ending that we ask for."""
        return f"{working}\nFinal Answer: {self.target(problem)}".lstrip()

    def shown_gold(self, problem: Problem) -> str:
        return self.target(problem)

    # Responses

    @property
    def headline(self) -> str:
        """What `reward` measures, for a reader."""
        return "accuracy"

    @abstractmethod
    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        """The verdict on a text without reasoning. If it was cut off, only what it clearly stated counts."""

    def ballot(self, verdict: Verdict, problem: Problem) -> str:
        """What an answer votes for under maj@k. `problem` is as its response saw it."""
        return verdict.answer or ""

    @staticmethod
    def alike(ballots: Sequence[str], question: str) -> Sequence[Hashable]:
        """For each of a problem's ballots, a key that equal ones share."""
        return ballots
