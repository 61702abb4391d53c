"""Write a selection's tables, figures and report to its output directory."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from ldarepro.corpus.model import Corpus
from ldarepro.estimator.deduplication import DeduplicatedCorpus
from ldarepro.runs.files import open_atomic, replace_files_together, write_text
from ldarepro.runs.store import Store
from ldarepro.selection.analysis.differences import compute_differences
from ldarepro.selection.analysis.groups import build_groups
from ldarepro.selection.analysis.topic_labels import DOMINANT_TOPIC_COLUMN
from ldarepro.selection.choice import Choice
from ldarepro.selection.model import DEFAULT_PANEL_COUNT, TopicModel
from ldarepro.selection.report.export import export_figure
from ldarepro.selection.report.html_report import (
    REPORT_DOCUMENT_COUNT,
    REPORT_METRICS,
    EffectsSection,
    GroupSection,
    ReportContent,
    render_report,
)
from ldarepro.selection.storage import file_names, format_v1, ownership
from ldarepro.selection.storage.corpus_files import save_corpus
from ldarepro.selection.storage.csv_writer import write_csv
from ldarepro.selection.storage.summary import StoredModels, encode_summary, read_summary
lazy from ldarepro.selection.analysis.formulas import Design
lazy from ldarepro.selection.report.figures import plot_by, plot_curves


@dataclass(frozen=True)
class _Analysis:
    """The chosen model, and the results that several outputs show."""

    model: TopicModel
    groups: list[tuple[GroupSection, pd.DataFrame]]  # for each column, with its table from `TopicModel.by`
    design: Design | None
    effects: EffectsSection | None


def check_output_directory(store: Store, options: file_names.OutputOptions) -> None:
    """Raise ValueError if a selection with these `options` would overwrite a user's file."""
    names = file_names.list_outputs(options, has_map=True)
    if store.exists():
        managed_names = ownership.find_managed_files(store.directory, ownership.read_digests(store.directory))
        ownership.check_replaceable(store.directory, names, managed_names)
    else:
        names += [*file_names.STATE_FILES, file_names.DIGESTS]
        ownership.check_replaceable(store.directory, names, managed_names=())


def check_labelled_model(directory: Path, model_name: str, k: int, *, is_k_requested: bool) -> None:
    """Raise ValueError if labels that were written from the outputs in `directory` are for another model.

    `model_name` is the stored name of the model at `k`, which is about to be labelled.
    """
    try:
        summary = read_summary(directory)
    except OSError, ValueError:
        return
    stored_names = {str(summary["k"]): None} if format_v1.is_format_1(summary) else summary["models"]
    if not is_k_requested and summary["k"] != k:
        raise ValueError(
            f"The tables in {directory} are for k = {summary['k']}, but this run recommends k = {k}, so the labels "
            "could name the wrong topics. Give the k that they were written for, with --k."
        )
    if stored_names.get(str(k), model_name) != model_name:
        raise ValueError(
            f"The topics at k = {k} are not those in {directory}, because the candidates, --no-estimate or the release "
            "changed. Repeat the earlier options, or run without labels and then label the new topics."
        )


def write_choice(
    directory: Path, choice: Choice, corpus: Corpus, deduplicated: DeduplicatedCorpus, stored_models: StoredModels
) -> None:
    """Replace all of the outputs in `directory` together."""
    options = file_names.OutputOptions.from_request(corpus, choice.by_columns, choice.effects_formula)
    names = file_names.list_outputs(options, has_map=len(choice.candidates) > 1)
    digests = ownership.read_digests(directory)
    managed_names = ownership.find_managed_files(directory, digests)
    ownership.check_replaceable(directory, names, managed_names)
    replaced_names = [*file_names.STATE_FILES, *dict.fromkeys(names + managed_names)]
    with replace_files_together(directory, replaced_names) as staging_directory:
        analysis = _analyze_model(choice)
        _write_tables(staging_directory, choice, corpus, analysis)
        summary = encode_summary(choice, analysis.model, corpus, stored_models)
        write_text(staging_directory / file_names.SUMMARY, json.dumps(summary, indent=2, ensure_ascii=False) + "\n")
        save_corpus(staging_directory, corpus, deduplicated)
        svg_figures = _write_figures(staging_directory, _plot_figures(choice, analysis))
        _write_report(staging_directory, choice, corpus, analysis, svg_figures, names)
        ownership.add_digests(directory, digests, staging_directory, names)


def _analyze_model(choice: Choice) -> _Analysis:
    model, groups = choice.model(), []
    for name, column in zip(file_names.list_group_figures(len(choice.by_columns)), choice.by_columns, strict=True):
        table = model.by(column)
        groups.append((GroupSection(column, name, model.describe_intervals(column), compute_differences(table)), table))
    if choice.effects_formula is None:
        return _Analysis(model, groups, None, None)
    design = model.build_design(choice.effects_formula)
    return _Analysis(model, groups, design, EffectsSection(design.describe(), model.fit_design(design)))


