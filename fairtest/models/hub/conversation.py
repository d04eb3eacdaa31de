"""A prompt as a conversation: each demonstration is a user's turn and the model's reply.

Replies are the choices' own words. Small models favour one letter whatever they are shown, so
choices are lettered only if their first tokens do not tell them apart.
"""

from functools import cache
from string import ascii_uppercase
from typing import Any

from fairtest.data import Item, Picture
from fairtest.errors import InputError
from fairtest.icl.prompt import Prompt
from fairtest.icl.wording import choice_text, letter


class Conversation:
    """`processor` is a vision-language model's processor, or a text model's tokenizer."""

    def __init__(self, processor: Any, system: str | None) -> None:
        self._processor = processor
        self._system = system
        self._sees = hasattr(processor, "image_processor")
        self.tokenizer = processor.tokenizer if self._sees else processor
        self.has_template = bool(processor.chat_template)
        self._spellings = cache(self._spell)

    def text(self, prompt: Prompt, query: Item) -> str:
        """All that comes before the model's reply to the query."""
        if self._word_ids(prompt.choices):
            replies = list(prompt.choices)
            # "Yes or No": after "No or Yes", a small model says No whatever it is shown.
            question = f"{prompt.question} Answer with {' or '.join(reversed(replies))}."
        else:
            replies = [letter(at) for at in range(len(prompt.choices))]
            listed = "\n".join(choice_text(prompt.choices, at) for at in range(len(replies)))
            question = f"{prompt.question}\n{listed}\nAnswer with the letter."
        turns = [self._turn("system", self._system)] if self._system else []
        for shown in prompt.demonstrations:
            turns.append(self._turn("user", question, shown.item))
            turns.append(self._turn("assistant", replies[shown.answer]))
        turns.append(self._turn("user", question, query))
        if not self.has_template:
            lines = [f"{turn['role'].capitalize()}: {turn['content']}\n" for turn in turns]
            return f"{''.join(lines)}Assistant:"
        thinks = "enable_thinking" in str(self._processor.chat_template)
        text: str = self._processor.apply_chat_template(
            turns,
            tokenize=False,
            add_generation_prompt=True,
            **({"enable_thinking": False} if thinks else {}),
        )
        return text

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

    def _turn(self, role: str, text: str, item: Item | None = None) -> dict[str, Any]:
        pictured = isinstance(item, Picture)
        text = f"{item}\n{text}" if isinstance(item, str) else text
        if self._sees and self.has_template:
            image = [{"type": "image"}] if pictured else []
            return {"role": role, "content": [*image, {"type": "text", "text": text}]}
        return {"role": role, "content": self._processor.image_token + text if pictured else text}
