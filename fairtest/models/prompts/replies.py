"""Reads the reply to the user's own prompt: by a JSON field, by their parser, or as words."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral

from fairtest.core.errors import InputError
from fairtest.models.prompts.parsing import no_answer, parse_answer, parse_words
from fairtest.models.prompts.prompt import Answer, Unanswered
from fairtest.models.prompts.thinking import without_thinking

Parser = Callable[[str], object]
MOST_OPENINGS_TRIED = 200


def read_reply(
    reply: str,
    choices: Sequence[str],
    *,
    field: str | None = None,
    parser: Parser | None = None,
    lettered: bool = False,
) -> Answer:
    """The choice that a reply makes. A letter is one only where our wording `lettered` them."""
    text = without_thinking(reply).strip()
    if not text:
        return Unanswered.EMPTY
    if parser:
        return _parsed(text, choices, parser, lettered)
    if not field:
        return parse_words(text, choices)
    made = {_choice(value, choices, lettered) for value in _values(text, field)}
    if not made:
        return no_answer(text)
    return made.pop() if len(made) == 1 else Unanswered.UNPARSEABLE


def _parsed(text: str, choices: Sequence[str], parser: Parser, lettered: bool) -> Answer:
    try:
        value = parser(text)
    except (NameError, ImportError) as error:
        raise InputError(f"The model's parser cannot run: {error}.") from None
    except Exception:  # as json.loads does on a refusal; the message may quote a patient's text
        return no_answer(text)
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None:
        return no_answer(text)
    if isinstance(value, str | bool):
        return _choice(value, choices, lettered)
    if isinstance(value, Integral):
        # Among grades 1 to 5, a 2 is the grade and not the third of them.
        if all(choice.strip().removeprefix("-").isdecimal() for choice in choices):
            return _choice(int(value), choices, lettered=False)
        if 0 <= int(value) < len(choices):
            return int(value)
    raise InputError(
        f"The model's parser gave a {type(value).__name__} that is no answer. Return one of the "
        f"label's choices, its index (0 to {len(choices) - 1}), or None where there is no answer."
    )


def _choice(value: object, choices: Sequence[str], lettered: bool) -> Answer:
    """A value is a choice's own text. True and false also stand for a binary label's two."""
    if not isinstance(value, str | int | float):
        return Unanswered.UNPARSEABLE
    said = str(value).strip().casefold()
    named = [at for at, choice in enumerate(choices) if choice.strip().casefold() == said]
    if len(named) == 1:
        return named[0]
    if isinstance(value, bool) and len(choices) == 2:
        return int(value)
    return parse_answer(said, choices) if lettered else no_answer(said)


class _Pairs(list[tuple[str, object]]):
    """A JSON object that keeps a key which it has twice."""


def _values(text: str, field: str) -> Iterator[object]:
    """The field's values in each JSON object of the text, which prose or a fence may surround."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_Pairs, strict=False), 0
    key = re.compile(rf"""["']{re.escape(field.rpartition(".")[2])}["']\s*:""")
    unread = 0
    for _ in range(MOST_OPENINGS_TRIED):
        if (start := text.find("{", end)) < 0:
            if key.search(text, unread):
                break
            return
        try:
            found, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            end = max(error.pos, start + 1)
        except (ValueError, RecursionError):
            break
        else:
            if key.search(text, unread, start):
                break
            unread = end
            yield from _at(found, field)
    yield None  # what was not read might have held another answer


def _at(found: object, path: str) -> Iterator[object]:
    for key, value in found if isinstance(found, _Pairs) else ():
        if key == path:
            yield value
        elif path.startswith(f"{key}."):
            yield from _at(value, path.removeprefix(f"{key}."))
