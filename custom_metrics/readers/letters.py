"""Read which option a response committed to.

Evidence counts in this order: the last statement of an answer; an option that closes or opens
the response by itself; the one option that the conclusion speaks for, by its letter or else by its text.
"""

import re
from collections.abc import Sequence

from custom_metrics.readers.choices import Choices, Pick, lowered, undress
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.readers.statements import IS, MAX_STATEMENTS, REJECTED, Strength, strongest_statement
from custom_metrics.text import shorten

MAX_CHARS = 40_000  # read, from the start and the end
MAX_CONCLUSION = 3_000  # characters searched for a mention, from the end

_NEW_QUESTION = re.compile(r"\n[ #]{0,8}(?:(?:next )?question|q|problem|human|user) ?\d{0,3} ?[:.]")
_OPTION_LIST = re.compile(r"\n[ -]{0,4}\(?A[.):] ?([^\n]*)\n\s?[ -]{0,4}\(?B[.):] ?([^\n]*)")
_LABELLED_LINE = re.compile(r"^[ -]{0,4}(?:Option )?\(?([A-Za-z])[.):](?: [^\n]*|$)", re.M)
# "A: " opens the reply to "Q: ", whichever option it goes on to choose.
_OPENS_WITH_LETTER = re.compile(r"(?!A: )\(?[A-Za-z][.):,]|[A-Z] (?:[-–—(]|because|since)")
_MENTION = re.compile(r"(?<![\w)\]^])\(([A-Z])\)|\b(?i:option|choice) \(?([A-Z])\b|(?<![\w.])([A-Z])[.):] ")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])[.!?]\s|(?<=[A-Z])\.\s(?=(?:It|So|The|This|That)\b)|\n")
_CLAUSE_END = re.compile(r";|,? (?=(?:but|because|since|so|which|as|while|rather than) )|, (?=not )")
_LEADS_TO = re.compile(rf"\b(?:it's|{IS}|leaves|leaving|correct:|solution:|so|therefore|thus|hence)[,:]?(?= )")
_IT_IS = re.compile(rf"\bit(?:'s| {IS})")
_AGAINST = re.compile(
    r"\b(?:not|no|neither|nor|none|never|cannot|incorrect|wrong|false|unlikely|rule[ds]? out|eliminat\w+"
    r"|reject\w*|exclud\w+|fails?|unlike|rather than|consider|check|look at|start with|if|whether"
    r"|might|could|maybe|perhaps|between (?:options )?\(?[a-z])\b|n't|\?"
)
_CONCLUDES = re.compile(r"(?:Therefore|Thus|Hence|So|In (?:conclusion|summary|short)|Overall|Consequently)\b")
_VERB = rf"\b{IS}|\bha(?:s|ve)\b"
_REASON = re.compile(r",? (?:because|since|as it|as they) |, as ")
_GIVES_UP = re.compile(r"\b(?:can ?not|can't|unable|not sure|don't know|none of|impossible)\b")


def _closing(lines: list[str], labels: list[str], options: Choices) -> Pick | None:
    """A last line that is only an option, and not the end of a list of options."""
    pick = options.alone(lines[-1])
    if not pick or len(lines) == 1:
        return pick
    if _LABELLED_LINE.match(lines[-1]) and len(labels) > 1 and labels[-2] < labels[-1]:
        # A list that is only repeated has the option before as often.
        return pick if labels.count(labels[-1]) > labels.count(labels[-2]) else None
    # A number that a cut-off calculation stops on is no choice.
    return pick if re.search("[A-Za-z]", lines[-1]) else None


def _opening(lines: list[str], labels: list[str], options: Choices) -> Pick | None:
    """An option at the very start, and not the start of a list of options or of steps."""
    line = lines[0]
    pick = options.pick(line)
    if not pick or REJECTED.match(lowered(line), pick.end):
        return None
    if _LABELLED_LINE.match(line) and len(labels) > 1 and (labels[0].islower() or labels[:2] == ["A", "B"]):
        is_review = options.alone(line) and re.search("wrong|incorrect|other", lines[1].lower())
        if not is_review or _LABELLED_LINE.match(lines[1]):
            return None
    ends_clause = line[pick.end : pick.end + 2].strip() in ("", ".", "!", ",")
    return pick if ends_clause or _OPENS_WITH_LETTER.match(line) else None


def _spoken_for(clause: str, options: Choices, *, concludes: bool, brief: bool) -> set[str | None]:
    lower = lowered(clause)
    named: set[str | None] = {
        found[found.lastindex or 0]
        for found in _MENTION.finditer(clause)
        if not found[3] or options.text_end(found[3], clause, found.end())
    }
    starts = [cue.end() for cue in _LEADS_TO.finditer(lower)][-3:] if concludes or named else []
    ends_on = {pick.letter for at in starts if (pick := options.alone(clause[at:]))}
    # In "the claim that is false is (C)", the negation only describes the option.
    if _AGAINST.search(lower) and not (named & ends_on and " that " in lower):
        return set()
    # An option's text or a bare letter is weak evidence at the end of a long calculation.
    trusted = concludes and (brief or _IT_IS.search(lower) or re.search(r" [A-Z]\W{0,3}$", clause))
    return named | ends_on if trusted else named


