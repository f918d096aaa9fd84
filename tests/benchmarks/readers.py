"""CPU time of reader studies against MRMCaov and RJafroc, whose overall P values must agree with ROCDesk's."""

from functools import partial

import numpy as np

import rocdesk
from rocdesk.stats.readers.binormal_merit import BinormalAuc
from rocdesk.stats.readers.obuchowski import fit_obuchowski_rockette
from tests.benchmarks.timing import (
    format_comparison,
    format_measurement,
    has_r_package,
    measure_cpu_time,
    measure_peak_megabytes,
    measure_r_cpu_time,
)
from tests.support.reader_simulation import simulate_roe_metz

R_SETUP_CODE = """
reads <- setNames(as.data.frame(input), c("reader", "modality", "case", "truth", "rating"))
get_ratings <- function(class) {
  with(reads[reads$truth == class, ], unname(tapply(rating, list(modality, reader, case), c)))
}
negative_ratings <- get_ratings(0)
positive_ratings <- get_ratings(1)
"""
MRMCAOV_TEMPLATE = "summary(mrmc({}_auc(truth, rating), modality, reader, case, data = reads))$test_equality$`p-value`"
RJAFROC_CODE = (
    "St(Df2RJafrocDataset(negative_ratings, positive_ratings), FOM = 'Wilcoxon', method = 'OR',"
    " analysisOption = 'RRRC')$RRRC$FTests$p[1]"
)


def compute_empirical_p_value(frame):
    return rocdesk.reader_study(frame).p_value


def compute_binormal_p_value(reads):
    return fit_obuchowski_rockette(reads.to_study(), BinormalAuc()).overall_test.p_value


def run_benchmark(name, reads, compute_p_value, r_code_by_package, *, target_speedup, tolerance):
    seconds, p_value = measure_cpu_time(compute_p_value)
    seconds_by_peer = {}
    for package in filter(has_r_package, r_code_by_package):
        columns = reads.to_frame().to_numpy().T
        peer_seconds, peer_p_value = measure_r_cpu_time(package, columns, R_SETUP_CODE, r_code_by_package[package])
        np.testing.assert_allclose(p_value, peer_p_value, atol=tolerance, err_msg=f"{name}: {package} disagrees")
        seconds_by_peer[package] = peer_seconds
    time_cells = format_comparison(seconds, seconds_by_peer, target_speedup)
    print(f"| {name} | {time_cells} | {format_measurement(measure_peak_megabytes(compute_p_value))} |", flush=True)


def run_benchmarks(arguments, score_kind):
    print("| Work | ms | Fastest peer, ms | Ratio | Target | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    for n_readers, n_cases, target_speedup in ((5, 114, 10), (20, 1000, 1000)):
        n_positive = n_cases * 2 // 5
        reads = simulate_roe_metz(n_readers, n_positive, n_cases - n_positive, seed=arguments.seed).round_ratings(1.2)
        run_benchmark(
            f"Jackknife, {n_readers} readers, {n_cases:,} cases",
            reads,
            partial(compute_empirical_p_value, reads.to_frame()),
            {"MRMCaov": MRMCAOV_TEMPLATE.format("empirical"), "RJafroc": RJAFROC_CODE},
            target_speedup=target_speedup,
            tolerance=1e-8,
        )
    reads = simulate_roe_metz(5, 45, 69, seed=arguments.seed).round_ratings(1)
    run_benchmark(
        "Binormal jackknife, 5 readers, 114 cases",
        reads,
        partial(compute_binormal_p_value, reads),
        {"MRMCaov": MRMCAOV_TEMPLATE.format("binormal")},
        target_speedup=3,
        tolerance=1e-3,
    )
