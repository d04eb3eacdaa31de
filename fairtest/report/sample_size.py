"""What to do about an inconclusive finding: one step that works, and then the alternatives."""

from collections.abc import Sequence

from fairtest.core.collate import distinct
from fairtest.core.insufficient import InsufficientSample
from fairtest.core.measurement import Measurement, format_limit
from fairtest.core.phrases import listed, quoted
from fairtest.core.precision import Precision, RequiredSample

MOST_GROUPS_NAMED = 4
# A value is too close to its limit to settle if it is over this share of the way there, or needs
# over so many times the patients.
MOST_SHARE, MOST_GROWTH = 0.8, 10

_SCREEN = "To accept a wider bound with the patients at hand, run `fairtest plan --write`."
_FAIR = "A fair model then passes 80% of the time"
_MERGE = "A small group can also be merged with another, or excluded, in the config."


def sizing_steps(
    found: Measurement, limit: float, up_to: float | None = None, *, fix: str = ""
) -> list[str]:
    """For an interval that holds `limit`, or reaches past `up_to`. The chief step is first.

    `fix` says how to change the model, where more patients would not help.
    """
    if not found.insufficient and (found.caveats or not found.measured):
        return []  # No number of patients passes it, and the obstacle names its own remedy.
    target = limit if up_to is None else up_to
    precision, small = found.precision, found.insufficient
    if precision is None:
        steps = [_too_small(small) if small else "Audit more patients.", _MERGE * bool(small)]
    elif precision.stopped_for not in (None, limit):
        assert precision.stopped_for is not None
        steps = [
            f"Set the limit {format_limit(limit)} in the config, and audit again: the adaptive "
            f"design stopped early for the config's limit, {format_limit(precision.stopped_for)}."
        ]
    else:
        steps = [*_sized(found, precision, limit, target, fix), _MERGE * bool(small)]
    return [step for step in steps if step]


def _sized(
    found: Measurement, precision: Precision, limit: float, target: float, fix: str
) -> list[str]:
    sign, small = -1 if found.higher_is_better else 1, found.insufficient
    goal = f"the {'limit' if target == limit else 'bound'} of {format_limit(target)}"
    mend = fix or f"{'Raise' if sign < 0 else 'Reduce'} it, or accept it with a waiver."
    room = sign * target - precision.null
    if room <= 0 and precision.null:
        return [f"Over all groups the model is no better than {goal}. {mend}"]
    far, near = (found.high, found.low)[::sign]
    # The part that stays is the cause if it alone keeps the finding from its target.
    alone = far is not None and sign * far - precision.irreducible <= sign * target
    if precision.irreducible and not precision.cure:
        if alone and not small:
            return [f"The {found.quantity} may be {far:z.2f}, and not for lack of patients. {mend}"]
        precision = precision.model_copy(update={"irreducible": 0.0})
    fair = precision.required_sample(sign * target, 0, small)
    if fair is None or (precision.irreducible and (alone or precision.irreducible > room / 2)):
        return [precision.cure if precision.irreducible else f"Loosen {goal}: no study meets it."]

    # In a tiny sample the largest of several noisy values is far from the truth.
    could_be_fair = near is None or sign * near <= precision.null or fair.growth > MOST_GROWTH
    if could_be_fair and target != limit and not small:
        # The bound was made for this sample, so a fair model misses it only by bad luck.
        at_limit = precision.required_sample(sign * target, (sign * limit - precision.null) / room)
        sizes = {
            "A model that is just at the limit then meets its bound": at_limit,
            "A fair model then meets the limit itself": precision.required_sample(sign * limit),
        }
        larger = [(each, then) for then, each in sizes.items() if each and each.growth > 1]
        if larger and fair.growth <= 1:
            least, then = min(larger, key=lambda each: each[0].growth)
            return _collect(precision, least, f"{then} 80% of the time.", small)
    if small or found.estimate is None or (fair.growth > 1 and could_be_fair):
        # A noisy estimate, taken for the truth, would ask for many times the data.
        half = precision.required_sample(sign * target, 0.5, small)
        later = f", and one halfway to {goal} needs {half.total:,} in all" if half else ""
        then = f"{_FAIR}{later}."
        return _collect(precision, fair, then, small) + [_SCREEN] * (target == limit)

    value = f"{found.estimate:z.2f}"
    value = f"{found.estimate:z.3f}" if float(value) == target else value
    share = max((sign * found.estimate - precision.null) / room, 0)
    needed = precision.required_sample(sign * target, share)
    subject = f"The {found.quantity} is {value}"
    if found.is_beyond(found.estimate, limit):
        goal = f"the limit of {format_limit(limit)}"
        return [f"{subject}, beyond {goal}, so more patients are unlikely to pass it. {mend}"]
    if needed is None or share > MOST_SHARE or not 1 < needed.growth <= MOST_GROWTH:
        return [f"{subject}, too close to {goal} to settle with more patients. {mend}"]
    then = f"If the {found.quantity} really is {value}, it then passes 80% of the time."
    return [*_collect(precision, needed, then, small), f"Or else: {mend[0].lower()}{mend[1:]}"]


def _collect(
    precision: Precision, needed: RequiredSample, then: str, small: Sequence[InsufficientSample]
) -> list[str]:
    now, noun = precision.patients, f"{precision.kind} patients".lstrip()
    short = [name for name, count in needed.groups.items() if count > now[name]]
    short.sort(key=lambda name: now[name] - needed.groups[name])
    if precision.most_patients and max(needed.groups.values()) > precision.most_patients:
        return [f"Loosen the limit: the check uses at most {precision.most_patients:,} a group."]

    def in_groups(names: Sequence[str], have: dict[str, int]) -> str:
        parts = [
            f"{needed.groups[name]:,} {'' if at else noun + ' '}in {quoted(name)} "
            f"(now {have[name]:,})"
            for at, name in enumerate(names)
        ]
        return listed(parts, MOST_GROUPS_NAMED)

    if needed.settings:
        keys = listed([f"{key} = {value}" for key, value in needed.settings.items()])
        table = precision.available
        lacking = [name for name in short if needed.groups[name] > table.get(name, float("inf"))]
        first = f"Add to the table until it has about {in_groups(lacking, table)}, and set"
        return [f"{first if lacking else 'Set'} {keys} under [few_shot]. {then}"]
    tested = f"the test rows now hold {precision.patients_in_all:,}"
    in_all = f"about {needed.total:,} patients in all ({tested})"
    if others := [each for each in small if each.kind != precision.kind]:
        return [f"Audit {in_all}. {then} {_too_small(others)}"]
    if not (short and precision.by_group):
        return [f"Audit {in_all}. {then}"]
    if small:  # Growing the whole sample is a slow way to fill one small group.
        enough = f"until there are about {in_groups(short, now)}"
        return [f"Audit more patients of every kind {enough}. {_FAIR}."]
    return [f"Audit {in_all}. {then}", f"It is enough to have {in_groups(short, now)}."]


def _too_small(small: Sequence[InsufficientSample]) -> str:
    """Never a count of patients to add: the fewest that can be judged seldom pass."""
    groups = listed(distinct(quoted(each.group) for each in small), MOST_GROUPS_NAMED)
    nouns = listed(distinct(each.noun for each in small), MOST_GROUPS_NAMED)
    return f"Collect more {nouns} in {groups}: {small[0].needed} are the fewest that can be judged."
