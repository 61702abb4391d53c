"""The tasks of a search. A task's fields determine its result, so an executor can store and reuse it.

Each task reports its progress as a fraction of itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ldarepro import validation
from ldarepro.estimator import consensus
from ldarepro.estimator.counting import topic_count
from ldarepro.estimator.counting.burstiness import compute_burstiness_statistic
from ldarepro.estimator.document_sample import DocumentSample
from ldarepro.estimator.hierarchy import Hierarchy, build_hierarchy
from ldarepro.estimator.independent_chains import ChainSummary, run_split_chains
from ldarepro.estimator.strategy import Strategy
from ldarepro.estimator.topics import FittedTopics
from ldarepro.gibbs.batches import FULL_WIDTH
from ldarepro.gibbs.fitting import Settings
from ldarepro.system_limits import get_available_memory
from ldarepro.tasks import Arrays, TaskContext, run_on_threads

# Peak memory of a task: each token's position, topics and samples, and a few tables of k columns.
WORKING_BYTES_PER_TOKEN, WORKING_BYTES_PER_WORD_TOPIC, WORKING_BYTES_PER_DOCUMENT_TOPIC = 60, 80, 20
MAX_WORKING_BYTES = 8e9  # of all threads together, so that more cores do not need a larger machine


@dataclass(frozen=True, eq=False)
class SearchTask:
    """A `Task` that returns arrays. `k` is the largest number of topics that it may need."""

    counts: sparse.csr_array
    k: int
    sample_name: str = field(default="", kw_only=True)  # that of the `DocumentSample` that has `counts`

    def __call__(self, context: TaskContext) -> Arrays:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class BurstinessTask(SearchTask):
    seed: int

    def __call__(self, context: TaskContext) -> Arrays:
        return {"misfit": np.array(compute_burstiness_statistic(self.counts, self.seed, context))}


@dataclass(frozen=True, eq=False)
class CountingTask(SearchTask):
    settings: Settings
    seed: int
    requires_convergence: bool  # It follows from the other fields, through the test of the corpus.

    def __call__(self, context: TaskContext) -> Arrays:
        max_sweeps = topic_count.MAX_ROUNDS * topic_count.ROUND_SWEEPS
        rounds, samples = topic_count.count_topics(
            self.counts,
            self.k,
            self.seed,
            context.scale_progress(1 / max_sweeps),
            requires_convergence=self.requires_convergence,
        )
        model = consensus.fit_consensus_from_samples(samples, self.settings, self.seed, context.scale_progress(0))
        return {"rounds": topic_count.encode_rounds(rounds), **model.to_arrays()}


@dataclass(frozen=True, eq=False)
class ChainTask(SearchTask):
    """One independent chain. It runs in a `TaskBatch` with others of its split."""

    split: int
    seed: int
    keeps_state: bool  # to start a model from


@dataclass(frozen=True, eq=False)
class HierarchyTask(SearchTask):
    summaries: Mapping[int, ChainSummary]
    embeddings: np.ndarray | None

    def __call__(self, context: TaskContext) -> Arrays:
        return build_hierarchy(self.counts, self.summaries, self.embeddings).to_arrays()


@dataclass(frozen=True, eq=False)
class LevelTask(SearchTask):
    """Cut `hierarchy`, which was built from the chains at `hierarchy_ks`, at `k`."""

    hierarchy: Hierarchy
    hierarchy_ks: tuple[int, ...]

    def __call__(self, context: TaskContext) -> Arrays:
        context.on_progress(1)
        return self.hierarchy.cut(self.k).to_arrays()


@dataclass(frozen=True, eq=False)
class ConsensusTask(SearchTask):
    """`hierarchy_ks` is empty unless `strategy` uses clusters."""

    summary: ChainSummary
    strategy: Strategy
    initial_topics: np.ndarray
    hierarchy_ks: tuple[int, ...]
    settings: Settings
    seed: int

    def __call__(self, context: TaskContext) -> Arrays:
        return consensus.fit_consensus(
            self.counts, self.k, self.summary, self.strategy, self.initial_topics, self.settings, self.seed, context
        ).to_arrays()


@dataclass(frozen=True, eq=False)
class ExtensionTask(SearchTask):
    """Fit the whole corpus, from the `model` that `model_task` fitted to its `sample`."""

    sample: DocumentSample
    model: consensus.Consensus
    model_task: SearchTask
    strategy: Strategy
    embeddings: np.ndarray | None
    settings: Settings
    seed: int

    def __call__(self, context: TaskContext) -> Arrays:
        return consensus.extend_consensus(
            self.counts, self.sample, self.model, self.strategy, self.embeddings, self.settings, self.seed, context
        ).to_arrays()


@dataclass(frozen=True, eq=False)
class SharesTask(SearchTask):
    """Infer the shares of every row of `counts`, under the topics that `model_task` fitted."""

    topics: FittedTopics
    model_task: SearchTask

    def __call__(self, context: TaskContext) -> Arrays:
        shares = self.topics.infer_shares(self.counts).shares
        context.on_progress(1)
        return {"shares": shares.astype(np.float32)}


@dataclass(frozen=True, eq=False)
class TaskBatch:
    """One task, or several chains of one split. It returns a result for each, and reports its progress in tasks."""

    tasks: tuple[SearchTask, ...]

    def __call__(self, context: TaskContext) -> list[Arrays]:
        first = self.tasks[0]
        if not isinstance(first, ChainTask):
            return [first(context)]
        ks = [task.k for task in self.tasks]
        return run_split_chains(first.counts, ks, first.split, first.seed, context, keeps_states=first.keeps_state)


def batch_tasks(tasks: Sequence[SearchTask]) -> list[TaskBatch]:
    """Return batches that have each of `tasks`, the largest k first. Chains must be of one corpus and seed."""
    chains = sorted((task for task in tasks if isinstance(task, ChainTask)), key=lambda task: task.k)
    batches = [TaskBatch((task,)) for task in tasks if not isinstance(task, ChainTask)]
    for split in sorted({task.split for task in chains}):
        split_chains = (task for task in chains if task.split == split)
        batches += map(TaskBatch, batched(split_chains, FULL_WIDTH, strict=False))
    return sorted(batches, key=lambda batch: -batch.tasks[-1].k)


type Executor = Callable[[Sequence[SearchTask]], list[Arrays]]  # returns the results in the order of the tasks


def limit_threads_by_memory(tasks: Sequence[SearchTask], threads: int) -> int:
    """Return how many of `threads` fit in memory beside all the tasks' results. Raise ValueError if none does."""
    if not tasks:
        return threads
    largest = max(tasks, key=lambda task: task.k)
    document_count, word_count = largest.counts.shape
    result_bytes = np.float32().nbytes * (document_count + word_count) * sum(task.k for task in tasks)
    working_bytes = WORKING_BYTES_PER_TOKEN * largest.counts.sum() + largest.k * (
        WORKING_BYTES_PER_WORD_TOPIC * word_count + WORKING_BYTES_PER_DOCUMENT_TOPIC * document_count
    )
    validation.check_memory(result_bytes + working_bytes, f"Running chains at k = {largest.k}")
    budget_bytes = min(get_available_memory() - result_bytes, MAX_WORKING_BYTES)
    return max(1, min(threads, int(budget_bytes // working_bytes)))


def execute_in_memory(tasks: Sequence[SearchTask], *, threads: int) -> list[Arrays]:
    """An `Executor` that stores nothing."""
    threads = limit_threads_by_memory(tasks, threads)

    def run_batch(batch: TaskBatch, context: TaskContext) -> dict[SearchTask, Arrays]:
        return dict(zip(batch.tasks, batch(context), strict=True))

    results: dict[SearchTask, Arrays] = {}
    with threadpool_limits(1):
        for batch_results in run_on_threads([partial(run_batch, batch) for batch in batch_tasks(tasks)], threads):
            results |= batch_results
    return [results[task] for task in tasks]
