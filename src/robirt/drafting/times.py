"""What the headings and sizes of times say: the item or page that they time, and their unit."""

import re

from robirt.data.codes import folded

_TIME = r"rt|(?:response[\W_]?)?time|timing|timer|latency|duration|page[\W_]?submit"
_UNIT = r"secs?|seconds|ms|msecs?|milliseconds|mins?|minutes"
_PREFIX = re.compile(rf"(?:{_TIME}|t|sec|seconds|pos|position|order)[\W_]+(.+)")
_SUFFIX = re.compile(rf"(.+?)(?:[\W_]*(?:{_TIME})|[\W_]+(?:{_UNIT}|t|s|pos|position|order))\W*")
_SAYS_TIME = re.compile(rf"^(?:{_TIME}|seconds)[\W_]|(?:{_TIME})\W*$|[\W_](?:{_UNIT})\W*$")
_SPELLINGS = {
    "ms": "ms|msecs?|millis|millisecs?|milliseconds?",
    "s": "s|secs?|seconds?|submit",  # Qualtrics' Page Submit
    "min": "mins?|minutes?",
}
# The median number per item. Within the first range it is seconds. From the second limit it is
# milliseconds, since as seconds a typical item would take over a quarter of an hour.
_SECONDS, _MILLISECONDS = (0.3, 300), 1000
_FEWEST = 10  # fewer times could all be breaks, or all be rushed


def without_affixes(heading: str) -> list[str]:
    """What is left of a heading as its prefixes and suffixes come off, longest first."""
    forms = [folded(heading)]
    for form in forms:
        found = (pattern.fullmatch(form) for pattern in (_SUFFIX, _PREFIX) if len(form) < 300)
        forms += [match[1] for match in found if match and match[1] not in forms]
    return sorted(forms[1:], key=len, reverse=True)


def says_time(heading: str) -> bool:
    """Whether its prefix or suffix can only mean a time. ``q1_t`` could be a teacher's rating."""
    return bool(_SAYS_TIME.search(folded(heading)))


def page_spellings(page: str) -> list[str]:
    return [folded(page), *(f"{p}{folded(page)}" for p in ("page", "page_", "page ", "p"))]


def unit_called(text: str) -> str | None:
    return next((u for u, known in _SPELLINGS.items() if re.fullmatch(known, folded(text))), None)


def named_unit(heading: str) -> str | None:
    """The unit that a heading ends with, as in ``q1_rt_ms`` or ``Duration (in seconds)``."""
    words = folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)).rstrip(")] ")
    return unit_called(re.split(r"[\W_]+", words)[-1])


def likely_units(median: float, n_times: int) -> list[str]:
    """One unit, or two if the ``median`` time per item fits both."""
    is_enough = n_times >= _FEWEST
    if median < _SECONDS[0] and is_enough:
        return ["s", "min"]
    if median <= _SECONDS[1]:
        return ["s"]
    return ["ms"] if median >= _MILLISECONDS and is_enough else ["s", "ms"]
