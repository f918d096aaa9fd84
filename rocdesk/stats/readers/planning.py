"""Power and sample size of a crossed study of two modalities, from a pilot with the same case mix.

Hillis, Obuchowski and Berbaum, Acad Radiol 2011;18:129. For r readers and K cases, let q = K0 / K. Then
D = V + q (W + (r - 1) G) and E = V + q (W - G); the noncentrality is r effect² / (2 D), with
(r - 1) D² / E² degrees of freedom. Fixed readers drop V and use chi-square; fixed cases use E for D.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.inference import compute_critical_z
from rocdesk.stats.readers.covariance import CovarianceMethod
from rocdesk.stats.readers.design import classify_design
from rocdesk.stats.readers.errors import UnsupportedDesignError
from rocdesk.stats.readers.figures_of_merit import AUC, FigureOfMerit
from rocdesk.stats.readers.obuchowski import FixedFactor, fit_obuchowski_rockette
from rocdesk.stats.readers.study import Study

MIN_CASES = 4
MAX_CASES = 1_000_000
# Above these values the power is constant, and the noncentral F distribution is slow or fails.
_MAX_DF = 1e9
_MAX_NONCENTRALITY = 1e6


@dataclass(frozen=True)
class PilotVariances:
    """The pilot's estimates. `n_cases` is K0, the number of cases of both classes.

    `within_readers` is W = Var - Cov1, `between_readers` is G = max(Cov2 - Cov3, 0), and `interaction` is
    V = max(MS(TR) - W + G, 0). V = 0 assumes the same effect for all readers, which overestimates the power.
    """

    n_cases: int
    interaction: float
    within_readers: float
    between_readers: float


@dataclass(frozen=True)
class PowerResult:
    """`df2` is None if the test is chi-square."""

    power: float
    noncentrality: float
    df2: float | None


@dataclass(frozen=True)
class RequiredCases:
    """If no case count up to MAX_CASES reaches the target, `n_cases` is None and `power` is the maximum attainable."""

    n_readers: int
    n_cases: int | None
    power: float
    undefined: Literal["unreachable"] | None = None


def estimate_pilot_variances(
    study: Study, merit: FigureOfMerit = AUC, *, covariance: CovarianceMethod = "jackknife"
) -> PilotVariances:
    """Estimate V, W and G from a crossed `study`, which may have missing reads. All modalities are pooled."""
    if len(study.modalities) < 2:
        raise UnsupportedDesignError("one_modality")
    if classify_design(study).kind != "crossed":
        raise UnsupportedDesignError("needs_crossed")
    components = fit_obuchowski_rockette(study, merit, covariance=covariance).components
    interaction = max((components.ms_tr or 0.0) - components.within_readers + components.between_readers, 0.0)
    return PilotVariances(len(study.cases), interaction, components.within_readers, components.between_readers)


def compute_power(
    pilot: PilotVariances,
    effect: float,
    n_readers: int,
    n_cases: int,
    *,
    alpha: float = 0.05,
    fixed: FixedFactor = None,
) -> PowerResult:
    """Return the power of the two-sided test when the modalities' true means differ by `effect`."""
    powers, noncentrality, df2 = _compute_power_arrays(pilot, effect, n_readers, np.array([n_cases]), alpha, fixed)
    return PowerResult(float(powers[0]), float(noncentrality[0]), None if df2 is None else float(df2[0]))


def compute_power_curve(
    pilot: PilotVariances,
    effect: float,
    n_readers: int,
    case_counts: Ints,
    *,
    alpha: float = 0.05,
    fixed: FixedFactor = None,
) -> Floats:
    return _compute_power_arrays(pilot, effect, n_readers, case_counts, alpha, fixed)[0]


def compute_required_cases(
    pilot: PilotVariances,
    effect: float,
    reader_counts: Sequence[int],
    *,
    target_power: float = 0.8,
    alpha: float = 0.05,
    fixed: FixedFactor = None,
) -> tuple[RequiredCases, ...]:
    """Return, for each of `reader_counts`, the minimum number of cases that reaches `target_power`."""
    if not 0 < target_power < 1:
        raise ValueError(f"target_power must be between 0 and 1, got {target_power}")
    # More cases reduce the degrees of freedom, so the power is not monotonic and bisection could miss the target.
    grid = np.unique(np.rint(np.geomspace(MIN_CASES, MAX_CASES, 1200)).astype(np.intp))
    results = []
    for n_readers in reader_counts:
        checkpoint()
        powers = compute_power_curve(pilot, effect, n_readers, grid, alpha=alpha, fixed=fixed)
        if powers.max() < target_power:
            results.append(RequiredCases(n_readers, None, float(powers.max()), "unreachable"))
            continue
        index = int((powers >= target_power).argmax())
        case_counts = np.arange(grid[max(index - 1, 0)], grid[index] + 1)
        powers = compute_power_curve(pilot, effect, n_readers, case_counts, alpha=alpha, fixed=fixed)
        index = int((powers >= target_power).argmax())
        results.append(RequiredCases(n_readers, int(case_counts[index]), float(powers[index])))
    return tuple(results)


def _compute_power_arrays(
    pilot: PilotVariances, effect: float, r: int, case_counts: Ints, alpha: float, fixed: FixedFactor
) -> tuple[Floats, Floats, Floats | None]:
    """Return the power, the noncentrality and the denominator degrees of freedom for each of `case_counts`."""
    from scipy.special import fdtri, ncfdtr, ndtr

    if not (0 < alpha < 1 and abs(effect) <= 1 and np.all(case_counts > 0)):
        raise ValueError("alpha must be between 0 and 1, effect between -1 and 1, and case_counts positive")
    if r < (1 if fixed == "readers" else 2):
        raise UnsupportedDesignError("one_reader")
    q = pilot.n_cases / case_counts
    interaction = 0.0 if fixed == "readers" else pilot.interaction
    mean_square = interaction + q * (pilot.within_readers - pilot.between_readers)
    error = mean_square if fixed == "cases" else mean_square + q * r * pilot.between_readers
    if not (error > 0).all():
        raise UnsupportedDesignError("no_variance")
    noncentrality = r * effect**2 / (2 * error)
    if fixed == "readers":
        shift = np.sqrt(noncentrality)
        z = compute_critical_z(1 - alpha)
        return ndtr(shift - z) + ndtr(-shift - z), noncentrality, None
    df2 = (r - 1) / np.maximum((mean_square / error) ** 2, (r - 1) / _MAX_DF)
    beta = ncfdtr(1, df2, np.minimum(noncentrality, _MAX_NONCENTRALITY), fdtri(1, df2, 1 - alpha))
    # ncfdtr returns NaN where the type II error probability underflows.
    return 1 - np.where(np.isnan(beta) & (noncentrality > 100), 0, beta), noncentrality, df2
