"""Set a value apart from its lead-in and from remarks on its letters."""

import itertools
import re

from custom_metrics.maths import words
from custom_metrics.maths.structure import RELATIONS, enclosed, split
from custom_metrics.maths.tokens import Letter, Number, Tokens, Word, joined, spelling, text_of, words_in
from custom_metrics.vocabulary import MAYBE, NOT, WRONG

_LEAD_INS = frozenset(["=", "≈", *map(Word, words.FILLERS)])
_SAYS_EQUAL = (Word("is"), Word("are"), Word("equals"))
_ABOUT = frozenset(map(Word, ["approximately", "approx", "about", "roughly"]))
_ASIDES = frozenset(["≈", "=", "or", *_ABOUT])
_VARIABLES = r"(?:[^\W\d] (?:, )?)+"
_DOMAIN = r"\\in [ℝℤℕℚℂRZN](?: [\^_] (?:[+*]|\{ (?:[+*]|[>≥] 0) \}))?"
_PROSE = rf"(?:[a-z]{{2,}}|[^\W\d])(?: (?!and\b|or\b|{NOT | WRONG | MAYBE})(?:[a-z]{{2,}}|[^\W\d]))*"
# These say what a letter ranges over.
_REMARK = re.compile(
    rf"(?:for (?:all|any|every|some)|\\forall|where|for|with) {_VARIABLES}{_DOMAIN}"
    rf"|(?:for (?:all|any|every)|\\forall) (?:[a-z]{{2,}} )*{_VARIABLES}[<>≤≥≠] (?:- )?\d+|\\forall [^\W\d]"
    rf"|(?:for (?:all|any|every|some)|where) {_PROSE}|, {_VARIABLES}{_DOMAIN}|\( {_VARIABLES}{_DOMAIN} \)"
)
_REMARK_STARTS = frozenset([Word("for"), Word("where"), Word("with"), r"\forall", r"\in"])
_MAY_HOLD_A_RANGE = _REMARK_STARTS | {">", "≥", "≠"}
_CONDITION = re.compile(
    r" (?:,(?: \()?|\(|(?:, )?(?:\( )?(?:for|where|when|if|with|provided|assuming))"
    r" (?:(?P<start>[tkmnN]) [>≥] \d+|(?P<pole>[^\W\d])(?: \^ \S+| \^ \{ \S+ \})? ≠ [^,()=]{1,20}?)(?: \))?$"
)
_RANGE_WORDS = {"Z": "ℤ", "N": "ℕ", "R": "ℝ", "*": "+", "positive": "+", "natural": "ℕ", "rational": "ℚ"}
_RANGE_WORDS |= {"integer": "ℤ", "integers": "ℤ", "real": "ℝ", "reals": "ℝ", "complex": "ℂ"}
_IN_REMARKS = _REMARK_STARTS | {*",()^_{}", *map(Word, "all any every some an the is are when if provided".split())}
_IN_REMARKS |= set(map(Word, "assuming arbitrary constant constants number numbers".split()))
_NAME = re.compile(
    r"(?:(?:m )?\\angle |\\triangle )?"
    r"(?:[^\W\d]|[A-Z](?: [A-Z])+|[a-z]{2,}(?: [a-zA-Z]+)*|\[ [A-Za-z ]+ \]|\| [A-Za-z ]+ \|)"
    r"(?: _ (?:\S+|\{ [^{}]+ \}))?(?: '| \^ \{ - 1 \})*(?: \( (?:- )?[\w.]+(?: ,? ?\w+)* \))?"
)


