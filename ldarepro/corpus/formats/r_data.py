"""Read R's .rds and .rda files: the objects of tm, quanteda, Matrix, lda and stm, and R's own."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
lazy import rdata  # It imports xarray, which is slow.

from ldarepro.corpus.cells import MIN_PROSE_WORDS
from ldarepro.corpus.documents import convert_documents
from ldarepro.corpus.formats.decoding import translate_read_errors
from ldarepro.corpus.messages import format_count
from ldarepro.corpus.parsed import CountMatrix, DocumentSet, ParsedInput

Attributes = Mapping[str, Any]  # An R object's attributes can be any R objects.


class NamedVector(np.ndarray):
    """A vector of strings that has names."""

    names: list[str]


def read_r_object(path: Path) -> object:
    """Return the file's only matrix, corpus or data frame, or else its only vector or list of strings."""
    objects = _load_objects(path)
    if bundle := _find_bundle(objects):
        return _convert_corpus(bundle)
    for convert in _convert_corpus, _convert_vector, _convert_list:
        if candidates := [converted for converted in map(convert, objects.values()) if converted is not None]:
            break
    if len(candidates) != 1:
        raise ValueError(
            f"{path.name} must contain one matrix, corpus, data frame, or vector or list of texts, and it contains "
            f"{len(candidates)}, among {list(objects)}: save one alone with saveRDS"
        )
    return candidates[0]


def read_r_table(path: Path) -> pd.DataFrame:
    tables = [value for value in _load_objects(path).values() if isinstance(value, pd.DataFrame)]
    if len(tables) != 1:
        raise ValueError(f"{path.name} must contain one data frame, not {len(tables)}")
    table = _convert_docvars(tables[0])
    has_default_row_names = table.index.equals(pd.RangeIndex(1, len(table) + 1))
    return table.reset_index(drop=True) if has_default_row_names else table


def read_r_words(path: Path) -> list[str]:
    vectors = [value for value in _load_objects(path).values() if _is_string_vector(value)]
    if len(vectors) != 1:
        raise ValueError(f"{path.name} must contain one vector of words, not {len(vectors)}")
    return list(np.asarray(vectors[0]).tolist())


def _load_objects(path: Path) -> dict[str, object]:
    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "simple_triplet_matrix": _convert_triplet_matrix,
        "corpus": _convert_quanteda_corpus,
        "tokens": _convert_quanteda_tokens,
        "SimpleCorpus": _convert_tm_corpus,
        "VCorpus": _convert_tm_corpus,
        "Date": lambda days, _: pd.to_datetime(np.asarray(days, float), unit="D").to_numpy(),
    }

    class Converter(rdata.conversion.SimpleConverter):
        def _convert_next(self, data: Any) -> Any:
            """Keep the names of a string vector, which are document ids. rdata has no public hook for this."""
            value = super()._convert_next(data)
            if _is_string_vector(value) and isinstance(value, np.ndarray):
                attributes = rdata.conversion.convert_attrs(getattr(data, "object", data), self._convert_next)
                if "names" in attributes:
                    named = value.view(NamedVector)
                    named.names = attributes["names"].tolist()
                    return named
            return value

    # The warnings are about classes and attributes that are not needed.
    with warnings.catch_warnings(action="ignore"), translate_read_errors(path, "R data"):
        value = Converter(constructors, default_encoding="utf8").convert(rdata.parser.parse_file(path))
        return {path.stem: value} if path.suffix.lower() == ".rds" else {str(name): value[name] for name in value}


def _is_string_vector(value: object) -> bool:
    return getattr(value, "ndim", 0) == 1 and np.asarray(value).dtype.kind in "UO"


def _is_word_lists(value: object) -> bool:
    """Return whether `value` is the documents of lda or stm: a list of matrices."""
    if not isinstance(value, list | dict) or not value:
        return False
    return all(getattr(part, "ndim", 0) == 2 for part in _get_elements(value))


def _find_bundle(objects: Mapping[str, object]) -> dict[str, object] | None:
    """Return stm's documents, vocabulary and optional metadata, if they were saved as separate objects."""
    documents = list(filter(_is_word_lists, objects.values()))
    vocabularies = list(filter(_is_string_vector, objects.values()))
    tables = [value for value in objects.values() if isinstance(value, pd.DataFrame)]
    if len(documents) != 1 or len(vocabularies) != 1 or len(tables) > 1:
        return None
    return {"documents": documents[0], "vocab": vocabularies[0], "meta": tables[0] if tables else None}


