"""Builds a config's text line by line, with what to tell and ask its user."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Any

import tomlkit

from fairtest.config.section import OPEN as OPEN
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.spelling import as_number
from fairtest.data.spelling import toml_key as key

WIDTH = 98
HEADING = "Drafted by `fairtest init`. Paths are relative to this file."


@dataclass
class Draft:
    ask: Callable[[str], str]
    """Puts a question to the user. The reply is "" if there is no user, or no answer yet."""
    tables: dict[str, list[str]] = field(default_factory=dict)
    """The lines under each heading."""
    lines: list[str] = field(default_factory=list)
    """Those of the table that is being written."""
    guesses: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Those that stop the audit until they are answered."""
    requests: list[str] = field(default_factory=list)
    """Those that do not."""
    doubts: list[str] = field(default_factory=list)
    problem: str | None = None
    arguments: str = ""
    """What the next commands need."""

    @property
    def text(self) -> str:
        tables = ("\n".join([f"[{name}]", *lines]) for name, lines in self.tables.items())
        return f"# {HEADING}\n\n" + "\n\n".join(tables) + "\n"

    def table(self, *names: str) -> None:
        self.lines = self.tables.setdefault(".".join(map(key, names)), [])

    def set(self, name: str, value: object) -> None:
        self.lines.append(f"{key(name)} = {toml(value)}")

    def suggest(self, name: str, value: object) -> None:
        """A line for the user to switch on."""
        self.lines.append(f"# {key(name)} = {toml(value)}")

    def comment(self, text: str) -> None:
        self.lines += [f"# {line}" for line in wrap(_printable(text), WIDTH)]

    def guess(self, role: str, text: str) -> None:
        self.guesses.append(f"{role:<9}{_printable(text)}")

    def unused(self, columns: Sequence[InputColumn], reason: str) -> None:
        if columns:
            self.guess("unused", f"{names_of(columns, most=60)}: {reason}")

    def doubt(self, text: str) -> None:
        self.doubts.append(_printable(text))
        self.comment(f"WARNING: {text}")

    def numbers(
        self, question: str, counts: Collection[int], span: tuple[float, float]
    ) -> list[float]:
        """The user's numbers; none without an answer."""
        asked = question
        while reply := self.ask(_printable(asked)):
            parts = reply.replace(", ", " ").replace(";", " ").split()
            numbers = [as_number(re.sub(r"^\.", "0.", part)) for part in parts]
            if len(numbers) in counts and all(span[0] <= number <= span[1] for number in numbers):
                return numbers
            several = ", or several with spaces between them" * (max(counts) > 1)
            asked = f"Type a number from {span[0]:g} to {span[1]:g}, with a decimal point{several}."
        return []

    def number(self, question: str, span: tuple[float, float]) -> float | str:
        """The user's number, or the mark that stops the audit."""
        given = self.numbers(question, {1}, span)
        if not given:
            self.leave_open(question, f'Put a number, without quotes, in place of "{OPEN}".')
        return given[0] if given else OPEN

    def leave_open(self, question: str, how: str) -> None:
        self.questions.append(_printable(question))
        self.comment(f"QUESTION: {question} {how}")

    def choose(self, question: str, choices: Sequence[str], how: str = "") -> str | None:
        """The user's choice. Without one, the config gets the question and any `how` to answer."""
        asked = question
        while reply := self.ask(_printable(asked)):
            exact = [choice for choice in choices if choice.casefold() == reply.casefold()]
            begun = [choice for choice in choices if choice.casefold().startswith(reply.casefold())]
            if len(exact or begun) == 1 or reply in choices:
                return reply if reply in choices else (exact or begun)[0]
            asked = f"Type one of: {listed(choices)}."
        if how:
            self.leave_open(question, how)
        return None


def names_of(columns: Sequence[InputColumn], most: int = 12) -> str:
    return listed([column.name for column in columns], most)


def toml(value: Any) -> str:
    """On one line, where tomlkit would make a table of its own."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key(name)} = {toml(item)}' for name, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return str(tomlkit.item(value).as_string())


def _printable(text: str) -> str:
    """A header may hold a line break, which would end a comment."""
    return "".join(char if char.isprintable() else " " for char in text)
