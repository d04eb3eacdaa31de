"""What the columns of a table are for, going by their names and their values."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields

import numpy as np

from fairtest.core.errors import InputError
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
    "insurance language view ap group subgroup ita sensitive protected "
    "fitspatrick ptgender ptraccat ptethcat "  # as PAD-UFES-20 and ADNI spell them
    "sexe sexo sesso geschlecht geslacht 性别 性別"
)
SEXES = any_of("f m female male woman man women men")
LABEL_WORDS = any_of(
    "label labels target targets truth true gt groundtruth ground ytrue gold actual outcome "
    "diagnosis dx class y"
)
PREDICTION_WORDS = any_of(
    "pred preds predict predicted prediction predictions ypred yhat hat output outputs estimate "
    "estimated argmax"
)
SCORE_WORDS = PREDICTION_WORDS | any_of(
    "score scores prob probs proba probas probability probabilities phat softmax logit logits"
)
ERROR_WORDS = any_of("error err gap delta diff difference residual loss mae std sd")
MAYBE_SCORE_WORDS = any_of("p risk confidence model")
"""These name a score only if its values are many and lie between 0 and 1."""
OTHER_CLASS_WORDS = any_of("0 neg negative")
BOOKKEEPING_WORDS = any_of("split fold train test valid val validation correct id index")
TEXT_WORDS = any_of("text note notes report impression findings description summary")
UNCERTAIN = frozenset({"-1", "", "u", "uncertain", "unknown", "?", "na", "nan"})
PATIENT_IN_PATH = (r"patient[-_]?\d+", r"subject[-_]?\d+", r"sub-[A-Za-z0-9]+")
MODE = re.compile(r"(?i)(?:pca?|pca[ _-]?mode|mode|principal[ _-]?component)[ _-]?(\d+)")
FEATURE = re.compile(r"(?i)((?:emb|embed|embedding|feat|feature|dim|z)[ _.-]?)\d+")
COMPOUND_AGE = re.compile("(bone|brain|face|bio)age")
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
    lists: list[InputColumn] = field(default_factory=list)
    """Those with several numbers in a cell."""
    candidates: list[InputColumn] = field(default_factory=list)
    """The scores, groups, labels and the rest, in the table's order."""

    def take(self, columns: Iterable[InputColumn]) -> None:
        """Their role is settled, so they can have no other."""
        taken = set(columns)
        for role in fields(self):
            setattr(self, role.name, [c for c in getattr(self, role.name) if c not in taken])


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
        if column.holds_lists:
            roles.lists.append(column)
        elif not column.holds_objects:
            role = next((role for role, test in tests if test(column)), roles.rest)
            role.append(column)
            if any(role is each for each in (roles.scores, roles.groups, roles.labels, roles.rest)):
                roles.candidates.append(column)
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


def said(column: InputColumn) -> set[str]:
    return set(words(column.name))


def topic(name: str) -> list[str]:
    """The words that say what a label or a score is of: "effusion" in "score_effusion"."""
    return [word for word in words(name) if word not in SCORE_WORDS | LABEL_WORDS]


def is_decision(column: InputColumn) -> bool:
    """Whether a model's column holds 0 and 1 or yes and no, where others hold scores."""
    if len(column.texts) > 12:
        return False
    answers = [yes_or_no(text) for text in column.texts if text]
    return bool(answers) and None not in answers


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
        values[known & (called == 1)].min(initial=np.inf)
        >= values[known & (called == 0)].max(initial=-np.inf)
        for called in decisions
    ):
        return False
    in_words = any(SCORE_WORDS & said(column) for column in roles.rest)
    return bool(named or upper_half) if decisions or in_words else bool(named and upper_half)


def is_named_as_output(column: InputColumn) -> bool:
    return bool(said(column) & SCORE_WORDS)


def is_named_as_prediction(column: InputColumn) -> bool:
    """A predicted class or number, and not the probability of a prediction."""
    named = said(column)
    if is_named_as_group(column) and "estimated" in named:
        return False
    is_chance = named & (SCORE_WORDS - PREDICTION_WORDS - {"score"} | {"confidence"})
    return bool(named & (PREDICTION_WORDS | {"ai", "auto", "automatic", "est"})) and not is_chance


