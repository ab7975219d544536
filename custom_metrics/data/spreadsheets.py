"""Refuse maths golds that a spreadsheet has rewritten, on which right answers would count as wrong."""

import re

from custom_metrics.messages import UsageError

MIN_COMMAS = 0.1  # of the golds, where some others are formulas

_MONTH = "(?:jan|ene|f[eé][bv]|m[aä]r|a[bpv]r|ma[iy]|jui?[nl]|aug|a[go][oû]|se[pt]|o[ckut]t|nov|d[eéi][cz])[a-z]?"
_DATE = re.compile(
    rf"\d\d?(?:-|\. ?){_MONTH}\.?(?:-\d+)?|{_MONTH}-\d\d|\d\d?月\d\d?日"  # 2-Jan, Jan-02
    r"|(?:\d\d?([/.])\d\d?\1\d\d(?:\d\d)?|\d{4}-\d\d-\d\d|20\d\d/\d\d?/\d\d?)(?:[ T][\d:]+)?",  # 1/2/2027
    re.I,
)
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]|#N/A")  # #NAME? is what becomes of -x+1
_ASKS_FOR_A_DATE = re.compile(r"\b(?:date|(?:what|which) day|calendar)\b", re.I)
_WITH_A_COMMA = re.compile(r"-?(?:0,\d+|\d+,(?!\d{3}$)\d+)")  # 1,200 is a whole number
_ASKS_FOR_SEVERAL = re.compile(
    r"\b(?:(?:find|list|enter) all|solutions|roots|zeros|values|pairs?|commas?)\b|solve.*[²^|]", re.I
)


class SpreadsheetCheck:
    """Sees each gold of one file. `3,5` alone may be a list, so only the whole file shows a decimal comma."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._golds = 0
        self._with_commas: list[str] = []
        self._has_points = self._has_formulas = False

    def add(self, place: str, question: str, gold: str) -> None:
        is_a_date = _DATE.fullmatch(gold) and not _ASKS_FOR_A_DATE.search(question)
        if is_a_date or _FAILED_FORMULA.fullmatch(gold):
            what = "a date, as a spreadsheet makes of 1/2" if is_a_date else "a spreadsheet's error"
            raise UsageError(
                f"{self._source}, {place}: the gold answer {gold!r} is {what}. "
                "Format that column as text, and enter the answers again."
            )
        self._golds += 1
        self._has_points |= bool(re.search(r"\d\.\d", gold))
        self._has_formulas |= not re.fullmatch(r"[-\d,]+", gold)
        if _WITH_A_COMMA.fullmatch(gold) and not _ASKS_FOR_SEVERAL.search(question):
            self._with_commas.append(f"{place}: the gold answer {gold!r}")

    def finish(self) -> None:
        """Refuse such commas if no gold has a decimal point, unless they are a few among formulas."""
        are_rare = self._has_formulas and len(self._with_commas) < MIN_COMMAS * self._golds
        if self._with_commas and not self._has_points and not are_rare:
            raise UsageError(
                f"{self._source}, {self._with_commas[0]} seems to have a decimal comma. "
                "Write decimals with a point, and a list with a space after each comma."
            )
