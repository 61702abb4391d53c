# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real text
#
# Real text has no true number of topics. News divides into sections, sections into stories, and stories into articles,
# and a model can always go one step finer. But a useful level does two things: it predicts the words of new documents,
# and chains from different random starts agree on its groups of documents. `select` recommends the $k$ that does both
# best.
#
# This chapter explains that rule, and tests it on corpora that people have sorted into categories.

# %% tags=["parameters"]
profile = "paper"  # or "quick": the size of the studies that `refit` runs
refit = False  # run this chapter's studies again, instead of reading their results

# %% tags=["hide-input"]
import pandas as pd
from matplotlib import pyplot as plt

from book.support import page
from book.support.analysis import results
from book.support.figures.assertions import assert_points_plotted
from book.support.studies.real_text import corpora, peers, study
from ldarepro.estimator import document_sample, held_out, independent_chains, profiles, scoring_rule, search, strategy
from ldarepro.metrics.registry import METRICS
from ldarepro.selection.report.style import BLUE, FIGURE_WIDTH, GREY, ORANGE, RED

page.initialize_chapter()
design = study.choose_design(profile, refit)
rows, corpus_names = study.load_rows(design, refit), list(design.corpus_names)
is_generated = design.corpus_names == study.GENERATED_DESIGN.corpus_names
has_mallet = "MALLET" in design.peers
if refit:
    missing_peers = [peer for peer in study.RECORDED_DESIGN.peers if peer not in design.peers]
    details = f"on {len(corpus_names)} small corpora of generated text" if is_generated else "on the real corpora"
    page.display_markdown(
        results.describe_refit(details + (f", without {page.format_list(missing_peers)}" if missing_peers else ""))
    )
page.save_table("real-text", rows)
page.glue_values(
    short_sweeps=independent_chains.INDEPENDENT_SWEEPS,
    min_splits=held_out.MIN_SPLIT_COUNT,
    max_splits=held_out.DOCUMENT_FOLD_COUNT,
    neighbor_count=profiles.NEIGHBOR_COUNT,
    embedding_weight=profiles.EMBEDDING_WEIGHT,
    typical_k=scoring_rule.TYPICAL_K,
    typical_documents=scoring_rule.MIN_DOCUMENTS_PER_TYPICAL_TOPIC,
    atypical_cost=scoring_rule.ATYPICAL_COST,
    doubling_cost=strategy.DOUBLING_COST,
    silhouette_weight=scoring_rule.SILHOUETTE_WEIGHT,
    distinct_weight=scoring_rule.DISTINCT_WEIGHT,
    distinct_silhouette=scoring_rule.MIN_DISTINCT_SILHOUETTE,
    peak_depth=scoring_rule.PEAK_DEPTH,
    always_up_to=scoring_rule.FIRST_STAGE_MAX_K,
    first_tokens=document_sample.FIRST_SAMPLE_TOKENS,
    min_first_documents=document_sample.MIN_SAMPLE_DOCUMENTS,
    max_first_documents=document_sample.MAX_FIRST_SAMPLE_DOCUMENTS,
    sampled_ratio=document_sample.MIN_SAMPLED_RATIO,
    unusual_fraction=document_sample.UNUSUAL_FRACTION,
    converged_ratio=search.MAX_CONVERGED_RATIO,
    max_samples=search.MAX_SAMPLE_COUNT,
    mixed_length=strategy.MIN_MIXED_LENGTH,
    length_ratio=independent_chains.MAX_LENGTH_RATIO,
    control_k=study.CONTROL_K,
    whole_count=len(design.compared),
    development_count=len(design.development),
    evaluation_count=len(design.evaluation),
    development_seeds=design.development_seed_count,
    evaluation_seeds=design.evaluation_seed_count,
    sample_documents=corpora.MAX_SAMPLE_DOCUMENTS,
    sample_characters=corpora.MAX_SAMPLE_CHARACTERS,
)
corpus_sets = {"Development": list(design.development), "Evaluation": list(design.evaluation)}


