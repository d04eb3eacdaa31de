"""Drafts the config's [labels] and [models]: what is true, and what a model said of it."""

import re

from fairtest.config.dataset import LabelConfig
from fairtest.data.column import MOST_VALUES_LISTED, InputColumn
from fairtest.data.labels import read_label
from fairtest.data.spelling import fits, spelling, yes_or_no
from fairtest.data.tables import InputTable
from fairtest.errors import InputError
from fairtest.phrases import listed
from fairtest.scaffold import guess
from fairtest.scaffold.guess import Roles
from fairtest.scaffold.writer import OPEN, Draft, toml

MOST_LABELS_ASSUMED = 3
MEANINGS = ("positive", "negative", "exclude")
DEFAULT_MODEL = "candidate"


def draft_labels_and_models(draft: Draft, table: InputTable, roles: Roles) -> None:
    top_class = [score for score in roles.scores if guess.is_top_class(score, roles)]
    for score in top_class:
        draft.guess("unused", f"{score.name}: it seems to be of whichever class was predicted")
    roles.scores = [score for score in roles.scores if score not in top_class]
    scores = _likeliest_scores(roles.scores)
    pairs = guess.pair_up(scores, roles.labels)
    labels = list(dict.fromkeys(label for _, label in pairs))
    if not scores and len(roles.labels) <= MOST_LABELS_ASSUMED:
        labels = roles.labels
    if not labels:
        labels = _ask_for_label(draft, table, roles, scores)
    names = _label_names(labels)
    for label in labels:
        _label(draft, names[label], label, prompted=bool(roles.images or roles.texts))
    if others := [column.name for column in roles.labels if column not in labels]:
        draft.comment(f"Other columns that could be labels: {listed(others)}.")
        if labels:
            draft.guess("unused", f"{listed(others)}: to audit these, add them under [labels]")

    only = names[labels[0]] if labels else "finding"
    matched = [(score, names[label]) for score, label in pairs]
    if not matched and len(labels) <= 1:
        matched = [(score, only) for score in scores]
    if unused := [s.name for s in roles.scores if all(s is not score for score, _ in matched)]:
        draft.guess("unused", f"{listed(unused)}: to audit these, add them under [models]")
    _models(draft, table, roles, matched, only)


def _likeliest_scores(columns: list[InputColumn]) -> list[InputColumn]:
    """Scores before 0/1 decisions, and of a pair such as prob_0 and prob_1, the second."""
    columns = [column for column in columns if not guess.is_decision(column)] or columns
    negative = [c for c in columns if guess.OTHER_CLASS_WORDS & set(guess.words(c.name))]
    if len(columns) == 2 * len(negative):
        return [column for column in columns if column not in negative]
    return columns


def _ask_for_label(
    draft: Draft, table: InputTable, roles: Roles, scores: list[InputColumn]
) -> list[InputColumn]:
    what = f"that {listed([score.name for score in scores])} predicts" if scores else "to audit"
    perhaps = f" Perhaps {listed([c.name for c in roles.labels])}." if roles.labels else ""
    draft.lines.append("")
    chosen = draft.choose(
        f"Which column holds the true finding {what}?{perhaps}",
        table.names,
        f'Put it in place of "{OPEN}".',
    )
    if chosen:
        draft.lines.pop()
        return [table.column(chosen)]
    draft.lines.append("[labels.finding]")
    draft.set("column", OPEN)
    return []


def _label_names(labels: list[InputColumn]) -> dict[InputColumn, str]:
    """Names that are easy to type after -k, unless two would then be the same."""
    short = ["_".join(guess.words(label.name)) or label.name for label in labels]
    return {
        label: name if short.count(name) == 1 else label.name
        for label, name in zip(labels, short, strict=True)
    }


def _label(draft: Draft, name: str, column: InputColumn, *, prompted: bool) -> None:
    draft.table("labels", name)
    if name != column.name:
        draft.set("column", column.name)
    draft.guess("label", f"{column.name}: {column.listing()}")
    try:
        read_label(name, column, LabelConfig(), "")
    except InputError:
        _meanings(draft, column)
    if prompted:
        draft.comment("What a model that takes prompts is asked. Word it as you would in use.")
        draft.suggest("question", f"Is there {name.replace('_', ' ')}?")


