"""What a user is told after a calibration."""

from collections import Counter

from robirt.errors import listing, log, warn
from robirt.fitting.results import Calibration
from robirt.fitting.start import Start
from robirt.model.items import Item, ItemTable

WEAK_SLOPE = 0.2
_FEW_RESPONDENTS = 150


def report(fit: Calibration, start: Start) -> None:
    items = fit.items
    models = ", ".join(f"{n} {model}" for model, n in Counter(i.model for i in items).items())
    how = "allowing for careless respondents" if fit.robust else "by plain marginal ML"
    who = "respondents" if fit.responses.weights is None else "weighted respondents"
    log.info(f"Calibrated {models} items on {fit.n_respondents:,} {who}, {how}.")
    for name, scale in items.scales.items():
        log.info(direction(name, scale))
    for prior in fit.priors:
        (log.info if prior.startswith("3PL") else warn)(f"Prior used. {prior}")

    estimated = [item for item in items if item.name not in start.spec.fixed]
    if against := [item.name for item in estimated if item.slope < -WEAK_SLOPE]:
        warn(
            f"These items run against their scale: {listing(against, 20)}. They are scored that "
            "way, with negative slopes. If they are reverse-worded, name them with --reverse; if "
            "they have a right answer, check the key."
        )
    for name, option in start.better_keys.items():
        key = items[name].keying.written_key
        warn(
            f"The key of {name} may be wrong: abler respondents choose option {option} rather "
            f"than {key}."
        )
    weak = [
        i.name for i in estimated if abs(i.slope) <= WEAK_SLOPE and i.name not in start.better_keys
    ]
    if weak:
        warn(
            f"These items say almost nothing about the trait: {listing(weak, 20)}. "
            "Check their wording, key and scale."
        )
    if fit.n_respondents < _FEW_RESPONDENTS:
        warn(
            f"Item parameters from {fit.n_respondents} respondents are rough, and the scores' "
            "standard errors leave that uncertainty out."
        )


def direction(name: str, scale: ItemTable) -> str:
    def rises(item: Item) -> bool:
        return (item.slope > 0) != item.keying.reverse

    strongest = sorted(scale, key=lambda item: -abs(item.slope))
    up, down = ([i.name for i in strongest if rises(i) == way] for way in (True, False))
    higher = "right answers" if all(i.keying.key is not None for i in scale) else "higher answers"
    parts = [f"{higher} on {listing(up, 3)}"] * bool(up)
    parts += [f"lower answers on {listing(down, 3)}"] * bool(down)
    return f"Direction of {name}: a high score means {', and '.join(parts)}."
