# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How many topics?
#
# A topic model sorts the words of a collection of documents, a *corpus*, into topics. You must tell it how many topics
# to find, and that number, $k$, is hard to choose. This book repeats a published experiment on choosing $k$, and comes
# with a tool that chooses it for {doc}`your own corpus <your-corpus>`.

# %% tags=["parameters"]
profile = "paper"  # or "quick"
refit = False  # run the fits again, instead of reading the recorded fits
replicates = None  # use only this many
changes = None  # other fields of ExperimentConfig, such as {"priors": [0.1], "sweeps": 500}

# %% tags=["hide-input", "remove-output"]
from book.support import page
from book.support.analysis import results
from book.support.analysis.study_results import StudyResults
from book.support.figures import paper_figures
from book.support.studies.real_text import study as real_text

page.initialize_chapter()
study = results.load_experiment(profile, refit=refit, replicates=replicates, changes=changes)
picks = paper_figures.build_picks_table(study.picks)
page.glue_figure("front", paper_figures.plot_picks(picks, compact=True), picks)

exact = (picks["pick"] == picks["true_k"]).groupby(picks["metric"]).mean()
error = (picks["pick"] - picks["true_k"]).abs().groupby(picks["metric"]).mean()
studies = StudyResults(profile, refit)
estimates = studies.load_rows("estimator")
text_design = real_text.choose_design(profile, refit)
text_rows = real_text.load_rows(text_design, refit)
amis = text_rows[text_rows["corpus"].isin(text_design.evaluation)].groupby("method")["ami"].mean()
estimates_exact = ((estimates["k"] - estimates["true_k"]).abs() <= 2).mean()

# %% [markdown]
# ## What the paper proposed
#
# The paper is *Benchmarking and Improving Recovery of Number of Topics in Latent Dirichlet Allocation Models*
# {cite:p}`paper`. It generates corpora whose true $k$ is known, fits each at many values of $k$, and scores the fits.
# Four older metrics, named after Griffiths, Cao, Arun and Deveaud, each pick the $k$ with the best score.
#
# The paper's own metric, which we call *Confusion*, is new in two ways. Its score asks how well the model tells the
# documents apart. And it picks the *elbow*, the place where the score stops rising steeply. The paper concludes that
# this beats the older metrics when there are few topics, and matches them elsewhere.
#
# ## Did it replicate?
#
# **In part.** The new metric beats the older ones while the topics are distinct enough, but not because of its new
# score. {numref}`front` shows the picks of all five. A perfect metric would follow the grey line.
#
# ```{glue:figure} front
# :name: front
# :alt: Picked k against true k for five metrics, in a panel for each prior. Three follow the diagonal at first.
#
# Each dot is one metric's pick for one generated corpus. Topics overlap more as $\alpha$ and $\beta$ grow
# ({download}`table <../tables/front.csv>`). {numref}`figure-3` shows the same picks at full size.
# ```

# %% tags=["remove-input"]
page.display_markdown(study.describe_source())
page.display_markdown(f"""
**Of the five, Confusion is right most often.** It picks exactly the true $k$ for {exact["confusion"]:.0%} of the
corpora, against {exact["cao2009"]:.0%} for Cao and {exact["griffiths2004"]:.0%} for Griffiths. But its misses are
larger: its mean error is {error["confusion"]:.0f} topics, against {error["cao2009"]:.0f} and
{error["griffiths2004"]:.0f}. Arun and Deveaud fail, as the paper says.
""")

