"""Set a value apart from the words round it: a lead-in, remarks on its letters, or a whole sentence."""

import itertools
import re

from custom_metrics.english import BUT, IF, MAYBE, NOT, RULED_OUT, WAIT, WRONG, WordList
from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.tokens import (
    RELATIONS,
    Letter,
    Number,
    Token,
    Tokens,
    Word,
    joined,
    spelling,
    split,
    text_of,
    words_in,
)

_LEAD_INS = frozenset(["=", "≈", *map(Word, words.FILLERS)])
_SAYS_EQUAL = (Word("is"), Word("are"), Word("equals"))
_VARIABLES = r"(?:[^\W\d] (?:, )?)+"
_DOMAIN = r"\\in [ℝℤℕℚℂRZN](?: [\^_] (?:[+*]|\{ (?:[+*]|[>≥] 0) \}))?"
_WORDS = rf"(?:[a-z]{{2,}}|[^\W\d])(?: (?!and\b|or\b|{NOT | WRONG | MAYBE})(?:[a-z]{{2,}}|[^\W\d]))*"
# These say what a letter ranges over.
_REMARK = re.compile(
    rf"(?:for (?:all|any|every|some)|\\forall|where|for|with) {_VARIABLES}{_DOMAIN}"
    rf"|(?:for (?:all|any|every)|\\forall) (?:[a-z]{{2,}} )*{_VARIABLES}[<>≤≥≠] (?:- )?\d+|\\forall [^\W\d]"
    rf"|(?:for (?:all|any|every|some)|where) {_WORDS}|, {_VARIABLES}{_DOMAIN}|\( {_VARIABLES}{_DOMAIN} \)"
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
    """Where a closing condition starts that narrows no claim, such as "for t > 0" or "x ≠ 1"."""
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


def _is_solved_for(letters: set[str], tokens: Tokens) -> bool:
    """Whether the tokens give an interval for these letters. The k of `x > 2k` is only a parameter."""
    sides, signs = split(tokens, {*RELATIONS, "or", "and", ","})
    is_interval = not {*"<>≤≥≠", r"\in"}.isdisjoint(signs) or (tokens[0] in ("(", "[") and tokens.count(",") == 1)
    return is_interval and not any(Letter(letter) in side for side in sides if len(side) > 1 for letter in letters)


def without_ranges(whole: Tokens, demands: Demands) -> tuple[Tokens, frozenset[str]]:
    """The value, and in one spelling what its letters range over. A range that narrows the answer stays in it."""
    tokens = whole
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
        if domain - {"ℝ"} and _is_solved_for(letters, tokens) and not demands.mentions(Topic.INTEGERS):
            return whole, frozenset()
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


# Find the answer inside a sentence, where a box or a gold holds one.

_OPPOSITE: dict[Token, Token] = {Word("yes"): Word("no"), Word("no"): Word("yes")}
_DOUBT = MAYBE | IF | BUT | WAIT | WordList("or")
_DENIAL = _DOUBT | NOT | WRONG | RULED_OUT | WordList("impossible")
_STATING = words.FILLERS | frozenset("is are was were be equals to of has have get".split())
_LEADS_ELSEWHERE = re.compile(r"\b(?:(?<!total )of|(?<!equal )to|by|from|with|after|before)$")  # "multiples of 6"
_AFTERWORDS = ("are the only", "is the only", "are all the", ", attained", ", achieved", ", which")
_QUADRANTS = {
    spelling: str(number)
    for number, spellings in enumerate(["1 i first", "2 ii second", "3 iii third", "4 iv fourth"], 1)
    for spelling in spellings.split()
}


def quadrant(tokens: Tokens) -> Tokens:
    text = "".join(each for each in map(text_of, tokens) if each not in ("quadrant", "the", "in")).lower()
    return [Number(_QUADRANTS[text])] if text in _QUADRANTS else tokens


def _yes_or_no(tokens: Tokens) -> Tokens | None:
    """The yes or no that opens an answer, as in "No, none exists". None if it goes on to say the opposite."""
    if tokens[1] not in (",", ".", Word("such")):
        return None
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], ""], strict=False):
        is_an_article = token == Word("no") and isinstance(before, Word) and after  # "there is no limit"
        if token == _OPPOSITE[tokens[0]] and not is_an_article:
            return None
    return tokens[:1]


def _named(tokens: Tokens, demands: Demands) -> Tokens | None:
    """The name in "Raul has more stamps", if the problem asks "Who has more?" in those words."""
    question = re.search(r" who (?:\w+ )+\?", demands.words)
    name, *said = words_in(tokens)
    if not question or name in words.FILLERS or said[0] not in question[0].split():
        return None
    if all(f" {word} " in (question[0] if word in words.MEANINGFUL else demands.words) for word in said):
        return tokens[:1]
    return None


def _only_leads_up(lead_in: Tokens, rest: Tokens, demands: Demands) -> bool:
    """Whether these words only lead up to the value. "It exceeds 5" does not say 5."""
    claim = [word for word in lead_in if text_of(word) not in ("is", "are", "be")]
    if len(lead_in) < 2 or not is_plain(claim) or sense_of(claim):
        return False
    if _LEADS_ELSEWHERE.search(joined(lead_in)):
        return False
    if lead_in[-1] in _SAYS_EQUAL and is_name(lead_in[:-1]):  # "the area is 5" keeps its name
        return False
    last = text_of(lead_in[-1])
    if last in _STATING:
        return True
    if rest[:1] in (["and"], ["or"], [","]) or not words.NARROWING.isdisjoint(words_in(lead_in)):
        return False
    return "=" in rest or f" {last[:4]}" in demands.words


def _without_frame(tokens: Tokens, demands: Demands) -> Tokens:
    """The value in "There are 7 ways", "1 and 2 are the only solutions" or "7, attained at x = 1"."""
    lead_in = list(itertools.takewhile(lambda token: isinstance(token, Word), tokens))
    start = len(lead_in) if _only_leads_up(lead_in, tokens[len(lead_in) :], demands) else 0
    for at in range(start + 1, len(tokens)):
        if joined(tokens[at : at + 3]).startswith(_AFTERWORDS):
            afterword = joined(tokens[at:])
            goes_on = afterword.startswith(", which") and any(isinstance(token, Number) for token in tokens[at:])
            return tokens if goes_on or _DENIAL.is_in(afterword) else tokens[start:at]
    return tokens[start:]


def core(tokens: Tokens, demands: Demands) -> Tokens | None:
    """The answer inside its prose. None if there is no prose, or if it doubts or changes the answer."""
    said = words_in(tokens)
    if len(said) < 2:
        return None
    is_firm = not _DOUBT.is_in(joined(tokens))
    if tokens[0] in _OPPOSITE:
        return _yes_or_no(tokens) if is_firm else None
    if len(said) == len(tokens):
        return _named(tokens, demands)
    bare = _without_frame(tokens, demands)
    return bare if 0 < len(bare) < len(tokens) else None
