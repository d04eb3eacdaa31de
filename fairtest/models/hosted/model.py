"""A hosted model: asks, reads the replies, and asks again what went unanswered."""

import json
import re
from collections.abc import Sequence
from math import ceil

from fairtest import recording
from fairtest.config import Config
from fairtest.details import Cell, ModelInfo, Usage
from fairtest.errors import ModelError, PlannedError
from fairtest.icl.prompt import Answer, Prompt, Unanswered
from fairtest.models.base import Model, Run
from fairtest.models.hosted.batching import Batcher, Request
from fairtest.models.hosted.dispatch import Dispatcher
from fairtest.models.hosted.provider import Provider
from fairtest.models.hosted.reply import Reply, Tokens

# One image can get a whole batch blocked, and a long batch can lose its way: pieces fare better.
BETTER_IN_PIECES = (Unanswered.BLOCKED, Unanswered.TRUNCATED, Unanswered.UNPARSEABLE)
PIECES = 4
NOT_SENT = "not sent"
# What may follow a model's name without making it another model, as "-mini" does.
REVISION = r"(?:[-@:_](?:v?\d+|preview|latest|main))*$"


class HostedModel(Model):
    gives_answers = True
    costly = True
    hosted = True

    def __init__(self, name: str, provider: Provider, config: Config, run: Run) -> None:
        super().__init__(name)
        self.kind = f"model behind {provider.title}"
        self._provider = provider
        self._run = run
        self._reasks = config.hosted.reasks
        self._may_give_up = "reasks" not in config.hosted.model_fields_set
        self._batcher = Batcher(provider)
        self._dispatcher = Dispatcher(provider, self._batcher, config, run.id)
        self._replies: dict[str, Reply] = {}
        self._planned: dict[str, Tokens] = {}
        self._largest_batch = 0

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        replies_before, planned_before = len(self._replies), len(self._planned)
        try:
            answers = self._ask(prompts)
        finally:
            replies = list(self._replies.values())[replies_before:]
            paid = [reply.tokens for reply in replies if reply.tokens]
            planned = list(self._planned.values())[planned_before:]
            recording.emit(self._usage(paid + planned, cached=len(replies) - len(paid)))
        if self._run.plan:
            raise PlannedError(f"The requests to {self.name} are counted, and none was sent.")
        return answers

    @property
    def info(self) -> ModelInfo:
        versions = sorted({reply.version for reply in self._replies.values() if reply.version})
        notes = [self._dispatcher.prices.caveat]
        if len(versions) > 1:
            notes.append(
                f"The model changed in mid-audit: the replies came from {' and '.join(versions)}. "
                "The findings mix these versions."
            )
        asked = re.escape(self._provider.model.removesuffix("-latest")) + REVISION
        if others := [version for version in versions if not re.search(asked, version)]:
            notes.append(
                f"{self._provider.model} was asked for, and {' and '.join(others)} answered."
            )
        return ModelInfo(
            name=self.name,
            kind=self.kind,
            versions=versions,
            settings=self._settings(),
            notes=[note for note in notes if note],
        )

    def _ask(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        """Every step follows from the replies alone, so the cache replays an audit exactly."""
        self._batcher.prepare(prompts)
        answers: list[list[Answer]] = [[Unanswered.FAILED] * len(each.queries) for each in prompts]
        pending: list[tuple[int, Sequence[int]]] = [
            (index, range(len(prompt.queries))) for index, prompt in enumerate(prompts)
        ]
        for asking in range(1 + self._reasks):
            requests = [
                (index, request)
                for index, positions in pending
                for request in self._batcher.requests(prompts[index], positions, asking)
            ]
            self._get_replies([request for _, request in requests])
            pending = []
            for index, request in requests:
                # A request with no reply has had its retries; the next run sends it again.
                if reply := self._replies.get(request.key):
                    read = reply.answers(prompts[index].choices, len(request.positions))
                    for position, answer in zip(request.positions, read, strict=True):
                        answers[index][position] = answer
                    pending += [(index, again) for again in _to_ask_again(request, read)]
                    self._largest_batch = max(self._largest_batch, len(read))
            # A model that has twice answered nothing at all is not paid for a third time.
            silent = not any(isinstance(answer, int) for row in answers for answer in row)
            if asking and silent and self._may_give_up:
                break
        return answers

    def _get_replies(self, requests: list[Request]) -> None:
        wanted = {request.key: request for request in requests if request.key not in self._replies}
        self._replies |= self._dispatcher.cache.read(wanted)
        missing = [request for key, request in wanted.items() if key not in self._replies]
        if self._run.plan:
            self._planned |= {request.key: request.estimate for request in missing}
        elif missing and self._run.offline:
            raise ModelError(
                f"The cache has no reply to {len(missing)} of a check's {len(requests)} requests "
                f"to {self.name}, and --fairtest-offline sends none. Run once without it, or "
                "restore the cache of a run with the same data, settings and base URL."
            )
        elif missing:
            self._dispatcher.send(missing, self._replies)

    def _usage(self, requests: list[Tokens], cached: int) -> Usage:
        costs = [self._dispatcher.prices.cost(tokens) for tokens in requests]
        return Usage(
            model=self.name,
            requests=len(requests),
            cached_requests=cached,
            input_tokens=sum(tokens.input for tokens in requests),
            output_tokens=sum(tokens.output for tokens in requests),
            cost=None if None in costs else sum(cost or 0.0 for cost in costs),
        )

    def _settings(self) -> dict[str, Cell]:
        provider, configured = self._provider, self._provider.settings
        settings: dict[str, Cell] = {"model": provider.model}
        if provider.endpoint.host:
            settings["server"] = provider.endpoint.host
        if not self._replies:
            return settings
        sent = [reply.sent for reply in self._replies.values()]
        for name in sorted({"temperature", "seed"}.union(*sent)):
            values = {_cell(parameters.get(name, NOT_SENT)) for parameters in sent}
            settings[name] = values.pop() if len(values) == 1 else sorted(map(str, values))
        return settings | {
            "system": configured.system or NOT_SENT,
            "max_tokens": configured.max_tokens,
            "image_size": configured.image_size,
            "batch": self._largest_batch,
        }


def _to_ask_again(request: Request, answers: list[Answer]) -> list[list[int]]:
    unanswered = [
        position
        for position, answer in zip(request.positions, answers, strict=True)
        if isinstance(answer, Unanswered)
    ]
    in_pieces = all(answer in BETTER_IN_PIECES for answer in answers)
    size = ceil(len(answers) / PIECES) if in_pieces else len(answers)
    return [unanswered[start : start + size] for start in range(0, len(unanswered), size)]


def _cell(value: object) -> bool | int | float | str:
    return value if isinstance(value, bool | int | float | str) else json.dumps(value)
