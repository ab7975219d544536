"""Words beside a value that make the claim another one: a bound, a further step, or a second answer.

Each pattern is matched against text in lower case and without markup.
"""

import re

from custom_metrics.english import NOT
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.readers.cues import IS

_NAME = r"(?:(?P<name>\\?[a-z]\w*) ?= ?)?"
_NUMBER = r"-?(?:\\d?frac \d+ )?[\d∎./]*[\d∎]"
_AND = r"(?:,? and(?: also| so is| so does)?|,? as well as|;|,(?= \w+ ?=| -?\d+\.?$))"

_CHANGED_BEFORE = re.compile(
    rf"(?:\bthan|\bexceeds?|\boutside|twice|far from|(?:half|the square|root|reciprocal|complement|excess) of"
    rf"|{IS}(?: \w+ly| just| well)? (?:over|under|above|below|double|half)) $"
)
_LIMITED_BEFORE = re.compile(
    rf"(?:\bat (?:least|most)|(?:\bno|{NOT})(?: \w+){{0,3}} (?:than|exceeds?)|or equal to"
    r"|(?<![^ ])[a-z] ?[<>]=?|[≤≥]|\\[lg](?:t|eq?|eqslant)"
    rf"|{IS} (?:(?:anything )?up to|divisible by|an? (?:multiple|factor|divisor) of)) ?$"
)
_CHANGED_AFTER = re.compile(
    r"""(?:\ [a-z]+)?\ and\ (?:a|one)\ (?:half|third|quarter)
    | \ (?:hours?|minutes?|feet|years?|pounds?|dollars?)\ and\ \d                # 2 hours and 30 minutes
    | \ (?:plus|minus|times|divided\ by|give\ or\ take|(?:less|more)\ than)\ (?:\d|one\b|two\b)
    | \ (?:squared|cubed|factorial) | ,?\ except\ [^.]*\d | \ ?\\cup
    | (?:\ [a-z]+)?\ \((?:plus|minus|before|excluding|not\ counting)\ [^()]*\d
    | ,?\ if\ [^.\n]*(?:\botherwise|\d\ if\b)""",
    re.VERBOSE,
)
_LIMITED_AFTER = re.compile(r"(?: [a-z]+)?,? at (?:most|least)(?! \w)")
_NECESSITY = re.compile(r"\b(?:need|requir|must|takes?\b|ha(?:s|ve) to\b)")
_RIVAL_BEFORE = re.compile(rf"(?:\bare|\bboth|between|\bso|:|^) ?{_NAME}{_NUMBER}{_AND} (?:(?P=name) ?= ?)?$")
_RIVAL_AFTER = re.compile(
    rf"(?: works| is a solution)?{_AND} {_NAME}{_NUMBER}(?: (?:both|all|too|as well|are|work)\b|\.(?!\d)|\n| ?$)"
    rf"|[.,;] (?:\w+,? )?(?:\w+ ?= ?)?{_NUMBER} (?:also works|works (?:too|as well)|is also (?:an? |valid|possible))"
    r"|[.,;] (?:\w+ )?(?:(?:another|a second) (?:solution|answer|root|possibility) is|also,? [^.]*\d is a solution)"
    rf"|(?P<noun> \w+)?[ ,(]+or {_NUMBER}(?:(?P=noun)| if)\b"
)


def _has_rival(before: str, after: str) -> bool:
    """As in "x = 3 and x = -2 both work", but not "x = 3 and y = 2"."""
    rival = _RIVAL_AFTER.match(after)
    if rival and (not rival["name"] or before.replace(" ", "").endswith(f"{rival['name']}=")):
        return True
    return bool(_RIVAL_BEFORE.search(before))


def is_qualified(before: str, after: str, demands: Demands) -> bool:
    """Whether these words round a value change it. "At least 5" does answer "what is the least number?"."""
    if _CHANGED_AFTER.match(after):
        return True
    if _LIMITED_BEFORE.search(before) or _LIMITED_AFTER.match(after):
        is_called_for = _NECESSITY.search(before + after[:20]) or demands.mentions(Topic.CHOOSING)
        return "answer is" in before[-35:] or not is_called_for
    if changed := _CHANGED_BEFORE.search(before):
        return not re.search(rf" {changed[0].split()[-1]} (?:what|which|how) ", demands.words)
    return _has_rival(before, after) and not demands.mentions(Topic.CHOOSING)
