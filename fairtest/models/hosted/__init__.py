"""Models behind an API: OpenAI and servers that speak its protocol, Anthropic, and Gemini."""
