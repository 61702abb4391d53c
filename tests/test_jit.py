"""numba's cache, on a copy of the package that the tests edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ldarepro
from ldarepro import _jit

FIT_SCRIPT = "import ldarepro; print(ldarepro.fit([[30, 20, 10], [5, 0, 40]], 3, sweeps=2).z.tolist())"

# A small substitute for the kernel, which takes seconds to compile. It imports each file in a different way.
TOY_SOURCES = {
    "toy/__init__.py": "HUNDREDS = 100",
    "toy/units.py": "UNITS = 1",
    "toy/tens.py": "TENS = 10",
    "toy/helper.py": """
import ldarepro.toy.tens as tens
from ldarepro._jit import inlined
from ldarepro.toy.units import UNITS

@inlined
def compute_subtotal():
    return tens.TENS + UNITS + 1000
""",
    "toy/total.py": """
from ldarepro._jit import compiled
from ldarepro.toy import HUNDREDS, helper

@compiled()
def compute_total():
    return helper.compute_subtotal() + HUNDREDS
""",
}
TOTAL_SCRIPT = """
from ldarepro.toy.total import compute_total
print(compute_total(), "cached" if compute_total.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "ldarepro"
    shutil.copytree(Path(ldarepro.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__", "_source"))
    (copy / "toy").mkdir()
    for name, source in TOY_SOURCES.items():
        (copy / name).write_text(source)
    return copy


def run_script(package, code, **environment):
    """Return the output of `code` in a subprocess that imports `package`, with HOME in the same parent directory."""
    home = str(package.parent / "home")
    environment = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=package.parent, env=os.environ | environment, text=True).strip()


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_to_an_intrinsic_changes_the_sampler(package):
    before = run_script(package, FIT_SCRIPT)
    assert list(package.parent.glob("home/**/sweep.*.nbc"))
    replace_in_file(package / "gibbs/kernel/sampling.py", "rotate_left(d, 11)", "rotate_left(d, 12)")
    assert run_script(package, FIT_SCRIPT) != before


def test_an_edit_recompiles_only_dependent_modules(package):
    assert run_script(package, TOTAL_SCRIPT) == "1111 compiled"
    replace_in_file(package / "generator.py", "seed: int = 0", "seed: int = 1")
    assert run_script(package, TOTAL_SCRIPT) == "1111 cached"
    for name, total in {"units": 1112, "tens": 1122, "__init__": 1222, "helper": 2222}.items():
        replace_in_file(package / f"toy/{name}.py", " 1", " 2")
        assert run_script(package, TOTAL_SCRIPT) == f"{total} compiled"
    assert not list(package.rglob("*.nbi"))


def test_eviction_removes_stale_caches_of_this_package_only(package, tmp_path):
    cache_root = tmp_path / "cache"
    run_script(package, TOTAL_SCRIPT, NUMBA_CACHE_DIR=str(cache_root))
    [in_use] = (cache_root / "ldarepro").iterdir()
    stale = [cache_root / "ldarepro" / f"old-{n}" for n in range(2 * _jit.MAX_CACHE_DIRECTORIES)]
    for age, directory in enumerate([*stale, in_use, cache_root / "another-library"]):
        directory.mkdir(exist_ok=True)
        os.utime(directory, (0, 1000 - age))

    assert run_script(package, TOTAL_SCRIPT, NUMBA_CACHE_DIR=str(cache_root)) == "1111 cached"
    assert set((cache_root / "ldarepro").iterdir()) == {in_use, *stale[: _jit.MAX_CACHE_DIRECTORIES - 1]}
    assert (cache_root / "another-library").exists()


def test_fit_runs_without_a_writable_cache(package):
    # Permissions do not stop root, but no user can create a directory at the path of a file.
    (package.parent / "home").touch()
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    assert run_script(package, FIT_SCRIPT) == str(ldarepro.fit([[30, 20, 10], [5, 0, 40]], 3, sweeps=2).z.tolist())
