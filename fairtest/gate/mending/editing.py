"""The config's text with proposals in it. Its comments and layout are kept."""

from collections.abc import Mapping, MutableMapping, Sequence
from datetime import date
from typing import Any

import tomlkit

from fairtest.config import Config
from fairtest.core.tuning import Proposal, Tuned


def edited(text: str, config: Config, proposals: Sequence[Proposal], today: date) -> str:
    document: Any = tomlkit.parse(text)
    for proposal in proposals:
        models = document.setdefault("models", tomlkit.table(is_super_table=True))
        table = models.setdefault(proposal.model, {})
        value = _by_label(table, proposal, config) if proposal.label else proposal.value
        is_own_table = isinstance(table.get(proposal.key), tomlkit.items.Table)
        table[proposal.key] = value if is_own_table and isinstance(value, dict) else _inline(value)
        _record(document, proposal, today)
    result = tomlkit.dumps(document)
    return result.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else result


def line_of(text: str, proposal: Proposal) -> str:
    """The key as it stands in an edited text."""
    value = tomlkit.parse(text).unwrap()["models"][proposal.model][proposal.key]
    return tomlkit.dumps({proposal.key: _inline(value)}).strip()


def _by_label(table: Mapping[str, Any], proposal: Proposal, config: Config) -> object:
    """The other labels keep what they had."""
    now = tomlkit.item(table[proposal.key]).unwrap() if proposal.key in table else None
    if isinstance(now, dict) and not isinstance(now.get("by"), str):
        return now | {proposal.label: proposal.value}
    binary = [name for name, label in config.labels.items() if label.kind == "binary"]
    if binary == [proposal.label]:
        return proposal.value
    return ({} if now is None else dict.fromkeys(binary, now)) | {proposal.label: proposal.value}


def _inline(value: object) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table


def _record(document: MutableMapping[str, Any], proposal: Proposal, today: date) -> None:
    which = {"model": proposal.model, "key": proposal.key, "label": proposal.label}
    record = Tuned.model_validate(which | {"rows": proposal.rows, "date": today})
    entries = document.setdefault("tuned", tomlkit.aot())
    for at in reversed(range(len(entries))):
        if all(entries[at].get(key) == value for key, value in which.items()):
            del entries[at]
    entry = tomlkit.item(record.model_dump(exclude_none=True))
    entry.trivia.indent = "\n"
    entries.append(entry)
