# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Metrics, files and limits

# %% tags=["parameters", "remove-cell"]


# %% tags=["remove-input"]
import pandas as pd

from book.support import page
from ldarepro import validation
from ldarepro.metrics.elbow import MIN_ELBOW_POINTS
from ldarepro.metrics.likelihood import FOLD_IN_STEPS
from ldarepro.metrics.registry import METRICS
from ldarepro.runs.store import FORMAT_VERSION
from ldarepro.selection.report.style import RULE_LABELS

page.initialize_chapter()
page.glue_values(format=FORMAT_VERSION, fold_in_steps=FOLD_IN_STEPS)

# %% [markdown]
# ## The metrics

# %% tags=["remove-input"]
rows = [(f"`{metric.name}`", metric.label, RULE_LABELS[metric.rule], metric.description) for metric in METRICS.values()]
page.display_table(pd.DataFrame(rows, columns=["Column", "In the book", "Picks the", "What it is"]))

# %% [markdown]
# - **Perplexity.** The experiment draws 200 more documents from each corpus's true topics. A random half of a
#   document's tokens gives its mixture, by {glue:text}`fold_in_steps` fixed-point steps under the fit's $\alpha$, and
#   the other half is scored.
# - **Coherence** is $-1$ for a pair of words that never meet. Ties for the top ten go to the earlier word.
# - **BIC** is $\sum n_{dw} \log (\theta\phi)_{dw}$ less $\tfrac12 [D(k-1) + k(W-1)] \log(\text{tokens})$.
# - **The singular BIC** follows Bystrov, Naboka, Staszewska-Bystrova and Winker
#   ([VikaNa/sBIC](https://github.com/VikaNa/sBIC), for arXiv:2212.14074), but takes Hayashi's $r$ as he does: the true
#   number of topics less one. `load_results` and `select` compute it from each curve, so it is not in the stored
#   files.
# - Documents with no words are left out of Confusion and coherence.
#
# ### Adding a metric
#
# Write the function in `ldarepro/metrics/`, and add one `Metric` to `METRICS` in `registry.py`:
#
# ```python
# Metric(
#     "smallest",
#     "Smallest topic",
#     "max",
#     "The smallest topic's share of the average document.",
#     lambda e: e.fit.theta.mean(axis=0).min(),
# )
# ```
#
# `score`, the runner, the scoreboard, the report and this page all pick it up. Run again in an existing directory, and
# the new score is added to its rows. That needs no refit while the directory has its `states/`.
#
# To correct a score, change its function and raise its `version`. A rerun then computes that score alone, into a column
# such as `npmi_v2`. In `load_results` and `scores.csv` the plain name always means the present version, and the earlier
# values stay as `npmi_v1`.
#
# ## The result format
#
# The paper's run and a selection write the same kind of directory. This is format {glue:text}`format`.
#
# | Path | Holds |
# | --- | --- |
# | `manifest.json` | The versions of the format and the sampler; the settings; the packages that began the run |
# | `fits/*.csv` | A file for each corpus and seed, with a row for each fit |
# | `states/*.npz` | Each chain's last topic for every token. A cache: a lost or damaged file is made again |
# | `models/` | A selection's search, models, shares, counts and checksums. `select` remakes a damaged file |
# | `unfinished/` | How far each fit under way has got. It is removed as the fits end |
#
# A directory holds the fits of one corpus (or one recipe for corpora), one set of fitting settings and one sampler.
# Candidates, replicates and scores can be added at any time, by one writer at a time. Every file is replaced
# atomically, so a kill or a full disk damages nothing ({doc}`selecting` says how little is lost).
#
# A file of fits that was copied in from another corpus or other settings is refused, because its `stamp` does not
# match. Format 1 has no stamps, and such a directory stays in format 1. There `run` and `select` check each file
# against the start of one of its chains, and `load_results` checks only its name and the length of its chains.
#
# | Columns | Meaning |
# | --- | --- |
# | `prior`, `true_k`, `replicate` | The corpus. Replicates count from 0. A selection has only `replicate` |
# | `k` | The candidate |
# | The metrics above | |
# | `data_log_likelihood` | $\sum n_{dw} \log (\theta\phi)_{dw}$ |
# | `documents`, `words`, `tokens` | The size of the fitted matrix |
# | `loglik_50` to `loglik_2000` | $\log p(w \mid z)$ after that sweep, to three decimals |
# | `hellinger_min` to `hellinger_max` | Quantiles of the distance from each true topic to its nearest fitted one |
# | `topics_matched` | Fitted topics that are nearest to some true one |
# | `most_merged` | The most true topics that share one nearest fitted topic |
# | `largest_topic_share` | The largest topic's share of the tokens |
# | `corpus_digest`, `early_digest`, `final_digest` | Digests of the corpus, and the first kept and last states |
# | `stamp` | A digest of the directory's settings and the file's name |
#
# In Python, `ldarepro.load_results()` gives one table. In R:
#
# ```r
# fits <- do.call(rbind, lapply(Sys.glob("book/results/fits/*.csv"), read.csv))
# ```
#
# ## Limits

# %% tags=["remove-input"]
limits = {
    "Tokens in a corpus": f"{validation.MAX_TOKENS:,}",
    "k in `fit`": f"2 to {validation.MAX_TOPICS:,}",
    "k in `select`": "2 to the number of documents or words, whichever is smaller",
    "Candidates": f"up to {validation.MAX_CANDIDATES:,}, and at least {MIN_ELBOW_POINTS} for an elbow",
    "Sweeps": f"up to {validation.MAX_SWEEPS:,}",
    "Replicates": f"up to {validation.MAX_REPLICATES:,}",
    "Fits in one request": f"up to {validation.MAX_FITS:,}",
    "Threads": f"up to {validation.MAX_JOBS:,}",
    "α and β": "{:g} to {:g}".format(*validation.PRIOR_RANGE),
}
page.display_table(pd.DataFrame(limits.items(), columns=["What", "Limit"]))

# %% [markdown]
# A job that would not fit in the machine's free memory is refused before it starts. On Linux the check also
# knows the limit of a container, of a batch job such as SLURM's, and of `ulimit -v`.
#
# The sampler works in single precision with 24-bit random numbers, so each draw's probabilities are right to about one
# part in a million of the total. It runs on any CPU that numba supports, but is many times slower on one without fused
# multiply-add. The tests run on Linux on x86-64, and the check of a seed's bits also runs on emulated arm64.
