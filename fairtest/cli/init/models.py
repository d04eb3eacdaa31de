"""Drafts the config's [models]: what each model said."""

from collections import defaultdict

import numpy as np

from fairtest.cli.init import columns as col
from fairtest.cli.init.pair import Columns, Pair, binary_pair
from fairtest.cli.init.per_case import draft_metrics
from fairtest.cli.init.subjects import OPEN_LABEL, Subjects
from fairtest.cli.init.tables import FEATURE, NONE, Study
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.data.spelling import fits

DEFAULT_MODEL = "candidate"


def draft_models(draft: Draft, study: Study, subjects: Subjects) -> None:
    has_embeddings = bool(study.modes or study.features)
    if not (subjects.pairs or subjects.unpaired or subjects.metrics or has_embeddings):
        if (study.images or study.texts) and not any(map(col.is_prediction, study.free)):
            draft.comment(f"Name the model to run with --model, or under [models.{DEFAULT_MODEL}].")
            draft.guess("model", "no scores found, so name a model to run")
            draft.arguments = " --model=NAME"
            return
        _ask_for_scores(draft, study, subjects)
    models = _by_model(draft, study, subjects)
    for name, pairs in models.items():
        draft.table("models", name)
        _outputs(draft, study, name, pairs)
    first = next(iter(models), DEFAULT_MODEL)
    draft.table("models", first)
    if subjects.unpaired:
        _unpaired(draft, study, subjects)
    if subjects.metrics:
        draft.comment("Metrics that were computed for each case. They need no label.")
        draft.set("per_case", draft_metrics(draft, subjects.metrics))
    if has_embeddings:
        # Embeddings go with the scores only where there is no doubt whose they are.
        name = "embeddings" if len(models) > 1 else first
        draft.table("models", name)
        _embeddings(draft, study, name)
        if subjects.truths and name not in models and not subjects.unpaired:
            _without_scores(draft, study, name, [truth.name for truth in subjects.truths])


def _without_scores(draft: Draft, study: Study, model: str, labels: list[str]) -> None:
    """A label on which a model gets no verdict blocks the gate."""
    if study.features:
        draft.comment("Heads are trained on the embeddings, and judged on the labels.")
        draft.guess("heads", "trained on the embeddings, which needs fairtest's torch extra")
        draft.comment('Without torch, delete this line and give the labels role = "off" in a rule.')
        draft.set("heads", True)
        return
    draft.guess("rule", f"{model} gives no scores, so no label is audited for it")
    draft.lines += ["", "# Delete this rule if you give the model scores.", "[[rules]]"]
    rule = {"model": model, "label": labels, "role": "off", "why": "It gives only PCA modes."}
    for key, value in rule.items():
        draft.set(key, value)


def _by_model(draft: Draft, study: Study, subjects: Subjects) -> dict[str, dict[str, Pair]]:
    """Outputs by model and label. A model is named by its file, or by its columns' own words."""

    def model_of(pair: Pair) -> str:
        shared = set.intersection(*(set(col.topic(column)) for column in pair.outputs))
        shared -= col.said(pair.truth.column) | set(col.SIDES)
        own = [word for word in col.topic(pair.outputs[0]) if word in shared]
        return "_".join(dict.fromkeys([*study.file_words(pair.outputs[0]), *own]))

    by_label: defaultdict[str, dict[str, Pair]] = defaultdict(dict)
    # Scores before decisions; of one model's scores, lists and probabilities before logits.
    pairs = sorted(subjects.pairs, key=lambda p: (p.decided, p.fails, "logit" in p.title.lower()))
    for pair in pairs:
        name, others = model_of(pair), by_label[pair.truth.name]
        scored = [key for key, other in others.items() if not (other.decided or other.decisions)]
        owners = [name] if name in scored else [key for key in scored if not (key and name)]
        if pair.decided and len(owners) == 1:
            # Classes that are the likeliest ones add nothing.
            if pair.truth.kind == "binary" or (others[owners[0]].values != pair.values).any():
                others[owners[0]].decisions = pair.outputs[0]
        elif name in others or any(_is_twin(pair, other) for other in others.values()):
            draft.unused(pair.outputs, "it seems to be the same model's; if not, add a model")
        else:
            others[name] = pair
    models: defaultdict[str, dict[str, Pair]] = defaultdict(dict)
    is_one = all(len(models) == 1 for models in by_label.values())
    for label in (truth.name for truth in subjects.truths if truth.name in by_label):
        for name, pair in by_label[label].items():
            models[DEFAULT_MODEL if is_one or not name else name][label] = pair
    return models


