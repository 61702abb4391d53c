"""What `select` and `load_choice` return."""

from collections.abc import Callable, Hashable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from ldarepro.corpus.model import Corpus
from ldarepro.estimator.agreement import label_documents
from ldarepro.estimator.estimate import Estimate
from ldarepro.gibbs.state import Fit
from ldarepro.metrics.registry import METRICS
from ldarepro.runs.curves import compute_picks
from ldarepro.runs.store import Identity
from ldarepro.selection.analysis.top_words import list_distinctive_words
from ldarepro.selection.inference import sample_state
from ldarepro.selection.model import TopicModel
from ldarepro.selection.recommendation import Recommendation
from ldarepro.selection.report.templates import render_template
lazy from ldarepro.selection.report import figures, topic_map
lazy from ldarepro.selection.report.style import FigureFactory


@dataclass(repr=False, eq=False, kw_only=True)
class Choice:
    """A recommended number of topics, the evidence for it, and a topic model at every candidate.

    Attributes
    ----------
    k : int
        The recommended candidate, or the one that you asked for.
    recommendation
        `k`, a range from `low` to `high`, `confident`, and the `headline` and `reasons` in words.
    agreement : DataFrame
        A row for each candidate `k`, about its independent `chains`. `information` is their
        adjusted mutual information, `same_topic` the share of documents that they put in the same topic beyond chance,
        and `support` the product of the two. `stable_topics` counts the topics that two chains both find, and
        `used_topics` those that lead in more than one document. `held_out_gain` is how much better a chain predicts
        new documents' words than word frequencies do, and `silhouette` is how distinct the k clusters of documents are
        that all the chains agree on. `score` combines the gain, a penalty on k and, unless documents are long, the
        silhouette. It has the error `score_std_error`, and is NaN above the search's limit, or if no k beats chance.
        A run from before 0.8 lacks `silhouette`, and one from before 0.7 lacks the last four columns.
    flags : list of str
        Warnings about the topics, each with the option that fixes it.
    methods : str
        A paragraph for an article.
    estimate : Estimate or None
        The result of `estimate_k`, unless it was turned off.
    scores : DataFrame
        The paper's metrics and others, with a row for each candidate and replicate. If `select` had no `out` and no
        `scheduler`, their chains run when this, `picks` or `plot` is first used.
    picks : dict
        Each metric's k, from its mean curve. They have no part in the recommendation.
    corpus : Corpus
        From `load_choice`, it has no texts, and is None for an output directory from before 0.4.
    by_columns : list
        The columns that were given as `by`. `by` is the first of them, or None.
    labels : dict
        The labels that were given for the topics at `k`. ``model()`` has them.
    effects_formula : str or None
        The formula that was given as `effects`.
    theta : ndarray of shape (documents, k)
        ``model().shares`` as an array.
    fit : Fit
        A topic for every token, sampled from ``model()``.
    """

    k: int
    recommendation: Recommendation
    agreement: pd.DataFrame
    flags: list[str]
    methods: str
    estimate: Estimate | None
    corpus: Corpus | None
    identity: Identity  # of the store
    by_columns: list[Hashable]
    labels: dict[int, str]
    effects_formula: str | None
    _model_loaders: Mapping[int, Callable[[], TopicModel]]  # lazy, as all models together may not fit in memory
    _score_loader: Callable[[], pd.DataFrame]  # lazy, as the metric chains cost as much as the search

    def __repr__(self) -> str:
        return f"<Choice: {self._describe_k()}>"

    def _repr_html_(self) -> str:
        notes = self.recommendation.reasons + self.flags
        return render_template("choice.html", headline=self._describe_k(), notes=notes, candidates=self.candidates)

    def _describe_k(self) -> str:
        is_overridden = self.k != self.recommendation.k
        return self.recommendation.headline + f" The model is for k = {self.k}, as you asked." * is_overridden

    def __getstate__(self) -> dict[str, object]:
        """Load every model and the scores, since a pickle must not depend on the output directory."""
        model_loaders = {k: partial(copy, load()) for k, load in self._model_loaders.items()}
        return vars(self) | {"_model_loaders": model_loaders, "_score_loader": self.scores.copy}

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._score_loader()

    @cached_property
    def picks(self) -> dict[str, int]:
        metrics = [metric for metric in METRICS if metric in self.scores]
        return compute_picks(self.scores.groupby("k")[metrics].mean().reset_index())

    @property
    def by(self) -> Hashable | None:
        return self.by_columns[0] if self.by_columns else None

    @property
    def candidates(self) -> list[int]:
        return sorted(self._model_loaders)

    @property
    def was_counted(self) -> bool:
        return self.estimate is not None and bool(self.estimate.rounds)

    def model(self, k: int | None = None) -> TopicModel:
        """Return the topic model at a candidate, with no more fitting.

        Parameters
        ----------
        k : int, optional
            Any k in `agreement`. By default, `self.k`.

        Returns
        -------
        TopicModel
        """
        k = self.k if k is None else k
        if k not in self.candidates:
            candidates = ", ".join(map(str, self.candidates))
            raise ValueError(f"k = {k!r} is not among the candidates, {candidates}: run select with k={k!r}")
        index = self.candidates.index(k)
        neighbor_ks = [other for other in self.candidates[max(index - 1, 0) : index + 2] if other != k]
        neighbor_loaders = [partial(self._load_theta, other) for other in neighbor_ks]
        model = replace(self._model_loaders[k](), neighbor_loaders=neighbor_loaders)
        return model.apply_labels(self.labels) if self.labels and k == self.k else model

    def _load_theta(self, k: int) -> np.ndarray:
        return self._model_loaders[k]().theta

    @cached_property
    def theta(self) -> np.ndarray:
        return self.model().theta

    @cached_property
    def fit(self) -> Fit:
        if self.corpus is None:
            raise ValueError("an output directory from before 0.4 lacks the counts: use model()")
        model = self.model()
        return sample_state(self.corpus.counts, model.theta, model.phi, model.alpha, model.beta)

    def plot(self) -> Figure:
        """Plot each metric's curve, with its pick and the recommended k."""
        return figures.plot_curves(self.scores, self.picks, marker=("recommended k", self.recommendation.k))

    def plot_evidence(self, *, new_figure: FigureFactory | None = None) -> Figure:
        """Plot the evidence for the recommendation: the score at each k, or the topics counted in each round."""
        if self.estimate is not None and self.was_counted:
            return figures.plot_rounds(self.estimate, new_figure)
        if self.agreement.empty:
            raise ValueError("an output directory from before 0.4 lacks the agreement: use plot()")
        return figures.plot_score(self.agreement, self.recommendation, new_figure)

    def plot_map(self, *, new_figure: FigureFactory | None = None) -> Figure:
        """Plot which topics persist, split or merge as k grows, and how stable each is."""
        columns = [self._build_map_column(k) for k in topic_map.select_map_ks(self.candidates, self.k)]
        return topic_map.plot_map(columns, self.k, new_figure)

    def _build_map_column(self, k: int) -> topic_map.MapColumn:
        model = self.model(k)
        top_words = list_distinctive_words(model.topic_word_counts, model.vocabulary, 2)
        return topic_map.MapColumn(
            k=k,
            main_topics=label_documents(model.theta[model.unique_rows]),
            stability=model.stability,
            labels=model.figure_labels,
            names=[label or " ".join(words) for label, words in zip(model.labels, top_words, strict=True)],
        )
