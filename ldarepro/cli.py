"""The `ldarepro` command. Its imports are lazy, so that --help is quick."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypedDict

from ldarepro import __version__
from ldarepro.corpus.messages import escape_control_characters, format_count, format_excerpt
from ldarepro.reproduce import locations
lazy from ldarepro.corpus.reading import read_corpus
lazy from ldarepro.reproduce.book.build import build_book
lazy from ldarepro.reproduce.experiment import PROFILES, run_experiment
lazy from ldarepro.reproduce.verify import verify_results
lazy from ldarepro.selection.analysis.topic_labels import load_labels
lazy from ldarepro.selection.embeddings import load_embeddings
lazy from ldarepro.selection.recommendation import describe_confidence
lazy from ldarepro.selection.select import select
lazy from ldarepro.selection.storage import file_names
lazy from ldarepro.selection.storage.apply_output import check_apply_output
lazy from ldarepro.selection.storage.csv_writer import write_csv
lazy from ldarepro.selection.storage.reader import load_choice
lazy from ldarepro.validation import parse_range


class Option(TypedDict, total=False):
    """Arguments of `add_argument`."""

    action: str | type[argparse.Action]
    type: Callable[[str], object]
    metavar: str
    help: str


type Options = dict[str, Option]


def _parse_header_row(text: str) -> int | str:
    if text == "none":
        return text
    if text.isdecimal():
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a row number or none")


GC_THRESHOLD = 1_000_000  # more objects than the imports create
PROFILE_NAMES = "paper", "quick"
READING_OPTIONS: Options = {
    "text_column": {"action": "append", "metavar": "NAME", "help": "by name or number; repeat it to join several"},
    "id_column": {"metavar": "NAME", "help": "the table's column of ids, or none"},
    "ignore_column": {"action": "append", "metavar": "NAME", "help": "a column that is only metadata; may be repeated"},
    "form": {"metavar": "FORM", "help": "what the file holds: text, counts, long, lines, paragraphs or mallet"},
    "header_row": {"type": _parse_header_row, "metavar": "N", "help": "the row that names the columns, or none"},
    "first_row": {"type": int, "metavar": "N", "help": "the row at which the documents start"},
    "delimiter": {"metavar": "MARK", "help": "between cells: a character, tab, space or none"},
    "quote": {"metavar": "MARK", "help": "around cells: \", ' or none"},
    "sheet": {"metavar": "NAME", "help": "the workbook's sheet"},
    "encoding": {"metavar": "NAME", "help": "of text that is not UTF-8 or UTF-16, such as cp1252"},
    "transpose": {"action": argparse.BooleanOptionalAction, "help": "the counts were saved as words x documents"},
    "vocabulary": {"metavar": "FILE", "help": "the words of a matrix's columns"},
}
CLEANING_OPTIONS: Options = {
    "stop_words": {"metavar": "LIST", "help": "auto (the default), none, languages such as de or en,es, or a file"},
    "extra_stop_words": {"metavar": "LIST", "help": "to remove as well: a file, or words such as said,mr"},
    "stem": {"action": "store_true", "help": "count the forms of a word as one"},
    "phrases": {"action": "store_true", "help": "join frequent collocations, such as new york"},
    "chunk_size": {"type": int, "metavar": "N", "help": "cut long texts into pieces of about this many words"},
    "min_docs": {"type": int, "metavar": "N", "help": "drop words found in fewer documents"},
    "max_doc_share": {"type": float, "metavar": "SHARE", "help": "drop words found in a larger share of documents"},
    "max_words": {"type": int, "metavar": "N", "help": "keep only the most frequent words"},
}
FITTING_OPTIONS: Options = {
    "priors": {"metavar": "learned|paper", "help": "learned (the default), or fixed at alpha = 50/k and beta = 0.1"},
    "alpha": {"type": float, "help": "fix the prior on a document's topics"},
    "beta": {"type": float, "help": "fix the prior on a topic's words"},
    "seed": {"type": int, "metavar": "N", "help": "of the random numbers (default: 0)"},
    "estimate": {"action": argparse.BooleanOptionalAction, "help": "search for k (the default), or only try --topics"},
}
METRIC_OPTIONS: Options = {
    "sweeps": {"type": int, "metavar": "N", "help": "of each metric chain (default: 200, or 2000 with fixed priors)"},
    "replicates": {"type": int, "metavar": "N", "help": "metric chains at each k (default: 1)"},
    "held_out": {"type": float, "metavar": "SHARE", "help": "keep this share of documents back, for perplexity"},
}
RESOURCE_OPTIONS: Options = {
    "jobs": {"type": int, "metavar": "N", "help": "threads (default: one for each core)"},
    "scheduler": {"metavar": "ADDRESS", "help": "run on this Dask cluster"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def _parse_path(text: str) -> Path:
    """Expand a leading ~, which a shell does not do in --out=~/k."""
    return Path(text).expanduser()


def _parse_topics(text: str) -> Sequence[int]:
    with suppress(ValueError):
        return [int(k) for k in text.split(",")]
    try:
        return parse_range("the range", text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ldarepro", description="Choose the number of topics in LDA, and rerun a benchmark of it.")
    parser.add_argument("--version", action="version", version=f"ldarepro {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, run: Callable[[argparse.Namespace], None], **groups: Options) -> argparse.ArgumentParser:
        """Add a subcommand whose help is the docstring of `run`."""
        subparser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(command=run)
        for title, options in groups.items():
            group = subparser.add_argument_group(title)
            for option_name, option in options.items():
                group.add_argument("--" + option_name.replace("_", "-"), default=argparse.SUPPRESS, **option)
        return subparser

    select = add_command(
        "select",
        _run_select,
        reading=READING_OPTIONS,
        cleaning=CLEANING_OPTIONS,
        fitting=FITTING_OPTIONS,
        metrics=METRIC_OPTIONS,
        resources=RESOURCE_OPTIONS,
    )
    select.add_argument("corpus", metavar="CORPUS", help="a file of text or counts, or a directory of .txt files")
    select.add_argument(
        "--out", type=_parse_path, required=True, metavar="DIR", help="output directory; a rerun resumes"
    )
    select.add_argument(
        "--topics",
        type=_parse_topics,
        metavar="5:100:5",
        help="candidate k: START:STOP:STEP with STOP included, or a list (default: found by the search)",
    )

    select.add_argument("--k", type=int, metavar="N", help="write the tables for this k, and not the recommended one")
    select.add_argument("--embeddings", type=_parse_path, metavar="FILE.npy", help="a vector for each document as read")
    select.add_argument("--by", action="append", metavar="COLUMN", help="a date or group to compare; may be repeated")
    select.add_argument("--effects", metavar="FORMULA", help="regress the shares on columns, as in 'party * s(year)'")
    select.add_argument("--labels", type=_parse_path, metavar="FILE", help="topic,label rows; equal labels merge")
    select.add_argument("--metadata", type=_parse_path, metavar="FILE", help="a table with a row for each document")
    select.add_argument("--cluster-column", metavar="COLUMN", help="names each row's source, for intervals; or none")
    select.add_argument("--date-format", metavar="FORMAT", help="of the dates in --by, such as %%d/%%m/%%Y")

    apply = add_command("apply", _run_apply, reading=READING_OPTIONS)
    apply.add_argument("directory", metavar="DIR", help="the --out of an earlier select")
    apply.add_argument("documents", type=_parse_path, metavar="NEW-DOCUMENTS", help="in any form that select reads")
    apply.add_argument("--out", type=_parse_path, required=True, metavar="FILE", help="a CSV file for their shares")
    apply.add_argument("--k", type=int, metavar="N", help="any candidate (default: the k of the directory's tables)")

    build = add_command("build", _run_build)
    build.add_argument("--profile", choices=PROFILE_NAMES, help="paper (the default) reads the recorded fits")
    build.add_argument("-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="such as: true_k 35")
    build.add_argument("--only", action="append", default=[], metavar="CHAPTER", help="keep the others as last built")
    build.add_argument(
        "--out", type=_parse_path, default=Path("_build"), metavar="DIR", help="the book goes to DIR/html"
    )

    run = add_command("run", _run_experiment, resources=RESOURCE_OPTIONS)
    run.add_argument("--profile", choices=PROFILE_NAMES, default="paper", help="paper (the default), or a small grid")
    run.add_argument("--out", type=_parse_path, metavar="DIR", help="(default: book/results for paper in a checkout)")

    verify = add_command("verify", _run_verify)
    verify.add_argument("--all", action="store_true", help="refit every recorded fit, which takes hours")
    verify.add_argument("--seed", type=int, metavar="N", help="of the sample (default: from the commit)")
    verify.add_argument(
        "--built", type=_parse_path, metavar="DIR", help="check this build's tables, and execute no chapter"
    )
    verify.add_argument("--update", action="store_true", help="accept the present results and tables")
    return parser


def _get_given_options(arguments: argparse.Namespace, *groups: Options) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if any(name in group for group in groups)}


def _run_select(arguments: argparse.Namespace) -> None:
    """choose k for your corpus, and write a report"""
    embeddings = None if arguments.embeddings is None else load_embeddings(arguments.embeddings)
    labels = None if arguments.labels is None else load_labels(arguments.labels)
    print("Reading the corpus.", file=sys.stderr)
    corpus = read_corpus(
        arguments.corpus,
        date_format=arguments.date_format,
        metadata=arguments.metadata,
        **_get_given_options(arguments, READING_OPTIONS, CLEANING_OPTIONS),
    )
    options = _get_given_options(arguments, FITTING_OPTIONS, METRIC_OPTIONS, RESOURCE_OPTIONS)
    options |= {"k": arguments.k, "by": arguments.by, "cluster": arguments.cluster_column, "embeddings": embeddings}
    options |= {"effects": arguments.effects, "labels": labels}
    choice = select(corpus, arguments.topics, out=arguments.out, progress=True, **options)
    recommendation = choice.recommendation
    notes = map(escape_control_characters, recommendation.reasons + choice.flags)
    print(recommendation.headline, describe_confidence(recommendation), *notes, sep="\n")
    if choice.k != recommendation.k:
        print(f"The tables are for k = {choice.k}, as you asked.")
    for column in choice.by_columns:
        print(f"By {format_excerpt(column)}: {choice.model().describe_intervals(column)}")
    if recommendation.next_topics:
        print(f"Next, try --topics {recommendation.next_topics}")
    print(f"Report: {arguments.out / file_names.REPORT}")


def _run_apply(arguments: argparse.Namespace) -> None:
    """give new documents their shares of an earlier run's topics"""
    check_apply_output(arguments.out, arguments.documents)
    model = load_choice(arguments.directory).model(arguments.k)
    inference = model.infer_documents(arguments.documents, **_get_given_options(arguments, READING_OPTIONS))
    print(*map(escape_control_characters, inference.notes + inference.warnings), sep="\n", file=sys.stderr)
    table = inference.build_table(metadata=True, token_counts=True)
    if table.iloc[:, 0].isna().all():
        raise ValueError("none of the documents has a word that the model knows: was the right column read?")
    write_csv(arguments.out, table, float_column_count=model.k)
    print(f"Shares of {model.k} topics in {format_count(len(table), 'document')}: {arguments.out}")