def _is_twin(pair: Pair, other: Pair) -> bool:
    """Whether one is the other class's probability, or the logits behind the other."""
    if pair.truth.kind == "binary":
        return col.correlation(pair.values, other.values) < -0.999
    return pair.truth.kind != "number" and bool((pair.values == other.values).all())


def _outputs(draft: Draft, study: Study, model: str, pairs: dict[str, Pair]) -> None:
    binary = {label: pair for label, pair in pairs.items() if pair.truth.kind == "binary"}
    unsure = [k for k, pair in binary.items() if not _settle_decisions(draft, study, model, pair)]
    scores = {label: p.outputs for label, p in pairs.items() if not (p.decided and label in binary)}
    shipped = {label: p.outputs for label, p in pairs.items() if label not in scores}
    shipped |= {label: (pair.decisions,) for label, pair in pairs.items() if pair.decisions}
    for label, pair in pairs.items():
        fit = f" ({pair.measure} {pair.fit:.2f})" if np.isfinite(pair.fit) else ""
        if label in scores:
            draft.guess("scores", f"{pair.title}: the model {model}, for {label}{fit}")
        if label in shipped:
            draft.guess("shipped", f"{shipped[label][0].name}: the decisions of {model} on {label}")
        if pair.fails:
            inverted = pair.measure == "AUC" and 1 - pair.fit > pair.least
            cause = "the other class's score" if inverted else "of another label, or scaled"
            draft.doubt(f"{pair.title} does not predict {label}{fit}. It may be {cause}.")
    name_of = study.locate([c for each in (*scores.values(), *shipped.values()) for c in each])

    def entries(outputs: dict[str, Columns]) -> dict[str, str | list[str]]:
        return {k: [*map(name_of, v)] if v[1:] else name_of(v[0]) for k, v in outputs.items()}

    if scores:
        draft.set("scores", entries(scores))
    if shipped or unsure:
        draft.comment("What the model ships is judged as it stands.")
        draft.set("decisions", entries(shipped) | dict.fromkeys(unsure, OPEN))
    if rest := {k: pair for k, pair in binary.items() if k not in shipped and k not in unsure}:
        _threshold(draft, model, rest, is_whole=len(rest) == len(pairs))


def _settle_decisions(draft: Draft, study: Study, model: str, pair: Pair) -> bool:
    """Looks for unnamed decisions: a column of two values that follows the scores or the truth."""
    true, suspects, cuts = pair.truth.sides_in(pair.truth.column), [], []
    for column in [] if pair.decided or pair.decisions else study.free:
        sides = col.two_sides(column)
        if min((sides == 0).sum(), (sides == 1).sum()) >= 10:
            by_score, by_truth = (abs(col.auc(v, sides) - 0.5) + 0.5 for v in (pair.values, true))
            follows = (by_score > 0.8 or by_truth > 0.75) and by_truth < 1
            is_other = col.is_known_group(column) or col.said(column) & col.BOOKKEEPING - {"test"}
            suspects += [column] * (col.is_output(column) or (follows and not is_other))
            is_cut = by_score > 0.999 and len(col.values_of(column)) == 2
            cuts += [column.name] * (is_cut and column in suspects)
    chosen = cuts[0] if len(cuts) == 1 else NONE
    if suspects and chosen == NONE:
        question = f"Which column holds the decisions shipped for {pair.truth.name}, or {NONE}?"
        how = "If there is none, take it out of `decisions`."
        chosen = study.ask(question, [column.name for column in suspects], how)
    if chosen == OPEN:
        study.take(suspects)
    elif chosen != NONE:
        pair.decisions = column = study.table.column(chosen)
        study.take([column])
        if len(column.texts) == 2 and not col.is_decision(column, pair.truth.column):
            draft.table("labels", pair.truth.name)
            is_rising = col.auc(pair.values, column.codes * 1.0) > 0.5
            draft.set("choices", [*column.texts][:: 1 if is_rising else -1])
            draft.table("models", model)
    return chosen != OPEN


