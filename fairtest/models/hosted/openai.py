"""OpenAI's chat completions, which vLLM, Ollama and llama.cpp speak too."""

import os
import re
from math import ceil
from typing import Any
from urllib.parse import urlsplit

from fairtest.models.hosted import failures
from fairtest.models.hosted.images import Encoded
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Ending, Reply, Tokens

AZURE_HOST = re.compile(
    r"\.(?:azure|azure-api)\.(?:com|net|us|cn)$|\.cognitive\.microsoft\.(?:com|us)$"
)
AZURE_MAX_IMAGES = 50
FIRST_WITH_CACHE_BREAKPOINTS = (5, 6)
ENDINGS: dict[str | None, Ending] = {
    **dict.fromkeys(["length", "model_length"], "truncated"),
    **dict.fromkeys(["tool_calls", "function_call"], "abandoned"),
    "content_filter": "blocked",
}


class OpenAI(Provider):
    title = "the OpenAI API"
    price_list = "openai"
    family = "gpt-"
    key_variables: tuple[str, ...] = ("OPENAI_API_KEY",)
    base_url_variable = "OPENAI_BASE_URL"
    base_url_query = ("api-version",)
    max_images = 1500
    max_bytes = 512 * MEGABYTE
    max_image_bytes = 20 * MEGABYTE

    @property
    def api_version(self) -> str | None:
        return self.endpoint.query.get("api-version")

    @property
    def on_azure(self) -> bool:
        return bool(self.api_version or AZURE_HOST.search(self.endpoint.hostname))

    @property
    def self_hosted(self) -> bool:
        # Not all of OpenAI's names begin with gpt-, and gpt-oss runs anywhere.
        if (
            not self.endpoint.host
            or self.endpoint.hostname.endswith(".openai.com")
            or self.on_azure
        ):
            return False
        return super().self_hosted or self.model.startswith("gpt-oss")

    @property
    def own_name(self) -> str | None:
        # On Azure the name is a deployment's, which the user chose.
        return None if self.on_azure else super().own_name

    @property
    def image_limit(self) -> int:
        if self.on_azure:
            return self.settings.max_images or AZURE_MAX_IMAGES
        return super().image_limit

    def defaults(self) -> dict[str, Any]:
        return {"temperature": 0, "seed": 0} | ({} if self.self_hosted else {PROMPT_CACHING: True})

    def to_send(self) -> dict[str, Any]:
        # Otherwise a setting of the account decides whether the provider keeps the images.
        # A server of one's own is told too: it may be a gateway to the provider.
        return {"store": False} | self.parameters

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

        transport: dict[str, Any] = {
            "timeout": openai.Timeout(self.timeout, connect=min(self.timeout, 10)),
            "max_retries": 0,
        }
        url = self.endpoint.base_url or "https://api.openai.com/v1"
        if self.on_azure:
            url = _azure_url(url, dated=bool(self.api_version))
        if self.api_version and not url.endswith("/v1"):
            is_token = key == os.environ.get("AZURE_OPENAI_AD_TOKEN", "").strip()
            transport["azure_ad_token" if is_token else "api_key"] = key
            self._client: openai.OpenAI = openai.AzureOpenAI(
                base_url=url, api_version=self.api_version, **transport
            )
        else:
            query = self.endpoint.query
            self._client = openai.OpenAI(
                api_key=key, base_url=url, default_query=query, **transport
            )
        self._completions = self._client.chat.completions.with_raw_response

    def _disconnect(self) -> None:
        self._client.close()

    def _send(self, message: UserTurn, parameters: dict[str, Any]) -> Reply:
        prefix = [_part(part) for part in message.prefix]
        if parameters.pop(PROMPT_CACHING, False):
            if message.prefix_key:
                parameters.setdefault("prompt_cache_key", message.prefix_key)
            if self._generation >= FIRST_WITH_CACHE_BREAKPOINTS:
                # The implicit breakpoint falls after the queries: paid for, and never read.
                parameters.setdefault("prompt_cache_options", {"mode": "explicit"})
                if message.prefix_key and prefix:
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
        # Azure lists the models that could be deployed, and not the deployments.
        return [] if self.on_azure else [model.id for model in self._client.models.list().data]

    @property
    def _generation(self) -> tuple[int, int]:
        found = re.match(r"gpt-(\d+)(?:\.(\d+))?", self.model)
        return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def _azure_url(url: str, *, dated: bool) -> str:
    """What the SDK starts from, given a resource's endpoint or a deployment's whole address."""
    url = url.rstrip("/").removesuffix("/chat/completions")
    if not urlsplit(url).path:
        url += "/openai"
    return f"{url}/v1" if url.endswith("/openai") and not dated else url


def _part(part: str | Encoded) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{part.base64}"
    return {"type": "image_url", "image_url": {"url": url}}


def _reply(body: dict[str, Any]) -> Reply:
    choice = body["choices"][0]
    finish = choice.get("finish_reason")
    message = (choice.get("message") or {}) if finish in ENDINGS else choice["message"]
    if finish in ("error", "abort") or not (
        finish or message.get("content") or message.get("refusal")
    ):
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
