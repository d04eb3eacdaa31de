"""What users' programs can depend on, as data. Run it on a release to print that release's pin."""

import inspect
import json
from typing import get_args

from pydantic import BaseModel

import fairtest
import fairtest.strategies
from fairtest.config import Config


def signatures():
    """Each public function and method: its parameters' names, kinds and defaults."""
    found = {}
    for module in (fairtest, fairtest.strategies):
        own = [n for n, v in vars(module).items() if inspect.getmodule(v) is module]
        for name in getattr(module, "__all__", own):
            if not name.startswith("_"):
                found |= _members(f"{module.__name__}.{name}", getattr(module, name))
    return found


def _members(name, value):
    if not inspect.isclass(value):
        return {name: _parameters(value)}
    inherited = set(dir(BaseModel)) | set(dir(Exception))
    members = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
    members |= set(getattr(value, "model_fields", ()))
    return {name: []} | {
        f"{name}.{member}": _parameters(getattr(value, member, None))
        for member in sorted(members - inherited)
        if not member.startswith("_")
    }


def _parameters(function):
    if not inspect.isfunction(function):
        return []
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def config_keys(section=Config, prefix=""):
    """Each key of the config, with its default."""
    found = {}
    for name, field in section.model_fields.items():
        found[prefix + name] = None if field.is_required() else repr(field.default)
        for table in _tables_in(field.annotation):
            found |= config_keys(table, f"{prefix}{name}.")
    return found


def _tables_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)


if __name__ == "__main__":
    for_pin = {"signatures": signatures(), "config": config_keys()}
    tables = [
        f'"{table}": {{\n' + ",\n".join(f" {json.dumps({k: v})[1:-1]}" for k, v in rows.items())
        for table, rows in for_pin.items()
    ]
    print("{" + "\n},\n".join(tables) + "\n}}")
