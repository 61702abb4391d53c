"""Parse the exports of bibliographic and news databases, in which one record spans many lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import regex
lazy from bibtexparser.entrypoint import parse_string
lazy from bibtexparser.model import Block, Entry, ParsingFailedBlock
lazy from pylatexenc.latex2text import LatexNodes2Text

from ldarepro.corpus.formats.decoding import get_suffix
from ldarepro.corpus.messages import format_excerpt

EXPORT_SUFFIXES = ".ris", ".nbib", ".bib", ".ciw", ".enw"
MAX_SIGNATURE_OFFSET = 200_000  # characters searched to identify the format: more than one long record

Record = dict[str, str]


class Export(NamedTuple):
    name: str
    records: pd.DataFrame  # with the columns title and text, and the format's other fields


class TaggedFormat(NamedTuple):
    """A format in which each field starts a line with its tag."""

    name: str
    signature: str  # matches every file in this format, and no other
    separator: str  # between two records
    tag: str
    fields: dict[str, str]  # tags, and the columns that they become


TAGGED_FORMATS = (
    TaggedFormat(
        "MEDLINE",
        signature=r"^PMID- \d+ *\n[A-Z ]{4}-",
        separator=r"^(?=PMID- )",
        tag=r"^(?=.{4}-)([A-Z]{2,4}) *- ?",
        fields={"PMID": "id", "TI": "title", "AB": "text", "DP": "date", "AU": "authors", "JT": "source"},
    ),
    TaggedFormat(
        "RIS",
        signature=r"^TY[ \t]+-.*\n\s*[A-Z]\w[ \t]+-",
        separator=r"^ER[ \t]+-.*",
        tag=r"^([A-Z][A-Z\d])[ \t]+- ?",
        fields={"TI": "title", "AB": "text", "PY": "year", "AU": "authors", "DO": "doi"}
        | {"T1": "title", "N2": "text", "Y1": "date", "A1": "authors"},  # the tags of the format's first version
    ),
    TaggedFormat(
        "Web of Science",
        signature=r"^PT [A-Z] *\n[A-Z]{2} ",
        separator=r"^E[RF] *$",
        tag=r"^([A-Z][A-Z\d]) ",
        fields={"UT": "id", "TI": "title", "AB": "text", "PY": "year", "AU": "authors", "SO": "source", "DI": "doi"},
    ),
    TaggedFormat(
        "EndNote",
        signature=r"^%0 .+\n%\S ",
        separator=r"^(?=%0 )",
        tag=r"^%(\S) ",
        fields={"T": "title", "X": "text", "D": "year", "A": "authors", "J": "source", "R": "doi"},
    ),
    TaggedFormat(
        "ProQuest",
        signature=r"^ProQuest document ID: ",
        separator=r"^_{20,} *$",
        tag=r"^(Full text|Abstract|Title|Author|Subject|Publication \w+|ProQuest document ID|Credit|Links|Copyright"
        r"|Location|Company / organization|Publisher|Database|Document \w+|Last updated|Source type): ",
        fields={"ProQuest document ID": "id", "Title": "title", "Full text": "text", "Abstract": "text"},
    ),
    TaggedFormat(
        "Factiva",
        signature=r"^[ \t]*AN\s+Do[ck]ument \w{25} *$",
        separator=r"(?<=Do[ck]ument \w{25}) *$",
        tag=r"^[ \t]*(SE|HD|BY|CR|WC|PD|ET|SN|SC|ED|PG|VOL|LA|CY|LP|TD|CT|RF|ART|CO|IN|NS|RE|IPC|IPD|PUB|AN)"
        r"(?:\t| {2}| *$| (?!\p{Lu}{2}\b))",
        fields={"AN": "id", "HD": "title", "LP": "text", "TD": "text", "PD": "date", "SN": "source", "BY": "authors"},
    ),
    TaggedFormat(
        "Scopus",
        signature=r"\AScopus *\nEXPORT DATE:[^@]*?^ABSTRACT: ",
        separator=r"^SOURCE: Scopus *$",
        tag=r"^([A-Z][A-Z ]{2,30}): ",
        fields={"ABSTRACT": "text", "DOI": "doi"},
    ),
)


class NewsFormat(NamedTuple):
    """A format in which each article has a header, a body and a footer."""

    name: str
    separator: str
    header_end: str
    footer_start: str
    has_preamble: bool = False  # The separator precedes each article. Otherwise it follows each.


NEWS_FORMATS = (
    NewsFormat(
        "Nexis Uni",
        r"^ *(?:End of Document|Ende des Dokuments) *$",
        r"^Body *$",
        r"^(?:Classification *$|Load-Date:|Graphic *$)",
    ),
    NewsFormat(
        "Nexis",
        r"^[ \t]*(?:Do[ck]ument )?\d+ (?:of|von|de) \d+(?: DO[CK]UMENT\w*|(?<=Do[ck]ument .*)) *$",
        r"^(?:LENGTH|LÄNGE|LONGUEUR): .*(?:\s+^(?:DATELINE|HIGHLIGHT|BYLINE): .*)*",
        r"^(?:LOAD-DATE|UPDATE|LANGUAGE|SPRACHE|LANGUE|GRAPHIC|URL): ",
        has_preamble=True,
    ),
    NewsFormat(
        "Factiva",
        r"^ *Do[ck]ument \w{25} *$",
        r"^.{0,80}(?:\([cC]\)|©|Copyright).*"
        r"|^[\d,.]+ (?:words|Wörter|mots) *$(?![\s\S]{0,400}(?:\([cC]\)|©|Copyright))",
        r"\Z",
    ),
)
BIBTEX_ENTRY = regex.compile(r"^@\w+ *\{[^,\n]*,\s*\w[\w-]*\s*=", regex.MULTILINE)
RIS_YEAR = regex.compile(r"\b\d{4}\b")
PROQUEST_PLACEHOLDERS = "None available.", "Not available."  # for a missing abstract or text


def parse_export(text: str, path: Path) -> Export | None:
    """Return the records of `text`, or None if it is not in a known export format."""
    # Web pages and word processors substitute these spaces and dashes.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace(" \N{EN DASH} ", " - ")
    for tagged_format in TAGGED_FORMATS:
        if regex.search(tagged_format.signature, text[:MAX_SIGNATURE_OFFSET], regex.MULTILINE):
            return _build_export(tagged_format.name, _parse_tagged_records(text, tagged_format))
    for news_format in NEWS_FORMATS:
        if all(
            regex.search(pattern, text[:MAX_SIGNATURE_OFFSET], regex.MULTILINE)
            for pattern in (news_format.separator, news_format.header_end)
        ):
            return _build_export(news_format.name, _parse_articles(text, news_format))
    if BIBTEX_ENTRY.search(text[:MAX_SIGNATURE_OFFSET]):
        return _build_export("BibTeX", _parse_bibtex_records(text))
    if get_suffix(path) in EXPORT_SUFFIXES:
        raise ValueError(
            f"{format_excerpt(path.name)} is not a readable export: it has no record in the format of its suffix"
        )
    return None


def _build_export(name: str, records: Iterator[Record]) -> Export:
    return Export(name, pd.DataFrame([{"title": "", "text": ""} | record for record in records], dtype=object))


def _parse_tagged_records(text: str, tagged_format: TaggedFormat) -> Iterator[Record]:
    for chunk in regex.split(tagged_format.separator, text, flags=regex.MULTILINE):
        _, *parts = regex.split(tagged_format.tag, chunk, flags=regex.MULTILINE)
        values: dict[str, dict[str, None]] = {}  # A value that two tags repeat is kept once.
        for tag, value in zip(parts[::2], parts[1::2], strict=True):
            values.setdefault(tagged_format.fields.get(tag, tag), {})[" ".join(value.split())] = None
        if values.keys() & tagged_format.fields.values():
            record = {
                name: "; ".join(value for value in field_values if value not in PROQUEST_PLACEHOLDERS)
                for name, field_values in values.items()
            }
            yield _extract_year(record) if tagged_format.name == "RIS" else record


def _extract_year(record: Record) -> Record:
    """Add the year of a RIS date, such as 2019// or 2019/05/03/, and keep the date."""
    date = record.get("year") or record.get("date") or record.get("DA", "")
    year = RIS_YEAR.search(date)
    if year is None:
        return record
    return ({} if year[0] == date else {"date": date}) | record | {"year": year[0]}


