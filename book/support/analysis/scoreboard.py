"""Score rules for choosing k against the true k."""

import numpy as np
import pandas as pd

from book.support import page
from book.support.analysis.resampling import Bootstrap, summarize_resamples

# By their names in saved tables.
MEASURES = {"exact": Bootstrap.compute_exact_share, "error": Bootstrap.compute_error, "bias": Bootstrap.compute_bias}


def compute_scoreboard(bootstrap: Bootstrap) -> pd.DataFrame:
    """Return the share of exact picks, the mean absolute error and the bias, with intervals, by rule and prior."""
    rows = [
        (rule, prior or "all", measure, *summarize_resamples(compute_measure(bootstrap.filter_settings(prior), rule)))
        for rule in bootstrap.picks
        for prior in [*np.unique(bootstrap.priors), None]
        for measure, compute_measure in MEASURES.items()
    ]
    return pd.DataFrame(rows, columns=["rule", "prior", "measure", "value", "low", "high"])


def format_scoreboard(
    board: pd.DataFrame, measure: str, labels: dict[str, str], intervals: bool = True
) -> pd.DataFrame:
    """Format one `measure`, with a row for each rule in `labels` and a column for each prior."""
    title, format_spec = {"exact": ("Exact picks", ".0%"), "error": ("Mean error", ".1f"), "bias": ("Bias", "+.1f")}[
        measure
    ]
    rows = board[board["measure"] == measure]
    text = [
        page.format_with_interval(row.value, row.low, row.high, format_spec)
        if intervals
        else f"{row.value:{format_spec}}"
        for row in rows.itertuples()
    ]
    columns = rows["prior"].map(lambda prior: "All priors" if prior == "all" else f"Prior {prior}")
    wide = rows.assign(text=text, column=columns).pivot(index="rule", columns="column", values="text")
    rules = [rule for rule in labels if rule in wide.index]
    return wide.loc[rules, columns.unique()].rename(index=labels).rename_axis(title).reset_index()
