"""The one token that stands for each of a symbol's spellings."""

from custom_metrics.maths.tokens import Letter, Token, Word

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
    zip(
        "alpha beta gamma delta epsilon theta lambda mu rho sigma tau phi varphi psi omega ell Delta".split(),
        "αβγδεθλμρστφφψωlΔ",
        strict=True,
    )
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
    Word("currency"): r"£ ¥ ₹ \pounds",
    Word("cent"): "¢",
    Word("ohm"): r"\Omega Ω",
    "⇒": r"\implies \Rightarrow \Longrightarrow",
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
