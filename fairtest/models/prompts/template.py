"""The user's own prompt: a Jinja template that is the whole message, for one case."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jinja2 import Environment, StrictUndefined, TemplateSyntaxError
from jinja2.meta import find_undeclared_variables
from jinja2.nodes import Name

from fairtest.config import Config
from fairtest.config.hosted import HostedOptions
from fairtest.core.cache import content_key
from fairtest.core.errors import InputError, NotApplicableError, unknown
from fairtest.data import Item, Picture, Views, parts_of
from fairtest.models.prompts.messages import Part
from fairtest.models.prompts.prompt import Prompt

VARIABLES = ("input", "examples", "question", "choices")
# A mark stands for a picture in the rendered text. Digits survive filters such as upper and tojson.
MARK = str(10**11 + secrets.randbelow(9 * 10**11))
MARKED = re.compile(MARK + r"(\d{6})(\d{3})")


class ShownInput(str):
    """An item as a template sees it: its image, then its text, or each by its name."""

    image: str
    images: dict[str, str]
    """By column. An absent view is empty."""
    text: str

    def __new__(cls, images: dict[str, str], text: str) -> Self:
        image = "\n".join(filter(None, images.values()))
        shown = super().__new__(cls, "\n".join(filter(None, (image, text))))
        shown.image, shown.images, shown.text = image, images, text
        return shown


@dataclass(frozen=True, repr=False)
class ShownExample:
    input: ShownInput
    answer: str
    answers: dict[str, str]
    """By label."""


class Template:
    def __init__(self, path: Path) -> None:
        self._name = f"The template {path.name}"
        environment = Environment(undefined=StrictUndefined)
        try:
            source = path.read_text(encoding="utf-8-sig")
            tree = environment.parse(source)
            self._variables = find_undeclared_variables(tree)
            self._template = environment.from_string(source)
        except OSError as error:
            raise InputError(
                f"Cannot read the template {path}: {error.strerror}. `template` is the path of a "
                "file, from the config's folder."
            ) from None
        except UnicodeDecodeError:
            raise InputError(f"{self._name} is not in UTF-8. Save it again as UTF-8.") from None
        except TemplateSyntaxError as error:
            raise InputError(
                f"{self._name} is not valid Jinja, at line {error.lineno}: "
                f"{str(error.message).rstrip('.')}. Put text that holds "
                "{{ or {% between {% raw %} and {% endraw %}."
            ) from None
        # Jinja counts a variable that is set under an `if` as undeclared.
        own = {name.name for name in tree.find_all(Name) if name.ctx == "store"}
        if strange := sorted(self._variables - own - set(VARIABLES)):
            raise unknown("variable", strange[0], VARIABLES, f"the template {path.name}")
        if "input" not in self._variables:
            raise InputError(f"{self._name} never shows the case. Put {{{{ input }}}} in it.")
        self.digest = content_key(source)[:12]

    @classmethod
    def of(cls, keys: HostedOptions, config: Config) -> Self | None:
        """The template that a model's keys name, if they name one."""
        return None if keys.template is None else cls(config.path(keys.template))

    @property
    def shows_question(self) -> bool:
        """If not, the template asks its own question, whatever the prompt's is."""
        return "question" in self._variables

    def require_examples(self) -> None:
        """For the examples that ship: without them, another prompt would be certified."""
        if "examples" not in self._variables:
            raise self._omits("the `examples` that the config names")

    def check(self, prompt: Prompt) -> None:
        """Raise unless all that the prompt holds reaches the model. Rendered with placeholders."""
        if prompt.demonstrations and "examples" not in self._variables:
            raise NotApplicableError("the model's template shows no examples")
        if not prompt.queries:
            return
        fullest = max(prompt.queries, key=lambda query: len(parts_of(query)))
        items = [*(each.item for each in prompt.demonstrations), fullest]
        placeholders = [_placeholder(item, at) for at, item in enumerate(items)]
        answers = [each.answer for each in prompt.demonstrations]
        others = [(answer + 1) % len(prompt.choices) for answer in answers]
        try:
            text = self._render(prompt, placeholders, answers)
            with_other_answers = self._render(prompt, placeholders, others)
        except Exception as error:
            raise InputError(
                f"{self._name} failed with {len(answers)} examples: {error}. It has `input`, and "
                "`examples`, each with .input, .answer and .answers.LABEL."
            ) from None
        *examples, case = placeholders
        for kind, marks in (("image", case.images.values()), ("text", [case.text])):
            if not all(mark in text for mark in marks):
                raise InputError(
                    f"{self._name} does not show the case's {kind} with {len(answers)} examples. "
                    f"Put {{{{ input }}}} or {{{{ input.{kind} }}}} in it."
                )
        if not all(
            mark in text for each in examples for mark in (*each.images.values(), each.text)
        ):
            raise self._omits("every example's input")
        if examples and text == with_other_answers:
            raise self._omits("the examples' answers")

    def parts(self, prompt: Prompt, query: Item) -> list[Part]:
        """The message for one query: its text, with the pictures in their places."""
        items = [*(each.item for each in prompt.demonstrations), query]
        answers = [each.answer for each in prompt.demonstrations]
        try:
            text = self._render(prompt, [_shown(*each) for each in enumerate(items)], answers)
        except Exception as error:  # its message may quote a patient's text
            raise InputError(
                f"{self._name} raised {type(error).__name__} on one of the cases."
            ) from None
        first, *pieces = MARKED.split(text)
        parts: list[Part] = [first]
        for item, picture, following in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            parts += [parts_of(items[int(item)])[int(picture)], following]
        return [part for part in parts if part != ""]

    def _render(self, prompt: Prompt, inputs: Sequence[ShownInput], answers: Sequence[int]) -> str:
        examples = []
        for example, shown, answer in zip(prompt.demonstrations, inputs, answers, strict=False):
            choice = prompt.choices[answer]
            own = {prompt.label: choice} if prompt.label else {}
            examples.append(ShownExample(shown, choice, dict(example.labels) | own))
        return self._template.render(
            input=inputs[-1], examples=examples, question=prompt.question, choices=prompt.choices
        )

    def _omits(self, what: str) -> InputError:
        return InputError(
            f"{self._name} does not show {what}, so their effect cannot be measured. Write "
            "{% for example in examples %}{{ example.input }} {{ example.answer }}{% endfor %}."
        )


def _shown(at: int, item: Item) -> ShownInput:
    parts = parts_of(item)
    marks = (f"{MARK}{at:06}{n:03}" for n, part in enumerate(parts) if isinstance(part, Picture))
    views = item.pictures if isinstance(item, Views) else {"image": parts[0]}
    images = {
        name: next(marks) if isinstance(each, Picture) else "" for name, each in views.items()
    }
    return ShownInput(images, "".join(part for part in parts if isinstance(part, str)))


def _placeholder(item: Item, at: int) -> ShownInput:
    shown = _shown(at, item)
    return ShownInput(shown.images, shown.text and f"{at:06}{MARK[::-1]}")
