"""Split LaTeX, Unicode or plain text into tokens, with one spelling for each meaning.

A token is a string: a number starts with a digit, a word with `"`, a numeral in another base
with `#`; a variable is one letter; the rest are operators and commands.
"""

import re
import unicodedata

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.limits import MAX_CHARS, MAX_TOKENS, PastLimit

Tokens = list[str]

TRIG = frozenset(rf"\{name}" for name in "sin cos tan cot sec csc".split())
FUNCTIONS = TRIG | {
    rf"\{name}" for name in "arcsin arccos arctan sinh cosh tanh ln log lg exp cis abs floor ceil".split()
}
_PLAIN = {name[1:]: name for name in FUNCTIONS | {r"\sqrt", r"\cbrt", r"\pi"}}
_PLAIN |= {"inf": r"\infty", "infinity": r"\infty", "infty": r"\infty", "oo": r"\infty"}
_PLAIN |= {"and": "and", "or": "or", "percent": "%", "union": r"\cup"}
_PLAIN |= {"tg": r"\tan", "ctg": r"\cot", "arctg": r"\arctan", "asin": r"\arcsin", "atan": r"\arctan"}
_ONE_LETTER_UNITS = {"m": Topic.METRES, "g": Topic.GRAMS, "s": Topic.SECONDS}
_UNIT_END = re.compile(r"(\^\{?[23]\}?)?[ .$]*")
_PER_SECOND = re.compile(r"/s(?:\^\{?2\}?)?[ .$]*")
_DERIVATIVES = (  # dy/dx, its second and the dots of physics all become y'
    (re.compile(r"\\frac \{ d ([^\W\d]) \} \{ d [^\W\d] \}|(?<!\S)d ([^\W\d]) / d [^\W\d](?!\S)"), r"\1\2 '"),
    (re.compile(r"\\frac \{ d \^ (?:2|\{ 2 \}) ([^\W\d]) \} \{ d [^\W\d] \^ (?:2|\{ 2 \}) \}"), r"\1 ' '"),
    (re.compile(r"\\dot (?:\{ ([^\W\d]) \}|([^\W\d]))"), r"\1\2 '"),
    (re.compile(r"\\ddot (?:\{ ([^\W\d]) \}|([^\W\d]))"), r"\1\2 ' '"),
    (re.compile(r"\^ (?:\{ ('(?: ')*) \}|('))"), r"\1\2"),
)
_GLUED = re.compile(r"sqrt|sin|cos|tan|log|ln|pi|.")
_GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon theta lambda mu rho sigma tau phi varphi psi omega ell Delta".split(),
        "αβγδεθλμρστφφψωlΔ",
        strict=True,
    )
)
_SPELLINGS = {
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
    '"dollar': r"\$ \textdollar",
    '"euro': r"€ \euro",
    '"currency': r"£ ¥ ₹ \pounds",
    '"cent': "¢",
    '"ohm': r"\Omega Ω",
    "⇒": r"\implies \Rightarrow \Longrightarrow",
    '"mod': r"\pmod \bmod \mod",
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
_CANONICAL = {old: new for new, olds in _SPELLINGS.items() for old in olds.split()}
_CANONICAL |= {rf"\{name}": letter for name, letter in _GREEK.items()} | {"\\ ": ""}
_SETS = dict(zip("RZNQC", "ℝℤℕℚℂ", strict=True))
_SCRIPTS = {"^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "_": "₀₁₂₃₄₅₆₇₈₉ₙ"}

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<numeral>(?:\d[\dA-F]*(?:\.\d+)?|[A-F][\dA-F]+(?=_\{?1[1-6]))\}?\s?_\s?
        (?:\{\s?(?P<inner>\\\w+\{)?\s?\(?(?P<base>\w+)\)?(?(inner)\})\s?\}|(?P<bare>\d+|[a-z])))
    | (?P<grouped>(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)(?:\.\d+)?)
    | (?P<number>(?:[1-9]\d{0,2}(?:(?:\{,\}|,\\!\s?|\\,|\\?[ ])\d{3}(?!\d))+|\d+|(?=\.(?:\d|\\(?:overline|bar)\{\d+\})))
        (?:(?:\.|\{,\})\d*(?:\\(?:overline|bar)\s?(?:\{\d+\}|\d)|\\dot\s?\{?\d\}?(?:\d*\\dot\s?\{?\d\}?)?
           |\(\d+\)(?=[\s$]*$)|(?<=\d)(?:\.\.\.|…|\s?\\[lc]?dots)|(?<=\d)))?
        (?:[eE][-+]?\d+)?(?<=[\d}).…s]))
    | (?P<ordinal>(?<=\d)(?:st|nd|rd|th)\b)
    | (?P<meridiem>(?i:[ap]\.\s?m\b\.?))
    | (?P<letters>[A-Za-z]+(?:(?:(?<=ty)-|'(?=[tc]))[a-z]+)?)
    | (?P<skip>\^\s?(?:\{\s?\\\w+\s?\{\s?|\\\w+\{|\{)(?:st|nd|rd|th)\}+
        |\\(?:left|right)\.|\\(?:hspace|phantom|color|textcolor)\{[^{}]*\})
    | (?P<degree>\^\s?(?:\{\s?(?:\\circ|°|o)\s?\}|\\(?:text)?circ|°))
    | \\(?:mathbb|mathbf(?=\{R\}))\s?\{?(?P<set>[RZNQC])\}?
    | (?P<environment>\\(?:begin|end)\s?\{\w+\*?\}(?:(?<=\{array\})\s?\{[lcr| ]*\})?)
    | \\(?P<wrapper>text(?:bf|it|rm|sf|tt|normal)?|mbox|math(?:rm|bf|it|sf|cal)|operatorname|bm
        |boldsymbol|boxed|fbox|underline|vec|hat|overrightarrow)\s?\{
    | (?P<other>\\\\(?:\[\d+\w+\])?|\\[A-Za-z]+|\\.|\*\*|[<>=:]=|(?<=\s)!=|\+/-|\.\.\.|\S)
    )""",
    re.X | re.A,
)


def _plain_unicode(text: str) -> str:
    for mark, digits in _SCRIPTS.items():
        text = re.sub(f"[{digits}]+", rf"{mark}{{\g<0>}}", text)
    text = re.sub("[¼-¾⅐-⅞]", lambda m: rf"\frac{{{unicodedata.normalize('NFKC', m[0])}}}", text)
    text = re.sub(r"(\\frac\{\d+)⁄", r"\1}{", text)
    # NFKC would turn these into plain letters and dots.
    return "".join(c if c in "ℝℤℕℚℂº…" else unicodedata.normalize("NFKC", c) for c in text)


def _number(text: str) -> str:
    """Digits, then `r` and the digits that repeat, if any."""
    if text.isdigit():
        return text
    text = re.sub(r"(?:\{,\}|,(?:\\!\s?)?|\\,|\\? )(?=\d{3}(?!\d))", "", text).replace("{,}", ".")
    text = "0" + text if text[0] == "." else text
    if dots := re.search(r"\.\.\.|…|\s?\\[lc]?dots", text):
        digits = text[: dots.start()]
        cycle = re.search(r"(\d)\1\1$|(\d{2,9}?)\2$", digits)
        return f"{digits}r{cycle[1] or cycle[2]}" if cycle else f"{digits}..."
    return re.sub(r"\\[a-z]+|[\s{})]", "", re.sub(r"\\[a-z]+|\(", "r", text, count=1)).lower()


def _letters(run: str, before: str, after: str, prose: bool, demands: Demands) -> Tokens:
    """Decide whether a run of letters is a name we know, a word, or variables."""
    lower = run.lower()
    follows_value = bool(re.search(r"(?:[\d})/π]|\\pi)[\s\\,;~]*(?:\\\w+\s?\{[\s~]*)?$", before))
    if len(run) == 1:
        if prose and lower == "a" and re.match(r" (?!and)[a-z]{3}", after):
            return []
        if run == "x" and follows_value and re.match(r" ?10\^", after):
            return ["*"]
        if prose and follows_value and run not in "iexyz":
            return [f'"{lower}']
        if run in _ONE_LETTER_UNITS and follows_value and before[-1] in " ,;~" and (unit := _UNIT_END.fullmatch(after)):
            is_size = (
                unit[1]
                and run == "m"
                and demands.mentions(Topic.AREA_OR_VOLUME)
                and run not in demands.notation.letters
            )
            if demands.mentions(_ONE_LETTER_UNITS[run]) or is_size:
                return [f'"{run}']
        if run == "m" and follows_value and before[-1] in " ,;~" and _PER_SECOND.fullmatch(after):
            return ['"m']
        if run == "s" and before.endswith("m/") and re.search(r"[\d}][ ~]m/$|\\[,; ]m/$", before):
            return ['"s']
        if run == "U" and before.rstrip()[-1:] in tuple(")]") and after.lstrip()[:1] in tuple("(["):
            return [r"\cup"]
        return [run]
    if lower in ("max", "min", "gcd", "lcm") and re.match(r"\}? ?(?:\\left)?(?:\(|\\\{)", after):
        return [rf"\{lower}"]
    if lower in _PLAIN and not (lower == "sec" and after.lstrip()[:1] in "}.$,"):
        return [_PLAIN[lower]]
    if run in _GREEK:
        return [_GREEK[run]]
    if lower in words.NUMBERS:
        return [str(words.NUMBERS[lower])]
    if lower == "in" and after.lstrip("} ")[:1] in tuple("(["):
        return [r"\in"]
    free = not before or before[-1] in " ,({$" or lower in words.UNITS
    pronounceable = re.search("[aeiouy]", lower) and list(lower) != sorted(lower)
    is_word = (
        (len(run) > 3 or (len(run) == 3 and run[0].isupper()))
        and free
        and (run.isupper() or (pronounceable and not re.search(r"sqrt|^(?:sin|cos|tan|log).$", run)))
    )
    spaced_unit = follows_value and before[-1] == " " and lower in words.UNITS
    if prose or is_word or spaced_unit or lower in words.SHORT:
        return [f'"{lower}']
    return [_PLAIN.get(piece, piece) for piece in _GLUED.findall(run)]


def tokenize(text: str, demands: Demands, *, usual: bool = True) -> Tokens:
    """With `usual` off, `1,200` is a list of two numbers, and the e of `2e-1` is Euler's."""
    if len(text) > MAX_CHARS:
        raise PastLimit("too long")
    if not usual:
        text = re.sub(r"(?<=\d)e(?=[-+])", " e ", text)
    if "p." in text or "h." in text:
        text = re.sub(r"\b(?:np|sp|math)\.(?=[a-z]{2})", "", text)
    if not text.isascii():
        text = _plain_unicode(text)
    # Undo a round of string escaping too many or too few: \\frac, or a tab for the \t of \text.
    if "\\\\" in text and "\\begin" not in text:
        text = re.sub(r"\\\\(?=[A-Za-z]{2})", r"\\", text)
    if not text.isprintable():
        text = re.sub(r"\t(?=ext|imes|heta)", r"\\t", text).replace("\frac", r"\frac")
    text = re.sub(r"^\*\*(.*)\*\*\.?$", r"\1", text.strip()) if "**" in text else text.strip()

    tokens: Tokens = []
    braces: list[str] = []  # for each open brace, the command that it belongs to, if only dress
    brackets = 0
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        assert kind
        found = match[kind]
        if kind == "number":
            tokens.append(_number(found))
        elif kind == "other":
            token = "\\\\" if found.startswith("\\\\") else _CANONICAL.get(found, found)
            brackets += (token in ("(", "[", r"\{", r"\langle")) - (token in (")", "]", r"\}", r"\rangle"))
            if token == "{":
                braces.append("")
            if token and not (token == "}" and braces and braces.pop()):
                tokens.append(token if token not in ("#", '"') else "?")
        elif kind == "letters":
            start = match.start(kind)
            before, after = text[max(0, start - 16) : start], text[match.end() : match.end() + 8]
            prose = any(b.startswith(("text", "mbox", "mathrm")) for b in braces[-3:])
            tokens += _letters(found, before, after, prose, demands)
        elif kind == "grouped":
            whole = (usual and brackets <= 0) or ",0" in found
            tokens += [found.replace(",", "")] if whole else re.split("(,)", found)
        elif kind == "numeral":
            digits = found.split("_")[0].strip()
            if digits.endswith("}") and braces:
                braces.pop()
            base = match["base"] or match["bare"]
            tokens.append(f"#{digits.rstrip('}')}_{words.NUMBERS.get(base, base)}")
        elif kind == "wrapper":
            braces.append(found)
        elif kind == "meridiem":
            tokens.append(f'"{found[0].lower()}m')
        elif kind == "environment":
            tokens.append(found[: found.index("}") + 1].replace(" ", "").replace("*", ""))
        elif kind not in ("skip", "ordinal"):
            tokens.append("°" if kind == "degree" else _SETS[found])
        if len(tokens) > MAX_TOKENS:
            raise PastLimit("too long")
    while tokens and tokens[-1] in (".", "。", ",", ";"):
        tokens.pop()
    if not {"d", "'", r"\dot", r"\ddot"}.isdisjoint(tokens):
        text = " ".join(tokens)
        for pattern, primed in _DERIVATIVES:
            text = pattern.sub(primed, text)
        return text.split()
    return tokens


def is_word(token: str) -> bool:
    return token[0] == '"'


def is_number(token: str) -> bool:
    return "0" <= token[:1] <= "9"


def is_letter(token: str) -> bool:
    return len(token) == 1 and token.isalpha() and token not in "ℝℤℕℚℂ"


def spelling(tokens: Tokens) -> str:
    """The tokens as text, without the braces round a single token."""
    return re.sub(r"\{ (\S+) \}", r"\1", " ".join(tokens)).replace('"', "")
