"""Which problems a report must not show, such as those of WMDP and GPQA."""

from typing import Any

from custom_metrics.data.storage import JsonLines
from custom_metrics.pack import pack_names, private_names
from custom_metrics.runs.entries import digest
from custom_metrics.runs.reading import Saved


def question_of(texts: dict[str, Any]) -> bytes | None:
    """A digest of the question, whatever its spacing."""
    return digest(texts["question"].split()) if texts["question"] else None


def private_in(saved: Saved, texts: JsonLines) -> tuple[set[int], set[bytes | None]]:
    """The tasks that hold private problems, and their questions: by the YAML, or by any name or path."""
    marks, ours = private_names(), pack_names()
    tasks, questions = set(), set()
    firsts = saved.responses[saved.responses.draw == 0]
    for number, places in firsts.groupby("task").text:
        facts = saved.tasks[number]
        yamls = [file.config.get("metadata", {}).get("config_source") for file in facts.files]
        paths = str([yamls, [(file.path.absolute(), file.path.resolve()) for file in facts.files]])
        for place in places:
            own = texts[place]
            is_known_data = facts.task in ours and not own["is_other_data"]
            names = " ".join([*own["origins"], "" if is_known_data else paths]).lower()
            if own["is_private"] or any(mark in names for mark in marks):
                tasks.add(number)
                questions.add(question_of(own))
    return tasks, questions - {None}
