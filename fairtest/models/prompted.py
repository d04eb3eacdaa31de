"""The base of models that reply in text, which is read as their keys say."""

from collections.abc import Sequence
from itertools import takewhile

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError
from fairtest.core.phrases import listed
from fairtest.data import Dataset
from fairtest.models.base import Model
from fairtest.models.prompts.prompt import Answer, Prompt, Response
from fairtest.models.prompts.replies import ReplyReader
from fairtest.models.prompts.template import Template
from fairtest.models.user_code import examples_of, parser_of


class PromptedModel(Model):
    """A subclass calls `configure` and implements `_respond`."""

    gives_answers = True
    can_refuse = True
    sends_demonstrations = True

    def configure(self, keys: ModelConfig, config: Config) -> None:
        self.keys = keys
        self.template = Template.of(keys, config)
        self.examples = examples_of(keys, config)
        self.reader = ReplyReader(keys, parser_of(keys, config))

    def audited_rows(self, dataset: Dataset) -> Dataset:
        labels = [each for each in dataset.labels if not _is_off(dataset.config, self.name, each)]
        one_question = self.template is not None and not self.template.shows_question
        if labels[1:] and self.reader.confuses(labels, one_question=one_question):
            raise InputError(
                f"The model {self.name!r} would have one answer judged against the labels "
                f"{listed(labels)}. Give each its field, as in answer_field = {{ {labels[0]} = "
                '"FIELD", … }, or use a parser(reply, label), or ask each label\'s '
                "{{ question }} in the template."
            )
        return dataset

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [[each.answer for each in own] for own in self.responses(prompts)]

    def responses(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        if not self.gives_answers:
            return [[Response(each) for each in own] for own in super().answers(prompts)]
        for prompt in prompts:
            self._require_askable(prompt)
        return self._respond(prompts)

    def _require_askable(self, prompt: Prompt) -> None:
        self.reader.require(prompt)
        if self.template:
            self.template.check(prompt)

    def _respond(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        raise NotImplementedError


def _is_off(config: Config, model: str, label: str) -> bool:
    """Whether the rules leave no check of this label on."""
    rules = [
        rule
        for rule in reversed(config.rules)
        if rule.role and label in (rule.label or [label]) and model in (rule.model or [model])
    ]
    return any(not (r.check or r.by) for r in takewhile(lambda rule: rule.role == "off", rules))
