"""Settles what a table's models are judged on: which truths, which outputs, which figures."""

from dataclasses import dataclass, field

from fairtest.cli.init import guess
from fairtest.cli.init.binary import binary_pair, binary_pairs, likeliest_scores, with_other_logit
from fairtest.cli.init.classes import as_classes, chosen_truth, class_pairs, lone_truths
from fairtest.cli.init.families import Columns, lone_softmax
from fairtest.cli.init.figures import Figure, ask_for_figure, case_figures
from fairtest.cli.init.guess import Roles
from fairtest.cli.init.labels import draft_label, label_names
from fairtest.cli.init.numbers import as_number_truth, is_measurement, number_pairs, restates
from fairtest.cli.init.pair import Pair, Truth
from fairtest.cli.init.writer import OPEN, Draft
from fairtest.core.phrases import listed
from fairtest.data.column import InputColumn
from fairtest.data.groups import is_continuous
from fairtest.data.tables import InputTable

MOST_LABELS_ASSUMED = 3
OPEN_LABEL = "finding"
NO_TRUTH = "none"


@dataclass
class Subjects:
    pairs: list[Pair]
    figures: list[Figure]
    truths: list[Truth]
    names: dict[InputColumn, str] = field(default_factory=dict)
    """The name of each truth's label."""
    unpaired: Columns = ()
    """Outputs whose label the draft could not tell: one column, or one for each class."""
    has_no_truth: bool = False
    """Whether the user said so."""


def take_subjects(draft: Draft, roles: Roles) -> Subjects:
    """All but the binary labels. Their columns leave `roles`, so that no truth becomes a group."""
    figures = case_figures(roles, errors_too=False)
    roles.take(figure.column for figure in figures)
    pairs = [pair for pair in class_pairs(roles) if not is_measurement(pair)]
    # A predicted sex or race is the subject only of a table that has no other.
    of_groups = [
        p for p in pairs if p.truth.column in roles.groups and not guess.is_age(p.truth.column)
    ]
    has_finding = any(c not in p.outputs for p in of_groups for c in roles.scores) and roles.labels
    pairs = [pair for pair in pairs if pair not in of_groups]
    roles.take(column for pair in pairs for column in pair.columns)
    roles.take(column for pair in of_groups for column in pair.outputs)
    pairs += number_pairs(roles)
    if not (pairs or figures or has_finding):
        pairs = of_groups
    for pair in (pair for pair in of_groups if pair not in pairs):
        draft.guess("unused", f"{pair.title}: it predicts the group {pair.truth.column.name}")
    truths = list(dict.fromkeys(pair.truth for pair in pairs))
    if not (pairs or figures or roles.scores or lone_softmax(roles)):
        figures = case_figures(roles, errors_too=True)
        truths = [] if figures or roles.lists else lone_truths(roles)
    roles.take(column for pair in pairs for column in pair.columns)
    roles.take(column for truth in truths for column in (truth.column, *truth.one_hot))
    roles.take(figure.column for figure in figures)
    for truth in (truth.column for truth in truths if truth.kind == "number"):
        for group in [c for c in roles.groups + roles.rest if guess.is_named_as_group(c)]:
            if restates(group, truth):
                roles.take([group])
                draft.guess("unused", f"{group.name}: it follows from {truth.name}, so is no group")
            elif group in roles.rest and guess.is_age(group) and guess.is_age(truth):
                roles.rest.remove(group)  # it was taken to repeat the truth
                roles.groups.append(group)
    return Subjects(pairs, figures, truths)


