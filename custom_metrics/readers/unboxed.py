"""Find the answer that a maths response gives outside a box: after a cue, or in its conclusion."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from custom_metrics.maths import words
from custom_metrics.maths.demands import DRAWING, Demands
from custom_metrics.maths.words import CHECKING, THEREFORE, WRONG, WordList
from custom_metrics.readers import commitment
from custom_metrics.readers.commitment import Candidate, Claim, Firmness, as_one_text, commit, is_finished
from custom_metrics.readers.sentences import (
    MAX_SENTENCE,
    Finding,
    Prose,
    Question,
    is_about,
    is_new,
    numbers_in,
    read_question,
    result_in,
    terms_in,
)
from custom_metrics.text import Span, without_layout

MAX_SENTENCES = 12  # that are searched, from the end
MAX_BARE = 160  # characters of a line that is only an answer

# A sentence with one of these is a step on the way.
PLANNING = WordList("so far, let, let's, we need, i need, we still, i still, going to, remains to, we will, i will")
_STEP = re.compile(rf"(?:first|next|now|to begin|to start|step \d)\b|.*{PLANNING}(?! me know)")
_REMARK = re.compile(r"\([a-z]+ [a-z]+ |note\b")
_CHECK = re.compile(
    rf"{CHECKING}|\bconfirm|\bverified|\bchecked|\b(?:is|are) (?:a |indeed )?correct|\bworks\b|\bmatches\b|[✓✔]"
    r"|\bexplanation: \d"  # of an answer that came first
)
_CHECKS_THE_ANSWER = re.compile(rf"{CHECKING} \w+ answer")
_CONCLUDES = re.compile(rf"{THEREFORE}|\b(?:finally|altogether|together|in total|conclusion)\b|因此|所以")
_OPTION = re.compile(r"(?<![\w)])(?:\([A-Z]\)|(?<=ption )[A-Z]|(?<=hoice )[A-Z]|(?<=is )[A-Z])(?=[.*]*$)")


class Conclusion(NamedTuple):
    result: Finding
    firmness: Firmness


def is_bare(prose: Prose, span: Span) -> bool:
    """Whether this is only an answer, such as `3/4`, `12 square feet` or `Paris`."""
    if span.end - span.start > MAX_BARE:
        return False
    found, formulas = prose.words(span), prose.formulas(span)
    if not formulas:
        return len(found) <= 1
    return len(formulas) == 1 and len(found) <= 2 and all(word.start() >= formulas[0].end for word in found)


def named_in(prose: Prose, sentence: Span, question: Question) -> Finding | None:
    """An option's letter at the end of a sentence, or the one word in it that the question offers."""
    letter = _OPTION.search(prose.text, *sentence)
    if letter and letter[0].strip("()") in question.demands.options:
        return Finding(letter[0], Span(*letter.span()), sentence, True)
    found = re.finditer("[A-Za-z]+", sentence.of(prose.text))
    named = {word[0].lower(): word for word in found if word[0].lower() in question.offered}
    if len(named) != 1:
        return None
    [(name, word)] = named.items()
    return Finding(
        rf"\text{{{name}}}", Span(sentence.start + word.start(), sentence.start + word.end()), sentence, False
    )


def _restates(prose: Prose, result: Finding, question: Question) -> bool:
    """Whether a clause only repeats a number of the problem, with the words that it has there."""
    value = result.value.partition(" \\text")[0].rpartition("=")[2].strip(" \\$%")
    is_worked_out = "=" in result.span.of(prose.text).strip("=") and "=" not in result.value
    is_shown = re.fullmatch(r"[\d,.]+", value) or question.demands.notation.has(value)
    said = terms_in(result.clause.of(prose.text))
    numbers = numbers_in(value)
    beside = {term for term in said if term.isalpha()}
    if is_worked_out or not is_shown or not numbers or not all(question.gives(each, beside) for each in numbers):
        return False
    is_quoted = f" {' '.join(said)} " in f" {' '.join(question.terms)} "
    return is_quoted or not is_about(prose, result.clause, question)


def _was_just_worked_out(prose: Prose, result: Finding, previous: Span, question: Question) -> bool:
    """As in "14 * 3 = 42. Mia pays 42 for the cups."."""
    before = result_in(prose, previous, question)
    return before is not None and before.is_pointed and numbers_in(before.value) == numbers_in(result.value)


