"""The paper's claims, each as numeric checks. `verdicts.py` evaluates them.

The checks in `FIRST_CLAIMS` were fixed before the recorded fits were looked at. Do not edit one to change a verdict.
One that misstates the paper is replaced in `REVISIONS`, and the book shows the verdict under both.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from book.support.analysis.resampling import Bootstrap

GRIFFITHS, CAO, CONFUSION = "griffiths2004", "cao2009", "confusion"
MAX_LOW_K = 25  # "low k" is 10 to 25
HALF_STEP = 2.5  # of the grid of candidates: a smaller bias rounds to none


class Check(NamedTuple):
    text: str
    measure: Callable[[Bootstrap], np.ndarray]
    relation: str  # one of <, <=, >, >=
    threshold: float


class Claim(NamedTuple):
    number: int
    text: str
    checks: list[Check]


class Revision(NamedTuple):
    reason: str
    checks: list[Check]  # replace all the claim's first checks
    is_adopted: bool = True  # If not, the first checks decide the verdict, and these are only shown.


def _build_arun_check(prior: float) -> Check:
    return Check(
        f"Prior {prior}: the smallest ratio of mean pick to true k",
        lambda sample: sample.filter_settings(prior).compute_pick_ratios("arun2010").min(axis=-1),
        ">=",
        1.5,
    )


def _measure_deveaud_underestimates(sample: Bootstrap) -> np.ndarray:
    subsets = sample.filter_settings(0.05, low=MAX_LOW_K + 1), sample.filter_settings(0.1), sample.filter_settings(0.2)
    return (np.concatenate([subset.compute_pick_ratios("deveaud2014") for subset in subsets], axis=-1) <= 2 / 3).mean(
        axis=-1
    )


def _build_exact_check(metric: str, low: int, high: int) -> Check:
    return Check(
        f"Share of exact picks, k = {low} to {high}",
        lambda sample: sample.filter_settings(0.05, low, high).compute_exact_share(metric),
        ">=",
        0.8,
    )


def _build_mean_pick_check(metric: str, low: int, high: int) -> Check:
    def measure(sample: Bootstrap) -> np.ndarray:
        subset = sample.filter_settings(0.05, low, high)
        return np.asarray((np.abs(subset.compute_mean_picks(metric) - subset.true_ks) <= HALF_STEP).mean(axis=-1))

    return Check(f"Share of the true k from {low} to {high} whose mean pick is within {HALF_STEP}", measure, ">=", 0.8)


def _build_relative_error_check(metric: str, high: int) -> Check:
    return Check(
        f"Mean error as a share of the true k, for k above {high}",
        lambda sample: sample.filter_settings(0.05, low=high + 1).compute_relative_errors(metric).mean(axis=-1),
        "<=",
        0.15,
    )


def _build_bias_check(
    name: str, metric: str, prior: float, low: int, high: int, relation: str, threshold: float
) -> Check:
    text = f"{name}: bias for k = {low} to {high}"
    return Check(
        text, lambda sample: sample.filter_settings(prior, low, high).compute_bias(metric), relation, threshold
    )


def _subtract_min_of_others(measure: Callable[[str], np.ndarray], metric: str) -> np.ndarray:
    """Return `measure` for `metric`, minus its minimum over the other two metrics."""
    return np.asarray(
        measure(metric) - np.minimum(*(measure(other) for other in (GRIFFITHS, CAO, CONFUSION) if other != metric))
    )


def _measure_kink_share(sample: Bootstrap) -> np.ndarray:
    subset = sample.filter_settings(0.05)
    kink_ks = subset.candidates[1:-1][np.diff(subset.compute_mean_curves(CONFUSION), 2).argmin(axis=-1)]
    return np.asarray((kink_ks == subset.true_ks).mean(axis=-1))


def _measure_late_peaks(sample: Bootstrap) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of low-k curves that peak after the true k, and the peaks' distance from the older picks."""
    subset = sample.filter_settings(0.05, high=20)
    offsets = subset.candidates - subset.true_ks[:, None]
    peak_ks = subset.candidates[np.where(offsets >= 0, subset.compute_mean_curves(CONFUSION), -np.inf).argmax(axis=-1)]
    has_late_peak = (peak_ks > subset.true_ks + 5) & (peak_ks < subset.candidates[-1])
    return has_late_peak.mean(axis=-1), np.abs(
        peak_ks - (subset.compute_mean_picks(GRIFFITHS) + subset.compute_mean_picks(CAO)) / 2
    ).mean(axis=-1)


