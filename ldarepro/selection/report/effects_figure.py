"""The figure of a covariate's effect on each topic: curves for a number or a date, and otherwise a forest plot."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ldarepro.corpus.messages import format_excerpt
from ldarepro.selection.analysis.effects import MAX_SKEWNESS, Contrasts, estimate_contrasts
from ldarepro.selection.analysis.formulas import Design
from ldarepro.selection.report.style import FIGURE_WIDTH, GREY, PALETTE, FigureFactory, create_figure, wrap_label

GRID_SIZE = 60  # points on a curve
MAX_SERIES = 6  # More colours cannot be told apart where they overlap, so the most frequent levels are drawn.
# Near a skewness of 0.5, the inverse of Hall's transformation is vertical at the 95% bound, which distorts a band.
MAX_BAND_SKEWNESS = 0.3
LINE_HEIGHT = 0.18  # inches


class Comparison(NamedTuple):
    """What a figure shows. With a `grid`, each series is a curve of predictions over it, and otherwise a difference."""

    term: str
    contrasts: np.ndarray  # series x points x coefficients
    labels: list[str]  # of the series
    notes: list[str]
    grid: np.ndarray | None = None


def rank_topics(design: Design, shares: pd.DataFrame, term: str | None) -> list[str]:
    """Return the topics' names in descending order of the largest change that `term` makes to their share."""
    comparison = _build_comparison(design, term)
    estimates = comparison.contrasts @ design.regression.compute_coefficients(shares.to_numpy(float)[design.rows])
    changes = np.abs(estimates[:, 0]) if comparison.grid is None else np.ptp(estimates, axis=1)
    return list(shares.columns[np.argsort(-changes.max(axis=0), kind="stable")])


def plot_effects(
    design: Design,
    shares: pd.DataFrame,
    concentrations: np.ndarray | None,
    term: str | None,
    titles: Mapping[str, str],
    new_figure: FigureFactory | None,
) -> Figure:
    """Plot the effect of `term` on the topics in `titles`. It is a coefficient or a covariate (default: first)."""
    if not titles:
        raise ValueError("topics must name at least one topic")
    comparison = _build_comparison(design, term)
    values = shares[list(titles)].to_numpy(float)
    max_skewness = MAX_SKEWNESS if comparison.grid is None else MAX_BAND_SKEWNESS
    series = [estimate_contrasts(design, values, concentrations, rows, max_skewness) for rows in comparison.contrasts]
    if comparison.grid is None:
        return _plot_forest(comparison, series, list(titles.values()), new_figure)
    return _plot_curves(comparison, series, list(titles.values()), comparison.term in design.date_columns, new_figure)


def _get_levels(design: Design, column: str) -> list[object]:
    """Return the values of a factor or a binary covariate, the reference first, or else an empty list."""
    values = design.covariates[column]
    is_factor = any(variable.levels for variable in design.variables.values() if variable.column == column)
    return list(values.drop_duplicates().sort_values()) if is_factor or values.nunique() == 2 else []


