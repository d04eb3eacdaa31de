"""Has one model read the free text that another wrote."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairtest.models.prompts.prompt import Answer, Prompt, Response, Unanswered
from fairtest.models.prompts.thinking import without_thinking

QUESTION = "The text is another model's reply. Going only by what it says: {}"
DECLINES = "Unanswered: the text refuses, or says that it cannot tell"
ASSUMED_WORDS = 150
"""The length of a reply, for a plan."""


class JudgeRequests:
    """The prompts that put each distinct reply to the judge, and the way back from its answers.

    With `in_our_words` the judge may also say that a reply declines, which is then no negative.
    """

    def __init__(
        self, prompts: Sequence[Prompt], found: Sequence[Sequence[Response]], *, in_our_words: bool
    ) -> None:
        self._found = found
        self._questions = [
            replace(each, demonstrations=(), queries=(), repeat=0) for each in prompts
        ]
        texts: dict[Prompt, set[str]] = defaultdict(set)
        for question, own in zip(self._questions, found, strict=True):
            texts[question].update(
                _text(each) for each in own if each.answer is Unanswered.UNJUDGED
            )
        # Sorted, so that the same replies make the same requests, which the cache then holds.
        self._asked = {question: sorted(texts[question]) for question in texts if texts[question]}
        self.prompts = [
            replace(_reworded(question) if in_our_words else question, queries=tuple(own))
            for question, own in self._asked.items()
        ]

    def judged(self, answers: Sequence[Sequence[Answer]]) -> list[list[Response]]:
        said = {
            (question, text): _meaning(answer, question)
            for (question, texts), own in zip(self._asked.items(), answers, strict=True)
            for text, answer in zip(texts, own, strict=True)
        }
        return [
            [
                replace(each, answer=said[question, _text(each)])
                if each.answer is Unanswered.UNJUDGED
                else each
                for each in own
            ]
            for question, own in zip(self._questions, self._found, strict=True)
        ]


def assumed_replies(prompts: Sequence[Prompt], start: int) -> list[list[Response]]:
    """Texts of a usual length, numbered from `start` so that a plan counts each."""
    numbers = iter(range(start, start + sum(len(prompt.queries) for prompt in prompts)))
    filler = " word" * ASSUMED_WORDS
    return [
        [Response(Unanswered.UNJUDGED, reply=f"{next(numbers)}{filler}") for _ in prompt.queries]
        for prompt in prompts
    ]


def _reworded(prompt: Prompt) -> Prompt:
    question = QUESTION.format(prompt.question)
    return replace(prompt, question=question, choices=(*prompt.choices, DECLINES))


def _text(response: Response) -> str:
    return without_thinking(response.reply or "").strip()


def _meaning(answer: Answer, question: Prompt) -> Answer:
    if not isinstance(answer, int):
        return Unanswered.UNJUDGED
    return answer if answer < len(question.choices) else Unanswered.REFUSED
