"""Parse JSON and JSON Lines into Python objects."""

import json

import regex

from ldarepro.corpus.formats.objects import NESTING_ERROR

JSON_RECORD_START = regex.compile(r'\s*+\[?\s*+\{\s*+"[^"\n]*+"\s*+:')
JSON_LINES_START = regex.compile(r"\s*+\{.*\}[ \t]*+\n\s*+\{")  # JSON Lines is often saved as .json.
# A text that was truncated inside an emoji ends in a lone surrogate, which cannot be encoded.
LONE_SURROGATE = regex.compile(r"(?i)(?:\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)(*SKIP)(*FAIL)|\\ud[89a-f]\w\w")


def is_json(text: str) -> bool:
    return bool(JSON_RECORD_START.match(text))


def parse_json(text: str, suffix: str) -> object:
    """Return the value of a JSON file, or the list of the values of a JSON Lines file."""
    text = LONE_SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
    if suffix not in (".jsonl", ".ndjson") and not JSON_LINES_START.match(text):
        value = _parse_value(text, 1)
        return [value] if suffix != ".json" and isinstance(value, dict) else value
    values = [_parse_value(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _parse_value(text: str, first_line_number: int) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(NESTING_ERROR) from None
    except json.JSONDecodeError as error:
        raise ValueError(
            f"the file is not valid JSON at line {first_line_number + error.lineno - 1}, column {error.colno}: "
            f"{error.msg}. Expected one value in a .json file, or one value per line in a .jsonl file"
        ) from None