def _threshold(draft: Draft, model: str, pairs: dict[str, Pair], *, is_whole: bool) -> None:
    """Asked, but left open it stops nothing: the decision then names the automatic one."""
    question = f"At which threshold is the model {model} deployed?"
    each = f" Give one for all, or one for each of {', '.join(pairs)}." if len(pairs) > 1 else ""
    values = np.concatenate([*(p.values for p in pairs.values() if not p.outputs[1:]), [0, 1]])
    given = draft.numbers(question + each, {1, len(pairs)}, (np.nanmin(values), np.nanmax(values)))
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


def _ask_for_scores(draft: Draft, study: Study, subjects: Subjects) -> None:
    label = next((truth.name for truth in subjects.truths), OPEN_LABEL)
    classes = [col.values_of(t.column) for t in subjects.truths if t.kind in ("classes", "grades")]
    alike = [c for c in study.free if len(c.texts) <= col.FEW and col.values_of(c) in classes]
    true = [t.sides_in(t.column) for t in subjects.truths if t.kind == "binary"][:1]
    flags = list(filter(col.is_yes_or_no, study.free))
    alike += [c for c in flags for t in true if col.auc(col.sides_in(c), t) > 0.7]
    alike += [c for c in study.free if col.is_prediction(c) and c not in alike]
    suspects = [column.name for column in (*alike, *filter(col.has_fractions, study.free))]
    draft.table("models", DEFAULT_MODEL)
    how = "For scores in another file, give init both files."
    chosen = study.ask(f"Which column holds the model's scores for {label}?", suspects, how)
    if chosen in (OPEN, NONE):
        draft.set("scores", {label: OPEN})
        study.take(alike)
        return
    output = (study.table.column(chosen),)
    study.take(output)
    if subjects.truths and subjects.truths[0].kind == "binary":
        subjects.pairs.append(binary_pair(subjects.truths[0], output))
    else:
        subjects.unpaired = output


def _unpaired(draft: Draft, study: Study, subjects: Subjects) -> None:
    outputs = subjects.unpaired
    entry = [column.name for column in outputs] if outputs[1:] else outputs[0].name
    if not subjects.has_no_truth:
        label = next((truth.name for truth in subjects.truths), OPEN_LABEL)
        shipped = [c for c in study.free if col.is_prediction(c) and col.is_decision(c)]
        draft.set("scores", {label: entry})
        if shipped and not subjects.truths:
            draft.set("decisions", {label: shipped[0].name})
            study.take(shipped[:1])
        return
    # Only how often each group is flagged can be judged, and only at the model's own threshold.
    draft.guess("scores", f"{outputs[0].name}: the model {DEFAULT_MODEL}, with no label")
    if col.is_decision(outputs[0]):
        draft.set("decisions", entry)
    else:
        draft.set("scores", entry)
        question = f"At which threshold is the model {DEFAULT_MODEL} deployed?"
        draft.set("threshold", draft.number(question, (-np.inf, np.inf)))


def _embeddings(draft: Draft, study: Study, model: str) -> None:
    names = [column.name for column in study.features or study.modes]
    if study.features:
        pattern = FEATURE.sub(r"\1*", names[0])
        is_exact = [name for name in study.table.names if fits(name, [pattern])] == names
        draft.set("embeddings", pattern if is_exact else names)
    else:
        draft.comment("Embeddings that are projected already, the first mode first.")
        draft.set("modes", names)
    draft.guess("features", f"{names[0]} to {names[-1]}: the embeddings of the model {model}")
