"""The words in which a response doubts, denies or corrects itself."""

import re
from functools import cached_property


class WordList:
    """Synonyms in lower case. In an f-string, it is a pattern for any one of them."""

    def __init__(self, listed: str) -> None:
        self.phrases = listed.split(", ")

    def __or__(self, other: "WordList") -> "WordList":
        return WordList(", ".join(self.phrases + other.phrases))

    def __str__(self) -> str:
        longest_first = sorted(self.phrases, key=len, reverse=True)
        return rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(str(self))

    def is_in(self, text: str) -> bool:
        return bool(self.pattern.search(text.lower()))


# Doubt
MAYBE = WordList("maybe, perhaps, possibly, alternatively")
PROBABLY = WordList("probably, likely, most likely")  # which still commits to an answer
MIGHT = WordList("might, may, could")
IF = WordList("if, whether, unless, suppose, assume, otherwise, had the, had it, had we")
HEARSAY = WordList("says, claims, thinks, you said, you say, you think, they say, first thought, i thought")
ANOTHER = WordList("other, second, next, original, previous, earlier, initial, common, tempting, naive")
GIVING_UP = WordList("cannot, can not, can't, unable, not sure, unsure, don't know, do not know, none of, impossible")

# Denial
NOT = WordList("not, never, neither, nor, cannot, can't, isn't, aren't, wasn't, doesn't, don't, won't, wouldn't")
OTHER_THAN = WordList("rather than, instead of, other than, anything but, different from, no longer, unlikely to be")
DISBELIEF = WordList("i doubt, it is false that, it is not true that")
WRONG = WordList("wrong, incorrect, mistaken, erroneous, not correct, not right, a mistake, an error")
SLIP = WordList("mistake, error, slip, typo, misprint, blunder, oversight, miscalculation, trap")
RULED_OUT = WordList(
    "false, invalid, unlikely, fails, rule out, rules out, ruled out, eliminate, eliminated, reject, rejected, "
    "exclude, excluded, extraneous, unlike, rather than"
)

# Correction
WAIT = WordList("wait, actually, correction, sorry, oops, hmm, on reflection, on second thought, on second thoughts")
RETHINKING = WordList("however, instead, rather, mistake, error, wrong, change, changing, switch, switching")
CHECKING = WordList(
    "check, checking, recheck, verify, verifying, verification, reread, re-read, reconsider, rethink, recalculate, "
    "re-examine, re-evaluate, revisit, revise, review"
)
RETRACTING = WordList(
    "i made a mistake, i made an error, i have made a mistake, i was wrong, scratch that, i take that back, "
    "i miscalculated, i miscounted, ignore that, ignore this, disregard that"
)
STANDING_BY = WordList("now right, now correct, still holds, stands, is right, is correct, same answer")

# What ends the reach of a doubt: in "it may rain, but the answer is B", B is not in doubt.
THEREFORE = WordList("so, therefore, thus, hence, consequently, overall, in conclusion, in summary, in short")
BUT = WordList("but, however")
BECAUSE = WordList("because, since, as, which")  # a reason or an aside follows
