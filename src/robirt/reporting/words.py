"""The names that the page and the plots give to things."""

from robirt.methods import Method, Weighted
from robirt.model.items import ItemTable
from robirt.model.items.table import DEFAULT_TRAIT
from robirt.screening.statistic import Criterion

_LONGEST_NAME = 120

_METHODS = {
    "mixture": "mixture",
    "4pl-robust": "4PLM-Robust",
    "huber": "Huber",
    "bisquare": "bisquare",
}
_BEHAVIOURS = {
    "scattered_lapses": "Scattered random answers",
    "late_lapse": "Random answers towards the end",
    "early_lapse": "Random answers at the start",
    "content_blind": "Answers that ignore the content",
    "early_straight_lining": "Straight-lining at the start",
    "straight_lining": "Straight-lining",
    "failed_checks": "Failed attention checks",
    "sped_up": "Sharp speeding up",
}
_CRITERIA = {
    "aberrance": "Unusual answer pattern",
    "lz_star": "Unlikely answers (lz*)",
    "person_fit": "Unlikely answers (lz*)",
    "long_run": "Long run of one answer",
    "abias": "Influential answers (|ABIAS|)",
    "longstring": "Long run of one answer",
    "change_point": "Change of level",
    "back_random": "Random ending",
    "guttman": "Many Guttman errors",
    "duplicate": "Duplicate of another row",
    "instructed": "Failed checks (fixed rule)",
    "duration": "Short total time",
    "rapid_guesses": "Rapid guesses",
    "similarity": "Answers like another's",
}


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(name: object, most: int = _LONGEST_NAME) -> str:
    text = str(name)
    return text if len(text) <= most else text[: most - 1] + "…"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def method_name(method: Method) -> str:
    name = _METHODS.get(method.name, method.name.upper())
    return f"{name} {method.tuning:g}" if isinstance(method, Weighted) else name


def behaviour_name(behaviour: str) -> str:
    return _BEHAVIOURS.get(behaviour) or capitalized(behaviour.replace("_", " "))


def criterion_name(criterion: Criterion) -> str:
    plain = criterion.name.replace("_", " ") if "{" in criterion.reason else criterion.reason
    return _CRITERIA.get(criterion.name) or capitalized(plain)


def scale_names(items: ItemTable) -> list[str]:
    return ["All items"] if items.traits == (DEFAULT_TRAIT,) else [*map(shortened, items.traits)]
