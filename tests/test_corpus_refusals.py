"""Options that do not apply, and input that is over a limit, are refused."""

import bz2
import gzip
import json
import lzma
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

from ldarepro import read_corpus
from ldarepro.corpus.dispatch import read_source
from ldarepro.corpus.formats import decoding
from ldarepro.corpus.options import create_read_options

TEXTS = ["The miller sold flour to the baker", "Rain fell on the wheat fields", "A judge heard the case today"]
TABLE = pd.DataFrame({"id": list("abc"), "text": TEXTS, "year": 2020})
COUNTS = np.array([[1, 0, 2], [0, 3, 1], [2, 1, 0]])
OPTIONS = {
    "text_column": "text",
    "id_column": "id",
    "ignore_column": "year",
    "header_row": 1,
    "first_row": 2,
    "delimiter": ",",
    "quote": '"',
    "sheet": "Sheet1",
    "encoding": "utf-8",
    "transpose": True,
    "vocabulary": ["ox", "hen", "cat"],
}
COLUMN_OPTIONS = {"text_column", "id_column", "ignore_column"}
FILES = {
    "a.csv": (
        lambda path: TABLE.to_csv(path, index=False),
        OPTIONS.keys() - {"sheet", "transpose", "vocabulary"},
    ),
    "a.xlsx": (lambda path: TABLE.to_excel(path, index=False), {*COLUMN_OPTIONS, "header_row", "first_row", "sheet"}),
    "a.json": (lambda path: TABLE.to_json(path, orient="records"), {*COLUMN_OPTIONS, "encoding"}),
    "a.parquet": (TABLE.to_parquet, COLUMN_OPTIONS),
    "list.json": (lambda path: path.write_text(json.dumps(TEXTS)), {"encoding"}),
    "a.mtx": (lambda path: scipy_io.mmwrite(path, sparse.coo_array(COUNTS)), {"transpose", "vocabulary"}),
    "directory": (lambda path: (path.mkdir(), (path / "a.txt").write_text(TEXTS[0])), {"encoding"}),
}


def find_accepted_options(source, **fixed_options):
    accepted = set()
    for name, value in OPTIONS.items():
        try:
            read_corpus(source, **{name: value}, **fixed_options)
            accepted.add(name)
        except ValueError as error:
            assert f"cannot apply --{name.replace('_', '-')} ({name}=" in str(error)
    return accepted


@pytest.mark.parametrize("name", FILES)
def test_a_file_accepts_only_the_options_that_apply(tmp_path, name):
    write_file, expected = FILES[name]
    write_file(tmp_path / name)
    assert find_accepted_options(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("source", "expected"), [(TEXTS, set()), (TABLE, COLUMN_OPTIONS), (COUNTS, {"transpose", "vocabulary"})]
)
def test_an_object_accepts_only_the_options_that_apply(source, expected):
    assert find_accepted_options(source) == expected


