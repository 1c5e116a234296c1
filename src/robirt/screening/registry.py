"""The statistics by name, in the order of their columns, and which of them a screen uses."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from robirt.errors import InputError, listing, log
from robirt.model.norms import Norms
from robirt.screening.blind_spots import lacks_contrast
from robirt.screening.options import ScreenOptions
from robirt.screening.statistic import ScreeningContext, Statistic

Condition = Callable[[ScreeningContext], bool]


class Entry(NamedTuple):
    """A statistic. ``where`` is its ``"module:Class"`` in this package, imported on first use."""

    where: str
    aliases: Sequence[str] = ()
    default: Condition = lambda _: False  # when it joins the default flag
    needs: tuple[str, Condition] | None = None  # an option, and whether it is given
    needs_model: bool = True
    has_norms: bool = False  # whether a saved model fixes what it learns from the sample

    def is_possible(self, context: ScreeningContext) -> bool:
        return self.needs is None or self.needs[1](context)


def _always(_: ScreeningContext) -> bool:
    return True


def _timed_by(*grains: str) -> Condition:
    return lambda context: context.layout.times is not None and context.layout.timed_by in grains


def _is_long_exam(context: ScreeningContext) -> bool:
    """Whether there are enough right/wrong items, and no others, for similarity to tell."""
    return bool(len(context.items) >= 20 and context.items.n_categories.max() == 2)


def _is_moderate_exam(context: ScreeningContext) -> bool:
    """Whether all pairs can be compared in a few seconds, and a flag may rest on other people."""
    most = min(10_000, 2_000_000 // len(context.items))
    return _is_long_exam(context) and not context.is_saved and len(context.sample(most + 1)) <= most


_CHECKS = (
    "--instructed or checks in --scales",
    lambda context: context.layout.checks is not None,
)
_DURATION = "--duration", lambda context: context.layout.durations is not None
_TIMES = "--times per item or page", _timed_by("item", "page")
_ITEM_TIMES = "--times per item", _timed_by("item")
_COMPROMISED = "--compromised", lambda context: context.options.compromised is not None

STATISTICS: dict[str, Entry] = {
    "lz_star": Entry("person_fit.lz:Lz", ("lz", "lz*", "lzstar", "lz_star_cf")),
    "mixture": Entry("aberrance:Aberrance", ("aberrance", "p_aberrant"), _always),
    "abias": Entry("person_fit.sign_process:Abias"),
    "longstring": Entry("careless.longstring_irv:Longstring", ("avgstring",), needs_model=False),
    "person_fit": Entry("blind_spots:PersonFit", (), _always, has_norms=True),
    "long_run": Entry("blind_spots:LongRun", (), lacks_contrast),
    "infit": Entry("person_fit.residuals:MeanSquares", ("outfit",)),
    "eci2z": Entry("person_fit.residuals:Eci2", ("eci2z_star",)),
    "eci4z": Entry("person_fit.residuals:Eci4", ("eci4z_star",)),
    "cusum": Entry("person_fit.sequential:Cusum"),
    "change_point": Entry("person_fit.sequential:ChangePoint", ("changepoint", "change_point_lr")),
    "back_random": Entry("person_fit.sequential:BackRandom"),
    "guttman": Entry("person_fit.nonparametric:Guttman", ("guttman_normed",), needs_model=False),
    "u3": Entry("person_fit.nonparametric:U3", ("zu3",), needs_model=False),
    "ht": Entry("person_fit.nonparametric:Ht", needs_model=False),
    "caution": Entry("person_fit.nonparametric:Caution", ("caution_modified",), needs_model=False),
    "irv": Entry("careless.longstring_irv:Irv", needs_model=False),
    "mahalanobis": Entry("careless.mahalanobis:Mahalanobis", needs_model=False),
    "even_odd": Entry("careless.consistency:EvenOdd", ("evenodd",), needs_model=False),
    "psychsyn": Entry("careless.consistency:Synonyms", needs_model=False),
    "psychant": Entry("careless.consistency:Antonyms", needs_model=False),
    "person_total": Entry("careless.profiles:PersonTotal", needs_model=False),
    "predictability": Entry("careless.profiles:Predictability", ("yardstick",), needs_model=False),
    "duplicate": Entry("careless.checks:Duplicate", ("duplicates",)),
    "instructed": Entry("careless.checks:Instructed", needs=_CHECKS, needs_model=False),
    "duration": Entry(
        "careless.checks:Duration", needs=_DURATION, has_norms=True, needs_model=False
    ),
    "speed": Entry("exams.statistics:Speed", (), _always, _TIMES, has_norms=True),
    "rapid_guesses": Entry("exams.statistics:RapidGuesses", ("rapid",), _always, _ITEM_TIMES),
    "time_fit": Entry("exams.statistics:TimeFit", ("l_t",), needs=_ITEM_TIMES),
    "preknowledge": Entry("exams.statistics:Preknowledge", needs=_COMPROMISED, has_norms=True),
    "similarity": Entry("exams.statistics:Similarity", ("similar_to",), _is_moderate_exam),
}
_SHOWN_WITH_A_MODEL: tuple[str, ...] = ("lz_star",)
_USUALLY_SHOWN = ("lz_star", "abias", "longstring")  # beside the default flag, without a say in it
_GROUPS = ("default", "all")
_KNOWN = {alias: name for name, entry in STATISTICS.items() for alias in (name, *entry.aliases)}
_KNOWN |= {group: group for group in _GROUPS}


class Selection(NamedTuple):
    shown: list[str]
    flagging: list[str]
    omits_similarity: bool  # from a default flag that keeps a share of alpha for it


def statistic_names(given: Any) -> list[str]:
    """The registry's names, and ``default`` or ``all``, for a sequence or comma-separated text.

    The functions below take options whose ``statistics`` have been through this one.
    """
    if given is None:
        return ["default"]
    words = given.split(",") if isinstance(given, str) else given
    if not isinstance(words, Iterable):
        raise InputError(f"--statistics takes names such as abias,cusum, not {given!r}.")
    spelled = [str(word).strip().lower().replace("-", "_") for word in words]
    if unknown := [repr(word) for word in spelled if word and word not in _KNOWN]:
        choices = listing([*_GROUPS, *STATISTICS], len(_KNOWN))
        raise InputError(f"Unknown statistic {listing(unknown)}. Use any of {choices}.")
    return [_KNOWN[word] for word in spelled if word] or ["default"]


def needs_model(options: ScreenOptions) -> bool:
    named = (STATISTICS.get(name) for name in options.statistics)
    implied = options.abias_rule or options.compromised is not None
    return bool(implied) or any(entry is None or entry.needs_model for entry in named)


def uses_mixture(options: ScreenOptions) -> bool:
    return not {*_GROUPS, "mixture", "person_fit"}.isdisjoint(options.statistics)


def choose(context: ScreeningContext) -> Selection:
    """Named statistics flag. ``all`` shows the others too, but flags as ``default`` does."""
    options, layout = context.options, context.layout
    names = list(options.statistics)
    if options.min_failed is not None and layout.checks is None:
        raise InputError(f"--min-failed needs {_CHECKS[0]}.")
    if layout.checks and (options.min_failed or 0) > (n_checks := len(layout.checks.names)):
        raise InputError(f"--min-failed is more than the {n_checks} check(s). Lower it.")
    if options.min_duration is not None and layout.durations is None:
        raise InputError("--min-duration needs the column --duration.")
    names += ["instructed"] if options.min_failed is not None else []
    names += ["duration"] if layout.durations is not None else []
    names += ["preknowledge"] if options.compromised is not None else []
    names += ["abias"] if options.abias_rule else []
    shown, flagging = [], []
    with_defaults = any(group in names for group in _GROUPS)
    described = _USUALLY_SHOWN if with_defaults else _SHOWN_WITH_A_MODEL * context.model.is_fitted
    described += ("longstring",) * ("long_run" in names)  # the run that it is about
    described += ("instructed",) * (layout.checks is not None)
    for name, entry in STATISTICS.items():
        if not (with_defaults or name in names or name in described):
            continue
        possible = entry.is_possible(context)
        if name in names and entry.needs and not possible:
            raise InputError(f"The statistic {name} needs {entry.needs[0]}.")
        if name in names or (with_defaults and possible and entry.default(context)):
            flagging.append(name)
        if name in flagging or name in described or (possible and "all" in names):
            shown.append(name)
    omits_similarity = with_defaults and _is_long_exam(context) and "similarity" not in flagging
    if omits_similarity and context.is_saved and not options.abias_rule:
        log.info(
            "With a saved model each respondent is judged alone, so similar answers do not flag. "
            "To let them, give --statistics default,similarity."
        )
    return Selection(shown, flagging, omits_similarity)


def learn_norms(context: ScreeningContext) -> Norms:
    """The model's norms, with those that it lacks and these data allow."""
    norms = context.norms
    for name, entry in STATISTICS.items():
        if entry.has_norms and entry.is_possible(context):
            norms = prepare(name, context).with_norms(norms)
    return norms


def prepare(name: str, context: ScreeningContext) -> Statistic:
    module, kind = STATISTICS[name].where.split(":")
    return getattr(import_module(f"robirt.screening.{module}"), kind)(context)