def _format_value(design: Design, column: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return str(_convert_to_dates(np.array(value)).astype("M8[D]")) if column in design.date_columns else f"{value:.6g}"


def _convert_to_dates(years: np.ndarray) -> np.ndarray:
    starts = (np.floor(years) - 1970).astype(int).astype("M8[Y]")
    durations = (starts + np.timedelta64(1, "Y")).astype("M8[s]") - starts.astype("M8[s]")
    return np.asarray(starts + np.round(years % 1 * durations.astype(float)).astype(int).astype("m8[s]"))


def _build_comparison(design: Design, term: str | None) -> Comparison:
    covariates, names = design.covariates, design.coefficient_names
    columns = {name: variable.column for name, variable in design.variables.items()}
    aliases = {name.casefold(): name for name in covariates} | columns | {name: name for name in covariates}
    if term in names and term not in aliases:
        return Comparison(term, np.eye(len(names))[None, [names.index(term)]], [f"coefficient of {term}"], [])
    column = covariates.columns[0] if term is None else aliases.get(term, aliases.get(str(term).casefold()))
    if column is None:
        choices = ", ".join(map(format_excerpt, dict.fromkeys([*covariates, *names])))
        raise ValueError(f"the formula has no term {format_excerpt(term)}. Choose one of: {choices}")

    typical = {
        name: values.mode().iloc[0] if _get_levels(design, name) else values.median()
        for name, values in covariates.items()
    }
    term_columns = [{columns[name] for name in factors} for factors in design.terms]
    moderators = [
        name for name in covariates if name != column and any({name, column} <= used for used in term_columns)
    ]

    def predict_rows(changes: Mapping[str, object]) -> np.ndarray:
        return design.build_matrix(pd.DataFrame({**typical, **changes}))

    def select_levels(factor: str, levels: list[object]) -> tuple[list[object], list[str]]:
        frequent = covariates[factor].value_counts()[levels].nlargest(MAX_SERIES).index
        notes = [f"the {MAX_SERIES} most frequent of {len(levels)} levels"] if len(levels) > MAX_SERIES else []
        return [level for level in levels if level in frequent], notes

    def describe_fixed(fixed: list[str]) -> list[str]:
        return [f"at {name} = {_format_value(design, name, typical[name])}" for name in fixed]

    if levels := _get_levels(design, column):
        shown, notes = select_levels(column, levels[1:])
        rows = predict_rows({column: [levels[0], *shown]})
        reference = _format_value(design, column, levels[0])
        labels = [f"{column}: {_format_value(design, column, level)} compared with {reference}" for level in shown]
        # Covariates that do not interact with this one cancel in a difference.
        return Comparison(column, (rows[1:] - rows[0])[:, None], labels, notes + describe_fixed(moderators))

    values = covariates[column]
    grid = np.linspace(values.min(), values.max(), GRID_SIZE) if values.nunique() > GRID_SIZE else np.unique(values)
    factor = next((name for name in moderators if _get_levels(design, name)), None)
    fixed = describe_fixed([name for name in covariates if name not in (column, factor)])
    if factor is None:
        return Comparison(column, predict_rows({column: grid})[None], [""], fixed, grid)
    shown, notes = select_levels(factor, _get_levels(design, factor))
    contrasts = np.array([predict_rows({column: grid, factor: level}) for level in shown])
    labels = [f"{factor} = {_format_value(design, factor, level)}" for level in shown]
    return Comparison(column, contrasts, labels, notes + fixed, grid)


def _add_legend(figure: Figure, labels: list[str], notes: list[str]) -> None:
    """Label the lines of the first axes that have a gid, with the notes as the title."""
    handles = [line for line in figure.axes[0].lines if line.get_gid()]
    title = wrap_label("; ".join(notes), 90)
    column_count = min(len(labels), 3 if max(map(len, labels)) <= 26 else 2)
    legend = figure.legend(handles, ["-"] * len(labels), loc="outside upper center", ncols=column_count, title=title)
    for text, label in zip(legend.get_texts(), labels, strict=True):  # `legend` would drop a label that starts with _.
        text.set(text=wrap_label(label, 90 // column_count), parse_math=False)
    legend.get_title().set_parse_math(False)


def _plot_forest(
    comparison: Comparison, series: list[Contrasts], titles: list[str], new_figure: FigureFactory | None
) -> Figure:
    estimates = np.vstack([contrasts.estimate for contrasts in series])
    order = np.argsort(-estimates[np.abs(estimates).argmax(axis=0), np.arange(len(titles))], kind="stable")
    labels = [wrap_label(titles[index], 40) for index in order]
    line_count = max(0.5 * len(series), *(label.count("\n") + 1 for label in labels))
    height = 1.2 + LINE_HEIGHT * (len(series) / 2 + len(titles) * (line_count + 0.5))
    with create_figure(new_figure, FIGURE_WIDTH, height) as figure:
        axes = figure.subplots()
        for index, (contrasts, color) in enumerate(zip(series, PALETTE, strict=False)):
            positions = np.arange(len(titles)) + 0.7 * ((index + 0.5) / len(series) - 0.5)
            axes.plot(100 * contrasts.estimate[0, order], positions, "o", color=color, markersize=4, gid=f"s{index}")
            axes.hlines(positions, 100 * contrasts.low[0, order], 100 * contrasts.high[0, order], color=color)
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set_yticks(range(len(titles)), labels, parse_math=False)
        axes.set_ylim(len(titles) - 0.5, -0.5)
        axes.set_xlabel("difference in share (percentage points), with 95% interval")
        _add_legend(figure, comparison.labels, comparison.notes)
    return figure


def _plot_curves(
    comparison: Comparison, series: list[Contrasts], titles: list[str], is_date: bool, new_figure: FigureFactory | None
) -> Figure:
    assert comparison.grid is not None
    grid = _convert_to_dates(comparison.grid) if is_date else comparison.grid
    column_count = min(3, len(titles))
    row_count = math.ceil(len(titles) / column_count)
    titles = [wrap_label(title, 81 // column_count) for title in titles]
    panel_height = 1.7 + LINE_HEIGHT * max(title.count("\n") for title in titles)
    with create_figure(new_figure, FIGURE_WIDTH, row_count * panel_height + 1.3) as figure:
        for index, title in enumerate(titles):
            axes = figure.add_subplot(row_count, column_count, index + 1, sharey=figure.axes[0] if index else None)
            axes.set_title(title, fontsize="medium", loc="left", parse_math=False)
            for number, (curve, color) in enumerate(zip(series, PALETTE, strict=False)):
                axes.plot(grid, curve.estimate[:, index], color=color, gid=f"s{number}-{index}")
                axes.fill_between(grid, curve.low[:, index], curve.high[:, index], color=color, alpha=0.2, linewidth=0)
            if is_date:
                locator = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
                axes.xaxis.set_major_locator(locator)
                axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
            else:
                axes.xaxis.set_major_locator(MaxNLocator(4, integer=bool((grid % 1 == 0).all())))
            axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
            axes.tick_params(labelleft=index % column_count == 0)
        axes.set_ylim(0, min(1, axes.get_ylim()[1]))
        figure.supylabel("predicted share,\nwith 95% band", fontsize="medium")
        figure.supxlabel(wrap_label(comparison.term, 90), fontsize="medium", parse_math=False)
        if len(series) > 1:
            _add_legend(figure, comparison.labels, comparison.notes)
        elif comparison.notes:
            figure.suptitle(wrap_label("; ".join(comparison.notes), 90), fontsize="medium", parse_math=False)
    return figure
