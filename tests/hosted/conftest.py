import os

import pytest

from fairtest.config import make_config
from fairtest.loading import named_model
from fairtest.models.base import Run
from fairtest.models.hosted import retry
from tests.hosted.loopback_only import loopback_only  # noqa: F401
from tests.hosted.planted import by_parity
from tests.hosted.protocols import PROTOCOLS
from tests.hosted.server import Server

PROVIDER_VARIABLES = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "GCLOUD_", "CLOUDSDK_")


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch, tmp_path, empty_cache):
    for name in list(os.environ):
        if name.startswith(PROVIDER_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    # Google's search for credentials ends at a missing file, before it asks a metadata server.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)


@pytest.fixture
def server(request, monkeypatch):
    """A loopback server that the SDK's usual variables point at: OpenAI, unless parametrised."""
    server = Server(PROTOCOLS[getattr(request, "param", "openai")], by_parity)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def hosted(server):
    """Makes a model on that server, from the keys of [models.NAME] and of [hosted]."""

    def make(run=None, shared=(), **keys):
        entry = {"model": server.protocol.model} | keys
        config = make_config({"models": {"candidate": entry}, "hosted": dict(shared)})
        return named_model("candidate", config, run or Run())

    return make


each_provider = pytest.mark.parametrize("server", list(PROTOCOLS), indirect=True)
each_sdk = pytest.mark.parametrize("server", ["openai", "anthropic", "gemini"], indirect=True)
