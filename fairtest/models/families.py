"""Loads a model by its name, and lists the heads and baselines that come with an encoder."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

from fairtest.config import Config
from fairtest.config.models import BASELINE, TEST_ROWS
from fairtest.core.errors import InputError
from fairtest.models.backends import capabilities_of, resolve
from fairtest.models.base import Model, Run
from fairtest.models.by_label import refuse_unknown_labels
from fairtest.models.names import keys_of, split_name

# An encoder's heads share it, so that it is loaded once in a run.
_loaded: WeakValueDictionary[tuple[str, str], Model] = WeakValueDictionary()


def named_model(name: str, config: Config, run: Run) -> Model:
    """The model that --model=NAME stands for. Weights are loaded only when it is asked."""
    model = _load(name, config, run)
    model.declared_outputs = capabilities_of(name, config).outputs
    return model


def _load(name: str, config: Config, run: Run) -> Model:
    back_end, target = resolve(name, config)
    base, suffix = split_name(name, config)
    keys = keys_of(base, config)

    def loaded() -> Model:
        if config.labels:  # without them, the labels are known only when a check has a dataset
            refuse_unknown_labels(base, keys, config.labels)
        model = _loaded.get((run.id, base))
        if model is None:
            model = back_end.load(base, target, keys, config, run)
            model = with_judge(model, keys.judge, config, run)
        if back_end.takes_heads:
            _loaded[run.id, base] = model
        return model

    if suffix is None:
        return loaded()

    from fairtest.models.heads.baselines import OnTestRows, RawInputBaseline
    from fairtest.models.heads.head import Head

    if suffix == BASELINE:
        return RawInputBaseline(name, config, run)
    if suffix == TEST_ROWS:
        return OnTestRows(name, loaded())
    return Head(name, loaded(), suffix, config, run)


def with_judge(model: Model, name: str | None, config: Config, run: Run) -> Model:
    """The model, with the judge that its key `judge` names."""
    if not name:
        return model
    keys = keys_of(name, config)
    judge = None if keys.judge or keys.examples else named_model(name, config, run)
    if judge is None or not judge.gives_answers:
        raise InputError(
            f"The model {name!r} cannot be the judge of {model.name!r}. Name a model that answers "
            "prompts, and has no `judge` or `examples` of its own."
        )
    model.set_judge(judge, run)
    return model


def audited_names(name: str, config: Config, beside: Sequence[str] = ()) -> list[str]:
    """`name`, and the models that come with it: an encoder brings its heads and a baseline.

    `beside` names the run's other models, which serve as the baseline if they have scores. The
    judge of one of them is not audited.
    """
    if any(keys_of(other, config).judge == name != other for other in beside):
        return []
    keys = keys_of(name, config)
    if not resolve(name, config)[0].takes_heads or split_name(name, config)[1] or keys.train:
        return [name]
    heads = keys.heads
    if heads is None and config.labels and capabilities_of(name, config).default_heads:
        heads = ["linear"]
    if keys.balance_by and not heads:
        raise InputError(
            f"`balance_by` weights the training rows of heads, and {name!r} has none. Add "
            'heads = ["linear"], or remove the key.'
        )
    if not heads:
        return [name]
    if not config.labels:
        raise InputError(f"The heads of {name!r} have nothing to learn. Add a [labels.NAME] table.")
    return [name, *(f"{name}+{head}" for head in heads), *_baselines(name, config, beside)]


def _baselines(name: str, config: Config, beside: Sequence[str]) -> list[str]:
    scoring = [
        other
        for other in dict.fromkeys([name, *beside])
        if (keys := config.models.get(other)) and (keys.scores is not None or keys.zero_shot)
    ]
    if scoring:
        # With rows set aside for training, every model is on the same test rows already.
        return [] if config.dataset.has("training") else [f"{n}+{TEST_ROWS}" for n in scoring]
    if any(keys_of(other, config).train for other in beside):
        return []
    return [f"{name}+{BASELINE}"] if config.dataset.image or config.dataset.text else []
