"""Run the study: python -m book.support.real_text.study [PART]...

Each part on each corpus writes one file of scores under `book/results/real-text`, so a stopped run resumes.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr, xlogy
from scipy.stats import hypergeom
from scipy.stats.contingency import crosstab

import ldarepro
from book.support.studies.execution import lock_refit_directory, run_cases
from book.support.studies.real_text import corpora, peers
from book.support.studies.real_text.corpora import LabelledCorpus
from book.support.studies.real_text.peers import FitResult
from ldarepro.estimator.search import ESTIMATOR_VERSION
from ldarepro.metrics.likelihood import HeldOut, compute_perplexity
from ldarepro.metrics.registry import METRICS
from ldarepro.metrics.topics import compute_npmi
from ldarepro.reproduce import locations
from ldarepro.runs.files import write_text
from ldarepro.runs.store import Row
from ldarepro.seeds import compute_corpus_digest, create_rng
from ldarepro.validation import check_count_matrix

REAL_TEXT_DIRECTORY_NAME = "real-text"
HELD_OUT_DOCUMENT_SHARE = 0.1
COMPARED_METRICS = "griffiths2004", "cao2009", "arun2010", "deveaud2014", "confusion", "perplexity"
CONTROL_K = 16  # The control uses it on every corpus.
MIXED_DOCUMENT_COUNT = 50
PROJECTION_DIMENSIONS = 32
CURVE_COLUMNS = "held_out_gain", "silhouette", "support", "score", "score_std_error"
MIN_PRESENT_TOPIC_SHARE = 0.1  # A topic with at least this share of a document is present in it.
# Each setting is tried on the tuning corpora, and the one with the best mean AMI is used on the others.
PEER_SETTINGS: dict[str, list[dict[str, Any]]] = {
    "hdp": [
        {"initial_k": k, "eta": eta} for k, eta in [(10, 0.1), (50, 0.01), (50, 0.1), (50, 0.5), (50, 1.0), (150, 0.5)]
    ],
    "ensemble_lda": [{"num_topics": k} for k in (30, 100)],
}
PART_PEERS = {"hsbm": "graph-tool", "hdp": "tomotopy", "ensemble_lda": "gensim"}  # the parts that run only a peer


@dataclass(frozen=True)
class Design:
    """The defaults are the recorded study's."""

    tuning: tuple[str, ...] = corpora.TUNING_CORPORA
    development: tuple[str, ...] = corpora.DEVELOPMENT_CORPORA
    compared: tuple[str, ...] = corpora.WHOLE_CORPORA  # for the other ways to choose k
    evaluation: tuple[str, ...] = corpora.EVALUATION_CORPORA
    embedded: tuple[str, ...] = corpora.ENGLISH_EVALUATION_CORPORA
    development_seed_count: int = 2
    evaluation_seed_count: int = 5
    # The candidates and sweeps for the paper's metrics.
    candidates: tuple[int, ...] = 3, 5, 8, 10, 15, 20, 30, 40, 50, 60, 80, 100, 125, 150, 175, 200
    sweeps: int = 2000
    peers: tuple[str, ...] = "MALLET", "tomotopy", "gensim", "graph-tool", "BERTopic"

    @property
    def corpus_names(self) -> tuple[str, ...]:
        return self.development + self.evaluation

    def list_corpora(self, part: str) -> tuple[str, ...]:
        """Return the corpora that `part` runs on. The other ways to choose k are slow, and run on fewer."""
        corpora_by_part = {"side_by_side": self.corpus_names, "embeddings": self.embedded}
        return (corpora_by_part | dict.fromkeys(["same_k", "ablation"], self.evaluation)).get(part, self.compared)


RECORDED_DESIGN = Design()
GENERATED_DESIGN = Design(
    tuning=("generated-4",),
    development=("generated-4",),
    compared=("generated-4",),
    evaluation=("generated-6",),
    embedded=("generated-6",),
    evaluation_seed_count=2,
    candidates=tuple(range(2, 12)),
    sweeps=200,
)
Part = Callable[[LabelledCorpus, Design], Iterator[Row]]


