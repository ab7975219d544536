"""Find the answer that a maths response gives outside a box: after a cue, or in its conclusion."""

import re
from collections.abc import Iterator

from custom_metrics.english import BECAUSE, WRONG, WordList
from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.notation import DRAWING
from custom_metrics.readers import cues
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.commitment import Claim, as_one_text, commit
from custom_metrics.readers.conclusion import conclusion_of, is_bare, named_in
from custom_metrics.readers.question import Question, read_question, terms_in
from custom_metrics.readers.results import Finding, result_in
from custom_metrics.readers.sentences import Prose
from custom_metrics.readers.stance import MAX_ENDING
from custom_metrics.text import Span, without_layout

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
_CALCULATOR = re.compile(r"<<[^<>\n]{1,80}>>")  # GSM8K's <<9*2=18>>
_WORD = r"(?:[a-z][a-z'/-]{2,}|of|[io]n|k[gm]|cm|ft)"  # but not the xy of "2 xy + 3"
_NOUN = re.compile(rf"(?: {_WORD}){{0,4}}(?: \([a-z]{{3}}[a-z' ]{{0,40}}\))?(?= [-+*/×x] | =)", re.I)
_SUM = re.compile(rf"\d(?:{_NOUN.pattern} [-+*/×x] \$?[\d.,%]{{1,20}}){{1,8}}{_NOUN.pattern} =", re.I)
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
    phrase = re.split(rf",? {BECAUSE} ", prose.plain(prose.trimmed(rest)))[0]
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
    """What a response states or concludes. Where it was cut off, only a statement that it finished counts."""
    text = _DECORATION.sub("", DRAWING.sub("", _CALCULATOR.sub("", text[-MAX_ENDING:]))).rstrip(" ")
    text = _SUM.sub(lambda worked: _NOUN.sub("", worked[0]), without_layout(text))  # 7 hens + 14 birds (ducks) =
    if not cut_off:
        text = _COURTESY.sub("", text.rstrip())
    text, tagged = _read_tags(text, problem, cut_off=cut_off)
    return _claim(text, problem, tagged, cut_off=cut_off)
