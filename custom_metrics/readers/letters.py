"""Read which option a response committed to: by a statement or, failing that, by a mention."""

import itertools
import re
from collections.abc import Iterator, Sequence

from custom_metrics.maths.words import BUT, THEREFORE, WAIT, WordList
from custom_metrics.readers import commitment
from custom_metrics.readers.boxed import boxes_in
from custom_metrics.readers.choices import Choices, Pick, without_markup
from custom_metrics.readers.commitment import IS, MAX_CUES, WHICH_IS, Candidate, Claim, Firmness, commit, cues_in
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import Span, lowered, pieces, shorten

MAX_CORRECTED = 6_000  # characters that are searched for a correction, from the end

BEST = WordList("correct, right, best, closest, nearest, only, final, true")
OPTION = WordList("option, choice, letter, one, statement, response, match, pair, description, explanation")
CHOOSING = WordList("choose, pick, select, answer, go with, going with, opt for, say")
HEADING = WordList("conclusion, verdict, my choice, my pick, my guess, my selection, selected option, closest")

_BEST = rf"(?:{BEST}|(?:most|least) (?!tempting|common)\w{{1,20}})"
_CHOICE = re.compile(
    rf"{_BEST} {OPTION}(?: ?:|{WHICH_IS})"  # the best option here is
    rf"|{HEADING}(?: ?:| {IS})"  # my pick is
    rf"|\b(?:i|we)(?:'d|'ll|'m| am| will| would| must)?(?: going to)? {CHOOSING}"  # I'd go with
    r"|[\"'](?:choice|option|letter)[\"'] ?:"  # in JSON
    r"|\b(?:chang|switch)\w+ (?:my answer )?to\b"
)
_BOX = re.compile(r"\\(?:boxed|fbox)")
_AFTERTHOUGHT = re.compile(  # "Correction: B." and a last "So B."
    rf"(?:{commitment.INTERJECTION})(?:(?=\(?[a-z]\)?(?:[.!]|\n|$))|i can(?:no|')t decide between)"
    rf"|(?<=[.!?]\s){THEREFORE},? (?:it(?:'s| is) )?(?=\(?[a-z]\)?\.?$)"
)
_NO_OPTION = re.compile(r"[ :(]{0,8}(?:none\b|not (?:among|listed|(?:in|on|one of) the|available|given)|cannot be)")
_TEMPLATE = re.compile(r"[ <(\[\"']{0,4}X\b")  # "Final Answer: X" repeats the instruction
_NEXT_LABEL = re.compile(r"\n ?(?:- )?\(?[A-Z][.)] ")
_LOOSE = re.compile(r"\(?\b([A-Z])\)?(?=[.,;)}!\n]|$| ?/| \(| or | and )")  # the other half of a hedge, perhaps

_OWN_WORDS = rf"(?!(?i:{WAIT | THEREFORE | BUT}|no\b))[^.\n]{{1,60}}?"  # an option's text, and no new sentence
_ENDORSEMENT = re.compile(  # "B is correct", "(B) neon is the best choice"
    rf"(?<![\w'])\(?(?P<letter>[A-Z])(?:\)?|[.:,)] {_OWN_WORDS}| \([^()\n]{{1,60}}\)) (?:{IS}|seems|fits|[-–—]) "
    rf"(?:{THEREFORE} |clearly )?(?:(?:the|my) (?:{_BEST} ){{0,2}}(?P<noun>answer|option|choice|one)"
    r"|[Cc]orrect|right|best|most (?:likely|plausible|accurate))"
    r"(?=[.,;:!\n]|$| (?:because|since|as|here|to|given|among|based|for th))"
)
_INFERRING = THEREFORE | WAIT
_ONE_OF_SEVERAL = re.compile(r"\b[a-z]\)?,? (?:or|and) (?:option )?$|\bnone of\b")  # "A and B are correct"
_THE_OTHERS = re.compile(r"\bnone of the (?:other|remaining|rest)")
_LEAD_IN = re.compile(rf"{IS}:?\s{{1,3}}(?=\(?[a-z][.)] |\[ ?[a-z] ?\])")  # "The best pet is: C. fish"
_OPENS_A_LIST = re.compile(r"\b(?:not|wrong|incorrect|others?|next)\b|(?:options?|choices?) $")