def _last_result(prose: Prose, sentences: list[Span], question: Question) -> Conclusion | None:
    """Closing remarks are passed over. A plan, a question, a new number or half a sentence shows further work."""
    sentences = [each for each in sentences if not _REMARK.match(prose.outline, each.start)]
    for sentence in reversed(sentences):
        is_last = sentence == sentences[-1]
        is_step = _STEP.match(prose.outline, *sentence)
        result = named_in(prose, sentence, question) or result_in(prose, sentence, question)
        if not result or _restates(prose, result, question):
            goes_further = not result and any(is_new(prose, each, question) for each in prose.formulas(sentence))
            breaks_off = is_last and not is_finished(sentence.of(prose.text))
            if is_step or goes_further or breaks_off:
                return None
            continue
        is_asked = is_about(prose, result.clause, question)
        ends_the_work = is_last and is_asked and result.is_pointed
        if sentence.of(prose.outline).endswith("?") or (is_step and not ends_the_work):
            return None
        if is_asked or _CONCLUDES.search(prose.outline, *sentence):
            return Conclusion(result, Firmness.INFERRED if result.is_pointed else Firmness.CLOSING)
        if not is_last:
            return None
        closes = (
            result.is_pointed or len(sentences) == 1 or _was_just_worked_out(prose, result, sentences[-2], question)
        )
        return Conclusion(result, Firmness.CLOSING) if closes else None
    return None


def _alone(prose: Prose, sentences: list[Span]) -> Finding | None:
    """A last line or sentence that is only a value. A word counts only if it is the whole response."""
    last = sentences[-1]
    line = last.of(prose.text)
    numbers_a_step = re.fullmatch(r"\d\d?\.", line) and f"\n{int(line[:-1]) - 1}. " in f"\n{prose.text}"
    if not is_bare(prose, last) or "=" in line or line.endswith("?") or numbers_a_step:
        return None
    if len(sentences) > 1 and (line.startswith(("- ", "* ")) or (prose.words(last) and not prose.formulas(last))):
        return None
    value = prose.trimmed(last)
    return Finding(prose.plain(value), value, last, True)


def _despite_a_check(
    prose: Prose, sentences: list[Span], check: int, found: Conclusion, question: Question
) -> Conclusion | None:
    """`found` comes after the start of a check, and may be only a number in it."""
    last = sentences[-1]
    follows_the_check = found.result.span.start >= last.start and not _CHECK.search(prose.outline, *last)
    checks_the_answer = _CHECKS_THE_ANSWER.search(prose.outline, *found.result.clause)
    if is_about(prose, found.result.clause, question) and not checks_the_answer:
        return found
    if follows_the_check and _CONCLUDES.search(prose.outline, *last):
        return found
    if checked := _checked(prose, sentences[:check], question):
        return checked
    opens_paragraph = re.search(r"\n *\n[ *]*$", prose.outline[: last.start][-16:]) and len(prose.words(last)) > 2
    return found if follows_the_check and opens_paragraph else None


def _checked(prose: Prose, before_the_check: list[Span], question: Question) -> Conclusion | None:
    found = _last_result(prose, before_the_check, question)
    return found if found and found.firmness is Firmness.INFERRED else None


def conclusion_of(prose: Prose, question: Question) -> Conclusion | None:
    """The last result, unless it is a number in a check, and then the one that is being checked."""
    sentences = prose.sentences()[-MAX_SENTENCES:]
    if not sentences or len(sentences[-1].of(prose.text)) > MAX_SENTENCE:
        return None
    if alone := _alone(prose, sentences):
        return Conclusion(alone, Firmness.ALONE)
    found = _last_result(prose, sentences, question)
    check = next((at for at, sentence in enumerate(sentences) if _CHECK.search(prose.outline, *sentence)), None)
    if check is None:
        return found
    if not found:
        return _checked(prose, sentences[:check], question)
    if found.result.span.end <= sentences[check].start:
        return found
    return _despite_a_check(prose, sentences, check, found, question)


# Answers after a cue, and the choice between them and the conclusion. Start at `unboxed_claim`.

