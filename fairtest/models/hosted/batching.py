"""Cuts a prompt's queries into requests that fit the provider, and names each by its content."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import takewhile
from math import ceil

from fairtest.core.cache import content_key
from fairtest.core.errors import InputError
from fairtest.core.progress import progress
from fairtest.data import Item, Picture, parts_of
from fairtest.models.hosted.context import least_tokens
from fairtest.models.hosted.images import Encoded, Encoder
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Tokens
from fairtest.models.prompts.messages import Part, batch_parts, demonstration_parts, query_parts
from fairtest.models.prompts.prompt import Prompt
from fairtest.models.prompts.template import Template

BYTES_AROUND_A_PART = 200
BYTES_AROUND_A_REQUEST = 20_000
CHARACTERS_A_TOKEN = 3
TOKENS_AN_ANSWER = 6
TOKENS_A_FREE_TEXT = 250
MOST_ENCODING_THREADS = 4

Worded = tuple[list[int], list[Part], list[Part]]
"""Queries by position, the parts that other requests may share, and the rest."""


@dataclass(frozen=True, repr=False)
class Request:
    """Some of a prompt's queries, by position, and the text and pictures that ask them."""

    key: str
    prompt: Prompt
    positions: tuple[int, ...]
    prefix: list[Part]
    prefix_key: str | None
    """The same for all requests with these demonstrations; None if there are none."""
    queries: list[Part]
    estimate: Tokens
    least_tokens: int

    @property
    def items(self) -> list[Item]:
        asked = [self.prompt.queries[position] for position in self.positions]
        return [*(shown.item for shown in self.prompt.demonstrations), *asked]


