"""Sorts every provider's errors into the few kinds that call for different action."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

# Codes, not words such as "quota" or "billing": the messages of mere rate limits use those too.
_QUOTA = re.compile(
    r"insufficient_quota|spend_limit|billing_hard_limit|billing_error|PerDay"
    r"|credit balance is too low|API usage limits|spending cap|tokens per day"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_api_key")
_POLICY = re.compile(
    r'"(content_filter|\w+_policy_violation|(bio|cyber)_policy|invalid_prompt)"'
    r"|blocked by content filtering policy"
)
_UNKNOWN_MODEL = re.compile(r'"model_not_found"|model identifier is invalid')
# OpenAI and vLLM; Anthropic and Bedrock; Gemini; llama.cpp.
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum context length|maximum model length|too many images"
    r"|(prompt|input)[ _](is )?too[ _]long"
    r"|exceeds? (the )?(\w+ )?context (limit|window|length|size)"
    r"|input token count.{0,30} exceeds|payload size exceeds|exceed_context_size",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')


class Kind(Enum):
    # Worth another try.
    RATE_LIMIT = auto()
    UNAVAILABLE = auto()
    NO_CONNECTION = auto()
    TIMEOUT = auto()
    BROKEN_REPLY = auto()
    # The provider's answer to this content.
    POLICY = auto()
    # Worth a try with fewer queries.
    TOO_LARGE = auto()
    # The run cannot go on.
    ACCOUNT_DISABLED = auto()
    BAD_KEY = auto()
    QUOTA = auto()
    UNKNOWN_MODEL = auto()
    REJECTED = auto()


class RequestError(Exception):
    """A request that got no reply. `summary` is safe to show; `message`, the server's, is not."""

    def __init__(
        self, kind: Kind, summary: str, message: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(summary)
        self.kind = kind
        self.summary = summary
        self.message = message
        self.retry_after = retry_after


def timed_out() -> RequestError:
    return RequestError(Kind.TIMEOUT, "a time-out")


def no_connection() -> RequestError:
    return RequestError(Kind.NO_CONNECTION, "a refused or dropped connection")


def broken_reply() -> RequestError:
    return RequestError(Kind.BROKEN_REPLY, "a reply that could not be read")


def no_credentials() -> RequestError:
    return RequestError(Kind.BAD_KEY, "they could not be loaded")


def from_status(status: int, body: object, headers: Mapping[str, str]) -> RequestError:
    """The error for an HTTP status and its decoded body."""
    text = json.dumps(body, default=str)
    return RequestError(
        _kind(status, text), f"HTTP {status}", _message(body), _retry_after(headers, text)
    )


def _kind(status: int, body: str) -> Kind:
    if status in (408, 409, 499) or (status >= 500 and status != 501):
        return Kind.UNAVAILABLE
    if status == 402 or _QUOTA.search(body):
        return Kind.QUOTA
    if status == 413 or (status == 429 and "Request too large" in body):
        return Kind.TOO_LARGE
    if status == 429:
        return Kind.RATE_LIMIT
    if status in (400, 422) and _TOO_LONG.search(body):
        return Kind.TOO_LARGE
    if status in (404, 410) or _UNKNOWN_MODEL.search(body):
        return Kind.UNKNOWN_MODEL
    if _POLICY.search(body):
        return Kind.POLICY
    if status in (401, 403) or _BAD_KEY.search(body):
        return Kind.BAD_KEY
    return Kind.REJECTED


def _message(body: object) -> str:
    while isinstance(body, dict):
        body = body.get("error") or body.get("message") or body.get("detail") or ""
    return str(body or "")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds, from a header that holds a number or a date, or from Google's error details."""
    if value := headers.get("retry-after"):
        if re.fullmatch(r"\d+(\.\d+)?", value):
            return float(value)
        try:
            return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (TypeError, ValueError, OverflowError):
            return None
    delay = _RETRY_DELAY.search(body)
    return float(delay[1]) if delay else None
