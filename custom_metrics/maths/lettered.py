"""Where the problem lists options, a letter and its option's content are one answer."""

import re
from collections.abc import Callable

from custom_metrics.maths import EQUAL
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.tokenizer import tokenize
from custom_metrics.maths.tokens import spelling
from custom_metrics.outcome import Outcome, Reading
from custom_metrics.vocabulary import MAYBE, NOT, RULED_OUT, WRONG

_LABEL = re.compile(
    r"""[\s$]*(?:\\(?:text|math)\w*\{\s*)?(?:(?i:option|choice)\ )?
    (?: \(\s*(?:\\\w+\{)?([A-Ka-e])\}?\s*\) | ([A-K])(?:[.):]|(?=[\s$}]*$)) )[\s$}.:]*(?![\s]*[-+*/^=]\s)(.*)""",
    re.VERBOSE | re.S,
)
_INNER_LABEL = re.compile(r"(?<![\w'])\(([A-K])\)")  # as in \{(C) 1\}, but not P(A)
# After a letter, and not its option's content, these claim something else: "(A)(B)", "(A) 1 or 2", "(A) is wrong".
_MORE = re.compile(
    rf"(?<![\w'])\([A-Ka-e]\)|^[\s{{}}$\\]*(?:[A-K]\b|[+*/])|[,;&]|\b(?:or|and)\b|{MAYBE | NOT | WRONG | RULED_OUT}"
)


def _split_label(text: str, demands: Demands) -> tuple[str | None, str]:
    """`(B) 12` gives B and 12."""
    found = _LABEL.fullmatch(text)
    if found and (letter := (found[1] or found[2]).upper()) in demands.options:
        return letter, found[3].strip("$} ")
    return None, text


def by_option(answer: str, gold: str, demands: Demands, is_equal: Callable[[str, str], bool]) -> Reading | None:
    """None where the options decide nothing, and the two are to be compared by value."""

    def options_saying(text: str) -> set[str]:
        options = demands.options.items()
        spelled = spelling(tokenize(text, demands))
        exactly = {letter for letter, content in options if spelling(tokenize(content, demands)) == spelled}
        return exactly or {letter for letter, content in options if is_equal(text, content)}

    chosen, said = _split_label(answer, demands)
    gold_letter, gold_content = _split_label(gold, demands)
    if not chosen and not gold_letter:
        return None
    if gold_letter and gold_content and gold_letter not in options_saying(gold_content):
        return None  # the letters number the parts of a problem
    right = {gold_letter} if gold_letter else options_saying(gold_content)
    if len(right) != 1:
        return None
    if not chosen:
        names_another = any(letter not in right for letter in _INNER_LABEL.findall(said))
        return EQUAL if not names_another and options_saying(said) == right else None
    if chosen not in right:
        return Reading(Outcome.WRONG, f"chose {chosen}")
    if not said:
        return EQUAL
    named = options_saying(said)
    if chosen in named:
        return EQUAL
    if named or _MORE.search(re.sub(r"\\[,;]", " ", said)):
        return Reading(Outcome.WRONG, "several answers for one")
    # What follows the letter is no option. It may paraphrase one, but it is not the gold's value.
    return EQUAL if gold_letter else None
