"""Find the lettered options that a question lists."""

import re
from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

_AT_LINE_START = re.compile(r"^[ \t]*\(?([A-Z])[.)]", re.M)
_ANYWHERE = re.compile(
    r"""(?:\\(?:text|math)\w*\s?\{\s*)?                 # \textbf{(A)}
    (?: (?<![\w')])\(([A-Za-e])\)                       # (A) or (a), but not f(A)
      | (?<![^\s{$])([A-Z])[.):](?=[\s$\\}]) )          # A. or A) or A:
    (?:[\s\\]*\})?""",
    re.VERBOSE,
)
_INSTRUCTION = re.compile(r"  (?=[A-Z][a-z]+ [a-z])")  # "C. tin  Answer with a letter."
_FIRST_LETTERS = "AF"  # the ACT labels every second question F, G, H, J, K


class Listing(NamedTuple):
    stem: str  # the question before its options
    options: dict[str, str]  # the text of each, by its letter


def _letter_of(label: re.Match[str]) -> str:
    return label[label.lastindex or 0].upper()


def _last_run(labels: Iterable[re.Match[str]], least: int) -> list[re.Match[str]]:
    """The last run of at least so many labels in the order of the alphabet."""
    run: list[re.Match[str]] = []
    last_run = run
    for label in labels:
        step = _letter_of(run[-1]) + _letter_of(label) if run else None
        if step and (step in ascii_uppercase or (step == "HJ" and _letter_of(run[0]) == "F")):
            run.append(label)
            if len(run) >= least:
                last_run = run
        elif _letter_of(label) in _FIRST_LETTERS:
            run = [label]
    return last_run


def find_options(question: str, *, least: int) -> Listing:
    """Options on lines of their own or, failing that, side by side: `A. iron  B. neon  C. tin`."""
    on_lines = _last_run(_AT_LINE_START.finditer(question), least)
    labels = on_lines or _last_run(_ANYWHERE.finditer(question), least)
    is_prose = not on_lines and len(labels) == 2 and question[: labels[0].start()].rstrip(" ")[-1:].isalpha()
    if not labels or is_prose:  # "plant A. is tall and plant B. is short"
        return Listing(question, {})
    ends = [label.start() for label in labels[1:]] + [len(question)]
    options = {}
    for label, end in zip(labels, ends, strict=True):
        text = question[label.end() : end].strip().partition("\n")[0].strip()
        options[_letter_of(label)] = text if on_lines else _INSTRUCTION.split(text)[0].rstrip(",;? ")
    return Listing(question[: labels[0].start()], options)
