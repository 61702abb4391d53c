"""Forecast a selection's duration: count its sweeps and other work, and price them by a short trial on this machine."""

import time
from collections.abc import Sequence
from functools import cached_property
from itertools import batched

from ldarepro.estimator.consensus import FINISHING_CHAIN_COUNT
from ldarepro.estimator.counting import ensemble, topic_count
from ldarepro.estimator.document_sample import count_first_sample
from ldarepro.estimator.held_out import DOCUMENT_FOLD_COUNT, count_splits
from ldarepro.estimator.independent_chains import INDEPENDENT_SWEEPS
from ldarepro.estimator.profiles import MAX_NEIGHBOR_CANDIDATES
from ldarepro.estimator.scoring_rule import FIRST_STAGE_MAX_K, build_geometric_grid
from ldarepro.estimator.search import MAX_K, MAX_SAMPLE_COUNT, Search
from ldarepro.estimator.strategy import CHAIN_STRATEGY
from ldarepro.gibbs.batches import FULL_WIDTH
from ldarepro.gibbs.chains import Chain, ChainBatch
from ldarepro.gibbs.priors import PRIOR_UPDATE_INTERVAL
from ldarepro.gibbs.state import Tokens
from ldarepro.selection.recommendation import suggest_candidates
from ldarepro.selection.scoring import Scoring

TRIAL_TOKENS, TRIAL_SWEEPS, TRIAL_KS = 30_000, 4, (8, 64)  # about a twentieth of a second
# The costs below are in units of the trial's time for FULL_WIDTH chains to resample one token at the smaller k.
NARROW_GROUP_COST = 0.55  # the fixed cost of a group that is at most half full
PRIOR_UPDATE_COST = 0.15  # for each token of a chain, to update one prior
CHAIN_COST = 3.5  # for each token of a chain, to set it up, and to summarize or score it
SHARES_COST, SHARES_COST_PER_TOPIC = 2.5, 0.08  # for each token, to infer the shares
CLUSTERING_COST, NEIGHBOR_COST = 1200, 0.08  # for each document, and for each pair that is compared
WRITING_SECONDS = 2  # for the figures and the report, whatever the corpus
MIN_FORECAST_ROUNDS = 3  # Counting takes this many when the topics are clear.
MIN_FORECAST_SAMPLES = 2  # A sampled search ends after this many if their answers agree.


