"""CPU time of the statistics, from arrays to result, against pauc, pROC and fbroc, whose results must agree.

A peer's bootstrap is timed on fewer replicates and scaled to 2,000.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

import rocdesk
from rocdesk.stats.bootstrap import DEFAULT_REPLICATES
from rocdesk.stats.cutoffs.criteria import Youden
from rocdesk.stats.cutoffs.stability import compute_cutoff_stability
from rocdesk.stats.roc.band import compute_confidence_band
from rocdesk.stats.roc.curve import rank_scores, rank_scores_lazily
from rocdesk.stats.roc.delong import PairedAucs
from rocdesk.stats.roc.partial_auc import AxisRange, bootstrap_paired_partial_aucs, estimate_partial_auc_difference
from tests.benchmarks.inputs import simulate_arrays
from tests.benchmarks.timing import (
    format_comparison,
    format_measurement,
    has_r_package,
    measure_cpu_time,
    measure_peak_megabytes,
    measure_r_cpu_time,
)

try:
    import pauc
except ImportError:
    pauc = None

SPECIFICITY_GRID = np.linspace(0, 1, 101)

R_SETUP_TEMPLATE = """
truth <- input[, 1] == 1
scores <- lapply(2:ncol(input), function(column) input[, column])
build_curve <- function(i, ...) pROC::roc(truth, scores[[i]], levels = c(FALSE, TRUE), direction = "<", ...)
options(pROCProgress = list(name = "none"))
replicates <- {replicates}
"""


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """All implementations return the same values. If `is_bootstrap`, these are the bounds of an interval."""

    name: str
    # The required speed-up over the fastest peer, by row count.
    target_speedups: dict[int, float]
    rocdesk_function: Callable[..., Sequence[float]]
    r_code_by_package: dict[str, str]
    pauc_function: Callable[..., Sequence[float]] | None = None
    predictor_count: int = 1
    is_bootstrap: bool = False
    # Overrides --kinds.
    score_kind: str | None = None


def get_ci_bounds(result):
    return result.ci_low, result.ci_high


def compute_pairwise_statistics(truth, *score_arrays):
    paired_aucs = PairedAucs([rank_scores(truth, scores) for scores in score_arrays])
    index_pairs = combinations(range(len(score_arrays)), 2)
    return [abs(paired_aucs.estimate_difference(*pair, 0.95).statistic) for pair in index_pairs]


def compute_partial_difference_bounds(truth, *score_arrays):
    rankings = [rank_scores(truth, scores) for scores in score_arrays]
    axis_range = AxisRange("specificity", 0.8, 1)
    first_areas, second_areas = bootstrap_paired_partial_aucs(rankings, axis_range)
    return get_ci_bounds(estimate_partial_auc_difference(*rankings, axis_range, first_areas - second_areas, 0.95))


def compute_band_bounds(truth, scores):
    """Compute the whole confidence band, and return its bounds at a specificity of 0.8."""
    band = compute_confidence_band(rank_scores_lazily(truth, scores), SPECIFICITY_GRID)
    return band.low[80], band.high[80]


def compute_youden_bounds(truth, scores):
    ranking = rank_scores_lazily(truth, scores)
    stability = compute_cutoff_stability(ranking, Youden())
    # With ratings, every resample may select the same cut-off, which leaves the interval undefined.
    points = stability.points[[0, 0]] if stability.undefined else [stability.low_point, stability.high_point]
    return ranking.curve.cutoffs[np.subtract(points, 1)]


def compute_pauc_auc_bounds(truth, scores):
    return [min(bound, 1) for bound in pauc.ci_auc(pauc.ROC(truth, scores, direction="<"))]


def compute_pauc_pairwise_statistics(truth, *score_arrays):
    curves = [pauc.ROC(truth, scores, direction="<") for scores in score_arrays]
    return [abs(pauc.compare(*pair).stat) for pair in combinations(curves, 2)]


PAIRWISE_R_CODE = {
    "pROC": "curves <- lapply(seq_along(scores), build_curve);"
    "combn(length(scores), 2, function(i) abs(roc.test(curves[[i[1]]], curves[[i[2]]])$statistic))"
}
BOOTSTRAP_AUC_R_CODE = {
    "pROC": "ci.auc(build_curve(1), method = 'bootstrap', boot.n = replicates)[c(1, 3)]",
    "fbroc": "perf(boot.roc(scores[[1]], truth, n.boot = replicates), 'auc')$CI.Performance",
}
PROC_RANGE = "partial.auc = c(1, 0.8)"
BENCHMARKS = [
    Benchmark(
        name="AUC with DeLong interval",
        target_speedups={200: 1, 10_000: 3, 1_000_000: 4},
        rocdesk_function=lambda *arrays: get_ci_bounds(rocdesk.auc(*arrays, ci="wald")),
        r_code_by_package={"pROC": "ci.auc(build_curve(1))[c(1, 3)]"},
        pauc_function=compute_pauc_auc_bounds,
    ),
    Benchmark(
        name="Paired DeLong",
        target_speedups={200: 1, 10_000: 5, 1_000_000: 5},
        rocdesk_function=lambda *arrays: [abs(rocdesk.compare(*arrays).statistic)],
        r_code_by_package=PAIRWISE_R_CODE,
        pauc_function=compute_pauc_pairwise_statistics,
        predictor_count=2,
    ),
    Benchmark(
        name="All pairs of 10 tests",
        target_speedups={200: 1, 10_000: 30},
        rocdesk_function=compute_pairwise_statistics,
        r_code_by_package=PAIRWISE_R_CODE,
        pauc_function=compute_pauc_pairwise_statistics,
        predictor_count=10,
    ),
    Benchmark(
        name="Resampled AUC",
        target_speedups={200: 1, 10_000: 2, 100_000: 3},
        rocdesk_function=lambda *arrays: get_ci_bounds(rocdesk.auc(*arrays, ci="bootstrap")),
        r_code_by_package=BOOTSTRAP_AUC_R_CODE,
        is_bootstrap=True,
    ),
    Benchmark(
        name="Resampled AUC of ratings",
        target_speedups={100_000: 100},
        rocdesk_function=lambda *arrays: get_ci_bounds(rocdesk.auc(*arrays, ci="bootstrap")),
        r_code_by_package=BOOTSTRAP_AUC_R_CODE,
        is_bootstrap=True,
        score_kind="five-point",
    ),
    Benchmark(
        name="Resampled partial AUC",
        target_speedups={200: 1, 10_000: 4, 100_000: 8},
        rocdesk_function=lambda *arrays: get_ci_bounds(rocdesk.partial_auc(*arrays, specificity=(0.8, 1))),
        r_code_by_package={
            "pROC": f"ci.auc(build_curve(1, {PROC_RANGE}), method = 'bootstrap', boot.n = replicates)[c(1, 3)]",
            "fbroc": "perf(boot.roc(scores[[1]], truth, n.boot = replicates), 'partial.auc', fpr = c(0, 0.2),"
            " correct.partial.auc = FALSE)$CI.Performance",
        },
        is_bootstrap=True,
    ),
    Benchmark(
        name="Paired partial AUCs",
        target_speedups={200: 1, 100_000: 4},
        rocdesk_function=compute_partial_difference_bounds,
        r_code_by_package={
            "pROC": f"test <- roc.test(build_curve(1, {PROC_RANGE}), build_curve(2, {PROC_RANGE}),"
            " boot.n = replicates); difference <- -diff(test$estimate);"
            "difference + c(-1.96, 1.96) * difference / test$statistic",
            "fbroc": "perf(boot.paired.roc(scores[[1]], scores[[2]], truth, n.boot = replicates), 'partial.auc',"
            " fpr = c(0, 0.2), correct.partial.auc = FALSE)$CI.Performance.Difference",
        },
        predictor_count=2,
        is_bootstrap=True,
    ),
    Benchmark(
        name="Confidence band",
        target_speedups={200: 1, 100_000: 10},
        rocdesk_function=compute_band_bounds,
        r_code_by_package={
            "pROC": "ci.se(build_curve(1), specificities = 0:100 / 100, boot.n = replicates)[81, c(1, 3)]",
            "fbroc": "unlist(conf(boot.roc(scores[[1]], truth, n.boot = replicates), steps = 100)[81, 3:4])",
        },
        is_bootstrap=True,
    ),
    Benchmark(
        name="Interval of the Youden cut-off",
        target_speedups={200: 1, 10_000: 100},
        rocdesk_function=compute_youden_bounds,
        r_code_by_package={
            "pROC": "ci.coords(build_curve(1), 'best', ret = 'threshold', best.policy = 'random',"
            " boot.n = replicates)$threshold[c(1, 3)]"
        },
        is_bootstrap=True,
    ),
]


def measure_peers(benchmark, arrays):
    """Return the CPU seconds and the result of each installed peer, by name."""
    row_count = len(arrays[0])
    packages = list(filter(has_r_package, benchmark.r_code_by_package))
    # pROC's bootstrap is 50 times slower than fbroc's, so on large inputs it runs only if fbroc doesn't.
    if row_count > 10_000 and "fbroc" in packages:
        packages = [package for package in packages if package != "pROC"]
    measurements = {}
    for package in packages:
        min_replicates = 500 if package == "fbroc" else 100
        replicates = int(np.clip(3_000_000 // row_count, min_replicates, DEFAULT_REPLICATES))
        setup_code = R_SETUP_TEMPLATE.format(replicates=replicates)
        seconds, result = measure_r_cpu_time(package, arrays, setup_code, benchmark.r_code_by_package[package])
        if benchmark.is_bootstrap:
            seconds *= DEFAULT_REPLICATES / replicates
        measurements[package] = (seconds, result)
    if pauc and benchmark.pauc_function:
        measurements["pauc"] = measure_cpu_time(partial(benchmark.pauc_function, *arrays))
    return measurements


def check_agreement(benchmark, score_kind, result, peer_name, peer_result):
    # A bound from 100 replicates has a standard error of about 7% of the interval's width.
    tolerance = 0.25 * (result[1] - result[0]) if benchmark.is_bootstrap else 1e-8
    if score_kind == "continuous" or not benchmark.is_bootstrap:
        message = f"{benchmark.name}: {peer_name} disagrees"
        np.testing.assert_allclose(result, peer_result, atol=tolerance, err_msg=message)
    elif not np.allclose(result, peer_result, rtol=0, atol=tolerance):
        # With ties, fbroc uses a step function where ROCDesk interpolates, and pROC's cut-offs lie between scores.
        print(f"{peer_name} differs in the next row: {np.round(peer_result, 4)} against {np.round(result, 4)}")


def run_benchmark(benchmark, row_count, seed, score_kind):
    def simulate_input(row_count):
        rng = np.random.default_rng([seed, row_count])
        return simulate_arrays(row_count, benchmark.predictor_count, rng, score_kind)

    arrays = simulate_input(row_count)
    compute_result = partial(benchmark.rocdesk_function, *arrays)
    seconds, result = measure_cpu_time(compute_result)
    seconds_by_peer = {}
    for peer_name, (peer_seconds, peer_result) in measure_peers(benchmark, arrays).items():
        check_agreement(benchmark, score_kind, result, peer_name, peer_result)
        seconds_by_peer[peer_name] = peer_seconds
    megabytes = measure_peak_megabytes(compute_result)
    growth_cell = ""
    if row_count >= 10_000:
        compute_baseline = partial(benchmark.rocdesk_function, *simulate_input(row_count // 10))
        baseline_seconds, _ = measure_cpu_time(compute_baseline)
        memory_growth = megabytes / measure_peak_megabytes(compute_baseline)
        growth_cell = f"{format_measurement(seconds / baseline_seconds)}, {format_measurement(memory_growth)}"
    time_cells = format_comparison(seconds, seconds_by_peer, benchmark.target_speedups[row_count])
    memory_cell = format_measurement(megabytes)
    print(f"| {benchmark.name} | {row_count:,} | {time_cells} | {memory_cell} | {growth_cell} |", flush=True)


def run_benchmarks(arguments, score_kind):
    if not pauc:
        print("pauc is not installed, so it is skipped.")
    print("| Work | Patients | ms | Fastest peer, ms | Ratio | Target | Peak MB | Growth of time, memory |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for benchmark in BENCHMARKS:
        if arguments.only.lower() in benchmark.name.lower():
            for row_count in benchmark.target_speedups:
                run_benchmark(benchmark, row_count, arguments.seed, benchmark.score_kind or score_kind)
