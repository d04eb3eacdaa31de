"""What the columns of a table are for, going by their names and their values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fairtest.data.column import InputColumn
from fairtest.data.groups import FILE_NAME, MOST_GROUPS, is_continuous, joint_codes
from fairtest.data.patients import looks_like_patient
from fairtest.data.spelling import spelling, yes_or_no
from fairtest.data.tables import InputTable


def any_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


AGE_WORDS = any_of("age âge alter edad idade età leeftijd 年龄 年齢")
PLACE_WORDS = any_of("site hospital scanner manufacturer")
GROUP_WORDS = (AGE_WORDS | PLACE_WORDS) | any_of(
    "sex gender female male race ethnicity ethnic hispanic tone fitzpatrick fst skintone "
    "insurance language view ap group subgroup sexe sexo sesso geschlecht geslacht 性别 性別"
)
SEXES = any_of("f m female male woman man women men")
LABEL_WORDS = any_of("label labels target truth true gt gold actual outcome diagnosis class y")
SCORE_WORDS = any_of(
    "score scores prob probs proba probability logit logits pred preds predicted prediction "
    "predictions yhat hat output"
)
MAYBE_SCORE_WORDS = any_of("p risk confidence model")
"""These name a score only if its values are many and lie between 0 and 1."""
OTHER_CLASS_WORDS = any_of("0 neg negative")
BOOKKEEPING_WORDS = any_of("split fold train test valid val validation correct id index")
TEXT_WORDS = any_of("text note notes report impression findings description summary")
UNCERTAIN = frozenset({"-1", "", "u", "uncertain", "unknown", "?", "na", "nan"})
PATIENT_IN_PATH = (r"patient[-_]?\d+", r"subject[-_]?\d+", r"sub-[A-Za-z0-9]+")
MODE = re.compile(r"(?i)(?:pca?|pca[ _-]?mode|mode|principal[ _-]?component)[ _-]?(\d+)")
FEATURE = re.compile(r"(?i)((?:emb|embed|embedding|feat|feature|dim|z)[ _.-]?)\d+")
FEWEST_FEATURES = 4
SAMPLE = 200


@dataclass
class Roles:
    """Columns by what they seem to hold, the likeliest first."""

    patients: list[InputColumn] = field(default_factory=list)
    images: list[InputColumn] = field(default_factory=list)
    texts: list[InputColumn] = field(default_factory=list)
    modes: list[InputColumn] = field(default_factory=list)
    features: list[InputColumn] = field(default_factory=list)
    scores: list[InputColumn] = field(default_factory=list)
    groups: list[InputColumn] = field(default_factory=list)
    labels: list[InputColumn] = field(default_factory=list)
    rest: list[InputColumn] = field(default_factory=list)


def guess_roles(table: InputTable) -> Roles:
    roles = Roles()
    usable = [name for name in table.names if name not in table.repeated]
    features = [name for name in usable if FEATURE.fullmatch(name)]
    features = features if len(features) >= FEWEST_FEATURES else []
    tests: list[tuple[list[InputColumn], Callable[[InputColumn], object]]] = [
        (roles.features, lambda column: column.name in features),
        (roles.images, _holds_images),
        (roles.patients, lambda column: looks_like_patient(column.name)),
        (roles.modes, lambda column: MODE.fullmatch(column.name) and column.is_numeric),
        (roles.scores, _is_score),
        (roles.groups, _is_group),
        (roles.labels, _is_label),
        (roles.texts, _holds_prose),
    ]
    for column in map(table.column, usable):
        if not column.holds_objects:
            next((role for role, test in tests if test(column)), roles.rest).append(column)
    roles.modes.sort(key=lambda column: int(MODE.sub(r"\1", column.name)))
    # "race" before "race_label", "age" before "age_bin".
    ranked = sorted(roles.groups, key=lambda column: (len(words(column.name)), column.is_numeric))
    for place, column in enumerate(ranked):
        if len(column.texts) < 2 or any(_repeats(column, other) for other in ranked[:place]):
            roles.groups.remove(column)
            roles.rest.append(column)
    return roles


def words(name: str) -> list[str]:
    """The words of a header, in lower case: "PatientAge_2" has patient, age and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def topic(name: str) -> list[str]:
    """The words that say what a label or a score is of: "effusion" in "score_effusion"."""
    return [word for word in words(name) if word not in SCORE_WORDS | LABEL_WORDS]


def pair_up(
    scores: list[InputColumn], labels: list[InputColumn]
) -> list[tuple[InputColumn, InputColumn]]:
    """Each score with the label that its name spells out, or failing all that, the obvious one."""
    pairs = []
    for score in scores:
        said = set(topic(score.name))
        named = [label for label in labels if set() < set(topic(label.name)) <= said]
        if named:
            pairs.append((score, max(named, key=lambda label: len(topic(label.name)))))
    plain = [label for label in labels if not topic(label.name)] or labels
    return pairs or [(score, plain[0]) for score in scores if len(plain) == 1]