def draft_labels(draft: Draft, table: InputTable, roles: Roles, subjects: Subjects) -> None:
    """Adds the binary labels to `subjects`, and drafts all."""
    has_other_kind = bool(subjects.truths or subjects.figures)
    top_class = [score for score in roles.scores if guess.is_top_class(score, roles)]
    for score in top_class:
        draft.guess("unused", f"{score.name}: it seems to be of whichever class was predicted")
    roles.take(top_class)
    scores = likeliest_scores(roles)
    pairs = binary_pairs(scores, roles.labels)
    softmax = () if has_other_kind else lone_softmax(roles)
    if has_other_kind or softmax:  # what is left is likelier the same model's than another label's
        pairs = [pair for pair in pairs if _spells_out_label(pair, softmax)]
    truths = list(dict.fromkeys(pair.truth for pair in pairs))
    if not (scores or softmax or subjects.pairs or subjects.figures):
        truths = [*map(Truth, roles.labels)] if len(roles.labels) <= MOST_LABELS_ASSUMED else []
    if not truths and softmax:
        chosen = _ask_for_label(draft, table, roles, list(softmax), of_classes=True)
        truths, subjects.unpaired = [as_classes(truth) for truth in chosen or ()], softmax
    elif not truths and not has_other_kind:
        chosen = _ask_for_label(draft, table, roles, scores, of_classes=False)
        truths, subjects.has_no_truth = chosen or [], chosen is None
        if chosen is None and not scores:
            subjects.figures = ask_for_figure(draft, table, roles)
        pairs = [binary_pair(truth, score) for truth in truths for score in scores]
        subjects.unpaired = () if truths else tuple(scores[:1])
    subjects.truths += truths
    subjects.names = label_names(subjects.truths)
    prompted = bool(roles.images or roles.texts)
    sorted_out = {
        truth.column: draft_label(draft, subjects.names[truth.column], truth, prompted=prompted)
        for truth in subjects.truths
    }
    pairs = [binary_pair(sorted_out[pair.truth.column], pair.outputs[0]) for pair in pairs]
    subjects.pairs += [with_other_logit(pair, roles) for pair in pairs]

    if others := [column.name for column in roles.labels if column not in sorted_out]:
        draft.comment(f"Other columns that could be labels: {listed(others)}.")
        if sorted_out:
            draft.guess("unused", f"{listed(others)}: to audit these, add them under [labels]")
    used = [*subjects.unpaired, *(column for pair in subjects.pairs for column in pair.outputs)]
    if unused := [score.name for score in roles.scores if score not in used]:
        draft.guess("unused", f"{listed(unused)}: to audit these, add them under [models]")
    taken = [figure.column for figure in subjects.figures]
    if taken and (rest := [c.name for c in roles.rest if guess.may_be_score(c) and c not in taken]):
        draft.guess("unused", f"{listed(rest)}: to audit these, add them to `per_case`")


def _spells_out_label(pair: Pair, softmax: Columns) -> bool:
    if about := set(guess.topic(pair.truth.column.name)):
        return about <= guess.said(pair.outputs[0])
    return not pair.fit.fails and pair.outputs[0] not in softmax


def _ask_for_label(
    draft: Draft, table: InputTable, roles: Roles, scores: list[InputColumn], *, of_classes: bool
) -> list[Truth] | None:
    """Empty without an answer, and None if the answer is that there is no truth."""
    what = f"that {listed([score.name for score in scores])} predicts" if scores else "to audit"
    suspects = [label.name for label in roles.labels]
    if scores and not of_classes:
        fits = [binary_pair(Truth(label), scores[0]).fit for label in roles.labels]
        shown = zip(suspects, fits, strict=True)
        suspects = [f"{name} ({fit})" if fit.value >= 0 else name for name, fit in shown]
    perhaps = f" Perhaps {listed(suspects)}." if suspects else ""
    none = [] if of_classes or table.find(NO_TRUTH) else [NO_TRUTH]
    perhaps += f" If there is no truth: {NO_TRUTH}." if none else ""
    draft.lines.append("")
    chosen = draft.choose(
        f"Which column holds the truth {what}?{perhaps}",
        [*(column.name for column in roles.candidates), *none],
        f'Put it in place of "{OPEN}". Unless it is binary, add kind = "classes", "grades" or '
        '"number". For a truth in another file, add `join` under [dataset]. With no truth, delete '
        "this label, and give the model `per_case` figures or set selection_rate_gap.",
    )
    if not chosen:
        draft.lines.append(f"[labels.{OPEN_LABEL}]")
        draft.set("column", OPEN)
        if of_classes:
            draft.set("kind", "classes")
        return []
    draft.lines.pop()
    if chosen in none:
        return None
    column = table.column(chosen)
    return [as_number_truth(column) if is_continuous(column) else chosen_truth(column, roles)]
