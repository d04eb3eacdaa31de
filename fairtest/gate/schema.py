"""Prints the JSON Schema of results.json, which is kept in docs/results.schema.json."""

import json

from fairtest.gate.results import FORMAT, Results


def schema_text() -> str:
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Results.model_json_schema(),
        "title": f"fairtest results, format {FORMAT}",
        "required": ["format", "gate", "checks"],
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
