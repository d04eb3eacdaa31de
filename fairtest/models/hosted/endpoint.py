"""Where requests go and with which key, and what of that may be shown."""

import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from fairtest.core.errors import InputError, ModelError

LONGEST_QUOTE = 300
SHORTEST_SECRET = 6  # a dummy such as "x" would otherwise be hidden in every word


class Endpoint:
    """A base URL and the variables that may hold a key. The URL too may hold credentials."""

    def __init__(
        self, base_url: str | None, key_variables: tuple[str, ...], other_secrets: tuple[str, ...]
    ) -> None:
        self.base_url = base_url and base_url.partition("?")[0]
        self.key_variables = key_variables
        self._secret_variables = key_variables + other_secrets
        try:
            self._url = urlsplit(base_url or "")
            port = self._url.port
            valid = not base_url or (self._url.scheme in ("http", "https") and self._url.hostname)
        except ValueError:
            valid = False
        if not valid:
            raise InputError(
                "A hosted model's base URL is not a URL. Write it like http://localhost:8000/v1, "
                "in the model's base_url or in the provider's variable."
            )
        self.query = dict(parse_qsl(self._url.query, keep_blank_values=True))
        self.hostname = self._url.hostname or ""
        self.host = self.hostname + (f":{port}" if port else "")

    @property
    def identity(self) -> str:
        """Tells servers apart, and stays the same when a key is replaced."""
        return self.host + self._url.path.rstrip("/")

    def key(self) -> str | None:
        for variable in self.key_variables:
            if key := os.environ.get(variable, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise ModelError(f"{variable} holds characters that no key has. Set it again.")
                return key
        return None

    def without_secrets(self, text: str) -> str:
        """Also without lone surrogates, which JSON can hold and no file can."""
        text = text.encode(errors="replace").decode()
        secrets = [os.environ.get(variable, "").strip() for variable in self._secret_variables]
        secrets += [unquote(part or "") for part in (self._url.username, self._url.password)]
        for secret in secrets:
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text

    def quote(self, message: str) -> str:
        """A server's message, fit for a report. Servers echo keys, URLs and the request itself."""
        text = re.split(r"Text: \\*\"|data:image", self.without_secrets(message))[0]
        text = text[: 4 * LONGEST_QUOTE]  # the pattern below is slow on megabytes of base64
        text = re.sub(r"\S+://\S+|\S*\*\*\*\S*|[\w+/=-]{32,}", "[hidden]", text)
        return " ".join(text.split())[:LONGEST_QUOTE]
