"""A directory of results that share one identity: the corpus or its recipe, the fitting settings and the sampler.

manifest.json     the identity
fits/NAME.csv     one row for each fit of the corpus NAME
states/KEY.npz    each chain's last state: a cache, so that a new score needs no refit
models/NAME.npz   a selection's search and its model at each k
unfinished/TASK/  a task's checkpoints, deleted when it finishes

Each row ends with a stamp, a digest of the identity and NAME, which detects a file copied from another store.
`format_v1.py` supports older stores, which have no stamps.
"""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NotRequired, TypedDict

import numpy as np
import pandas as pd

from ldarepro.gibbs.fitting import Settings
from ldarepro.gibbs.kernel.sweep import SAMPLER_VERSION
from ldarepro.runs import format_v1
from ldarepro.runs.files import hold_lock, open_atomic, remove_temporary_files, write_text
from ldarepro.seeds import compute_digest
from ldarepro.tasks import Arrays

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

FORMAT_VERSION = 3
MANIFEST_PACKAGES = "ldarepro", "numpy", "scipy", "numba", "llvmlite"
STAMP_COLUMN = "stamp"
CHECKPOINT_DIRECTORY = "unfinished"
# A corpus is identified by a digest, which would mean nothing in a message.
OTHER_CORPUS_DESCRIPTION = (
    "another corpus: its file, its reading or cleaning options, or the release's tokenizer differed"
)

Identity = Mapping[str, object]
Row = dict[str, object]


class Manifest(TypedDict):
    format_version: int
    sampler_version: int
    protocol: dict[str, object]  # the identity, apart from the sampler
    packages: NotRequired[dict[str, str]]


def build_identity(settings: DataclassInstance, required_names: Collection[str]) -> dict[str, object]:
    """Return the settings in `required_names`, and any other that differs from its default.

    Adding a setting, whose default must preserve the earlier behaviour, therefore changes no existing store's identity.
    """
    values = {field: getattr(settings, field.name) for field in fields(settings)}
    return {
        field.name: value for field, value in values.items() if field.name in required_names or value != field.default
    }


