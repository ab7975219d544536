"""Read the list of nodes that a GraphWalks response ends on."""

import re
from collections.abc import Iterable, Iterator

from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.commitment import commit
from custom_metrics.readers.cues import CORRECTION
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.readers.stance import INTERJECTION
from custom_metrics.text import ascii_lower, shorten, without_layout

MAX_STATEMENTS = 64  # uses of the word "answer" looked at, from the end
MAX_EXAMPLE = 1_500  # characters of a worked example
MAX_PROMPT = 8_000  # characters, from its start and its end, that a response may repeat

Nodes = frozenset[str]

_MARKUP = r"(?:[\s*_`$}\"']|\\\(|\\\[(?=\s*[\[\\])|\[(?=\[)|\\(?:boxed|text\w*|mathrm)\{|\\left|(?<=```)[a-z]+\n){0,40}"
_CUE = re.compile(
    r"[*_\"']{0,3}(?: ?\([^()\n]{0,40}\))?[ \t]?"
    rf"(?:is\b(?: therefore| thus)?:?|[:：=>–—]|-(?= )|(?=\n| ?\[)){_MARKUP}",
    re.I,
)
_LIST = re.compile(r"\\?\[([^\[\]]*)\]|\\?\{([^\[\]{}]*)\}|\(([\w'\", ]{1,2000})\)(?=\.?\s*$)")
_LEAD = re.compile(r"[\w ,:*`]{1,80}(?=\[)")
_NODE = r"[`'\"*]{0,2}[a-z_]{0,40}\d\w{0,40}[`'\"*]{0,2}"
_NODES = rf"(?:-[ ])?{_NODE}(?:(?:, ?|,? and |\n[-*] ){_NODE}){{0,5000}}"
_NO_BRACKETS = re.compile(rf"{_NODES}\.?[}}$]* *(?:\n(?![-*] )|$)")
_CUT_OFF = re.compile(rf"\\?[\[{{]|{_NODES}, ?$")
_EMPTY = re.compile(r"(?:none|no nodes|(?:the )?empty(?: set| list)?|∅|\\emptyset|set\(\))[.*$} ]*(?:\n|$)", re.I)
_SECOND_LIST = re.compile(r"(?:[ `$\\{},;/|&]|and |boxed){0,16}\[(?!\d{1,2}\])")  # but not a footnote
_CORRECTION = re.compile(rf"(?:{CORRECTION.pattern}|{INTERJECTION})[ :]*$")
_COMMAND_OR_COMMENT = re.compile(r"\\(?:text\w*|mathrm|mathtt|right|quad|[,; ])|(?:#|//) .*")
_ONLY_ITEMS = str.maketrans(",;，", "   ", "\"'`*“”‘’{}$\\")
_SENTENCE = re.compile(r"[a-z]{3} [a-z]{2,9} [a-z]{3}")  # "list of nodes"
_INSTRUCTION = re.compile(  # as in "Final Answer: [a, b]"
    r"(?:(?:\b(?:as in|like|such as|format|form|e\.g\.|example|with)\b[^\n]{0,40}|\bor )[\"'`“]"
    r"|your response should be:\s*)(?:final )?$"
)
_REAL_GRAPH = re.compile(r"\s{0,20}(?:</example>|<end example>|here is the graph|example \d)")
# A worked example, up to its answer: a heading, then nothing that starts the real graph or a line of thought.
_EXAMPLE = re.compile(
    r"""(?:<begin\ example>|<example>|(?:^|\n|\.\ )(?:here\ is\ )?(?:an\ )?example(?:\ \d)?:)
    (?:(?!<end\ example>|</example>|here\ is\ the\ graph|\ngraph:|\b[0-9a-f]{10}\b).)*\Z""",
    re.VERBOSE | re.S,
)


def _items(text: str) -> Nodes | None:
    """The nodes in a list. None for a placeholder, such as `[a1, ...]` or `[<nodes>]`."""
    if any(mark in text for mark in ("\\", "# ", "// ")):
        text = _COMMAND_OR_COMMENT.sub("", text)
    text = text.replace(" and ", ",")
    if any(mark in text for mark in ("...", "…", "<")) or _SENTENCE.search(text, 0, MAX_EXAMPLE):
        return None
    items = frozenset(text.translate(_ONLY_ITEMS).split())
    if "." in text:
        items = frozenset(item.rstrip(".") for item in items)
    return items - {"", "-"}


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


def parse_nodes(response: str) -> Nodes | None:
    """The nodes of the final answer; None if there is none. An empty set is an answer.

    Args:
        response: What the model wrote. Its reasoning is not read.

    >>> sorted(parse_nodes("Final Answer: [b2, a1]"))
    ['a1', 'b2']
    """
    return stated_nodes(after_thinking(response))


