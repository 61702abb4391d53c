# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Compare groups
#
# `--by COLUMN`, or `model.by("party")`, gives each topic's mean share in each group, with a 95% interval. The mean is
# that of the rows in `document_topics.csv`, duplicates included. Rows with no value form the group `(missing)`.

# %% [markdown]
# | The column holds | Groups |
# | --- | --- |
# | Labels | One for each label, largest first. Past 24, the smallest are merged into `(others)` |
# | Numbers, such as `3,5` or `12.000` | One for each value, in order. Past 24 values, up to 10 ranges of similar size |
# | Dates, such as `31/12/2020`, `Jan-20` or `Jan 02, 2020` | The finest of days to years that gives at most 24 |
#
# Dates and numbers are drawn on a true axis. Among them, `NA` and `n.d.` are missing, and a rare value such as `in
# press` is a group beside the axis. Unix times are dates if the column's name says so, as `date` and `created_at` do.
# Versions (`1.10` beside `1.1`), postal codes (`01234`) and seasons (`2020-21`) are labels. Months are known by their
# English names only.
#
# If no value shows whether `01/02/2020` is in January or February, the run stops: add `--date-format %d/%m/%Y`
# (`date_format=` in `read_corpus`). It also stops at `1.234` beside `900`, unless another value shows what the point
# means.
#
# ## Rows from one source
#
# The paragraphs of a speech are not independent, so the interval must be clustered by speech. Name the column with
# `--cluster-column speech`, or `cluster="speech"`. By default we use a column with repeated values whose name marks it
# as the source, such as `speech`, `doc_id`, `interview` or `respondent`, or one whose values the ids number (`Chile-0`,
# `Chile-1`). The table names it in `cluster_column`, and `clusters` counts each group's independent units. `none` turns
# clustering off. It is also off when you group by the source column itself.
#
# ## The interval
#
# Shares are bounded and skewed: a small group often has no document on a rare topic, and Student's interval is then far
# too narrow. We estimate the variance of the mean from the differences between sources, and shrink it toward what the
# whole corpus suggests. We then find the sample size at which a binomial proportion would have that variance, reduce it
# by a t correction, and take the outer bounds of Wilson's and Jeffreys' intervals from statsmodels.

# %% [markdown]
# ## Do the intervals cover?
#
# A 95% interval should contain the true mean in 95% of samples. That share is its *coverage*. To measure it, we fit the
# paragraphs of the speeches in {doc}`your-corpus`, and treat them as the population. We then draw many groups of
# each size, and compare with Student's interval on the same groups.

# %% tags=["parameters"]
seed = 0

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats

import ldarepro
from book.support import page
from book.support.corpora import load_state_of_the_union
from ldarepro.seeds import create_rng
from ldarepro.selection.analysis.clusters import Clusters
from ldarepro.selection.analysis.effects import estimate_effects
from ldarepro.selection.analysis.formulas import build_design
from ldarepro.selection.analysis.groups import Groups
from ldarepro.selection.analysis.prevalence import compute_prevalence

page.initialize_chapter()
TOPIC_COUNT, DRAW_COUNT, SPLIT_COUNT = 20, 1000, 200
model = ldarepro.select(load_state_of_the_union(), [TOPIC_COUNT], estimate=False, sweeps=1, seed=seed).model()
true_means, rng = model.theta.mean(axis=0), create_rng("coverage", seed)


def compute_intervals(shares, labels, clusters=None):
    """Return the means and their lower and upper bounds, each of shape (groups, topics)."""
    table = compute_prevalence(pd.DataFrame(shares), Groups("group", pd.Categorical(labels), None), clusters)
    return [table.pivot(index="group", columns="topic", values=name).to_numpy() for name in ("share", "low", "high")]


rows = []
for size in (5, 30, 200):
    samples = model.theta[rng.randint(len(model.theta), size=(DRAW_COUNT, size))]
    mean, low, high = compute_intervals(np.vstack(samples), np.arange(DRAW_COUNT).repeat(size))
    margin = stats.t.ppf(0.975, size - 1) * stats.sem(samples, axis=1)
    rows.append(
        {
            "Rows in the group": size,
            "Lowest coverage of any topic": ((low <= true_means) & (true_means <= high)).mean(axis=0).min(),
            "The same for Student's": (abs(mean - true_means) <= margin).mean(axis=0).min(),
            "Mean width over Student's": (high - low).mean() / (2 * margin).mean(),
        }
    )
coverage = pd.DataFrame(rows)
page.save_table("interval-coverage", coverage)
formats = "{:.0f}", "{:.0%}", "{:.0%}", "{:.1f}"
page.display_table(coverage.apply(lambda column: column.map(formats[coverage.columns.get_loc(column.name)].format)))

# %% [markdown]
# Next we split the speeches into two groups at random, so that no difference is real. A test at the 5% level should
# then find one in 5% of comparisons. We take each mean's standard error from the width of its interval.