def compute_ami(labels_a: np.ndarray, labels_b: np.ndarray) -> float:
    """Return the adjusted mutual information. scikit-learn has it, but is not a dependency of the book."""
    table, total = crosstab(labels_a, labels_b).count, len(labels_a)
    if table.size == 1:
        return 1.0
    sizes_a, sizes_b = table.sum(axis=1), table.sum(axis=0)
    entropy_sum = entr(sizes_a / total).sum() + entr(sizes_b / total).sum()
    information = entropy_sum - entr(table / total).sum()
    expected = 0.0  # Under random labels, each cell of the table is hypergeometric.
    for size in sizes_a:
        overlaps = np.arange(size + 1)[:, None]
        probabilities = np.exp(hypergeom.logpmf(overlaps, total, size, sizes_b))
        expected += (probabilities * xlogy(overlaps / total, total * overlaps / (size * sizes_b))).sum()
    return float((information - expected) / (entropy_sum / 2 - expected))


def score_fit(method: str, result: FitResult, data: LabelledCorpus, **extra_columns: object) -> Row:
    return {
        "method": method,
        "k": result.k,
        "ami": compute_ami(data.categories, result.dominant_topics),
        "coherence": compute_npmi(result.phi, data.corpus.counts),
        **extra_columns,
        "seconds": round(result.seconds, 1),
    }


def _time_select(corpus: object, **options: Any) -> tuple[FitResult, ldarepro.Choice]:
    start_time = time.process_time()
    choice = ldarepro.select(corpus, jobs=1, **options)
    model = choice.model()
    return FitResult(
        model.k, model.theta.argmax(axis=1), model.phi, time.process_time() - start_time, model.alpha
    ), choice


@cache
def _compile_kernels() -> None:
    ldarepro.select(ldarepro.generate(3, n_docs=40, n_words=30).counts, range(2, 20), jobs=1)


def _convert_model(model: ldarepro.TopicModel) -> FitResult:
    return FitResult(model.k, model.theta.argmax(axis=1), model.phi, 0)


