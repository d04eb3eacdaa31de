"""Azure, Bedrock and Vertex AI, through the official SDKs, with made-up credentials."""

import pytest

from fairtest.core.errors import ModelError
from tests.models.hosted.conftest import on
from tests.models.hosted.planted import parities, parity_prompt
from tests.models.hosted.server import KEY

DATED = "/openai/deployments/triage/chat/completions?api-version=2025-01-01"


def sent(server, model):
    assert model.answers([parity_prompt()]) == [parities()]
    (seen,) = server.requests
    return seen


def refusal(server, model):
    with pytest.raises(ModelError) as raised:
        model.answers([parity_prompt()])
    assert not server.requests
    return str(raised.value)


@on("azure")
@pytest.mark.parametrize(
    ("name", "given", "path"),
    [
        ("azure:triage", "/?api-version=2025-01-01", DATED),
        ("azure:triage", DATED, DATED),
        ("openai:triage", "/openai/deployments/triage?api-version=2025-01-01", DATED),
        ("azure:triage", "", "/openai/v1/chat/completions"),
        ("azure:triage", "/openai/v1/?api-version=x", "/openai/v1/chat/completions?api-version=x"),
    ],
)
def test_azure_is_reached_by_each_form_of_its_address(
    server, hosted, monkeypatch, name, given, path
):
    monkeypatch.delenv("OPENAI_API_VERSION")
    model = hosted(model=name, base_url=server.url + given, api_key_env="AZURE_OPENAI_API_KEY")
    seen = sent(server, model)
    assert (seen.path, model.image_limit) == (path, 50)
    assert "max_completion_tokens" in seen.body
    assert "max_tokens" not in seen.body


@on("azure")
def test_azure_takes_its_variables_and_an_entra_token(server, hosted, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", KEY)
    seen = sent(server, hosted())
    assert seen.path.endswith("/gpt-6.2-sol/chat/completions?api-version=2025-04-01-preview")
    assert seen.headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("host", ["x.openai.azure.com:443", "x.openai.azure.us", "x.azure-api.net"])
def test_azures_hosts_are_known_by_name(hosted, host):
    """The model is only made, and asked nothing."""
    model = hosted(model="openai:triage", base_url=f"https://{host}/openai/v1")
    assert model.image_limit == 50
    assert "the budget counts it at" in model.info.notes[0]


@on("bedrock")
def test_bedrock_signs_with_aws_credentials_and_hides_them(server, hosted, monkeypatch):
    pytest.importorskip("boto3")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    assert "AWS_ACCESS_KEY_ID" in refusal(server, hosted())

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    server.key, server.version = None, "claude-haiku-4-5-20251001"
    model = hosted(model="bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0")
    seen = sent(server, model)
    assert seen.path == "/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke"
    assert seen.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=DUMMYKEYID/")
    assert (seen.body["anthropic_version"], seen.body["temperature"]) == ("bedrock-2023-05-31", 0)
    assert model.info.notes == []

    server.fault = lambda seen: server.protocol.error(400, "Bad scope for DUMMYKEYID")
    with pytest.raises(ModelError, match=r"Bad scope for \[hidden\]"):
        model.answers([parity_prompt(1)])


@pytest.mark.parametrize(
    ("server", "path"),
    [
        ("vertex", "global/publishers/google/models/gemini-3.8-flash:generateContent"),
        ("vertex-claude", "europe-west1/publishers/anthropic/models/claude-sonnet-5-5:rawPredict"),
    ],
    indirect=["server"],
)
@pytest.mark.parametrize("project", [None, "named-project"])
def test_vertex_signs_in_with_a_service_account(
    server, hosted, service_account, monkeypatch, path, project
):
    if project:
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", project)
    seen = sent(server, hosted())
    assert seen.path.endswith(f"/projects/{project or 'own-project'}/locations/{path}")
    assert seen.headers["authorization"] == f"Bearer {KEY}"
    assert len(server.sign_ins) == 1


@pytest.mark.parametrize(
    ("server", "unset", "named"),
    [
        ("vertex", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("vertex-claude", "UNUSED_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("vertex-claude", "CLOUD_ML_REGION", "CLOUD_ML_REGION"),
        ("bedrock", "AWS_REGION", "AWS_REGION"),
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"),
    ],
    indirect=["server"],
)
def test_what_is_missing_is_named_and_no_image_leaves(server, hosted, monkeypatch, unset, named):
    monkeypatch.delenv(unset)
    assert named in refusal(server, hosted())


@on("vertex")
def test_a_stray_key_does_not_take_data_out_of_its_location(
    server, hosted, service_account, monkeypatch
):
    monkeypatch.setenv("GOOGLE_API_KEY", "a-stray-key")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    assert "global endpoint" in refusal(server, hosted(api_key_env="GOOGLE_API_KEY"))
    seen = sent(server, hosted())
    assert "/locations/europe-west4/" in seen.path
    assert "x-goog-api-key" not in seen.headers


@on("vertex")
def test_a_location_without_a_service_account_stops_the_run(server, hosted, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    assert "no credentials" in refusal(server, hosted())


@on("azure")
def test_a_deployments_name_is_no_mismatch(server, hosted):
    model = hosted(model="azure:triage", price={"input": 1, "output": 1})
    sent(server, model)
    assert (model.info.versions, model.info.notes) == ([server.version], [])
