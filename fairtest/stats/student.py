"""The one quantile of Student's t that the score checks need.

Importing scipy.special for it took a twentieth of a whole audit. Other checks import it where they
call it, for the same reason.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.typing import NDArray

# Chebyshev.interpolate(lambda x: np.log(scipy.special.stdtrit(1 / x, 0.975)), 23, [0, 1]).coef
_LOG_T = (
    1.5338741831655645, 0.9401080094822619, 0.0741487520323929, -0.0057194750813851,
    -0.0005049495306885, 0.0001982094781420, -0.0000104445754133, -0.0000046933000243,
    0.0000007679067022, 0.0000001235015629, -0.0000000473209025, -0.0000000035893569,
    0.0000000051591367, -0.0000000014413967, 0.0000000001537473, 0.0000000000436331,
    -0.0000000000348255, 0.0000000000158536, -0.0000000000058473, 0.0000000000016577,
    -0.0000000000002502, -0.0000000000000855, 0.0000000000000893, -0.0000000000000475,
)  # fmt: skip


def t_975(freedom: NDArray[np.float64]) -> NDArray[np.float64]:
    """The 97.5% quantile for 1 or more degrees of freedom. It is SciPy's to 12 digits."""
    return np.asarray(np.exp(chebval(2 / freedom - 1, _LOG_T)))
