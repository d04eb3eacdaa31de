"""`fairtest mend`."""

from argparse import Namespace
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from fairtest.config import config_text, read_config
from fairtest.core.collate import distinct
from fairtest.core.errors import InputError
from fairtest.gate.mending.editing import edited, line_of
from fairtest.gate.mending.proposals import options_for
from fairtest.gate.mending.trial import run_gate, trial_config, write_new
from fairtest.gate.power.own_checks import own_checks_known
from fairtest.report import mending
from fairtest.report.formatting import one_line


def run(options: Namespace) -> int:
    """0 if it found a change that the gate accepts, and otherwise 1."""
    path: Path = options.config
    config, text = read_config(path, checks_to_come=True), config_text(path)
    arguments = options.pytest or [str(path.parent / "suites")]
    arguments = [*arguments, *(f"--fairtest-model={name}" for name in options.model)]
    before, is_accepted = run_gate(path, arguments)
    if is_accepted:
        _show(["The gate passes as it is, so there is nothing to mend."])
        return 1
    with own_checks_known(config):
        found = options_for(config, before)
    _show(mending.diagnosis(before, found))
    for proposals in found.trials:
        changed = edited(text, config, proposals, date.today())
        files = {name: content for each in proposals for name, content in each.files.items()}
        keys = distinct(f"  {each.model}: {line_of(changed, each)}" for each in proposals)
        _show(["", *mending.trying(proposals), *keys])
        with trial_config(path, changed, files) as trial:
            after, is_accepted = run_gate(trial, arguments)
        _show(mending.effects(before, after))
        if not is_accepted:
            _show(mending.still_blocked(before, after))
            continue
        if not options.write:
            _show(["", "The gate accepts this change. `fairtest mend --write` makes it."])
            return 0
        if config_text(path) != text:
            raise InputError(f"{path} was changed meanwhile, and is left as it is. Try again.")
        written = [*write_new(path.parent, files), path]
        path.write_bytes(changed.encode())
        _show(["", f"The gate accepts this change. Wrote {', '.join(map(str, written))}."])
        return 0
    _show(["", f"No change was found that the gate accepts. {path} is as it was."])
    return 1


def _show(lines: Iterable[str]) -> None:
    for line in lines:
        print(one_line(line), flush=True)
