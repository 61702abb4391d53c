"""`select`: check the request, search for k, score the candidates, and write the tables."""

import os
import sys
import tempfile
from collections.abc import Callable, Hashable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldarepro import validation
from ldarepro.corpus.model import Corpus
from ldarepro.corpus.reading import read_corpus
from ldarepro.estimator.agreement import compute_agreement
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.search import MAX_K, Search
from ldarepro.estimator.search_tasks import SharesTask
from ldarepro.estimator.topics import FittedTopics
from ldarepro.gibbs.fitting import PAPER_BETA, Priors, Settings
from ldarepro.runs.runner import Resources
from ldarepro.runs.store import Store
from ldarepro.seeds import compute_digest
from ldarepro.selection.analysis.clusters import get_clusters
from ldarepro.selection.analysis.diagnostics import build_flags
from ldarepro.selection.analysis.groups import build_groups
from ldarepro.selection.analysis.topic_labels import LabelSource, load_labels
from ldarepro.selection.analysis.weak_topics import describe_weak_topics
from ldarepro.selection.choice import Choice
from ldarepro.selection.embeddings import EmbeddingSource, drop_empty_documents, load_embeddings
from ldarepro.selection.execution import StoreExecutor
from ldarepro.selection.forecast import Forecast
from ldarepro.selection.model import TopicModel
from ldarepro.selection.recommendation import build_recommendation, describe_deduplication, suggest_candidates
from ldarepro.selection.report.methods import GROUP_INTERVALS_SENTENCE, describe_methods
from ldarepro.selection.scoring import Scoring
from ldarepro.selection.storage import writer
from ldarepro.selection.storage.file_names import OutputOptions, get_result_name
from ldarepro.selection.storage.summary import StoredModels
lazy from ldarepro.selection.analysis.formulas import build_design

LEARNED_PRIOR_SWEEPS = 200  # With learned priors, the metric chains converge in a tenth of the paper's sweeps.


class SelectionRequest(NamedTuple):
    candidates: list[int] | None
    k: int | None
    by_columns: list[Hashable]
    cluster: Hashable | None
    labels: dict[int, str]
    effects: str | None
    should_search: bool
    embeddings: np.ndarray | None  # a row for each row of the corpus's counts