def _write_tables(directory: Path, choice: Choice, corpus: Corpus, analysis: _Analysis) -> None:
    model = analysis.model
    topic_words = pd.DataFrame(model.phi.T, pd.Index(corpus.vocabulary, object, name="word"), model.topic_names)
    write_csv(directory / file_names.TOPIC_WORDS, topic_words, float_column_count=model.k)
    dominant_topics = np.array(model.topic_names, object)[model.theta.argmax(axis=1)]
    documents = model.documents.assign(**{DOMINANT_TOPIC_COLUMN: dominant_topics})
    write_csv(directory / file_names.DOCUMENT_TOPICS, documents, float_column_count=model.k)
    write_csv(directory / file_names.TOPICS, model.summarize_topics())
    if corpus.cleaning.chunk_size is not None:
        write_csv(directory / file_names.SOURCE_TOPICS, model.sources, float_column_count=model.k)
    if analysis.effects is not None:
        write_csv(directory / file_names.EFFECTS, analysis.effects.table.set_index("topic"))
    dropped = pd.DataFrame(corpus.dropped, columns=["id", "reason"], dtype=object)
    write_csv(directory / file_names.DROPPED, dropped.set_index("id"))
    if analysis.groups:
        write_csv(directory / file_names.TOPICS_BY, pd.concat(table for _, table in analysis.groups).set_index("topic"))
    write_text(directory / file_names.SCORES, choice.scores.to_csv(index=False))
    write_text(directory / file_names.AGREEMENT, choice.agreement.to_csv(index=False))
    lines = (" ".join(word.splitlines()) + "\n" for word in corpus.vocabulary)
    write_text(directory / file_names.VOCABULARY, "".join(lines))


def _plot_figures(choice: Choice, analysis: _Analysis) -> dict[str, Figure]:
    marker = "recommended k", choice.recommendation.k
    figures = {
        file_names.EVIDENCE_FIGURE: choice.plot_evidence(new_figure=Figure),
        file_names.METRICS_FIGURE: plot_curves(choice.scores, choice.picks, REPORT_METRICS, marker, new_figure=Figure),
    }
    if len(choice.candidates) > 1:
        figures[file_names.MAP_FIGURE] = choice.plot_map(new_figure=Figure)
    model = analysis.model
    for section, table in analysis.groups:
        all_titles = model.build_titles()
        titles = {name: all_titles[name] for name in section.differences.index[:DEFAULT_PANEL_COUNT]}
        groups = build_groups(model.metadata, section.column, model.date_format)
        figures[section.figure_name] = plot_by(table, titles, groups, Figure)
    if analysis.design is not None:
        figures[file_names.EFFECTS_FIGURE] = model.plot_design(analysis.design, None, None, Figure)
    return figures


def _write_figures(directory: Path, figures: Mapping[str, Figure]) -> dict[str, bytes]:
    """Write each figure in every format, and return its SVG."""
    svg_figures = {}
    for name, figure in figures.items():
        contents = export_figure(figure)
        for file_format, content in contents.items():
            with open_atomic(directory / file_names.get_figure_file(name, file_format)) as file:
                file.write(content)
        svg_figures[name] = contents["svg"]
    return svg_figures


def _write_report(
    directory: Path,
    choice: Choice,
    corpus: Corpus,
    analysis: _Analysis,
    svg_figures: Mapping[str, bytes],
    names: Sequence[str],
) -> None:
    topics = {
        k: analysis.model.describe_topics(REPORT_DOCUMENT_COUNT) if k == choice.k else choice.model(k).describe_topics()
        for k in choice.candidates
    }
    content = ReportContent(
        corpus=corpus,
        k=choice.k,
        recommendation=choice.recommendation,
        was_counted=choice.was_counted,
        flags=choice.flags,
        methods=choice.methods,
        agreement=choice.agreement,
        picks=choice.picks,
        topics=topics,
        titles=analysis.model.build_titles(),
        effects=analysis.effects,
        tables=[name for name in names if name.endswith(".csv")],
        group_sections=[section for section, _ in analysis.groups],
        svg_figures=svg_figures,
        file_names={
            "topic_words": file_names.TOPIC_WORDS,
            "document_topics": file_names.DOCUMENT_TOPICS,
            "topics_by": file_names.TOPICS_BY,
            "dropped": file_names.DROPPED,
            "topics": file_names.TOPICS,
            "effects": file_names.EFFECTS,
            "agreement": file_names.AGREEMENT,
            "scores": file_names.SCORES,
            "figures": file_names.FIGURE_DIRECTORY,
        },
    )
    write_text(directory / file_names.REPORT, render_report(content))