def run_side_by_side(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    """Run `select` without k, and MALLET with k = the number of categories."""
    _compile_kernels()
    seed_count = design.evaluation_seed_count if data.name in design.evaluation else design.development_seed_count
    runs: dict[str, list[FitResult]] = {"select": []}
    for seed in range(seed_count):
        result, choice = _time_select(data.corpus, seed=seed)
        runs["select"].append(result)
        if seed == 0:
            for row in choice.agreement.to_dict("records"):
                curve_values = {column: row[column] for column in CURVE_COLUMNS}
                yield score_fit("candidate", _convert_model(choice.model(row["k"])), data, **curve_values)
        if CONTROL_K not in choice.candidates:
            choice = ldarepro.select(data.corpus, [CONTROL_K], seed=seed, jobs=1)
        yield score_fit("control", _convert_model(choice.model(CONTROL_K)), data, run=seed)
    if "MALLET" in design.peers:
        runs["mallet"] = [peers.fit_mallet(data.corpus.counts, data.category_count, seed) for seed in (1, 2)]
    for method, results in runs.items():
        disagreement = 1 - compute_ami(results[0].dominant_topics, results[1].dominant_topics)
        for run, result in enumerate(results):
            yield score_fit(method, result, data, run=run, disagreement=disagreement)


def run_embeddings(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    """Give `select` and BERTopic the same embeddings. Without BERTopic, they are random projections of the counts."""
    _compile_kernels()
    counts = data.corpus.counts
    if "BERTopic" in design.peers:
        assert data.corpus.texts is not None
        vectors, results = peers.fit_bertopic(data.corpus.texts, counts)
        for min_topic_size, result in zip(peers.BERTOPIC_MIN_TOPIC_SIZES, results, strict=True):
            yield score_fit("bertopic", result, data, setting=min_topic_size)
    else:
        vectors = counts @ create_rng("projection").standard_normal((counts.shape[1], PROJECTION_DIMENSIONS))
    corpus = replace(data.corpus, dropped_rows=[])  # Only the documents with words were embedded.
    for seed in range(design.evaluation_seed_count):
        yield score_fit(
            "select with embeddings", _time_select(corpus, embeddings=vectors, seed=seed)[0], data, run=seed
        )


def run_ablation(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    """Add one component of the method at a time, with k = the number of categories."""
    _compile_kernels()
    for priors in ("paper", "learned"):
        start_time = time.process_time()
        fit = ldarepro.fit(data.corpus, data.category_count, priors=priors, sweeps=1000)
        result = FitResult(fit.k, fit.theta.argmax(axis=1), fit.phi, time.process_time() - start_time)
        yield score_fit(f"one chain, {priors} priors", result, data)
    yield score_fit("consensus", _time_select(data.corpus, topics=[data.category_count], estimate=False)[0], data)


def _split_held_out(data: LabelledCorpus) -> tuple[LabelledCorpus, HeldOut]:
    """Split the documents into a training set and a held-out set, both on the training set's vocabulary."""
    counts, rng = data.corpus.counts, create_rng("real text")
    is_held_out = rng.random_sample(counts.shape[0]) < HELD_OUT_DOCUMENT_SHARE
    words = np.flatnonzero(counts[~is_held_out].sum(axis=0))
    held_out = HeldOut.split(check_count_matrix(counts[is_held_out][:, words]), rng)
    training_corpus = ldarepro.read_corpus(counts[~is_held_out][:, words])
    return LabelledCorpus(data.name, training_corpus, data.categories[~is_held_out]), held_out


def run_same_k(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    """Compare held-out perplexity with MALLET's at k = the number of categories, and test mixed membership."""
    training, held_out = _split_held_out(data)
    k = data.category_count
    models = {"select": _time_select(training.corpus, topics=[k], estimate=False)[0]}
    if "MALLET" in design.peers:
        models["mallet"] = peers.fit_mallet(training.corpus.counts, k, seed=1)
    for method, result in models.items():
        assert result.alpha is not None
        yield score_fit(
            f"{method} at the same k",
            result,
            training,
            perplexity=compute_perplexity(held_out, result.phi, result.alpha),
        )

    # Join pairs of documents from different categories, and test whether both dominant topics are present in each.
    counts = data.corpus.counts
    first, second = create_rng("mixed").randint(counts.shape[0], size=(2, MIXED_DOCUMENT_COUNT))
    mixed = ldarepro.read_corpus(sparse.vstack([counts, counts[first] + counts[second]]))
    result, choice = _time_select(mixed, topics=[k], estimate=False)
    first_topics, second_topics = result.dominant_topics[first], result.dominant_topics[second]
    shares = choice.theta[counts.shape[0] :]
    smaller_shares = np.minimum(
        shares[np.arange(len(shares)), first_topics], shares[np.arange(len(shares)), second_topics]
    )
    is_distinct = (first_topics != second_topics) & (data.categories[first] != data.categories[second])
    yield {
        "method": "mixed documents",
        "k": k,
        "shows_both": np.mean(smaller_shares[is_distinct] >= MIN_PRESENT_TOPIC_SHARE),
        "seconds": 0,
    }


def run_paper_metrics(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    """Score the fit at each metric's pick, under the paper's priors and sweeps."""
    _compile_kernels()
    training, held_out = _split_held_out(data)
    start_time = time.process_time()
    fits = ldarepro.fit_many(training.corpus, design.candidates, sweeps=design.sweeps, jobs=1)
    scores = pd.DataFrame([ldarepro.score(fit, training.corpus) for fit in fits])
    scores["perplexity"] = [compute_perplexity(held_out, fit.phi, fit.alpha) for fit in fits]
    seconds = time.process_time() - start_time
    for name in COMPARED_METRICS:
        fit = fits[design.candidates.index(METRICS[name].select_k(design.candidates, scores[name]))]
        yield score_fit(name, FitResult(fit.k, fit.theta.argmax(axis=1), fit.phi, seconds), training)


def run_hsbm(data: LabelledCorpus, design: Design) -> Iterator[Row]:
    for level, result in enumerate(peers.fit_hsbm(data.corpus.counts)):
        if result.k > 1:
            yield score_fit("hsbm", result, data, setting=level)


def run_hdp(setting: int, data: LabelledCorpus, design: Design) -> Iterator[Row]:
    yield score_fit("hdp", peers.fit_hdp(data.corpus.counts, **PEER_SETTINGS["hdp"][setting]), data, setting=setting)


def run_ensemble_lda(setting: int, data: LabelledCorpus, design: Design) -> Iterator[Row]:
    results = peers.fit_ensemble_lda(data.corpus.counts, **PEER_SETTINGS["ensemble_lda"][setting])
    for clustering, result in enumerate(results):
        yield score_fit("ensemble_lda", result, data, setting=setting, clustering=clustering)


def find_best_options(rows: pd.DataFrame, method: str, design: Design) -> dict[str, int]:
    """Return the indices of the setting, and of any clustering, with the best mean AMI on the tuning corpora."""
    method_rows = rows[(rows["method"] == method) & rows["corpus"].isin(design.tuning)]
    columns = list(method_rows.filter(["setting", "clustering"]).dropna(axis=1))
    totals = method_rows.groupby(columns, as_index=False)["ami"].sum()
    return {column: int(totals[column][totals["ami"].idxmax()]) for column in columns}


def filter_best_setting(rows: pd.DataFrame, method: str, design: Design) -> pd.DataFrame:
    """Return a row for each corpus. hSBM returns a hierarchy, so its best level on each corpus is used."""
    method_rows = rows[rows["method"] == method]
    if method == "bertopic":  # It is tuned on the corpora that it is scored on, which favors it.
        return method_rows[method_rows["setting"] == method_rows.groupby("setting")["ami"].mean().idxmax()]
    if method == "hsbm":
        return method_rows.loc[method_rows.groupby("corpus")["ami"].idxmax()]
    best = find_best_options(rows, method, design)
    return method_rows[(method_rows[list(best)] == list(best.values())).all(axis=1)]


def _run_case(function: Part, name: str, design: Design) -> list[Row]:
    data = corpora.load_corpus(name)
    counts = data.corpus.counts
    description = {
        "corpus": name,
        "categories": data.category_count,
        "documents": counts.shape[0],
        "tokens": int(counts.sum()),
    }
    versions = {"corpus_digest": compute_corpus_digest(counts), "estimator_version": ESTIMATOR_VERSION}
    return [description | row | versions for row in function(data, design)]


def _record_cases(cases: Iterable[tuple[str, Part, str]], design: Design, results_directory: Path) -> None:
    """Run each (file stem, part, corpus name) whose file does not exist, and write its rows."""
    missing: dict[str, Callable[[], list[Row]]] = {
        stem: partial(_run_case, part, name, design)
        for stem, part, name in cases
        if not (results_directory / REAL_TEXT_DIRECTORY_NAME / f"{stem}.csv").exists()
    }
    for stem, rows in run_cases(missing):
        write_text(
            results_directory / REAL_TEXT_DIRECTORY_NAME / f"{stem}.csv",
            pd.DataFrame(rows).to_csv(index=False, float_format="%.6g"),
        )


# The keys are the command's arguments, and the names of the recorded directories.
UNTUNED_PARTS: dict[str, Part] = {
    "side_by_side": run_side_by_side,
    "same_k": run_same_k,
    "ablation": run_ablation,
    "embeddings": run_embeddings,
    "papers_metrics": run_paper_metrics,
    "hsbm": run_hsbm,
}
TUNED_PARTS = {"hdp": run_hdp, "ensemble_lda": run_ensemble_lda}  # The first argument indexes PEER_SETTINGS.
REAL_TEXT_PARTS = *UNTUNED_PARTS, *TUNED_PARTS


def record_parts(parts: Sequence[str], design: Design, results_directory: Path) -> None:
    """Run the cases of `parts` that are missing from `results_directory`."""

    def run_settings(part: str, names: Iterable[str], settings: Iterable[int]) -> None:
        _record_cases(
            [
                (f"{part}/{name}-{setting}", partial(TUNED_PARTS[part], setting), name)
                for name, setting in product(names, settings)
            ],
            design,
            results_directory,
        )

    untuned = [part for part in parts if part not in TUNED_PARTS]
    _record_cases(
        [(f"{part}/{name}", UNTUNED_PARTS[part], name) for part in untuned for name in design.list_corpora(part)],
        design,
        results_directory,
    )
    for part in parts:
        if part in TUNED_PARTS:
            run_settings(part, design.tuning, range(len(PEER_SETTINGS[part])))
            best = find_best_options(_read_rows(results_directory), part, design)
            run_settings(part, design.compared, [best["setting"]])


def _read_rows(results_directory: Path) -> pd.DataFrame:
    return pd.concat(
        map(pd.read_csv, sorted(results_directory.glob(f"{REAL_TEXT_DIRECTORY_NAME}/*/*.csv"))), ignore_index=True
    )


def choose_design(profile: str, refit: bool) -> Design:
    """Return the design. A refit uses the real corpora only under the paper profile, with LDAREPRO_CORPORA set."""
    if not refit:
        return RECORDED_DESIGN
    design = RECORDED_DESIGN if profile == "paper" and corpora.CORPORA_VARIABLE in os.environ else GENERATED_DESIGN
    installed = peers.find_installed_peers(profile)
    return replace(design, peers=tuple(peer for peer in design.peers if peer in installed))


def load_rows(design: Design, refit: bool) -> pd.DataFrame:
    if not refit:
        return _read_rows(locations.RESULTS_DIRECTORY)
    with lock_refit_directory((REAL_TEXT_DIRECTORY_NAME, design, ESTIMATOR_VERSION)) as results_directory:
        record_parts(
            [part for part in REAL_TEXT_PARTS if part not in PART_PEERS or PART_PEERS[part] in design.peers],
            design,
            results_directory,
        )
    return _read_rows(results_directory)
