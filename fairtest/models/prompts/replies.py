"""Reads the reply to the user's own prompt: by a JSON field, by their parser, or as words."""

import inspect
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Integral

from fairtest.config.hosted import HostedOptions
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.stored import Cell
from fairtest.models.prompts.parsing import no_answer, parse_answer, parse_words, plain_numbers
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered
from fairtest.models.prompts.thinking import without_thinking

Parser = Callable[[str], object]
MOST_OPENINGS_TRIED = 200


class ReplyReader:
    """Reads a model's replies as its keys say."""

    def __init__(self, keys: HostedOptions, parser: Callable[..., object] | None) -> None:
        self._keys, self._parser = keys, parser
        self._parser_takes_label = parser is not None and _takes_label(parser)

    @property
    def settings(self) -> dict[str, Cell]:
        """How replies are read, for the record. Empty if by their words alone."""
        keys, parser = self._keys, self._keys.parser
        said = {
            "answer_field": keys.answer_field,
            "parser": getattr(parser, "__name__", "a function") if callable(parser) else parser,
        }
        return {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in said.items()
            if value
        }

    def confuses(self, labels: Sequence[str], *, one_question: bool) -> bool:
        """Whether several labels would get the same answer from a reply."""
        field = self._keys.answer_field
        if isinstance(field, str) and not set(field.split(".")).isdisjoint(labels):
            return True
        return one_question and not (isinstance(field, dict) or self._parser_takes_label)

    def require(self, prompt: Prompt) -> None:
        """Raise, before anything is paid for, unless the replies to this prompt can be read."""
        field = self._keys.answer_field
        if isinstance(field, dict) and prompt.label not in field:
            raise NotApplicableError(f"the model has no field for {prompt.label or 'the question'}")
        if self._parser_takes_label and prompt.label is None:
            raise NotApplicableError("the model's parser reads labels alone")

    def read(self, reply: str, prompt: Prompt, *, lettered: bool = False) -> Response:
        field, parser = self._keys.answer_field, self._parser
        field = field[prompt.label or ""] if isinstance(field, dict) else field
        if parser and self._parser_takes_label:
            parser = partial(_with_label, parser, prompt.label)
        answer = read_reply(reply, prompt.choices, field=field, parser=parser, lettered=lettered)
        return Response(answer, reply=reply)


def _takes_label(parser: Callable[..., object]) -> bool:
    """Whether it has a second parameter that is required, or is called `label`."""
    try:
        second = list(inspect.signature(parser).parameters.values())[1]
    except (ValueError, IndexError):  # compiled code has no signature
        return False
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return is_positional and (second.default is second.empty or second.name == "label")


def _with_label(parser: Callable[..., object], label: str | None, reply: str) -> object:
    return parser(reply, label)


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
    said = _spelt(value)
    named = [at for at, choice in enumerate(choices) if _spelt(choice) == said]
    if len(named) == 1:
        return named[0]
    if isinstance(value, bool) and len(choices) == 2:
        return int(value)
    return parse_answer(said, choices) if lettered else no_answer(said)


def _spelt(value: object) -> str:
    return plain_numbers(str(value).strip().casefold())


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
