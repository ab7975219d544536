"""Divide tokens at the marks that stand outside all brackets."""

import itertools
from collections.abc import Container

from custom_metrics.maths.limits import MAX_MEMBERS, MAX_SIGNS, PastLimit
from custom_metrics.maths.tokens import Token, Tokens

_MATRICES = ("pmatrix", "bmatrix", "Bmatrix", "matrix", "smallmatrix", "array")
SYSTEMS = ("cases", "aligned", "align", "gathered")
_NESTING: dict[Token, int] = dict.fromkeys(["(", "[", "{", r"\{", r"\langle"], 1)
_NESTING |= dict.fromkeys([")", "]", "}", r"\}", r"\rangle"], -1)
ENVIRONMENTS: dict[Token, str] = {rf"\begin{{{name}}}": name for name in _MATRICES + SYSTEMS}  # by their openers
_NESTING |= dict.fromkeys(ENVIRONMENTS, 1) | {rf"\end{{{name}}}": -1 for name in ENVIRONMENTS.values()}
RELATIONS: frozenset[Token] = frozenset(["=", "≈", "<", ">", "≤", "≥", "≠", r"\in"])


def split(tokens: Tokens, marks: Container[Token]) -> tuple[list[Tokens], Tokens]:
    """The parts between marks that stand outside all brackets, and those marks."""
    parts: list[Tokens] = [[]]
    found: Tokens = []
    depth = 0
    for token in tokens:
        depth += _NESTING.get(token, 0)
        if not depth and token in marks:
            found.append(token)
            parts.append([])
        else:
            parts[-1].append(token)
    if len(parts) > MAX_MEMBERS:
        raise PastLimit("too many members")
    return parts, found


def enclosed(tokens: Tokens) -> bool:
    if _NESTING.get(tokens[0]) != 1:
        return False
    depths = list(itertools.accumulate(_NESTING.get(token, 0) for token in tokens))
    return depths[-1] == 0 and 0 not in depths[:-1]


def each_sign(tokens: Tokens) -> list[Tokens]:
    """Spell out ±. Signs vary freely, unless a ∓ shows that they go together."""
    places = [at for at, token in enumerate(tokens) if token in ("±", "∓")]
    if not places or r"\{" in tokens[: places[0]]:  # a set spells out its own members
        return [tokens]
    if len(places) > MAX_SIGNS:
        raise PastLimit("too many ± signs")
    choices: list[tuple[str, ...]] = list(itertools.product("+-", repeat=len(places)))
    if "∓" in tokens:
        upper = tuple("+" if tokens[at] == "±" else "-" for at in places)
        lower = tuple("-" if tokens[at] == "±" else "+" for at in places)
        choices = [upper, lower]
    signs: list[dict[int, Token]] = [dict(zip(places, choice, strict=True)) for choice in choices]
    return [[sign.get(at, token) for at, token in enumerate(tokens)] for sign in signs]
