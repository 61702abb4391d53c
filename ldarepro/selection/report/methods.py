"""Describe in prose how a model and its intervals were computed."""

import math
from collections.abc import Hashable, Sequence

from ldarepro import __version__
from ldarepro.corpus.messages import format_count, format_excerpt
from ldarepro.corpus.model import Corpus
from ldarepro.estimator import scoring_rule
from ldarepro.estimator.consensus import FINISHING_CHAIN_COUNT
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.estimator.document_sample import UNUSUAL_FRACTION
from ldarepro.estimator.estimate import Estimate
from ldarepro.estimator.held_out import count_splits
from ldarepro.estimator.independent_chains import INDEPENDENT_SWEEPS
from ldarepro.estimator.search import Search
from ldarepro.gibbs.fitting import Settings
from ldarepro.selection.analysis.clusters import Clusters

METHOD_REFERENCES = (
    "Blei, Ng and Jordan (2003), Latent Dirichlet allocation, Journal of Machine Learning Research 3.",
    "Griffiths and Steyvers (2004), Finding scientific topics, PNAS 101 (suppl. 1).",
    "Minka (2000), Estimating a Dirichlet distribution.",
)
GROUP_INTERVALS_SENTENCE = (
    "Each group's mean share has the union of a Wilson and a Jeffreys interval, at its effective sample size."
)


def describe_intervals(column: Hashable, clusters: Clusters | None) -> str:
    """State what the intervals of the groups in `column` treat as independent."""
    if clusters is None or clusters.column == column:
        return "The 95% intervals treat the documents as independent, and the topics as known."
    return (
        f"The 95% intervals are clustered by the column {format_excerpt(clusters.column)}, which gives "
        f"{clusters.codes.max() + 1:,} clusters. They treat the topics as known."
    )


def describe_methods(
    corpus: Corpus,
    deduplicated: DeduplicatedCorpus,
    settings: Settings,
    seed: int,
    estimate: Estimate,
    search: Search,
    k: int,
    analysis_sentences: Sequence[str],
) -> str:
    """Return a paragraph for an article about the model at `k`. It ends with `analysis_sentences` and references."""
    document_count, word_count = corpus.counts.shape
    sentences = []
    if not corpus.cleaning.as_given:
        sentences.append("Texts were lowercased and tokenized, without markup, links or numbers.")
    if corpus.cleaning.chunk_size:
        sentences.append(f"Each text was cut into documents of about {corpus.cleaning.chunk_size:,} words.")
    if corpus.cleaning.phrases:
        phrase_count = format_count(len(corpus.cleaning.phrases), "collocation")
        sentences.append(f"We joined {phrase_count} into single words, by normalised pointwise mutual information.")
    sentences += [f"We removed {removal}." for removal in corpus.removals]
    if corpus.cleaning.stem:
        sentences.append("Words with the same Snowball stem were counted as one.")
    sentences.append(
        f"The corpus had {document_count:,} documents, {word_count:,} different words "
        f"and {corpus.counts.sum():,} tokens."
    )
    if deduplicated.duplicate_count:
        sentences.append(
            f"The fit left out {format_count(deduplicated.duplicate_count, 'document')} with an earlier one's words."
        )
    if deduplicated.spans or corpus.cleaning.boilerplate:
        sentences.append("Recurring passages of boilerplate were removed.")

    sentences.append(
        "We fitted latent Dirichlet allocation (Blei, Ng and Jordan, 2003) by collapsed Gibbs sampling (Griffiths and "
        f"Steyvers, 2004), with ldarepro {__version__} and seed {seed}."
    )
    if search.is_sampled:
        sentences.append(
            f"The number of topics was chosen on a sample of {len(search.sample.rows):,} documents. Of these, "
            f"{UNUSUAL_FRACTION:.0%} were those that a smaller sample explained worst, and the rest were random."
        )
    if search.searched_ks:
        sentences += _describe_rule(search, estimate)
    elif estimate.k == 1:
        sentences.append("Independent chains gave no evidence for any number of topics.")
    else:
        upper_limit = "up" if estimate.high == math.inf else f"to {estimate.high}"
        sentences.append(
            "We ran independent chains with more topics than needed, and counted the topics that recurred among them. "
            f"This gave an estimate of {estimate.k}, with a range from {estimate.low} {upper_limit}."
        )
    if settings.priors == "learned":
        priors = "an alpha for each topic, and beta, learned by fixed-point iteration (Minka, 2000)"
    else:
        priors = f"alpha = {settings.create_chain(k, seed).alpha:.3g} and beta = {settings.beta:g}"
    start = f"the most typical of {len(search.models[k].labels)} independent chains"
    if search.strategy.uses_clusters:
        start = "a hierarchical clustering of the documents by their shares in independent chains"
        start += " and by their embeddings" * search.strategy.uses_embeddings
    fit = f"{FINISHING_CHAIN_COUNT} short chains that started from {start}"
    origin = (
        f"is a short chain on all documents, from the sample's mean of {fit}"
        if search.is_sampled
        else f"averages {fit}"
    )
    sentences.append(f"The reported model has {k} topics. It {origin}, with {priors}.")
    references = METHOD_REFERENCES if settings.priors == "learned" else METHOD_REFERENCES[:2]
    return " ".join([*sentences, *analysis_sentences, "References:", *references])


def _describe_rule(search: Search, estimate: Estimate) -> list[str]:
    first, last = search.searched_ks[0], search.searched_ks[-1]
    ks = f"each of {len(search.searched_ks)} numbers of topics from {first} to {last}"
    sentences = [
        f"We ran {count_splits(search.sample.counts)} independent chains of {INDEPENDENT_SWEEPS} sweeps at "
        f"{f'{first} topics' if first == last else ks}. Each held out a different fifth of the documents, and measured "
        "the gain in the likelihood of their words over a unigram model."
    ]
    if estimate.basis == "none":
        return [*sentences, "No gain was more than two standard errors above zero."]
    if first == last:
        return [*sentences, "The gain was more than two standard errors above zero. No other number was compared."]
    scale_k = min(last, max(first, scoring_rule.FIRST_STAGE_MAX_K))
    cost = search.strategy.doubling_cost
    score = (
        f"The score was the gain relative to the best gain up to {scale_k} topics, less {f'{cost} and ' * (cost > 0)}"
        "the gain's relative standard error for each doubling of the number of topics."
    )
    if search.strategy.uses_clusters:
        sentences.append("We clustered the documents by their shares in all the chains, and measured the silhouette.")
        score += (
            f" To that we added {scoring_rule.SILHOUETTE_WEIGHT} times the silhouette, and "
            f"{scoring_rule.DISTINCT_WEIGHT} times the relative gain times the silhouette's excess over "
            f"{scoring_rule.MIN_DISTINCT_SILHOUETTE}. We subtracted {scoring_rule.ATYPICAL_COST} times the squared "
            f"number of doublings from {scoring_rule.compute_typical_k(len(search.sample.rows)):.3g} topics."
        )
    limit = f" The range of similar scores reached {last}, where the comparison ended." * (estimate.high > last)
    peak = f"Its peak was centred on {estimate.k} topics"
    similar = f"it was near its maximum from {estimate.low} to {min(estimate.high, last)}"
    return [*sentences, score, f"{peak}, and {similar}.{limit}"]