MAX_ENDING = 6_000  # characters that are read, from the end
MAX_STATEMENTS = 6  # from the end
MAX_TAGS = 2  # from the end, which is enough to see a hedge
MAX_SECTION = 600  # characters from the heading "Final answer" to the conclusion under it

TAG_MARK = "\ue000"  # of private use, and stands for an answer tag

# "The answer is correct" gives none.
ASSESSING = WRONG | WordList("correct, right, valid, consistent, reasonable, unique, unknown, unclear, same, follows")

_TAG = r"(?is)<(%s)>(?! tags?\b)(?P<inside>(?:(?!<\1>).)*?)(?:(?P<closer></\1>)|\Z)"
_ANSWER_TAG = re.compile(_TAG % "answer|final_answer")
_SOLUTION_TAG = re.compile(_TAG % "solution")
_DECORATION = re.compile(  # emoji, the end of a proof, and a rule
    rf"[\U0001F300-\U0001FAFF✅✨⭐\ufe0f∎■{TAG_MARK}]|\$\\blacksquare\$|\\(?:blacksquare|qed)\b|^[-*_]{{3,}}[ \r]*$",
    re.M,
)
# GSM8K's "<<9*2=18>>", and the label in "5 (shirts) * 3"
_IN_A_SUM = re.compile(r"<<[^<>\n]{1,80}>>|(?<=\d) {1,4}\([a-z]{3}[a-z' ]{0,40}\)(?= {1,4}[-+*/×=] )")
_COURTESY = re.compile(
    r"(?:(?<=[.!] )|(?<=\n))(?:Would you like|Do you want|Let me know|Feel free|I hope)[^\n]{0,200}\Z"
)
_GSM8K = re.compile(r"####(?!#) ?(?![*\s]*(?:[a-z]{3}|\d+\. \w))")  # but not a heading
_LABEL = re.compile(r"\(([A-Z])\)|([A-Z])[.)] ")


def _announced(prose: Prose, rest: Span, question: Question) -> Finding | None:
    """What follows a cue, to the end of its sentence."""
    label = _LABEL.match(prose.text, rest.start)
    if label and (label[1] or label[2]) in question.demands.options:
        return Finding(prose.plain(rest), rest, rest, True)
    if named := named_in(prose, rest, question):
        return named
    if prose.formulas(rest):
        return result_in(prose, rest, question, is_announced=True)
    phrase = re.split(r",? (?:because|since|as|which) ", prose.plain(prose.trimmed(rest)))[0]
    is_short = len(phrase.split()) <= 2 or not prose.words(rest)
    if phrase.lower() in words.PHRASES or (phrase and is_short and not ASSESSING.is_in(phrase)):
        return Finding(phrase, rest, rest, True)
    return None


def _with_lines_below(prose: Prose, result: Finding, line: Span) -> Finding:
    """Under a heading, formulas on consecutive lines are one list: "x = 2", and below it "x = 3"."""
    for below in prose.sentences(line.end, line.end + MAX_SECTION):
        if prose.text.count("\n", line.end, below.start) != 1 or prose.words(below) or not prose.formulas(below):
            break
        value = f"{result.value}, {prose.plain(prose.trimmed(below))}"
        line = below
        result = result._replace(value=value, span=Span(result.span.start, below.end))
    return result


def _with_rival(prose: Prose, result: Finding, start: int, firmness: Firmness) -> Iterator[Candidate[str]]:
    """The candidate, and the formula after it, which may be the other half of a hedge."""
    yield Candidate(result.value or None, start, result.span.end, firmness)
    for rival in prose.formulas(Span(result.span.end, min(len(prose.text), result.span.end + 60)))[:1]:
        units = {words.UNITS.get(term) for term in terms_in(prose.outline[result.span.start : rival.end + 12])}
        if len(units - {None}) < 2:  # "90 minutes, or 1.5 hours" is no hedge
            yield Candidate(prose.plain(rival), *rival, Firmness.LOOSE)


