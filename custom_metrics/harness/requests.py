"""What is asked of the model, and what comes back."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.harness.prompts import Prompt
from custom_metrics.harness.settings import Settings
from custom_metrics.options import Options
from custom_metrics.scoring.responses import Response


class Seeding(NamedTuple):
    """Where the seeds of sampled requests come from."""

    model: int | None = None  # the back end's own; None if it takes no seed
    run: str = ""  # --seed, or "" if that has its default

    def for_draw(self, settings: Settings, rollouts: int, draw: int) -> int | None:
        seed: int | None = settings.get("seed", self.model)
        run = "" if "seed" in settings else self.run
        if seed is None or (rollouts == 1 and not run):
            return seed
        return zlib.crc32(f"{seed} {draw}{run}".encode()) >> 1


@dataclass(eq=False)
class Request:
    """One draw for one problem."""

    task: str
    doc_id: int
    draw: int
    doc: Row
    prompt: Prompt
    settings: Settings  # the task's
    options: Options
    seeding: Seeding
    seed: int | None  # None for greedy decoding

    def arguments(self) -> tuple[Prompt, Settings]:
        """As lm-eval takes them. They are a copy, since back ends write into them."""
        settings = self.settings | {"until": list(self.settings["until"])}
        if self.seed is not None:
            settings["seed"] = self.seed
        return self.prompt, settings


class TooLong(NamedTuple):
    """In place of a response, where the server could not take the whole prompt."""

    cause: str


Result = Response | TooLong