def _convert_corpus(value: object) -> ParsedInput | pd.DataFrame | None:
    match value:
        case DocumentSet() | CountMatrix():
            return value
        case pd.DataFrame():
            return _convert_whole_numbers(value)
        case SimpleNamespace(Dim=_):
            return _convert_s4_matrix(vars(value))
        case {"documents": list() | dict() as documents, "vocab": words, **rest}:
            return _convert_word_lists(documents, words=words.tolist(), metadata=rest.get("meta"))
        case list() | dict() if _is_word_lists(value):
            return _convert_word_lists(value)
    if getattr(value, "ndim", 0) != 2:
        return None
    counts = np.asarray(value)
    # A matrix with dimnames becomes an xarray, with the names as coordinates.
    coordinates = getattr(value, "coords", {})
    ids, words = (
        coordinates[name].values.tolist() if name in coordinates else None for name in getattr(value, "dims", "ij")
    )
    return CountMatrix(ids=ids or range(1, len(counts) + 1), counts=counts, words=words)


def _convert_vector(value: object) -> DocumentSet | None:
    return (
        _build_document_set(np.asarray(value).tolist(), getattr(value, "names", ()))
        if _is_string_vector(value)
        else None
    )


def _convert_list(value: object) -> dict[Hashable, object] | None:
    """Return an R list as a dict of lists, whose values may be documents or columns."""
    if not isinstance(value, list | dict) or not any(map(_is_string_vector, _get_elements(value))):
        return None
    parts = [np.asarray(part).tolist() for part in _get_elements(value)]
    if all(np.ndim(part) == 1 and len(part) == 1 for part in parts):
        parts = [part[0] for part in parts]
    return dict(zip(_get_ids(value), parts, strict=True))


def _build_document_set(texts: list[Any], names: Sequence[Hashable]) -> DocumentSet:
    """Use `names` as ids, unless they are 1, 2, ... as in tm, or whole texts as from sapply."""
    numbers = range(1, len(texts) + 1)
    are_ids = len(set(names) - {"", None}) == len(texts) > 0 and list(names) != list(map(str, numbers))
    are_ids = are_ids and fmean(len(str(name).split()) for name in names) < MIN_PROSE_WORDS
    return DocumentSet(ids=names if are_ids else numbers, documents=convert_documents(texts))


def _get_ids(value: list[Any] | dict[str, Any]) -> Sequence[Hashable]:
    return list(map(str, value)) if isinstance(value, dict) else range(1, len(value) + 1)


def _get_elements(value: list[Any] | dict[str, Any]) -> list[Any]:
    """Return the elements of an R list, which rdata converts to a dict if they have names."""
    return list(value.values()) if isinstance(value, dict) else value


def _convert_dimnames(dimnames: list[Any] | dict[str, Any] | None) -> list[list[str] | None]:
    return [None if names is None else names.tolist() for names in _get_elements(dimnames or [None, None])]


def _convert_docvars(table: object) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        return pd.DataFrame()
    docvars = _convert_whole_numbers(table.drop(columns=["docname_", "docid_", "segid_"], errors="ignore"))
    for index, (_, cells) in enumerate(docvars.items()):
        # R has no scalars, so each value of a list column is a vector.
        if cells.dtype == object and all(isinstance(cell, np.ndarray) and cell.size == 1 for cell in cells):
            docvars.isetitem(index, np.array([cell.item() for cell in cells], object))
    return docvars


def _convert_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Convert columns of integral doubles, R's default type, so that 2020 is not written as 2020.0."""
    table = table.copy()
    for index, (_, cells) in enumerate(table.items()):
        if cells.dtype.kind == "f" and (integers := cells.convert_dtypes()).dtype.kind == "i":
            table.isetitem(index, integers)
    return table


def _convert_triplet_matrix(value: Attributes, attributes: Attributes) -> CountMatrix:
    shape = int(value["nrow"][0]), int(value["ncol"][0])
    counts = sparse.coo_array((np.asarray(value["v"]), (value["i"] - 1, value["j"] - 1)), shape)
    ids, words = _convert_dimnames(value["dimnames"])
    if "TermDocumentMatrix" in attributes["class"]:
        counts, ids, words = counts.T, words, ids
    return CountMatrix(ids=ids or range(1, counts.shape[0] + 1), counts=counts, words=words)


