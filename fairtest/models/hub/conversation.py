"""A prompt as a conversation: each demonstration is a user's turn and the model's reply.

Replies are the choices' own words. Small models favour one letter whatever they are shown, so
choices are lettered only if their first tokens do not tell them apart. The user's template is
one turn, as it stands.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from string import ascii_uppercase
from typing import Any

from jinja2 import TemplateError

from fairtest.core.errors import InputError
from fairtest.data import Item, Picture, parts_of
from fairtest.models.prompts.messages import Part, choice_text, letter
from fairtest.models.prompts.prompt import Prompt
from fairtest.models.prompts.template import Template
from fairtest.models.prompts.thinking import without_thinking


class Conversation:
    """`processor` is a vision-language model's processor, or a text model's tokenizer."""

    def __init__(
        self, processor: Any, system: str | None, template: Template | None = None
    ) -> None:
        self._processor = processor
        self._system, self._template = system, template
        self._sees = hasattr(processor, "image_processor")
        self.tokenizer = processor.tokenizer if self._sees else processor
        self.has_template = bool(processor.chat_template)
        self._spellings = cache(self._spell)

    def pictures(self, prompt: Prompt, query: Item) -> list[Picture]:
        """In the order of their marks in the text."""
        turns = self._turns(prompt, query)
        return [part for _, parts in turns for part in parts if isinstance(part, Picture)]

    def adds_special_tokens(self, text: str) -> bool:
        """As apply_chat_template has it: a processor adds BOS unless the template wrote it."""
        bos = self.tokenizer.bos_token
        return not self.has_template or (self._sees and not (bos and text.startswith(bos)))

    def text(self, prompt: Prompt, query: Item) -> str:
        """All that comes before the model's reply to the query."""
        turns = [self._turn(role, parts) for role, parts in self._turns(prompt, query)]
        if not self.has_template:
            lines = [f"{turn['role'].capitalize()}: {turn['content']}\n" for turn in turns]
            return f"{''.join(lines)}Assistant:"
        return self._rendered(turns, add_generation_prompt=True)

    @cached_property
    def open_thinking(self) -> str:
        """The start of the model's turn, if the chat template leaves it inside its thinking."""
        if not self.has_template:
            return ""
        turns = [self._turn("user", ["?"])]
        before = self._rendered(turns, add_generation_prompt=False)
        whole = self._rendered(turns, add_generation_prompt=True)
        start = whole.removeprefix(before)
        return "" if without_thinking(f"{start}?").endswith("?") else start

    def choice_ids(self, choices: tuple[str, ...]) -> list[list[int]]:
        """For each choice, the tokens that a reply of it can start with."""
        if ids := self._word_ids(choices):
            return ids
        if len(choices) > len(ascii_uppercase):
            raise InputError(
                f"A question has {len(choices)} choices, and there are only "
                f"{len(ascii_uppercase)} letters to answer with. Merge some groups."
            )
        letters = map(letter, range(len(choices)))
        return [sorted({ids[-1] for ids in self._spellings(each)}) for each in letters]

    def _rendered(self, turns: list[dict[str, Any]], **keys: bool) -> str:
        if "enable_thinking" in str(self._processor.chat_template):
            keys["enable_thinking"] = False
        try:
            return str(self._processor.apply_chat_template(turns, tokenize=False, **keys))
        except TemplateError:  # its message may quote a turn
            fix = "Remove `system`" if self._system else "Wrap the model in a python:module:factory"
            raise InputError(
                f"The checkpoint's chat template refuses this conversation. {fix}."
            ) from None

    def _word_ids(self, choices: tuple[str, ...]) -> list[list[int]] | None:
        firsts = [
            {
                ids[0]
                for word in (choice, choice.lower(), choice.capitalize())
                for ids in self._spellings(word)
            }
            for choice in choices
        ]
        every = [token for tokens in firsts for token in tokens]
        telling = all(self.tokenizer.decode(token).strip() for token in every)
        distinct = len(set(every)) == len(every)
        return [sorted(tokens) for tokens in firsts] if telling and distinct else None

    def _spell(self, word: str) -> list[list[int]]:
        return [self.tokenizer.encode(w, add_special_tokens=False) for w in (word, f" {word}")]

    def _turns(self, prompt: Prompt, query: Item) -> list[tuple[str, Sequence[Part]]]:
        turns: list[tuple[str, Sequence[Part]]] = (
            [("system", [self._system])] if self._system else []
        )
        if self._template:
            return [*turns, ("user", self._template.parts(prompt, query))]
        if self._word_ids(prompt.choices):
            replies = list(prompt.choices)
            # "Yes or No": after "No or Yes", a small model says No whatever it is shown.
            question = f"{prompt.question} Answer with {' or '.join(reversed(replies))}."
        else:
            replies = [letter(at) for at in range(len(prompt.choices))]
            listed = "\n".join(choice_text(prompt.choices, at) for at in range(len(replies)))
            question = f"{prompt.question}\n{listed}\nAnswer with the letter."
        for shown in prompt.demonstrations:
            turns += [
                ("user", _asked(shown.item, question)),
                ("assistant", [replies[shown.answer]]),
            ]
        return [*turns, ("user", _asked(query, question))]

    def _turn(self, role: str, parts: Sequence[Part]) -> dict[str, Any]:
        if self._sees and self.has_template:
            content = [
                {"type": "text", "text": part} if isinstance(part, str) else {"type": "image"}
                for part in parts
            ]
            return {"role": role, "content": content}
        texts = (part if isinstance(part, str) else self._processor.image_token for part in parts)
        return {"role": role, "content": "".join(texts)}


def _asked(item: Item, question: str) -> list[Part]:
    *before, last = parts_of(item)
    return [*before, *([f"{last}\n{question}"] if isinstance(last, str) else [last, question])]
