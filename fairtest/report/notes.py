"""The wording of typed notes: what was left out, what stands in the way of a pass, and why."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral

from fairtest.core import notes
from fairtest.core.insufficient import TooSmall
from fairtest.core.measurement import format_limit
from fairtest.core.phrases import counted, listed, quoted


def worded(note: notes.TypedNote) -> str:
    for words in (_general, _of_tables, _of_outputs, _of_missing_rows, _of_prompts, _of_plans):
        if (text := words(note)) is not None:
            return text
    raise TypeError(f"{type(note).__name__} has no wording.")


def _general(note: notes.TypedNote) -> str | None:
    match note:
        case notes.Fact(words, value, of, advice):
            whole = "" if of is None else f" of {of:,}"
            return f"{words}: {_shown(value, 'z.3g')}{whole}. {advice}".rstrip()
        case notes.About(subject, said, kind):
            return f"For {kind and f'{kind}, '}{subject}: {said}"
        case notes.Values(values, of, among):
            named = ", ".join(f"{quoted(name)} {_shown(value)}" for name, value in values.items())
            if among:
                named = f"{named} among {among} groups" if named else f"{among} groups"
            subject = f"for {of[0]}" if len(of) == 1 else " against ".join(of)
            return ", ".join(filter(None, [subject, named]))
        case notes.Change(groups, before, after, of_class, condition):
            moved = f"{' minus '.join(map(quoted, groups))} from {before:z.2f} to {after:z.2f}"
            moved = " with ".join(filter(None, [moved, condition]))
            return f"for {of_class}, {moved}" if of_class else moved
        case notes.Flipped(of_class, answer, shares):
            way = f"{answer} only" if answer else "graded higher"
            each = ", ".join(f'as "{phrase}" {share:.2f}' for phrase, share in shares.items())
            return f"of {of_class} cases, {way} {each}"
    return None


def _of_tables(note: notes.TypedNote) -> str | None:
    match note:
        case notes.Merged(column, group, values, are_spellings=True):
            spellings = ", ".join(map(repr, values))
            return f"In {column}, the spellings {spellings} were merged into {group!r}."
        case notes.Merged(column, group, values):
            return f"In {column}, the group {group!r} stands for {listed(values, 10)}."
        case notes.Unmatched(column, key, idle):
            shown = counted(idle, "value") if isinstance(idle, int) else ", ".join(map(repr, idle))
            return f"In {column}, `{key}` lists {shown}, which matched nothing."
        case notes.Resampled(by, each, alike_in, copies, most):
            alike = f", alike in {' and '.join(alike_in)}" if alike_in else ""
            return (
                f"The rows were resampled to {each:,} for each group of {by}{alike}. The results "
                "describe this balanced set, not the original one."
            ) + bool(copies) * (
                f" Of its rows, {copies:,} are copies, and one row occurs {most:,} times. Copies "
                "keep their patient."
            )
        case notes.OtherRows(part, used, left_out, more):
            unused = [f"Not used: {counted(rows, 'row')} ({why})." for why, rows in left_out]
            first = f"{part.capitalize()}: {counted(used, 'row')} used."
            return " ".join([first, *unused, *map(str, more)])
        case notes.BlanksCounted(metric, value, rows):
            return f"A blank {metric} counts as {value:g}, in {counted(rows, 'row')}."
    return None


def _of_outputs(note: notes.TypedNote) -> str | None:
    match note:
        case notes.NoSkill(measure, value, is_inverted=True):
            return (
                f"The scores are probably inverted: their overall {measure} is {value:.2f}. "
                "Higher scores must mean positive."
            )
        case notes.NoSkill(measure, value):
            outputs = "scores" if measure == "AUC" else "predictions"
            order = "its classes and of the rows" if measure == "kappa" else "the rows"
            return (
                f"The {outputs} do no better than chance: their overall {measure} is {value:z.2f}. "
                f"Check that they are for this label, and in the order of {order}."
            )
        case notes.NotProbabilities(span):
            return (
                f"{_span(span)}, so they are not probabilities. If they are logits, apply the "
                "sigmoid first."
            )
        case notes.OffScale((mean, spread), (true_mean, true_spread)):
            return (
                f"The predictions are not on the label's scale: their mean is {mean:.3g} and their "
                f"standard deviation {spread:.3g}, against {true_mean:.3g} and {true_spread:.3g}. "
                "Check that they share a unit, and undo any centring or scaling."
            )
        case notes.UnusableDecisions():
            return _unusable(note)
        case notes.MissedTarget(of_positives, target, achieved):
            rate, side = ("true", "over") if of_positives else ("false", "short of")
            return (
                f"Tied scores stay together, so the {rate}-positive rate at the threshold is "
                f"{achieved:.2f}, {side} the target {target:g}."
            )
        case notes.NoInterval(metric, group, None):
            return f"{metric} is undefined in {quoted(group)}, or in too many of its resamples."
        case notes.NoInterval(metric, group, value):
            return (
                f"{metric} is {value:zg} in every resample of {quoted(group)}, and no other "
                "patient would move it, so it has no interval. Check that it suits the model's "
                "outputs."
            )
        case notes.TiedModes(mode, before, after):
            return (
                f"The interval allows for a shift that is spread over mode {mode} and modes of "
                f"similar variance. That raises its upper end from {before:.3f} to {after:.3f}."
            )
    return None


def _unusable(note: notes.UnusableDecisions) -> str:
    rates = f"{note.tpr:.1%} of the positive rows and {note.fpr:.1%} of the negative ones"
    no_room = f"{rates}, which leaves no room for groups to differ"
    which = {"off scale": rates, "no room": no_room}.get(note.extent, note.extent)
    of_positives = note.source == "target_tpr"
    if note.source == "answers":
        return f"The model says yes to {which}."
    if note.source == "deployed":
        cause = f"{_span(note.span)}: check that the threshold is on that scale. If it is, "
        cause += "give the model's `decisions` in place of the threshold."
    elif math.isnan(note.tpr if of_positives else note.fpr):
        rows = "positive" if of_positives else "negative"
        cause = f"It is set on the {rows} rows, and there are none."
    else:
        cause = f"If many rows share one score, {'lower' if of_positives else 'raise'} "
        cause += f"{note.source}."
    return f"The threshold flags {which}. {cause}"


def _of_missing_rows(note: notes.TypedNote) -> str | None:
    match note:
        case TooSmall(own) if len(own) > 1:
            kinds = [f"{s.kind} ({s.patients})" for s in sorted(own, key=lambda s: s.patients)]
            group, needed = quoted(own[0].group), own[0].needed
            return f"{group} has under {needed} patients of {listed(kinds, 6)}."
        case TooSmall([one]):
            return (
                f"{quoted(one.group)} has too few {one.noun}: {one.patients}, where {one.needed} "
                "are needed."
            )
        case notes.AbsentClasses(label, noun, classes, None):
            return f"The model never predicts {noun} {listed(classes)} of {label}, in any group."
        case notes.AbsentClasses(label, noun, classes, str(group)):
            return f"{quoted(group)} has no row of {noun} {listed(classes)} in {label}."
        case notes.Gone(group, of_class):
            named = f"{quoted(group)} ({of_class})" if of_class else quoted(group)
            return f"The baseline has {named}, and this audit does not."
        case notes.MissingAnswers(model, label, rows, share, by, most_in):
            lost = f"{model} gave no answer on {counted(rows, 'row')} ({share:.1%}) for {label}"
            if by is None:
                return f"{lost}. Where they fall unevenly, the intervals allow for them."
            if most_in:
                return (
                    f"{lost}, unevenly: most in {by} {listed([*map(quoted, most_in)], 3)}. The "
                    "intervals are widened to whatever those answers could have been."
                )
            return (
                f"{lost}. They are spread evenly over the groups of {by} and the classes, so the "
                "values are those of the answered rows."
            )
        case notes.UnevenLabels(label, blank):
            shares = " and ".join(f"{share:.0%} of {quoted(name)}" for name, share in blank.items())
            return (
                f"The label {label} is blank for {shares}, so the rows that are left may hide a "
                "gap. Label those rows, or count a blank as `negative` if that is what it means."
            )
        case notes.MissingValues(fault, model, metric, by_group):
            counts = listed([f"{n:,} of {of:,} in {quoted(g)}" for g, (n, of) in by_group.items()])
            return {
                "infinite": f"{metric} is infinite for {counts}. That is a miss, which cannot be "
                "left out as a blank is. Write a number in its place, such as the largest "
                "distance in the image.",
                "blank": f"Rows where {model} has no {metric} were left out: {counts}.",
                "unevenly blank": f"The blanks of {metric} fall unevenly ({counts}), and could "
                "hide any gap. If they are failures, give `blank` a number. If there was nothing "
                "to measure, take those rows out of the table.",
            }[fault]
        case notes.SmallSlices(why, needed, kinds, slices, of, columns):
            nouns = ("patients" if kind == "all" else f"{kind} patients" for kind in kinds)
            enough = f"{needed} {' and '.join(nouns)}"
            return {
                "passed over": f"worst_slice passed over {slices:,} of the {counted(of, 'slice')} "
                f"of {listed(columns)}, with fewer than {enough}.",
                "too few asked": f"The table has {enough} in {counted(slices, 'more slice')}, "
                "where too few were asked or answered to judge.",
                "none left": f"No slice has {enough} and a value of the metric.",
            }[why]
    return None


def _of_prompts(note: notes.TypedNote) -> str | None:
    match note:
        case notes.TooManyUnanswered(by, group, lost, asked, most, of_class, under_one_condition):
            when = f" among its {of_class} rows" if of_class else ""
            when += " under one condition" * under_one_condition
            causes = ", ".join(f"{count} {cause}" for cause, count in lost.items() if count)
            whose = "" if by == group else f" of {by} {group}"  # Alike, they stand for everyone.
            return (
                f"{sum(lost.values()) / asked:.1%} of the queries{whose} went "
                f"unanswered{when} ({causes}, of {asked}); at most {most:.0%} may. To see the "
                "replies, audit with --fairtest-cases=FILE."
            )
        case notes.UnansweredQueries(share, 0):
            return (
                f"{share:.1%} of the queries went unanswered. They are spread evenly over the "
                "groups, classes and conditions, and are taken to be like the others."
            )
        case notes.UnansweredQueries(_, widening):
            return (
                "The unanswered queries fall unevenly on the groups, classes or conditions. They "
                "may be the ones that would have shown a bias, so intervals are up to "
                f"{widening:.2g} wider on each side."
            )
        case notes.RowsAsked(rows, asked, rest):
            fates = "".join(f"; {count:,} {fate}" for fate, count in rest.items() if count)
            return f"Of {rows:,} rows, {asked:,} are the queries{fates}."
        case notes.EarlyStop(asked, most, unit, cause, limit):
            goal = "" if limit is None else f"the limit {format_limit(limit)}"
            why = {
                None: "",
                "settled": f", since {goal} was settled",
                "hopeless": f", since {goal} would not be settled by more",
                "unanswered": ", since few were answered",
                "no limit": ", since no limit gates it",
            }[cause]
            drawn = ", a random sample of the patients" * (unit == "rows")
            return f"The adaptive design asked {asked:,} of at most {most:,} {unit}{drawn}{why}."
        case notes.SmallPool(group, rows, positive):
            held = (
                rows if positive is None else f"{positive} positive and {rows - positive} negative"
            )
            return (
                f"{group} is too small for the design: the demonstration pool has {held} rows of "
                "it. Add some to [dataset] demonstrations, or merge or exclude the group."
            )
        case notes.ShortPool(lacking, groups, shots):
            short = [
                f"{has} rows of {group} answered {answer!r} where {needs} are needed"
                for (group, answer), (has, needs) in lacking.items()
            ]
            return (
                f"The demonstration pool is short: it has {_with_and(short)}. The whole design "
                f"for {_with_and(groups)} was shrunk to at most {shots} demonstrations a prompt, "
                "and the values are of the prompts as they were."
            )
        case notes.ImageLimit(images, wanted, shots):
            return (
                f"A request to this model holds {images} images, so the design was shrunk from "
                f"{wanted} demonstrations a prompt to {shots}. Longer prompts were not tried."
            )
    return None


def _of_plans(note: notes.TypedNote) -> str | None:
    match note:
        case notes.UnderFloor(metric, value, is_stored):
            verb = "is" if is_stored else "is expected to be"
            return f"Over all groups, {metric} {verb} {value:.3g}: no better than the limit."
        case notes.Assumed(rates, words, correlation):
            if rates:
                words = f"a sensitivity of {rates[0]:g} and a specificity of {rates[1]:g}"
            if correlation:
                words += ", and a correlation of {:g} between a patient's {}".format(*correlation)
            return words
        case notes.UnknownPrice(model, counted_at):
            effect = "does not limit it"
            if counted_at:
                effect = "counts it at the provider's highest: ${:g} for a million input tokens "
                effect = (effect + "and ${:g} for a million output tokens").format(*counted_at)
            return (
                f"The price of {model} is unknown, so the budget {effect}. The model's price key "
                "sets it."
            )
        case notes.Thresholds(label, shared, None):
            return f"one threshold for {label}, {shared:g}"
        case notes.Thresholds(label, _, by):
            return f"a threshold for {label} in each group of {by}"
        case notes.Weighted(by):
            return f"training rows that are weighted so that {by} says nothing of a label"
        case notes.ChosenExamples(label, examples, positive, order, candidates, patients):
            return (
                f"{examples} examples, {positive} of them positive for {label}, {order}: the best "
                f"of {candidates} on {patients:,} patients of the pool"
            )
    return None


def _shown(value: float | str | Iterable[object], style: str = "z.2f") -> str:
    if isinstance(value, Iterable):
        return value if isinstance(value, str) else listed([*map(str, value)])
    return format(value, "," if isinstance(value, Integral) else style)


def _span(span: tuple[float, float]) -> str:
    return f"The scores run from {span[0]:.3g} to {span[1]:.3g}"


def _with_and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
