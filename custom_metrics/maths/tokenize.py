"""Split LaTeX, Unicode or plain text into tokens, with one spelling for each meaning."""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.tokens import (
    CANONICAL,
    GREEK,
    NUMBER_SETS,
    PLAIN,
    InBase,
    Letter,
    Number,
    Token,
    Tokens,
    Word,
    joined,
    unglued,
)
from custom_metrics.maths.values import MAX_CHARS, MAX_TOKENS, Budget, PastLimit
from custom_metrics.text import without_layout

_ONE_LETTER_UNITS = {"m": Topic.METRES, "g": Topic.GRAMS, "s": Topic.SECONDS}
_UNIT_END = re.compile(r"(\^\{?[23]\}?)?[ .$]*")
_PER_SECOND = re.compile(r"/s(?:\^\{?2\}?)?[ .$]*")
_ENDS_ON_VALUE = re.compile(r"(?:[\d})/π]|\\pi)[\s\\,;~]*(?:\\\w+\s?\{[\s~]*)?$")
_COMMAND = re.compile(r"\\[A-Za-z]+")
_MICRO = re.compile(r"(?:\\mu|μ)[\s\\,]*\\(?:text|mathrm)\{\s?([a-zA-Z]{1,3})\}|\\text\{\s?μ([a-zA-Z]{1,3})\}")  # μm
_KILOHM = re.compile(r"\\(?:text|mathrm)\{[ ~]*([kMm])(?:\}\s?(?:\\Omega|Ω)|\s?(?:\\Omega|Ω)\})")
_QUOTED = re.compile(r"""(?:(?<!\d)["“]|(?:^|(?<=\\text\{))')([^"“”']+)["”']""")  # but not primes or inches
_GLUED_JOINT = re.compile(r"([a-z]?)(or|and)([a-z]?)")  # x=1orx=2
_GLUED = re.compile(r"sqrt|sin|cos|tan|log|ln|pi|.")
_SCRIPTS = {"^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "_": "₀₁₂₃₄₅₆₇₈₉ₙ"}
_BRACKETS: dict[Token, int] = dict.fromkeys(["(", "[", r"\{", r"\langle"], 1)
_BRACKETS |= dict.fromkeys([")", "]", r"\}", r"\rangle"], -1)
_DERIVED = r"(\w(?: _ (?:\w|\{ [^{}]+ \}))?)(?: \( \w \))?"  # v, v_o or v(t)
# Notations for a derivative, as `joined` spells them, and how many primes each stands for.
_DERIVATIVES = (
    (re.compile(rf"\\frac \{{ d {_DERIVED} \}} \{{ d \w \}}|d (\w) / d \w(?!\S)"), 1),
    (re.compile(rf"\\frac \{{ d \}} \{{ d t \}} {_DERIVED}(?= [-+=]|$)"), 1),
    (re.compile(rf"\\frac \{{ d \^ (?:2|\{{ 2 \}}) {_DERIVED} \}} \{{ d \w \^ (?:2|\{{ 2 \}}) \}}"), 2),
    (re.compile(r"\\dot (?:\{ (\w) \}|(\w)(?!\S))"), 1),
    (re.compile(r"\\ddot (?:\{ (\w) \}|(\w)(?!\S))"), 2),
)
_RAISED_PRIMES = re.compile(r"\^ (?:\{(?: ')+ \}|')")

_TOKEN = re.compile(
    r"""\s*(?:
      (?P<numeral>(?<!\^)(?:\d[\dA-F]*(?:\.\d+)?|[A-F][\dA-F]+(?=_\{?1[1-6]))\}?\s?_\s?
        (?:\{\s?(?P<inner>\\\w+\{)?\s?\(?(?P<base>\w+)\)?(?(inner)\})\s?\}|(?P<bare>\d+|[a-z])))
    | (?P<grouped>(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)(?:\.\d+)?)
    | (?P<number>(?:[1-9]\d{0,2}(?:(?:\{,\}|,\s?\\!\s?|\\,|\\?[ ])\d{3}(?!\d))+|\d+
          |(?=\.(?:\d|\\(?:overline|bar)\{\d+\})))
        (?:(?:\.|\{,\})\d*(?:\\(?:overline|bar)\s?(?:\{\d+\}|\d)|\\dot\s?\{?\d\}?(?:\d*\\dot\s?\{?\d\}?)?
           |\(\d+\)(?=[\s$]*$)|(?<=\d)(?:\.\.\.|…|\s?\\[lc]?dots)|(?<=\d)))?
        (?:[eE][-+]?\d+)?(?<=[\d}).…s]))
    | (?P<ordinal>(?<=\d)(?:st|nd|rd|th)\b)
    | (?P<meridiem>(?i:[ap]\.\s?m\b\.?))
    | (?P<foreign>千[克米瓦卡焦]|[A-Za-zΑ-ω]*(?:(?!(?u:\d))[À-ÖØ-öø-ɏά-ίό-ώЀ-\u0effḀ-ỿ\u3040-\u30ff][A-Za-zΑ-ω]*)+)
    | (?P<letters>[A-Za-z]+(?:(?:(?<=ty)-|'(?=[tc]))[a-z]+)?)
    | (?P<skip>\^\s?(?:\{\s?\\\w+\s?\{\s?|\\\w+\{|\{)(?:st|nd|rd|th)\}+
        |\\(?:left|right)\.|\\(?:hspace|phantom|color|textcolor)\{[^{}]*\})
    | (?P<degree>\^\s?(?:\{\s?(?:\\circ|°|o)\s?\}|\\(?:text)?circ|°))
    | \\(?:mathbb|mathbf(?=\{R\}))\s?(?P<braced>\{)?(?P<set>[RZNQC])(?(braced)\})
    | (?P<environment>\\(?:begin|end)\s?\{\w+\*?\}(?:(?<=\{array\})\s?\{[lcr| ]*\})?)
    | \\(?P<wrapper>text(?:bf|it|rm|sf|tt|normal)?|mbox|math(?:rm|bf|it|sf|cal)|operatorname|bm
        |boldsymbol|boxed|fbox|underline|vec|hat|overrightarrow)\s?\{
    | (?P<other>\\\\(?:\[\d+\w+\])?|\\[A-Za-z]+|\\.|\*\*|[<>=:]=|(?<=\s)!=|\+/-|\.\.\.|\S)
    )""",
    re.X | re.A,
)


def _plain_unicode(text: str) -> str:
    text = re.sub("(?<=[①-⑳])(?=[①-⑳])", ", ", text)  # ①③ lists two statements, and is not 13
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
    text = re.sub(r"(?:\{,\}|,(?:\s?\\!\s?)?|\\,|\\? )(?=\d{3}(?!\d))", "", text).replace("{,}", ".")
    text = "0" + text if text[0] == "." else text
    if dots := re.search(r"\.\.\.|…|\s?\\[lc]?dots", text):
        digits = text[: dots.start()]
        cycle = re.search(r"(\d)\1\1$|(\d{2,9}?)\2$", digits)
        return f"{digits}r{cycle[1] or cycle[2]}" if cycle else f"{digits}..."
    return re.sub(r"\\[a-z]+|[\s{})]", "", re.sub(r"\\[a-z]+|\(", "r", text, count=1)).lower()


class _Place(NamedTuple):
    """What stands round a run of letters."""

    before: str
    after: str
    is_prose: bool  # inside \text{…} or the like

    @property
    def follows_value(self) -> bool:
        return bool(_ENDS_ON_VALUE.search(self.before))


def _is_unit(letter: str, place: _Place, demands: Demands) -> bool:
    """Outside prose, the m of `12 m` is a variable unless the problem or `/s` shows it to be a unit."""
    if letter == "s" and re.search(r"(?:[\d}][ ~]|\\[,; ])m/$", place.before):
        return True
    if letter not in _ONE_LETTER_UNITS or not place.follows_value or place.before[-1] not in " ,;~":
        return False
    if letter == "m" and _PER_SECOND.fullmatch(place.after):
        return True
    if not (end := _UNIT_END.fullmatch(place.after)):
        return False
    if letter == "m" and end[1] and demands.mentions(Topic.AREA_OR_VOLUME) and "m" not in demands.notation.letters:
        return True
    return demands.mentions(_ONE_LETTER_UNITS[letter])


def _one_letter(letter: str, place: _Place, demands: Demands) -> Tokens:
    if place.is_prose and letter in "aA" and re.match(r" (?!and)[a-z]{3}", place.after):
        return []  # the article
    if letter == "x" and re.match(r" ?10\^", place.after) and place.follows_value:
        return ["*"]
    is_symbol = not letter.islower() or letter in words.UNITS  # of a unit, as in 5 N or 5 h; the k of 5k is none
    if place.is_prose and is_symbol and place.follows_value:
        return [Word(letter)]
    if _is_unit(letter, place, demands):
        return [Word(letter)]
    if letter == "U" and place.before.rstrip().endswith((")", "]")) and place.after.lstrip().startswith(("(", "[")):
        return [r"\cup"]
    return [Letter(letter)]


def _is_word(run: str, place: _Place) -> bool:
    """Tells `east` and `Bob` from the products `abcd` and `xy`."""
    lower = run.lower()
    is_mixed = run[0].islower() and not run.islower()  # aM is a product
    is_right_side = run.isupper() and re.search(r"= ?(?:\\\w+\{)?$", place.before)
    is_left_side = run.isupper() and re.match(r"\} ?=", place.after) and not place.follows_value
    if (place.is_prose and not is_left_side and not is_right_side) or (lower in words.SHORT and not is_mixed):
        return True
    if is_right_side:  # \text{MR} = \text{MC} is MR = MC
        return False
    is_unit = run in words.PLAIN_UNITS or lower in words.PLAIN_UNITS or (len(run) > 3 and lower in words.UNITS)
    if is_unit and place.before.endswith(" ") and place.follows_value:
        return True
    is_long = len(run) > 3 or (len(run) == 3 and run[0].isupper())
    stands_free = not place.before or place.before[-1] in " ,({$" or is_unit
    if not is_long or not stands_free:
        return False
    is_pronounceable = re.search("[aeiouy]", lower) and list(lower) != sorted(lower)
    return run.isupper() or bool(is_pronounceable and not re.search(r"sqrt|^(?:sin|cos|tan|log).$", run))


def _several_letters(run: str, place: _Place) -> Tokens:
    """A name that we know, a word, or variables."""
    lower = run.lower()
    if lower in ("max", "min", "gcd", "lcm") and re.match(r"\}? ?(?:\\left)?(?:\(|\\\{)", place.after):
        return [rf"\{lower}"]
    is_seconds = lower == "sec" and place.after.lstrip()[:1] in "}.$,"
    if lower in PLAIN and not is_seconds:
        return [PLAIN[lower]]
    if run in GREEK:
        return [Letter(GREEK[run])]
    if lower in words.NUMBERS:
        return [Number(str(words.NUMBERS[lower]))]
    if lower == "in" and place.after.lstrip("} ").startswith(("(", "[")):
        return [r"\in"]
    if _is_word(run, place):
        is_symbol = run in words.UNITS or re.fullmatch(r"[A-Za-z][A-Z][a-z]", run)  # as mSv is
        return [Word(run if is_symbol else lower)]
    if glued := _GLUED_JOINT.fullmatch(run):
        return [*map(Letter, glued[1]), glued[2], *map(Letter, glued[3])]
    return [PLAIN.get(piece) or Letter(piece) for piece in _GLUED.findall(run)]


def _symbol(text: str) -> Token:
    if text in CANONICAL:
        return CANONICAL[text]
    if text.isalpha() and unicodedata.category(text) == "Lo":  # as in Chinese, where each sign is a word
        return Word(text)
    if text.startswith("\\\\"):  # the end of a row, perhaps with its spacing
        return "\\\\"
    return Letter(text) if text.isalpha() else text


def _tidied(text: str) -> str:
    if "p." in text or "h." in text:
        text = re.sub(r"\b(?:np|sp|math)\.(?=[a-z]{2})", "", text)
    if not text.isascii():
        text = _plain_unicode(text)
    # Undo a round of string escaping too many or too few: \\frac, or a tab for the \t of \text.
    if "\\\\" in text and "\\begin" not in text:
        text = re.sub(r"\\\\(?=[A-Za-z]{2})", r"\\", text)
    if not text.isprintable():
        text = re.sub(r"\t(?=ext|imes|heta)", r"\\t", text).replace("\frac", r"\frac")
    if "rm " in text:
        text = re.sub(r"(?<![\w}^])\{\\rm ", r"\\mathrm{", text)
    if "mu" in text or "μ" in text:
        text = _MICRO.sub(r"\\text{u\1\2}", text)
    if "Omega" in text or "Ω" in text:
        text = _KILOHM.sub(r"\\text{\1ohm}", text)
    if "\\" in text:
        text = _COMMAND.sub(lambda found: unglued(found[0]), text)
    if "." in text:
        text = re.sub(r"(?<=\d)\.(?=[/*)^])|(?<=\bRs)\.", " ", text)  # the stops of -1./3 and Rs.250
    return _QUOTED.sub(r"\1", without_layout(text).strip())


def _primed(ahead: Tokens) -> tuple[Tokens, int] | None:
    """The derivative at the start of these tokens as a letter with primes, and how many tokens it took."""
    text = joined(ahead)
    if raised := _RAISED_PRIMES.match(text):
        return ["'"] * raised[0].count("'"), len(raised[0].split())
    for pattern, primes in _DERIVATIVES:
        if found := pattern.match(text):
            start, end = (len(text[:at].split()) for at in found.span(found.lastindex or 0))
            letter, *subscript = ahead[start:end]
            return [Letter(joined([letter])), *subscript, *["'"] * primes], len(found[0].split())
    return None


def _with_primes(tokens: Tokens) -> Tokens:
    """dy/dx and the dots of physics become y'."""
    result: Tokens = []
    at = 0
    while at < len(tokens):
        may_start = tokens[at] in (r"\frac", r"\dot", r"\ddot", "^", Letter("d"))
        primed = _primed(tokens[at : at + 26]) if may_start else None
        replacement, size = primed or ([tokens[at]], 1)
        result += replacement
        at += size
    return result


def tokenize(text: str, demands: Demands, *, usual: bool = True) -> Tokens:
    """The text's tokens. With `usual` off, `1,200` is a list of two numbers, and the e of `2e-1` is Euler's."""
    if len(text) > MAX_CHARS:
        raise PastLimit("too long")
    if not usual:
        text = re.sub(r"(?<=\d)e(?=[-+])", " e ", text)
    text = _tidied(text)
    tokens: Tokens = []
    braces: list[str] = []  # for each open brace, the command that it belongs to, if that only sets a font
    brackets = 0
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        assert kind
        found = match[kind]
        if kind == "number":
            tokens.append(Number(_number(found)))
        elif kind == "other":
            token = _symbol(found)
            brackets += _BRACKETS.get(token, 0)
            if token == "{":
                braces.append("")
            ends_font = token == "}" and braces and braces.pop()
            if token and not ends_font:
                tokens.append(token)
        elif kind == "letters":
            start, end = match.span(kind)
            is_prose = any(command.startswith(("text", "mbox", "mathrm")) for command in braces[-3:])
            place = _Place(text[max(0, start - 16) : start], text[end : end + 8], is_prose)
            tokens += _one_letter(found, place, demands) if len(found) == 1 else _several_letters(found, place)
        elif kind == "foreign":
            tokens.append(CANONICAL.get(found) or Word(found.lower()))
        elif kind == "grouped" and ((usual and brackets <= 0) or ",0" in found):
            tokens.append(Number(found.replace(",", "")))
        elif kind == "grouped":
            tokens += [piece if piece == "," else Number(piece) for piece in re.split("(,)", found)]
        elif kind == "numeral":
            digits = found.split("_")[0].strip()
            base = match["base"] or match["bare"]
            if digits.endswith("}") and braces:
                braces.pop()
            tokens.append(InBase(digits.rstrip("}"), str(words.NUMBERS.get(base, base))))
        elif kind == "wrapper":
            braces.append(found)
        elif kind == "meridiem":
            tokens.append(Word(f"{found[0].lower()}m"))
        elif kind == "environment":
            tokens.append(found[: found.index("}") + 1].replace(" ", "").replace("*", ""))
        elif kind == "degree":
            tokens.append("°")
        elif kind == "set":
            tokens.append(NUMBER_SETS[found])
        if len(tokens) > MAX_TOKENS:
            raise PastLimit("too long")
    while tokens and tokens[-1] in (".", "。", ",", ";"):
        tokens.pop()
    has_derivative = "'" in tokens or "dot" in text or ("d" in text and Letter("d") in tokens)
    return _with_primes(tokens) if has_derivative else tokens


def formulas_in(demands: Demands, budget: Budget) -> list[Tokens]:
    """Those that the problem shows."""
    found = []
    for text in demands.notation.formulas:
        budget.spend(min(len(text), MAX_CHARS) / 4)
        with suppress(PastLimit):
            found.append(tokenize(text, demands))
    return found
