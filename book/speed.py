# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Speed
#
# Choosing $k$ takes many fits, so speed decides what can be tried. This page times `select` against one fit by MALLET.
# It then compares our sampler with others, says why it is fast and what limits it, and times other tasks.

# %% tags=["parameters"]
profile = "paper"  # or "quick": the size of the studies that `refit` runs
refit = False  # run this chapter's studies again, instead of reading their results

# %% tags=["hide-input"]
import json

import pandas as pd
import seaborn as sns
from matplotlib import pyplot as plt

from book.support import page
from book.support.analysis import results
from book.support.figures.assertions import assert_points_plotted
from book.support.studies import select_speed, speed
from ldarepro.reproduce.experiment import ExperimentConfig
from ldarepro.selection.report.style import FIGURE_WIDTH

page.initialize_chapter()
page.glue_values(
    mallet_k=select_speed.SPEECHES_MALLET_K,
    mallet_sweeps=select_speed.LARGE_MALLET_SWEEPS,
    rate_sweeps=select_speed.RATE_SWEEPS,
)
directory, is_paper_size = speed.SPEED_DIRECTORY, profile == "paper" or not refit
if refit:
    design = speed.choose_design(profile)
    directory = speed.refit_timings(design)
    peer_names = page.format_list(design.peers) if design.peers else "no other sampler"
    page.display_markdown(results.describe_refit(f"at the sizes of the `{profile}` profile, beside {peer_names}"))
machine = json.loads((directory / "machine.json").read_text())
headline, by_k, learned = (pd.read_csv(directory / f"{name}.csv") for name in ("headline", "by-k", "learned"))
start_up, tasks = (pd.read_csv(directory / f"{name}.csv") for name in ("start-up", "tasks"))
labelled, command, large = (pd.read_csv(directory / f"{name}.csv") for name in ("labelled", "command", "large"))
versions = page.format_list(f"{name} {version}" for name, version in machine["packages"].items())
page.display_markdown(
    f"Measured side by side on {machine['cores']} cores of an {machine['cpu']} processor, "
    f"{'with' if machine['avx512'] else 'without'} AVX-512, under Python {machine['python']}, {versions}. "
    "The host is shared, and its other work moves both the times and the ratios."
)

# %% [markdown]
# To measure your own machine, run `ldarepro build --only speed -p refit true` while it is idle. That includes tomotopy
# and `lda` if they are {doc}`installed <installing>`, MALLET if `mallet` is on the path, and topicmodels if R has it.
# Memory is measured on Linux only. In a clone, `python -m book.support.benchmark` replaces the recorded timings.
#
# ## A whole selection, against one MALLET fit
#
# MALLET is told $k$, and runs its usual 1,000 sweeps with its priors learned. `select` is told nothing, and fits a
# model at every candidate. Each has one core, unless the row says otherwise.
#
# - **In Python,** we compare with MALLET's training alone, from the times of its log lines. The paper's metrics are
#   scored only when they are first used, so they have their own row. The labelled corpora are the evaluation set of
#   {doc}`real-text`, and their times are summed.
# - **On the command line,** we compare with MALLET's `import-file` and `train-topics`, and our time includes the
#   paper's metrics and the report. The documents are random paragraphs of State of the Union speeches, and each time is
#   a median.
# - **The large corpus** has three such paragraphs in each document. MALLET ran only {glue:text}`mallet_sweeps` sweeps
#   of it, and the rest are added at the rate of the last {glue:text}`rate_sweeps`. It may get faster later, so those
#   ratios may flatter us. On the speeches, MALLET is told $k$ = {glue:text}`mallet_k`.

# %% tags=["hide-input"]
command_seconds = command.groupby("task")["seconds"].median()
mallet_large = large.query("task == 'MALLET'")["seconds"].max()
mallet_labelled = labelled["mallet"].sum() if "mallet" in labelled else None
few = f"The command on {command['documents'].iloc[0]:,} documents"
rows = [
    (f"Python, on {len(labelled)} labelled corpora", labelled["select"].sum(), mallet_labelled),
    ("The same, with the paper's metrics", labelled["with_scores"].sum(), mallet_labelled),
    (few, command_seconds["filled"], command_seconds.get("MALLET")),
    ("The same, the first time, which compiles", command_seconds.get("empty"), command_seconds.get("MALLET")),
]
for row in large.query("task != 'MALLET'").itertuples():
    interface = "Python," if row.task == "Python" else "The command"
    cores = f", on {row.cores} cores" * (row.cores > 1)
    rows.append((f"{interface} on {row.documents:,} documents{cores}", row.seconds, mallet_large))
