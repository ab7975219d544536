"""Find the options that a response puts forward without saying "this is my answer"."""

import itertools
import re
from collections.abc import Iterator

from custom_metrics.english import THEREFORE
from custom_metrics.readers import stance
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.choices import Choices
from custom_metrics.readers.cues import IS, MAX_CUES
from custom_metrics.text import Span, lowered, pieces

MAX_CONCLUSION = 3_000  # characters searched for a mention, from the end
MAX_PREAMBLE = 3  # sentences

_LINE_END = re.compile(r"\n")
_LABELLED_LINE = re.compile(r"^[ -]{0,4}(?:Option )?\(?([A-Za-z])[.):](?: [^\n]*|$)", re.M)
# "A: " opens the reply to "Q: ", whichever option it goes on to choose.
_OPENS_WITH_LETTER = re.compile(r"(?!A: )\(?[A-Za-z][.):,]|[A-Z] (?:[-–—(]|because|since)")
_REVIEW = re.compile(r"(?i)\b(?:wrong|incorrect|others?|the rest)\b")  # "The others do not fit:"
_OPENS_A_REVIEW = re.compile(r"(?i)\b(?:each|options|choices|not|wrong|incorrect|consider|first)\b.{0,40}$")
_ARROW = r"(?:[=-]{1,3}>|[→⇒⟹⟶∴➡👉]\ufe0f?|\\(?:(?:[Ll]ong)?[Rr]ightarrow|implies|therefore|to))"
_CONCLUDING = rf"(?:^|\w[.!] |(?i:{THEREFORE}|\b(?:q\.?e\.?d|answer|conclusion|result|done))[.,:]? ?)"
_LAST_WORD = re.compile(  # "Neon glows. B" and "QED ==> B", but not "ruled out → B"
    rf"(?:(?<=[a-z]{{2}}[.!] )|{_CONCLUDING}{_ARROW} ?)\(?([A-Z])\)?\.?$"
)
_PLAIN_SENTENCE = re.compile(r"[A-Z][a-z']+(?:,? (?:[a-z'-]+|I)){0,20}[.!]\s+(?=\S)")
_MENTION = re.compile(
    r"(?<![\w)\]^])\(([A-Z])\)|\b(?i:option|choice|(?<=\()answer) \(?([A-Z])\b|(?<![\w.])([A-Z])[.):] "
)
_SENTENCE_END = re.compile(  # the full stop of "B. neon" ends none
    r"(?<=[.!?])(?<!\b[A-Z]\.)\"?\s|(?<=[A-Z]\.)\s(?=(?:It|So|The|This|That)\b)|\n"
)
_CLAUSE_END = re.compile(r";|,? (?=(?:but|because|since|so|which|as|while|rather than) )|, (?=not )")
_LEADS_TO = re.compile(rf"(?:{IS | THEREFORE}|\b(?:it's|leaves|leaving|correct:|solution:))[,:]?(?= )")
_IT_IS = re.compile(rf"\bit(?:'s| {IS})")
_VERB = re.compile(rf"{IS}|\bha(?:s|ve)\b")
_REASON = re.compile(r",? (?:because|since|as it|as they) |, as ")
_POINTING = frozenset("answer choice choose choosing chose becomes best correct clearly definitely".split())
_QUANTITIES = frozenset("current field capacity modulus impulse strength constant rate".split())  # the current (I)
_BETWEEN = re.compile(r"\bbetween (?:options )?\(?[A-Z]\b")


