"""Drafts the config's [models]: what each model said."""

import numpy as np

from fairtest.cli.init import guess
from fairtest.cli.init.binary import binary_pair, scores_in
from fairtest.cli.init.families import Columns, class_names
from fairtest.cli.init.figures import Figure
from fairtest.cli.init.guess import Roles
from fairtest.cli.init.pair import Pair
from fairtest.cli.init.subjects import OPEN_LABEL, Subjects
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.spelling import fits
from fairtest.data.tables import InputTable

DEFAULT_MODEL = "candidate"


def draft_models(draft: Draft, table: InputTable, roles: Roles, subjects: Subjects) -> None:
    models = _by_model(subjects)
    has_embeddings = bool(roles.modes or roles.features)
    if not models and (subjects.unpaired or subjects.figures):
        models = {DEFAULT_MODEL: {}}
    if not models and not has_embeddings:
        if roles.images or roles.texts:
            _name_a_model(draft, roles)
        else:
            _ask_for_scores(draft, table, roles, subjects)
        return
    # Embeddings go with the scores only where there is no doubt whose they are.
    if len(models) != 1 and has_embeddings:
        models[DEFAULT_MODEL if not models else "embeddings"] = {}
    for place, (name, pairs) in enumerate(models.items()):
        draft.table("models", name)
        if pairs:
            _scores(draft, name, pairs)
        if subjects.unpaired and subjects.has_no_truth and place == 0:
            _without_truth(draft, name, subjects.unpaired[0])
        elif subjects.unpaired and place == 0:
            draft.set("scores", {_first_label(subjects): _entry(subjects.unpaired)})
        if subjects.figures and place == 0:
            _figures(draft, name, subjects)
        if len(models) == 1 or not pairs:
            _embeddings(draft, name, table, roles)


def _by_model(subjects: Subjects) -> dict[str, dict[str, Pair]]:
    """Outputs by model and label. Two for one label are two models, named by their words."""
    labelled = [(subjects.names[pair.truth.column], pair) for pair in subjects.pairs]
    if len(dict(labelled)) == len(labelled):
        return {DEFAULT_MODEL: dict(labelled)} if labelled else {}
    models: dict[str, dict[str, Pair]] = {}
    for label, pair in labelled:
        first, names = pair.outputs[0].name, [column.name for column in pair.outputs]
        others = guess.words(label) + (class_names(names)[0].split() if names[1:] else [])
        name = "_".join(word for word in guess.topic(first) if word not in others)
        if not name or label in models.get(name, {}):
            name = first
        models.setdefault(name, {})[label] = pair
    return models


def _first_label(subjects: Subjects) -> str:
    return next(iter(subjects.names.values()), OPEN_LABEL)


def _entry(outputs: Columns) -> str | list[str]:
    return [column.name for column in outputs] if outputs[1:] else outputs[0].name


def _name_a_model(draft: Draft, roles: Roles) -> None:
    draft.lines.append("")
    draft.comment("Name the model to run with --model, or here:")
    draft.lines.append(f"# [models.{DEFAULT_MODEL}]")
    draft.suggest("model", "hf:facebook/dinov2-small" if roles.images else "python:module:name")
    draft.guess("model", "no scores found, so name a model to run")
    draft.arguments = " --model=NAME"


def _ask_for_scores(draft: Draft, table: InputTable, roles: Roles, subjects: Subjects) -> None:
    label = _first_label(subjects)
    draft.table("models", DEFAULT_MODEL)
    suspects = [column.name for column in roles.rest if guess.may_be_score(column)]
    perhaps = f" Perhaps {listed(suspects)}." if suspects else ""
    chosen = draft.choose(
        f"Which column holds the model's scores for {label}?{perhaps}",
        [column.name for column in roles.candidates],
        f'Put it in place of "{OPEN}". For scores in another file, add `table` and `id`.',
    )
    if chosen and subjects.truths and subjects.truths[0].kind == "binary":
        pair = binary_pair(subjects.truths[0], table.column(chosen))
        _scores(draft, DEFAULT_MODEL, {label: pair})
    else:
        draft.set("scores", {label: chosen or OPEN})


