"""Anthropic's Messages API."""

import re
from math import ceil
from typing import Any

from fairtest.models.hosted import failures
from fairtest.models.hosted.images import Encoded
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Ending, Reply, Tokens

# The SDK's own API version has no temperature, and neither have the models from 4.7 on.
API_VERSION_WITH_TEMPERATURE = "2023-06-01"
FIRST_WITHOUT_TEMPERATURE = (4, 7)
ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(["end_turn", "stop_sequence"], "finished"),
    **dict.fromkeys(["max_tokens", "model_context_window_exceeded"], "truncated"),
}


class Anthropic(Provider):
    title = "the Anthropic API"
    price_list = "anthropic"
    family = "claude-"
    key_variables: tuple[str, ...] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    base_url_variable = "ANTHROPIC_BASE_URL"
    max_images = 100  # what every model takes; those with a long context take 600
    max_bytes = 32 * MEGABYTE
    max_image_bytes = 5 * MEGABYTE

    def defaults(self) -> dict[str, Any]:
        found = re.search(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?", self.model)
        if found and (int(found[1]), int(found[2] or 0)) >= FIRST_WITHOUT_TEMPERATURE:
            return {PROMPT_CACHING: True}
        return {"temperature": 0, PROMPT_CACHING: True}

    def image_tokens(self, width: int, height: int) -> int:
        return ceil(width / 28) * ceil(height / 28)

    def connect(self) -> None:
        self._client = self._make_client()
        self._messages = self._client.messages.with_raw_response

    def _make_client(self) -> Any:
        key = self._key()
        import anthropic

        try:
            # Without a key, the SDK looks for a profile or a workload identity.
            client = anthropic.Anthropic(api_key=key, **self._transport())
        except anthropic.AnthropicError:
            raise self._missing_key() from None
        if not (key or client.credentials):
            client.close()
            raise self._missing_key()
        return client

    def _transport(self) -> dict[str, Any]:
        import anthropic

        timeout = anthropic.Timeout(self.timeout, connect=min(self.timeout, 10))
        return {"base_url": self.endpoint.base_url, "timeout": timeout, "max_retries": 0}

    def _disconnect(self) -> None:
        self._client.close()

    def _send(self, message: UserTurn, parameters: dict[str, Any]) -> Reply:
        prefix = _blocks(message.prefix)
        if parameters.pop(PROMPT_CACHING, False) and message.prefix_key and prefix:
            prefix[-1]["cache_control"] = {"type": "ephemeral"}
        turn = {"role": "user", "content": prefix + _blocks(message.queries)}
        body = parameters | {"messages": [turn]}
        if self.settings.system:
            body["system"] = self.settings.system
        headers: dict[str, str] = {}
        if "temperature" in parameters:
            self._use_older_api(body, headers)
        response = self._messages.create(
            model=self.model,
            max_tokens=self.settings.max_tokens,
            messages=[],
            extra_body=body,
            extra_headers=headers,
        )
        return _reply(response.http_response.json())

    def _use_older_api(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        headers["anthropic-version"] = API_VERSION_WITH_TEMPERATURE

    def _failure(self, error: Exception) -> failures.RequestError | None:
        import anthropic

        if isinstance(error, anthropic.APIStatusError):
            return failures.from_status(error.status_code, error.body, error.response.headers)
        if isinstance(error, anthropic.APITimeoutError):
            return failures.timed_out()
        if isinstance(error, anthropic.CredentialsError):
            return failures.no_credentials()
        return failures.no_connection() if isinstance(error, anthropic.APIConnectionError) else None

    def _model_names(self) -> list[str]:
        return [model.id for model in self._client.models.list(limit=1000).data]


def _blocks(parts: list[str | Encoded]) -> list[dict[str, Any]]:
    # The API rejects a text of white space alone, as a template may leave between two images.
    return [_block(part) for part in parts if not (isinstance(part, str) and part.isspace())]


def _block(part: str | Encoded) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "image", "source": source}


def _reply(body: dict[str, Any]) -> Reply:
    if not body["stop_reason"]:
        raise failures.broken_reply()
    ending = ENDINGS.get(body["stop_reason"], "abandoned")
    if body["stop_reason"] == "refusal":
        ending = "blocked" if (body.get("stop_details") or {}).get("category") else "refused"
    tokens = None
    if usage := body.get("usage"):
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        tokens = Tokens(
            input=(usage.get("input_tokens") or 0) + read + written,
            output=usage.get("output_tokens") or 0,
            cache_read=read,
            cache_write=written,
        )
    text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
    return Reply(text=text, ending=ending, version=body.get("model"), tokens=tokens)
