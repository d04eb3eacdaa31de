"""What a provider's file must supply, and what all of them share."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fairtest.config.hosted import HostedOptions
from fairtest.core.errors import MOST_CHOICES_LISTED, InputError, ModelError
from fairtest.core.phrases import listed
from fairtest.models.hosted.deadline import Deadline
from fairtest.models.hosted.endpoint import LONGEST_QUOTE, Endpoint
from fairtest.models.hosted.failures import Kind, RequestError, broken_reply
from fairtest.models.hosted.images import Encoded
from fairtest.models.hosted.reply import Reply, Tokens

PROMPT_CACHING = "prompt_caching"
MEGABYTE = 1_000_000
SHORTEST_ECHO = 12
WORD = re.compile(r"[^\W\d_]{3,}|[A-Z][A-Za-z]|\d+|[^\W\x00-\x7f]+")


@dataclass(frozen=True, repr=False)
class UserTurn:
    """One user turn. If `prefix_key` is set, other requests share the `prefix`."""

    prefix: list[str | Encoded]
    queries: list[str | Encoded]
    prefix_key: str | None
    cases: int
    patient_texts: list[str]

    def without_echo(self, said: str) -> str:
        """A server's words, without those that may come from a patient's text."""
        if not self.patient_texts:
            return said
        texts = " ".join("\0".join(self.patient_texts).casefold().split())
        # From a backslash on, it may be a text in escapes that we would not recognise.
        said = re.split(r"\w*\\", said)[0]
        starts = range(len(said) - SHORTEST_ECHO + 1)
        echoes = (at for at in starts if said[at : at + SHORTEST_ECHO].casefold() in texts)
        said = said[: next(echoes, None)]
        return WORD.sub(lambda word: "…" if word[0].casefold() in texts else word[0], said)


class Provider(ABC):
    """One model at one API. The SDK is imported by `connect`, and its own retries are off.

    The message goes in the SDK's `extra_body`, which overrides a placeholder. Converting hundreds
    of typed parts would take most of a request's CPU time, during which no other thread runs.
    """

    title: str
    price_list: str
    family: str
    """How the names of the provider's own models begin."""
    key_variables: tuple[str, ...]
    other_secrets: tuple[str, ...] = ()
    """Variables that the SDK reads for itself, and that a server might echo."""
    base_url_variable: str
    base_url_query: tuple[str, ...] = ()
    """What may follow a ? in the base URL."""
    max_images: int
    max_bytes: int
    max_image_bytes: int

    def __init__(self, model: str, settings: HostedOptions, timeout: float) -> None:
        self.model = model
        self.settings = settings
        self.timeout = timeout
        self.endpoint = Endpoint(
            settings.base_url or os.environ.get(self.base_url_variable) or None,
            (settings.api_key_env,) if settings.api_key_env else self.key_variables,
            self.other_secrets,
        )
        if self.endpoint.query.keys() - self.base_url_query:
            raise InputError(
                "A hosted model's base URL has a query (?...), and only Azure's api-version can "
                "be sent. Remove it; a key goes in the variable that api_key_env names."
            )
        self._deadline = Deadline(timeout)
        self._not_taken: set[str] = set()

    @property
    def self_hosted(self) -> bool:
        """Whether this is someone else's model on a server that only speaks the protocol."""
        return bool(self.endpoint.base_url) and not self.model.startswith(self.family)

    @property
    def own_name(self) -> str | None:
        """The model's name as its replies give it, up to their revision. None if unknown."""
        return self.model.removesuffix("-latest")

    @property
    def image_limit(self) -> int:
        return self.settings.max_images or self.max_images

    @property
    def parameters(self) -> dict[str, Any]:
        """The defaults under the config's options, where `false` leaves a default out.

        They name a reply in the cache, so a change to what is sent belongs in `to_send`.
        """
        defaults = self.defaults()
        merged = defaults | self.settings.options
        optional = {*defaults, "temperature", "seed", PROMPT_CACHING}
        return {
            name: value
            for name, value in merged.items()
            if value is not False or name not in optional
        }

    def to_send(self) -> dict[str, Any]:
        return self.parameters

    def ignores(self, parameter: str, version: str | None) -> bool:
        """Whether the model that answered is known to accept a parameter and pay it no heed."""
        return False

    @abstractmethod
    def defaults(self) -> dict[str, Any]:
        """Parameters that are sent unless the server says that the model does not take them."""

    @abstractmethod
    def image_tokens(self, width: int, height: int) -> int:
        """An estimate, for the plan and the budget."""

    @abstractmethod
    def connect(self) -> None:
        """Make the SDK's client, or raise for a missing key. Sends nothing to the provider."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    @abstractmethod
    def _send(self, message: UserTurn, parameters: dict[str, Any]) -> Reply: ...

    @abstractmethod
    def _failure(self, error: Exception) -> RequestError | None:
        """What an SDK's exception means; None if it is not one of the SDK's own."""

    @abstractmethod
    def _model_names(self) -> list[str]: ...

    def close(self) -> None:
        """Give up on the requests that are still under way."""
        self._deadline.expire()
        self._disconnect()

    def send(self, message: UserTurn) -> Reply:
        """One try. Raises RequestError alone: an SDK's traceback would show keys and images."""
        while True:
            sent = {
                key: value for key, value in self.to_send().items() if key not in self._not_taken
            }
            try:
                reply = self._deadline.call(partial(self._send, message, dict(sent)))
            except RequestError as error:
                failure = error
            except Exception as error:
                # The SDKs do not check a 200's body, so a broken one can raise anything.
                failure = self._failure(error) or broken_reply()
            else:
                tidy, version = self.endpoint.without_secrets, reply.version
                return reply.model_copy(
                    update={
                        "text": tidy(reply.text),
                        "version": version and tidy(version)[:LONGEST_QUOTE],
                        "sent": sent,
                        "prompt_tokens": reply.tokens and reply.tokens.input,
                    }
                )
            if failure.kind is Kind.POLICY:
                return Reply(ending="blocked", sent=sent, tokens=Tokens(input=0, output=0))
            if failure.kind is Kind.TOO_LARGE and message.cases > 1:
                return Reply(ending="oversized", sent=sent, tokens=Tokens(input=0, output=0))
            if failure.kind is not Kind.REJECTED or not (named := self._blamed(failure, sent)):
                failure.message = message.without_echo(self.endpoint.quote(failure.message))
                raise failure
            self._not_taken |= named

    def explain(self, failure: RequestError) -> ModelError:
        """The one message for a failure that no retry can mend."""
        if failure.kind is Kind.BAD_KEY:
            return ModelError(
                f"{self.place} did not accept the credentials for {self.model} "
                f"({failure.summary}). Check {self._key_advice}, and that it may use this model."
            )
        if failure.kind is Kind.ACCOUNT_DISABLED:
            return ModelError(
                f"{self.place} says that the account is limited or disabled ({failure.summary}). "
                "Settle that with the provider, then run again: the replies so far are cached."
            )
        if failure.kind is Kind.QUOTA:
            return ModelError(
                f"{self.place} says that the account's quota or credit is used up "
                f"({failure.summary}). Raise it or wait for it to renew, then run again: "
                "the replies so far are cached."
            )
        if failure.kind is Kind.UNKNOWN_MODEL:
            return ModelError(
                f"The model {self.model} is unknown or retired at {self.place} "
                f"({failure.summary}), and no other was put in its place. {self._offered()}"
            )
        return ModelError(
            f"{self.place} rejected a request for {self.model} ({failure.summary}): "
            f'"{failure.message}". Check the model\'s options. If the request '
            "is too large, lower its batch, max_images, image_size or max_tokens."
        )

    @property
    def place(self) -> str:
        return f"{self.title} at {self.endpoint.host}" if self.endpoint.host else self.title

    @property
    def _key_advice(self) -> str:
        return f"the key in {' or '.join(self.endpoint.key_variables)}"

    def _key(self) -> str | None:
        """The key, if there is one. A server of one's own may need none, but the SDKs do."""
        key = self.endpoint.key()
        if key is None and self.settings.api_key_env:
            raise self._missing_key()
        return key or ("none" if self.self_hosted else None)

    def _missing_key(self) -> ModelError:
        return ModelError(
            f"There is no key for {self.model}. Set {' or '.join(self.endpoint.key_variables)}. "
            "--fairtest-plan shows what the audit would cost, and needs no key."
        )

    def _blamed(self, failure: RequestError, sent: dict[str, Any]) -> set[str]:
        """Our own defaults that an error names. What the config asks for is never dropped."""
        words = {PROMPT_CACHING: "prompt_cache|cache_control", "store": r"\bstore\b"}
        ours = sent.keys() - self.settings.options.keys()
        message = failure.message.lower()
        named = {name for name in ours if re.search(words.get(name, name), message)}
        # Not every server names the field that it does not know.
        return named or (ours & {"store"} if self.self_hosted else set())

    def _offered(self) -> str:
        try:
            names = sorted(set(self._deadline.call(self._model_names)))
        except Exception:  # the list is a courtesy, and must not hide the cause
            names = []
        if not names:
            return "The provider gave no list of its models. Check the name and the base URL."
        # A provider lists its speech and embedding models too.
        names.sort(key=lambda name: not name.startswith(self.family))
        offered = listed(names, 2 * MOST_CHOICES_LISTED)
        return f"The provider offers: {self.endpoint.without_secrets(offered)}."


ProviderFactory = Callable[[str, HostedOptions, float], Provider]
"""Takes the provider's name for the model, the model's keys and the timeout."""
