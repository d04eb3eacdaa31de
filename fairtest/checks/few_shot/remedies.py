"""The way from a failing few-shot finding to a prompt that can be certified."""

import json

from fairtest.config import Config
from fairtest.core.check import CHECKS

EXAMPLES = 40


def after_a_sensitivity(check: str, config: Config, label: str) -> list[str]:
    return [
        _papers_advice(check),
        _drawing(config, label),
        "A team with fixed examples can name their table as [dataset] examples, certify "
        "example_base_rates and the gaps under those examples, and only report the sensitivities, "
        'by a rule with role = "report". See docs/prompt-examples.md.',
    ]


def after_a_mismatch(config: Config, label: str) -> list[str]:
    return [_papers_advice("example_base_rates"), _drawing(config, label)]


def _papers_advice(check: str) -> str:
    topic = CHECKS[check].topic
    assert topic
    return topic.remedy


def _drawing(config: Config, label: str) -> str:
    source = _literal(config.file_name) if config.file_name else "dataset"
    call = f"fairtest.draw_examples({source}, label={_literal(label)}, size={EXAMPLES}"
    if config.dataset.has("demonstrations"):
        return f"Draw examples that match with {call})."
    return f'Draw examples that match, from other patients, with {call}, pool="pool.csv").'


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