def _closing(text: str, lines: list[Span], labels: list[str], options: Choices) -> Iterator[Candidate[str]]:
    """A last line that is only an option, and not the end of a list of options."""
    line = lines[-1].of(text)
    if not (pick := options.alone(line)):
        if (last := _LAST_WORD.search(line)) and last[1] in options.letters:
            yield Candidate(last[1], lines[-1].start + last.start(), lines[-1].end, Firmness.ALONE)
        return
    if _LABELLED_LINE.match(line) and len(labels) > 1 and labels[-2] < labels[-1]:
        is_choice = labels.count(labels[-1]) > labels.count(labels[-2])  # a list has each label equally often
    else:
        is_choice = len(lines) == 1 or bool(re.search("[A-Za-z]", line))  # a calculation may stop on a number
    if is_choice:
        yield Candidate(pick.letter, *lines[-1], Firmness.ALONE)


def _opening(text: str, lines: list[Span], labels: list[str], options: Choices) -> Iterator[Candidate[str]]:
    """An option at the very start, and not the start of a list of options or of steps."""
    line = lines[0].of(text)
    if not (pick := options.pick(line)):
        return
    if _LABELLED_LINE.match(line) and len(labels) > 1 and (labels[0].islower() or labels[:2] == ["A", "B"]):
        next_label = _LABELLED_LINE.search(text, lines[0].end)
        between = text[lines[0].end : next_label.start()] if next_label else ""
        if not options.alone(line) or not _REVIEW.search(between):
            return
    ends_clause = line[pick.end : pick.end + 2].strip() in ("", ".", "!", ",")
    if ends_clause or _OPENS_WITH_LETTER.match(line):
        yield Candidate(pick.letter, lines[0].start, lines[0].start + pick.end, Firmness.ALONE)


def _inside(text: str, lines: list[Span], labels: list[str], options: Choices) -> Iterator[Candidate[str]]:
    """A line that is only an option, in a finished response that gives no other option a line."""
    if len(set(labels)) > 1 or not stance.is_finished(text):
        return
    for above, line in itertools.pairwise(lines[:-1][-MAX_CUES:]):
        is_lettered = re.match(r"\(?[A-Z](?:[.):]|$)", line.of(text))
        pick = options.alone(line.of(text)) if is_lettered else None
        if pick and not _OPENS_A_REVIEW.search(above.of(text)):
            yield Candidate(pick.letter, *line, Firmness.PASSING)


def without_preamble(text: str, options: Choices) -> str:
    """Blanks out opening sentences such as "Good question.", so that what follows them opens the response."""
    end = 0
    for _ in range(MAX_PREAMBLE):
        found = _PLAIN_SENTENCE.match(text, end)
        if not found or stance.speaks_against(found[0]) or _OPENS_A_REVIEW.search(found[0].strip()):
            break
        if options.spoken_in(found[0]) or _REVIEW.search(found[0]):
            break
        end = found.end()
    return "\n" * end + text[end:]


def is_only_a_list(text: str, options: Choices) -> bool:
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    return 1 < len(lines) == len(set(_LABELLED_LINE.findall(text))) and all(map(options.alone, lines))


def _outer_lines(text: str) -> list[Span]:
    """The lines of the start and of the conclusion."""
    middle = text.find("\n", MAX_CONCLUSION + len(text) - len(text.lstrip()), len(text) - MAX_CONCLUSION)
    if middle < 0:
        return pieces(text, _LINE_END)
    return pieces(text, _LINE_END, 0, middle) + pieces(text, _LINE_END, text.rfind("\n", 0, -MAX_CONCLUSION))


def by_themselves(text: str, options: Choices, *, cut_off: bool) -> Iterator[Candidate[str]]:
    """Options that stand on a line of their own, or open the response."""
    lines, labels = _outer_lines(text), _LABELLED_LINE.findall(text)
    if not cut_off:
        yield from _opening(text, lines, labels, options)
        yield from _inside(text, lines, labels, options)
        yield from _closing(text, lines, labels, options)
        return
    # Where it stops means nothing, and "A. iron" may begin a review of every option.
    first = lines[0].of(text)
    pick = options.alone(first) if len(lines) > 1 else None
    if pick and (pick.letter != "A" or len(first) <= len("(A)")):
        yield from _opening(text, lines, labels, options)


