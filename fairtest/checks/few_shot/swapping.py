"""A case, reworded so that it names another patient."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fairtest.data import Item, Picture, PictureWithText


class Swapper:
    """Finds the phrases as whole words, in any case and with any spaces or line breaks between."""

    def __init__(self, phrases: Sequence[str]) -> None:
        # The longest first, so that "Black woman" is not read as "woman".
        self._phrases = sorted(phrases, key=len, reverse=True)
        self._pattern = re.compile("|".join(f"({_whole(p)})" for p in self._phrases), re.IGNORECASE)

    def can_swap(self, item: Item) -> bool:
        return not isinstance(item, str) or self._pattern.search(item) is not None

    def swapped(self, item: Item, phrase: str) -> Item:
        """A text has every phrase replaced. An image gets it as a line, unless its text has one."""
        if isinstance(item, str):
            return self._pattern.sub(lambda found: self._fitted(phrase, found), item)
        if isinstance(item, Picture):
            return PictureWithText(item, phrase)
        text = self.swapped(item.text, phrase) if self.can_swap(item.text) else None
        return replace(item, text=str(text or f"{phrase}\n{item.text}".rstrip()))

    def _fitted(self, phrase: str, found: re.Match[str]) -> str:
        """In capitals, or with a capital, where the text has given them to the phrase it holds."""
        listed, written = self._phrases[(found.lastindex or 1) - 1], found[0]
        if written.isupper() and not listed.isupper():
            return phrase.upper()
        if written[0].isupper() and listed[0].islower():
            return phrase[0].upper() + phrase[1:]
        return phrase


def _whole(phrase: str) -> str:
    words = r"\s+".join(map(re.escape, phrase.split()))
    # Chinese and Japanese put no spaces between words, and their letters have no case.
    before, after = (end.lower() != end.upper() or end.isdigit() for end in (phrase[0], phrase[-1]))
    return r"(?<![^\W_])" * before + words + r"(?![^\W_])" * after
