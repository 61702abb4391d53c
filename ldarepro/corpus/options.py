"""The options that control how a source is parsed, and their validation."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ldarepro import validation

FilePath = str | os.PathLike[str]
Form = Literal["text", "counts", "long", "lines", "paragraphs", "mallet", "tokens"]
Vocabulary = FilePath | Iterable[str] | Mapping[str, int] | Mapping[int, str]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The parameters of `read_corpus` that describe the source."""

    form: Form | None = None
    text_columns: tuple[Hashable, ...] = ()
    id_column: Hashable | None = None
    ignore_columns: tuple[Hashable, ...] = ()
    header_row: int | Literal["none"] | None = None
    first_row: int | None = None
    delimiter: str | None = None
    quote: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    transpose: bool | None = None
    vocabulary: Vocabulary | None = None
    # Internal: set for new documents, which are counted against a model's vocabulary.
    has_known_words: bool = False
    default_text_columns: tuple[Hashable, ...] = ()  # the text columns of the model's corpus

    def get_given_options(self) -> list[str]:
        """Return the names, as in `read_corpus`, of the options that differ from their defaults."""
        values = dict(vars(self))
        del values["has_known_words"], values["default_text_columns"]
        values["text_column"] = values.pop("text_columns") or None
        values["ignore_column"] = values.pop("ignore_columns") or None
        return [name for name, value in values.items() if value is not None and value is not False]


def create_read_options(
    *,
    text_column: Hashable | Sequence[Hashable] | None = None,
    ignore_column: Hashable | Sequence[Hashable] | None = None,
    **fields: Any,
) -> ReadOptions:
    """Validate the reading parameters of `read_corpus`, and return them as `ReadOptions`."""
    options = ReadOptions(text_columns=_to_tuple(text_column), ignore_columns=_to_tuple(ignore_column), **fields)
    if options.form not in (None, *get_args(Form)):
        raise ValueError(f"form must be one of {', '.join(get_args(Form))}, not {options.form!r}")
    if options.header_row not in (None, "none"):
        validation.check_integer("header_row", options.header_row, 1)
    if options.first_row is not None:
        validation.check_integer("first_row", options.first_row, 1)
    return options


def _to_tuple(names: Hashable | Sequence[Hashable] | None) -> tuple[Hashable, ...]:
    if names is None:
        return ()
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(dict.fromkeys(names))
    return (names,)
