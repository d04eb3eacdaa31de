"""Which rows belong to one patient."""

import re

import numpy as np
from numpy.typing import NDArray

from fairtest.core.notes import Fact, Note
from fairtest.data.groups import FILE_NAME, joint_codes
from fairtest.data.ids import Ids
from fairtest.data.items import Items, ViewItems
from fairtest.data.spelling import header_spelling
from fairtest.data.tables import InputTable

_PATIENT_HEADER = re.compile(
    r"(anon(ymi[sz]ed|ymous)?|hashed|pseudo|deid)?[-.]?"
    r"(patient|pat|pt|subject|subj|participant|person)[-.]?"
    r"(id|no|nr|num|number|code|key|g?u?uid|hash|idhash|pseudonym|identifier|mrn|name)"
    r"|patient|subject|participant|pid|mrn"
)
_ID_HEADER = re.compile(r"(?i)(.*[_ .-])?(u?ids?|index|idx|key|files?|filenames?|paths?|images?)")


def number_patients(
    table: InputTable, ids: Ids | None, items: Items | ViewItems | None
) -> tuple[NDArray[np.intp] | None, list[Note]]:
    """Per row a patient's number, in the order of the ids, or None; and notes for the report.

    Rows that name the same image are one patient, whatever their ids say.
    """
    has_repeats = items and items.are_images and len(items.keys) < len(table)
    if not (items and has_repeats):
        return (ids.codes if ids else None), []
    if ids is None:
        return items.codes, ["Rows that show the same image count as one patient."]
    if items.in_memory or joint_codes([items.codes, ids.codes]).max() == items.codes.max():
        return ids.codes, []
    patients = _linked(ids.codes, items.codes)
    fewer = len(ids.texts) - int(patients.max()) - 1
    return patients, [Fact("Ids that share an image count as one patient. Ids merged", fewer)]


def looks_like_patient(header: str) -> bool:
    names = header, header.rpartition(".")[2]  # of nested JSON: metadata.patient_id
    return any(_PATIENT_HEADER.fullmatch(header_spelling(name)) for name in names)


def looks_like_id(header: str) -> bool:
    return bool(_ID_HEADER.fullmatch(header)) or looks_like_patient(header)


def _linked(patients: NDArray[np.intp], images: NDArray[np.intp]) -> NDArray[np.intp]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = patients.max() + 1 + images
    size = int(nodes.max()) + 1
    links = coo_array((np.ones(len(nodes)), (patients, nodes)), shape=(size, size))
    components = connected_components(links, directed=False)[1]
    return np.unique(components[patients], return_inverse=True)[1]


def evident_patients(table: InputTable, *, has_images: bool, repeats: bool) -> str | None:
    """A column of patients, or else of image files, that the config does not name.

    With `repeats`, only one that several rows share: ignoring it would narrow the intervals.
    """
    names = [name for name in table.names if name not in table.repeated]
    found = [name for name in names if looks_like_patient(name)]
    if not has_images:
        found += [name for name in names if re.search(FILE_NAME, str(table.frame[name].iloc[0]))]
    for column in map(table.column, found):
        counts = np.zeros(0) if column.holds_objects else column.counts[column.texts != ""]
        if counts.max(initial=0) > 1 or (not repeats and counts.sum() == len(table)):
            return column.name
    return None