def holds_numbers(column: InputColumn, share: float = 0.8) -> bool:
    try:
        return bool(np.isfinite(column.measurements).mean() >= share)
    except InputError:
        return False


def is_named_as_group(column: InputColumn) -> bool:
    named = said(column)
    is_skin = "skin" in named and named & {"type", "dark", "light", "color", "colour"}
    return bool(named & GROUP_WORDS or is_skin) and not _is_predicted(column)


def is_age(column: InputColumn) -> bool:
    return any(word in AGE_WORDS or COMPOUND_AGE.fullmatch(word) for word in said(column))


def patient_pattern(column: InputColumn) -> str | None:
    """A pattern that finds a patient's id in every path of the column."""
    return next((p for p in PATIENT_IN_PATH if column.texts.str.contains(p).all()), None)


def may_be_patient(column: InputColumn) -> bool:
    """Whether the column is an id of some kind that several rows share."""
    named = {"id", "no", "nr", "number", "case", "study", "accession"} & said(column)
    return bool(named) and len(column.codes) / 200 < len(column.texts) < len(column.codes)


def may_be_group(column: InputColumn) -> bool:
    return 2 <= len(column.texts) <= 12 and not (BOOKKEEPING_WORDS | SCORE_WORDS) & said(column)


def may_be_score(column: InputColumn) -> bool:
    return holds_numbers(column, 0.1) and bool(np.nansum(np.nan_to_num(column.numbers) % 1) > 0)


def _holds_images(column: InputColumn) -> bool:
    cells = column.cells.iloc[:SAMPLE].astype(str).str.strip()
    return bool(cells.str.contains(FILE_NAME).mean() > 0.5)


def _holds_prose(column: InputColumn) -> bool:
    spaces = column.texts.iloc[:SAMPLE].str.count(" ").mean()
    fewest = 2 if TEXT_WORDS & said(column) else 8
    return bool(spaces >= fewest) and len(column.texts) > min(12, len(column.codes) // 2)


def _is_score(column: InputColumn) -> bool:
    named = said(column)
    if not named & (SCORE_WORDS | MAYBE_SCORE_WORDS) or named & GROUP_WORDS:
        return False
    if named & SCORE_WORDS and "correct" not in named and is_decision(column):
        return True
    if not (column.is_numeric or is_continuous(column)):
        return False
    if not holds_numbers(column, 0.1):
        return False
    in_unit = not ((column.numbers < 0) | (column.numbers > 1)).any()
    return bool(named & SCORE_WORDS) or (in_unit and len(column.texts) > 3)


def _is_group(column: InputColumn) -> bool:
    if len(column.texts) <= 4 and len({spelling(text) for text in column.texts} & SEXES) >= 2:
        return not _is_predicted(column)
    return is_named_as_group(column) and (len(column.texts) <= MOST_GROUPS or is_continuous(column))


def _is_predicted(column: InputColumn) -> bool:
    """A Fitzpatrick score and an estimated skin tone are groups; a predicted sex is not."""
    is_skin_tone = said(column) & {"ita", "tone", "fitzpatrick"}
    return bool(said(column) & SCORE_WORDS - {"score", "estimated" if is_skin_tone else "score"})


def _is_label(column: InputColumn) -> bool:
    named = said(column)
    if len(column.texts) > 12 or named & (BOOKKEEPING_WORDS | SCORE_WORDS):
        return False
    values = {spelling(text) for text in column.texts}
    if len(values) < 2:
        return False
    sure = values - UNCERTAIN
    if any(map(yes_or_no, sure)) and all(yes_or_no(value) is not None for value in sure):
        return True
    if named & LABEL_WORDS and (len(sure) == 2 or not topic(column.name)):
        return True
    return sure in ({"benign", "malignant"}, {"negative", "positive"})


def _repeats(column: InputColumn, other: InputColumn) -> bool:
    """Whether a column is another one in other words, or cut into bands."""
    if is_age(column) and is_age(other):
        return True
    pairs = joint_codes([column.codes, other.codes]).max() + 1
    shared = said(column) & said(other)
    return bool(shared) and bool(pairs == len(column.texts) == len(other.texts))