def _repeats(text: str, at: int, end: int, prompt: str) -> bool:
    """Whether the statement stands in the prompt, together with what leads up to it."""
    if end - at > 2 * len(prompt):
        return False
    lead = text[max(0, at - 200) : at].lower().removesuffix("final ").split()[-8:]
    said = " ".join([*lead, *text[at:end].lower().split()])
    return len(lead) > 3 and said.replace("final ", "") in prompt


def _statement(text: str, lower: str, at: int, prompt: str, *, cut_off: bool) -> Candidate[Nodes] | None:
    """The list that the word "answer" at this place announces."""
    before = lower[max(0, at - MAX_EXAMPLE) : at]
    cue = _CUE.match(text, at + len("answer"))
    if not cue or _INSTRUCTION.search(before[-80:]):
        return None
    is_final = before.endswith(("final ", "final_"))
    start, firmness = (at - len("final "), Firmness.FINAL) if is_final else (at, Firmness.STATED)
    if not (found := _list_at(text, cue.end(), is_final=is_final)):
        is_cut = _CUT_OFF.match(text, cue.end()) or (cue.end() == len(text) and ":" in cue[0])
        return Candidate(None, start, cue.end(), Firmness.FINAL) if is_cut else None  # it would have replaced any other
    inside, end = found
    is_example = "example" in before and "->" in before and _is_in_example(before)
    if is_example or _REAL_GRAPH.match(lower, end) or _repeats(text, at, end, prompt):
        return None
    may_go_on = cut_off and end == len(text) and text[-1] not in "]})"  # a list without brackets
    return Candidate(None if may_go_on or _SECOND_LIST.match(text, end) else _items(inside), start, end, firmness)


def _statements(text: str, lower: str, prompt: str, *, cut_off: bool) -> Iterator[Candidate[Nodes]]:
    """The stated lists, from the end, as far back as one could still count."""
    asked = " ".join(without_layout(shorten(prompt, MAX_PROMPT)).lower().split()).replace("final ", "")
    at, finals = len(text), 0
    for _ in range(MAX_STATEMENTS):
        at = lower.rfind("answer", 0, at)
        if at < 0 or finals == 2:  # the two sides of a hedge
            return
        if candidate := _statement(text, lower, at, asked, cut_off=cut_off):
            if candidate.firmness.is_final:
                finals += 1
            yield candidate


def _list_after(text: str, lower: str, end: int) -> Iterator[Candidate[Nodes]]:
    """The next list, which may be a correction or the other half of a hedge."""
    start = text.find("[", end, end + 60)
    if start < 0:
        return
    found = _LIST.match(text, start)
    nodes, list_end = (_items(found[1]), found.end()) if found else (None, start)
    if correction := _CORRECTION.search(lower, end, start):
        yield Candidate(nodes, correction.start(), list_end, Firmness.STATED)
    else:
        yield Candidate(nodes, start, list_end, Firmness.LOOSE)


def stated_nodes(text: str, prompt: str = "", *, cut_off: bool = False) -> Nodes | None:
    text = without_layout(text.replace("**", ""))
    lower = ascii_lower(text)
    found = list(_statements(text, lower, prompt, cut_off=cut_off))
    found += [rival for statement in found for rival in _list_after(text, lower, statement.end)]
    if not found and not cut_off and "answer:" not in lower:
        found += _bare_list(text)
    claim = commit(text, found, cut_off=cut_off)
    return claim.only_value if claim else None


def _is_in_example(before: str) -> bool:
    """An example under a plain heading ends with its first answer."""
    found = _EXAMPLE.search(before, max(0, before.rfind("example") - 20))
    return found is not None and (found[0].startswith("<") or "answer:" not in found[0])


def _bare_list(text: str) -> Iterator[Candidate[Nodes]]:
    """A list that is boxed, or stands alone at the very end."""
    text = text.rstrip("`*$.} \t\n").removesuffix("\\]").rstrip("} \n")
    start = text.rfind("[")
    before = text[max(0, start - 40) : start].rstrip("`*$ \t")
    found = _LIST.fullmatch(text, start) if start >= 0 else None
    if found and (not before or before.endswith(("\n", "\\boxed{", "."))):
        yield Candidate(_items(found[1]), *found.span(), Firmness.ALONE)


def node_f1(predicted: Iterable[str] | None, gold: Iterable[str]) -> float:
    """F1 over sets. Empty against empty is 1, and no answer is 0.

    Args:
        predicted: The nodes that `parse_nodes` found, or None.
        gold: The right nodes.

    >>> node_f1(["a1", "b2"], ["a1", "c3"])
    0.5
    """
    if predicted is None:
        return 0.0
    found, wanted = set(predicted), set(gold)
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 1.0
