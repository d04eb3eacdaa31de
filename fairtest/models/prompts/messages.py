"""A prompt in words: text and pictures, interleaved.

Every request opens with `demonstration_parts`, which depends on no query, so that a provider or a
KV cache can reuse it. `query_parts` or `batch_parts` follows.
"""

from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from fairtest.data import Item, Picture, parts_of
from fairtest.models.prompts.prompt import Prompt

Part = str | Picture

PREAMBLE = "Answer a multiple-choice question about each case. Pick the one choice that fits best."
EXAMPLES_FOLLOW = "Some examples with their right answers come first."
QUOTES = '"""'


def letter(index: int) -> str:
    """The letter of a choice: A to Z, then AA."""
    earlier, last = divmod(index, len(ascii_uppercase))
    return (letter(earlier - 1) if earlier else "") + ascii_uppercase[last]


def choice_text(choices: Sequence[str], index: int) -> str:
    """A choice as the model sees it: "B. Yes"."""
    return f"{letter(index)}. {choices[index]}"


def demonstration_parts(prompt: Prompt) -> list[Part]:
    """The preamble and the demonstrations. The last part is always text."""
    opening = f"{PREAMBLE} {EXAMPLES_FOLLOW}" if prompt.demonstrations else PREAMBLE
    parts: list[Part] = [f"{opening}\n\n"]
    for demonstration in prompt.demonstrations:
        answer = choice_text(prompt.choices, demonstration.answer)
        parts += ["Example\n", *_shown(demonstration.item)]
        parts.append(f"\n{_question(prompt)}Answer: {answer}\n\n")
    return _joined(parts)


def query_parts(prompt: Prompt, query: Item) -> list[Part]:
    """One query, laid out like a demonstration. Read the reply with `parse_answer`."""
    return _joined(["Case\n", *_shown(query), f"\n{_question(prompt)}Answer:"])


def batch_parts(prompt: Prompt, queries: Sequence[Item]) -> list[Part]:
    """Queries numbered from 1. Read the reply with `parse_batch`."""
    parts: list[Part] = []
    for number, query in enumerate(queries, start=1):
        parts += [f"Case {number}\n", *_shown(query), "\n\n"]
    cases = "case 1" if len(queries) == 1 else f"each of the cases 1 to {len(queries)}"
    parts.append(
        f"{_question(prompt)}Answer this for {cases}. Write one line a case: its number, a colon "
        "and the letter of your choice. Write nothing else."
    )
    return _joined(parts)


def _question(prompt: Prompt) -> str:
    listed = "  ".join(choice_text(prompt.choices, index) for index in range(len(prompt.choices)))
    return f"Question: {prompt.question}\nChoices: {listed}\n"


def _shown(item: Item) -> list[Part]:
    shown: list[Part] = []
    for part in parts_of(item):
        # Quotes keep a note's own headings and numbers apart from ours. Small models copy tags.
        shown += ["\n", f"Text: {QUOTES}{part}{QUOTES}" if isinstance(part, str) else part]
    return shown[1:]


def _joined(parts: Iterable[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in parts:
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        else:
            joined.append(part)
    return joined
