"""The English that turns up in answers, and the words in which a response doubts, denies or corrects itself."""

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
WRONG = WordList("wrong, incorrect, mistaken, not correct, not right, a mistake, an error")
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
    "i made a mistake, i made an error, i have made a mistake, i was wrong, scratch that, i take that back"
)
STANDING_BY = WordList("now right, now correct, still holds, stands, is right, is correct, same answer")

# What ends the reach of a doubt: in "it may rain, but the answer is B", B is not in doubt.
THEREFORE = WordList("so, therefore, thus, hence, consequently, overall, in conclusion, in summary, in short")
BUT = WordList("but, however")


# Names of numbers, units and other values.


def _names(table: str) -> dict[str, str]:
    """Map each spelling in a comma-separated group to the group's first."""
    return {word: group.split()[0] for group in table.split(",") for word in group.split()}


def _metric(table: str) -> dict[str, str]:
    """Each unit with each prefix: kJ, kilojoule and kilojoules."""
    found = {}
    for symbol, *names in map(str.split, table.split(",")):
        for short, long in _PREFIXES.items():
            found[short + symbol] = short + symbol
            found |= {long + name + plural: short + symbol for name in names for plural in ("", "s")}
    return found


_PREFIXES = {"": "", "T": "tera", "G": "giga", "M": "mega", "k": "kilo", "d": "deci", "c": "centi", "m": "milli"}
_PREFIXES |= {"u": "micro", "n": "nano", "p": "pico"}
# The case of a symbol matters. Names are in lower case.
UNITS = _metric(
    "m meter metre, g gram, s second, L liter litre, J joule, W watt, V volt, A amp ampere, N newton, Pa pascal,"
    "Hz hertz, eV electronvolt, ohm ohm, F farad, H henry, T tesla, C coulomb, K kelvin, mol mole, cal calorie,"
    "pc parsec, Wh, bar bar, B byte, b bit, yr"
)
# Outside \text, other symbols are products of variables, as kT is.
PLAIN_UNITS = _names(
    "m, cm, mm, km, dm, nm, um micron microns, inch in inches, ft foot feet, yd yard yards, mi mile miles, g, mg, kg,"
    "lb lbs pound pounds, oz ounce ounces, L l, mL ml, gal gallon gallons, s sec, min mins minute minutes,"
    "h hr hrs hour hours, day days, week weeks, month months, yr year years, rad radian radians,"
    "° deg degree degrees, dollar dollars usd, cent cents, euro euros, yen yuan, rs inr rupee rupees,"
    "% percent pct, angstrom angstroms,"
    "Hz, kHz, MHz, GHz, eV, keV, MeV, GeV, kJ, kW, kPa, MPa, mol, atm, erg ergs, mph, kph kmph"
)
UNITS |= PLAIN_UNITS | _names("M, mM, uM, nM, cc, Nm")
del UNITS["b"], UNITS["B"], UNITS["pm"]  # more often a letter or a time
POWERS = {"square": "2", "sq": "2", "squared": "2", "cubic": "3", "cu": "3", "cubed": "3"}
_SIZES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
_SIZES |= {"billion": 10**9, "trillion": 10**12}
SCALES = (
    _SIZES | {f"{word}s": size for word, size in _SIZES.items()} | {"百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = {word: n for n, word in enumerate(_SMALL.split())}
NUMBERS |= {
    tens + ending: 20 + 10 * n + ones
    for n, tens in enumerate(_TENS.split())
    for ones, ending in enumerate(["", *(f"-{word}" for word in _SMALL.split()[1:10])])
}

_ORDINAL_STEMS = [*"six seven eigh nin eleven twelf million".split(), *_SMALL.split()[13:]]
_ORDINAL_STEMS += [tens[:-1] + "ie" for tens in _TENS.split()]
_PARTS = [f"{stem}th" for stem in _ORDINAL_STEMS] + "third quarter fourth fifth tenth hundredth thousandth".split()
ARITHMETIC = (
    "plus minus negative twice thrice double doubled triple tripled half halves halved root factorial reciprocal "
    "inverse opposite negated repeating recurring tens gross score permille mil bn quadrillion"
).split() + [*_PARTS, *(f"{part}s" for part in _PARTS)]
_BOUNDS = "than less more fewer greater least most over under above below between up beyond higher lower onwards etc"
_BOUNDS += " exceed exceeds divides"
# Beside a number these change what is claimed, so they are never dropped as a unit or a label.
MEANINGFUL = frozenset(
    [
        *(NOT | WRONG | RULED_OUT | MAYBE | PROBABLY | IF | BUT | WAIT).phrases,
        *"no except excluding when impossible is are was were be".split(),
        *ARITHMETIC,
        *_BOUNDS.split(),
    ]
)
# Beside a variable or its range, these leave only some of its values.
NARROWING = frozenset("odd even prime primes composite perfect large small starting".split())
# Beside a number these are ignored, unless the other answer has another of them.
SENSES = _names(
    "increase increases increased increasing rise gain profit growth, decrease decreases decreased decreasing "
    "fall drop loss reduction decline, left, right, north, south, east, west, clockwise, "
    "counterclockwise anticlockwise, upward upwards, down downward downwards, before earlier, after later"
)
FILLERS = frozenset(
    "the an so thus hence therefore only just exactly "
    "about approximately approx roughly either both option choice".split()
)
# Short runs of letters are otherwise products of variables.
SHORT = frozenset(
    "yes no odd not the all for any is are of am pm cm mm km kg ft yd lb lbs oz mph min sec hr hrs "
    "deg rad sq per day men set dne mod rs usd inr".split()
)
PHRASES = {
    phrase: meaning
    for meaning, phrases in {
        "empty": "no solution,no solutions,no real solution,no real solutions,no real roots,none,empty set,empty",
        "reals": "all real numbers,all reals,any real number,real numbers,every real number",
        "does not exist": "dne,doesn't exist,does not exist",
    }.items()
    for phrase in phrases.split(",")
}
