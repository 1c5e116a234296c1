"""The names that the page and the plots give to things."""

from typing import NamedTuple

from robirt.methods import Method, Weighted
from robirt.model.items import ItemTable
from robirt.model.items.table import DEFAULT_TRAIT

_LONGEST_NAME = 120

_METHODS = {
    "mixture": "mixture",
    "4pl-robust": "4PLM-Robust",
    "huber": "Huber",
    "bisquare": "bisquare",
}
_GROUNDS = {
    "attentive": "Unusual answer pattern",
    "scattered_lapses": "Scattered random answers",
    "late_lapse": "Lapse towards the end",
    "early_lapse": "Lapse at the start",
    "content_blind": "Answers that ignore the content",
    "early_straight_lining": "Straight-lining at the start",
    "straight_lining": "Straight-lining",
    "failed_checks": "Failed attention checks",
    "sped_up": "Sharp speeding up",
    **dict.fromkeys(("lz_star", "person_fit"), "Unlikely answers"),
    **dict.fromkeys(("long_run", "longstring"), "Long run of one answer"),
    **dict.fromkeys(("abias", "abias_rule"), "Influential answers (|ABIAS|)"),
    "change_point": "Change of level",
    "back_random": "Random ending",
    "guttman": "Many Guttman errors",
    "duplicate": "Duplicate of another row",
    "instructed": "Failed checks (fixed rule)",
    "duration": "Short total time",
    "min_duration": "Below the minimum time (fixed rule)",
    "speed": "Unusually fast",
    "time_fit": "Uneven pace",
    "rapid_guesses": "Rapid guesses",
    "preknowledge": "Advantage on the compromised items",
    "similarity": "Answers like another's",
}
_EXAM_GROUNDS = {
    "scattered_lapses": "Apparent guesses here and there",
    "late_lapse": "Apparent guessing towards the end",
    "early_lapse": "Apparent guessing at the start",
    "content_blind": "Apparent guessing throughout",
    "early_straight_lining": "One answer repeated at the start",
    "straight_lining": "One answer repeated",
    "back_random": "Apparent guessing towards the end",
    **dict.fromkeys(("lz_star", "person_fit"), "Easy items wrong or hard items right"),
}


class Terms(NamedTuple):
    """What a survey and an exam each call things. An exam's pass no judgement on a person."""

    person: str
    suspect: str  # the adjective
    suspects: str
    honest: str
    form: str
    trait: str
    lapsed: str  # the answers that the mixture discounts
    headings: tuple[str, str, str]  # on the data, the people and the methods


SURVEY = Terms(
    "respondent", "suspect", "suspects", "attentive", "questionnaire", "Trait",
    "Inattentive answers",
    ("Can I trust these data?", "Who is suspect?", "What do I write in my paper?"),
)  # fmt: skip
EXAM = Terms(
    "candidate", "flagged", "flagged candidates", "honest", "test", "Ability", "Discounted answers",
    ("Is anything irregular?", "Who is flagged for review?", "What goes in the record?"),
)  # fmt: skip


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(name: object, most: int = _LONGEST_NAME) -> str:
    text = str(name)
    return text if len(text) <= most else text[: most - 1] + "…"


def item_name(name: str) -> str:
    """Cut in the middle, since the questions of a grid differ only at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def method_name(method: Method) -> str:
    name = _METHODS.get(method.name, method.name.upper())
    return f"{name} {method.tuning:g}" if isinstance(method, Weighted) else name


def ground_name(ground: str, is_exam: bool) -> str:
    """Of a behaviour or a criterion."""
    names = _GROUNDS | _EXAM_GROUNDS if is_exam else _GROUNDS
    return names.get(ground) or capitalized(ground.replace("_", " "))


def scale_names(items: ItemTable) -> list[str]:
    return ["All items"] if items.traits == (DEFAULT_TRAIT,) else [*map(shortened, items.traits)]
