"""Words beside a value that make the claim another one: a bound, a further step, or a second answer.

Each pattern is matched against text in lower case and without markup.
"""

import re

from custom_metrics.english import NOT
from custom_metrics.maths.demands import Demands
from custom_metrics.readers.cues import IS
from custom_metrics.readers.question import ASKING

MAX_REACH = 40  # characters before a value

_NAME = r"(?:(?P<name>\\?[a-z]\w*) ?= ?)?"
_NUMBER = r"-?(?:\\d?frac \d+ )?[\d∎./]*[\d∎]"
_PRECISION = r"(?:d\.?p|s\.?f|sig|decimal|place|digit|figure)"
_TO = r"(?: to | through | ?– ?)"  # a hyphen counts only after the value: "9-@" may be a subtraction
_DOLLAR = r"(?:\\ ?)?"  # what is left of \$
_AND = r"(?:,? and(?: also| so is| so does)?|,? as well as|;|,(?= \w+ ?=| -?\d+\.?$))"

_CHANGED_BEFORE = re.compile(  # "less than 5", "half of 5", "is just over 5"
    r"(?:\bthan|\bexceeds?|\boutside|twice|far from|(?:half|the square|(?:square|cube) root|reciprocal|complement) of"
    rf"|{IS}(?: \w+ly| just| well)? (?:over|under|above|below|double|half)) $"
)
_CHANGED_AFTER = re.compile(  # "5 and a half", "5 plus 1", "5 if it rains, and otherwise 4"
    r"""(?:\ [a-z]+)?\ and\ (?:a|one)\ (?:half|third|quarter)
    | \ (?:hours?|minutes?|feet|years?|pounds?|dollars?)\ and\ \d                # 2 hours and 30 minutes
    | \ (?:plus|minus|times|divided\ by|give\ or\ take|(?:less|more)\ than)\ (?:\d|one\b|two\b)
    | \ (?:squared|cubed|factorial)(?!\ [a-z]+s\b) | ,?\ except\ [^.]*\d | \ ?\\cup
    | (?:\ [a-z]+)?\ \((?:plus|minus|excluding|not\ counting)\ [^()]*\d
    | ,?\ if\ [^.\n]*(?:\botherwise|\d\ if\b)""",
    re.VERBOSE,
)
_BOUND_BEFORE = re.compile(  # which the value itself meets: "at least 5", "no more than 5", "a multiple of 5"
    rf"(?:\bat (?:least|most)|(?:\bno|{NOT})(?: \w+){{0,3}} (?:than|exceeds?)|or equal to"
    r"|(?<![^ ])[a-z] ?[<>]=?|[≤≥]|\\[lg](?:t|eq?|eqslant)"
    rf"|{IS} (?:(?:anything )?up to|divisible by|an? (?:multiple|factor|divisor) of)) ?$"
)
_BOUND_AFTER = re.compile(r"(?: [a-z]+)?,? at (?:most|least)(?! \w)")
_NEEDING = re.compile(r"\b(?:need|requir|must|takes?\b|ha(?:s|ve) to\b|can (?!be))")  # "she needs at least 5"
_PICKING = re.compile(  # a question that picks one of several values that would do
    r" (?:least|most|m(?:in|ax)im|(?:small|larg|great|few|short|long|low|high|bigg|old|young)e(?:r|st)"
    r"|the other|the (?:second|positive|negative) \w+(?<!s) "
    r"|need|requir|must|ha(?:s|ve) to|enough|bound|divides|divis|factor of|multiple of)"
)
# "The solutions are 2 and 5", "5, but 2 also works", "5 pens or 2 pens"
_RIVAL_BEFORE = re.compile(rf"(?:\bare|\bboth|between|\bso|:|^) ?{_NAME}{_NUMBER}{_AND} (?:(?P=name) ?= ?)?$")
_RIVAL_AFTER = re.compile(
    rf"(?: works| is a solution)?{_AND} {_NAME}{_NUMBER}(?: (?:both|all|too|as well|are|work)\b|\.(?!\d)|\n| ?$)"
    rf"|[.,;] (?:\w+,? )?(?:\w+ ?= ?)?{_NUMBER} (?:also works|works (?:too|as well)|is also (?:an? |valid|possible))"
    r"|[.,;] (?:\w+ )?(?:(?:another|a second) (?:solution|answer|root|possibility) is|also,? [^.]*\d is a solution)"
    rf"|(?P<noun> \w+)?[ ,(]+(?:or |(?<=\()){_NUMBER}(?:(?P=noun)| if)\b"
)
# `_has_rival` writes an @ in the place of the value.
_RANGE = (  # "it takes @ to 7 days", but not the ratio "@ to 1" or "@ to 2 decimals"
    rf"(?:{IS}|=|\b(?:takes?|needs?|anywhere|ranges?))(?: from| about| around| roughly)? ?{_DOLLAR}"
    rf"(?:{_NUMBER}{_TO}{_DOLLAR}@|@(?:{_TO}|-){_DOLLAR}(?!1\b){_NUMBER})(?: (?!{_PRECISION})[a-z]+){{0,3}}"
)
_LIST = (  # "so x = 2, @", "the roots are 1, @, 5"
    rf"(?:\b(?:answers?|solutions|roots) {IS}:?(?: ?\w ?=)?|(?:^|\b(?:so|thus|hence|therefore|we get),?) ?\w ?=) ?"
    rf"(?:(?:{_NUMBER}, ?)+(?:{_NUMBER}, and )?@|@(?=,))(?:, ?{_NUMBER})*"
)
_SEVERAL = re.compile(rf"(?:{_RANGE}|{_LIST}) ?(?:\.(?!\d)|\n|$)")  # either one, at the end of a sentence


def _has_rival(before: str, after: str) -> bool:
    """As in "x = 3 and x = -2 both work", but not "x = 3 and y = 2"."""
    rival = _RIVAL_AFTER.match(after)
    if rival and (not rival["name"] or before.replace(" ", "").endswith(f"{rival['name']}=")):
        return True
    near = len(before) - MAX_REACH
    return bool(_RIVAL_BEFORE.search(before, near) or _SEVERAL.search(f"{before}@{after[:MAX_REACH]}", near))


def _asks_to_pick(demands: Demands) -> bool:
    questions = list(filter(ASKING.search, re.split("[.?]", demands.words)))
    return bool(questions and _PICKING.search(questions[-1]))


def is_qualified(before: str, after: str, demands: Demands) -> bool:
    """Whether these words round a value change it. "At least 5" does answer "what is the least number?"."""
    if _CHANGED_AFTER.match(after):
        return True
    near = len(before) - MAX_REACH
    may_pick = "answer is" not in before[-MAX_REACH:]  # "the answer is at least 5" gives none, whatever was asked
    if _BOUND_BEFORE.search(before, near) or _BOUND_AFTER.match(after):
        return not (may_pick and (_NEEDING.search(before + after[:20]) or _asks_to_pick(demands)))
    if changed := _CHANGED_BEFORE.search(before, near):
        is_asked_so = re.search(rf" {changed[0].split()[-1]} (?:what|which|how) ", demands.words)  # "less than what?"
        return not is_asked_so
    return _has_rival(before, after) and not (may_pick and _asks_to_pick(demands))
