"""Find the result with which a maths response concludes, where it announces none."""

import re
from typing import NamedTuple

from custom_metrics.english import CHECKING, THEREFORE, WordList
from custom_metrics.readers.candidates import Firmness
from custom_metrics.readers.question import Question, numbers_in, stands_in, terms_in
from custom_metrics.readers.results import Finding, is_about, is_new, result_in, was_just_worked_out
from custom_metrics.readers.sentences import MAX_SENTENCE, Prose
from custom_metrics.readers.stance import is_finished
from custom_metrics.text import Span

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
    echoes_the_question = result.is_pointed and stands_in(said, terms_in(question.asked))
    is_quoted = stands_in(said, question.terms) and not echoes_the_question
    is_result = is_about(prose, result.clause, question) or was_just_worked_out(prose, result.span, result.clause)
    return is_quoted or not is_result


def _last_result(prose: Prose, sentences: list[Span], question: Question) -> Conclusion | None:
    """The result before any closing remarks. None after a plan, a question or a new number."""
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
        closes = result.is_pointed or len(sentences) == 1 or was_just_worked_out(prose, result.span, sentence)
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
