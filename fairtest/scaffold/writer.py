"""Builds a config's text line by line, with what to tell and ask its user."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import wrap

from fairtest.phrases import listed

OPEN = "ANSWER ME"
"""Stands where an answer is missing. No column is called so, so the audit stops."""
WIDTH = 98


@dataclass
class Draft:
    ask: Callable[[str], str]
    """Puts a question to the user. The reply is "" if there is no user, or no answer yet."""
    lines: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    problem: str | None = None
    command: str = "pytest suites/"

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def table(self, *names: str) -> None:
        self.lines += ["", f"[{'.'.join(map(key, names))}]"]

    def set(self, name: str, value: object) -> None:
        self.lines.append(f"{key(name)} = {toml(value)}")

    def suggest(self, name: str, value: object) -> None:
        """A line for the user to switch on."""
        self.lines.append(f"# {key(name)} = {toml(value)}")

    def comment(self, text: str) -> None:
        self.lines += [f"# {line}" for line in wrap(_printable(text), WIDTH)]

    def guess(self, role: str, text: str) -> None:
        self.guesses.append(f"{role:<9}{_printable(text)}")

    def choose(self, question: str, choices: Sequence[str], how: str) -> str | None:
        """The user's choice. Without one, the config gets the question and `how` to answer."""
        asked = question
        while reply := self.ask(_printable(asked)):
            exact = [choice for choice in choices if choice.casefold() == reply.casefold()]
            begun = [choice for choice in choices if choice.casefold().startswith(reply.casefold())]
            if len(exact or begun) == 1 or reply in choices:
                return reply if reply in choices else (exact or begun)[0]
            asked = f"Type one of: {listed(choices)}."
        self.questions.append(_printable(question))
        self.comment(f"QUESTION: {question} {how}")
        return None


def key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{key(name)} = {toml(item)}' for name, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    # JSON's strings and numbers are TOML's, but for one control character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _printable(text: str) -> str:
    """A header may hold a line break, which would end a comment."""
    return "".join(char if char.isprintable() else " " for char in text)
