"""Settles what a table's models are judged on: which truths, with which outputs."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from fairtest.cli.init import classes
from fairtest.cli.init import columns as col
from fairtest.cli.init.columns import said
from fairtest.cli.init.pair import Columns, Pair, Truth, binary_pair, number_pair
from fairtest.cli.init.per_case import CaseMetric, ask_for_metric, unnamed_metrics
from fairtest.cli.init.tables import NONE, Study
from fairtest.cli.init.writer import OPEN, Draft, names_of
from fairtest.data.column import InputColumn
from fairtest.data.groups import is_continuous
from fairtest.data.patients import looks_like_id
from fairtest.data.spelling import NO_VALUE, as_number, spelling, words

MOST_LABELS_ASSUMED = 3
OPEN_LABEL = "finding"
CLEAR_LEAD = 0.1
ESTIMATED_AGE = re.compile(r"(?i)(brain|face|bio|biological|retinal?|ecg|cxr)[ _.-]?age")
"""Ages that only a model can tell."""


@dataclass
class Subjects:
    metrics: list[CaseMetric]
    pairs: list[Pair] = field(default_factory=list)
    truths: list[Truth] = field(default_factory=list)
    unpaired: Columns = ()
    """Outputs whose label the draft could not tell: one column, or one for each class."""
    has_no_truth: bool = False
    """Whether the user said so."""


def find_subjects(draft: Draft, study: Study, metrics: list[CaseMetric]) -> Subjects:
    """Pairs outputs with truths, and asks for a truth if none is found."""
    labels = [Truth(column) for column in study.free if col.is_possible_label(column)]
    several = classes.true_classes(study.free, study.lists)
    singles, softmax = _single_outputs(study, labels), classes.softmax_in(study.free)
    if not labels:  # two values in other words, which the outputs name or tell apart
        labels = [t for t in several if any(_is_told_by(t.column, each[0]) for each in singles)]
        labels = [Truth(t.column) for t in labels if not col.is_known_group(t.column)]
        singles = _single_outputs(study, labels)
    outputs = [*classes.families(study.free, study.lists, several), *singles]
    if not (singles or labels) and any(said(column) & col.TRUTH for column in study.free):
        # Estimates under the names of their models, beside a truth that says what it is.
        unnamed = (c for c in study.free if not said(c) & (col.TRUTH | col.GROUP))
        outputs += [(column,) for column in unnamed if col.has_fractions(column)]
    found = Subjects(metrics, _pairs(draft, study, outputs, labels, several))
    # One class of a softmax goes only with the finding that it names.
    parts = [p for p in found.pairs if p.outputs[0] in softmax and p.truth.kind == "binary"]
    found.pairs = [p for p in found.pairs if p not in parts or _spells_out(p.outputs, p.truth)]
    # What is left is of the one finding, unless it is likelier of the other kind of subject.
    findings = [pair.truth for pair in found.pairs] or labels
    if len(set(findings)) == 1 and findings[0].kind == "binary" and not (metrics or softmax):
        is_named = any(_spells_out(pair.outputs, pair.truth) for pair in found.pairs)
        rest = [each for each in singles if not any(set(each) & {*p.outputs} for p in found.pairs)]
        rest = [o for o in rest if col.is_score(o) and not (is_named and col.topic(o[0]))]
        found.pairs += [binary_pair(findings[0], each) for each in rest]
    found.truths = list(dict.fromkeys(pair.truth for pair in found.pairs))
    if not (found.pairs or metrics or singles or softmax):  # a manifest, or metrics by other names
        found.metrics = unnamed_metrics(study.free)
        named = [t for t in several if classes.classes_of(t.column)[2:] and _is_named(t)]
        # Beside a finding, a level or a density rather describes the patient.
        named = [t for t in named if not (labels and said(t.column) & classes.GRADE)]
        named = [classes.as_classes(t) for t in sorted(named, key=lambda t: len(said(t.column)))]
        plain = [t for t in labels if not (col.topic(t.column) or classes.classes_of(t.column)[2:])]
        found.truths = plain or named[:1] or labels * (len(labels) <= MOST_LABELS_ASSUMED)
        found.truths *= not found.metrics
    if not (found.truths or found.metrics):
        _ask_for_truth(draft, study, found, [softmax] if softmax else singles)
    study.take(c for truth in found.truths for c in (truth.column, *truth.one_hot))
    study.take([*found.unpaired, *(column for pair in found.pairs for column in pair.outputs)])
    study.take(metric.column for metric in found.metrics)
    for pair in [pair for pair in found.pairs if _is_top_class(pair, found.pairs)]:
        found.pairs.remove(pair)
        draft.unused(pair.outputs, "it seems to be of whichever class was predicted")
    return found


def _single_outputs(study: Study, labels: list[Truth]) -> list[Columns]:
    """Those with one value a row. The two logits of a softmax go together."""
    found: list[Columns] = [(c,) for c in study.lists if col.is_output(c) and col.width(c) <= 2]
    numbered = any("1" in said(label.column) for label in labels)
    earlier: dict[str, InputColumn] = {}
    for column in filter(col.is_output, study.free):
        *stem, last = words(column.name)
        earlier[" ".join([*stem, last])] = column
        other = earlier.get(" ".join([*stem, "0"])) if last == "1" and not numbered else None
        if other and (other,) in found and col.has_fractions(column):
            found.remove((other,))
            found.append((column,) if col.is_share(column) else (other, column))
        elif len(column.texts) > 2 or col.is_decision(column, *(t.column for t in labels)):
            found.append((column,))
    if not any(
        col.is_prediction(each[0]) and len(each[0].texts) > col.FEW
        for each in found
        if not each[0].holds_lists
    ):
        found += [(c,) for c in study.free if ESTIMATED_AGE.search(c.name) and (c,) not in found]
    return [each for each in found if "n" not in said(each[0])]  # nnU-Net's n_pred counts voxels


def _pairs(
    draft: Draft, study: Study, outputs: list[Columns], labels: list[Truth], several: list[Truth]
) -> list[Pair]:
    """Each output with the truth that it is likeliest to be of, unless another is as likely."""
    numbers = [
        _as_number(column)
        for column in study.free
        if len(column.texts) > 2 and col.has_numbers(column) and (column,) not in outputs
        if not (looks_like_id(column.name) or said(column) & col.BOOKKEEPING - {"test", "val"})
    ]
    found: list[Pair] = []
    for output in outputs:
        named = [label for label in labels if _spells_out(output, label)]
        options = classes.class_pairs(several, output)
        if len(output) == 1 and not output[0].holds_lists and col.has_numbers(output[0]):
            estimates = [number_pair(t, output[0]) for t in numbers if _may_estimate(output[0], t)]
            options = [pair for pair in options if not classes.is_measurement(pair)] or estimates
        # One score may be of some of a label's classes, unless it predicts them all.
        may_pool = all(pair.fails and not pair.decided for pair in options)
        for truth in (named or labels) if col.is_score(output) else ():
            if (
                may_pool
                or not classes.classes_of(truth.column)[2:]
                or col.is_yes_or_no(truth.column)
            ):
                options.append(binary_pair(truth, output))
        ranked = sorted(options, key=_rank, reverse=True)
        is_meant = ranked and _is_meant(ranked[0], bool(found)) and not _may_be_shipped(ranked)
        if is_meant or (ranked and _stands_out(ranked)):
            found.append(ranked[0])
    pairs: list[Pair] = []
    for pair in sorted(found, key=lambda pair: pair.fails):
        if not any(set(pair.outputs) & set(other.outputs) for other in pairs):
            same = (other.truth for other in pairs if other.truth.column is pair.truth.column)
            pairs.append(replace(pair, truth=next(same, pair.truth)))
    # Beside named scores, one with another name is of a finding that the table lacks.
    if any(_spells_out(p.outputs, p.truth) for p in pairs if p.truth.kind == "binary"):
        pairs = [p for p in pairs if _is_meant(p, False) or not col.topic(p.outputs[0])]
    # A predicted sex or race is the subject only of a table that has no other.
    traits = [p for p in pairs if col.is_known_group(p.truth.column)]
    traits = [p for p in traits if not said(p.truth.column) & col.AGE]
    for pair in traits if len(traits) < len(pairs) else ():
        pairs.remove(pair)
        study.take(pair.outputs)
        draft.unused(pair.outputs, f"it predicts the group {pair.truth.column.name}")
    return pairs


def _is_told_by(column: InputColumn, output: InputColumn) -> bool:
    if len(column.texts) != 2 or output.holds_lists:
        return False
    is_scored = (
        col.has_numbers(output) and abs(col.auc(output.numbers, column.codes * 1.0) - 0.5) > 0.2
    )
    return is_scored or (len(output.texts) == 2 and col.values_of(output) == col.values_of(column))


def _may_estimate(output: InputColumn, truth: Truth) -> bool:
    """A probability is no estimate of a grade or an age."""
    if truth.kind == "number":
        return col.is_share(truth.column) or (len(output.texts) > 2 and not col.is_share(output))
    is_scale = truth.kind == "grades" and not col.is_yes_or_no(truth.column)
    return is_scale and col.has_fractions(output) and not col.is_share(output)


def _as_number(column: InputColumn) -> Truth:
    """A number; or grades, if it is a few whole ones."""
    if len(column.texts) <= col.FEW and not col.has_fractions(column):
        return classes.as_classes(Truth(column), near=True)
    unread = np.unique(column.text_of(np.flatnonzero(~np.isfinite(column.measurements))))
    blanks = [text for text in unread if spelling(text) in NO_VALUE]
    return Truth(column, "number", {"exclude": blanks} if blanks else {})


def _spells_out(output: Columns, truth: Truth) -> int:
    """How many words of the truth's name the output's has, if it has them all."""
    about = col.topic(truth.column)
    is_said = set(about) <= said(output[-1]) or "".join(col.topic(output[-1])) == "".join(about)
    return len(about) * is_said


def _is_named(truth: Truth) -> bool:
    is_trait = truth.kind != "number" and col.is_known_group(truth.column)
    return bool(
        truth.one_hot or (said(truth.column) & (col.TRUTH | classes.GRADE) and not is_trait)
    )


def _is_meant(pair: Pair, beside_others: bool) -> bool:
    """Whether names, of the columns or of the classes, say that the two belong together."""
    truth, output = pair.truth, pair.outputs[0]
    if _spells_out(pair.outputs, truth):
        return True
    if truth.kind == "binary":
        return not col.topic(truth.column) and not (beside_others and pair.fails)
    if pair.measure == "kappa":
        in_words = np.isnan(as_number(classes.classes_of(truth.column)[0])) and not pair.is_guessed
        return _is_named(truth) or bool(in_words)
    is_plain = not col.topic(truth.column) and truth.kind == "number" and col.is_prediction(output)
    return is_plain or bool(said(truth.column) & col.AGE and said(output) & col.AGE)


def _rank(pair: Pair) -> tuple[object, ...]:
    # A column that never differs from the outputs was made from them.
    is_echo = pair.fit > 0.999 and not _is_named(pair.truth)
    is_binary, meant = pair.truth.kind == "binary", _is_meant(pair, False)
    spelt = _spells_out(pair.outputs, pair.truth) * (is_binary or not pair.fails)
    lead = np.nan_to_num(pair.fit - pair.clear, nan=-1)
    is_plain = meant and (is_binary or not pair.fails)
    is_sure = is_binary and bool(said(pair.truth.column) & col.SURELY_TRUTH)
    by_values = not pair.is_guessed, lead >= 0, _is_named(pair.truth), is_sure, lead
    return spelt, not is_echo, is_plain, not pair.fails, meant, *by_values


def _may_be_shipped(ranked: list[Pair]) -> bool:
    """Whether a column called `label` or the like follows the scores better than another does."""
    best, *rivals = ranked
    if _spells_out(best.outputs, best.truth) or said(best.truth.column) & col.SURELY_TRUTH:
        return False
    rivals = [pair for pair in rivals if pair.truth.kind == best.truth.kind == "binary"]
    return best.fit > 0.9 and any(pair.clear <= pair.fit < best.fit for pair in rivals)


def _stands_out(ranked: list[Pair]) -> bool:
    """A shipped decision fits its scores far better than the truth does, so it must not win."""
    best, *rivals = ranked
    rivals = [pair for pair in rivals if pair.truth.kind == "binary" and pair.fit < 0.999]
    for rival in rivals if best.truth.kind == "binary" else ():
        is_close = rival.fit >= rival.clear and best.fit < rival.fit + CLEAR_LEAD
        if is_close or (best.fit > 0.9 and rival.fit >= rival.least and rival.clear < 1):
            return False
    return best.fit >= best.clear


def _is_top_class(pair: Pair, pairs: list[Pair]) -> bool:
    """Whether a score is the confidence in whichever class was predicted, and so ranks nothing."""
    score = pair.outputs[0]
    if pair.measure != "AUC" or score.holds_lists or not col.is_share(score):
        return False
    upper_half, named = col.finite(score).min() >= 0.5, "confidence" in said(score)
    calls = [col.auc(pair.values, p.values) for p in pairs if p.decided and p.truth is pair.truth]
    if calls:
        return (upper_half or named) and max(calls) < 0.95
    return upper_half and (named or pair.fit < pair.clear)


def _ask_for_truth(draft: Draft, study: Study, found: Subjects, outputs: list[Columns]) -> None:
    of_classes = bool(outputs and outputs[0][2:])
    what = names_of([column for output in outputs for column in output])
    suspects = []
    for column in filter(col.is_possible_label, study.free):
        fit = binary_pair(Truth(column), outputs[0]).fit if outputs and not of_classes else np.nan
        suspects.append(column.name + f" (AUC {fit:.2f})" * bool(fit >= 0))
    chosen = study.ask(
        f"Which column holds the truth{f' that {what} predicts' * bool(what)}, or {NONE}?",
        suspects,
        'Unless it is binary, add kind = "classes", "grades" or "number". For a truth in another '
        "file, give init both files. If another column is what the model shipped, name it as the "
        "model's `decisions`. With no truth, delete this label, and give the model "
        "`per_case` metrics or set selection_rate_gap.",
        under=("labels", OPEN_LABEL),
    )
    found.unpaired = min(outputs, key=lambda each: col.is_decision(each[0]), default=())
    if chosen == OPEN:
        draft.set("column", OPEN)
        draft.set("kind", "classes" if of_classes else "binary")
    elif chosen == NONE:
        found.has_no_truth = True
        found.unpaired = next((o for o in outputs if col.is_decision(o[0])), found.unpaired)
        found.metrics = [] if outputs else ask_for_metric(draft, study.free)
    else:
        column = study.table.column(chosen)
        # One score may be of some of a column's classes.
        has_score = not of_classes and (outputs or any(map(col.has_fractions, study.free)))
        if is_continuous(column) and col.has_numbers(column):
            found.truths = [_as_number(column)]
        elif classes.classes_of(column)[2:] and not has_score:
            found.truths = [classes.as_classes(Truth(column))]
        else:
            found.truths, found.unpaired = [Truth(column)], ()
            found.pairs = [binary_pair(found.truths[0], each) for each in outputs if not each[2:]]
