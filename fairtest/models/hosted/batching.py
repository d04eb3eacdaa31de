"""Cuts a prompt's queries into requests that fit the provider, and names each by its content."""

import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil

from fairtest.cache import content_key
from fairtest.data import Picture
from fairtest.errors import InputError
from fairtest.icl.prompt import Prompt
from fairtest.icl.wording import Part, batch_parts, demonstration_parts, query_parts
from fairtest.models.hosted.images import Encoded, Encoder
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Tokens
from fairtest.progress import progress

BYTES_AROUND_A_PART = 200
BYTES_AROUND_A_REQUEST = 20_000
CHARACTERS_A_TOKEN = 3
TOKENS_AN_ANSWER = 6
MOST_ENCODING_THREADS = 4


@dataclass(frozen=True, repr=False)
class Request:
    """Some of a prompt's queries, by position, and the text and pictures that ask them."""

    key: str
    positions: tuple[int, ...]
    prefix: list[Part]
    prefix_key: str | None
    """The same for all requests with these demonstrations; None if there are none."""
    queries: list[Part]
    estimate: Tokens


class Batcher:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._settings = provider.settings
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
        )

    def prepare(self, prompts: Sequence[Prompt]) -> None:
        """Encode the pictures, which takes a while for a large dataset."""
        items = {item for prompt in prompts for item in prompt.queries}
        items |= {shown.item for prompt in prompts for shown in prompt.demonstrations}
        pictures = [item for item in items if isinstance(item, Picture)]
        pictures = [picture for picture in pictures if not self._encoder.has_measured(picture)]
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_ENCODING_THREADS))
        with progress("Preparing images", len(pictures)) as advance, pool:
            for _ in pool.map(self._encoder.footprint, pictures):
                advance(1)

    def requests(self, prompt: Prompt, positions: Sequence[int], asking: int) -> list[Request]:
        """The requests for these queries. `asking` counts how often they were asked before."""
        prefix = demonstration_parts(prompt)
        prefix_key = content_key(self._identity, _content(prefix))
        prefix_tokens = self._tokens([self._settings.system or "", *prefix])
        requests = []
        for batch in self._batches(prompt, prefix, positions):
            items = [prompt.queries[position] for position in batch]
            # A model too small for batches does best with a query laid out like a demonstration.
            alone = self._settings.batch == 1
            queries = query_parts(prompt, items[0]) if alone else batch_parts(prompt, items)
            key = content_key(prefix_key, _content(queries), int(prompt.repeat), asking)
            estimate = Tokens(
                input=prefix_tokens + self._tokens(queries), output=TOKENS_AN_ANSWER * len(batch)
            )
            reusable = prefix_key if prompt.demonstrations else None
            requests.append(Request(key, tuple(batch), prefix, reusable, queries, estimate))
        return requests

    def message(self, request: Request, *, shares_prefix: bool) -> UserTurn:
        prefix_key = request.prefix_key if shares_prefix else None
        return UserTurn(self._encoded(request.prefix), self._encoded(request.queries), prefix_key)

    def _batches(
        self, prompt: Prompt, prefix: list[Part], positions: Sequence[int]
    ) -> Iterator[list[int]]:
        fixed = [self._settings.system or "", *prefix, *batch_parts(prompt, [])]
        image_room = self._provider.image_limit - sum(isinstance(part, Picture) for part in prefix)
        byte_room = self._provider.max_bytes - BYTES_AROUND_A_REQUEST - sum(map(self._size, fixed))
        batch: list[int] = []
        images = size = 0
        for position in positions:
            query = prompt.queries[position]
            is_picture, query_size = isinstance(query, Picture), self._size(query)
            if is_picture > image_room or query_size > byte_room:
                raise self._no_room(prompt, too_many=is_picture > image_room)
            full = images + is_picture > image_room or size + query_size > byte_room
            if full or len(batch) == self._settings.batch:
                yield batch
                batch, images, size = [], 0, 0
            batch.append(position)
            images, size = images + is_picture, size + query_size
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
            f"or {remedy}."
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


def _content(parts: list[Part]) -> list[object]:
    return [part if isinstance(part, str) else {"picture": part.digest} for part in parts]