def test_lines_accept_only_an_encoding(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    assert find_accepted_options(tmp_path / "a.txt", form="lines") == {"encoding"}
    with pytest.raises(ValueError, match="id_column"):
        read_corpus(tmp_path / "a.txt", id_column=1)


@pytest.mark.parametrize(("source", "expected"), [(TEXTS, "text"), ([["ox"], ["hen"]], "tokens"), (COUNTS, "counts")])
def test_form_must_be_one_that_the_source_can_have(source, expected):
    read_corpus(source, form=expected)
    for form in {"text", "counts", "long", "lines", "paragraphs", "mallet", "tokens"} - {expected}:
        with pytest.raises(ValueError, match=f"cannot apply --form {form}"):
            read_corpus(source, form=form)


def test_encoding_applies_to_word_files(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("café\nox\nhen\n", encoding="cp1252")
    assert read_corpus(COUNTS, vocabulary=path, encoding="cp1252").vocabulary == ["café", "ox", "hen"]
    for name in "stop_words", "extra_stop_words":
        assert read_corpus(["café wheat"], encoding="cp1252", **{name: str(path)}).vocabulary == ["wheat"]


def test_options_are_checked_for_new_documents():
    with pytest.raises(ValueError, match="text_column"):
        read_source(TEXTS, create_read_options(text_column="text", has_known_words=True))


@pytest.mark.parametrize("depth", [101, 2000, 200_000])
@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_deeply_nested_json_is_refused(tmp_path, name, opening, closing, depth):
    (tmp_path / name).write_text(f'{{"text": "wheat", "extra": {opening * depth}1{closing * depth}}}')
    with pytest.raises(ValueError, match="limit is 100 levels"):
        read_corpus(tmp_path / name)


def test_nested_objects_are_read_up_to_the_limit():
    record = {"text": "wheat"}
    for _ in range(98):
        record = {"text": "wheat", "parent": record}
    assert read_corpus([record]).texts == ["wheat"]
    with pytest.raises(ValueError, match="limit is 100 levels"):
        read_corpus([{"text": "wheat", "parent": record}])


def test_a_cyclic_object_is_refused():
    record = {"text": "wheat"}
    record["left"] = record["right"] = record
    with pytest.raises(ValueError, match="limit is 100 levels"):
        read_corpus([record])


@pytest.fixture
def limit_input_to_one_megabyte(monkeypatch):
    monkeypatch.setattr(decoding, "get_available_memory", lambda: decoding.MIN_MEMORY_PER_INPUT_BYTE * 10**6)


@pytest.mark.usefixtures("limit_input_to_one_megabyte")
class TestMemoryLimit:
    @pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
    def test_a_compressed_file_is_refused_without_expanding_it(self, tmp_path, suffix, module):
        expanded_bytes = 10**8
        content = module.compress(b"wheat ox\n" * 10**5) * (expanded_bytes // (9 * 10**5))
        for name in f"a.txt{suffix}", "a.rds":
            (tmp_path / name).write_bytes(content)
        path = tmp_path / f"a.txt{suffix}"
        tracemalloc.start()
        try:
            for source, options in (
                (path, {}),
                (tmp_path, {}),
                (tmp_path / "a.rds", {}),
                (COUNTS, {"vocabulary": path}),
                (COUNTS, {"vocabulary": tmp_path / "a.rds"}),
                (TEXTS, {"stop_words": path}),
            ):
                with pytest.raises(ValueError, match="memory limit"):
                    read_corpus(source, **options)
            assert tracemalloc.get_traced_memory()[1] < expanded_bytes / 2
        finally:
            tracemalloc.stop()

    def test_a_directory_is_limited_by_its_total(self, tmp_path):
        content = gzip.compress(b"wheat " * 10**5)
        (tmp_path / "a.txt.gz").write_bytes(content)
        assert read_corpus(tmp_path).counts.sum() == 10**5
        (tmp_path / "b.txt.gz").write_bytes(content)
        with pytest.raises(ValueError, match="memory limit"):
            read_corpus(tmp_path)

    def test_formats_that_compress_themselves(self, tmp_path):
        table = pd.DataFrame({"text": [f"{index % 2} " + "wheat " * 1000 for index in range(400)]})
        table.to_parquet(tmp_path / "a.parquet")
        (table + table.index.astype(str).to_numpy()[:, None]).to_excel(tmp_path / "a.xlsx")
        np.savez_compressed(tmp_path / "a.npz", counts=np.ones((500, 500)))
        for path in tmp_path.iterdir():
            assert path.stat().st_size < 10**5
            with pytest.raises(ValueError, match="memory limit"):
                read_corpus(path)


def test_records_in_an_unknown_format_are_not_read_line_by_line(tmp_path):
    path = tmp_path / "export.txt"
    path.write_text("\n".join(f"Title: {text}\nYear: 2020\nSummary: {text}\n" for text in TEXTS))
    with pytest.raises(ValueError, match="3 records, with fields such as Title, Year, Summary"):
        read_corpus(path)
    path.write_text("".join(f"Interviewer: {text}?\nFarmer: {text}.\n" for text in TEXTS))
    assert len(read_source(path, create_read_options()).documents) == 6