def _meanings(draft: Draft, column: InputColumn) -> None:
    """Sort the label's values. One that is left unsorted stops the audit."""
    values = list({spelling(text): text for text in column.texts[:MOST_VALUES_LISTED]}.values())
    # Beside a 2 or a 3, a 1 is a class's number and need not be a yes.
    plain = all(yes_or_no(v) is not None or spelling(v) in guess.UNCERTAIN for v in values)
    sorted_values: dict[str, list[int | str]] = {meaning: [] for meaning in MEANINGS}
    for value in values:
        typed = int(spelling(value)) if re.fullmatch(r"-?[1-9]\d*|0", spelling(value)) else value
        if plain and (said := yes_or_no(value)) is not None:
            meaning: str | None = "positive" if said else "negative"
        else:
            shown = repr(typed) if value else "a blank"
            meaning = draft.choose(
                f"In {column.name}, is {shown} positive, negative or to exclude?",
                MEANINGS,
                f"Add {toml(typed)} to a list below.",
            )
        if meaning:
            sorted_values[meaning].append(typed)
    for meaning, those in sorted_values.items():
        draft.set(meaning, those)


def _models(
    draft: Draft,
    table: InputTable,
    roles: Roles,
    matched: list[tuple[InputColumn, str]],
    label: str,
) -> None:
    has_items = bool(roles.images or roles.texts)
    models = _by_model(matched)
    if not models and not (has_items or roles.modes or roles.features):
        _ask_for_scores(draft, table, roles, label)
        return
    if not models and not (roles.modes or roles.features):
        draft.lines.append("")
        draft.comment("Name the model to run with --model, or here:")
        draft.lines.append(f"# [models.{DEFAULT_MODEL}]")
        draft.suggest("model", "hf:facebook/dinov2-small" if roles.images else "python:module:name")
        draft.guess("model", "no scores found, so name a model to run")
        draft.command += " --model=NAME"
        return
    # Embeddings go with the scores only where there is no doubt whose they are.
    if len(models) != 1 and (roles.modes or roles.features):
        models[DEFAULT_MODEL if not models else "embeddings"] = {}
    for name, scores in models.items():
        draft.table("models", name)
        if scores:
            _scores(draft, name, scores)
        if len(models) == 1 or not scores:
            _embeddings(draft, name, table, roles)


def _by_model(matched: list[tuple[InputColumn, str]]) -> dict[str, dict[str, InputColumn]]:
    """Scores by model and label. Two scores for one label are two models, named by their words."""
    if len({label for _, label in matched}) == len(matched):
        return {DEFAULT_MODEL: {label: score for score, label in matched}} if matched else {}
    models: dict[str, dict[str, InputColumn]] = {}
    for score, label in matched:
        name = "_".join(word for word in guess.topic(score.name) if word not in guess.words(label))
        if not name or label in models.get(name, {}):
            name = score.name
        models.setdefault(name, {})[label] = score
    return models


def _ask_for_scores(draft: Draft, table: InputTable, roles: Roles, label: str) -> None:
    draft.table("models", DEFAULT_MODEL)
    suspects = [column.name for column in roles.rest if guess.may_be_score(column)]
    perhaps = f" Perhaps {listed(suspects)}." if suspects else ""
    chosen = draft.choose(
        f"Which column holds the model's scores for {label}?{perhaps}",
        table.names,
        f'Put it in place of "{OPEN}". For scores in another file, add `table` and `id`.',
    )
    if chosen:
        _scores(draft, DEFAULT_MODEL, {label: table.column(chosen)})
    else:
        draft.set("scores", {label: OPEN})


def _scores(draft: Draft, model: str, scores: dict[str, InputColumn]) -> None:
    draft.comment("For each label, the column in which higher means more likely positive.")
    draft.set("scores", {label: column.name for label, column in scores.items()})
    if all(map(guess.is_decision, scores.values())):
        draft.comment("These are decisions, 0 or 1, so they are judged as they stand.")
        draft.set("threshold", 0.5)
    else:
        draft.comment("The threshold in use, if any. Without it, one is set at an FPR of 0.20.")
        draft.suggest("threshold", 0.5)
    for label, column in scores.items():
        draft.guess("scores", f"{column.name}: the model {model}, for {label}")


def _embeddings(draft: Draft, model: str, table: InputTable, roles: Roles) -> None:
    if roles.features:
        names = [column.name for column in roles.features]
        pattern = guess.FEATURE.sub(r"\1*", names[0])
        exact = [name for name in table.names if fits(name, [pattern])] == names
        draft.set("embeddings", pattern if exact else names)
        draft.guess("features", f"{names[0]} to {names[-1]}: the embeddings of the model {model}")
    elif roles.modes:
        names = [column.name for column in roles.modes]
        draft.comment("Embeddings that are projected already, the first mode first.")
        draft.set("modes", names)
        draft.guess("modes", f"{listed(names)}: the PCA modes of the model {model}")
