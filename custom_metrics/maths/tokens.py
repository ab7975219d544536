"""The tokens that an answer is split into.

They are tuples, which the parser compares much faster than dataclasses. `kind` keeps the word m from equalling the
letter m.
"""

import itertools
import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from custom_metrics.maths.values import MAX_MEMBERS, MAX_SIGNS, PastLimit


class Number(NamedTuple):
    """A number without separators. Digits that repeat follow an `r`, so a sixth is `0.1r6`."""

    text: str
    kind: str = "number"


class Letter(NamedTuple):
    """A variable or a constant."""

    text: str
    kind: str = "letter"


class Word(NamedTuple):
    """A word in lower case, unless it is the symbol of a unit."""

    text: str
    kind: str = "word"


class InBase(NamedTuple):
    """Digits with their base as a subscript."""

    digits: str
    base: str

    @property
    def text(self) -> str:
        return f"{self.digits}_{self.base}"


Token: TypeAlias = Number | Letter | Word | InBase | str  # a string is an operator, a bracket or a command
Tokens: TypeAlias = list[Token]


def text_of(token: Token) -> str:
    return token if isinstance(token, str) else token.text


def joined(tokens: Tokens) -> str:
    return " ".join([token if isinstance(token, str) else token.text for token in tokens])


def spelling(tokens: Tokens) -> str:
    """The tokens as text, without the braces round a single token."""
    text = joined(tokens)
    return re.sub(r"\{ (\S+) \}", r"\1", text) if "{" in text else text


def words_in(tokens: Tokens) -> list[str]:
    return [token.text for token in tokens if isinstance(token, Word)]


def is_whole(token: Token) -> bool:
    return isinstance(token, Number) and token.text.isdigit()


# The one token that stands for each of a symbol's spellings.

TRIG = frozenset(rf"\{name}" for name in "sin cos tan cot sec csc".split())
FUNCTIONS = TRIG | {
    rf"\{name}" for name in "arcsin arccos arctan sinh cosh tanh ln log lg exp cis abs floor ceil".split()
}
# Names that are typed without a backslash.
PLAIN = {name[1:]: name for name in FUNCTIONS | {r"\sqrt", r"\cbrt", r"\pi"}}
PLAIN |= {"inf": r"\infty", "infinity": r"\infty", "infty": r"\infty", "oo": r"\infty"}
PLAIN |= {"and": "and", "or": "or", "percent": "%", "union": r"\cup"}
PLAIN |= {"tg": r"\tan", "ctg": r"\cot", "arctg": r"\arctan", "asin": r"\arcsin", "atan": r"\arctan"}
GREEK = dict(
    pair.split("=")
    for pair in (
        "alpha=α beta=β gamma=γ delta=δ epsilon=ε varepsilon=ε zeta=ζ eta=η theta=θ vartheta=θ kappa=κ lambda=λ mu=μ "
        "nu=ν xi=ξ rho=ρ sigma=σ tau=τ phi=φ varphi=φ chi=χ psi=ψ omega=ω ell=l hbar=ħ Gamma=Γ Delta=Δ Theta=Θ "
        "Lambda=Λ Phi=Φ Psi=Ψ"
    ).split()
)
NUMBER_SETS = dict(zip("RZNQC", "ℝℤℕℚℂ", strict=True))

_SPELLINGS: dict[Token, str] = {
    "": r"$ \( \) \[ \] \displaystyle \textstyle \quad \qquad \, \; \: \! ~ \limits \rm \bf ` "
    r"\left \right \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr \middle \hline "
    r"\large \Large \LARGE \huge \small \therefore ∴",
    r"\frac": r"\dfrac \tfrac \cfrac \nicefrac",
    r"\binom": r"\dbinom \tbinom",
    "*": r"\cdot \times \ast × · ⋅ ∗ ∙",
    "/": r"\div ÷ ⁄ ∕",
    "^": "**",
    "-": "− – — ‐ ‑",
    "<": r"\lt",
    ">": r"\gt",
    "≤": r"\le \leq \leqslant \leqq <= ⩽ ≦",
    "≥": r"\ge \geq \geqslant \geqq >= ⩾ ≧",
    "≠": r"\ne \neq !=",
    "=": r"== := \equiv ≡",
    "≈": r"\approx \simeq",
    "±": r"\pm +/-",
    "∓": r"\mp",
    "|": r"\mid \vert \lvert \rvert",
    ":": r"\colon ∶",
    "%": r"\%",
    "'": r"\prime ′ ’",
    "°": r"\degree \circ \textdegree \textcirc º ∘",
    "...": r"\dots \ldots \cdots …",
    ",": "、",
    "or": r"\lor \vee 或",
    "and": r"\land \wedge \& 和 且",
    Word("dollar"): r"\$ \textdollar",
    Word("euro"): r"€ \euro",
    Word("pound"): r"£ \pounds",
    Word("yen"): r"¥ \yen",
    Word("rs"): "₹",
    Word("cent"): "¢",
    Word("ohm"): r"\Omega Ω",
    "⇒": r"\implies \Rightarrow \Longrightarrow",
    Word("angstrom"): r"Å \AA",
    Word("mod"): r"\pmod \bmod \mod",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "[": r"\lbrack",
    "]": r"\rbrack",
    r"\pi": "π",
    r"\sqrt": "√",
    r"\cbrt": "∛",
    r"\infty": "∞",
    r"\cup": r"∪ \bigcup",
    r"\cap": "∩",
    r"\in": "∈",
    r"\setminus": r"\backslash ∖",
    r"\emptyset": r"\varnothing \empty ∅",
    r"\angle": "∠",
    r"\langle": "⟨",
    r"\rangle": "⟩",
    r"\lfloor": "⌊",
    r"\rfloor": "⌋",
    r"\lceil": "⌈",
    r"\rceil": "⌉",
}
CANONICAL: dict[str, Token] = {old: new for new, olds in _SPELLINGS.items() for old in olds.split()}
CANONICAL |= {rf"\{name}": Letter(letter) for name, letter in GREEK.items()}
CANONICAL |= {"\\ ": ""} | {symbol: symbol for symbol in NUMBER_SETS.values()}

# Commands that something may follow without a brace, the longest first.
_GLUABLE = sorted(
    (name for name in {*CANONICAL, *FUNCTIONS, r"\pi", r"\in", r"\cup", r"\cap", r"\sqrt"} if name[1:].isalpha()),
    key=len,
    reverse=True,
)
# Commands in their own right: \neg is not \ne g.
_ONLY_LOOK_GLUED = frozenset(
    "approxeq asteq cdotp circeq coloneq dotsb dotsc dotsi dotsim dotsm dotso equivDD gets gtcc infty inj int intx leo "
    "less lgE lneq lnot ltcc neg nexi pinj smallin smallni veeeq wedgeq".split()
)


@lru_cache(maxsize=1024)
def unglued(command: str) -> str:
    r"""A command and what follows it, set apart. Some data sets strip every space, which leaves `\cosx`."""
    known = next((name for name in _GLUABLE if command.startswith(name)), command)
    rest = command[len(known) :]
    could_be_operand = 0 < len(rest) <= 2 or rest in PLAIN
    is_upright_greek = rest == "up"  # \piup
    if not could_be_operand or is_upright_greek or command[1:] in _ONLY_LOOK_GLUED:
        return command
    return f"{known} {rest}"


# Divide tokens at the marks that stand outside all brackets.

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
