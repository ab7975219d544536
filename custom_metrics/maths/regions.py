"""Sets of real numbers, whether written as intervals or as inequalities."""

from functools import cmp_to_key

from custom_metrics.maths import proof
from custom_metrics.maths.values import (
    INFINITY,
    MINUS_INFINITY,
    Budget,
    Interval,
    Many,
    Named,
    Ordered,
    Region,
    Relation,
    Scalar,
    Unreadable,
    Value,
    is_variable,
    variables,
)

REALS = Region((Interval(MINUS_INFINITY, INFINITY),))


def as_region(value: Value, budget: Budget) -> Region | None:
    match value:
        case Region():
            return value
        case Ordered((Scalar(low), Scalar(high)), "()" | "(]" | "[)" | "[]" as ends):
            return Region((Interval(low, high, ends[0] == "[", ends[1] == "]"),))
        case Many(members, "set") if all(isinstance(member, Scalar) for member in members):
            points = [m.expr for m in members if isinstance(m, Scalar)]
            return union([Region((Interval(p, p, True, True),)) for p in points], budget)
        case Named(name, Scalar(point)):
            return Region((Interval(point, point, True, True),), name)
        case Named(name, inner) if region := as_region(inner, budget):
            return region._replace(variable=name)
        case Relation((low, str(name), high), (first, second)) if is_variable(name):
            return Region((Interval(low, high, first == "≤", second == "≤"),), name)
        case Relation((left, right), (sign,)) if sign != "=":
            # In x < a, the letter later in the alphabet is the unknown.
            names = [s for s in (left, right) if isinstance(s, str) and is_variable(s)]
            if not names or variables(left) & variables(right):
                return None
            bound = right if max(names) == left else left
            below = Interval(MINUS_INFINITY, bound, False, sign == "≤")
            above = Interval(bound, INFINITY, sign == "≤", False)
            if sign == "≠":
                return Region((below, above), max(names))
            return Region((below if bound is right else above,), max(names))
    return None


def _has_gap(first: Interval, second: Interval, budget: Budget) -> bool:
    order = proof.order(second.low, first.high, budget)
    return order > 0 or (order == 0 and not first.high_closed and not second.low_closed)


def _reaches_past(span: Interval, other: Interval, budget: Budget) -> bool:
    order = proof.order(span.high, other.high, budget)
    return order > 0 or (order == 0 and span.high_closed)


def union(regions: list[Region], budget: Budget) -> Region:
    """Sorted, with spans that touch made one. Spans with unknown ends stay as written."""
    spans = [span for region in regions for span in region.spans]
    variable = max((region.variable for region in regions), default="")

    def by_start(a: Interval, b: Interval) -> int:
        order = proof.order(a.low, b.low, budget)
        if order or a.low_closed == b.low_closed:
            return order
        return -1 if a.low_closed else 1

    merged: list[Interval] = []
    try:
        for span in sorted(spans, key=cmp_to_key(by_start)):
            if proof.order(span.low, span.high, budget) > 0:
                raise Unreadable
            if not merged or _has_gap(merged[-1], span, budget):
                merged.append(span)
            elif _reaches_past(span, merged[-1], budget):
                merged[-1] = merged[-1]._replace(high=span.high, high_closed=span.high_closed)
    except Unreadable:
        merged = spans
    return Region(tuple(merged), variable)


def complement(region: Region, budget: Budget) -> Region:
    gaps = []
    start = Interval(MINUS_INFINITY, INFINITY)
    for span in union([region], budget).spans:
        if proof.order(span.low, span.high, budget) > 0 or variables(span.low) or variables(span.high):
            raise Unreadable
        if span.low != MINUS_INFINITY:
            gaps.append(start._replace(high=span.low, high_closed=not span.low_closed))
        start = Interval(span.high, INFINITY, not span.high_closed)
    return Region(tuple(gaps if start.low == INFINITY else [*gaps, start]), region.variable)


def intersection(regions: list[Region], budget: Budget) -> Region:
    return complement(union([complement(region, budget) for region in regions], budget), budget)


def combine(members: list[Value], joint: str, budget: Budget) -> Region | None:
    """One region from a list such as `x < 1 or x > 4`; None if it is some other list."""
    if not any(isinstance(member, Relation | Region) for member in members):
        return None
    regions = [region for member in members if (region := as_region(member, budget))]
    if len(regions) < len(members) or len({region.variable for region in regions} - {""}) > 1:
        return None
    if joint != "or":
        # "x > 1 and x < 4" restricts; "x < 1 and x > 4" can only be listing two pieces.
        try:
            if (common := intersection(regions, budget)).spans:
                return common
        except Unreadable:
            return None
    return union(regions, budget)
