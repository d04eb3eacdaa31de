"""Gemini, through the Developer API or Vertex AI. Both cache a shared prefix unasked."""

import os
import re
from itertools import islice
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from fairtest.core.errors import InputError
from fairtest.models.hosted import failures
from fairtest.models.hosted.images import Encoded
from fairtest.models.hosted.provider import MEGABYTE, PROMPT_CACHING, Provider, UserTurn
from fairtest.models.hosted.reply import Ending, Reply, Tokens

if TYPE_CHECKING:
    from google.genai.types import GenerateContentConfig, GenerateContentResponse

TOKENS_BY_RESOLUTION = {"MEDIA_RESOLUTION_LOW": 280, "MEDIA_RESOLUTION_MEDIUM": 560}
MOST_MODELS_READ = 1000
FIRST_AT_ITS_OWN_TEMPERATURE = (3, 0)
FIRST_TO_IGNORE_TEMPERATURE = (3, 6)
ENDINGS: dict[str, Ending] = {
    "STOP": "finished",
    **dict.fromkeys(["MAX_TOKENS", "CONTINUATION"], "truncated"),
    **dict.fromkeys(["SAFETY", "IMAGE_SAFETY", "BLOCKLIST", "SPII", "MODEL_ARMOR"], "blocked"),
    **dict.fromkeys(["PROHIBITED_CONTENT", "IMAGE_PROHIBITED_CONTENT", "RECITATION"], "blocked"),
    **dict.fromkeys(["ESCALATION", "IMAGE_RECITATION"], "blocked"),
}


def vertex_is_the_default() -> bool:
    """What the SDK makes of its two switches."""
    older = os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", "")
    return os.environ.get("GOOGLE_GENAI_USE_ENTERPRISE", older).lower() in ("true", "1")


class Gemini(Provider):
    title = "the Gemini API"
    price_list = "google"
    family = "gemini-"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    base_url_variable = "GOOGLE_GEMINI_BASE_URL"
    max_images = 3000
    max_bytes = 20 * MEGABYTE
    max_image_bytes = 7 * MEGABYTE

    def defaults(self) -> dict[str, Any]:
        return {"temperature": 0, "seed": 0}

    def to_send(self) -> dict[str, Any]:
        parameters = self.parameters
        # Google advises against setting it: at 0 these models loop, or reason worse.
        at_its_own = _generation(self.model) >= FIRST_AT_ITS_OWN_TEMPERATURE
        if at_its_own and "temperature" not in self.settings.options:
            del parameters["temperature"]
        return parameters

    def ignores(self, parameter: str, version: str | None) -> bool:
        # Google answers for some retired names with a newer model.
        name = version or self.model
        too_new = _generation(name) >= FIRST_TO_IGNORE_TEMPERATURE
        return parameter == "temperature" and (too_new or "3.5-flash-lite" in name)

    def image_tokens(self, width: int, height: int) -> int:
        if self.model.startswith(("gemini-1.", "gemini-2.")):
            return 258 if max(width, height) <= 384 else 4 * 258
        return TOKENS_BY_RESOLUTION.get(str(self.settings.options.get("media_resolution")), 1120)

    def connect(self) -> None:
        if not (key := self._key()):
            raise self._missing_key()
        self._connect(vertexai=False, api_key=key)

    def _disconnect(self) -> None:
        self._client.close()

    def _connect(self, **account: Any) -> None:
        from google import genai

        try:
            self._config(self.parameters)
        except ValidationError as error:
            wrong = sorted({".".join(map(str, problem["loc"])) for problem in error.errors()})
            raise InputError(
                f"Gemini does not take these options of {self.model}: {', '.join(wrong)}. "
                "Options are fields of GenerateContentConfig in the google-genai package."
            ) from None
        self._client = genai.Client(
            **account,
            http_options={"base_url": self.endpoint.base_url, "timeout": int(self.timeout * 1000)},
        )

    def _config(self, parameters: dict[str, Any]) -> "GenerateContentConfig":
        from google.genai.types import GenerateContentConfig

        parameters.pop(PROMPT_CACHING, None)
        return GenerateContentConfig.model_validate(
            parameters
            | {
                "system_instruction": self.settings.system,
                "max_output_tokens": self.settings.max_tokens,
                # Either would send further requests, behind the budget's back.
                "automatic_continuation": False,
                "automatic_function_calling": {"disable": True},
            }
        )

    def _send(self, message: UserTurn, parameters: dict[str, Any]) -> Reply:
        parts = [_part(part) for part in message.prefix + message.queries]
        body = {"contents": [{"role": "user", "parts": parts}]}
        config = self._config(parameters | {"http_options": {"extra_body": body}})
        return _reply(
            self._client.models.generate_content(model=self.model, contents="", config=config)
        )

    def _failure(self, error: Exception) -> failures.RequestError | None:
        import httpx2
        from google.genai.errors import APIError

        if isinstance(error, APIError):
            headers = getattr(error.response, "headers", {})
            return failures.from_status(error.code, error.details, headers)
        if isinstance(error, httpx2.TimeoutException):
            return failures.timed_out()
        if isinstance(error, httpx2.TransportError):
            return failures.no_connection()
        if type(error) is ValueError and "supported in" in str(error):  # an option of the other API
            return failures.RequestError(failures.Kind.REJECTED, "in the SDK", str(error))
        return google_failure(error)

    def _model_names(self) -> list[str]:
        models = islice(self._client.models.list(), MOST_MODELS_READ)
        return [model.name.rpartition("/")[2] for model in models if model.name]


def _generation(name: str) -> tuple[int, int]:
    if found := re.search(r"gemini-(\d{1,3})(?:\.(\d{1,3}))?", name):
        return int(found[1]), int(found[2] or 0)
    # A name without a number, such as gemini-flash-latest, is of a recent model.
    return FIRST_AT_ITS_OWN_TEMPERATURE if Gemini.family in name else (0, 0)


def google_failure(error: Exception) -> failures.RequestError | None:
    """What an error in getting a token means."""
    from google.auth.exceptions import GoogleAuthError, TransportError

    if isinstance(error, TransportError):
        return failures.no_connection()
    return failures.no_credentials() if isinstance(error, GoogleAuthError) else None


def _part(part: str | Encoded) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": part.media_type, "data": part.base64}}


def _reply(response: "GenerateContentResponse") -> Reply:
    tokens = None
    if (usage := response.usage_metadata) and usage.prompt_token_count:
        tokens = Tokens(
            input=usage.prompt_token_count,
            output=(usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
            cache_read=usage.cached_content_token_count or 0,
        )
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return Reply(ending="blocked", version=response.model_version, tokens=tokens)
    if not response.candidates or not (finish := response.candidates[0].finish_reason):
        raise failures.broken_reply()
    if finish.value == "PUP_LIMITED_DISABLED":
        raise failures.RequestError(failures.Kind.ACCOUNT_DISABLED, finish.value)
    content = response.candidates[0].content
    parts = (content.parts if content else None) or []
    return Reply(
        text="".join(part.text or "" for part in parts if not part.thought),
        ending=ENDINGS.get(finish.value, "abandoned"),
        version=response.model_version,
        tokens=tokens,
    )