def _run_build(arguments: argparse.Namespace) -> None:
    """execute the chapters and build the book"""
    parameters = dict(arguments.p)
    profile = {"profile": arguments.profile} if arguments.profile else {}
    print(f"Book: {build_book(arguments.out, profile | parameters, arguments.only)}")


def _run_experiment(arguments: argparse.Namespace) -> None:
    """fit the paper's experiment; a rerun resumes"""
    updates_record = arguments.profile == "paper" and locations.IN_CHECKOUT
    default_directory = locations.RESULTS_DIRECTORY if updates_record else Path("_build", f"{arguments.profile}-fits")
    directory = arguments.out or default_directory
    run_experiment(
        PROFILES[arguments.profile], directory, progress=True, **_get_given_options(arguments, RESOURCE_OPTIONS)
    )
    print(f"All {PROFILES[arguments.profile].n_fits:,} fits are in {directory}")


def _run_verify(arguments: argparse.Namespace) -> None:
    """check that the recorded fits and the figures reproduce"""
    if failures := verify_results(
        arguments.seed, refit_all=arguments.all, update=arguments.update, built=arguments.built
    ):
        print(*failures, sep="\n")
        raise ValueError(f"{len(failures)} check(s) failed")
    print("Accepted." if arguments.update else "Everything reproduces.")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _build_parser().parse_args(argv)
    # Garbage collection, while the libraries load and again at exit, took a fifth of a small run.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        arguments.command(arguments)
    except (ValueError, OSError, MemoryError) as error:
        lines = str(error).strip().splitlines() or ["out of memory"]
        print("ldarepro: error:", "\n".join(map(escape_control_characters, lines)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ldarepro: stopped. The work so far is saved, and the same command resumes.", file=sys.stderr)
        return 130
    return 0
