"""Drafts the config's [labels]: what is true of each row."""

import re
from collections import defaultdict
from collections.abc import Sequence

from fairtest.cli.init import columns as col
from fairtest.cli.init.columns import any_of, said
from fairtest.cli.init.pair import Truth, binary_pair
from fairtest.cli.init.subjects import Subjects
from fairtest.cli.init.tables import Study
from fairtest.cli.init.writer import OPEN, Draft, names_of, toml
from fairtest.config.dataset import LabelConfig
from fairtest.core.errors import InputError
from fairtest.core.phrases import listed
from fairtest.data.column import MOST_VALUES_LISTED, InputColumn
from fairtest.data.labels import read_label
from fairtest.data.spelling import spelling, words

MEANINGS = ("positive", "negative", "exclude")
KINDS = {"binary": "", "classes": "classes: ", "grades": "ordered grades: ", "number": "a number: "}
FOLLOW_UP = any_of("survival surv followup follow fu futime tte os pfs dfs rfs")
TIME = FOLLOW_UP | any_of("time t days weeks months years duration")
EVENT = any_of("event e status censor censored censoring censorship death dead died fustat")


def draft_labels(draft: Draft, study: Study, subjects: Subjects) -> None:
    truths = subjects.truths
    # Names that are easy to type after -k, unless two would then be the same.
    short = ["_".join(words(truth.column.name)) or truth.column.name for truth in truths]
    for truth, name in zip(truths, short, strict=True):
        column = truth.column
        truth.name = name if short.count(name) == 1 else column.name
        draft.table("labels", truth.name)
        draft.guess("label", f"{column.name}: {KINDS[truth.kind]}{column.listing()}")
        if _is_censored(draft, study, truth):
            draft.set("column", OPEN)
        elif truth.one_hot:
            draft.set("column", [each.name for each in truth.one_hot])
        elif truth.name != column.name:
            draft.set("column", column.name)
        if truth.kind in ("classes", "grades"):
            draft.comment('"grades" have an order, and "classes" have none.')
        if truth.kind != "binary":
            draft.set("kind", truth.kind)
    _sort_values(draft, subjects)
    for truth in truths:
        draft.table("labels", name := truth.name)
        for key, values in truth.keys.items():
            draft.set(key, values if key == "choices" else [*map(_typed, values)])
        if "classes" in truth.keys:
            draft.guess("classes", f"see their order under [labels.{name}]")
        if truth.kind != "binary" and "exclude" in truth.keys:
            draft.guess("left out", f"rows where {truth.column.name} is {truth.keys['exclude']}")
        if truth.kind == "binary" and (study.images or study.texts):
            draft.comment("What a model that takes prompts is asked. Word it as you would in use.")
            draft.suggest("question", f"Is there {name.replace('_', ' ')}?")
    subjects.pairs = [
        binary_pair(pair.truth, pair.outputs) if pair.truth.kind == "binary" else pair
        for pair in subjects.pairs
    ]


def _is_censored(draft: Draft, study: Study, truth: Truth) -> bool:
    """Whether the truth may be a time to an event, or the event, and the user has not denied it."""

    def is_time(time: InputColumn, event: InputColumn) -> bool:
        if not said(time) & TIME or said(time) & col.AGE or not col.has_numbers(time):
            return False
        # Those who have the event are followed for less long.
        is_sooner = col.auc(time.measurements, col.sides_in(event)) < 0.35
        is_named = said(time) & FOLLOW_UP or said(event) & EVENT
        return len(time.texts) > col.FEW and bool(is_named or is_sooner)

    if truth.kind == "binary":
        found = [(c, truth.column) for c in study.free if is_time(c, truth.column)]
    else:
        events = [c for c in study.free if said(c) & EVENT and len(c.texts) == 2]
        found = [(truth.column, c) for c in events if is_time(truth.column, c)]
    if not found:
        return False
    time, event = found[0]
    question = (
        f"{time.name} and {event.name} look like a time to an event, and censored times are not "
        "supported. Was every patient followed to the event or to one fixed horizon?"
    )
    if draft.choose(question, ["yes", "no"]) == "yes":
        return False
    draft.leave_open(
        question,
        f'If so, put {toml(truth.column.name)} in place of "{OPEN}". If not, add a column for the '
        "event by a fixed horizon, blank for those who were lost before it, and put that.",
    )
    return True


def _sort_values(draft: Draft, subjects: Subjects) -> None:
    """Gives each value of the binary labels its side. One that is left unsorted stops the audit."""
    unclear: defaultdict[str, dict[Truth, str]] = defaultdict(dict)
    for truth in (truth for truth in subjects.truths if truth.kind == "binary"):
        column = truth.column
        try:
            read_label(column.name, column, LabelConfig(), "")
        except InputError:
            truth.keys |= {meaning: [] for meaning in MEANINGS}
        else:
            continue
        # A stray cell is left for the audit to point out by its row.
        texts = column.texts.tolist() if len(column.texts) <= MOST_VALUES_LISTED else []
        shown = column.anonymous(texts, column.codes) if texts else []
        values = {spelling(text): text for text in texts if text in shown}
        # Beside a 2 or a 3, a 1 is a class's number and need not be a yes.
        is_plain = None not in map(col.side_of, values.keys() - col.UNCERTAIN - {"-1"})
        sides = {"-1": False} if values.keys() == {"-1", "1"} else {}
        for value, text in values.items():
            if is_plain and (side := sides.get(value, col.side_of(value))) is not None:
                truth.keys["positive" if side else "negative"].append(text)
            else:
                unclear[value][truth] = text
    unanswered: defaultdict[tuple[Truth, ...], list[str]] = defaultdict(list)
    for value, texts_of in unclear.items():
        what = repr(_typed(next(iter(texts_of.values())))) if value else "a blank"
        if meaning := draft.choose(_question([*texts_of], what), MEANINGS):
            for truth, text in texts_of.items():
                truth.keys[meaning].append(text)
        else:
            unanswered[tuple(texts_of)].append(what)
    for truths, (first, *others) in unanswered.items():
        how = 'Add each to a list of each such label; "" is a blank.'
        if first == "a blank" and len({(t.column.codes == 0).tobytes() for t in truths}) == 1:
            keep = toml({truths[0].column.name: ["*"]})
            how += f" Or leave the blank rows out: under [dataset], keep = {keep}."
        draft.table("labels", truths[0].name)
        draft.leave_open(_question(truths, first) + f" And {listed(others)}?" * bool(others), how)


def _question(truths: Sequence[Truth], what: str) -> str:
    return f"In {names_of([t.column for t in truths])}, is {what} positive, negative or to exclude?"


def _typed(value: str) -> int | str:
    return int(spelling(value)) if re.fullmatch(r"-?[1-9]\d{0,15}|0", spelling(value)) else value