# %% tags=["hide-input"]
speeches, speech_names = pd.factorize(model.metadata["speech"])
rates = {}
for name, clusters in {"clustered": Clusters("speech", speeches), "unclustered": None}.items():
    is_significant = []
    for _ in range(SPLIT_COUNT):
        mean, low, high = compute_intervals(model.theta, rng.permutation(len(speech_names))[speeches] % 2, clusters)
        is_significant.append(abs(mean[0] - mean[1]) > np.hypot(*(high - low) / 2))
    rates[name] = np.mean(is_significant)
page.save_table("interval-false-positives", pd.DataFrame([rates]))
page.display_markdown(
    f"Over {SPLIT_COUNT} splits of {len(speech_names)} speeches, {rates['clustered']:.1%} of the topics differ "
    f"significantly when clustered by speech, and {rates['unclustered']:.0%} when paragraphs are taken as independent."
)

# %% [markdown]
# ## Effects of covariates
#
# To control for other columns, regress each topic's share on a formula. `--effects "party * year"` writes
# `effects.csv`. In Python:
#
# ```python
# model.estimate_effects("party * year", cluster="speech")
# model.plot_effects("party * year", term="year", cluster="speech")
# ```
#
# | In a formula | Meaning |
# | --- | --- |
# | `party + year` | Both columns. Labels are compared with the first in sorted order, or a Categorical's first |
# | `party:year`, `party * year` | Their interaction, alone or with both columns. `-` removes a term |
# | `C(year)`, `log(income)` | A number as a factor, and its logarithm |
# | `s(year)`, `bs(year, df=4)` | A cubic spline. `s` has up to 10 degrees of freedom |
# | `` `vote share` `` | A name with spaces or operators |
#
# Nothing else is allowed, and nothing is run as code. Numbers and dates are read as above, and a date's unit is a year.
# Rows with a missing value are left out. A formula can have up to 250 coefficients.
#
# | Column | Meaning |
# | --- | --- |
# | `estimate` | The least-squares coefficient: 0.02 is two percentage points of a document |
# | `std_error` | Robust (HC2), or clustered as above (CR2). Empty if a level has a single row or source |
# | `low`, `high`, `p_value` | The 95% interval, and the test of no effect |
# | `p_adjusted` | Adjusted over the topics by Holm's method. Use it unless you chose the topic in advance |
# | `chains_min`, `chains_max` | The estimate's range over independent chains, for the best-correlated topic of each |
# | `neighbors_min`, `neighbors_max` | The same at the neighbouring k. Distrust an effect whose range crosses 0 |
#
# In `party * year`, the coefficient of `party` is its effect in the year 0. `plot_effects` shows it at the median year
# instead, and holds any other factor at its most frequent level.
#
# A short document's shares are uncertain. The residuals already hold that noise, so we do not add it again, but no row
# or source contributes less variance than its shares' Dirichlet posterior has. Tests use Satterthwaite's degrees of
# freedom, which are few if a group has few sources, and Hall's correction for skewness. So the interval of a small
# group is not symmetric, and its p-value is not that of `estimate / std_error`.
#
# To check the tests, we give the speeches random covariates, which have no real effect.

# %% tags=["hide-input"]
shares, concentrations = model.shares, model.document_lengths + model.alpha.sum()
rows = []
for name, values in {
    "Two equal groups": np.arange(len(speech_names)) % 2,
    "A group of one speech in five": np.arange(len(speech_names)) % 5 == 0,
    "A number": rng.normal(size=len(speech_names)),
}.items():
    tables = []
    for _ in range(SPLIT_COUNT):
        metadata = pd.DataFrame({"x": rng.permutation(values)[speeches]})
        design = build_design(metadata, "x", None, Clusters("speech", speeches))
        tables.append(estimate_effects(design, shares, concentrations, {}).query("term != 'Intercept'"))
    rows.append({"Covariate": name, "Significant at 5%": (pd.concat(tables)["p_value"] < 0.05).mean()})
false_positives = pd.DataFrame(rows)
page.save_table("effect-false-positives", false_positives)
page.display_table(false_positives.assign(**{"Significant at 5%": false_positives.iloc[:, 1].map("{:.1%}".format)}))

# %% [markdown]
# ## Limits
#
# - The interval treats the topics as known. Another fit would move the means too.
# - If one or two sources hold most of a topic, a sample that lacks them cannot show that, and coverage is lower.
# - A group with one or a few sources gets a wide interval, which rests mostly on the rest of the corpus.
# - Two groups can differ significantly although their intervals overlap. The intervals are not adjusted for the number
#   of comparisons. To test a difference, estimate its effect.
# - Effects are linear in the share, so a predicted share can be below 0. With a handful of sources in a group, tests
#   are conservative. A curve's band is only partly corrected for skewness, so it can be too narrow for a rare topic.
