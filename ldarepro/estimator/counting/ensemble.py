"""Independent chains with surplus topics. The priors are learned, so an unused topic's alpha approaches 0."""

import math
from collections.abc import Sequence

import numpy as np

from ldarepro.estimator.counting.topic_matching import TopicMatches, merge_split_topics
from ldarepro.gibbs.chains import Chain, ChainBatch
from ldarepro.gibbs.priors import (
    MIN_LEARNED_PRIOR,
    PRIOR_BURN_IN,
    PRIOR_UPDATE_INTERVAL,
    compute_initial_priors,
    learn_alpha,
    learn_beta,
)
from ldarepro.gibbs.state import Sample, Tokens, accumulate_counts
from ldarepro.seeds import create_rng, derive_seed
from ldarepro.tasks import Arrays, TaskContext

ENSEMBLE_CHAINS = 4  # The minimum for which a topic's median match score ignores one chain that lacks the topic.
# A large symmetric beta would create a topic of the common words, which every chain would then count.
MAX_INITIAL_BETA, MAX_INITIAL_BETA_SUM = 0.1, 100
ROUND_BURN_IN_FRACTION = 0.2  # of a round's sweeps, which are excluded from its average


class Ensemble:
    """Each chain has an alpha for each topic and a beta. All chains share one vector of per-word scales for beta."""

    def __init__(self, tokens: Tokens, k: int, seed: int, sweeps_done: int = 0) -> None:
        """Initialize the chains. Give `sweeps_done` if the next round will resume from a checkpoint."""
        self.tokens = tokens
        self.k = k
        self._seed = seed
        self._sweeps_done = sweeps_done
        alpha, _ = compute_initial_priors(tokens, k)
        beta = min(MAX_INITIAL_BETA, MAX_INITIAL_BETA_SUM / tokens.n_words)
        self._initialize_chains(
            [(np.full(k, alpha), beta)] * ENSEMBLE_CHAINS, initial_states=(), scales=np.ones(tokens.n_words)
        )

    def _initialize_chains(
        self, priors: Sequence[tuple[np.ndarray, float]], initial_states: Sequence[np.ndarray], scales: np.ndarray
    ) -> None:
        chains = [
            Chain(self.k, derive_seed(self._seed, c, self._sweeps_done), *prior) for c, prior in enumerate(priors)
        ]
        self._chains = ChainBatch(self.tokens, chains, ENSEMBLE_CHAINS, initial_states)
        self._chains.scale_beta(scales)

    def get_samples(self) -> list[Sample]:
        return [self._chains.get_sample(c) for c in range(ENSEMBLE_CHAINS)]

    def run_round(self, sweeps: int, context: TaskContext, history: Arrays) -> TopicMatches:
        """Run `sweeps` sweeps, and match the topics averaged over them. `history` is saved in each checkpoint."""
        step_count = sweeps // PRIOR_UPDATE_INTERVAL
        burn_in_steps = int(ROUND_BURN_IN_FRACTION * step_count)
        sums = np.zeros((ENSEMBLE_CHAINS, self.tokens.n_words, self.k), np.float32)
        for sweep in self._chains.iterate_sweeps(
            range(PRIOR_UPDATE_INTERVAL, sweeps + 1, PRIOR_UPDATE_INTERVAL),
            {"sums": sums, **history},
            context,
        ):
            samples = self.get_samples()
            if sweep > burn_in_steps * PRIOR_UPDATE_INTERVAL:
                for sample, table in zip(samples, sums, strict=True):
                    accumulate_counts(self.tokens.words, sample.z, table)
            if self._sweeps_done + sweep >= PRIOR_BURN_IN:
                self._update_priors(samples)
        self._sweeps_done += sweeps
        sums /= step_count - burn_in_steps
        scales = self._chains.beta_scales
        merge_targets = np.array([merge_split_topics(sample, sample.beta * scales) for sample in self.get_samples()])
        return TopicMatches.from_counts(sums.transpose(0, 2, 1), merge_targets)

    def _update_priors(self, samples: Sequence[Sample]) -> None:
        numerators = np.zeros(self.tokens.n_words)
        for c, sample in enumerate(samples):
            beta, chain_numerators = learn_beta(sample, self._chains.beta_scales)
            self._chains.set_priors(c, learn_alpha(sample), beta)
            numerators += chain_numerators / ENSEMBLE_CHAINS
        self._chains.scale_beta(estimate_beta_scales(numerators))

    def relabel_topics(self, labels: np.ndarray, k: int) -> None:
        """Renumber each chain's topics by its row of `labels`. Tokens of a topic labelled -1 get random topics."""
        rng = create_rng("scatter", self._seed, self._sweeps_done)
        priors, initial_states = [], []
        for sample, chain_labels in zip(self.get_samples(), labels, strict=True):
            z = chain_labels[sample.z]
            z[z < 0] = rng.randint(k, size=np.count_nonzero(z < 0))
            initial_states.append(z)
            kept_alpha = np.bincount(chain_labels[chain_labels >= 0], sample.alpha[chain_labels >= 0], k)
            dropped_alpha = math.fsum(sample.alpha[chain_labels < 0])
            priors.append((kept_alpha + dropped_alpha / k + MIN_LEARNED_PRIOR, sample.beta))
        self.k = k
        self._initialize_chains(priors, initial_states, self._chains.beta_scales)


def estimate_beta_scales(numerators: np.ndarray) -> np.ndarray:
    """Return each word's beta divided by the mean beta, from the per-word numerators of Minka's update.

    With a symmetric beta, the numerators would be Poisson, with variance equal to their mean. Overdispersion is
    attributed to gamma-distributed scales, and each word gets its posterior mean. Without the scales, surplus topics
    would model which words are common.
    """
    mean = math.fsum(numerators) / len(numerators)
    variance = math.fsum((numerators - mean) ** 2) / len(numerators)
    variance_of_scales = max(variance - mean, 0) / (mean * mean)
    return np.asarray((1 + variance_of_scales * numerators) / (1 + variance_of_scales * mean))
