"""Parse and validate the chapters' parameters.

`ldarepro build -p` passes strings. papermill does too, unless the value looks like a number, True, False or None;
with -y or -f it passes parsed YAML. A name means the same in every chapter, so each name has one parser, which
accepts all of these forms.
"""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

import yaml

from ldarepro import validation
from ldarepro.reproduce.experiment import PROFILES

Parser = Callable[[str, object], object]

TRUE_STRINGS = "true", "yes", "on", "1"
FALSE_STRINGS = "false", "no", "off", "0"
NONE_STRINGS = "none", "null", ""
MIN_SEXAGESIMAL_RANGE = 2 * 60  # YAML reads FIRST:LAST:STEP as one number in base 60, and FIRST is at least 2.


def parse_parameters(raw_values: Mapping[str, object], declared_names: Collection[str]) -> dict[str, object]:
    """Return the parsed values. Raise ValueError for an invalid value, or a name that is not in `declared_names`."""
    if unknown := sorted(set(raw_values) - set(declared_names)):
        raise ValueError(f"unknown parameter {unknown[0]!r}; the parameters are {', '.join(sorted(declared_names))}")
    values = dict(raw_values)
    for name in raw_values.keys() & PARAMETER_PARSERS.keys():
        values[name] = PARAMETER_PARSERS[name](name, raw_values[name])
    return values


def find_assigned_names(code: str) -> set[str]:
    """Return the names that `code` assigns."""
    names = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _parse_collection(text: str) -> object:
    """Parse a list or a dict in brackets. Its items, and any other `text`, remain strings."""
    if not text.lstrip().startswith(("[", "{")):
        return text
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ValueError(f"{text!r} is not a list such as [5, 10], or a dict such as {{sweeps: 500}}") from None


def _parse_boolean(name: str, value: object) -> bool:
    text = str(value).strip().lower()
    if text not in TRUE_STRINGS + FALSE_STRINGS:
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return text in TRUE_STRINGS


def _parse_number(name: str, value: object) -> int | float:
    for number_type in int, float:
        try:
            return number_type(str(value))
        except ValueError:
            continue
    raise ValueError(f"{name} must be a number, not {value!r}")


def _parse_integer(name: str, value: object, *, minimum: int = 1, maximum: float = math.inf) -> int:
    number = _parse_number(name, value)
    if isinstance(number, float) and number.is_integer():  # such as 1e3
        number = int(number)
    return validation.check_integer(name, number, minimum, maximum)


def _parse_k(name: str, value: object) -> int:
    return _parse_integer(name, value, minimum=2, maximum=validation.MAX_TOPICS)


def _parse_positive(name: str, value: object) -> float:
    number = _parse_number(name, value)
    validation.check_prior(name, number)
    return number


def _parse_list(name: str, value: object) -> list[object]:
    """Parse a list in brackets, or separated by commas or spaces."""
    if isinstance(value, str):
        value = _parse_collection(value)
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    items = list(value) if isinstance(value, list | tuple | range) else [value]
    if not items:
        raise ValueError(f"{name} is empty")
    return items


def _parse_positive_list(name: str, value: object) -> list[float]:
    return [_parse_positive(name, item) for item in _parse_list(name, value)]


def _parse_ks(name: str, value: object) -> list[int]:
    """Parse a list or an inclusive FIRST:LAST:STEP into ascending numbers of topics."""
    if isinstance(value, int) and value >= MIN_SEXAGESIMAL_RANGE:
        value = _decode_sexagesimal_range(name, value)
    if not isinstance(value, str) or ":" not in value:
        return sorted({_parse_k(name, item) for item in _parse_list(name, value)})
    ks = validation.parse_range(name, value)
    _parse_k(name, ks[0])
    return validation.check_topic_counts(ks)


def _decode_sexagesimal_range(name: str, number: int) -> str:
    """Recover FIRST:LAST:STEP from YAML's base-60 integer, only if STEP divides LAST - FIRST."""
    first, rest = divmod(number, 60**2)
    last, step = divmod(rest, 60)
    if 2 <= first < last and step and (last - first) % step == 0:
        return f"{first}:{last}:{step}"
    raise ValueError(f"{name} arrived as {number}: in YAML, quote a range, as in '5:50', and put a lone k in brackets")


def _parse_candidates(name: str, value: object) -> list[int]:
    ks = _parse_ks(name, value)
    if len(ks) < 2:
        raise ValueError(f"{name} needs several values, such as 5:50:5 or 5,10,20, not {value!r}")
    return ks


def _parse_profile(name: str, value: object) -> str:
    profile = str(value).strip().lower()
    if profile not in PROFILES:
        raise ValueError(f"{name} must be {' or '.join(PROFILES)}, not {value!r}")
    return profile


def _parse_directory(name: str, value: object) -> str:
    directory = Path(str(value)).expanduser()
    if directory.is_dir():
        return str(directory)
    message = f"{name} must be a directory, and {directory} is not one"
    if not isinstance(value, str):
        message += ". If papermill parsed its name as a number, give it with -r, or start it with ./"
    raise ValueError(message)


def _parse_changes(name: str, value: object) -> dict[str, object]:
    if isinstance(value, str):
        value = _parse_collection(value if value.lstrip().startswith("{") else f"{{{value}}}")
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a dict, such as {{sweeps: 500}}, not {value!r}")
    changes = {}
    for field, raw_value in value.items():
        if field not in CONFIG_PARSERS:
            raise ValueError(f"{name} cannot set {field!r}; it can set {', '.join(CONFIG_PARSERS)}")
        changes[field] = _make_optional(CONFIG_PARSERS[field])(field, raw_value)
    return changes


def _make_optional(parser: Parser) -> Parser:
    def parse_optional(name: str, value: object) -> object:
        return None if str(value).strip().lower() in NONE_STRINGS else parser(name, value)

    return parse_optional


CONFIG_PARSERS: dict[str, Parser] = {
    "priors": _parse_positive_list,
    "true_ks": _parse_ks,
    "replicates": _parse_integer,
    "topics": _parse_candidates,
    "n_docs": _parse_integer,
    "n_words": _parse_integer,
    "doc_length": _parse_positive,
    "held_out_docs": _parse_integer,
    "alpha": _parse_positive,
    "beta": _parse_positive,
    "sweeps": _parse_integer,
    "keep": _parse_integer,
}
PARAMETER_PARSERS: dict[str, Parser] = {
    "profile": _parse_profile,
    "refit": _parse_boolean,
    "replicates": _make_optional(_parse_integer),
    "changes": _make_optional(_parse_changes),
    "true_k": _parse_k,
    "shown_k": _parse_k,
    "topics": _parse_candidates,
    "prior": _parse_positive,
    "alphas": _parse_positive_list,
    "sweeps": _parse_integer,
    "seed": partial(_parse_integer, minimum=0),
    "categories": partial(_parse_integer, minimum=2),
    "corner": _parse_integer,
    "since": _parse_integer,
    "selection": _make_optional(_parse_directory),
}
