"""Makes a model of what a user hands to a check, or of what their factory returns."""

import sys
from typing import Any

import numpy as np

from fairtest.config import Config, make_config
from fairtest.config.models import ModelConfig, model_arguments
from fairtest.core.errors import InputError
from fairtest.data.alignment import as_array
from fairtest.data.predictions import ROUNDING
from fairtest.models.base import Model, Run
from fairtest.models.reply_log import ReplyLog
from fairtest.models.stored import stored_model
from fairtest.models.user_code import call_factory
from fairtest.models.user_object import METHODS, UserObject, has_method

SAMPLE = 200


def object_model(source: object, name: str | None = None, **keys: Any) -> Model:
    """A model from scores, a matrix of embeddings or of probabilities, or a user's object.

    With no source, it is a log of `replies`.
    """
    if source is None:
        return ReplyLog(name or "model", model_arguments(keys), make_config({}))
    if isinstance(source, Model):
        if keys or name not in (None, source.name):
            raise InputError("This model is loaded already. Leave out the keyword arguments.")
        return source
    if isinstance(source, list | tuple) or hasattr(type(source), "__array__"):
        key = "embeddings" if _is_matrix(source) else "scores"
        if key in keys:
            raise InputError(f"The first argument is the {key} already. Leave out {key}=.")
        if key == "embeddings" and _is_softmax(source):
            keys = {"scores": source} | keys
        return stored_model(name or "model", **{key: source}, **keys)
    arguments = model_arguments(keys)
    if arguments.heads or arguments.options or arguments.model:
        raise InputError(
            "`heads`, `options` and `model` need a model that is given by name, such as "
            'load_model("python:module:factory+linear").'
        )
    return python_model(name or type(source).__name__, source, arguments, make_config({}), None)


def factory_model(name: str, target: str, keys: ModelConfig, config: Config, run: Run) -> Model:
    """The model that python:module:factory returns."""
    source = call_factory(target, keys.options, config)
    return python_model(name, source, keys.model_copy(update={"model": target}), config, run)


def python_model(
    name: str, source: object, keys: ModelConfig, config: Config, run: Run | None
) -> Model:
    # An estimator comes first: its score(X, y) is not ours.
    if _is_instance(source, "sklearn.base", "BaseEstimator"):
        from fairtest.models.estimator import Estimator

        return Estimator(name, source, keys, config, run)
    if isinstance(source, type):
        raise InputError(f"The model {name!r} is a class. Give an object of it.")
    if any(has_method(source, method) for method in METHODS):
        return UserObject(name, source, keys, config, run)
    if _is_instance(source, "torch.nn", "Module"):
        from fairtest.models.torch_module import TorchModule

        return TorchModule(name, source, keys, config, run)
    raise InputError(
        f"The model {name!r} is a {type(source).__name__}, which fairtest cannot ask anything. "
        "Give an object with any of score(inputs, label), embed(inputs) and answer(prompt), "
        "a torch.nn.Module, or a scikit-learn estimator."
    )


def _is_instance(source: object, module: str, class_name: str) -> bool:
    """isinstance(), without importing a library that the object cannot have come from."""
    return module in sys.modules and isinstance(source, getattr(sys.modules[module], class_name))


def _is_matrix(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and np.size(source[0]) > 1
    return bool(source.ndim == 2 and source.shape[1] > 1)


def _is_softmax(source: Any) -> bool:
    first = as_array(source[:SAMPLE], "the matrix")
    if first.dtype.kind != "f" or first.ndim != 2:
        return False
    return bool((first >= 0).all() and np.allclose(first.sum(axis=1), 1, atol=ROUNDING))
