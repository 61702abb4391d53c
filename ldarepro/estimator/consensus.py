"""Turn a start that independent chains agree on into one topic model.

New chains all start from the same state, so they have the same topic indices. Their counts can then be averaged, and
the result is an LDA model.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ldarepro.estimator.agreement import find_medoid
from ldarepro.estimator.document_sample import DocumentSample, classify_documents
from ldarepro.estimator.hierarchy import sum_clusters
from ldarepro.estimator.independent_chains import ChainSummary, draw_topics, summarize_chains
from ldarepro.estimator.profiles import normalize_rows
from ldarepro.estimator.strategy import CHAIN_STRATEGY, Strategy
from ldarepro.gibbs.chains import Chain, ChainBatch
from ldarepro.gibbs.fitting import Settings
from ldarepro.gibbs.priors import compute_initial_priors, learn_alpha, learn_beta
from ldarepro.gibbs.state import Sample, Tokens, accumulate_counts
from ldarepro.seeds import derive_seed
from ldarepro.tasks import NULL_CONTEXT, Arrays, TaskContext

FINISHING_CHAIN_COUNT = 8  # They run in the SIMD lanes of one sweep.
# Each document starts in one topic. An alpha learned from that state would be too small for any token to leave it.
FINISHING_INITIAL_ALPHA_SUM = 1.0
FINISHING_STEP_COUNT = 4  # The priors are learned after each step.
# The stored key of each field of `Consensus` that every stored model has, in order.
STORED_CONSENSUS_KEYS = "sortings", "doc_topic_counts", "word_topic_counts", "alpha", "beta", "top_topics", "top_shares"


class Consensus(NamedTuple):
    """The model at one k, and the `ChainSummary` of the independent chains that it was built from."""

    labels: np.ndarray  # chains x documents: from `label_documents`
    doc_topic_counts: np.ndarray  # documents x k, averaged, as float32; topics are in order of size
    word_topic_counts: np.ndarray  # words x k
    alpha: np.ndarray  # for each topic
    beta: np.ndarray  # a scalar
    top_topics: np.ndarray
    top_shares: np.ndarray
    sample_rows: np.ndarray | None = None  # the documents that the summary has, unless it has all

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Consensus:
        return cls._make([*(arrays[key] for key in STORED_CONSENSUS_KEYS), arrays.get("sample_rows")])

    def to_arrays(self) -> Arrays:
        items = zip((*STORED_CONSENSUS_KEYS, "sample_rows"), self, strict=True)
        return {key: array for key, array in items if array is not None}


def fit_consensus(
    counts: sparse.csr_array,
    k: int,
    summary: ChainSummary,
    strategy: Strategy,
    initial_topics: np.ndarray,
    settings: Settings,
    seed: int,
    context: TaskContext = NULL_CONTEXT,
) -> Consensus:
    """Fit a model. `initial_topics` has an item for each document if `strategy` uses clusters, or each token."""
    state = _build_initial_state(Tokens.from_counts(counts), k, strategy, initial_topics)
    return _run_finishing_chains(state, summary, strategy.finishing_sweeps, settings, seed, context)


def fit_consensus_from_samples(
    samples: Sequence[Sample], settings: Settings, seed: int, context: TaskContext
) -> Consensus:
    """Fit the model from the medoid of `samples`, which are chains that have converged to the same topics."""
    summary = summarize_chains(sample.doc_topic_counts for sample in samples)
    medoid = samples[find_medoid(summary.labels, samples[0].k)]
    return _run_finishing_chains(medoid, summary, CHAIN_STRATEGY.finishing_sweeps, settings, seed, context)


def extend_consensus(
    counts: sparse.csr_array,
    sample: DocumentSample,
    model: Consensus,
    strategy: Strategy,
    embeddings: np.ndarray | None,
    settings: Settings,
    seed: int,
    context: TaskContext = NULL_CONTEXT,
) -> Consensus:
    """Fit all of `counts` from the `model` of its `sample`. So many tokens need only one chain."""
    tokens, k = Tokens.from_counts(counts), len(model.alpha)
    if not strategy.uses_clusters:
        initial_topics = draw_topics(tokens, sample.words, model.word_topic_counts, seed)
    elif embeddings is None:
        initial_topics, _ = classify_documents(counts[:, sample.words], model.word_topic_counts.T.astype(float))
    else:
        centroids = normalize_rows(sum_clusters(embeddings[sample.rows], model.doc_topic_counts.argmax(axis=1), k))
        initial_topics = (embeddings @ centroids.T).argmax(axis=1)
    state = _build_initial_state(tokens, k, strategy, initial_topics)
    summary = ChainSummary(model.labels, model.top_topics, model.top_shares)
    extended = _run_finishing_chains(state, summary, strategy.finishing_sweeps, settings, seed, context, chain_count=1)
    return extended._replace(sample_rows=sample.rows)


def _build_initial_state(tokens: Tokens, k: int, strategy: Strategy, initial_topics: np.ndarray) -> Sample:
    topics = initial_topics.astype(np.min_scalar_type(k - 1))
    z = topics[tokens.docs] if strategy.uses_clusters else topics
    return Sample(tokens, z, k, FINISHING_INITIAL_ALPHA_SUM / k, compute_initial_priors(tokens, k)[1])


def _run_finishing_chains(
    initial_state: Sample,
    summary: ChainSummary,
    sweeps: int,
    settings: Settings,
    seed: int,
    context: TaskContext,
    chain_count: int = FINISHING_CHAIN_COUNT,
) -> Consensus:
    """Run short chains from one state, and average their counts in the second half of the steps."""
    tokens, k = initial_state.tokens, initial_state.k
    is_learned = settings.priors == "learned"
    template = Chain(k, seed, initial_state.alpha, initial_state.beta) if is_learned else settings.create_chain(k, seed)
    initial_chains = [template._replace(seed=derive_seed("finishing", seed, c)) for c in range(chain_count)]
    chains = ChainBatch(tokens, initial_chains, chain_count, [initial_state.z] * chain_count)

    doc_topic_sums = np.zeros((tokens.n_docs, k), np.float32)
    word_topic_sums = np.zeros((tokens.n_words, k), np.float32)
    interval = math.ceil(sweeps / FINISHING_STEP_COUNT)
    steps = range(interval, sweeps + 1, interval)
    averaged_steps = steps[len(steps) // 2 :]
    accumulators = {"by_doc": doc_topic_sums, "by_word": word_topic_sums}
    for sweep in chains.iterate_sweeps(
        steps, accumulators, context.enter_stage("finishing").scale_progress(1 / sweeps)
    ):
        if is_learned:  # The chains are so alike that they share the first one's priors.
            sample = chains.get_sample(0)
            priors = learn_alpha(sample), learn_beta(sample)[0]
            for c in range(chain_count):
                chains.set_priors(c, *priors)
        if sweep in averaged_steps:
            for c in range(chain_count):
                z = chains.get_sample(c).z
                accumulate_counts(tokens.docs, z, doc_topic_sums)
                accumulate_counts(tokens.words, z, word_topic_sums)

    order = np.argsort(-word_topic_sums.sum(axis=0, dtype=float), kind="stable")
    state_count = chain_count * len(averaged_steps)
    _, _, alpha, beta = chains.chains[0]
    return Consensus(
        summary.labels,
        doc_topic_sums[:, order] / state_count,
        word_topic_sums[:, order] / state_count,
        np.full(k, alpha)[order],
        np.array(beta),
        summary.top_topics,
        summary.top_shares,
    )