# %% [markdown]
# - **The gain comes from the elbow, not from the new score.** The elbow of the plain log-likelihood, which says how
#   well a model predicts its own corpus, does as well. It is exact for {glue:text}`scoreboard.ipynb::control_exact:.1%`
#   of the corpora, against Confusion's {glue:text}`scoreboard.ipynb::confusion_exact:.1%`, and the 95% interval for the
#   difference is {glue:text}`scoreboard.ipynb::control_low:s` to {glue:text}`scoreboard.ipynb::control_high:s` points.
#   The paper did not run {ref}`this control <control>`.
# - **It needs a sharp bend in the scores.** {glue:text}`readings.ipynb::kink_share:s` of the corpora have one. There
#   Confusion is exact {glue:text}`readings.ipynb::kink_exact:s` of the time, and misses by
#   {glue:text}`readings.ipynb::kink_error:s` topics on average. On the rest it is exact
#   {glue:text}`readings.ipynb::no_kink_exact:s` of the time, and misses by
#   {glue:text}`readings.ipynb::no_kink_error:s`. It fails there under each reading of the paper's formulas that we
#   tried, but {ref}`the size and direction of its misses <no-kink>` depend on the reading.
# - **Of the paper's twenty claims**, we find {glue:text}`verdicts.ipynb::verdict_counts:s`
#   ({doc}`verdicts`). Other seeds could change {glue:text}`verdicts.ipynb::close_calls:.0f` of those verdicts. The
#   paper does not say whether Griffiths' metric skips the start of each fit, a *burn-in*. If it does, we find
#   {glue:text}`verdicts.ipynb::verdict_counts_with_burn_in:s`.
#
# We found no code for the paper, and did not contact its author. Our run has its own sampler and seeds, and records
# more scores. It rebuilds the formulas from a damaged scan, and takes R's defaults where the paper is silent.
# {doc}`benchmark` gives the details. All 22,800 fits take about {glue:text}`speed.ipynb::core_hours:.0f` core-hours.
#
# ## What to use today
#
# **For your own documents, run `ldarepro select`** ({doc}`your-corpus`). It is our method, not the paper's. It fits the
# corpus several times, and looks for topics that predict new text and that the fits agree on. It needs Python 3.15 or
# newer, and is not on PyPI, so install it from a checkout of this book's repository:
#
# ```console
# python -m pip install .
# ldarepro select speeches.csv --out speeches-k
# ```
#
# Then open `speeches-k/report.html`. {doc}`installing` has the details.

# %% tags=["remove-input"]
if refit:
    page.display_markdown(studies.describe_source())
text_kind = "generated" if text_design.corpus_names == real_text.GENERATED_DESIGN.corpus_names else "real"
if "mallet" in amis:
    comparison = (
        f"{amis['select'] / amis['mallet']:.2f} times as well as those of MALLET, a widely used tool, though MALLET is "
        "told how many there are"
    )
else:
    comparison = f"with a score of {amis['select']:.2f} out of 1"
page.display_markdown(
    f"- On the experiment's {len(estimates)} corpora, `select` is exact to the nearest 5 for {estimates_exact:.0%}. "
    "It also says when it does not know ({doc}`estimator`).\n"
    f"- On {text_kind} text, its topics match the documents' categories {comparison}. "
    f"The measure is adjusted mutual information. Our model at $k$ = {real_text.CONTROL_K} on every corpus does "
    f"{amis['control'] / amis['select']:.2f} times as well as at the chosen $k$. One term of the rule was added "
    "after a first test on the real corpora ({doc}`real-text`)."
)

# %% [markdown]
# **If you already have fits at many $k$**, give their log-likelihoods to `ldarepro.elbow`. Use the kind in
# {eq}`eq-log-likelihood`, not the kind that a Gibbs sampler prints as it runs. Trust the answer only if the bend is
# sharp:
#
# ```python
# k = ldarepro.elbow(ks, log_likelihoods)
# clearness = ldarepro.compute_elbow_clearness(ks, log_likelihoods)
# ```
#
# {ref}`The cut-off <sharp-enough>` is a clearness of {glue:text}`readings.ipynb::trusted_clearness:.0f`. From there,
# the elbow is exact for {glue:text}`readings.ipynb::trusted_exact:s` corpora, and below it for
# {glue:text}`readings.ipynb::untrusted_exact:s`. Those corpora are generated, and real text may have no such bend.
#
# ## Where to go
#
# - New to topic models? Start at {doc}`generative-model`. It assumes only basic probability.
# - For the results, go to {doc}`benchmark`. Our own work starts at {doc}`ceiling`.
# - If you use other tools, see {doc}`from-ldatuning` or {doc}`from-stm-and-bertopic`.
# - The six figures that reproduce the paper's keep its numbers, 1 to 6. The book's own are B1, B2 and so on.
# - The chapters compute their tables and figures. {doc}`rerunning` says how to run them yourself.