def _measure_unevenness(sample: Bootstrap) -> np.ndarray:
    return _subtract_min_of_others(
        lambda metric: sample.filter_settings(0.1, low=61).compute_pick_differences(metric).std(axis=-1, ddof=1),
        CONFUSION,
    )


def _count_lost_good_ks(sample: Bootstrap, metric: str) -> np.ndarray:
    return np.asarray(
        sample.filter_settings(0.1).count_good_ks(metric) - sample.filter_settings(0.2).count_good_ks(metric)
    )


def _build_dip_check(name: str, metric: str) -> Check:
    return Check(
        f"{name}: the largest fall in mean pick between neighbouring true k, from 25 to 40",
        lambda sample: (-sample.filter_settings(0.2, 25, 40).compute_pick_differences(metric)).max(axis=-1),
        ">",
        0,
    )


def _build_spread_check(name: str, metric: str) -> Check:
    def measure(sample: Bootstrap) -> np.ndarray:
        stds, is_good = sample.filter_settings().compute_pick_stds(metric), sample.filter_settings().is_good(metric)
        return np.asarray(np.mean(stds, axis=-1, where=~is_good) - np.mean(stds, axis=-1, where=is_good))

    return Check(
        f"{name}: standard deviation of picks at true k that are not good, minus that at good ones", measure, ">", 0
    )


def _build_plateau_check(name: str, metric: str, tolerance: float) -> Check:
    return Check(
        f"{name}: distance from 30 of the mean pick, k = 80 to 100",
        lambda sample: np.abs(sample.filter_settings(0.2, low=80).compute_mean_picks(metric).mean(axis=-1) - 30),
        "<=",
        tolerance,
    )


def _build_pick_difference_check(prior: float, relation: str) -> Check:
    text = f"Prior {prior}: Cao's mean pick minus Griffiths'"
    return Check(
        text,
        lambda sample: (
            sample.filter_settings(prior).compute_bias(CAO) - sample.filter_settings(prior).compute_bias(GRIFFITHS)
        ),
        relation,
        0,
    )


def _build_low_k_check(name: str, metric: str) -> Check:
    return Check(
        f"Low k: Confusion's mean error minus {name}",
        lambda sample: (
            sample.filter_settings(high=MAX_LOW_K).compute_error(CONFUSION)
            - sample.filter_settings(high=MAX_LOW_K).compute_error(metric)
        ),
        "<",
        0,
    )


def _measure_high_k_error_ratio(sample: Bootstrap) -> np.ndarray:
    subset = sample.filter_settings(low=MAX_LOW_K + 1)
    return np.asarray(
        2 * subset.compute_error(CONFUSION) / (subset.compute_error(GRIFFITHS) + subset.compute_error(CAO))
    )


LABELLED_METRICS = (("Griffiths", GRIFFITHS), ("Cao", CAO), ("Confusion", CONFUSION))
_LARGE_TOPIC_CHECK = Check(
    "The largest topic's size divided by the average one's, in fits of 60 topics where true k is above 60",
    lambda sample: sample.resample_measurement("largest_over_average"),
    ">=",
    3,
)