def _cues(prose: Prose) -> list[commitment.Cue]:
    found = [cue._replace(firmness=Firmness.FINAL) for cue in commitment.cues_in(prose.outline, _GSM8K)]
    found += [
        *commitment.cues_in(prose.outline, commitment.ANSWER),
        *commitment.cues_in(prose.outline, commitment.CORRECTION),
    ]
    return sorted(found)[-MAX_STATEMENTS:]


def _statements(prose: Prose, question: Question, *, cut_off: bool) -> Iterator[Candidate[str]]:
    whole = prose.text.rstrip()
    for cue in _cues(prose):
        if not (rest := prose.rest_of_sentence(cue.end)):
            continue
        is_last = not prose.outline[rest.end :].strip()
        is_heading = "\n" in prose.outline[cue.end : rest.start] and not cue.of(prose.outline).endswith("is")
        if cut_off and is_last and not whole.endswith(("$", "$.", "\\]", "\\)", "\\).")):
            yield Candidate(None, cue.start, rest.end, cue.firmness)  # "12" may be the start of "12.5"
        elif is_heading and not is_last and not is_bare(prose, rest):
            continue  # a section follows, and its conclusion is what counts
        elif result := _announced(prose, rest, question):
            if is_heading:
                result = _with_lines_below(prose, result, rest)
            is_value = prose.formulas(rest) or result.value.lower() in {*words.NUMBERS, *words.PHRASES}
            only_describes = cue.of(prose.outline).endswith("is") and not is_value
            firmness = Firmness.INFERRED if only_describes else cue.firmness  # "the answer is an integer"
            yield from _with_rival(prose, result, cue.start, firmness)


def _concluded(prose: Prose, question: Question, stated: list[Candidate[str]]) -> Iterator[Candidate[str]]:
    if not (found := conclusion_of(prose, question)):
        return
    result, firmness = found
    statements = [each for each in stated if each.firmness is not Firmness.LOOSE]
    if any(each.start <= result.clause.end and result.clause.start <= each.end for each in statements):
        return
    heading = prose.outline.rfind("final answer", max(0, result.span.start - MAX_SECTION), result.span.start)
    if heading >= 0 and result.is_pointed and all(each.start < heading for each in statements):
        firmness = Firmness.FINAL
    start = result.clause.start if firmness is Firmness.CLOSING else result.span.start
    yield from _with_rival(prose, result, start, firmness)


def _read_tags(text: str, problem: str, *, cut_off: bool) -> tuple[str, list[str | None]]:
    """The text with a mark for each of the last answer tags, and what each holds. A stop string may cut a closer."""
    values: list[str | None] = []
    pattern = _ANSWER_TAG if _ANSWER_TAG.search(text) else _SOLUTION_TAG
    for tag in reversed(list(pattern.finditer(text))[-MAX_TAGS:]):
        is_cut = cut_off and not tag["closer"]
        claim = None if is_cut else _claim(f"Final answer\n{tag['inside'].strip()}", problem, [], cut_off=False)
        values.insert(0, as_one_text(claim))
        text = text[: tag.start()] + TAG_MARK + text[tag.end() :]
    return text, values


def _claim(text: str, problem: str, tagged: list[str | None], *, cut_off: bool) -> Claim[str] | None:
    prose, question = Prose(text), read_question(Demands(problem))
    found = [each for each in _statements(prose, question, cut_off=cut_off) if TAG_MARK not in (each.value or "")]
    if tagged:
        marks = list(re.finditer(TAG_MARK, prose.text))
        found = [each for each in found if each.start > marks[0].start()]  # what stands before a tag is working
        found += [Candidate(value, *mark.span(), Firmness.STATED) for value, mark in zip(tagged, marks, strict=True)]
    elif not cut_off:
        found += list(_concluded(prose, question, found))
    return commit(prose.text, found, cut_off=cut_off)


def unboxed_claim(text: str, problem: str, *, cut_off: bool = False) -> Claim[str] | None:
    """Where a response was cut off, only a statement that it finished counts."""
    text = _DECORATION.sub("", DRAWING.sub("", _IN_A_SUM.sub("", text[-MAX_ENDING:]))).rstrip(" ")
    if not cut_off:
        text = _COURTESY.sub("", without_layout(text).rstrip())
    text, tagged = _read_tags(text, problem, cut_off=cut_off)
    return _claim(text, problem, tagged, cut_off=cut_off)
