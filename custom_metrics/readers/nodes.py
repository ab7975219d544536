"""Read the list of nodes that a GraphWalks response ends on."""

import re
from collections.abc import Iterable

from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.readers.text import ascii_lower

MAX_STATEMENTS = 64  # uses of the word "answer" looked at, from the end

_DRESS = r"(?:[\s*_`$}\"']|\\\(|\\\[(?=\s*[\[\\])|\[(?=\[)|\\(?:boxed|text\w*|mathrm)\{|\\left|(?<=```)[a-z]+\n){0,40}"
_CUE = re.compile(
    r"[*_\"']{0,3}(?: ?\([^()\n]{0,40}\))?[ \t]?"
    rf"(?:is\b(?: therefore| thus)?:?|[:：=>–—]|-(?= \[)|(?=\r?\n| ?\[)){_DRESS}",
    re.I,
)
_LIST = re.compile(r"\\?\[([^\[\]]*)\]|\\?\{([^\[\]{}]*)\}|\(([\w'\", ]{1,2000})\)(?=\.?\s*$)")
_LEAD = re.compile(r"[\w ,:*`]{1,80}(?=\[)")
_NODE = r"[`'\"*]{0,2}[a-z_]{0,40}\d\w{0,40}[`'\"*]{0,2}"
_NODES = rf"(?:-[ ])?{_NODE}(?:(?:, ?|,? and |\r?\n[-*] ){_NODE}){{0,5000}}"
_NO_BRACKETS = re.compile(rf"{_NODES}\.?[}}$]*[ \r]*(?:\n(?![-*] )|$)")
_CUT_OFF = re.compile(rf"\\?[\[{{]|{_NODES}, ?$")
_EMPTY = re.compile(r"(?:none|no nodes|(?:the )?empty(?: set| list)?|∅|\\emptyset|set\(\))[.*$} ]*(?:\n|$)", re.I)
_OTHER_LIST = re.compile(r"[\s*`,(]{0,8}or\b[\w\s*`]{0,20}\[")
_ITEM_DRESS = re.compile(r"\\(?:text\w*|mathrm|mathtt|right|quad|[,; ])|[\"'`*“”‘’{}$\\]|(?:#|//) .*")
_PLACEHOLDER = re.compile(r"\.\.\.|…|<|[a-z]{3} [a-z]{2,9} [a-z]{3}")  # or a sentence
# Before "answer", these show a quoted instruction or a rejected list.
_NOT_MEANT = re.compile(
    r"(?:(?:\b(?:as in|like|such as|format|form|e\.g\.|example|with)\b[^\n]{0,40}|\bor )[\"'`“]"
    r"|your response should be:\s*|\b(?:wrong|incorrect|previous|earlier) )(?:final )?$"
)
_REAL_GRAPH = re.compile(r"\s*(?:</example>|here is the graph|example \d)")
# The published prompt's worked example; real ids are ten hex digits.
_EXAMPLE_NODES = frozenset({"abcd", "efgh", "uvwx", "alke"})


def _items(text: str) -> frozenset[str] | None:
    text = _ITEM_DRESS.sub("", text).replace(" and ", ",")
    if _PLACEHOLDER.search(text):
        return None
    return frozenset(item.rstrip(".") for item in re.split(r"[,;，\s]+", text)) - {"", "-"}


def _list_at(text: str, start: int, *, is_final: bool) -> tuple[str, int] | None:
    """The inside of a list, and its end. Only "Final Answer" is sure enough to go without brackets."""
    if found := _LIST.match(text, start):
        return found[found.lastindex or 0], found.end()
    if not is_final:
        return None
    if found := _EMPTY.match(text, start):
        return "", found.end()
    if found := _NO_BRACKETS.match(text, start):
        return found[0], found.end()
    lead = _LEAD.match(text, start)  # "Final Answer: the parents are [a, b]"
    return _list_at(text, lead.end(), is_final=False) if lead else None


def parse_nodes(response: str) -> frozenset[str] | None:
    """The nodes of the final answer; None if there is none. An empty set is an answer."""
    return stated_nodes(after_thinking(response))


def stated_nodes(text: str, *, cut_off: bool = False) -> frozenset[str] | None:
    lower = ascii_lower(text)
    at = len(text)
    for _ in range(MAX_STATEMENTS):
        if (at := lower.rfind("answer", 0, at)) < 0:
            return None if cut_off or "answer:" in lower else _bare_list(text)
        before = lower[max(0, at - 400) : at]
        cue = _CUE.match(text, at + len("answer"))
        if not cue or _NOT_MEANT.search(before[-80:]):
            continue
        if not (found := _list_at(text, cue.end(), is_final=before.endswith("final "))):
            if _CUT_OFF.match(text, cue.end()) or (cue.end() == len(text) and ":" in cue[0]):
                return None  # it would have replaced any earlier answer
            continue
        nodes, end = _items(found[0]), found[1]
        if cut_off and end == len(text) and text[-1] not in "]})":
            return None  # a list without brackets may have gone on
        is_example = nodes and nodes <= _EXAMPLE_NODES and ("example" in before or nodes & {"uvwx", "alke"})
        if not is_example and not _REAL_GRAPH.match(lower[end : end + 40]):
            return None if _OTHER_LIST.match(text, end) else nodes
    return None


def _bare_list(text: str) -> frozenset[str] | None:
    """A list that is boxed, or stands alone at the very end."""
    text = text.rstrip("`*$.} \t\r\n").removesuffix("\\]").rstrip("} \n")
    start = text.rfind("[")
    before = text[max(0, start - 40) : start].rstrip("`*$ \t")
    found = _LIST.fullmatch(text, start) if start >= 0 else None
    if not found or not (before.endswith(("\n", "\\boxed{")) or not before):
        return None
    return _items(found[1])


def node_f1(predicted: Iterable[str] | None, gold: Iterable[str]) -> float:
    """F1 over sets. Empty against empty is 1, and no answer is 0."""
    if predicted is None:
        return 0.0
    found, wanted = set(predicted), set(gold)
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 1.0
