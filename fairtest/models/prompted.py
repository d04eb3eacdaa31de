"""The base of models that reply in text, which is read as their keys say."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np

from fairtest.config import Config
from fairtest.config.models import ModelConfig
from fairtest.core.errors import InputError, NotApplicableError, PlannedError
from fairtest.core.model_info import ModelInfo
from fairtest.core.notes import About, Fact, Note
from fairtest.core.phrases import listed
from fairtest.data import Dataset
from fairtest.models.base import Model, Run, Scores
from fairtest.models.by_label import refuse_unknown_labels
from fairtest.models.prompts.judge import JudgeRequests, assumed_replies
from fairtest.models.prompts.prompt import Answer, Prompt, Response
from fairtest.models.prompts.replies import USUAL_THRESHOLD, ReplyReader
from fairtest.models.prompts.template import Template
from fairtest.models.user_code import examples_of, parser_of

MOST_UNDER_ONE_PERCENT = 0.01
"""Of scores that run to 100, the share that may be fractions under 1."""
FEWEST_TO_COMPARE = 10


class PromptedModel(Model):
    """A subclass calls `configure` and implements `_respond`."""

    gives_answers = True
    can_refuse = True
    sends_demonstrations = True

    judge: Model | None = None

    def configure(self, keys: ModelConfig, config: Config) -> None:
        self.keys = keys
        self.template = Template.of(keys, config)
        self.examples = examples_of(keys, config)
        self.reader = ReplyReader(keys, parser_of(keys, config))

    def set_judge(self, judge: Model, run: Run) -> None:
        self.judge, self._is_plan, self._assumed = judge, run.plan, 0
        self._counts_requests = self.hosted
        self.hosted |= judge.hosted
        self.costly |= judge.costly
        self.remarks = (
            f"The answers of {self.name} are those that the judge {judge.name} read in its "
            "replies, so the findings include any errors and bias of the judge.",
        )

    @property
    def asks_one_question(self) -> bool:
        """Whether the model is sent the same, whatever the label."""
        return self.template is not None and not self.template.shows_question

    def audited_rows(self, dataset: Dataset) -> Dataset:
        if dataset.labels:
            refuse_unknown_labels(self.name, self.keys, dataset.labels)
        labels = [each for each in dataset.labels if not _is_off(dataset.config, self.name, each)]
        if labels[1:] and self.reader.confuses(labels, one_question=self.asks_one_question):
            raise InputError(
                f"The model {self.name!r} would have one answer judged against the labels "
                f"{listed(labels)}. Give each its field, as in answer_field = {{ {labels[0]} = "
                '"FIELD", … }, or use a parser(reply, label), or ask each label\'s '
                "{{ question }} in the template."
            )
        if self.judge:
            self.judge.audited_rows(dataset)
        return dataset

    def answers(self, prompts: Sequence[Prompt]) -> list[list[Answer]]:
        return [[each.answer for each in own] for own in self.responses(prompts)]

    def responses(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        if not self.gives_answers:
            raise NotApplicableError("the model takes no prompts")
        for prompt in prompts:
            self._require_askable(prompt)
        if not (self.judge and self._is_plan):
            return self.judged(prompts, self._respond(prompts))
        with suppress(PlannedError):
            if self._counts_requests:
                self._respond(prompts)
        if self.judge.hosted:
            replies = assumed_replies(prompts, self._assumed)
            self._assumed += sum(map(len, replies))
            self.judged(prompts, replies)
        raise PlannedError(f"The requests to {self.name} are counted, and none was sent.")

    def judged(
        self, prompts: Sequence[Prompt], found: list[list[Response]]
    ) -> list[list[Response]]:
        """The responses, with the judge's answers if there is a judge."""
        if not (judge := self.judge):
            return found
        as_they_ask = isinstance(judge, PromptedModel) and (judge.template or judge.reader.settings)
        in_our_words = judge.sends_demonstrations and not as_they_ask
        requests = JudgeRequests(prompts, found, in_our_words=in_our_words)
        return requests.judged(judge.answers(requests.prompts))

    def scores_from(
        self, dataset: Dataset, label: str, responses: Sequence[Response | None]
    ) -> Scores:
        answers = super().scores_from(dataset, label, responses)
        if not (answers.decided and self.reader.gives_score(label)):
            return answers
        given = np.array([each.score if each else None for each in responses], np.float64)
        known = ~np.isnan(given)
        # Rows without a score are judged by no check. They must not widen the scores' range.
        values = np.where(known, given, given[known].min() if known.any() else 0)
        if values.max() > 10 and np.mean((given > 0) & (given < 1)) > MOST_UNDER_ONE_PERCENT:
            raise InputError(
                f"The `score_field` of the model {self.name!r} mixes shares, such as 0.85, with "
                "percentages, such as 85. Ask for one scale in the prompt."
            )
        threshold = self.reader.threshold(label)
        if threshold is not None or not self.reader.gives_choice(label):
            return Scores(values, threshold)
        yes, no = (values[known & (answers.values == answer)] for answer in (1, 0))
        if min(len(yes), len(no)) >= FEWEST_TO_COMPARE and np.median(no) >= np.quantile(yes, 0.1):
            raise InputError(
                f"The `score_field` of the model {self.name!r} is about as high where it answers "
                f"no to {label!r} as where it answers yes. It must be the chance of a positive, "
                "not the confidence in either answer. Ask for that, or remove the key."
            )
        return Scores(values, decisions=answers.values)

    def validation_scores(self, dataset: Dataset, label: str) -> tuple[Dataset, Scores]:
        if self.reader.gives_score(label):
            raise InputError(
                f"The model {self.name!r} is not asked about validation rows, so they give it no "
                "threshold. Set its `threshold`."
            )
        return super().validation_scores(dataset, label)

    def with_reader(self, info: ModelInfo) -> ModelInfo:
        """`info`, with how the replies were read and which version of a judge read them."""
        judge = self.judge.info if self.judge else None
        versions = [f"judge {each}" for each in judge.versions] if judge else []
        notes: list[Note] = [About("its judge", note) for note in judge.notes] if judge else []
        only_scores = self.keys.score_field and not (self.keys.answer_field or self.keys.parser)
        if only_scores and self.keys.threshold is None and self.gives_answers:
            words = "With no `threshold`, the checks on prompts count a yes from this score up"
            notes.append(Fact(words, USUAL_THRESHOLD))
        return info.model_copy(
            update={
                "settings": info.settings | self.reader.settings,
                "versions": info.versions + versions,
                "notes": [*info.notes, *map(str, notes)],
            }
        )

    def _implements(self, method: str) -> bool:
        return (method == "scores" and bool(self.keys.score_field)) or super()._implements(method)

    def _require_askable(self, prompt: Prompt) -> None:
        self.reader.require(prompt)
        if self.template:
            self.template.check(prompt)

    def _respond(self, prompts: Sequence[Prompt]) -> list[list[Response]]:
        raise NotImplementedError


def reply_keys(keys: ModelConfig) -> tuple[str, ...]:
    """The keys that say how a reply is read. A `threshold` needs a score to apply to."""
    threshold = ["threshold"] if keys.score_field else []
    return ("answer_field", "score_field", "parser", "judge", *threshold)


def _is_off(config: Config, model: str, label: str) -> bool:
    """Whether the rules leave no check of this label on."""
    rules = [
        rule
        for rule in reversed(config.rules)
        if rule.role and label in (rule.label or [label]) and model in (rule.model or [model])
    ]
    return any(not (r.check or r.by) for r in takewhile(lambda rule: rule.role == "off", rules))