def _announced(text: str, lower: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """The cue comes first: "the answer is B"."""
    late = max(start, len(text) - MAX_CORRECTED)
    for pattern, first in (
        (commitment.ANSWER, start),
        (_CHOICE, start),
        (commitment.CORRECTION, late),
        (_AFTERTHOUGHT, late),
    ):
        for cue in cues_in(lower, pattern, first):
            pick = options.pick(text, cue.end)
            if not pick and _NO_OPTION.match(lower, cue.end):
                pick = Pick(None, cue.end)
            if not pick or (pick.letter is None and _TEMPLATE.match(text, cue.end)):
                continue
            is_list = lower.startswith("answers", cue.start) and _NEXT_LABEL.match(text, text.find("\n", pick.end))
            yield Candidate(None if is_list else pick.letter, cue.start, pick.end, cue.firmness)


def _boxed(text: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """Two boxes side by side name two options."""
    previous: Pick | None = None
    for cue in cues_in(text, _BOX, start):
        if pick := options.pick(text, cue.end):
            is_second = previous and re.fullmatch(r"[\s},]*(?:and )?", text[previous.end : cue.start])
            differs = previous and previous.letter != pick.letter
            yield Candidate(None if is_second and differs else pick.letter, cue.start, pick.end, Firmness.STATED)
            previous = pick


def _endorsed(text: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    """The letter comes first: "B is the answer"."""
    for found in list(_ENDORSEMENT.finditer(text, start))[-MAX_CUES:]:
        clause = commitment.clause_before(text, found.start())
        if found["letter"] not in options.letters or _THE_OTHERS.search(clause):
            continue
        if found["noun"]:
            firmness = Firmness.STATED
        elif _INFERRING.is_in(commitment.sentence_before(text, found.start())):
            firmness = Firmness.INFERRED
        else:
            firmness = Firmness.PASSING
        yield Candidate(None if _ONE_OF_SEVERAL.search(clause) else found["letter"], *found.span(), firmness)


def _led_up_to(text: str, lower: str, start: int, options: Choices) -> Iterator[Candidate[str]]:
    for cue in cues_in(lower, _LEAD_IN, start):
        pick = options.pick(text, cue.end, by_text=False)
        if not pick or not pick.letter or _NEXT_LABEL.match(text, pick.end):
            continue
        has_text = len(text[cue.end : pick.end].strip("()[]. ")) > 1
        if has_text and not _OPENS_A_LIST.search(commitment.clause_before(text, cue.start)):
            yield Candidate(pick.letter, cue.start, pick.end, Firmness.PASSING)


def _beside(text: str, end: int, options: Choices) -> Iterator[Candidate[str]]:
    """The letters after a statement, for as long as each is offered as well as the one before."""
    for _ in options.letters:
        loose = _LOOSE.search(text, end, end + commitment.MAX_BEFORE)
        if not loose or loose[1] not in options.letters:
            return
        yield Candidate(loose[1], *loose.span(), Firmness.LOOSE)
        if not commitment.is_hedge(text[end : loose.start()], allow_aside=False):
            return
        end = loose.end()


def statements(text: str, options: Choices, start: int = 0) -> list[Candidate[str]]:
    lower = lowered(text)
    found = [
        *_announced(text, lower, start, options),
        *_boxed(text, start, options),
        *_endorsed(text, start, options),
        *_led_up_to(text, lower, start, options),
    ]
    return found + [loose for statement in found for loose in _beside(text, statement.end, options)]


# Find the options that a response puts forward without saying "this is my answer".

MAX_CONCLUSION = 3_000  # characters searched for a mention, from the end
MAX_PREAMBLE = 3  # sentences

_LINE_END = re.compile(r"\n")
_LABELLED_LINE = re.compile(r"^[ -]{0,4}(?:Option )?\(?([A-Za-z])[.):](?: [^\n]*|$)", re.M)
# "A: " opens the reply to "Q: ", whichever option it goes on to choose.
_OPENS_WITH_LETTER = re.compile(r"(?!A: )\(?[A-Za-z][.):,]|[A-Z] (?:[-–—(]|because|since)")
_REVIEW = re.compile(r"(?i)\b(?:wrong|incorrect|others?|the rest)\b")  # "The others do not fit:"
_OPENS_A_REVIEW = re.compile(r"(?i)\b(?:each|options|choices|not|wrong|incorrect|consider|first)\b.{0,40}$")
_LAST_WORD = re.compile(r"(?<=[a-z]{2}[.!] )\(?([A-Z])\)?\.?$")  # "Neon glows. B"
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
    if len(set(labels)) > 1 or not commitment.is_finished(text):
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
        if not found or commitment.speaks_against(found[0]) or _OPENS_A_REVIEW.search(found[0].strip()):
            break
        if options.spoken_in(found[0]) or _REVIEW.search(found[0]):
            break
        end = found.end()
    return "\n" * end + text[end:]


def is_only_a_list(text: str, options: Choices) -> bool:
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    return 1 < len(lines) == len(set(_LABELLED_LINE.findall(text))) and all(map(options.alone, lines))


def _outer_lines(text: str) -> list[Span]:
    """Those of the start and of the conclusion."""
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
    """By a letter: "(B)", "option B", "B. neon"."""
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


# Choose among the statements and the mentions. Start at `parse_letter`.

MAX_CHARS = 24_000  # read, from the start and the end
MAX_QUESTION = 1_500  # characters from the heading of a question to its options
ENDING = 200  # characters that are searched first

_NEW_QUESTION = re.compile(r"\n[ #]{0,8}(?:(?:next )?question|q|problem|human|user) ?\d{0,3} ?[:.]")
_OPTION_LIST = re.compile(r"\n[ -]{0,4}\(?A[.):] ?([^\n]*)\n\s?[ -]{0,4}\(?B[.):] ?([^\n]*)")
_LABELLED = re.compile(r"(?:\\\w+\{|[ (])*[A-Za-z](?:[).:]|[ }]*$)")


def _stated(text: str, options: Choices) -> list[Candidate[str]]:
    """Most responses end on a firm statement, and then nothing before it matters."""
    if len(text) > ENDING:
        found = statements(text, options, len(text) - ENDING)
        claim = commit(text, found)
        if claim and claim.firmness >= (Firmness.FINAL if "final" in text.lower() else Firmness.STATED):
            return found
    return statements(text, options)


def _claim(text: str, options: Choices, *, cut_off: bool = False) -> Claim[str] | None:
    """Weaker kinds of candidate are looked for only while they could still count."""
    if not text.strip():
        return None
    found = _stated(text, options)
    if cut_off:
        found = [each for each in found if each.firmness >= Firmness.STATED or each.firmness is Firmness.LOOSE]
    claim = commit(text, found, cut_off=cut_off)
    if claim and claim.firmness > Firmness.ALONE:
        return claim
    text = without_preamble(text, options)
    if is_only_a_list(text, options):
        return None
    found += by_themselves(text, options, cut_off=cut_off)
    claim = commit(text, found, cut_off=cut_off)
    if claim and claim.firmness > Firmness.CLOSING:
        return claim
    if cut_off:
        return None
    found += by_letter(text, options)
    return commit(text, found) or commit(text, by_text(text, options))


def _answers(text: str, options: Choices, least: Firmness = Firmness.SUPPOSED) -> bool:
    claim = _claim(text, options)
    return claim is not None and claim.firmness >= least and bool(claim.values)


def _start_of_new_question(text: str, options: Choices, heading: int | None) -> int | None:
    """Where the model goes on to a question that it made up: under a heading, or with a list of options."""
    for listed in list(_OPTION_LIST.finditer(text))[:MAX_CUES]:
        line_above = text.rfind("\n", 0, listed.start() - 1) + 1
        is_question = text[line_above : listed.start()].rstrip().endswith("?")
        is_under_heading = heading is not None and 0 <= listed.start() - heading < MAX_QUESTION
        if is_question and text[line_above].isdigit() and _answers(text[:line_above], options, Firmness.PASSING):
            return line_above
        if options.resembles("A", listed[1]) and options.resembles("B", listed[2]):
            if is_under_heading:
                heading = None  # it only restates what was asked
        elif is_under_heading:
            return heading
        elif is_question and heading is None:
            # Without a heading this may be a review of our options, unless an answer came first.
            return line_above if _answers(text[:line_above], options) else None
    return heading if heading is not None and _answers(text[:heading], options) else None


def _own_part(text: str, options: Choices) -> str:
    """The text before any further question."""
    if "\n" not in text:
        return text
    heading = _NEW_QUESTION.search(lowered(text))
    if heading and _answers(text[: heading.start()], options, Firmness.PASSING):
        return text[: heading.start()]
    return text[: _start_of_new_question(text, options, heading.start() if heading else None)]


def _with_lettered_box(text: str, options: Choices) -> str:
    """With an option's letter in the place of its value in the last box, which must be read before its LaTeX goes."""
    boxes = boxes_in(text) if "\\boxed" in text else []
    if not boxes or _LABELLED.match(boxes[-1].content):
        return text
    start, end, content, _ = boxes[-1]
    letter = options.with_value(content)
    return rf"{text[:start]}\boxed{{({letter})}}{text[end:]}" if letter else text


def chosen_letter(text: str, choices: Sequence[str], question: str = "", *, cut_off: bool = False) -> str | None:
    options = Choices(choices)
    if len(question) > 20 or "\n" in question:  # a repeated question says nothing of the answer
        text = text.replace(question, "")
    text = without_markup(_with_lettered_box(shorten(text, MAX_CHARS), options)).strip()
    own = _own_part(text, options)
    claim = _claim(own, options, cut_off=cut_off and own == text)
    return claim.only_value if claim else None


def parse_letter(response: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the response chose, right or not; otherwise None.

    Args:
        response: What the model wrote. Its reasoning is not read.
        choices: The options' texts, from A on.

    >>> parse_letter("Not (A). It must be neon.", ["iron", "neon"])
    'B'
    """
    return chosen_letter(after_thinking(response), choices)
