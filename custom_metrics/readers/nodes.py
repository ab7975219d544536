"""Read the list of nodes that a GraphWalks response ends on."""

import re
from collections.abc import Iterable

from custom_metrics.readers.text import after_thinking

MAX_STATEMENTS = 64  # uses of the word "answer" looked at, from the end

_DRESS = r"(?:[\s*_`$}\"']|\\[(\[]|\\(?:boxed|text\w*|mathrm)\{|\\left|(?<=```)[a-z]+\n){0,40}"
_CUE = re.compile(
    rf"[*_\"']{{0,3}}(?: ?\([^()\n]{{0,40}}\))?[ \t]?(?:is\b:?|[:：=>–—]|-(?= \[)|(?=\r?\n| ?\[)){_DRESS}",
    re.I,
)
_LIST = re.compile(r"\[([^\[\]]*)\]|\\?\{([^\[\]{}]*?)\\?\}")
_NODE = r"[`'\"*]{0,2}[a-z_]{0,40}\d\w{0,40}[`'\"*]{0,2}"
_NO_BRACKETS = re.compile(
    rf"(?:-[ ])?{_NODE}(?:(?:, ?|,? and |\r?\n[-*] ){_NODE}){{0,5000}}\.?[}}$]*[ \r]*(?:\n(?![-*] )|$)"
)
_EMPTY = re.compile(r"(?:none|no nodes|(?:the )?empty(?: set| list)?|∅|\\emptyset|set\(\))[.*$} ]*(?:\n|$)", re.I)
_OTHER_LIST = re.compile(r"[\s*`,(]{0,8}or\b[\w\s*`]{0,20}\[")
_ITEM_DRESS = re.compile(r"\\(?:text\w*|mathrm|mathtt|right|quad|[,; ])|[\"'`*“”‘’{}$\\]")
# Before "answer", these show a quoted instruction or a rejected list.
_NOT_MEANT = re.compile(
    r"(?:(?:\b(?:as in|like|such as|format|form|e\.g\.|example|with)\b[^\n]{0,40}|\bor )[\"'`“]"
    r"|your response should be:\s*|\b(?:wrong|incorrect|previous|earlier) )(?:final )?$"
)
_REAL_GRAPH = re.compile(r"\s*(?:</example>|here is the graph|example \d)")
# The published prompt's worked example; real ids are ten hex digits.
_EXAMPLE_NODES = frozenset({"abcd", "efgh", "uvwx", "alke"})


def _items(text: str) -> frozenset[str]:
    items = re.split(r"[,;\s]+", _ITEM_DRESS.sub("", text))
    return frozenset(item.rstrip(".") or item for item in items) - {"", "and", "-"}


def _list_at(text: str, start: int) -> tuple[frozenset[str], int] | None:
    if found := _LIST.match(text, start):
        return _items(found[1] or found[2] or ""), found.end()
    if found := _EMPTY.match(text, start):
        return frozenset(), found.end()
    if found := _NO_BRACKETS.match(text, start):
        return _items(found[0]), found.end()
    return None


def parse_nodes(response: str) -> frozenset[str] | None:
    """The nodes of the final answer; None if there is none. An empty set is an answer."""
    text = after_thinking(response)
    lower = text.encode("ascii", "replace").lower().decode()  # keeps every position
    at = len(text)
    for _ in range(MAX_STATEMENTS):
        if (at := lower.rfind("answer", 0, at)) < 0:
            return None if "answer:" in lower else _bare_list(text)
        before = lower[max(0, at - 400) : at]
        cue = _CUE.match(text, at + len("answer"))
        if not cue or _NOT_MEANT.search(before[-80:]):
            continue
        found = _list_at(text, cue.end())
        if not found and before.endswith("final "):  # "Final Answer: the parents are [a, b]"
            lead = re.compile(r"[\w ,:*`]{1,80}(?=\[)").match(text, cue.end())
            found = _list_at(text, lead.end()) if lead else None
        if not found:
            if text[cue.end() : cue.end() + 1] in ("[", "{", ""):
                return None  # cut off, and it would have replaced any earlier answer
            continue
        nodes, end = found
        is_example = nodes and nodes <= _EXAMPLE_NODES and ("example" in before or nodes & {"uvwx", "alke"})
        if is_example or _REAL_GRAPH.match(lower[end : end + 40]):
            continue
        return None if _OTHER_LIST.match(text, end) or nodes & {"...", "…"} else nodes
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
