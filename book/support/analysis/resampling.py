"""Bootstrap the picks and curves: each resample redraws the replicates of every setting.

A setting is a prior and a true k. Axis 0 of every result indexes the resamples, and resample 0 is the observed data.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldarepro.reproduce.experiment import CELL_COLUMNS

RESAMPLE_COUNT = 1000
MAX_GOOD_RELATIVE_ERROR = 0.1  # A metric's good range is the true k whose mean relative error is at most this.


class InsufficientDataError(Exception):
    """The results lack the settings or replicates that a measure needs."""


@dataclass(frozen=True)
class Bootstrap:
    priors: np.ndarray  # per setting
    true_ks: np.ndarray  # per setting
    candidates: np.ndarray
    weights: np.ndarray  # resamples x settings x replicates; sums to 1 over the replicates
    picks: dict[str, np.ndarray]  # settings x replicates
    curves: dict[str, np.ndarray]  # settings x replicates x candidates
    measurements: dict[str, np.ndarray]  # from outside the recorded fits, one for each corpus

    @classmethod
    def from_fits(
        cls, fits: pd.DataFrame, picks: pd.DataFrame, measurements: dict[str, np.ndarray] | None = None
    ) -> Bootstrap:
        """Draw the resamples. `fits` holds complete replicates. `picks` has shape (corpora, CELL_COLUMNS + rules)."""
        picks, fits = picks.sort_values(CELL_COLUMNS), fits.sort_values([*CELL_COLUMNS, "k"])
        replicate_count = picks["replicate"].nunique()
        settings, rules = picks.iloc[::replicate_count], picks.columns.drop(CELL_COLUMNS)
        weights = (
            np.random.RandomState(0).multinomial(
                replicate_count, [1 / replicate_count] * replicate_count, (RESAMPLE_COUNT + 1, len(settings))
            )
            / replicate_count
        )
        weights[0] = 1 / replicate_count
        return cls(
            settings["prior"].to_numpy(),
            settings["true_k"].to_numpy(),
            np.unique(fits["k"]),
            weights,
            {rule: picks[rule].to_numpy(float).reshape(-1, replicate_count) for rule in rules},
            {rule: fits[rule].to_numpy().reshape(len(settings), replicate_count, -1) for rule in rules if rule in fits},
            measurements or {},
        )

    def filter_settings(self, prior: float | None = None, low: float = 0, high: float = np.inf) -> Bootstrap:
        """Keep the settings with this `prior` and with `low` <= true k <= `high`."""
        mask = (self.true_ks >= low) & (self.true_ks <= high) & (prior is None or self.priors == prior)
        if not mask.any():
            raise InsufficientDataError
        return replace(
            self,
            priors=self.priors[mask],
            true_ks=self.true_ks[mask],
            weights=self.weights[:, mask],
            picks={rule: values[mask] for rule, values in self.picks.items()},
            curves={rule: values[mask] for rule, values in self.curves.items()},
        )

    def _average_replicates(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("csr,sr...->cs...", self.weights, values))

    def _compute_errors(self, rule: str) -> np.ndarray:
        if rule not in self.picks:
            raise InsufficientDataError
        return np.asarray(self.picks[rule] - self.true_ks[:, None])

    def compute_mean_picks(self, rule: str) -> np.ndarray:
        # Rounding preserves ties under any order of summation.
        return np.asarray(self._average_replicates(self._compute_errors(rule)).round(9) + self.true_ks)

    def compute_pick_differences(self, rule: str) -> np.ndarray:
        """Return the change in the mean pick from each true k to the next."""
        if len(self.true_ks) < 2:
            raise InsufficientDataError
        return np.diff(self.compute_mean_picks(rule))

    def compute_mean_curves(self, rule: str) -> np.ndarray:
        if rule not in self.curves:
            raise InsufficientDataError
        return self._average_replicates(self.curves[rule])

    def compute_pick_ratios(self, rule: str) -> np.ndarray:
        return np.asarray(self.compute_mean_picks(rule) / self.true_ks)

    def compute_pick_stds(self, rule: str) -> np.ndarray:
        """Return the standard deviation of each setting's picks."""
        if (replicate_count := self.weights.shape[-1]) < 2:
            raise InsufficientDataError
        deviations = self.picks[rule] - self.compute_mean_picks(rule)[..., None]
        return np.asarray(
            np.sqrt((self.weights * deviations**2).sum(axis=-1) * replicate_count / (replicate_count - 1))
        )

    def compute_relative_errors(self, rule: str) -> np.ndarray:
        return np.asarray((self._average_replicates(np.abs(self._compute_errors(rule))) / self.true_ks).round(9))

    def is_good(self, rule: str) -> np.ndarray:
        return self.compute_relative_errors(rule) <= MAX_GOOD_RELATIVE_ERROR

    def count_good_ks(self, rule: str) -> np.ndarray:
        return self.is_good(rule).sum(axis=-1)

    def find_max_good_k(self, rule: str) -> np.ndarray:
        return np.asarray((self.is_good(rule) * self.true_ks).max(axis=-1))

    def compute_exact_share(self, rule: str) -> np.ndarray:
        return self._average_replicates(self._compute_errors(rule) == 0).mean(axis=-1)

    def compute_error(self, rule: str) -> np.ndarray:
        return self._average_replicates(np.abs(self._compute_errors(rule))).mean(axis=-1)

    def compute_bias(self, rule: str) -> np.ndarray:
        return self._average_replicates(self._compute_errors(rule)).mean(axis=-1)

    def resample_measurement(self, name: str) -> np.ndarray:
        values = np.asarray(self.measurements.get(name, []), float)
        if not len(values):
            raise InsufficientDataError
        return np.append(
            values.mean(), np.random.RandomState(0).choice(values, (RESAMPLE_COUNT, len(values))).mean(axis=1)
        )


def summarize_resamples(resamples: np.ndarray) -> tuple[float, float, float]:
    """Return the observed value, and the bounds of the 95% percentile interval."""
    low, high = np.nanquantile(resamples[1:], [0.025, 0.975])
    return round(float(resamples[0]), 9), float(low), float(high)
