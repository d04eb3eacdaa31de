"""The paper's table of KS tests: each pair of groups on each mode, and the disease contrast."""

from dataclasses import dataclass

import numpy as np

from fairtest.checks.embeddings.modes import EmbeddingModes
from fairtest.config.embedding import Contrast
from fairtest.core.errors import InputError
from fairtest.core.stored import Cell
from fairtest.data import Attribute, Dataset
from fairtest.stats.distributions import Distributions, Floats, distributions
from fairtest.stats.ks_tests import adjusted_together, p_by_patients, p_by_rows

# Groups times modes. The pairs grow with its square, as does the memory if groups share patients.
MOST_CURVES = 400


@dataclass(frozen=True, repr=False)
class KsTests:
    """One partition's tests, pairs x modes, before adjustment."""

    partition: Attribute
    groups: Distributions
    p_rows: Floats
    p_patients: Floats

    @property
    def present(self) -> list[str]:
        """The groups that have rows, in the order of `groups`."""
        return [self.partition.groups[code] for code in self.groups.codes]

    def names(self, pair: int) -> list[str]:
        codes = sorted(self.groups.codes[group] for group in self.groups.pairs[pair])
        return [self.partition.groups[code] for code in codes]


def ks_tests(modes: EmbeddingModes, dataset: Dataset, partition: Attribute) -> KsTests:
    count = modes.values.shape[1]
    if len(partition.groups) * count > MOST_CURVES:
        raise InputError(
            f"{partition.name!r} has {len(partition.groups)} groups, too many for {count} modes: "
            f"groups times modes may be at most {MOST_CURVES}. Merge some groups, or lower "
            "`modes` under [embedding_shift]."
        )

    def tested() -> KsTests:
        groups = distributions(modes.values, partition.codes, dataset.patients)
        by_rows = p_by_rows(groups)
        return KsTests(partition, groups, by_rows, p_by_patients(groups, by_rows))

    return dataset.remember((modes, "tests", partition.groups, partition.codes.tobytes()), tested)


def comparisons(family: list[KsTests], shown: int) -> list[dict[str, Cell]]:
    """The tests of the first `shown` partitions, with p-values adjusted over the whole family.

    The first is the attribute, and a second is the disease contrast.
    """
    p_rows = adjusted_together([tests.p_rows for tests in family])
    p_patients = adjusted_together([tests.p_patients for tests in family])
    rows: list[dict[str, Cell]] = []
    for at, tests in enumerate(family[:shown]):
        codes = np.sort(np.array(tests.groups.codes)[tests.groups.pairs])
        rows += [
            {
                "mode": mode + 1,
                "groups": tests.names(pair),
                "statistic": tests.groups.statistics[pair, mode],
                "p_rows": p_rows[at][pair, mode],
                "p_patients": p_patients[at][pair, mode],
                "contrast": at > 0,
            }
            for mode in range(tests.p_rows.shape[1])
            for pair in np.lexsort(codes.T[::-1]).tolist()
        ]
    return rows


def has_two_groups(partition: Attribute) -> bool:
    return len(np.unique(partition.codes[partition.codes >= 0])) > 1


def disease_contrasts(dataset: Dataset, configured: Contrast | None) -> list[Attribute]:
    """The configured one, or each binary label's negatives against its positives.

    One that has rows of one kind only is left out.
    """
    if configured:
        first, second = (dataset.matches(configured.column, value) for value in configured.between)
        if (first & second).any():
            raise InputError(
                f"The two values of the contrast on {configured.column!r} match the same rows. "
                "Give `between` two different values of that column."
            )
        names = tuple(str(value) or "blank" for value in configured.between)
        found = [Attribute(configured.column, names, np.select([first, second], [0, 1], -1))]
    else:
        found = [
            Attribute(label.name, (f"no {label.name}", label.name), label.truth.astype(np.intp))
            for label in map(dataset.label, dataset.labels)
            if label.kind == "binary"
        ]
    return list(filter(has_two_groups, found))