def is_decision(column: InputColumn) -> bool:
    """Whether a model's column holds 0 and 1 or yes and no, where others hold scores."""
    if len(column.texts) > 12:
        return False
    said = [yes_or_no(text) for text in column.texts if text]
    return bool(said) and None not in said


def is_top_class(score: InputColumn, roles: Roles) -> bool:
    """Whether a score is the confidence in whichever class was predicted, and so ranks nothing."""
    values = score.numbers
    known = np.isfinite(values)
    if is_decision(score) or not known.any():
        return False
    named = "confidence" in words(score.name)
    upper_half = values[known].min() >= 0.5 and values[known].max() <= 1
    decisions = [column.scores for column in roles.scores if is_decision(column)]
    # The positive class's score lies above a threshold wherever the decision is yes.
    if any(
        values[known & (said == 1)].min(initial=np.inf)
        >= values[known & (said == 0)].max(initial=-np.inf)
        for said in decisions
    ):
        return False
    in_words = any(SCORE_WORDS & set(words(column.name)) for column in roles.rest)
    return bool(named or upper_half) if decisions or in_words else bool(named and upper_half)


def is_named_as_group(column: InputColumn) -> bool:
    said = set(words(column.name))
    return bool(said & GROUP_WORDS or {"skin", "type"} <= said) and not _is_predicted(column)


def is_age(column: InputColumn) -> bool:
    return bool(AGE_WORDS & set(words(column.name)))


def patient_pattern(column: InputColumn) -> str | None:
    """A pattern that finds a patient's id in every path of the column."""
    return next((p for p in PATIENT_IN_PATH if column.texts.str.contains(p).all()), None)


def may_be_patient(column: InputColumn) -> bool:
    """Whether the column is an id of some kind that several rows share."""
    named = {"id", "no", "nr", "number", "case", "study", "accession"} & set(words(column.name))
    return bool(named) and len(column.codes) / 200 < len(column.texts) < len(column.codes)


def may_be_group(column: InputColumn) -> bool:
    return 2 <= len(column.texts) <= 12 and not BOOKKEEPING_WORDS & set(words(column.name))


def may_be_score(column: InputColumn) -> bool:
    return column.is_numeric and bool(np.nansum(column.numbers % 1) > 0)


def _holds_images(column: InputColumn) -> bool:
    cells = column.cells.iloc[:SAMPLE].astype(str).str.strip()
    return bool(cells.str.contains(FILE_NAME).mean() > 0.5)


def _holds_prose(column: InputColumn) -> bool:
    spaces = column.texts.iloc[:SAMPLE].str.count(" ").mean()
    fewest = 2 if TEXT_WORDS & set(words(column.name)) else 8
    return bool(spaces >= fewest) and len(column.texts) > min(12, len(column.codes) // 2)


def _is_score(column: InputColumn) -> bool:
    said = set(words(column.name))
    if not said & (SCORE_WORDS | MAYBE_SCORE_WORDS) or said & GROUP_WORDS:
        return False
    if said & SCORE_WORDS and "correct" not in said and is_decision(column):
        return True
    if not (column.is_numeric or is_continuous(column)):
        return False
    in_unit = not ((column.numbers < 0) | (column.numbers > 1)).any()
    return bool(said & SCORE_WORDS) or (in_unit and len(column.texts) > 3)


def _is_group(column: InputColumn) -> bool:
    if len(column.texts) <= 4 and len({spelling(text) for text in column.texts} & SEXES) >= 2:
        return not _is_predicted(column)
    return is_named_as_group(column) and (len(column.texts) <= MOST_GROUPS or is_continuous(column))


def _is_predicted(column: InputColumn) -> bool:
    """A Fitzpatrick score is a group; a predicted sex is not."""
    return bool(set(words(column.name)) & (SCORE_WORDS - {"score"}))


def _is_label(column: InputColumn) -> bool:
    said = set(words(column.name))
    if len(column.texts) > 12 or said & (BOOKKEEPING_WORDS | SCORE_WORDS):
        return False
    values = {spelling(text) for text in column.texts}
    if len(values) < 2:
        return False
    sure = values - UNCERTAIN
    if any(map(yes_or_no, sure)) and all(yes_or_no(value) is not None for value in sure):
        return True
    named = said & LABEL_WORDS and (len(sure) == 2 or not topic(column.name))
    return bool(named) or sure in ({"benign", "malignant"}, {"negative", "positive"})


def _repeats(column: InputColumn, other: InputColumn) -> bool:
    """Whether a column is another one in other words, or cut into bands."""
    if is_age(column) and is_age(other):
        return True
    pairs = joint_codes([column.codes, other.codes]).max() + 1
    shared = set(words(column.name)) & set(words(other.name))
    return bool(shared) and bool(pairs == len(column.texts) == len(other.texts))