def _scores(draft: Draft, model: str, pairs: dict[str, Pair]) -> None:
    binary = {label: pair for label, pair in pairs.items() if pair.truth.kind == "binary"}
    if binary:
        draft.comment("For a binary label, a higher score means more likely positive.")
    for label, pair in pairs.items():
        fit = f" ({pair.fit})" if np.isfinite(pair.fit.value) else ""
        draft.guess("scores", f"{pair.title}: the model {model}, for {label}{fit}")
        if pair.fit.fails:
            inverted = pair.fit.measure == "AUC" and 1 - pair.fit.value > pair.fit.least
            draft.doubt(
                f"{pair.title} does not predict {label}{fit}. It may be "
                + (
                    "the other class's score."
                    if inverted
                    else "of another label or on another scale."
                )
            )
    draft.set("scores", {label: _entry(pair.outputs) for label, pair in pairs.items()})
    if scored := {label: pair for label, pair in binary.items() if not pair.decided}:
        _threshold(draft, model, scored, is_whole=len(scored) == len(pairs))
    elif binary:
        draft.comment("These are decisions, so they are judged as they stand.")
        draft.set("threshold", 0.5 if len(binary) == len(pairs) else dict.fromkeys(binary, 0.5))


def _threshold(draft: Draft, model: str, pairs: dict[str, Pair], *, is_whole: bool) -> None:
    """Asked, but left open it stops nothing: the decision then names the automatic one."""
    question = f"At which threshold is the model {model} deployed?"
    each = f" Give one for all, or one for each of {', '.join(pairs)}." if len(pairs) > 1 else ""
    spans = [scores_in(pair.outputs[0]) for pair in pairs.values() if not pair.outputs[1:]]
    values = np.concatenate([*spans, [0, 1]])
    span = float(np.nanmin(values)), float(np.nanmax(values))
    given = draft.numbers(question + each, {1, len(pairs)}, span)
    draft.comment("The threshold that is deployed. Without it, one is set at an FPR of 0.20.")
    if len(given) == 1 and is_whole:
        draft.set("threshold", given[0])
    elif given:
        draft.set("threshold", dict(zip(pairs, given * len(pairs), strict=False)))
    else:
        draft.suggest("threshold", 0.5 if is_whole and not each else dict.fromkeys(pairs, 0.5))
        draft.requests.append(
            f"{question} Set its `threshold`. Until then it is judged at a false-positive rate "
            "of 0.20, which may not be what you ship."
        )


def _without_truth(draft: Draft, model: str, scores: InputColumn) -> None:
    """Only how often each group is flagged can be judged, and only at the model's own threshold."""
    draft.set("scores", scores.name)
    draft.guess("scores", f"{scores.name}: the model {model}, with no label")
    question = f"At which threshold is the model {model} deployed?"
    given = [0.5] if guess.is_decision(scores) else draft.numbers(question, {1}, (-np.inf, np.inf))
    if not given:
        draft.leave_open(question, f'Put a number, without quotes, in place of "{OPEN}".')
    draft.set("threshold", given[0] if given else OPEN)


def _figures(draft: Draft, model: str, subjects: Subjects) -> None:
    draft.comment("Figures that were computed for each case. They need no label.")
    entries: dict[str, object] = {}
    for figure in subjects.figures:
        keys = _figure_keys(draft, figure)
        entries[figure.name] = {"column": figure.column.name} | keys if keys else figure.column.name
        way = "higher" if figure.higher_is_better else "lower"
        draft.guess("figure", f"{figure.column.name}: {figure.name} of {model}; {way} is better")
    draft.set("per_case", entries)


def _figure_keys(draft: Draft, figure: Figure) -> dict[str, object]:
    keys: dict[str, object] = {}
    if not figure.is_share:
        keys["higher_is_better"] = figure.higher_is_better
    if (blank := ~np.isfinite(figure.column.numbers)).any():
        # A case with nothing to outline may be left out; one on which the model failed may not.
        worst = "0" if figure.higher_is_better else f"{figure.column.numbers[~blank].max():g}"
        chosen = draft.choose(
            f"{figure.column.name} has no number in {figure.column.rows(blank)}. If these cases "
            f"have nothing to measure: exclude. If the model failed on them: {worst}. Which?",
            ["exclude", worst],
            f'Put "exclude", or the number without quotes, in place of "{OPEN}".',
        )
        keys["blank"] = float(worst) if chosen == worst else chosen or OPEN
    return keys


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
