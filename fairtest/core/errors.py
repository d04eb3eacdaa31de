"""The errors that fairtest raises on purpose. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

from fairtest.core.phrases import listed

MOST_CHOICES_LISTED = 40


class FairtestError(Exception):
    """Base of every error that fairtest raises on purpose."""


class InputError(FairtestError, ValueError):
    """A mistake in the options, the config or the data. Under pytest the run exits 4."""


class ModelError(FairtestError):
    """A model cannot go on: a bad key, a spent budget. Under pytest the run stops, blocked.

    The message is printed in the report, so it holds no key, patient id or file name.
    """


class NotApplicableError(FairtestError):
    """The model or the data cannot take this check. It is listed, and blocks only if required."""

    # Set by the check, so that the gate can say what did not apply.
    check: str | None = None
    model: str | None = None
    label: str | None = None
    by: str | None = None


class SwitchedOffError(NotApplicableError):
    """Ends a check that a rule switches off, before it asks the model anything."""


class PlannedError(FairtestError):
    """Ends a check under --fairtest-plan, once its requests are counted."""


def unknown(kind: str, name: str, choices: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among `choices`, with the nearest one and the rest."""
    known = list(choices)
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    valid = listed(known, MOST_CHOICES_LISTED) or "none"
    place = f" in {where}" if where else ""
    return InputError(f"Unknown {kind} {name!r}{place}.{hint} Valid choices: {valid}.")


def missing_extra(purpose: str, extra: str) -> InputError:
    """The error for a feature whose optional packages are not installed."""
    return InputError(
        f"{purpose} needs fairtest's {extra!r} extra. Install it with "
        f"`pip install '.[{extra}]'` in your clone of fairtest, or add `[{extra}]` after "
        "`pytest-fairtest` in your requirements."
    )
