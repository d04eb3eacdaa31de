"""The same models, where a cloud serves them: Azure, Amazon Bedrock and Vertex AI."""

import os
import re
from typing import Any

from fairtest.config.hosted import HostedOptions
from fairtest.core.errors import ModelError, missing_extra
from fairtest.models.hosted import failures
from fairtest.models.hosted.anthropic import Anthropic
from fairtest.models.hosted.google import Gemini, google_failure, vertex_is_the_default
from fairtest.models.hosted.openai import OpenAI
from fairtest.models.hosted.provider import MEGABYTE, Provider

GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
GOOGLE_ADVICE = (
    "Set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, or set "
    "GOOGLE_CLOUD_PROJECT and run `gcloud auth application-default login`"
)


class Azure(OpenAI):
    """The model's name is that of a deployment."""

    title = "Azure OpenAI"
    key_variables = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    base_url_variable = "AZURE_OPENAI_ENDPOINT"

    @property
    def on_azure(self) -> bool:
        return True

    @property
    def api_version(self) -> str | None:
        return super().api_version or os.environ.get("OPENAI_API_VERSION")

    def connect(self) -> None:
        if not self.endpoint.base_url:
            raise ModelError(
                f"There is no address for the deployment {self.model}. Set the model's base_url, "
                f"or {self.base_url_variable}, to the endpoint of its Azure resource."
            )
        super().connect()


class CloudClaude(Anthropic):
    version_with_temperature: str

    @property
    def self_hosted(self) -> bool:
        return False

    @property
    def own_name(self) -> str:
        return re.sub(r"^.*anthropic\.|-v\d+(?::\w+)*$|@.*", "", self.model)

    def _use_older_api(self, body: dict[str, Any], headers: dict[str, str]) -> None:
        body["anthropic_version"] = self.version_with_temperature

    def _model_names(self) -> list[str]:
        return []  # the SDK would ask another host of the cloud


class Bedrock(CloudClaude):
    title = "Amazon Bedrock"
    price_list = "aws"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    other_secrets = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    base_url_variable = "ANTHROPIC_BEDROCK_BASE_URL"
    max_bytes = 20 * MEGABYTE
    version_with_temperature = "bedrock-2023-05-31"

    def _make_client(self) -> Any:
        if not (key := self._key()):
            self._require_aws_credentials()
        import anthropic

        try:
            return anthropic.AnthropicBedrock(api_key=key, **self._transport())
        except ValueError:
            raise ModelError(f"There is no region for {self.model}. Set AWS_REGION.") from None

    def _require_aws_credentials(self) -> None:
        try:
            from botocore.exceptions import BotoCoreError  # type: ignore[import-untyped]
            from botocore.session import get_session  # type: ignore[import-untyped]
        except ImportError:
            raise missing_extra("Signing in to Bedrock with AWS credentials", "bedrock") from None
        try:
            found = get_session().get_credentials()
        except BotoCoreError:
            found = None
        if not found:
            raise ModelError(
                f"There are no credentials for {self.model} on Bedrock. Set AWS_PROFILE, or "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK."
            )

    def _failure(self, error: Exception) -> failures.RequestError | None:
        # botocore is optional, so its errors are known by their module.
        if type(error).__module__.startswith("botocore"):
            return failures.no_credentials()
        return super()._failure(error)

    @property
    def _key_advice(self) -> str:
        return f"the AWS credentials or {super()._key_advice}"


class VertexClaude(CloudClaude):
    title = "Vertex AI"
    price_list = "google"
    key_variables = ()
    base_url_variable = "ANTHROPIC_VERTEX_BASE_URL"
    max_bytes = 30 * MEGABYTE
    version_with_temperature = "vertex-2023-10-16"

    def _make_client(self) -> Any:
        region = os.environ.get("CLOUD_ML_REGION") or os.environ.get("GOOGLE_CLOUD_LOCATION")
        if not region:
            raise ModelError(f"There is no region for {self.model}. Set CLOUD_ML_REGION.")
        project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID")
        project = project or os.environ.get("GOOGLE_CLOUD_PROJECT")
        token, credentials = self._key(), None
        if not token:
            credentials, project = _google_account(self.model, project, GOOGLE_ADVICE)
        if not project:
            raise ModelError(f"There is no project for {self.model}. Set GOOGLE_CLOUD_PROJECT.")
        import anthropic

        return anthropic.AnthropicVertex(
            region=region,
            project_id=project,
            access_token=token,
            credentials=credentials,
            **self._transport(),
        )

    def _failure(self, error: Exception) -> failures.RequestError | None:
        return google_failure(error) or super()._failure(error)

    @property
    def _key_advice(self) -> str:
        return super()._key_advice if self.settings.api_key_env else "the Google credentials"


class VertexGemini(Gemini):
    title = "Vertex AI"
    base_url_variable = "GOOGLE_VERTEX_BASE_URL"

    def connect(self) -> None:
        # Beside a key the SDK drops the location, so there a key in the environment is not used.
        project = os.environ.get("GOOGLE_CLOUD_PROJECT")
        location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
        if location != "global" and self.settings.api_key_env:
            raise ModelError(
                f"With a key, requests for {self.model} would go to Google's global endpoint, and "
                "not to GOOGLE_CLOUD_LOCATION. Remove api_key_env and use a service account, or "
                "unset the location."
            )
        may_use_key = location == "global" and (self.settings.api_key_env or not project)
        if may_use_key and (key := self._key()):
            self._connect(vertexai=True, api_key=key)
            return
        advice = f"{GOOGLE_ADVICE}, or set GOOGLE_API_KEY with no project and no location"
        credentials, project = _google_account(self.model, project, advice)
        # Under a base URL, the SDK sends credentials only if it is handed a project and a location.
        self._connect(vertexai=True, credentials=credentials, project=project, location=location)

    @property
    def _key_advice(self) -> str:
        return f"the application default credentials or {super()._key_advice}"


def gemini(model: str, keys: HostedOptions, timeout: float) -> Provider:
    return (VertexGemini if vertex_is_the_default() else Gemini)(model, keys, timeout)


def vertex(model: str, keys: HostedOptions, timeout: float) -> Provider:
    return (VertexClaude if model.startswith("claude-") else VertexGemini)(model, keys, timeout)


def _google_account(model: str, project: str | None, advice: str) -> tuple[Any, str]:
    """The application default credentials, and the project: the one given, or else theirs."""
    import google.auth

    try:
        credentials, own_project = google.auth.default(scopes=GOOGLE_SCOPES)
    except google.auth.exceptions.GoogleAuthError:
        raise ModelError(f"There are no credentials for {model} on Vertex AI. {advice}.") from None
    if not (project := project or own_project):
        raise ModelError(f"There is no project for {model}. Set GOOGLE_CLOUD_PROJECT.")
    return credentials, project
