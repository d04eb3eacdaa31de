"""`fairtest init`: the starter files, and a config drafted from a table."""

import sys
from pathlib import Path

from fairtest.cli.init.draft import draft_config
from fairtest.cli.init.files import write_new, write_starter_files

CONFIG = "fairtest.toml"


def init(folder: Path, table: Path | None = None, *more: Path) -> list[str]:
    """Set `folder` up for `pytest suites/`, and return what to tell the user.

    Nothing is overwritten. On a terminal, what the table cannot tell is asked.
    """
    config = folder / CONFIG
    if config.exists():
        unused = f" To draft one from {table.name}, rename it first." if table else ""
        return [*write_starter_files(folder), f"Kept {CONFIG}.{unused}", "", *_next_steps()]
    if table is None:
        return [
            *write_starter_files(folder),
            "",
            "Next, draft a config from your data: fairtest init TABLE",
            "Or audit a synthetic demonstration: pytest suites/ --model=demo:fair",
        ]

    # First, so that a table that cannot be read leaves the folder as it was.
    ask = _ask if _on_terminal() else lambda question: ""
    draft = draft_config(folder, folder / table, ask, [folder / path for path in more])
    lines = write_starter_files(folder)
    write_new(config, draft.text.encode())
    lines += [f"Wrote {CONFIG}, with these guesses. Check them:"]
    lines += [f"  {guess}" for guess in draft.guesses]
    if draft.doubts:
        lines += ["", "Warning:", *(f"  {doubt}" for doubt in draft.doubts)]
    if draft.requests:
        lines += ["", *draft.requests]
    if draft.questions:
        lines += ["", f"The audit stops until you answer, at each QUESTION in {CONFIG}:"]
        lines += [f"  {question}" for question in draft.questions]
    if draft.problem:
        lines += ["", "The audit stops until you mend this:", f"  {draft.problem}"]
    return [*lines, "", *_next_steps(draft.arguments)]


def _next_steps(arguments: str = "") -> list[str]:
    return [
        "Next, see what this data can certify (--write adds the rules for it), then run the audit:",
        f"  fairtest plan{arguments}",
        f"  pytest suites/{arguments}",
    ]


def _on_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _ask(question: str) -> str:
    try:
        return input(f"{question}\n(Enter to answer later) > ").strip()
    except EOFError:
        return ""
