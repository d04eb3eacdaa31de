"""A measurement, and its verdict, in one line."""

from fairtest.core.measurement import Measurement, Status, format_limit


def sentence(found: Measurement, limit: float | None = None) -> str:
    """`Youden J by view: PA 0.69, AP 0.52; gap 0.17 [0.13, 0.21]`."""
    subject = (found.title or found.check) + (f" by {found.by}" if found.by else "")
    subject += f" since {found.previous}" if found.previous else ""
    if found.estimate is None:
        return f"{subject}: not measured"
    values = (found.estimate, found.low, found.high)
    digits = _digits_to_tell_apart(values, limit)
    estimate, low, high = ("?" if x is None else f"{x:z.{digits}f}" for x in values)
    behind = f"{found.summary}; " if found.summary else ""
    return f"{subject}: {behind}{found.quantity} {estimate} [{low}, {high}]"


def verdict_sentence(found: Measurement, limit: float, status: Status) -> str:
    text, obstacles = sentence(found, limit), found.unmeasured + found.caveats
    if found.estimate is None:
        return f"{text}: {obstacles[0]}" if obstacles else text
    if status == "inconclusive" and obstacles:
        return f"{text} cannot pass: {obstacles[0]}"
    beyond = "is under" if found.higher_is_better else "is over"
    relation = {"pass": "is within", "fail": beyond, "inconclusive": "is inconclusive against"}
    return f"{text} {relation[status]} the limit {format_limit(limit)}"


def _digits_to_tell_apart(values: tuple[float | None, ...], limit: float | None) -> int:
    """Enough decimals that 0.104 does not read as the limit 0.10."""
    if limit is None:
        return 2
    others = [x for x in values if x is not None and x != limit]
    return next((n for n in range(2, 5) if all(round(x, n) != round(limit, n) for x in others)), 5)