selections = pd.DataFrame(rows, columns=["Task", "Seconds", "MALLET's seconds"]).set_index("Task").astype(float)
selections["MALLET fits"] = selections["Seconds"] / selections["MALLET's seconds"]
selections = selections.dropna(subset="Seconds").dropna(axis=1)
page.save_table("speed-of-select", selections.reset_index())
formats = {column: "{:.2f}" if column == "MALLET fits" else "{:,.1f}" for column in selections}
page.display_table(selections.apply(lambda column: column.map(formats[column.name].format)).reset_index())
text = f"The large corpus has {large['tokens'].iloc[0]:,} tokens, and took at most {large['peak_mb'].max():,.0f} MB."
if "mallet" in labelled:
    ratios = labelled["select"] / labelled["mallet"]
    text += f" The labelled corpora took from {ratios.min():.2f} to {ratios.max():.2f} MALLET fits each."
page.display_markdown(text)

# %% [markdown]
# ## The paper's workload
#
# One corpus of the paper's size, at its 40 candidates. Times are per token and sweep, and are the median of three runs
# of 100 sweeps. tomotopy, the fastest exact sampler that we know of, has its prior optimisation off. Our times include
# setting up and recording log-likelihoods, and tomotopy's leave out loading the documents.
#
# AVX-512 and AVX2 are sets of vector instructions, and many laptops have only AVX2. On a processor that has both,
# further rows hold each sampler to AVX2.

# %% tags=["hide-input"]
ns = headline.groupby(["sampler", "threads"], sort=False)["ns"].median()
config = ExperimentConfig()
updates = config.n_fits * config.settings.sweeps * config.n_docs * config.doc_length
table = ns.map("{:.1f}".format).rename("Nanoseconds").rename_axis(["Sampler", "Threads"]).reset_index()
has_tomotopy = "tomotopy" in ns
if has_tomotopy:
    peer_ns = [ns["tomotopy, AVX2" if sampler.endswith("AVX2") else "tomotopy", 1] for sampler, _ in ns.index]
    table["Times tomotopy"] = [f"{ratio:.1f}" for ratio in peer_ns / ns]
if is_paper_size:  # A smaller workload's time is mostly overhead, and does not extrapolate.
    table["Hours for all 22,800 fits"] = [f"{value * updates / 3.6e12:.1f}" for value in ns]
page.display_table(table)
if has_tomotopy:
    runs = headline.query("threads == 1").groupby("sampler")["ns"]
    speedups = runs.get_group("tomotopy").to_numpy() / runs.get_group("ldarepro").to_numpy()
    page.display_markdown(
        f"Run by run, our lead on one core was from {speedups.min():.1f} to {speedups.max():.1f} times."
    )
page.glue_values(core_hours=speed.estimate_core_hours())  # Other chapters quote the recorded timing.
timing = pd.read_csv(directory / "run.csv").to_dict("records")[0]
text = (
    f"With generating, scoring and storing, {timing['fits']} fits took {timing['seconds']:g} seconds on "
    f"{timing['cores']} cores."
)
if is_paper_size:
    text = (
        f"Those hours are for sampling alone. {text} At that rate the experiment takes "
        f"**{speed.estimate_core_hours(directory):.1f} core-hours**. That was timed apart from the table, so the gap "
        "is not all overhead."
    )
page.display_markdown(text)

# %% [markdown]
# ## Why it is fast
#
# Each draw in a Gibbs chain needs the counts that the last draw changed, so one chain spends most of its time waiting.
# But choosing $k$ always takes many chains. Ours step through the corpus together, eight to a group, in the lanes of
# the CPU's vector instructions. While one group draws, another's counts are updated. A word's counts are stored in as
# few bytes as its total allows, so more of them stay in the cache.
#
# The draw itself is the exact one. Faster samplers exist that change the chain, but the paper's results depend on how
# far 2,000 sweeps of this one get.
#
# Two things limit it:
#
# - **A single chain is limited by waiting.** Each draw is a string of steps that cannot overlap: add up the weights,
#   search them, divide to update a weight, and read that back. Wider vectors do not shorten the string.
# - **Many chains are limited by the number of instructions.** Every topic's weight is computed for every token, in an
#   order that is fixed so that a seed gives the same bits everywhere. With hundreds of topics and a large vocabulary,
#   the counts also outgrow the CPU's caches.
#
# ## Other corpora and other k
#
# "Speeches" are State of the Union paragraphs since 1990, or since 1790 for the large one. "Many fits" is the time for
# each of eight neighbouring $k$, fitted together. Chains run on one core, for 100 sweeps, or 30 on the large corpus.

# %% tags=["hide-input"]
corpora = by_k[["corpus", "documents", "words", "tokens"]].drop_duplicates()
page.display_table(
    corpora.map(lambda value: f"{value:,}" if isinstance(value, int) else value).rename(columns=str.capitalize)
)