def select(
    corpus: object,
    topics: Iterable[int] | None = None,
    *,
    k: int | None = None,
    embeddings: EmbeddingSource | None = None,
    by: Hashable | list[Hashable] | None = None,
    cluster: Hashable | None = None,
    effects: str | None = None,
    labels: LabelSource | None = None,
    priors: Priors | None = None,
    seed: int = 0,
    replicates: int = 1,
    held_out: float = 0,
    alpha: float | None = None,
    beta: float | None = None,
    sweeps: int | None = None,
    keep: int = 50,
    estimate: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Choice:
    """Recommend a number of topics, and fit a model at each candidate.

    Parameters
    ----------
    corpus : Corpus, or anything that `read_corpus` reads
    topics : iterable of int, optional
        The candidates. By default the search chooses them, and recommends the k that `estimate_k` gives. If they are
        given, the one nearest to that is recommended.
    k : int, optional
        Use this number of topics in place of the recommendation. If it is not a candidate, it becomes one.
    embeddings : array of shape (documents, dimensions), or the path of a .npy file, optional
        A vector for each document as read, including any that is dropped for having no words. The vectors guide the
        topics and the choice of k. The models still need only the words of new documents.
    by : str or list of str, optional
        Columns of the corpus's table, such as a date or a group. The report shows how the topics vary over each.
    cluster : str, optional
        The column that names each row's source, or "none", for the intervals of `by` and `effects`.
    effects : str, optional
        A formula for `TopicModel.estimate_effects`, whose table and figure are saved and shown in the report.
    labels : dict, or the path of a CSV file of topic and label, optional
        Names for the topics at `k`, by their numbers in a run without labels. Topics with the same label are merged.
        They are refused if `out` has the tables of other topics.
    priors : "learned" or "paper", optional
        The priors of the models and of the metric chains. They are learned by default. "paper" fixes them at
        alpha = 50 / k and beta = 0.1, and an output directory that already holds results keeps its priors.
    alpha, beta : float, optional
        Fix the priors at other values.
    seed : int
        A seed gives the same result with any number of threads.
    sweeps, keep, replicates, held_out
        For the paper's metrics, which are scored on separate *metric chains*, and do not affect the recommendation.
        `sweeps` is 200 with learned priors and 2,000 with fixed ones, and `keep` is as in `fit`. `replicates` is the
        number of those chains at each k. `held_out` is the share of documents kept from them, to measure perplexity on.
    estimate : bool
        If False, skip the search and any count, and compare only the `topics` given. Each model then depends on the
        other candidates.
    jobs : int, optional
        The number of threads, by default one for each core.
    scheduler : str, optional
        The address of a Dask cluster to use instead of threads.
    out : str or path, optional
        A directory for the tables and `report.html`. Calling again with it adds to its candidates, and fits only what
        is new.
    progress : bool
        Print what was read, the expected time and progress bars.

    Returns
    -------
    Choice

    Examples
    --------
    >>> import ldarepro
    >>> data = ldarepro.generate(k=3, beta=0.05, n_docs=150, n_words=100, doc_length=40)
    >>> choice = ldarepro.select(data.counts)
    >>> choice
    <Choice: The corpus has 3 topics. Use k = 3.>
    >>> choice.model().shares.shape, choice.model(5).top_words(4).shape
    ((150, 3), (5, 4))
    """
    settings = _build_settings(priors, alpha, beta, sweeps, keep, out)
    resources = Resources(validation.resolve_job_count(jobs), scheduler, progress, resumable=out is not None)
    seed = validation.check_integer("seed", seed, 0)
    ks = None if topics is None else sorted(set(validation.check_topic_counts(topics)))
    replicates = validation.check_integer("replicates", replicates, 1, validation.MAX_REPLICATES)
    validation.check_fit_count(replicates * len(ks or []))
    if not isinstance(estimate, bool | np.bool_):
        raise ValueError(f"estimate must be True or False, not {estimate!r}")
    if ks is None and not estimate:
        raise ValueError("topics is required with estimate=False (--topics with --no-estimate)")
    if k is not None:
        k = validation.check_integer("k", k, 2, validation.MAX_TOPICS)
    topic_labels = {} if labels is None else load_labels(labels, k or validation.MAX_TOPICS)
    vectors = None if embeddings is None else load_embeddings(embeddings)

    if not isinstance(corpus, Corpus):
        _print_progress(resources, "Reading the corpus.")
        corpus = read_corpus(corpus)
    requested_columns = [] if by is None else by if isinstance(by, list | tuple) else [by]
    by_columns = [build_groups(corpus.metadata, column, corpus.date_format).column for column in requested_columns]
    if cluster is not None or effects is not None:
        clusters = get_clusters(corpus.metadata, corpus.ids, cluster)
        if effects is not None:
            build_design(corpus.metadata, effects, corpus.date_format, clusters)
    if vectors is not None:
        vectors = drop_empty_documents(vectors, corpus)
    request = SelectionRequest(
        ks, k, list(dict.fromkeys(by_columns)), cluster, topic_labels, effects, bool(estimate), vectors
    )
    _print_progress(resources, "\n".join(corpus.summary()))
    scoring = Scoring(corpus.counts, settings, seed, replicates, held_out)
    scoring.check_limits([*(ks or []), k or 2], resources.jobs)
    if vectors is not None:
        scoring.identity = {**scoring.identity, "embeddings": compute_digest(vectors.view(np.int32))}

    with tempfile.TemporaryDirectory() if out is None else nullcontext(out) as directory:
        store = Store(directory)
        writer.check_output_directory(store, OutputOptions.from_request(corpus, request.by_columns, effects))
        with store.lock_for_writing(scoring.identity), resources.share_connection() as resources:
            _print_progress(resources, "Looking for copies and boilerplate.")
            deduplicated = DeduplicatedCorpus.from_counts(corpus.counts, corpus.pruned_counts)
            choice, stored_models = _build_choice(corpus, deduplicated, request, scoring, store, resources)
            if out is not None:
                _print_progress(resources, "Writing the tables and the report.")
                writer.write_choice(store.directory, choice, corpus, deduplicated, stored_models)
    return choice


def _build_settings(
    priors: Priors | None,
    alpha: float | None,
    beta: float | None,
    sweeps: int | None,
    keep: int,
    out: str | os.PathLike[str] | None,
) -> Settings:
    has_given_prior = alpha is not None or beta is not None
    if priors == "learned" and has_given_prior:
        raise ValueError("priors cannot be both learned and given: omit alpha and beta, or omit priors")
    if priors is None:
        has_stored_fixed_priors = (
            out is not None and Store(out).exists() and "priors" not in Store(out).manifest["protocol"]
        )
        priors = "paper" if has_given_prior or has_stored_fixed_priors else "learned"
    if sweeps is None:
        sweeps = LEARNED_PRIOR_SWEEPS if priors == "learned" else Settings().sweeps
    if alpha is not None:
        alpha = validation.check_prior("alpha", alpha)  # one number, as it serves every k
    return Settings(alpha, PAPER_BETA if beta is None else beta, sweeps, keep, priors)


def _build_choice(
    corpus: Corpus,
    deduplicated: DeduplicatedCorpus,
    request: SelectionRequest,
    scoring: Scoring,
    store: Store,
    resources: Resources,
) -> tuple[Choice, StoredModels]:
    """Return the choice, and the name of each of its models in the store."""
    scoring.check_stored_rows(store, resources.jobs)
    deduplication_digest = compute_digest(deduplicated.rows, deduplicated.words, *deduplicated.spans)
    executor = StoreExecutor(store, resources, deduplication_digest)
    embeddings = None if request.embeddings is None else request.embeddings[deduplicated.first_rows]
    search = Search(deduplicated.counts, scoring.settings, scoring.seed, executor, embeddings)
    forecast = None
    if resources.progress and not resources.scheduler and store.is_empty():
        forecast = Forecast(
            search, scoring, request.candidates or [], executor.threads, defers_scoring=_defers_scoring(resources)
        )
    estimate, ks = _run_search(search, request, scoring.list_scored_ks(store), scoring.max_k, forecast)
    recommendation = build_recommendation(estimate, ks, search.searched_ks, scoring.max_k)
    reasons = recommendation.reasons + describe_deduplication(deduplicated, corpus.vocabulary)
    chosen_k = request.k or recommendation.k
    topics = {k: FittedTopics.from_consensus(search.models[k], deduplicated, len(corpus.vocabulary)) for k in ks}
    share_tasks = {k: SharesTask(corpus.counts, k, topics[k], search.model_tasks[k]) for k in reversed(ks)}
    share_results = dict(zip(share_tasks, executor(list(share_tasks.values())), strict=True))

    consensuses = search.models  # The closure must not keep the search's executor and its connection alive.

    def build_model(k: int) -> TopicModel:
        shares = share_results[k]["shares"]
        return TopicModel.from_consensus(corpus, deduplicated, consensuses[k], shares, request.cluster)

    model = build_model(chosen_k)
    model_names = {k: get_result_name(search.model_tasks[k], deduplication_digest) for k in ks}
    if request.labels:
        writer.check_labelled_model(
            store.directory, model_names[chosen_k], chosen_k, is_k_requested=request.k is not None
        )
        model = model.apply_labels(request.labels)
    scoring.check_limits(ks, resources.jobs)
    score_loader: Callable[[], pd.DataFrame] = partial(scoring.compute_unstored_scores, ks, resources)
    if not _defers_scoring(resources):
        score_loader = scoring.compute_scores(store, ks, resources).copy
    choice = Choice(
        k=chosen_k,
        recommendation=recommendation._replace(reasons=reasons),
        agreement=pd.DataFrame([_build_agreement_row(search, k) for k in ks]),
        flags=build_flags(model.topic_word_counts, corpus) + describe_weak_topics(model.weaknesses, chosen_k),
        methods=describe_methods(
            corpus,
            deduplicated,
            scoring.settings,
            scoring.seed,
            estimate,
            search,
            chosen_k,
            _describe_analysis(model, chosen_k, request),
        ),
        estimate=estimate if request.should_search else None,
        corpus=corpus,
        identity=scoring.identity,
        by_columns=request.by_columns,
        labels=request.labels,
        effects_formula=request.effects,
        _model_loaders={k: partial(build_model, k) for k in ks},
        _score_loader=score_loader,
    )
    share_names = {k: get_result_name(share_tasks[k], deduplication_digest) for k in ks}
    return choice, StoredModels(model_names, share_names)


def _defers_scoring(resources: Resources) -> bool:
    """Return whether the paper's metrics can wait for their first use: no report needs them, and no cluster."""
    return not resources.resumable and not resources.scheduler


def _describe_analysis(model: TopicModel, fitted_k: int, request: SelectionRequest) -> list[str]:
    """Return the sentences of the methods paragraph on merged topics, groups and effects."""
    sentences = [f"We merged some of these topics, which left {model.k}."] if model.k < fitted_k else []
    if request.by_columns:
        sentences.append(GROUP_INTERVALS_SENTENCE)
        sentences += dict.fromkeys(map(model.describe_intervals, request.by_columns))
    if request.effects is not None:
        sentences.append(model.build_design(request.effects).describe())
    return sentences


def _run_search(
    search: Search, request: SelectionRequest, stored_ks: list[int], max_k: int, forecast: Forecast | None
) -> tuple[Estimate, list[int]]:
    """Return the estimate and the candidates, all fitted. They include `stored_ks`, the candidates of earlier runs."""
    ks = request.candidates or []
    added_ks = {*stored_ks, *([request.k] if request.k else [])}

    def print_forecast(will_count: bool, max_searched_k: int) -> None:
        if forecast:
            print(forecast.describe_with_search(will_count, max_searched_k), file=sys.stderr)

    if request.should_search:
        estimate = search.estimate(max([MAX_K, *ks]), print_forecast)
    else:
        if forecast:
            print(forecast.describe_without_search(), file=sys.stderr)
        estimate = search.select_among({*ks, *added_ks})
    if not ks:
        default_ks = search.searched_ks or suggest_candidates(estimate.k, max_k)
        ks = sorted(k for k in default_ks if k <= max_k)
    ks = sorted({*ks, *added_ks})
    if not search.searched_ks:  # The table has a score for each candidate, whatever gave the answer.
        search.comparison.compare(ks)
    search.fit_models(ks)
    return estimate, ks


def _build_agreement_row(search: Search, k: int) -> dict[str, float]:
    """Return a row of `Choice.agreement`. Its keys are stored as column names."""
    agreement = compute_agreement(search.models[k].labels, k)
    score, score_std_error = search.comparison.compute_score(k)
    return {
        "k": k,
        "chains": len(search.models[k].labels),
        "support": agreement.support,
        "information": agreement.information,
        "same_topic": agreement.same_topic,
        "stable_topics": agreement.stable_topics,
        "used_topics": agreement.used_topics,
        "held_out_gain": search.comparison.get_gain(k),
        "silhouette": search.comparison.levels[k].silhouette,
        "score": score,
        "score_std_error": score_std_error,
    }


def _print_progress(resources: Resources, line: str) -> None:
    if resources.progress:
        print(line, file=sys.stderr)
