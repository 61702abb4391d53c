"""`estimate_k`, and the search that it shares with `select`."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from ldarepro import validation
from ldarepro.estimator.agreement import label_documents
from ldarepro.estimator.comparison import Comparison
from ldarepro.estimator.consensus import Consensus
from ldarepro.estimator.counting import topic_count
from ldarepro.estimator.counting.burstiness import (
    MAX_LDA_BURSTINESS,
    MIN_DOCUMENTS_PER_TOPIC,
    MIN_NON_LDA_BURSTINESS,
)
from ldarepro.estimator.counting.count_estimate import build_count_estimate, has_long_tail
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.estimator.document_sample import DocumentSample, draw_first_sample, grow_sample
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.held_out import MIN_DOCUMENTS
from ldarepro.estimator.independent_chains import limit_document_lengths
from ldarepro.estimator.profiles import project_embeddings
from ldarepro.estimator.search_tasks import (
    BurstinessTask,
    ConsensusTask,
    CountingTask,
    Executor,
    ExtensionTask,
    SearchTask,
    execute_in_memory,
)
from ldarepro.estimator.strategy import CHAIN_STRATEGY, MIN_MIXED_LENGTH, Strategy, choose_strategy
from ldarepro.gibbs.fitting import Settings

ESTIMATOR_VERSION = 4  # Raise it when a seed's answer or its models change.
MAX_K = 200  # The default `max_k`: few people read more topics.
MAX_CONVERGED_RATIO = 1.5  # between two samples' answers on real text: one step of the grid
MAX_SAMPLE_COUNT = 4  # on real text. If k still changes, the score is flat, and more documents would not decide it.

type Announcer = Callable[[bool, int], None]  # receives whether topics will be counted, and the effective `max_k`

TOO_LITTLE_TEXT_ESTIMATE = Estimate(1, 1, math.inf, resolved=False, basis="too little text")


def estimate_k(corpus: validation.Counts, max_k: int = MAX_K, seed: int = 0, *, jobs: int | None = None) -> Estimate:
    """Estimate the number of topics from independent chains. `select` recommends the same number.

    Parameters
    ----------
    corpus : Corpus, or array or sparse matrix of shape (documents, words)
        Copies of a document count once, and boilerplate is left out.
    max_k : int
        The most topics to try. The numbers of documents and words limit it too.
    seed : int
        A seed gives the same answer with any number of threads.
    jobs : int, optional
        The number of threads, by default one for each core.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> import ldarepro
    >>> counts = ldarepro.generate(k=5, beta=0.05, n_docs=200, n_words=200, doc_length=50).counts
    >>> ldarepro.estimate_k(counts)
    Estimate(k=5, low=5, high=5, resolved=True, basis='counted', other_levels=())
    """
    max_k = validation.check_integer("max_k", max_k, 1)
    seed = validation.check_integer("seed", seed, 0)
    counts = DeduplicatedCorpus.from_counts(
        validation.check_count_matrix(corpus), getattr(corpus, "pruned_counts", None)
    ).counts
    return Search.on_threads(counts, seed, validation.resolve_job_count(jobs)).estimate(max_k)


class Search:
    """The evidence on one corpus, and the models that are fitted from it. Call `estimate` or `select_among` first.

    `settings` gives the models' priors, and affects no answer. `embeddings` has a row for each row of `counts`.
    """

    sample: DocumentSample  # the documents that gave the answer
    comparison: Comparison
    strategy: Strategy

    def __init__(
        self,
        counts: sparse.csr_array,
        settings: Settings,
        seed: int,
        execute: Executor,
        embeddings: np.ndarray | None = None,
    ) -> None:
        self.counts = limit_document_lengths(counts)
        self._settings, self._seed, self._execute = settings, seed, execute
        self._embeddings = None if embeddings is None else project_embeddings(embeddings)
        self.uncounted_strategy = choose_strategy(self.counts, has_embeddings=embeddings is not None)
        self._counted: tuple[CountingTask, Consensus] | None = None
        self.searched_ks: list[int] = []  # those that the rule for real text compared
        self.models: dict[int, Consensus] = {}
        self.model_tasks: dict[int, SearchTask] = {}  # the task that fitted each model

    @classmethod
    def on_threads(cls, counts: sparse.csr_array, seed: int, threads: int) -> Search:
        """Return a search with learned priors that stores nothing."""
        return cls(counts, Settings(priors="learned"), seed, partial(execute_in_memory, threads=threads))

    @property
    def is_sampled(self) -> bool:
        return bool(self.sample.name)

    def estimate(self, max_k: int, announce: Announcer = lambda will_count, max_k: None) -> Estimate:
        """Search for k. Call `announce` before each long stage on the first sample."""
        return self._grow_until_converged(max_k, partial(self._estimate_sample, max_k), announce)

    def select_among(self, ks: Iterable[int]) -> Estimate:
        """Return the best of the candidates `ks`, without comparing any other k."""
        candidates = sorted(ks)

        def compare_candidates(announce: Announcer) -> Estimate:
            self.comparison.compare(candidates)
            self.searched_ks = candidates
            return self.comparison.build_estimate(misfit=0)

        return self._grow_until_converged(max(MAX_K, candidates[-1]), compare_candidates, lambda *_: None)

    def _grow_until_converged(
        self, max_k: int, estimate_sample: Callable[[Announcer], Estimate], announce: Announcer
    ) -> Estimate:
        """Estimate on a sample, and on twice as many documents, until two answers agree or the sample is the corpus."""
        self._use_sample(draw_first_sample(self.counts, max_k, self._seed))
        if self.counts.shape[0] < MIN_DOCUMENTS:
            return TOO_LITTLE_TEXT_ESTIMATE
        estimates = [estimate_sample(announce)]
        while self.is_sampled and not _has_converged(estimates):
            self._use_sample(grow_sample(self.counts, self.sample, self._label_sample(), self._seed))
            estimates.append(estimate_sample(lambda *_: None))
        return estimates[-1]

    def _use_sample(self, sample: DocumentSample, *, is_counted: bool = False) -> None:
        self.sample, self._counted, self.searched_ks = sample, None, []
        embeddings = None if self._embeddings is None else self._embeddings[sample.rows]
        # Documents that LDA fits are mixtures.
        self.strategy = CHAIN_STRATEGY if is_counted else self.uncounted_strategy
        self.comparison = Comparison(sample, self._seed, self._execute, embeddings, self.strategy)

    def _label_sample(self) -> np.ndarray:
        """Return each sampled document's cluster, at the finest level that is known."""
        if self._counted:
            return label_documents(self._counted[1].doc_topic_counts)
        if self.searched_ks:
            return self.comparison.levels[self.searched_ks[-1]].clusters
        return np.zeros(len(self.sample.rows), int)

    def _estimate_sample(self, max_k: int, announce: Announcer) -> Estimate:
        counts, name = self.sample.counts, self.sample.name
        max_k = min(max_k, *counts.shape)
        if max_k == 1:
            return Estimate(1, 1, math.inf, resolved=False, basis="capped")

        [test_result] = self._execute([BurstinessTask(counts, max_k, self._seed, sample_name=name)])
        misfit = float(test_result["misfit"])
        if misfit < MIN_NON_LDA_BURSTINESS and self._embeddings is None:  # A count would ignore the embeddings.
            announce(True, max_k)
            requires_convergence = misfit >= MAX_LDA_BURSTINESS
            task = CountingTask(counts, max_k, self._settings, self._seed, requires_convergence, sample_name=name)
            [count_result] = self._execute([task])
            rounds = tuple(topic_count.decode_rounds(count_result["rounds"]))
            if (rounds[-1].is_converged or not requires_convergence) and not has_long_tail(rounds[-1]):
                self._use_sample(self.sample, is_counted=True)
                self._counted = task, Consensus.from_arrays(count_result)
                return build_count_estimate(rounds, max_k, counts.shape, misfit)

        # A long document has as many subjects as several short ones.
        passage_count = np.maximum(counts.sum(axis=1) // MIN_MIXED_LENGTH, 1).sum()
        max_k = min(max_k, max(2, int(passage_count) // MIN_DOCUMENTS_PER_TOPIC))
        announce(False, max_k)
        self.comparison.search_grid(max_k)
        self.searched_ks = self.comparison.compared_ks
        return self.comparison.build_estimate(misfit)

    def fit_models(self, ks: Iterable[int]) -> None:
        """Fit a model at each of `ks`. A model does not depend on the others in `ks`."""
        models: dict[SearchTask, Consensus] = {}
        ks = set(ks)
        if self._counted and len(self._counted[1].alpha) in ks:
            models[self._counted[0]] = self._counted[1]
            ks.remove(len(self._counted[1].alpha))
        self.comparison.evaluate_ks(ks)
        models |= self._fit_tasks([self._create_consensus_task(k) for k in sorted(ks)])
        if self.is_sampled:
            options = self.strategy, self._embeddings, self._settings, self._seed
            models = self._fit_tasks(
                [
                    ExtensionTask(self.counts, len(model.alpha), self.sample, model, task, *options)
                    for task, model in models.items()
                ]
            )
        for task, model in models.items():
            self.models[len(model.alpha)], self.model_tasks[len(model.alpha)] = model, task

    def _create_consensus_task(self, k: int) -> ConsensusTask:
        group = self.comparison.groups[k]
        initial_topics, hierarchy_ks = (
            (self.comparison.levels[k].clusters, self.comparison.list_hierarchy_ks(k))
            if self.strategy.uses_clusters
            else (group.medoid_state, ())
        )
        options = self.strategy, initial_topics, hierarchy_ks, self._settings, self._seed
        return ConsensusTask(self.sample.counts, k, group.summary, *options, sample_name=self.sample.name)

    def _fit_tasks(self, tasks: Sequence[SearchTask]) -> dict[SearchTask, Consensus]:
        return dict(zip(tasks, map(Consensus.from_arrays, self._execute(tasks)), strict=True))


def _has_converged(estimates: Sequence[Estimate]) -> bool:
    """Return whether the answers of successive samples agree."""
    if len(estimates) < 2:
        return False
    previous, last = estimates[-2:]
    if last.rounds:  # More documents can reveal faint topics, so a count must repeat exactly.
        return last.basis == previous.basis in ("counted", "capped") and last.k == previous.k
    is_near = max(last.k, previous.k) <= MAX_CONVERGED_RATIO * min(last.k, previous.k)
    return len(estimates) >= MAX_SAMPLE_COUNT or (is_near and last.basis == previous.basis != "none")


def find_nearest(candidates: Iterable[int], k: int) -> int:
    return min(candidates, key=lambda candidate: (abs(candidate - k), candidate))
