"""The words that turn up in answers: names of numbers, units and other values."""

import re

from custom_metrics.english import BUT, IF, MAYBE, NOT, PROBABLY, RULED_OUT, WAIT, WRONG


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
SCALES = _SIZES | {f"{word}s": size for word, size in _SIZES.items()}
SCALES |= {
    sign: 10**zeros for signs, zeros in (("百백", 2), ("千천", 3), ("万萬만", 4), ("亿億억", 8)) for sign in signs
}
# Words of scale in other languages, by how they start.
SCALE_ABROAD = (
    r"(?:(?!billiards?\b)(?:m|b|tr)il[lhj]?[iyj]?(?:[oóõö]+[enw]|ó|ão|a+r)|mil(?:l?e|a|liers?)?(?![a-z])(?<!mile)"
    r"|(?:miles de|m(?:io|rd|ln|ld)|tsd|bin)\b|打"
    "|tausend|duizend|tus[ei]n|tysi|tisíc|ezer|tuhat|ribu|juta|nghìn|ngàn|triệu|t[ỷỉ]|elfu|laki|h[uo]nder[td]|cent(?:ain|en|in)"
    "|ciento?s|dutzend|docena|douzaine|dozzin|dúzia|т[ыи]с|хиляд|(?:м|тр)[иі]л+[иіь]?й?[оая][нр]|мл[нр]|сот[ен]|дюжин|χιλιάδ|(?:δισ)?εκατομμ|兆|조"
    "|[أآا]لا?ف|م[یي]?ل[ایي]|هزار|אל[ףפ]|מיליו|मिलियन|हज़?ार|लाख|करोड|अरब|হাজার|লাখ|লক্ষ|কোটি|মিলিয|వేల|లక్ష|కోట|మిలియ"
    "|ஆயிர|லட்ச|கோடி|พัน|หมื่น|แสน|ล้าน)"
)
# Those, and "or", "more", "less", "squared" and "not".
MEANINGFUL_ABROAD = re.compile(
    rf"(?<!\S){SCALE_ABROAD}|以 [上下]|的 [平立] 方|в квадрате|au carré|al cuadrado"
    r"|\b(?:o|ou|oder|или|más|mais|mehr|menos|moins|weniger|больше|меньше|nicht|не)\b"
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
EXTREMES = _names("greatest largest biggest highest maximum maximal max, least smallest lowest minimum minimal min")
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
# Not "at least", nor the minutes of "5 min" and "km per min".
_EXTREME = re.compile(rf"(?<!\bat )(?<![\d}}/] )(?<!\bper )\b(?:{'|'.join(EXTREMES)})\b")


def extremes_in(text: str) -> frozenset[str]:
    return frozenset(EXTREMES[word] for word in _EXTREME.findall(text.replace("m a x", "max").replace("m i n", "min")))
