"""Tell whether a response ends by repeating itself, so that more tokens would not help it."""

LONGEST_PERIOD = 4_000  # characters
REPEATS = 3  # of the same passage
ENOUGH = 200  # characters of repeats, in a text that is long enough
PROBE = 24  # characters at the end, whose earlier places suggest a period
MOST_PROBES = 8  # places that are tried, since the probe may come several times in one period


def ends_in_a_loop(text: str) -> bool:
    shortest_loop = max(PROBE + 1, min(ENOUGH, len(text) // 2))
    end = len(text)
    for _ in range(MOST_PROBES):
        start = text.rfind(text[-PROBE:], max(0, len(text) - LONGEST_PERIOD - PROBE), end - 1)
        if start < 0:
            return False
        end = start + PROBE
        period = len(text) - end
        length = max(REPEATS * period, shortest_loop)
        tail = text[-length:]
        if len(tail) == length and tail[period:] == tail[:-period]:  # a shift by one period leaves it as it is
            return True
    return False