class Forecast:
    def __init__(
        self, search: Search, scoring: Scoring, candidates: Sequence[int], threads: int, *, defers_scoring: bool
    ) -> None:
        self._search, self._scoring, self._candidates = search, scoring, candidates
        self._threads, self._defers_scoring = threads, defers_scoring
        self._document_count, self._token_count = int(search.counts.shape[0]), int(search.counts.sum())
        self._first_fraction = count_first_sample(search.counts, MAX_K) / self._document_count

    def describe_without_search(self) -> str:
        seconds = self._estimate_comparing(self._candidates, [], MIN_FORECAST_SAMPLES)
        return f"Expected time: about {_format_seconds(seconds)}."

    def describe_with_search(self, will_count: bool, max_k: int) -> str:
        if will_count:
            usual = self._estimate_counting(
                min(topic_count.INITIAL_K, max_k), MIN_FORECAST_ROUNDS, MIN_FORECAST_SAMPLES
            )
            longest = self._estimate_counting(
                min(2 * topic_count.INITIAL_K, max_k), topic_count.MAX_ROUNDS, MAX_SAMPLE_COUNT
            )
            condition = "the count converges slowly"
        else:
            grid = build_geometric_grid(max_k)
            first_stage = [k for k in grid if k <= FIRST_STAGE_MAX_K]
            usual = self._estimate_comparing(first_stage, self._candidates, MIN_FORECAST_SAMPLES)
            longest = self._estimate_comparing(grid, self._candidates, MAX_SAMPLE_COUNT)
            condition = "the search must go further"
        usual_text, longest_text = _format_seconds(usual), _format_seconds(max(usual, longest))
        return (
            f"Expected time: about {usual_text}"
            + f", or up to {longest_text} if {condition}" * (longest_text != usual_text)
            + "."
        )

    def _estimate_counting(self, fitted_k: int, round_count: int, sample_count: int) -> float:
        fractions = self._list_sample_fractions(sample_count)
        sweep_seconds = self._estimate_sweep([fitted_k] * ensemble.ENSEMBLE_CHAINS, prior_count=2)
        counting = sum(fractions) * self._token_count * round_count * topic_count.ROUND_SWEEPS * sweep_seconds
        ks = self._candidates or suggest_candidates(fitted_k // 2, min(self._scoring.max_k, MAX_K))
        finishing_sweeps = CHAIN_STRATEGY.finishing_sweeps
        return (
            counting
            + self._estimate_chains(ks, fractions[-1])
            + self._estimate_models(ks, fractions[-1], finishing_sweeps)
        )

    def _estimate_comparing(self, compared_ks: Sequence[int], candidates: Sequence[int], sample_count: int) -> float:
        fractions = self._list_sample_fractions(sample_count)
        seconds = sum(self._estimate_chains(compared_ks, fraction) for fraction in fractions)
        if other_ks := sorted(set(candidates) - set(compared_ks)):
            seconds += self._estimate_chains(other_ks, fractions[-1])
        finishing_sweeps = self._search.uncounted_strategy.finishing_sweeps
        return seconds + self._estimate_models(candidates or compared_ks, fractions[-1], finishing_sweeps)

    def _list_sample_fractions(self, sample_count: int) -> list[float]:
        return sorted({min(self._first_fraction * 2**index, 1) for index in range(sample_count)})

    def _estimate_chains(self, ks: Sequence[int], fraction: float) -> float:
        """Return the seconds for the independent chains and their hierarchy, on `fraction` of the documents."""
        unit, documents = self._sweep_seconds[0], fraction * self._document_count
        sweeps = INDEPENDENT_SWEEPS * (1 - 1 / DOCUMENT_FOLD_COUNT)
        per_token = sweeps * self._estimate_sweep(ks, prior_count=1) + len(ks) * CHAIN_COST * unit
        chains = count_splits(self._search.counts) * fraction * self._token_count * per_token
        clustering = documents * (CLUSTERING_COST + NEIGHBOR_COST * min(documents, MAX_NEIGHBOR_CANDIDATES)) * unit
        return chains / min(self._threads, count_splits(self._search.counts) * 2) + clustering

    def _estimate_models(self, ks: Sequence[int], fraction: float, finishing_sweeps: int) -> float:
        """Return the seconds for the models, the shares, any scores and the report."""
        unit, scoring = self._sweep_seconds[0], self._scoring
        seconds = 0.0
        for k in ks:
            finishing = finishing_sweeps * self._estimate_sweep([k] * FINISHING_CHAIN_COUNT) + 2 * CHAIN_COST * unit
            extension = finishing_sweeps * self._estimate_sweep([k]) + CHAIN_COST * unit
            seconds += self._token_count * (fraction * finishing + (fraction < 1) * extension)
            seconds += scoring.token_count * (SHARES_COST + SHARES_COST_PER_TOPIC * k) * unit
        seconds /= min(self._threads, len(ks))
        if self._defers_scoring:
            return seconds
        sweep_seconds = self._estimate_sweep(ks, prior_count=2 * (scoring.settings.priors == "learned"))
        per_token = scoring.settings.sweeps * sweep_seconds + len(ks) * CHAIN_COST * unit
        task_count = scoring.replicate_count * -(-len(ks) // FULL_WIDTH)
        scoring_seconds = scoring.replicate_count * scoring.token_count * per_token / min(self._threads, task_count)
        return seconds + scoring_seconds + WRITING_SECONDS

    def _estimate_sweep(self, ks: Sequence[int], prior_count: int = 0) -> float:
        """Return the seconds for a chain at each of `ks` to resample one token, and to learn `prior_count` priors."""
        small, large = self._sweep_seconds
        per_topic = max(large - small, 0) / (TRIAL_KS[1] - TRIAL_KS[0])
        seconds = len(ks) * prior_count * PRIOR_UPDATE_COST * small / PRIOR_UPDATE_INTERVAL
        for group in batched(sorted(ks), FULL_WIDTH, strict=False):
            fixed = small * (NARROW_GROUP_COST if 2 * len(group) <= FULL_WIDTH else 1)
            seconds += fixed + per_topic * max(group[-1] - TRIAL_KS[0], 0) * len(group) / FULL_WIDTH
        return seconds

    @cached_property
    def _sweep_seconds(self) -> list[float]:
        """The measured time for FULL_WIDTH chains to resample one token, at each of TRIAL_KS."""
        counts = self._search.counts
        tokens = Tokens.from_counts(counts[: int(counts.sum(axis=1).cumsum().searchsorted(TRIAL_TOKENS)) + 1])
        tokens = tokens._replace(docs=tokens.docs[:TRIAL_TOKENS], words=tokens.words[:TRIAL_TOKENS])
        seconds = []
        for k in TRIAL_KS:
            chains = ChainBatch(tokens, [Chain(k, seed, 0.1, 0.1) for seed in range(FULL_WIDTH)], FULL_WIDTH)
            chains.advance(1)  # which compiles the kernel if need be
            start_time = time.perf_counter()
            chains.advance(TRIAL_SWEEPS)
            seconds.append((time.perf_counter() - start_time) / (TRIAL_SWEEPS * len(tokens.words)))
        return seconds


def _format_seconds(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 2):.0f} seconds"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"
