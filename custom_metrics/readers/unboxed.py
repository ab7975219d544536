"""Find the answers that a maths response gives outside a box: after a cue, or in its conclusion."""

import re
from collections.abc import Iterator

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.notation import DRAWING
from custom_metrics.readers import cues
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.commitment import Claim, commit
from custom_metrics.readers.conclusions import conclusion_of, is_bare, named_in
from custom_metrics.readers.question import Question, read_question, terms_in
from custom_metrics.readers.results import Result, result_in
from custom_metrics.readers.sentences import Prose
from custom_metrics.text import Span, lowered
from custom_metrics.vocabulary import WRONG, WordList

MAX_ENDING = 6_000  # characters that are read, from the end
MAX_STATEMENTS = 6  # from the end
MAX_SECTION = 600  # characters from the heading "Final answer" to the conclusion under it

# "The answer is correct" gives none.
ASSESSING = WRONG | WordList("correct, right, valid, consistent, reasonable, unique, unknown, unclear, same, follows")

_TAG = re.compile(r"<(answer|solution|final_answer)>")
_GSM8K = re.compile(r"#### (?![*\s]*(?:[a-z]{3}|\d+\. \w))")  # but not a heading
_LABEL = re.compile(r"\(([A-Z])\)|([A-Z])[.)] ")


def _announced(prose: Prose, rest: Span, question: Question) -> Result | None:
    """What follows a cue, to the end of its sentence."""
    label = _LABEL.match(prose.text, rest.start)
    if label and (label[1] or label[2]) in question.demands.options:
        return Result(prose.plain(rest), rest, rest, True)
    if named := named_in(prose, rest, question):
        return named
    if prose.formulas(rest):
        return result_in(prose, rest, question, is_announced=True)
    phrase = re.split(r",? (?:because|since|as|which) ", prose.plain(prose.trimmed(rest)))[0]
    is_short = len(phrase.split()) <= 2 or not prose.words(rest)
    if phrase.lower() in words.PHRASES or (phrase and is_short and not ASSESSING.is_in(phrase)):
        return Result(phrase, rest, rest, True)
    return None


def _with_rival(prose: Prose, result: Result, start: int, firmness: Firmness) -> Iterator[Candidate[str]]:
    """The candidate, and the formula after it, which may be the other half of a hedge."""
    yield Candidate(result.value or None, start, result.span.end, firmness)
    for rival in prose.formulas(Span(result.span.end, min(len(prose.text), result.span.end + 60)))[:1]:
        units = {words.UNITS.get(term) for term in terms_in(prose.outline[result.span.start : rival.end + 12])}
        if len(units - {None}) < 2:  # "90 minutes, or 1.5 hours" is no hedge
            yield Candidate(prose.plain(rival), *rival, Firmness.LOOSE)


def _cues(prose: Prose) -> list[cues.Cue]:
    found = [cue._replace(firmness=Firmness.FINAL) for cue in cues.cues_in(prose.outline, _GSM8K)]
    found += [*cues.cues_in(prose.outline, cues.ANSWER), *cues.cues_in(prose.outline, cues.CORRECTION)]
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
            only_describes = not is_last and cue.of(prose.outline).endswith("is") and not prose.formulas(rest)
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


def _in_tag(text: str, *, cut_off: bool) -> str | None:
    """What the last answer tag holds. A stop string may have removed its closer, and a cut-off leaves nothing."""
    lower = lowered(text)
    if not (tags := list(_TAG.finditer(lower))):
        return None
    end = lower.find(f"</{tags[-1][1]}>", tags[-1].end())
    if end >= 0:
        return text[tags[-1].end() : end]
    return "" if cut_off else text[tags[-1].end() :]


def unboxed_claim(text: str, problem: str, *, cut_off: bool = False) -> Claim[str] | None:
    """Where a response was cut off, only a statement that it finished counts."""
    text = DRAWING.sub("", text[-MAX_ENDING:])
    if (tagged := _in_tag(text, cut_off=cut_off)) is not None:
        text, cut_off = f"Final answer\n{tagged.strip()}", False
    prose, question = Prose(text), read_question(Demands(problem))
    found = list(_statements(prose, question, cut_off=cut_off))
    if not cut_off:
        found += list(_concluded(prose, question, found))
    return commit(prose.text, found, cut_off=cut_off)