FIRST_CLAIMS = [
    Claim(
        1,
        "Arun's metric grossly overshoots at every k.",
        [_build_arun_check(0.05), _build_arun_check(0.1), _build_arun_check(0.2)],
    ),
    Claim(
        2,
        "Deveaud's metric grossly undershoots, except at low k with prior 0.05.",
        [
            Check(
                "Outside that exception: share of settings whose mean pick is at most 2/3 of the true k",
                _measure_deveaud_underestimates,
                ">=",
                0.9,
            ),
            Check(
                "Prior 0.05, low k: mean error",
                lambda sample: sample.filter_settings(0.05, high=MAX_LOW_K).compute_error("deveaud2014"),
                "<=",
                HALF_STEP,
            ),
        ],
    ),
    Claim(
        3,
        "At prior 0.05, Griffiths is exact for k = 35 to 75, and fair above.",
        [_build_exact_check(GRIFFITHS, 35, 75), _build_relative_error_check(GRIFFITHS, 75)],
    ),
    Claim(
        4,
        "At prior 0.05, Cao is exact for k = 25 to 60, and fair above.",
        [_build_exact_check(CAO, 25, 60), _build_relative_error_check(CAO, 60)],
    ),
    Claim(
        5,
        "At prior 0.05, both overshoot below those ranges, and Griffiths does so more.",
        [
            _build_bias_check("Griffiths", GRIFFITHS, 0.05, 10, 30, ">", HALF_STEP),
            _build_bias_check("Cao", CAO, 0.05, 10, 20, ">", HALF_STEP),
            Check(
                "Griffiths' mean pick minus Cao's, k = 10 to 20",
                lambda sample: (
                    sample.filter_settings(0.05, high=20).compute_bias(GRIFFITHS)
                    - sample.filter_settings(0.05, high=20).compute_bias(CAO)
                ),
                ">",
                0,
            ),
        ],
    ),
    Claim(
        6,
        "At prior 0.05, Confusion overshoots much less at low k, and is good throughout.",
        [
            Check(
                "Low k: Confusion's bias, minus half the bias of Griffiths or Cao (whichever is lower)",
                lambda sample: (
                    (subset := sample.filter_settings(0.05, high=MAX_LOW_K)).compute_bias(CONFUSION)
                    - np.minimum(subset.compute_bias(GRIFFITHS), subset.compute_bias(CAO)) / 2
                ),
                "<=",
                0,
            ),
            Check(
                "Confusion's mean error as a share of the true k, where that is worst",
                lambda sample: sample.filter_settings(0.05).compute_relative_errors(CONFUSION).max(axis=-1),
                "<=",
                0.15,
            ),
        ],
    ),
    Claim(
        7,
        "At prior 0.05, all three begin to undershoot past k = 80, and Cao does so most.",
        [
            *(_build_bias_check(name, metric, 0.05, 85, 100, "<", 0) for name, metric in LABELLED_METRICS),
            Check(
                "Cao's bias, minus that of Griffiths or Confusion (whichever is lower)",
                lambda sample: _subtract_min_of_others(sample.filter_settings(0.05, low=85).compute_bias, CAO),
                "<",
                0,
            ),
        ],
    ),
    Claim(
        8,
        "At prior 0.05, Confusion's curve has a kink at the true k.",
        [Check("Share of mean curves whose sharpest downward bend is at the true k", _measure_kink_share, ">=", 0.8)],
    ),
    Claim(
        9,
        "At prior 0.05 and k = 10, 15 and 20, a bump follows the kink, about where Griffiths and Cao overshoot.",
        [
            Check(
                "Share of mean curves that peak 10 or more topics past the true k, and before the last candidate",
                lambda sample: _measure_late_peaks(sample)[0],
                ">=",
                1,
            ),
            Check(
                "Mean distance from that peak to the mean of Griffiths' and Cao's picks",
                lambda sample: _measure_late_peaks(sample)[1],
                "<=",
                15,
            ),
        ],
    ),
    Claim(
        10,
        "At prior 0.1, Confusion is best at low k, and falls short at high k as the others do.",
        [
            Check(
                "Low k: Confusion's mean error, minus that of Griffiths or Cao (whichever is lower)",
                lambda sample: _subtract_min_of_others(
                    sample.filter_settings(0.1, high=MAX_LOW_K).compute_error, CONFUSION
                ),
                "<",
                0,
            ),
            *(_build_bias_check(name, metric, 0.1, 85, 100, "<", -HALF_STEP) for name, metric in LABELLED_METRICS),
        ],
    ),
    Claim(
        11,
        "At prior 0.1, Griffiths' good range reaches higher than Confusion's but is narrower. Cao's is similar.",
        [
            Check(
                "Griffiths' highest good k minus Confusion's",
                lambda sample: (
                    sample.filter_settings(0.1).find_max_good_k(GRIFFITHS)
                    - sample.filter_settings(0.1).find_max_good_k(CONFUSION)
                ),
                ">",
                0,
            ),
            Check(
                "Griffiths' number of good k minus Confusion's",
                lambda sample: (
                    sample.filter_settings(0.1).count_good_ks(GRIFFITHS)
                    - sample.filter_settings(0.1).count_good_ks(CONFUSION)
                ),
                "<",
                0,
            ),
            Check(
                "The gap between Cao's number of good k and Griffiths'",
                lambda sample: np.abs(
                    sample.filter_settings(0.1).count_good_ks(CAO)
                    - sample.filter_settings(0.1).count_good_ks(GRIFFITHS)
                ),
                "<=",
                3,
            ),
        ],
    ),
    Claim(
        12,
        "At prior 0.1 and past k = 60, Confusion's mean picks are more evenly spaced than the others'.",
        [
            Check(
                "Standard deviation of the gaps between Confusion's neighbouring mean picks, "
                "minus that of Griffiths or Cao (whichever is lower)",
                _measure_unevenness,
                "<",
                0,
            )
        ],
    ),
    Claim(
        13,
        "At prior 0.2 all three break down, and Griffiths' good range shrinks more than Cao's.",
        [
            Check(
                "The largest share of good k among the three",
                lambda sample: np.max(
                    [sample.filter_settings(0.2).is_good(metric).mean(axis=-1) for _, metric in LABELLED_METRICS],
                    axis=0,
                ),
                "<=",
                0.5,
            ),
            Check(
                "Good k lost from prior 0.1 to 0.2: Griffiths' minus Cao's",
                lambda sample: _count_lost_good_ks(sample, GRIFFITHS) - _count_lost_good_ks(sample, CAO),
                ">",
                0,
            ),
        ],
    ),
    Claim(
        14,
        "At prior 0.2, Confusion undershoots as Griffiths does, and the picks of both dip near k = 30 to 35.",
        [
            _build_bias_check("Confusion", CONFUSION, 0.2, 40, 100, "<", -HALF_STEP),
            Check(
                "Mean gap between the two metrics' mean picks, k = 40 to 100",
                lambda sample: np.abs(
                    sample.filter_settings(0.2, low=40).compute_mean_picks(CONFUSION)
                    - sample.filter_settings(0.2, low=40).compute_mean_picks(GRIFFITHS)
                ).mean(axis=-1),
                "<=",
                10,
            ),
            _build_dip_check("Griffiths", GRIFFITHS),
            _build_dip_check("Confusion", CONFUSION),
        ],
    ),
    Claim(
        15,
        "Griffiths varies least between replicates. The other two vary more outside their good ranges.",
        [
            Check(
                "Standard deviation of Griffiths' picks, minus that of Cao or Confusion (whichever is lower)",
                lambda sample: _subtract_min_of_others(
                    lambda metric: sample.filter_settings().compute_pick_stds(metric).mean(axis=-1), GRIFFITHS
                ),
                "<",
                0,
            ),
            _build_spread_check("Cao", CAO),
            _build_spread_check("Confusion", CONFUSION),
        ],
    ),
    Claim(
        16,
        "At prior 0.2, picks level off at 25 to 35 as k nears 100.",
        [_build_plateau_check(*labelled_metric, tolerance=5) for labelled_metric in LABELLED_METRICS],
    ),
    Claim(
        17,
        "Cao picks higher than Griffiths at prior 0.1, and lower at prior 0.2.",
        [_build_pick_difference_check(0.1, ">"), _build_pick_difference_check(0.2, "<")],
    ),
    Claim(
        18,
        "The confusion matrix is heavy on its diagonal, and is not symmetric.",
        [
            Check(
                "Mean diagonal entry, divided by the mean of the other entries",
                lambda sample: sample.resample_measurement("diagonal_weight"),
                ">=",
                2,
            ),
            Check(
                "Norm of the difference between the matrix and its transpose, divided by the matrix's norm",
                lambda sample: sample.resample_measurement("asymmetry"),
                ">=",
                0.1,
            ),
        ],
    ),
    Claim(
        19,
        "At prior 0.1 such a corpus cannot support more than 60 topics, and extra ones chain into one large topic.",
        [
            Check(
                "Griffiths' mean pick, with a burn-in, when true k is 70 or more and the fit has the true priors",
                lambda sample: sample.resample_measurement("pick_with_true_priors"),
                "<=",
                65,
            ),
            _LARGE_TOPIC_CHECK,
        ],
    ),
    Claim(
        20,
        "Confusion beats Griffiths and Cao at low k, and is comparable elsewhere.",
        [
            _build_low_k_check("Griffiths'", GRIFFITHS),
            _build_low_k_check("Cao's", CAO),
            Check(
                "Other k: Confusion's mean error, divided by the average of Griffiths' and Cao's",
                _measure_high_k_error_ratio,
                "<=",
                1.25,
            ),
        ],
    ),
]

