"""Reads results.json back, in any released format."""

import json
from pathlib import Path

from pydantic import ValidationError

from fairtest.core.errors import InputError
from fairtest.gate.migrations import migrated
from fairtest.gate.results import FORMAT, Results

RESULTS = "results.json"


def read_results(path: Path | str) -> Results:
    """The results in a results.json, or in the one of a report folder."""
    file = Path(path)
    if file.is_dir():
        file /= RESULTS
    expected = f"Give the {RESULTS} that an audit wrote to its report folder."
    try:
        stored = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. {expected}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file} is not JSON, or is cut short. {expected}") from None
    version = stored.get("format") if isinstance(stored, dict) else None
    if type(version) is int and version > FORMAT:
        raise InputError(
            f"{file} is in format {version}, and this fairtest reads format {FORMAT}. "
            "Upgrade fairtest."
        )
    if version not in range(1, FORMAT + 1) or not {"gate", "checks"} <= stored.keys():
        raise InputError(f"{file} does not hold fairtest's results. {expected}")
    try:
        return Results.model_validate(stored) if version == FORMAT else migrated(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{file} does not follow format {version} at {where}: {first['msg']}. If a newer "
            "fairtest wrote it, upgrade; if it was edited, use the original."
        ) from None
    except (LookupError, TypeError, AttributeError, ValueError):
        raise InputError(
            f"{file} does not follow format {version}. If it was edited, use the original."
        ) from None


def read_baseline(path: Path) -> Results:
    baseline = read_results(path)
    if not baseline.checks:
        raise InputError(
            f"The baseline {path} holds no results: its run did not finish. "
            "Name the results.json of a finished audit."
        )
    return baseline
