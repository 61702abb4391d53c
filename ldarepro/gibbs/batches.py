"""Assign chains to batches, so that the threads' loads are balanced and memory stays within a budget.

The assignment changes the running time and never the result.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ldarepro.gibbs.chains import Chain, compute_count_shifts
from ldarepro.gibbs.kernel.simd import LANES
from ldarepro.gibbs.state import Tokens

MAX_BATCH_BYTES = 600e6  # for each thread, so that a laptop can use all its cores
MAX_GROUPS_PER_BATCH = 3  # Two or three hide each other's latency, and more give no speedup.
MAX_CACHED_SLOTS = 10_000  # factors and running sums that fit in the L1 cache, with a word's counts
SCRATCH_BYTES_PER_SLOT = 32  # counts, priors, factor and running sum
SHARED_BYTES_PER_TOKEN = 20  # its word offset, its beta scale, and a temporary copy
Z_BYTES = 2  # for each token of each chain

# Nanoseconds for one group to resample one token, on an AMD Zen 5. For each width: (fixed, per topic).
GROUP_COST_BY_WIDTH = {8: (23.0, 0.28), 4: (20.0, 0.16), 1: (15.0, 0.13)}
FULL_WIDTH = max(GROUP_COST_BY_WIDTH)
# Each width compiles for seconds on first use. A run with a shorter estimated duration uses only FULL_WIDTH.
MIN_SECONDS_FOR_NARROW_WIDTHS = 0.1
SINGLE_GROUP_PENALTY = 10.0  # nanoseconds of latency that a second group would hide
CACHE_MISS_FACTOR = 1.7  # multiplies the cost per topic, above MAX_CACHED_SLOTS

MAX_GROUP_PERMUTATIONS = math.factorial(4)  # every order of the four smallest groups
MAX_GROUPS_TO_PERMUTE = 49  # With more, the loads are balanced in any order.

Group = tuple[Chain, ...]


class Batch(NamedTuple):
    chains: tuple[Chain, ...]
    width: int
    seconds_per_sweep: float  # a rough estimate
    memory_bytes: float


class _CorpusSize(NamedTuple):
    token_count: int
    count_bytes_per_slot: float


def plan_batches(tokens: Tokens, chains: Sequence[Chain], jobs: int, sweeps: int) -> list[Batch]:
    """Return batches that contain each chain once, the slowest first."""
    sorted_chains = sorted(chains, key=lambda chain: -chain.k)
    size = _CorpusSize(len(tokens.words), float((1 << compute_count_shifts(tokens)).sum()))

    def compute_cost(batches: list[Batch]) -> tuple[float, float]:
        excess_bytes = max(0, max(batch.memory_bytes for batch in batches) - MAX_BATCH_BYTES)
        return excess_bytes, estimate_duration(batches, jobs)

    plans = [_plan_for_width(size, sorted_chains, jobs, FULL_WIDTH)]
    if compute_cost(plans[0]) > (0, MIN_SECONDS_FOR_NARROW_WIDTHS / sweeps):
        plans += [
            _plan_for_width(size, sorted_chains, jobs, width) for width in GROUP_COST_BY_WIDTH if width != FULL_WIDTH
        ]
    return sorted(min(plans, key=compute_cost), key=lambda batch: -batch.seconds_per_sweep)


def estimate_duration(batches: Sequence[Batch], jobs: int) -> float:
    """Estimate the seconds for one sweep of every batch, on `jobs` threads."""
    loads = [0.0] * min(jobs, len(batches))
    for seconds in sorted((batch.seconds_per_sweep for batch in batches), reverse=True):
        loads[loads.index(min(loads))] += seconds
    return max(loads, default=0.0)


def estimate_step_cost(ks: Sequence[int], width: int) -> float:
    """Estimate the nanoseconds for a batch to resample one token. `ks` holds the largest k of each of its groups."""
    padded_topic_count = _count_padded_topics(ks)
    fixed_cost, cost_per_topic = GROUP_COST_BY_WIDTH[width]
    if width * (padded_topic_count + max(ks)) > MAX_CACHED_SLOTS:
        cost_per_topic *= CACHE_MISS_FACTOR
    penalty = SINGLE_GROUP_PENALTY if len(ks) == 1 else 0
    return fixed_cost * len(ks) + cost_per_topic * padded_topic_count + penalty


def _count_padded_topics(ks: Sequence[int]) -> int:
    return sum(math.ceil(k / LANES) * LANES for k in ks)


def _plan_for_width(size: _CorpusSize, sorted_chains: Sequence[Chain], jobs: int, width: int) -> list[Batch]:
    """Return the best batches of this `width`. `sorted_chains` is in descending order of k."""
    groups = list(itertools.batched(sorted_chains, width, strict=False))
    largest_group_bytes = _build_batch(size, groups[:1], width).memory_bytes
    max_cached_groups = MAX_CACHED_SLOTS // (width * sorted_chains[0].k) - 1  # The running sums count as one group.
    capacity = max(1, min(MAX_GROUPS_PER_BATCH, max_cached_groups, int(MAX_BATCH_BYTES / largest_group_bytes)))
    batches_per_thread = math.ceil(len(groups) / capacity / jobs)
    batch_count = min(len(groups), jobs * batches_per_thread)

    # Greedy assignment in order of size is not always balanced, so also try other orders of the smallest groups.
    permutation_count = MAX_GROUP_PERMUTATIONS if len(groups) <= MAX_GROUPS_TO_PERMUTE else 1
    plans = []
    for permutation in itertools.islice(itertools.permutations(groups), permutation_count):
        bins = _assign_groups(permutation, batch_count, capacity, width)
        plans.append([_build_batch(size, bin_groups, width) for bin_groups in bins])
    return min(plans, key=lambda batches: max(batch.seconds_per_sweep for batch in batches))


def _assign_groups(groups: Sequence[Group], bin_count: int, capacity: int, width: int) -> list[list[Group]]:
    """Assign each group to the least-loaded bin that has fewer than `capacity` groups."""
    fixed_cost, cost_per_topic = GROUP_COST_BY_WIDTH[width]
    bins: list[list[Group]] = [[] for _ in range(bin_count)]
    loads = [0.0] * bin_count
    for group in groups:
        index = loads.index(min(loads))
        bins[index].append(group)
        loads[index] += fixed_cost + cost_per_topic * group[0].k
        if len(bins[index]) == capacity:
            loads[index] = math.inf
    return bins


def _build_batch(size: _CorpusSize, groups: Sequence[Group], width: int) -> Batch:
    """Return a batch of `groups`, with its estimates. A group's cost is that of its first chain, the largest."""
    ks = [group[0].k for group in groups]
    nanoseconds = estimate_step_cost(ks, width)

    slot_bytes = (size.count_bytes_per_slot + SCRATCH_BYTES_PER_SLOT) * _count_padded_topics(ks) * width
    token_bytes = (Z_BYTES * width * len(groups) + SHARED_BYTES_PER_TOKEN) * size.token_count

    full_groups_first = sorted(groups, key=len, reverse=True)
    chains = tuple(chain for group in full_groups_first for chain in group)
    return Batch(chains, width, nanoseconds * size.token_count * 1e-9, slot_bytes + token_bytes)
