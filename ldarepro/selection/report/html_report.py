"""Render a selection's report as one self-contained HTML page."""

import base64
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from ldarepro import __version__
from ldarepro.corpus.messages import format_count
from ldarepro.corpus.model import Corpus
from ldarepro.metrics.registry import METRICS
from ldarepro.selection.analysis.topic_summaries import TYPICAL_DOCUMENT_COUNT, TopicSummary
from ldarepro.selection.recommendation import Recommendation, describe_confidence
from ldarepro.selection.report.templates import render_template

REPORT_METRICS = "griffiths2004", "cao2009", "arun2010", "deveaud2014", "confusion"  # the paper's five
REPORT_DOCUMENT_COUNT = 10  # for each topic at the chosen k. As many at every k would triple the page's size.
MAX_EFFECT_ROWS = 60  # The file has all of them.


class GroupSection(NamedTuple):
    """The section that shows how the topics vary over one metadata column."""

    column: Hashable
    figure_name: str
    interval_note: str
    differences: pd.DataFrame  # from `compute_differences`


class EffectsSection(NamedTuple):
    description: str
    table: pd.DataFrame  # from `TopicModel.estimate_effects`


@dataclass(frozen=True, kw_only=True)
class ReportContent:
    """What the template shows. Fields without a comment are as in `Choice`."""

    corpus: Corpus
    k: int
    recommendation: Recommendation
    was_counted: bool
    flags: list[str]
    methods: str
    agreement: pd.DataFrame
    picks: Mapping[str, int]
    topics: Mapping[int, list[TopicSummary]]  # for each candidate k
    titles: Mapping[str, str]  # of the topics at `k`, by name
    effects: EffectsSection | None
    tables: list[str]  # file names
    group_sections: list[GroupSection]
    svg_figures: Mapping[str, bytes]  # by figure name
    file_names: Mapping[str, str]  # of the other outputs that the text refers to


def _select_effects(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["term"] != "Intercept"].sort_values("p_value", kind="stable").head(MAX_EFFECT_ROWS)


def render_report(content: ReportContent) -> str:
    return render_template(
        "report.html",
        **vars(content),
        corpus_name=content.corpus.name or "your corpus",
        confidence=describe_confidence(content.recommendation),
        has_answer=content.recommendation.low > 1,
        base64_figures={name: base64.b64encode(svg).decode() for name, svg in content.svg_figures.items()},
        metrics=[METRICS[name] for name in content.picks],
        effect_rows=None if content.effects is None else _select_effects(content.effects.table),
        shown_document_count=TYPICAL_DOCUMENT_COUNT,
        format_count=format_count,
        version=__version__,
    )
