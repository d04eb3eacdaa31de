"""OpenAI's chat completions, which vLLM, Ollama and llama.cpp speak too."""

import re
from math import ceil
from typing import Any

from fairtest.models.hosted import failures
from fairtest.models.hosted.images import Encoded
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Ending, Reply, Tokens

AZURE_MAX_IMAGES = 50
FIRST_WITH_CACHE_BREAKPOINTS = (5, 6)
ENDINGS: dict[str | None, Ending] = {"length": "truncated", "content_filter": "blocked"}


class OpenAI(Provider):
    title = "the OpenAI API"
    price_list = "openai"
    family = "gpt-"
    key_variables = ("OPENAI_API_KEY",)
    base_url_variable = "OPENAI_BASE_URL"
    max_images = 1500
    max_bytes = 512 * MEGABYTE
    max_image_bytes = 20 * MEGABYTE

    @property
    def self_hosted(self) -> bool:
        # Not all of OpenAI's names begin with gpt-, and gpt-oss runs anywhere.
        if not self.endpoint.host or self.endpoint.host.endswith((".openai.com", ".azure.com")):
            return False
        return super().self_hosted or self.model.startswith("gpt-oss")

    @property
    def image_limit(self) -> int:
        if self.endpoint.host.endswith(".azure.com"):
            return self.settings.max_images or AZURE_MAX_IMAGES
        return super().image_limit

    def defaults(self) -> dict[str, Any]:
        return {"temperature": 0, "seed": 0} | ({} if self.self_hosted else {PROMPT_CACHING: True})

    def image_tokens(self, width: int, height: int) -> int:
        tiles = ceil(width / 512) * ceil(height / 512)
        if self.model.startswith("gpt-4o-mini"):
            return 2833 + 5667 * tiles
        if (0, 0) < self._generation < (5, 2):
            return 85 + 170 * tiles
        # Newer models count patches, times a factor that varies with the model.
        return ceil(1.62 * ceil(width / 32) * ceil(height / 32))

    def connect(self) -> None:
        if not (key := self._key()):
            raise self._missing_key()
        import openai

        self._client = openai.OpenAI(
            api_key=key,
            base_url=self.endpoint.base_url or "https://api.openai.com/v1",
            timeout=openai.Timeout(self.timeout, connect=min(self.timeout, 10)),
            max_retries=0,
        )
        self._completions = self._client.chat.completions.with_raw_response

    def close(self) -> None:
        self._client.close()

    def _send(self, message: UserTurn, parameters: dict[str, Any]) -> Reply:
        prefix = [_part(part) for part in message.prefix]
        if parameters.pop(PROMPT_CACHING, False):
            if message.prefix_key:
                parameters.setdefault("prompt_cache_key", message.prefix_key)
            if self._generation >= FIRST_WITH_CACHE_BREAKPOINTS:
                # The implicit breakpoint falls after the queries: paid for, and never read.
                parameters.setdefault("prompt_cache_options", {"mode": "explicit"})
                if message.prefix_key:
                    prefix[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        parts = prefix + [_part(part) for part in message.queries]
        # Some servers of text models take no list of parts.
        plain = self.self_hosted and all("text" in part for part in parts)
        content = "".join(part["text"] for part in parts) if plain else parts
        messages: list[Any] = [{"role": "user", "content": content}]
        if self.settings.system:
            messages.insert(0, {"role": "system", "content": self.settings.system})
        cap = "max_tokens" if self.self_hosted else "max_completion_tokens"
        response = self._completions.create(
            model=self.model,
            messages=[],
            extra_body=parameters | {"messages": messages, cap: self.settings.max_tokens},
        )
        return _reply(response.http_response.json())

    def _failure(self, error: Exception) -> failures.RequestError | None:
        import openai

        if isinstance(error, openai.APIStatusError):
            return failures.from_status(error.status_code, error.body, error.response.headers)
        if isinstance(error, openai.APITimeoutError):
            return failures.timed_out()
        return failures.no_connection() if isinstance(error, openai.APIConnectionError) else None

    def _model_names(self) -> list[str]:
        return [model.id for model in self._client.models.list().data]

    @property
    def _generation(self) -> tuple[int, int]:
        found = re.match(r"gpt-(\d+)(?:\.(\d+))?", self.model)
        return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def _part(part: str | Encoded) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{part.base64}"
    return {"type": "image_url", "image_url": {"url": url}}


def _reply(body: dict[str, Any]) -> Reply:
    choice = body["choices"][0]
    finish = choice.get("finish_reason")
    message = (choice.get("message") or {}) if finish in ENDINGS else choice["message"]
    if finish == "error" or not (finish or message.get("content") or message.get("refusal")):
        raise failures.broken_reply()
    tokens = None
    if (usage := body.get("usage") or {}).get("prompt_tokens"):
        cache = usage.get("prompt_tokens_details") or {}
        tokens = Tokens(
            input=usage["prompt_tokens"],
            output=usage.get("completion_tokens") or 0,
            cache_read=cache.get("cached_tokens") or 0,
            cache_write=cache.get("cache_write_tokens") or 0,
        )
    content = message.get("content") or ""
    if isinstance(content, list):  # some servers answer in parts
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    return Reply(
        text=content,
        ending="refused" if message.get("refusal") else ENDINGS.get(finish, "finished"),
        version=body.get("model"),
        tokens=tokens,
    )