def _convert_s4_matrix(slots: Attributes) -> CountMatrix:
    """Convert an object of the Matrix package, or quanteda's dfm, which is a subclass."""
    shape = tuple(slots["Dim"].tolist())
    if "uplo" in slots:
        raise ValueError('the matrix is stored as a triangle: convert it with as(x, "generalMatrix")')
    if "i" not in slots and "j" not in slots:
        counts = slots["x"].reshape(shape, order="F")
    else:
        values = slots.get("x", np.ones(len(slots.get("i", slots.get("j")))))
        if "p" not in slots:
            counts = sparse.coo_array((values, (slots["i"], slots["j"])), shape)
        elif "i" in slots:
            counts = sparse.csc_array((values, slots["i"], slots["p"]), shape)
        else:
            counts = sparse.csr_array((values, slots["j"], slots["p"]), shape)
    ids, words = _convert_dimnames(slots["Dimnames"])
    if "docvars" in slots and words and words[0] == "":  # quanteda's padding column counts removed words.
        counts, words = counts[:, 1:], words[1:]
    return CountMatrix(
        ids=ids or range(1, shape[0] + 1), counts=counts, words=words, metadata=_convert_docvars(slots.get("docvars"))
    )


def _convert_word_lists(
    documents: list[Any] | dict[str, Any], words: list[str] | None = None, metadata: object = None
) -> CountMatrix:
    """Convert lda's or stm's documents: each is a matrix of shape (2, words), with word ids and counts."""
    matrices = [np.asarray(document).reshape(2, -1) for document in _get_elements(documents)]
    if isinstance(metadata, pd.DataFrame) and metadata.size and len(metadata) != len(matrices):
        raise ValueError(
            f"the metadata has {format_count(len(metadata), 'row')} for {format_count(len(matrices), 'document')}: "
            "save the `meta` that prepDocuments returned"
        )
    columns, values = np.concatenate(matrices, axis=1)
    rows = np.repeat(np.arange(len(matrices)), [matrix.shape[1] for matrix in matrices])
    # lda's word ids start at 0. stm's start at 1 and, without a vocabulary, have no gaps.
    is_stm = columns.min() > 0 and (words is not None or len(np.unique(columns)) == columns.max())
    index_base = int(is_stm)
    counts = sparse.coo_array(
        (values, (rows, columns - index_base)), (len(matrices), int(columns.max()) + 1 - index_base)
    )
    is_width_inferred = words is not None or not is_stm
    return CountMatrix(
        ids=_get_ids(documents),
        counts=counts,
        words=words,
        metadata=_convert_docvars(metadata),
        is_width_inferred=is_width_inferred,
    )


def _convert_quanteda_corpus(texts: np.ndarray, attributes: Attributes) -> DocumentSet:
    documents, docvars = convert_documents(np.asarray(texts).tolist()), attributes["docvars"]
    return DocumentSet(ids=docvars["docname_"].tolist(), documents=documents, metadata=_convert_docvars(docvars))


def _convert_quanteda_tokens(token_ids: dict[str, np.ndarray], attributes: Attributes) -> DocumentSet:
    types, docvars = attributes["types"].tolist(), attributes["docvars"]
    documents = [[types[token_id - 1] for token_id in document if token_id] for document in _get_elements(token_ids)]
    return DocumentSet(ids=docvars["docname_"].tolist(), documents=documents, metadata=_convert_docvars(docvars))


def _convert_tm_corpus(value: Attributes, _: Attributes) -> DocumentSet:
    content = value["content"]
    if isinstance(content, np.ndarray):
        document_set = _build_document_set(content.tolist(), getattr(content, "names", ()))
    else:
        documents = _get_elements(content)
        if not all(isinstance(document, dict) for document in documents):
            raise ValueError("tm_map has broken this corpus: wrap functions such as tolower in content_transformer")
        texts = ["\n".join(document["content"].tolist()) for document in documents]
        document_set = _build_document_set(
            texts, [name for document in documents for name in np.ravel(document["meta"].get("id")).tolist()]
        )
    return replace(document_set, metadata=_convert_docvars(value["dmeta"]))