def _mentioned(text: str, options: Choices) -> Pick | None:
    """The one option that the last sentence speaks for or, failing that, the whole ending."""
    ending = _LABELLED_LINE.sub("", text[-MAX_CONCLUSION:])
    sentences = [sentence for sentence in _SENTENCE_END.split(ending) if sentence.strip()]
    letters: set[str | None] = set()
    for age, sentence in enumerate(reversed(sentences[-MAX_STATEMENTS:])):
        for clause in _CLAUSE_END.split(sentence)[-8:]:
            letters |= _spoken_for(clause, options, concludes=not age, brief=len(sentences) <= 2)
        letters &= {*options.letters, None}
        if (letters and not age) or (age < 2 and _GIVES_UP.search(sentence.lower())):
            break
    return Pick(letters.pop()) if len(letters) == 1 else None


def _described(text: str, options: Choices) -> Pick | None:
    """The one option whose text stands in the sentence that concludes, or else in the one that opens."""
    prose = _LABELLED_LINE.sub("", text[-MAX_CONCLUSION:])
    sentences = [sentence.strip() for sentence in re.split(r"(?<=[.!?])\"?\s|\n", prose) if sentence.strip()]
    if not sentences or len(text) > MAX_CHARS or _GIVES_UP.search(" ".join(sentences[-2:]).lower()):
        return None
    concludes = len(sentences) == 1 or _CONCLUDES.match(sentences[-1])
    if not concludes and (len(text) > MAX_CONCLUSION or not re.search(_VERB, sentences[0])):
        return None
    sentence = sentences[-1 if concludes else 0]
    claim = _REASON.split(sentence)[0]
    named = options.spoken_in(claim)
    if len(named) != 1 or _AGAINST.search(claim.lower()) or re.search(r"\b(?:or|but)\b", claim):
        return None
    # An opening sentence may only set the scene, unless it leads up to the option. A number may be a step.
    if sentence.startswith("First") or (
        not concludes and not options.spoken_in(re.split(_VERB, claim, maxsplit=1)[-1])
    ):
        return None
    others = options.spoken_in(sentence if concludes else prose) - named
    is_step = len(re.findall(r"\d+(?:[.,]\d+)*", claim)) > 1 and options.spoken_in(re.sub(r"[^\d.,\s]", "", claim))
    return None if others or is_step else Pick(named.pop())


def _read(text: str, options: Choices, *, cut_off: bool = False, guess: bool = True) -> Pick | None:
    if not (text := text.strip()):
        return None
    statement = strongest_statement(text, options)
    stated = Pick(statement.letter) if statement else None
    if statement and statement.strength >= Strength.INFERRED + cut_off:
        return stated
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    labels = _LABELLED_LINE.findall(text)
    if len(lines) > 1 and len(lines) == len(set(labels)) and all(map(options.alone, lines)):
        return None  # nothing but a list of options
    if cut_off:  # where it stops means nothing, and "A. iron" may begin a review of every option
        pick = _opening(lines, labels, options) if len(lines) > 1 and options.alone(lines[0]) else None
        return pick if pick and (pick.letter != "A" or len(lines[0]) <= len("(A)")) else None
    if pick := _closing(lines, labels, options) or _opening(lines, labels, options):
        return pick
    if statement and statement.strength == Strength.PASSING:
        return stated
    finished = text.endswith(tuple('.!)"}')) or (len(lines) == 1 and len(text) < 100)
    if not finished or not guess:
        return None
    return _mentioned(text, options) or (stated if text.endswith(".") else None) or _described(text, options)


def _own_part(text: str, options: Choices) -> str:
    """The text before any further question that the model made up."""
    if "\n" not in text:
        return text
    heading = _NEW_QUESTION.search(lowered(text))
    if heading and _read(text[: heading.start()], options, guess=False):
        return text[: heading.start()]
    for listed in list(_OPTION_LIST.finditer(text))[:MAX_STATEMENTS]:
        start = text.rfind("\n", 0, listed.start() - 1) + 1
        is_question = text[start : listed.start()].rstrip().endswith("?")
        headed = heading and 0 <= listed.start() - heading.start() < 1_500
        if is_question and text[start].isdigit() and _read(text[:start], options, guess=False):
            return text[:start]
        if options.resembles("A", listed[1]) and options.resembles("B", listed[2]):
            heading = None if headed else heading  # it only restates what was asked
        elif heading and headed:
            return text[: heading.start()]
        elif is_question and not heading:
            # Without a heading this may be a review of our options, unless an answer came first.
            return text[:start] if _read(text[:start], options) else text
    return text[: heading.start()] if heading and _read(text[: heading.start()], options) else text


def chosen_letter(text: str, choices: Sequence[str], question: str = "", *, cut_off: bool = False) -> str | None:
    options = Choices(choices)
    if len(question) > 20 or "\n" in question:  # a repeated question says nothing of the answer
        text = text.replace(question, "")
    own = _own_part(text := undress(shorten(text, MAX_CHARS)).strip(), options)
    pick = _read(own, options, cut_off=cut_off and own == text)
    return pick.letter if pick else None


def parse_letter(response: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the response chose, right or not; otherwise None."""
    return chosen_letter(after_thinking(response), choices)