# %% tags=["hide-input", "remove-output"]
figure, [grid] = plt.subplots(1, len(corpora), figsize=(FIGURE_WIDTH, 3.6), sharex=True, sharey=True, squeeze=False)
main_timings = by_k[~by_k["sampler"].isin(["lda", "topicmodels"])]
for axes, (name, subset) in zip(grid, main_timings.groupby("corpus"), strict=True):
    style = {"hue": "sampler", "style": "sampler", "markers": True, "dashes": False, "errorbar": None}
    sns.lineplot(subset, x="k", y="ns", legend=axes is grid[0], ax=axes, **style)
    axes.set(xscale="log", yscale="log", title=name, ylabel="nanoseconds per token and sweep")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
grid[0].get_legend().remove()
assert_points_plotted(figure, main_timings, "k", "ns")
page.glue_figure("speed", figure, main_timings)

# %% [markdown]
# ```{glue:figure} speed
# :name: speed-against-k
# :alt: Three log-log panels of time against k. Our many fits are lowest, then our single fit, then tomotopy.
#
# Time against $k$. Lower is faster. {download}`Table, with peak memory <../tables/speed.csv>`
# ```

# %% tags=["remove-input"]
if has_tomotopy:
    times = main_timings.pivot(index=["corpus", "k"], columns="sampler", values="ns")
    our_times = times.filter(like="ldarepro").rename(columns=lambda name: name.removeprefix("ldarepro, "))
    ratios = our_times.rdiv(times["tomotopy"], axis=0).stack().unstack("k").map("{:.1f}".format).add_prefix("k = ")
    page.display_markdown("The same times, as how many times faster than tomotopy:")
    page.display_table(ratios.rename_axis(["Corpus", "Ours"]).reset_index())

# %% [markdown]
# ## With learned priors
#
# When the priors are learned, each word soon belongs to only a few topics. MALLET visits only those, so its time grows
# slowly with $k$, while ours visits every topic. Here each sampler learns its priors every 10 sweeps from sweep 30, and
# runs for 500 sweeps on the speeches. tomotopy can learn only $\alpha$. The table gives nanoseconds per token and
# sweep.

# %% tags=["remove-input"]
times = learned.pivot(index="sampler", columns="k", values="ns")
page.display_table(times.map("{:.0f}".format).add_prefix("k = ").rename_axis("Sampler").reset_index())
if "MALLET" in times.index:
    speedup = times.loc["MALLET"] / times.loc["ldarepro, many fits"]
    slower_ks = times.columns[times.loc["ldarepro, one fit"] > times.loc["MALLET"]]
    page.display_markdown(
        f"Our many fits are {speedup.iloc[0]:.1f} times as fast as MALLET at $k = {speedup.index[0]}$, and "
        f"{speedup.iloc[-1]:.1f} times at $k = {speedup.index[-1]}$. "
        + (
            f"MALLET beats our single fit at $k$ = {page.format_list(slower_ks)}."
            if len(slower_ks)
            else "Our single fit beats it at each of these $k$ too."
        )
    )

# %% [markdown]
# ## The samplers agree
#
# A faster sampler is no use if it samples something else. After the same number of sweeps with
# the same k, all of them should reach about the same log-likelihood per token. Such short chains
# are still climbing, so small gaps remain. This table is for the speeches, and adds the `lda` package and R's
# topicmodels, which the paper used.

# %% tags=["remove-input"]
comparison_k = min(by_k["k"], key=lambda k: abs(k - speed.COMPARISON_K))
page.display_markdown(f"Each ran with {comparison_k} topics.")
compared = by_k.query("k == @comparison_k and corpus == 'speeches'")
columns = {
    "Sampler": compared["sampler"],
    "Log-likelihood": compared["log_likelihood_per_token"].map("{:.3f}".format),
    "Nanoseconds": compared["ns"].map("{:.0f}".format),
    "Added MB": compared["added_mb"].map("{:.0f}".format),
}
page.display_table(pd.DataFrame(columns))

# %% [markdown]
# ## Other tasks
#
# From the command's start to its end, with both cores and the report included:

# %% tags=["remove-input"]
tasks = tasks.assign(seconds=tasks["seconds"].map("{:,.1f}".format), peak_mb=tasks["peak_mb"].map("{:.0f}".format))
page.display_table(tasks.set_axis(["Task", "Seconds", "Peak MB"], axis=1))

# %% [markdown]
# Each function on a tiny corpus, in a new process. The first run after installing has to compile.

# %% tags=["remove-input"]
page.display_table(start_up.set_axis(["Call", "First run, seconds", "Later runs, seconds"], axis=1))
