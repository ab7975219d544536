"""Read the list of nodes that a GraphWalks response ends on."""

import re
from collections.abc import Iterable

from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import ascii_lower, shorten

MAX_STATEMENTS = 64  # uses of the word "answer" looked at, from the end
MAX_EXAMPLE = 1_500  # characters of a worked example
MAX_PROMPT = 8_000  # characters, from its start and its end, that a response may repeat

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
_OTHER_LIST = re.compile(r"[\s*`,(]{0,8}or\b[\w\s*`]{0,20}\[|[ *`$\\,;/|&]{0,8}(?:and )?\[(?!\d{1,2}\])")
_ITEM_DRESS = re.compile(r"\\(?:text\w*|mathrm|mathtt|right|quad|[,; ])|[\"'`*“”‘’{}$\\]|(?:#|//) .*")
_PLACEHOLDER = re.compile(r"\.\.\.|…|<|[a-z]{3} [a-z]{2,9} [a-z]{3}")  # or a sentence
# Before "answer", these show a quoted instruction or a rejected list.
_NOT_MEANT = re.compile(
    r"(?:(?:\b(?:as in|like|such as|format|form|e\.g\.|example|with)\b[^\n]{0,40}|\bor )[\"'`“]"
    r"|your response should be:\s*|\b(?:wrong|incorrect|previous|earlier) )(?:final )?$"
)
_REAL_GRAPH = re.compile(r"\s{0,20}(?:</example>|<end example>|here is the graph|example \d)")
# A worked example, up to its answer: a heading, then nothing that starts the real graph or a line of thought.
_EXAMPLE = re.compile(
    r"""(?:<begin\ example>|<example>|(?:^|\n)(?:here\ is\ )?(?:an\ )?example(?:\ \d)?:)
    (?:(?!<end\ example>|</example>|here\ is\ the\ graph|\ngraph:|\b[0-9a-f]{10}\b).)*\Z""",
    re.VERBOSE | re.S,
)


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


def _repeats(text: str, at: int, end: int, prompt: str) -> bool:
    """Whether the statement stands in the prompt, together with what leads up to it."""
    lead = text[max(0, at - 200) : at].lower().removesuffix("final ").split()[-8:]
    said = " ".join([*lead, *text[at:end].lower().split()])
    return len(lead) > 3 and said.replace("final ", "") in prompt


def stated_nodes(text: str, prompt: str = "", *, cut_off: bool = False) -> frozenset[str] | None:
    lower, at = ascii_lower(text), len(text)
    asked = " ".join(shorten(prompt, MAX_PROMPT).lower().split()).replace("final ", "")
    for _ in range(MAX_STATEMENTS):
        if (at := lower.rfind("answer", 0, at)) < 0:
            return None if cut_off or "answer:" in lower else _bare_list(text)
        before = lower[max(0, at - MAX_EXAMPLE) : at]
        cue = _CUE.match(text, at + len("answer"))
        if not cue or _NOT_MEANT.search(before[-80:]):
            continue
        if not (found := _list_at(text, cue.end(), is_final=before.endswith("final "))):
            if _CUT_OFF.match(text, cue.end()) or (cue.end() == len(text) and ":" in cue[0]):
                return None  # it would have replaced any earlier answer
            continue
        inside, end = found
        if cut_off and end == len(text) and text[-1] not in "]})":
            return None  # a list without brackets may have gone on
        is_example = "example" in before and "->" in before and _is_in_example(before)
        if not (is_example or _REAL_GRAPH.match(lower, end) or _repeats(text, at, end, asked)):
            return None if _OTHER_LIST.match(text, end) else _items(inside)
    return None


def _is_in_example(before: str) -> bool:
    """An example under a plain heading ends with its first answer."""
    found = _EXAMPLE.search(before, max(0, before.rfind("example") - 20))
    return found is not None and (found[0].startswith("<") or "answer:" not in found[0])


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