class Batcher:
    def __init__(self, provider: Provider, template: Template | None, batch: int) -> None:
        self._provider = provider
        self._settings = settings = provider.settings
        self._template = template
        self._batch = batch
        self._output = TOKENS_A_FREE_TEXT if settings.judge else TOKENS_AN_ANSWER
        self._encoder = Encoder(self._settings.image_size)
        # What can change a reply. Time-outs, prices, keys and prompt caching cannot.
        self._identity = content_key(
            provider.title,
            provider.endpoint.identity,
            provider.model,
            {name: value for name, value in provider.parameters.items() if name != PROMPT_CACHING},
            self._settings.system,
            self._settings.max_tokens,
            self._settings.image_size,
            *([settings.version] if settings.version else []),
        )

    def prepare(self, prompts: Sequence[Prompt]) -> None:
        """Encode the pictures, which takes a while for a large dataset."""
        items = [item for prompt in prompts for item in prompt.queries]
        items += [shown.item for prompt in prompts for shown in prompt.demonstrations]
        pictures = [
            picture
            for picture in set(pictures_in(items))
            if not self._encoder.has_measured(picture)
        ]
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_ENCODING_THREADS))
        with progress("Preparing images", len(pictures)) as advance, pool:
            for _ in pool.map(self._encoder.footprint, pictures):
                advance(1)

    def requests(self, prompt: Prompt, positions: Sequence[int], asking: int) -> list[Request]:
        """The requests for these queries. `asking` counts how often they were asked before."""
        worded: Iterator[Worded]
        if self._template:
            worded = (self._templated(self._template, prompt, at) for at in positions)
        else:
            worded = self._in_our_words(prompt, positions)
        requests = []
        last_prefix = None
        for batch, prefix, queries in worded:
            if prefix != last_prefix:
                last_prefix, prefix_key = prefix, content_key(self._identity, _content(prefix))
                opening = [self._settings.system or "", *prefix]
                prefix_tokens, least = self._tokens(opening), _least_tokens(opening)
            key = content_key(prefix_key, _content(queries), int(prompt.repeat), asking)
            estimate = Tokens(
                input=prefix_tokens + self._tokens(queries), output=self._output * len(batch)
            )
            reusable = prefix_key if prompt.demonstrations and prefix else None
            in_all = least + _least_tokens(queries)
            requests.append(
                Request(key, prompt, tuple(batch), last_prefix, reusable, queries, estimate, in_all)
            )
        return requests

    def message(self, request: Request, *, shares_prefix: bool) -> UserTurn:
        return UserTurn(
            self._encoded(request.prefix),
            self._encoded(request.queries),
            request.prefix_key if shares_prefix else None,
            len(request.positions),
            [part for item in request.items for part in parts_of(item) if isinstance(part, str)],
        )

    def printed(self, request: Request) -> str:
        """The request's message, fit for a log: images and patients' texts are placeholders."""
        shown = request.prompt.demonstrations
        prompt = replace(
            request.prompt,
            demonstrations=tuple(replace(each, item=_withheld(each.item)) for each in shown),
            queries=tuple(_withheld(request.prompt.queries[at]) for at in request.positions),
        )
        request = self.requests(prompt, range(len(prompt.queries)), 0)[0]
        return "".join(
            part if isinstance(part, str) else f"[image, {part.width} x {part.height}]"
            for part in self._encoded(request.prefix + request.queries)
        )

    def _templated(self, template: Template, prompt: Prompt, position: int) -> Worded:
        query = prompt.queries[position]
        parts = template.parts(prompt, query)
        too_many = len(pictures_in(parts)) > self._provider.image_limit
        size = BYTES_AROUND_A_REQUEST + sum(map(self._size, [self._settings.system or "", *parts]))
        if too_many or size > self._provider.max_bytes:
            raise self._no_room(prompt, too_many=too_many)
        # Only whole parts are shared: a text sent in two pieces may reach the model changed.
        own = parts_of(query)
        shared = list(takewhile(lambda part: not _holds_any(part, own), parts[:-1]))
        return [position], shared, parts[len(shared) :]

    def _in_our_words(self, prompt: Prompt, positions: Sequence[int]) -> Iterator[Worded]:
        prefix = demonstration_parts(prompt)
        for batch in self._batches(prompt, prefix, positions):
            items = [prompt.queries[position] for position in batch]
            # A model too small for batches does best with a query laid out like a demonstration.
            alone = self._batch == 1
            yield (
                batch,
                prefix,
                query_parts(prompt, items[0]) if alone else batch_parts(prompt, items),
            )

    def _batches(
        self, prompt: Prompt, prefix: list[Part], positions: Sequence[int]
    ) -> Iterator[list[int]]:
        fixed = [self._settings.system or "", *prefix, *batch_parts(prompt, [])]
        image_room = self._provider.image_limit - len(pictures_in(prefix))
        byte_room = self._provider.max_bytes - BYTES_AROUND_A_REQUEST - sum(map(self._size, fixed))
        batch: list[int] = []
        images = size = 0
        for position in positions:
            query = parts_of(prompt.queries[position])
            pictures, query_size = len(pictures_in(query)), sum(map(self._size, query))
            if pictures > image_room or query_size > byte_room:
                raise self._no_room(prompt, too_many=pictures > image_room)
            full = images + pictures > image_room or size + query_size > byte_room
            if full or len(batch) == self._batch:
                yield batch
                batch, images, size = [], 0, 0
            batch.append(position)
            images, size = images + pictures, size + query_size
        if batch:
            yield batch

    def _no_room(self, prompt: Prompt, *, too_many: bool) -> InputError:
        provider = self._provider
        limit, remedy = f"{provider.max_bytes // MEGABYTE} MB", "lower the model's image_size"
        if too_many:
            limit = f"{provider.image_limit} images"
            remedy = "raise the model's max_images if it takes more"
        return InputError(
            f"{len(prompt.demonstrations)} demonstrations and one query do not fit in a request to "
            f"{provider.model}, which holds {limit}. Lower demonstrations and shots in [few_shot], "
            f"use fewer [dataset] examples, or {remedy}."
        )

    def _size(self, part: Part) -> int:
        if isinstance(part, str):
            return len(json.dumps(part)) + BYTES_AROUND_A_PART
        size = self._encoder.footprint(part).size
        if size > self._provider.max_image_bytes:
            raise InputError(
                f"An image is larger than {self._provider.title} takes. "
                f"Lower the model's image_size, now {self._settings.image_size}."
            )
        return size + BYTES_AROUND_A_PART

    def _tokens(self, parts: list[Part]) -> int:
        characters = sum(len(part.encode()) for part in parts if isinstance(part, str))
        pictures = (self._encoder.footprint(part) for part in parts if isinstance(part, Picture))
        return ceil(characters / CHARACTERS_A_TOKEN) + sum(
            self._provider.image_tokens(picture.width, picture.height) for picture in pictures
        )

    def _encoded(self, parts: list[Part]) -> list[str | Encoded]:
        return [part if isinstance(part, str) else self._encoder.encoded(part) for part in parts]


def pictures_in(items: Iterable[Item]) -> list[Picture]:
    return [part for item in items for part in parts_of(item) if isinstance(part, Picture)]


def _holds_any(part: Part, others: Iterable[Part]) -> bool:
    return any(
        other in part if isinstance(part, str) and isinstance(other, str) else other == part
        for other in others
    )


def _withheld(item: Item) -> Item:
    if isinstance(item, str):
        return f"[text, {len(item)} characters]"
    if isinstance(item, Picture) or not item.text:
        return item
    return replace(item, text=str(_withheld(item.text)))


def _least_tokens(parts: list[Part]) -> int:
    return sum(least_tokens(part) if isinstance(part, str) else 1 for part in parts)


def _content(parts: list[Part]) -> list[object]:
    return [part if isinstance(part, str) else {"picture": part.digest} for part in parts]