def get_method_rows(method):
    """Return one method's rows, indexed by corpus. A tuned method keeps only its best development setting."""
    method_rows = rows[rows["method"] == method]
    if method in (*study.PART_PEERS, "bertopic"):
        method_rows = study.filter_best_setting(rows, method, design)
    return method_rows.set_index("corpus")


def compute_corpus_means(method, column):
    return get_method_rows(method).groupby("corpus")[column].mean().reindex(corpus_names)


def is_near_category_count(runs):
    return runs["k"].between(runs["categories"] / 2, 2 * runs["categories"])


# %% [markdown]
# ## The rule
#
# **Run chains.** A *split* holds out one document in five. We make {glue:text}`min_splits` to {glue:text}`max_splits`
# splits, more for a small corpus, and on each we run a chain at every candidate $k$ for {glue:text}`short_sweeps`
# sweeps.
#
# **Measure prediction.** In each held-out document, a third of the words are hidden, with all their repeats, and the
# rest give the document's shares. If $p$ is a hidden word's probability under those shares, and $u$ its probability in
# the whole model, the *held-out gain* $G(k)$ is the mean of $\log\frac{p + u}{2u}$. It is 0 if topics predict no better
# than word frequencies do. The splits give its standard error.
#
# **Cluster the documents.** A document's *profile* is the square roots of its shares in all the chains, at every $k$.
# So two profiles are close if the chains agree that the documents belong together. We smooth each profile, with those
# of the documents that share its words, and then with its {glue:text}`neighbor_count` nearest neighbours. We cluster
# the results finely, and merge the closest pair of clusters until one is left. That *hierarchy* has a level for each
# $k$, which k-means then refines, so the levels nearly nest.
#
# **Measure agreement.** Let $a$ be the cosine distance from a document's profile, before smoothing, to the centre of
# the rest of its cluster, and $b$ that to the nearest other centre. The *silhouette* $S(k)$ is the mean of
# $(b - a) / \max(a, b)$. It is near 1 if every chain keeps the clusters apart, and low if the chains divide the
# documents in many ways. Its standard error comes from leaving out each split in turn.
#
# **Combine them.** Neither is enough. Gain alone keeps rising past a few clear categories, and chains can agree
# perfectly on a division in two that explains little. Let $G^*$ be the best gain up to $k$ = {glue:text}`always_up_to`,
# $e$ its standard error, and $g = G(k) / G^*$. Then
#
# $$
# \begin{aligned}
# \text{score}(k) = {} & g + w \, S(k) + v \, g \max(S(k) - S_0, 0) \\
# & - \lambda \log_2^2 \frac{k}{k_0} - \left(c + \frac{e}{G^*}\right) \log_2 \frac{k}{2}.
# \end{aligned}
# $$
#
# The silhouette's weight is $w$ = {glue:text}`silhouette_weight`. Above $S_0$ = {glue:text}`distinct_silhouette`, the
# clusters hardly overlap, and earn more, with $v$ = {glue:text}`distinct_weight`. The second line decides where the
# evidence is flat. It favours a typical $k_0$ = {glue:text}`typical_k`, with $\lambda$ = {glue:text}`atypical_cost`,
# and fewer topics if the gain is noisy. In a small corpus, $k_0$ is one topic for each {glue:text}`typical_documents`
# documents. The cost $c$ is 0, except with long documents or embeddings.
#
# **Choose.** The candidates are 2, 3, 4, 5, 6, 8, 11, 16 and so on, up to {glue:text}`always_up_to`. Larger ones follow
# if the last is about as good as the best. One more is added near the best, if the hierarchy has a gap there and its
# silhouette is higher. The highest point of a flat peak is down to chance, so we take the centre of the candidates
# within {glue:text}`peak_depth` of it. The *range* holds the neighbouring candidates that are within two standard
# errors of the best, and *another level* is a peak that stands more than that above the dips around it. If no gain is
# two standard errors above 0, there is no $k$ to recommend.
#
# **Build the models.** New chains start from a level's clusters, learn their priors, and run just long enough for each
# document to spread over its topics. Their averaged counts are an LDA model, the *consensus*.
#
# **Long documents.** If the median document has {glue:text}`mixed_length` tokens or more, it mixes too many subjects
# for a cluster to be a topic. The score then has no terms in $S$ or $k_0$, and has $c$ = {glue:text}`doubling_cost`.
# Each model starts from the most typical chain at its $k$, and the levels need not nest. A document over
# {glue:text}`length_ratio` times as long as nine in ten of them is sampled down to that length, so that it gets no
# topics of its own.
#
# **Large corpora.** The search starts on a random sample of about {glue:text}`first_tokens:,` tokens, and of
# {glue:text}`min_first_documents:,` to {glue:text}`max_first_documents:,` documents, if the corpus is over
# {glue:text}`sampled_ratio` times that size. The sample doubles until two answers are within a factor of
# {glue:text}`converged_ratio`, or {glue:text}`max_samples` samples have been tried. A {doc}`count <estimator>` must
# repeat exactly, or it grows to the whole corpus. In each later sample, {glue:text}`unusual_fraction:.0%` of the
# documents are those that the last one's clusters explain worst, so that a rare subject can get a topic. Each model is
# then fitted to all the documents, starting from the sample's topics.
#
# ## The test
#
# We score a model by the *adjusted mutual information* (AMI) between its documents' largest topics and their
# categories. It is 1 if they are the same groups, and 0 if they are as alike as chance. Categories are only one valid
# grouping, so a good model can miss them. They are simply the nearest thing to a truth that real text has.
#
# The rule's constants were chosen on the {glue:text}`development_count` *development* corpora and on seven more that
# are not shown, so the figures for those are optimistic. It is tested on {glue:text}`evaluation_count` *evaluation*
# corpora. That test is not perfectly clean: the term in $k_0$ was added because the rule without it did worse than a
# constant on them, though its constants too come from the development corpora. Apart from the first
# {glue:text}`whole_count`, each corpus is a random sample of at most {glue:text}`sample_documents:,` documents and
# {glue:text}`sample_characters:,` characters.

