"""Compare numbers of topics on one sample: run chains, build their hierarchy, and score each level."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ldarepro.estimator import scoring_rule
from ldarepro.estimator.document_sample import DocumentSample
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.held_out import count_splits
from ldarepro.estimator.hierarchy import Hierarchy, Level
from ldarepro.estimator.independent_chains import ChainGroup
from ldarepro.estimator.scoring_rule import GainScale
from ldarepro.estimator.search_tasks import ChainTask, Executor, HierarchyTask, LevelTask
from ldarepro.estimator.strategy import Strategy


class Comparison:
    """`embeddings` has a row for each document of `sample`."""

    def __init__(
        self, sample: DocumentSample, seed: int, execute: Executor, embeddings: np.ndarray | None, strategy: Strategy
    ) -> None:
        self._sample, self._seed, self._execute = sample, seed, execute
        self._embeddings, self._strategy = embeddings, strategy
        self._hierarchies: dict[tuple[int, ...], Hierarchy] = {}
        self._base_ks: list[int] = []  # those whose chains build the hierarchy and the gain's scale
        self._scale = GainScale(math.nan, math.nan, beats_chance=False)
        self.compared_ks: list[int] = []  # ascending
        self.groups: dict[int, ChainGroup] = {}
        self.levels: dict[int, Level] = {}

    def search_grid(self, max_k: int) -> None:
        """Compare the grid up to `max_k`, as far as a k could still be near the best."""
        grid = scoring_rule.build_geometric_grid(max_k)
        first_stage = [k for k in grid if k <= scoring_rule.FIRST_STAGE_MAX_K]
        self.compare(first_stage)
        if not self._scale.beats_chance:
            return
        if first_stage != grid and self._find_peak().high == first_stage[-1]:
            self.compare(grid)
        if self._strategy.uses_clusters:
            self._refine_grid()

    def _refine_grid(self) -> None:
        """Compare one more k near the best, if distinct clusters put a higher silhouette between two candidates."""
        ks = self.compared_ks
        index = ks.index(scoring_rule.find_best_k(self._compute_scores()))
        neighbors = ks[max(index - 1, 0) : index + 2]
        gap_k = self._hierarchies[self.list_hierarchy_ks(ks[-1])].find_largest_gap(neighbors[0], neighbors[-1])
        self._cut_levels([gap_k])
        if self.levels[gap_k].silhouette > max(self.levels[k].silhouette for k in neighbors):
            self.evaluate_ks([gap_k])
            self.compared_ks = sorted([*ks, gap_k])

    def compare(self, ks: Sequence[int]) -> None:
        """Compare exactly the ascending `ks`."""
        self._base_ks = self.compared_ks = list(ks)
        self.levels = {}
        self.evaluate_ks(ks)
        self._scale = GainScale.from_splits(np.array(ks), np.column_stack([self.groups[k].gains for k in ks]))

    def evaluate_ks(self, ks: Iterable[int]) -> None:
        """Run the chains and cut the level at each of `ks`. That changes no other k's results."""
        ks = set(ks)
        self._run_chains(ks.union(*map(self.list_hierarchy_ks, ks)))
        self._cut_levels(ks)

    def list_hierarchy_ks(self, k: int) -> tuple[int, ...]:
        """Return the ks whose chains build the hierarchy for `k`: the compared ones, if they reach it."""
        ks = {*self._base_ks, max([k, *self._base_ks])}
        # Chains at coarser and finer levels improve the clusters.
        return tuple(sorted(ks if len(ks) > 1 else {max(2, k // 2), k, 2 * k}))

    def get_gain(self, k: int) -> float:
        return float(self.groups[k].gains.mean())

    def compute_score(self, k: int) -> tuple[float, float]:
        """Return the score and its standard error at a k that was evaluated. They are NaN above the compared ks."""
        if k > self.compared_ks[-1]:
            return math.nan, math.nan
        return self._scale.compute_score(k, self.get_gain(k), self.levels[k], self._strategy)

    def build_estimate(self, misfit: float) -> Estimate:
        if not self._scale.beats_chance:
            return Estimate(1, 1, math.inf, resolved=False, basis="none", misfit=misfit)
        k, low, high, other_levels = self._find_peak()
        low = low if len(self.compared_ks) > 1 else 2  # With one candidate, no k is excluded.
        high_limit = math.inf if high == self.compared_ks[-1] else high
        return Estimate(k, low, high_limit, False, "agreed", other_levels, misfit)

    def _compute_scores(self) -> dict[int, tuple[float, float]]:
        return {k: self.compute_score(k) for k in self.compared_ks}

    def _find_peak(self) -> scoring_rule.Peak:
        return scoring_rule.find_peak(self._compute_scores())

    def _run_chains(self, ks: set[int]) -> None:
        counts, name = self._sample.counts, self._sample.name
        new_ks, splits = sorted(ks - set(self.groups)), range(count_splits(counts))
        tasks = [
            ChainTask(counts, k, split, self._seed, not self._strategy.uses_clusters, sample_name=name)
            for k in new_ks
            for split in splits
        ]
        results = iter(self._execute(tasks))
        self.groups |= {k: ChainGroup.from_chains([next(results) for _ in splits], k) for k in new_ks}

    def _cut_levels(self, ks: Iterable[int]) -> None:
        counts, name = self._sample.counts, self._sample.name
        hierarchy_ks = {k: self.list_hierarchy_ks(k) for k in sorted(set(ks) - set(self.levels))}
        hierarchy_tasks = {
            key: HierarchyTask(
                counts, key[-1], {k: self.groups[k].summary for k in key}, self._embeddings, sample_name=name
            )
            for key in hierarchy_ks.values()
            if key not in self._hierarchies
        }
        results = self._execute(list(hierarchy_tasks.values()))
        self._hierarchies |= zip(hierarchy_tasks, map(Hierarchy.from_arrays, results), strict=True)
        tasks = [LevelTask(counts, k, self._hierarchies[key], key, sample_name=name) for k, key in hierarchy_ks.items()]
        self.levels |= zip(hierarchy_ks, map(Level.from_arrays, self._execute(tasks)), strict=True)
