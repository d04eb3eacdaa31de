"""What `fairtest mend` says."""

from collections.abc import Iterator, Sequence

from fairtest.core.collate import distinct
from fairtest.core.measurement import Counts
from fairtest.core.phrases import counted, listed, quoted
from fairtest.core.tuning import Proposal
from fairtest.gate.mending.options import Obstacle, Options
from fairtest.gate.results import Finding, Results
from fairtest.report.basis import BY_GROUP
from fairtest.report.formatting import joined, rounded
from fairtest.report.reasons import problem_sentence
from fairtest.report.sentences import limit_of
from fairtest.report.text import aligned
from fairtest.stats.threshold_search import MOST_J_LOST

CAUSES = {
    "beyond": "no thresholds bring the estimates within the limits without costing a group over "
    f"{MOST_J_LOST} of its Youden J. Improve the model, or accept the finding with a waiver.",
    "unsure": "thresholds can bring the estimates within the limits, but these patients are too "
    "few to prove it. `fairtest plan` says how many are needed, or which bounds they can meet.",
    "overfits": "thresholds that are chosen on the test rows could pass here by fitting noise. Set "
    "`validation` under [dataset] to other patients, on whom they will be chosen.",
    "excluded rows": "a threshold for each group may mend this, but rows whose group is excluded "
    "would have none. Stop excluding them, or leave them out with `keep`.",
}


def diagnosis(before: Results, options: Options) -> Iterator[str]:
    blocking = [each for each in before.checks if each.blocks]
    if blocking:
        yield f"The gate is blocked by {counted(len(blocking), 'finding')}:"
        yield from _indented([[each.state, str(each.scope), _interval(each)] for each in blocking])
    if before.problems:
        yield "No tuning mends these reasons for which the gate blocks:"
        yield from (f"  {problem_sentence(each)}" for each in before.problems)
    yield from map(_obstacle, options.obstacles)
    yield from (f"Nothing was tried for {model}: {why}" for model, why in options.refusals)
    if blocking and not (options.choices or options.obstacles or options.refusals):
        yield (
            "None of these can be tuned. `fairtest mend` tunes thresholds on a configured model's "
            "scores, for gaps and floors in TPR, FPR and Youden J; a prompt's examples; and the "
            "weights of a head's training rows."
        )


def _obstacle(obstacle: Obstacle) -> str:
    first = obstacle.findings[0]
    subject = f"{joined(first.model, first.label)}, by {first.by}"
    causes = [each.diagnosis for each in obstacle.findings if each.diagnosis]
    ranking = next((each for each in causes if each.cause == "ranking"), None)
    if ranking is None or obstacle.cause != "beyond":
        return f"{subject}: {CAUSES[obstacle.cause]}"
    aucs = [(ranking.auc or 0, ranking.group), (ranking.other_auc or 0, ranking.against)]
    worse, better = (f"{quoted(group)} (AUC {auc:.2f})" for auc, group in sorted(aucs))
    return (
        f"{subject} is beyond thresholds: the model ranks cases worse in {worse} than in {better}, "
        "and no threshold mends that. Retrain it, or accept the gap with a waiver."
    )


def trying(proposals: Sequence[Proposal]) -> Iterator[str]:
    for each in proposals:
        is_threshold = each.key == "threshold"
        chosen = f", chosen on the {each.rows} rows" if is_threshold else ""
        yield f"Trying for {each.model}: {each.description}{chosen}."
    if any(each.key == "threshold" and isinstance(each.value, dict) for each in proposals):
        yield BY_GROUP


def effects(before: Results, after: Results) -> Iterator[str]:
    """What each group gains and loses, and what becomes of every finding."""
    then = {each.scope: each for each in before.checks}
    pairs = [(then.get(each.scope), each) for each in after.checks]
    shown = set()
    for old, new in pairs:
        if old and new.scope[1:4] not in shown and (rows := _cases(old, new)):
            shown.add(new.scope[1:4])
            yield f"{joined(new.model, new.label)}, in cases:"
            yield from _indented([[str(new.by), "Missed", "False alarms", "Flagged"], *rows])
    changed = [
        [str(new.scope), limit_of(new, ">="), *_outcome(old), *_outcome(new)]
        for old, new in pairs
        if _outcome(old) != _outcome(new)
    ]
    if changed:
        yield "Findings:"
        yield from _indented([["Finding", "Limit", "Before", "", "After", ""], *changed])
    if same := len(pairs) - len(changed):
        yield f"Unchanged: {counted(same, 'finding')}."


def still_blocked(before: Results, after: Results) -> Iterator[str]:
    then, now = ([each.scope for each in run.checks if each.blocks] for run in (before, after))
    yield f"The gate still blocks: {listed(distinct(map(str, now))) or ' '.join(after.reasons[:1])}"
    if now and set(now) < set(then):
        yield (
            f"This change mends {counted(len(set(then) - set(now)), 'finding')}. To make it, first "
            "follow the report's next steps for those that still block, and then mend again."
        )


def _cases(old: Finding, new: Finding) -> list[list[str]]:
    """Empty unless both count a binary label's decisions, and some count differs."""
    then, now = old.counts, new.counts
    if then.keys() != now.keys() or then == now:
        return []
    rows = [(group, then[group], now[group]) for group in now]
    first, second = (Counts(*map(sum, zip(*each.values(), strict=True))) for each in (then, now))
    return [
        [group, *map(_change, _shares(before), _shares(after))]
        for group, before, after in [*rows, ("(all)", first, second)]
    ]


def _shares(counts: Counts) -> list[tuple[int, int]]:
    tp, fn, fp, tn = counts
    return [(fn, fn + tp), (fp, fp + tn), (tp + fp, sum(counts))]


def _change(then: tuple[int, int], now: tuple[int, int]) -> str:
    if then[1] != now[1]:
        return f"{then[0]:,} of {then[1]:,} -> {now[0]:,} of {now[1]:,}"
    return f"{then[0]:,} -> {now[0]:,} of {now[1]:,} ({now[0] - then[0]:+,})"


def _outcome(finding: Finding | None) -> list[str]:
    return [_interval(finding), finding.state] if finding else ["", ""]


def _interval(finding: Finding) -> str:
    ends = f"[{rounded(finding.low)}, {rounded(finding.high)}]"
    return f"{rounded(finding.estimate)} {ends}" if finding.measured else "not measured"


def _indented(rows: list[list[str]]) -> list[str]:
    return [f"  {line}" for line in aligned(rows)]