def _parse_articles(text: str, news_format: NewsFormat) -> Iterator[Record]:
    chunks = regex.split(news_format.separator, text, flags=regex.MULTILINE)
    if news_format.has_preamble:
        del chunks[0]
    elif not regex.search(news_format.header_end, chunks[-1], regex.MULTILINE):
        del chunks[-1]
    for chunk in chunks:
        *header, rest = regex.split(news_format.header_end, chunk, maxsplit=1, flags=regex.MULTILINE)
        body = regex.split(news_format.footer_start, rest, maxsplit=1, flags=regex.MULTILINE)[0]
        yield {"text": body.strip(), "head": " ".join("".join(header).split())}


def _parse_bibtex_records(text: str) -> Iterator[Record]:
    decoder = LatexNodes2Text()

    def decode_latex(value: str) -> str:
        if "\\" in value:  # Databases do not escape %, which starts a comment in LaTeX.
            return str(decoder.latex_to_text(regex.sub(r"(?<!\\)([%&$])", r"\\\1", value)))
        return value.replace("{", "").replace("}", "")

    for block in parse_string(text).blocks:
        entry: Block | None = block
        if isinstance(block, ParsingFailedBlock):
            entry = block.ignore_error_block  # Exports often repeat a key.
            if entry is None:
                raise ValueError(f"the BibTeX entry at line {(block.start_line or 0) + 1} is damaged")
        if isinstance(entry, Entry):
            fields = {field.key.lower(): decode_latex(str(field.value)) for field in entry.fields}
            yield {"id": entry.key, "text": fields.pop("abstract", ""), **fields}