def _remarks(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    """The value, and each "for all x" or ", k ∈ ℤ" beside it."""
    remarks = []
    opening = _REMARK.match(joined(tokens[:24])) if tokens[0] != "," else None
    if opening:
        size = len(opening[0].split())
        if tokens[size : size + 1] in ([","], [":"]):
            remarks.append(tokens[:size])
            tokens = tokens[size + 1 :]
    kept, at = tokens[:1], 1
    while at < len(tokens):
        remark = None
        if tokens[at] in _REMARK_STARTS or tokens[at] in (",", "("):
            remark = _REMARK.match(joined(tokens[at : at + 24]))
        end = at + len(remark[0].split()) if remark else at
        narrows = not words.NARROWING.isdisjoint(words_in(tokens[at:end]))
        if remark and not narrows and tokens[end : end + 1] in ([], [","], ["and"], ["or"], [";"], [r"\}"]):
            remarks.append(tokens[at:end])
            at = end
        else:
            kept.append(tokens[at])
            at += 1
    return kept, remarks


def _condition_start(tokens: Tokens) -> int | None:
    """Of a closing condition that narrows no claim: where a time or a count starts, or a quotient has no value."""
    text = joined(tokens)
    found = _CONDITION.search(text)
    if not found:
        return None
    value = text[: found.start()]
    formula = value.rpartition("=")[2]
    is_about_formula = (found["start"] or found["pole"]) in formula.split() and not re.search("[<>≤≥≠]", value)
    if is_about_formula and (found["start"] or re.search(r"\\frac|/", formula)):
        return len(value.split())
    return None


def without_ranges(tokens: Tokens) -> tuple[Tokens, frozenset[str]]:
    """The value, and in one spelling what its letters range over."""
    if _MAY_HOLD_A_RANGE.isdisjoint(tokens):
        return tokens, frozenset()
    match tokens:
        case [r"\{", *member, "|" | ":", letter, r"\in", "ℤ" | "ℕ" as numbers, r"\}"] if letter in member:
            tokens = [*member, ",", letter, r"\in", numbers]
    tokens, remarks = _remarks(tokens)
    if start := _condition_start(tokens):
        remarks.append(tokens[start:])
        tokens = tokens[:start]
    formula = itertools.takewhile(lambda token: token != "=", reversed(tokens))
    in_formula = {token for token in formula if isinstance(token, Letter) and token.text not in "ei"}
    ranges = set()
    for remark in remarks:
        terms = {_RANGE_WORDS.get(text_of(token), text_of(token)) for token in remark if token not in _IN_REMARKS}
        letters = {term for term in terms if Letter(term) in remark}
        domain = terms - letters
        if domain:  # a formula's only letter may have any name
            ranges.add(" ".join(sorted(domain if len(in_formula) <= 1 else terms)))
    return tokens, frozenset(ranges)


def without_lead_in(tokens: Tokens) -> Tokens:
    """Drop "about" and the like, and the steps before an arrow."""
    if "⇒" in tokens[:-1]:
        tokens = tokens[len(tokens) - tokens[::-1].index("⇒") :]
    while len(tokens) > 1 and tokens[0] in _LEAD_INS:
        tokens = tokens[1:]
    return tokens


def with_equals_sign(tokens: Tokens) -> Tokens:
    """Read "the area is 5" and "area: 5" as "area = 5", and "the root is x = 5" as "x = 5"."""
    is_sentence = bool(tokens) and isinstance(tokens[0], Word)
    for at, token in enumerate(tokens):
        rest = tokens[at + 1 :]
        says_equal = token in _SAYS_EQUAL or (token == ":" and is_sentence)
        if at and says_equal and len(words_in(rest)) < len(rest):
            if split(rest, RELATIONS)[1] and is_plain(tokens[:at]):
                return rest
            return [*tokens[:at], "=", *rest]
        if token in RELATIONS or not (is_sentence or isinstance(token, Word | Letter)):
            break
    return tokens


def with_aside_joined(tokens: Tokens) -> Tokens:
    """Read "1/8 (about 0.125)" as "1/8 ≈ 0.125", and "4 (or 5)" as "4 or 5"."""
    if tokens[-1:] == [")"]:
        for at in range(1, len(tokens) - 3):
            if tokens[at] == "(" and tokens[at + 1] in _ASIDES and enclosed(tokens[at:]):
                tokens = tokens[:at] + tokens[at + 1 : -1]
                break
    for at in range(1, len(tokens) - 1):
        if tokens[at] in _ABOUT and not isinstance(tokens[at - 1], Word) and isinstance(tokens[at + 1], Number):
            if tokens[at - 1] in RELATIONS:
                return tokens
            start = at - 1 if tokens[at - 1] in ("or", ",") else at
            return [*tokens[:start], "≈", *tokens[at + 1 :]]
    return tokens


def is_plain(tokens: Tokens) -> bool:
    """Whether words only describe the answer, and neither doubt it nor bound it, as "at least" would."""
    said = words_in(tokens)
    describing = () if "at" in said else ("least", "most")  # the least number of moves
    return "or" not in tokens and all(word in describing for word in words.MEANINGFUL.intersection(said))


def is_name(tokens: Tokens) -> bool:
    """Whether the left of an equals sign only names the answer: x, a_n, f(x), AB, area, a : b."""
    text = spelling(tokens)
    return len(text) < 120 and is_plain(tokens) and all(map(_NAME.fullmatch, text.split(" : ")))


def sense_of(tokens: Tokens) -> str:
    return next((words.SENSES[word] for word in words_in(tokens) if word in words.SENSES), "")
