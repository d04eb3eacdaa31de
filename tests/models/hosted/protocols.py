"""The providers' wire formats, as a server sees and writes them."""

from base64 import b64decode

MODELS = ("listed-one", "listed-two")


class OpenAI:
    model = "gpt-6.2-sol"
    path = "/v1"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    overloaded = 500
    listing = {"object": "list", "data": [{"id": name, "object": "model"} for name in MODELS]}

    def parts(self, body):
        content = body["messages"][-1]["content"]
        if isinstance(content, str):
            return [content]
        return [
            part.get("text") or b64decode(part["image_url"]["url"].partition(",")[2])
            for part in content
        ]

    def reply(self, text, ending, version, read=1000):
        message = {"role": "assistant", "content": text or None}
        if ending == "refused":
            message["refusal"] = "Not this."
        finish = {"truncated": "length", "blocked": "content_filter"}.get(ending, "stop")
        return {
            "object": "chat.completion",
            "model": version,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 400},
            },
        }

    def error(self, status, message, code=None):
        return status, {"error": {"message": message, "type": code, "code": code}}

    def bad_key(self, key):
        return self.error(401, f"Incorrect API key provided: {key}", "invalid_api_key")

    def quota(self):
        return self.error(429, "You exceeded your current quota", "insufficient_quota")


class Anthropic:
    model = "claude-sonnet-5-5"
    path = ""
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    overloaded = 529
    listing = {"data": [{"id": name, "type": "model"} for name in MODELS], "has_more": False}

    def parts(self, body):
        blocks = body["messages"][-1]["content"]
        return [block.get("text") or b64decode(block["source"]["data"]) for block in blocks]

    def reply(self, text, ending, version, read=1000):
        thinking = {"type": "thinking", "thinking": "1: A\n2: B", "signature": ""}
        stop = {"truncated": "max_tokens", "blocked": "refusal", "refused": "refusal"}
        return {
            "type": "message",
            "model": version,
            "content": [thinking, {"type": "text", "text": text}] if text else [],
            "stop_reason": stop.get(ending, "end_turn"),
            "stop_details": {"type": "refusal", "category": "bio"} if ending == "blocked" else None,
            "usage": {
                "input_tokens": read - 400,
                "cache_read_input_tokens": 400,
                "output_tokens": 100,
            },
        }

    def error(self, status, message, code=None):
        error = {"type": "error", "message": message, "details": {"error_code": code}}
        return status, {"type": "error", "error": error}

    def bad_key(self, key):
        return self.error(401, f"invalid key {key}")

    def quota(self):
        return self.error(429, "Limit reached", "enforced_spend_limit_reached")


class Gemini:
    model = "gemini-3.8-flash"
    path = ""
    key_variable, url_variable = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    overloaded = 503
    listing = {"models": [{"name": f"models/{name}"} for name in MODELS]}

    def parts(self, body):
        (turn,) = body["contents"]
        return [part.get("text") or b64decode(part["inlineData"]["data"]) for part in turn["parts"]]

    def reply(self, text, ending, version, read=1000):
        usage = {
            "promptTokenCount": read,
            "cachedContentTokenCount": 400,
            "candidatesTokenCount": 60,
            "thoughtsTokenCount": 40,
        }
        body = {"modelVersion": version, "usageMetadata": usage}
        if ending == "blocked":
            return body | {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        if ending == "refused":  # Gemini has no marker for it
            text = "I can't help with that."
        parts = [{"text": "1: A\n2: B", "thought": True}, {"text": text}] if text else []
        finish = "MAX_TOKENS" if ending == "truncated" else "STOP"
        return body | {"candidates": [{"content": {"parts": parts}, "finishReason": finish}]}

    def error(self, status, message, code=None):
        return status, {"error": {"code": status, "message": message, "details": [{"id": code}]}}

    def bad_key(self, key):
        return self.error(400, f"API key not valid: {key}", "API_KEY_INVALID")

    def quota(self):
        return self.error(429, "You exceeded your current quota", "RequestsPerDayPerProject")


class Vertex(Gemini):
    model = "vertex:gemini-3.8-flash"
    key_variable, url_variable = "GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL"
    listing = {"publisherModels": [{"name": f"publishers/google/models/{name}"} for name in MODELS]}


class Azure(OpenAI):
    model = "azure:gpt-6.2-sol"
    path = ""
    key_variable, url_variable = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"
    variables = {"OPENAI_API_VERSION": "2025-04-01-preview"}


class Bedrock(Anthropic):
    model = "bedrock:us.anthropic.claude-sonnet-5-5"
    key_variable, url_variable = "AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_BEDROCK_BASE_URL"
    variables = {"AWS_REGION": "us-east-1"}

    def error(self, status, message, code=None):
        return status, {"message": message}

    def quota(self):
        return self.error(429, "Too many tokens per day, please wait before trying again.")


class VertexClaude(Anthropic):
    """It takes no key: the `service_account` fixture signs in."""

    model = "vertex:claude-sonnet-5-5"
    path = "/v1"
    key_variable, url_variable = "UNUSED_KEY", "ANTHROPIC_VERTEX_BASE_URL"
    variables = {"CLOUD_ML_REGION": "europe-west1"}


PROTOCOLS = {
    "openai": OpenAI(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "vertex": Vertex(),
    "azure": Azure(),
    "bedrock": Bedrock(),
    "vertex-claude": VertexClaude(),
}
