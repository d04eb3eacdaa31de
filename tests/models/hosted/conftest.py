import json
import os
from importlib import import_module

import pytest

from fairtest.config import make_config
from fairtest.models.base import Run
from fairtest.models.families import named_model
from fairtest.models.hosted import retry
from tests.models.hosted.loopback_only import loopback_only  # noqa: F401
from tests.models.hosted.planted import by_parity
from tests.models.hosted.protocols import PROTOCOLS
from tests.models.hosted.server import Server

PROVIDER_VARIABLES = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "GCLOUD_", "CLOUDSDK_")
PROVIDER_VARIABLES += ("AZURE_", "AWS_", "CLOUD_ML_", "GCE_", "BOTO_")


@pytest.fixture(scope="session")
def one_certificate(tmp_path_factory):
    end = "-----END CERTIFICATE-----\n"
    path = tmp_path_factory.mktemp("tls") / "one.pem"
    path.write_text(import_module("certifi").contents().partition(end)[0] + end)
    return path


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch, tmp_path, empty_cache, one_certificate):
    for name in list(os.environ):
        if name.startswith(PROVIDER_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    # Google's search for credentials ends at a missing file, before it asks a metadata server.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    # Nothing here speaks TLS, and each client would read the system's certificates.
    monkeypatch.setenv("SSL_CERT_FILE", str(one_certificate))
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)


@pytest.fixture
def server(request, monkeypatch):
    """A loopback server that the SDK's usual variables point at: OpenAI, unless parametrised."""
    server = Server(PROTOCOLS[getattr(request, "param", "openai")], by_parity)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture(scope="session")
def private_key():
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.rsa import generate_private_key

    key = generate_private_key(65537, 1024)
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())


@pytest.fixture
def service_account(server, private_key, tmp_path, monkeypatch):
    """A made-up Google service account that signs in at the loopback server."""
    account = {
        "type": "service_account",
        "project_id": "own-project",
        "client_email": "audit@example.invalid",
        "private_key": private_key.decode(),
        "token_uri": f"http://127.0.0.1:{server.server_port}/token",
    }
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    monkeypatch.delenv(server.protocol.key_variable)


@pytest.fixture
def hosted(server):
    """Makes a model on that server, from the keys of [models.NAME] and of [hosted]."""

    def make(run=None, shared=(), **keys):
        entry = {"model": server.protocol.model} | keys
        config = make_config({"models": {"candidate": entry}, "hosted": dict(shared)})
        return named_model("candidate", config, run or Run())

    return make


def on(*protocols):
    return pytest.mark.parametrize("server", protocols, indirect=True)


each_sdk = on("openai", "anthropic", "gemini")
each_provider = on("openai", "anthropic", "gemini", "vertex", "azure", "bedrock")
