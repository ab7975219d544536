"""Decide which of a reader's candidates the response commits to. Every reader ends here.

1. A candidate that is denied, or only quoted, is dropped. One that is only supposed loses its firmness.
2. Candidates joined by "or" form one claim, as do two boxes with a doubt between them.
3. A later claim replaces an earlier one that is no firmer. A weaker one must follow a change of mind, or conclude.
4. The claim that stands is void if the response goes on to take it back, or breaks off while checking it.

A list is one candidate, and its reader says what it means: "2, 3" is a maths answer, and "B, C" is no single letter.
The gold answer plays no part, so a response makes one claim whatever it is compared with.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic

from custom_metrics.english import GIVING_UP, THEREFORE
from custom_metrics.readers import stance
from custom_metrics.readers.candidates import Candidate, Firmness, V

OR = r" \text{ or } "
MAX_PHRASE = 100  # characters of a response that needs no full stop to be finished


@dataclass(frozen=True, slots=True)
class Claim(Generic[V]):
    """What a response claims. `values` has several in a hedge, none once taken back, and None for "none of these"."""

    values: tuple[V | None, ...]
    start: int
    end: int
    firmness: Firmness

    @property
    def only_value(self) -> V | None:
        return self.values[0] if len(set(self.values)) == 1 else None


def _as_meant(text: str, candidate: Candidate[V]) -> Candidate[V] | None:
    firmness = candidate.firmness
    if firmness.is_a_mention:
        clause = text[candidate.start : candidate.end]
        is_supposed = stance.SUPPOSED.search(stance.clause_before(text, candidate.end))
        return None if is_supposed or stance.speaks_against(clause) else candidate
    before = stance.clause_before(text, candidate.start)
    after = stance.words_after(text, candidate.end)
    if stance.is_denied(before, after):
        return None
    if firmness in (Firmness.LOOSE, Firmness.BOXED):
        return candidate
    if not firmness.is_final and stance.QUOTED.search(before):
        return None
    if stance.OF_ANOTHER.search(before) or (not firmness.is_final and stance.SUPPOSED.search(before)):
        return replace(candidate, firmness=Firmness.SUPPOSED) if firmness >= Firmness.STATED else None
    statement = text[candidate.start : candidate.end]
    if firmness is Firmness.STATED and stance.is_counterfactual(statement, after):
        return replace(candidate, firmness=Firmness.SUPPOSED)
    if firmness is Firmness.STATED and stance.is_conditional(before, statement):
        return replace(candidate, firmness=Firmness.SUPPOSED if "assuming" in before else Firmness.INFERRED)
    return candidate


def _joined(first: Claim[V], second: Claim[V]) -> Claim[V]:
    return Claim(
        first.values + second.values, first.start, max(first.end, second.end), max(first.firmness, second.firmness)
    )


def _are_alternatives(text: str, first: Claim[V], second: Claim[V]) -> bool:
    is_loose = Firmness.LOOSE in (first.firmness, second.firmness)
    return stance.is_hedge(text[first.end : second.start], allow_aside=not is_loose)


def _is_inside(first: Claim[V], second: Claim[V]) -> bool:
    r"""Whether the second claim is part of the first, as the box is in "Final Answer: \boxed{B}"."""
    return second.start < first.end and (None in first.values or second.only_value in first.values)


def _claims(text: str, candidates: Iterable[Candidate[V]]) -> Iterator[Claim[V]]:
    claims: list[Claim[V]] = []
    for found in sorted(candidates, key=lambda candidate: candidate.start):
        if not (candidate := _as_meant(text, found)):
            continue
        claim = Claim((candidate.value,), candidate.start, candidate.end, candidate.firmness)
        if claims and (_is_inside(claims[-1], claim) or _are_alternatives(text, claims[-1], claim)):
            claim = _joined(claims.pop(), claim)
        claims.append(claim)
    return (claim for claim in claims if claim.firmness > Firmness.LOOSE)


def _both_stand(text: str, old: Claim[V], new: Claim[V]) -> bool:
    if old.firmness is new.firmness is Firmness.BOXED:
        return stance.leaves_both_open(text[old.end : new.start], stance.words_after(text, new.end))
    return old.firmness is new.firmness and new.firmness.is_tentative


def _replaces(text: str, new: Claim[V], old: Claim[V]) -> bool:
    """A weaker statement after a firm one is an aside, unless the response has changed its mind in between."""
    if new.firmness.is_final or new.firmness >= old.firmness:
        return True
    if new.firmness < Firmness.INFERRED:
        return False
    concludes = THEREFORE.pattern.match(stance.sentence_before(text, new.start).lstrip())
    if concludes and new.firmness is Firmness.STATED and old.firmness is Firmness.FINAL:
        return True
    return stance.changes_mind(text[old.end : new.end], old.only_value)


def _is_void(text: str, claim: Claim[V], *, cut_off: bool) -> bool:
    if stance.takes_back(stance.words_after(text, claim.end)):
        return True
    if not claim.firmness.is_final and stance.breaks_off_a_check(text[claim.end :], cut_off=cut_off):
        return True
    if claim.firmness >= Firmness.PASSING:
        return False
    ending = text[max(claim.end, len(text) - stance.MAX_AFTER) :]
    is_one_phrase = len(text.strip()) < MAX_PHRASE and "\n" not in text.strip() and not ending.strip()
    return GIVING_UP.is_in(ending) or not (stance.is_finished(text) or is_one_phrase)


def commit(text: str, candidates: Iterable[Candidate[V]], *, cut_off: bool = False) -> Claim[V] | None:
    """The claim that stands at the end. None if no candidate is put forward as an answer."""
    standing = None
    for claim in _claims(text, candidates):
        if standing and _both_stand(text, standing, claim):
            standing = _joined(standing, claim)
        elif not standing or _replaces(text, claim, standing):
            standing = claim
    if standing and _is_void(text, standing, cut_off=cut_off):
        return replace(standing, values=())
    return standing


def as_one_text(claim: Claim[str] | None) -> str | None:
    """For maths, where the sides of a hedge are joined by "or", since they may list solutions."""
    if not claim or None in claim.values:
        return None
    return OR.join(dict.fromkeys(filter(None, claim.values))) or None