REVISIONS = {
    3: Revision(
        "The paper's figure shows mean picks, and our check counts single ones. The other check asks that the mean "
        'be within half a step. But the paper says "exactly", and that check passes when half the picks are wrong.',
        [_build_mean_pick_check(GRIFFITHS, 35, 75), _build_relative_error_check(GRIFFITHS, 75)],
        is_adopted=False,
    ),
    4: Revision(
        "The paper says of Cao what it says of Griffiths, so this claim follows claim 3.",
        [_build_mean_pick_check(CAO, 25, 60), _build_relative_error_check(CAO, 60)],
        is_adopted=False,
    ),
    16: Revision(
        'The paper says "around 25 to 35", and our first checks left out the "around". '
        "The new ones allow half a step more on each side.",
        [_build_plateau_check(*labelled_metric, tolerance=5 + HALF_STEP) for labelled_metric in LABELLED_METRICS],
    ),
    19: Revision(
        "The claim is about what the corpus can support, but our first check measured a metric's pick. That metric "
        "overshoots with the true priors, and often took the largest candidate. The new check counts topics.",
        [
            Check(
                "Mean number of topics that independent chains agree on, when true k is 70 or more",
                lambda sample: sample.resample_measurement("topics_agreed_on"),
                "<=",
                65,
            ),
            _LARGE_TOPIC_CHECK,
        ],
    ),
}


def apply_revisions(numbers: Collection[int]) -> list[Claim]:
    """Return all the claims, with the revised checks for those in `numbers`."""
    return [
        claim._replace(checks=REVISIONS[claim.number].checks) if claim.number in numbers else claim
        for claim in FIRST_CLAIMS
    ]


CLAIMS = apply_revisions([number for number, revision in REVISIONS.items() if revision.is_adopted])

# For each figure's name, the claims that it is evidence for.
CLAIMS_BY_FIGURE = {
    "figure-2": [18],
    "figure-3": [1, 2, 15, 16, 17, 20],
    "figure-4": [3, 4, 5, 6, 7, 8, 9],
    "figure-5": [10, 11, 12],
    "figure-6": [13, 14],
    "true-priors": [19],
    "merging": [19],
}
