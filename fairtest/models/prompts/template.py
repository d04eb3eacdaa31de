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
from fairtest.data import Item, Picture, parts_of
from fairtest.models.prompts.messages import Part
from fairtest.models.prompts.prompt import Prompt

VARIABLES = ("input", "examples", "question", "choices")
# A mark stands for a picture in the rendered text. Digits survive filters such as upper and tojson.
MARK = str(10**11 + secrets.randbelow(9 * 10**11))
MARKED = re.compile(MARK + r"(\d{6})")


class ShownInput(str):
    """An item as a template sees it: its image, then its text, or each by its name."""

    image: str
    text: str

    def __new__(cls, image: str, text: str) -> Self:
        shown = super().__new__(cls, "\n".join(filter(None, (image, text))))
        shown.image, shown.text = image, text
        return shown


@dataclass(frozen=True, repr=False)
class ShownExample:
    input: ShownInput
    answer: str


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
            raise self._omits("the examples that [dataset] names")

    def check(self, prompt: Prompt) -> None:
        """Raise unless all that the prompt holds reaches the model. Rendered with stand-ins."""
        if prompt.demonstrations and "examples" not in self._variables:
            raise NotApplicableError("the model's template shows no examples")
        items = [*(each.item for each in prompt.demonstrations), *prompt.queries[:1]]
        stand_ins = [_stand_in(item, at) for at, item in enumerate(items)]
        answers = [each.answer for each in prompt.demonstrations]
        others = [(answer + 1) % len(prompt.choices) for answer in answers]
        if not prompt.queries:
            return
        try:
            text = self._render(prompt, stand_ins, answers)
            with_other_answers = self._render(prompt, stand_ins, others)
        except Exception as error:
            raise InputError(
                f"{self._name} failed with {len(answers)} examples: {error}. It has `input`, and "
                "`examples`, each with .input and .answer."
            ) from None
        *examples, case = stand_ins
        for kind, mark in (("image", case.image), ("text", case.text)):
            if mark not in text:
                raise InputError(
                    f"{self._name} does not show the case's {kind} with {len(answers)} examples. "
                    f"Put {{{{ input }}}} or {{{{ input.{kind} }}}} in it."
                )
        if not all(each.image in text and each.text in text for each in examples):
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
        pieces = MARKED.split(text)
        parts = [
            parts_of(items[int(each)])[0] if at % 2 else each for at, each in enumerate(pieces)
        ]
        return [part for part in parts if part != ""]

    def _render(self, prompt: Prompt, inputs: Sequence[ShownInput], answers: Sequence[int]) -> str:
        return self._template.render(
            input=inputs[-1],
            examples=[
                ShownExample(shown, prompt.choices[answer])
                for shown, answer in zip(inputs[:-1], answers, strict=True)
            ],
            question=prompt.question,
            choices=prompt.choices,
        )

    def _omits(self, what: str) -> InputError:
        return InputError(
            f"{self._name} does not show {what}, so their effect cannot be measured. Write "
            "{% for example in examples %}{{ example.input }} {{ example.answer }}{% endfor %}."
        )


def _shown(at: int, item: Item) -> ShownInput:
    parts = parts_of(item)
    image = f"{MARK}{at:06}" if isinstance(parts[0], Picture) else ""
    return ShownInput(image, "".join(part for part in parts if isinstance(part, str)))


def _stand_in(item: Item, at: int) -> ShownInput:
    shown = _shown(at, item)
    return ShownInput(shown.image, shown.text and f"{at:06}{MARK[::-1]}")