# %% tags=["hide-input", "remove-output"]
curves = rows[rows["method"] == "candidate"][["corpus", "categories", "k", *study.CURVE_COLUMNS, "ami"]]
selected_ks = get_method_rows("select").query("run == 0")["k"]
column_count = min(3, len(design.evaluation))
row_count = -(-len(design.evaluation) // column_count)
size = FIGURE_WIDTH, max(3, 2 * row_count)
figure, grid = plt.subplots(row_count, column_count, figsize=size, squeeze=False)
for axes, name in zip(grid.flat, design.evaluation, strict=False):
    curve = curves[curves["corpus"] == name]
    errors = scoring_rule.MIN_STANDARD_ERRORS * curve["score_std_error"]
    axes.plot(curve["k"], curve["score"], "o-", markersize=3, color=BLUE, label="score, at left")
    axes.fill_between(curve["k"], curve["score"] - errors, curve["score"] + errors, color=BLUE, alpha=0.2, linewidth=0)
    ami_axes = axes.twinx()
    [ami_line] = ami_axes.plot(curve["k"], curve["ami"], "s--", markersize=3, color=ORANGE, label="AMI, at right")
    ami_axes.set_ylim(bottom=0)
    axes.axvline(selected_ks[name], color=RED, linewidth=1, label="k chosen")
    axes.axvline(curve["categories"].iloc[0], color=GREY, linestyle=":", label="number of categories")
    axes.set(title=name, xscale="log")
    axes.set_xticks([2, 5, 20, 50], labels=[2, 5, 20, 50])
    axes.minorticks_off()
for axes in grid.flat[len(design.evaluation) :]:
    axes.remove()
figure.supxlabel("candidate k", fontsize="medium")
figure.legend(handles=[*grid[0, 0].get_legend_handles_labels()[0], ami_line], loc="outside upper center", ncols=4)
assert_points_plotted(figure, curves[curves["corpus"].isin(design.evaluation)], "k", "score", "ami")
page.glue_figure("real-text-curves", figure, curves)

# %% [markdown]
# ```{glue:figure} real-text-curves
# :name: real-text-curves
# :alt: A panel for each evaluation corpus, with the score and the AMI against k.
#
# The evaluation corpora, under one seed. If the rule works, the AMI is near its best at the chosen $k$. Bands span two
# standard errors each way. The {download}`table <../tables/real-text-curves.csv>` has the development corpora too.
# ```
#
# ## Against MALLET, and against a constant
#
# MALLET is the usual tool for LDA by Gibbs sampling. We tell it the number of categories, and let it learn its priors
# every 10 of its 1,000 sweeps. `select` is told nothing. Both get the same counts. {doc}`speed` compares their times.
# The *control* is our own model at $k$ = {glue:text}`control_k` on every corpus, which a useful rule must beat.
#
# MALLET runs with two seeds. `select` runs with {glue:text}`development_seeds` on the development corpora, which come
# first, and {glue:text}`evaluation_seeds` on the others. The table gives the range of our answers, and otherwise means,
# with MALLET's in brackets. *Disagreement* is 1 less the AMI between two seeds' models. *Coherence* is as in
# {doc}`reference`.

# %% tags=["hide-input"]
ours, mallet = get_method_rows("select"), get_method_rows("mallet")


def format_with_mallet(column, template, our_values=None):
    if our_values is None:
        our_values = compute_corpus_means("select", column).map(template.format)
    return (
        our_values + " <small>(" + compute_corpus_means("mallet", column).map(template.format) + ")</small>"
        if has_mallet
        else our_values
    )


def format_range(ks):
    return f"{ks.min()}" if ks.nunique() == 1 else f"{ks.min()} to {ks.max()}"


our_ks = ours.groupby("corpus")["k"].agg(format_range)
table = {
    "k": format_with_mallet("k", "{:.0f}", our_ks),
    "AMI": format_with_mallet("ami", "{:.2f}"),
    "Control's AMI": compute_corpus_means("control", "ami").map("{:.2f}".format),
    "Coherence": format_with_mallet("coherence", "{:.2f}"),
    "Disagreement": format_with_mallet("disagreement", "{:.2f}"),
}
page.display_table(pd.DataFrame(table).loc[corpus_names].rename_axis("Corpus").reset_index())

# %% [markdown]
# Taken together:

# %% tags=["hide-input"]
MAX_SEED_RATIO = 1.5  # between a corpus's largest and smallest answers


def compute_ratio(column, method, names):
    return compute_corpus_means("select", column)[names].mean() / compute_corpus_means(method, column)[names].mean()


best_amis = curves.groupby("corpus")["ami"].max()
control_amis = get_method_rows("control").query("run == 0")["ami"]
summary = {}
for set_name, names in corpus_sets.items():
    ks = ours.loc[names].groupby("corpus")["k"]
    summary[set_name] = {
        "AMI, over the control's": compute_ratio("ami", "control", names),
        "Best candidate's AMI over the control's, for one seed": best_amis[names].mean() / control_amis[names].mean(),
        "Share of corpora whose k varies by at most 1.5 times": (ks.max() <= MAX_SEED_RATIO * ks.min()).mean(),
        "Share of runs with k within a factor of two of the categories": is_near_category_count(ours.loc[names]).mean(),
    }
    if has_mallet:
        corpus_ratios = pd.Series([compute_ratio("ami", "mallet", [name]) for name in names])
        summary[set_name] = {
            "AMI, over MALLET's": compute_ratio("ami", "mallet", names),
            "The same, on the median corpus": corpus_ratios.median(),
            "The same, on the worst corpus": corpus_ratios.min(),
            **summary[set_name],
            "Disagreement, over MALLET's": compute_ratio("disagreement", "mallet", names),
        }
summary = pd.DataFrame(summary).rename_axis("Measure")
page.save_table("real-text-summary", summary.reset_index())
page.display_table(summary.map("{:.2f}".format).reset_index())
control_ratio = summary.loc["AMI, over the control's", "Evaluation"]
text = f"**On the evaluation corpora, the rule {'beats' if control_ratio > 1 else 'does not beat'} the control.**"
text += (
    " A rule that knew the categories, and took the best candidate on each of them, would reach "
    f"{summary.filter(like='Best candidate', axis=0)['Evaluation'].item():.2f} times the control."
)
if has_mallet:
    text += " One corpus on which MALLET fails can raise the ratio of means, so read the median too."
page.display_markdown(text)

# %% [markdown]
# ## With embeddings
#
# An *embedding* is a vector that a language model gives a text, so that texts with similar meanings are close even if
# they share no word. `select` can take them. It appends each to its document's profile, at
# {glue:text}`embedding_weight` times the length, before the nearest neighbours are found. The silhouette is then that
# of the smoothed profiles, and $c$ is {glue:text}`doubling_cost`.
#
# We embedded the English evaluation corpora with all-MiniLM-L6-v2, in the quantized ONNX form of
# `Xenova/all-MiniLM-L6-v2`. BERTopic clusters such vectors directly. It ran with one seed, with its outliers reassigned
# to the nearest topic, and at whichever `min_topic_size` had the best mean AMI on these very corpora.

# %% tags=["hide-input"]
embedding_labels = {"select": "Words alone", "select with embeddings": "With embeddings"}
if "BERTopic" in design.peers:
    embedding_labels["bertopic"] = "BERTopic"
embedded_names = list(design.embedded)
amis = pd.DataFrame({label: compute_corpus_means(method, "ami") for method, label in embedding_labels.items()})
amis = amis.loc[embedded_names].rename_axis("Corpus")
page.save_table("real-text-embeddings", amis.reset_index())
cells = amis.map("{:.2f}".format)
for method, label in embedding_labels.items():
    ks = get_method_rows(method).groupby("corpus")["k"].agg(format_range)
    cells[label] = [f"{cells.loc[name, label]} <small>({ks[name]})</small>" for name in embedded_names]
page.display_table(cells.reset_index())
ratios = amis["With embeddings"].mean() / amis.mean()
text = f"The brackets give $k$. With embeddings, the mean AMI is {ratios['Words alone']:.2f} times that of words alone"
if "BERTopic" in design.peers:
    text += (
        f", and {ratios['BERTopic']:.2f} times that of BERTopic at `min_topic_size="
        f"{get_method_rows('bertopic')['setting'].iloc[0]:.0f}`, the best of "
        f"{page.format_list(peers.BERTOPIC_MIN_TOPIC_SIZES)}."
    )
else:
    text += ". In this build, random projections of the counts stand in for embeddings."
page.display_markdown(text)

# %% [markdown]
# ## Is it still a topic model?
#
# A method could win on AMI by putting each document in one cluster, and be a poor model of the words. So both tools
# fitted nine in ten of each evaluation corpus's documents at the number of categories, and predicted the rest. We also
# joined pairs of documents from different categories, and asked whether our model gives each half's topic a tenth or
# more.

# %% tags=["hide-input"]
our_values, peer_values = get_method_rows("select at the same k"), get_method_rows("mallet at the same k")
if has_mallet:
    ratios = our_values["perplexity"] / peer_values["perplexity"]
    perplexity_text = f"{ratios.mean():.2f} of MALLET's on average. "
    perplexity_text += f"Ours is lower on {(ratios < 1).sum()} of the {len(ratios)} corpora"
    mallet_coherence = f", against MALLET's {peer_values['coherence'].mean():.3f}"
else:
    perplexity_text, mallet_coherence = f"{our_values['perplexity'].mean():,.0f} on average", ""
page.display_markdown(
    f"""
- **Held-out perplexity**, where lower is better, is {perplexity_text}.
- **Coherence** averages {our_values["coherence"].mean():.3f}{mallet_coherence}.
- **A document on two subjects** shows both {get_method_rows("mixed documents")["shows_both"].mean():.0%} of the time.
"""
)

# %% [markdown]
# ## What each part contributes
#
# The first three rows are told the number of categories, and each adds one part. The single chains run for 1,000
# sweeps. The last row chooses its own $k$, so it shows what the rule costs on the evaluation corpora.

# %% tags=["hide-input"]
steps = {
    "one chain, paper priors": "One chain, the paper's priors",
    "one chain, learned priors": "One chain, learned priors",
    "consensus": "The consensus",
    "select": "The consensus, at the rule's k",
}
amis = {label: compute_corpus_means(method, "ami") for method, label in steps.items()}
ablation = pd.DataFrame(amis).loc[corpus_sets["Evaluation"]].mean().to_frame("Mean AMI")
page.display_table(ablation.map("{:.3f}".format).rename_axis("Model").reset_index())

# %% [markdown]
# ## Other ways to choose k
#
# These ran on the first {glue:text}`whole_count` development corpora only, where our rule has an advantage. None is
# told the number of categories.
#
# - **The paper's five metrics, and perplexity**, pick among 16 candidates from 3 to 200, under the paper's priors and
#   sweeps. They fit nine documents in ten, and share one set of fits and its cost.
# - **tomotopy's HDP**, the hierarchical Dirichlet process, adds and drops topics as it samples.
# - **gensim's EnsembleLda** keeps the topics that recur among several variational fits. Each has `num_topics`
#   topics, so a low value handicaps it on a corpus with many categories.
# - **hSBM**, from graph-tool, is a block model of the network of documents and words. It is not LDA. It gives several
#   nested groupings of the documents, so its $k$ counts groups, and a group's commonest words stand for a topic.
#
# For the HDP and EnsembleLda we tried several settings, and kept the one with the best mean AMI on the first
# six corpora. More tuning could raise both. hSBM is fitted once, and we read it at whichever level best matches each
# corpus's categories, which flatters it. The methods were timed in separate runs and on different processors, so their
# seconds are only a rough guide.


# %% tags=["hide-input"]
def describe_setting(method):
    best = study.find_best_options(rows, method, design)
    options = study.PEER_SETTINGS[method][best["setting"]]
    if "clustering" in best:
        options = options | peers.ENSEMBLE_CLUSTERINGS[best["clustering"]]
    tried = len(rows[rows["method"] == method].drop_duplicates(list(best)))
    return ", ".join(f"`{name}={value}`" for name, value in options.items()) + f", the best of {tried}"


if "tomotopy" in design.peers:
    page.display_markdown(f"The HDP ran {peers.HDP_SWEEPS} sweeps with {describe_setting('hdp')}.")
if "gensim" in design.peers:
    page.display_markdown(
        f"EnsembleLda ran {peers.ENSEMBLE_MODELS} fits with {describe_setting('ensemble_lda')}. Each fit made "
        f"{peers.ENSEMBLE_PASSES} passes, or more on a small corpus, to reach {peers.ENSEMBLE_UPDATES} updates."
    )
development = list(design.compared)
method_labels = {"select": "`select`", "hsbm": "hSBM", "hdp": "HDP", "ensemble_lda": "EnsembleLda"}
method_labels |= {name: METRICS[name].label for name in study.COMPARED_METRICS}
method_labels = {method: label for method, label in method_labels.items() if method in set(rows["method"])}
board = [
    {
        "Method": label,
        "Mean AMI": f"{compute_corpus_means(method, 'ami')[development].mean():.2f}",
        "k within a factor of two": f"{is_near_category_count(get_method_rows(method).loc[development]).mean():.0%}",
        "Coherence": f"{compute_corpus_means(method, 'coherence')[development].mean():.2f}",
        "Seconds in all": f"{compute_corpus_means(method, 'seconds')[development].sum():,.0f}",
    }
    for method, label in method_labels.items()
]
page.display_table(pd.DataFrame(board))

# %% [markdown]
# Here is each method's AMI on each corpus, with its $k$ in brackets. Each cell is one run with one seed, so
# `select`'s column can differ from its means above. The {download}`table <../tables/real-text.csv>`
# has the coherence and the cost of each, and every setting that was tried.

# %% tags=["hide-input"]
cells = {}
for method, label in method_labels.items():
    first_runs = get_method_rows(method).groupby("corpus").first()
    cells[label] = first_runs["ami"].map("{:.2f}".format) + first_runs["k"].map(" <small>({})</small>".format)
cells = pd.DataFrame(cells).loc[development].rename_axis("Corpus")
page.display_table(cells.iloc[:, :5].reset_index())
page.display_table(cells.iloc[:, 5:].reset_index())

# %% [markdown]
# ## Where we lose

# %% tags=["hide-input"]
our_values = compute_corpus_means("select", "ami")
lines = []
for method, label in {**method_labels, "mallet": "MALLET", "control": "The control"}.items():
    peer_values = compute_corpus_means(method, "ami")
    losses = [
        f"{name} ({peer_values[name]:.2f} against {our_values[name]:.2f})"
        for name in our_values.index[peer_values - our_values > 0.01]
    ]
    if losses and method != "select":
        lines.append(f"- **{label}** has an AMI more than 0.01 above our mean on {page.format_list(losses)}.")
missed = ours[~is_near_category_count(ours)].groupby("corpus")
misses = [f"{name} ({format_range(runs['k'])} for {runs['categories'].iloc[0]})" for name, runs in missed]
lines.append(f"- **Our $k$ is off by more than a factor of two** on {page.format_list(misses)}.")
page.display_markdown("\n".join(lines))

# %% [markdown]
# The rule can be coarser than the categories, where a few of them hold most of the documents or many are variants of
# one another. Where the documents fall into two or three distinct groups, such as eras, that division can win.
# The rule can also be finer, where a category has several distinct subjects. On a small corpus the score is
# noisy, and the seed decides among the candidates in the range. So read the range and any other level that `select`
# names, and look at `choice.model(k)` for them.
#
# ## Sources
#
# The evaluation corpora are these:
#
# | Corpus | Documents | Categories | Made by |
# | --- | --- | --- | --- |
# | clothing | Women's E-Commerce Clothing Reviews | The shop's departments | Nick Brooks |
# | medmcqa | MedMCQA's exam questions | Medical subjects | Pal, Umapathi and Sankarasubbu |
# | foldoc | [The Free On-line Dictionary of Computing](http://foldoc.org/) | Subjects | Denis Howe, editor |
# | wordnet | Definitions of nouns in WordNet 3.0 | Semantic fields, such as food | Princeton University |
# | linux-docs | The Linux kernel's documentation | Subsystems | The kernel's contributors |
# | libreoffice-de | Help pages, in German | Applications | LibreOffice's contributors |
# | aphorisms-ru | Aphorisms, in Russian | Themes | Nikolai Vekshin, in Pavel Maryanov's fortune-mod-ru |
#
# Each development corpus is the work of the people named in the repository that we took it from. Some corpora are for
# research use only, so this project holds their checksums and our scores, and none of their text. The files are from:

# %% tags=["hide-input"]
sources = corpora.CORPUS_SOURCES.reset_index()
links = "[" + sources["github_repository"] + "](https://github.com/" + sources["github_repository"] + ")"
files_by_source = ("`" + sources["file"] + "`").groupby(links.fillna(sources["package"])).agg(", ".join)
page.display_markdown("\n".join(f"- {source}: {files}" for source, files in files_by_source.items()))

# %% [markdown]
# ## Run it again
#
# The whole study needs the `benchmark` extra, and MALLET from conda-forge. graph-tool, gensim and BERTopic get an
# environment of their own, with an earlier Python.
# `LDAREPRO_CORPORA` names a directory of local copies of the corpora, and those that it lacks are downloaded. The files
# that come from a package must be put there by hand, and the error for a missing one says how.
#
# ```console
# conda create -p ../peers -c conda-forge graph-tool-base gensim pip
# ../peers/bin/pip install bertopic onnxruntime
# export LDAREPRO_PEERS_PYTHON=../peers/bin/python
# export LDAREPRO_CORPORA=my-corpora
# ldarepro build --only real-text -p refit true
# ```
#
# A build leaves out the programs that are not installed, and without `LDAREPRO_CORPORA` it uses generated text. To
# change the record itself, delete the scores that you want remade from `book/results/real-text` in a clone, and run
# `python -m book.support.real_text.study`.