def _is_symbol(clause: str, bracketed: re.Match[str], options: Choices) -> bool:
    """The D of "deuterium (D)" abbreviates the word before it, unless that word is from option D."""
    letter = bracketed[1]
    word = clause[: bracketed.start()].rstrip().rpartition(" ")[2].lower()
    if not word.isalpha() or len(word) < 4 or word in _POINTING or options.has_word(letter, word):
        return False
    return word[0] == letter.lower() or word in _QUANTITIES


def _named(clause: str, options: Choices) -> set[str | None]:
    """The options that a clause names by a letter: "(B)", "option B", "B. neon"."""
    named: set[str | None] = set()
    for found in _MENTION.finditer(clause):
        letter = found[found.lastindex or 0]
        if letter not in options.letters or (found[1] and _is_symbol(clause, found, options)):
            continue
        if not found[3] or options.text_end(letter, clause, found.end()):
            named.add(letter)
    return set() if _BETWEEN.search(clause) else named


def _in_clause(text: str, span: Span, options: Choices, firmness: Firmness, brief: bool) -> Iterator[Candidate[str]]:
    clause = span.of(text)
    lower, named = lowered(clause), _named(clause, options)
    # An option's text or a bare letter is weak evidence at the end of a long calculation.
    is_pointed = brief or _IT_IS.search(lower) or re.search(r" [A-Z]\W{0,3}$", clause)
    is_trusted = is_pointed and firmness is Firmness.CLOSING
    start = span.start
    for cue in list(_LEADS_TO.finditer(lower))[-3:] if named or is_trusted else []:
        pick = options.alone(clause[cue.end() :])
        if pick and pick.letter in named and " that " in lower:
            start = span.start + cue.start()  # in "the claim that is false is (C)", nothing speaks against C
        if pick and is_trusted:
            named.add(pick.letter)
    for letter in named:
        yield Candidate(letter, start, span.end, firmness)


def _sentences(text: str) -> list[Span]:
    """Those of the conclusion, without any lines that list or review the options."""
    unlisted = _LABELLED_LINE.sub(lambda line: " " * len(line[0]), text)
    return pieces(unlisted, _SENTENCE_END, max(0, len(text) - MAX_CONCLUSION))[-MAX_CUES:]


def by_letter(text: str, options: Choices) -> Iterator[Candidate[str]]:
    sentences = _sentences(text)
    for sentence in sentences:
        firmness = Firmness.CLOSING if sentence == sentences[-1] else Firmness.MENTIONED
        for clause in pieces(text, _CLAUSE_END, *sentence)[-8:]:
            yield from _in_clause(text, clause, options, firmness, brief=len(sentences) <= 2)


def by_text(text: str, options: Choices) -> Iterator[Candidate[str]]:
    """The one option whose text stands in the sentence that concludes, or else in the one that opens."""
    if not (sentences := _sentences(text)):
        return
    concludes = len(sentences) == 1 or THEREFORE.pattern.match(sentences[-1].of(text).lower())
    span = sentences[-1 if concludes else 0]
    sentence = span.of(text)
    claim = _REASON.split(sentence)[0]
    named = options.spoken_in(claim)
    if len(named) != 1 or re.search(r"^First|\b(?:or|but)\b", claim):
        return
    if not concludes:  # an opening sentence may only set the scene, unless it leads up to the option
        _, *predicate = _VERB.split(claim, maxsplit=1)
        if len(text) > MAX_CONCLUSION or not predicate or not options.spoken_in(predicate[0]):
            return
    surroundings = sentence if concludes else " ".join(each.of(text) for each in sentences)
    is_step = len(re.findall(r"\d+(?:[.,]\d+)*", claim)) > 1 and options.spoken_in(re.sub(r"[^\d.,\s]", "", claim))
    if options.spoken_in(surroundings) == named and not is_step:
        yield Candidate(named.pop(), span.start, span.start + len(claim), Firmness.MENTIONED)