class Store:
    """Reading needs no lock. Write inside `with store.lock_for_writing(identity)`.

    Writing never follows a symbolic link to a file: the lock does not cover its target.
    """

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.directory = Path(directory).expanduser()
        self._manifest_path = self.directory / "manifest.json"
        self.opened_at = time.monotonic()

    def exists(self) -> bool:
        return self._manifest_path.is_file()

    @cached_property
    def manifest(self) -> Manifest:
        if not self.exists():
            raise ValueError(f"{self.directory} is not an output directory: it has no manifest.json")
        try:
            manifest: Manifest = json.loads(self._manifest_path.read_bytes())
            if manifest["format_version"] <= FORMAT_VERSION:
                _normalize_identity(manifest["sampler_version"], manifest["protocol"])
                return manifest
        except ValueError, KeyError, TypeError:
            raise ValueError(f"{self._manifest_path} is damaged, or was not written by ldarepro") from None
        raise ValueError(
            f"Output directory {self.directory} has format_version={manifest['format_version']}, "
            f"but this release reads up to format_version={FORMAT_VERSION}. Upgrade ldarepro."
        )

    @property
    def has_stamps(self) -> bool:
        return not format_v1.is_unstamped(self.manifest["format_version"])

    @property
    def _identity(self) -> dict[str, object]:
        return _normalize_identity(self.manifest["sampler_version"], self.manifest["protocol"])

    def list_differences(self, identity: Identity) -> list[str]:
        """Describe each setting whose stored value differs from its value in `identity`."""
        stored, requested = self._identity, _normalize_identity(SAMPLER_VERSION, identity)
        defaults = asdict(Settings())  # An identity can omit a setting that has its default.
        return [
            OTHER_CORPUS_DESCRIPTION
            if key == "corpus"
            else f"{key}={(defaults | stored).get(key)}, but {key}={(defaults | requested).get(key)} was requested"
            for key in {**stored, **requested}
            if stored.get(key) != requested.get(key)
        ]

    @contextmanager
    def lock_for_writing(self, identity: Identity) -> Iterator[None]:
        """Hold the write lock, and create the store if there is none. Raise ValueError if it has another `identity`."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with hold_lock(self.directory / ".lock"):
            if not self.exists() and not self.list_tables():
                manifest = Manifest(
                    format_version=FORMAT_VERSION,
                    sampler_version=SAMPLER_VERSION,
                    protocol=dict(identity),
                    packages={name: version(name) for name in MANIFEST_PACKAGES},
                )
                write_text(self._manifest_path, json.dumps(manifest, indent=2) + "\n", follow_symlinks=False)
            if differences := self.list_differences(identity):
                raise ValueError(
                    f"Output directory {self.directory} was created with {'; '.join(differences)}. Use another --out."
                )
            for name in "fits", "states", "models":
                remove_temporary_files(self.directory / name)
            yield
            with suppress(OSError):  # It does not exist, or has checkpoints for candidates that were not requested.
                (self.directory / CHECKPOINT_DIRECTORY).rmdir()

    def is_empty(self) -> bool:
        return not any((self.directory / name).exists() for name in ("fits", "models", CHECKPOINT_DIRECTORY))

    def list_tables(self) -> list[str]:
        return [path.stem for path in sorted(self.directory.glob("fits/[!.]*.csv"))]

    def get_table_path(self, name: str) -> Path:
        return self.directory / "fits" / f"{name}.csv"

    def create_mismatch_error(self, name: str) -> ValueError:
        return ValueError(
            f"{self.get_table_path(name)} was made from another corpus or with other settings. "
            "Move it out of the output directory, and run again to recompute it."
        )

    def _compute_stamp(self, name: str) -> str:
        return compute_digest(list(json.dumps([name, self._identity], sort_keys=True).encode()))

    def _read_table(self, name: str, *, as_text: bool) -> pd.DataFrame:
        path = self.get_table_path(name)
        if not path.exists():
            return pd.DataFrame({"k": []})
        try:
            table = pd.read_csv(path, dtype=object, keep_default_na=False) if as_text else pd.read_csv(path)
            last_cells = table[table.columns[-1]].to_numpy(object, na_value="")
            is_complete = pd.to_numeric(table["k"]).is_unique and "" not in last_cells
        except ValueError, KeyError:
            is_complete = False
        if not is_complete:
            raise ValueError(f"{path} is damaged. Delete it, and run again to recompute it.")
        stamps = table.pop(STAMP_COLUMN) if STAMP_COLUMN in table else None
        if stamps is None and not self.has_stamps:
            return table
        if stamps is None or (stamps != self._compute_stamp(name)).any():
            raise self.create_mismatch_error(name)
        return table

    def read_rows(self, name: str) -> pd.DataFrame:
        return self._read_table(name, as_text=False)

    def read_all_rows(self) -> pd.DataFrame:
        if self.manifest and not self.list_tables():
            return pd.DataFrame()
        return pd.concat(map(self.read_rows, self.list_tables()), ignore_index=True).copy()

    def _read_cells(self, name: str) -> dict[int, Row]:
        """Return each row's non-empty cells, by k. Values stay strings, so that rewriting them is lossless."""
        rows = self._read_table(name, as_text=True).to_dict("records")
        return {int(row["k"]): {column: cell for column, cell in row.items() if cell != ""} for row in rows}

    def read_filled_columns(self, name: str) -> dict[int, set[str]]:
        """Return, for each k that has a row, the columns that have been computed."""
        return {k: set(row) for k, row in self._read_cells(name).items()}

    def add_rows(self, name: str, rows: Sequence[Row]) -> None:
        """Add rows, or add cells to the rows of the same k. A cell that is already filled never changes."""
        table = self._read_cells(name)
        for row in rows:
            cells = table.setdefault(int(str(row["k"])), {})
            for column, value in row.items():
                cells.setdefault(column, "NaN" if pd.isna(value) else value)  # An empty cell means not computed.
        columns = list(dict.fromkeys(column for row in table.values() for column in row))
        # Truncation is detected by an empty last cell, so the columns that every row has must come last.
        columns.sort(key=lambda column: column.endswith("_digest"))
        frame = pd.DataFrame([table[k] for k in sorted(table)], columns=columns, dtype=object)
        if self.has_stamps:
            frame[STAMP_COLUMN] = self._compute_stamp(name)
        write_text(self.get_table_path(name), frame.to_csv(index=False, lineterminator="\n"), follow_symlinks=False)

    def save_state(self, key: str, arrays: Arrays) -> None:
        _save_npz(self.directory / "states" / f"{key}.npz", key, arrays)

    def load_state(self, key: str) -> Arrays | None:
        """Return None if the state is missing or damaged, in which case it must be recomputed."""
        arrays = _load_npz(self.directory / "states" / f"{key}.npz")
        return _strip_key(format_v1.add_missing_key(arrays, key), key) or None

    def save_arrays(self, name: str, arrays: Arrays) -> None:
        _save_npz(self.directory / "models" / f"{name}.npz", self._compute_stamp(name), arrays)

    def load_arrays(self, name: str) -> Arrays | None:
        """Return None if the file is missing, is damaged, or came from another store."""
        return _strip_key(_load_npz(self.directory / "models" / f"{name}.npz"), self._compute_stamp(name)) or None

    def load_required_arrays(self, name: str) -> Arrays:
        arrays = self.load_arrays(name)
        if arrays is None:
            raise ValueError(
                f"{self.directory / 'models' / name}.npz is missing or damaged. Run select again to recompute it."
            )
        return arrays

    def save_checkpoint(self, task_name: str, stage: str, arrays: Arrays) -> None:
        _save_npz(
            self.directory / CHECKPOINT_DIRECTORY / task_name / f"{stage}.npz",
            self._compute_stamp(f"{task_name}/{stage}"),
            arrays,
        )

    def load_checkpoint(self, task_name: str, stage: str) -> Arrays:
        """Return an empty dict if the file is missing, is damaged, or came from another store."""
        arrays = _load_npz(self.directory / CHECKPOINT_DIRECTORY / task_name / f"{stage}.npz")
        return _strip_key(arrays, self._compute_stamp(f"{task_name}/{stage}")) if arrays else {}

    def list_checkpoints(self, prefix: str) -> list[str]:
        return sorted(path.name for path in self.directory.glob(f"{CHECKPOINT_DIRECTORY}/{prefix}*"))

    def delete_checkpoint(self, task_name: str) -> None:
        shutil.rmtree(self.directory / CHECKPOINT_DIRECTORY / task_name, ignore_errors=True)


def _save_npz(path: Path, key: str, arrays: Arrays) -> None:
    with open_atomic(path, follow_symlinks=False) as file:
        np.savez(file, key=key, **arrays)  # type: ignore[arg-type]


def _load_npz(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            return dict(np.load(file))
    except MemoryError:
        raise
    except Exception:  # NumPy, zipfile and the header's parser each raise different errors for a damaged file.
        return {}


def _strip_key(arrays: Arrays, expected_key: str) -> Arrays:
    """Return `arrays` without their key, or an empty dict if it is not `expected_key`."""
    return arrays if arrays.pop("key", None) == expected_key else {}


def _normalize_identity(sampler_version: int, identity: Identity) -> dict[str, object]:
    """Return `identity` with `sampler_version` added, and with its values round-tripped through JSON."""
    return {"sampler_version": sampler_version, **json.loads(json.dumps(identity))}
