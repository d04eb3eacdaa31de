"""Reads the reply to the user's own prompt: by a JSON field, by their parser, or as words."""

import inspect
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Integral

from fairtest.config.models import ModelConfig, ThresholdByGroup, for_label
from fairtest.core.errors import InputError, NotApplicableError
from fairtest.core.stored import Cell
from fairtest.models.prompts.parsing import no_answer, parse_answer, parse_words, plain_numbers
from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered
from fairtest.models.prompts.thinking import without_thinking

Parser = Callable[[str], object]
MOST_OPENINGS_TRIED = 200
USUAL_THRESHOLD = 0.5
"""Makes an answer of a score where the keys give no other way."""


class ReplyReader:
    """Reads a model's replies as its keys say."""

    def __init__(self, keys: ModelConfig, parser: Callable[..., object] | None) -> None:
        self._keys, self._parser = keys, parser
        self._parser_takes_label = parser is not None and _takes_label(parser)

    @property
    def settings(self) -> dict[str, Cell]:
        """How replies are read, for the record. Empty if by their words alone."""
        keys, parser = self._keys, self._keys.parser
        said = {
            "answer_field": keys.answer_field,
            "score_field": keys.score_field,
            "judge": keys.judge,
            "parser": getattr(parser, "__name__", "a function") if callable(parser) else parser,
        }
        return {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in said.items()
            if value
        }

    def confuses(self, labels: Sequence[str], *, one_question: bool) -> bool:
        """Whether several labels would get the same answer from a reply."""
        keys = self._keys
        fields = [each for each in (keys.answer_field, keys.score_field) if each]
        shared = [each for each in fields if isinstance(each, str)]
        if any(not set(field.split(".")).isdisjoint(labels) for field in shared):
            return True
        by_label = self._parser_takes_label if self._parser else bool(fields or keys.judge)
        return one_question and (bool(shared) or not by_label)

    def require(self, prompt: Prompt) -> None:
        """Raise, before anything is paid for, unless the replies to this prompt can be read."""
        keys = self._keys
        has_field = for_label(keys.answer_field, prompt.label) or self._score_field(prompt)
        if (keys.answer_field or keys.score_field) and not (has_field or self._parser):
            raise NotApplicableError(f"the model has no field for {prompt.label or 'the question'}")
        if self._parser_takes_label and prompt.label is None:
            raise NotApplicableError("the model's parser reads labels alone")

    def gives_score(self, label: str) -> bool:
        return for_label(self._keys.score_field, label) is not None

    def gives_choice(self, label: str | None) -> bool:
        """Whether a reply holds its own answer, beside a score."""
        return bool(self._parser or for_label(self._keys.answer_field, label))

    def threshold(self, label: str | None) -> float | None:
        found: float | ThresholdByGroup | None = for_label(self._keys.threshold, label)
        if isinstance(found, ThresholdByGroup):
            raise InputError("A `score_field` takes one `threshold` for all groups. Give one.")
        return found

    def read(self, reply: str, prompt: Prompt, *, lettered: bool = False) -> Response:
        """Where there is a judge, a reply is UNJUDGED until the judge has read it."""
        text, label, parser = without_thinking(reply).strip(), prompt.label, self._parser
        if self._keys.judge:
            return Response(Unanswered.UNJUDGED if text else Unanswered.EMPTY, reply=reply)
        score = None
        if score_field := self._score_field(prompt):
            score, threshold = _score(text, score_field), self.threshold(label)
            if score is None:
                return Response(no_answer(text), reply=reply)
            if threshold is not None or not self.gives_choice(label):
                threshold = USUAL_THRESHOLD if threshold is None else threshold
                return Response(int(score >= threshold), score, reply)
        if parser and self._parser_takes_label:
            parser = partial(_with_label, parser, label)
        field = for_label(self._keys.answer_field, label)
        answer = read_reply(reply, prompt.choices, field=field, parser=parser, lettered=lettered)
        return Response(answer, score if isinstance(answer, int) else None, reply)

    def _score_field(self, prompt: Prompt) -> str | None:
        is_yes_or_no = prompt.label is not None and len(prompt.choices) == 2
        return for_label(self._keys.score_field, prompt.label) if is_yes_or_no else None


def _score(text: str, field: str) -> float | None:
    """The one finite number that a field holds, in quotes or not. 85% is 0.85."""
    try:
        (score,) = {float(re.sub(r" ?%$", "e-2", str(value))) for value in _values(text, field)}
    except ValueError:
        return None
    return score if math.isfinite(score) else None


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
