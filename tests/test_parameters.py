"""A parameter means the same through papermill as through `ldarepro build -p`."""

import dataclasses
import json
import os
import subprocess
import sys

import jupytext
import pytest
import yaml
from papermill.cli import _resolve_type

from ldarepro import cli
from ldarepro.gibbs.fitting import Settings
from ldarepro.reproduce import locations
from ldarepro.reproduce.book import chapters, parameters
from ldarepro.reproduce.experiment import ExperimentConfig

MULTIPLES_OF_FIVE = [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
# How each route converts the text before our parsers receive it.
ROUTES = {"build -p": str, "papermill -p": _resolve_type, "papermill -y": yaml.safe_load}


def parse_parameter(name, value):
    return parameters.parse_parameters({name: value}, {name})[name]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        *[("refit", word, False) for word in ("false", "False", "no", "OFF", "0")],
        *[("refit", word, True) for word in ("true", "True", "yes", "1")],
        ("topics", "5:50:5", MULTIPLES_OF_FIVE),
        ("topics", "50:150:50", [50, 100, 150]),
        ("topics", "5,10,20", [5, 10, 20]),
        ("topics", "20 5 10", [5, 10, 20]),
        ("topics", "[5, 10]", [5, 10]),
        ("replicates", "none", None),
        ("replicates", "3", 3),
        ("sweeps", "1e3", 1000),
        ("prior", "1e-3", 0.001),
        ("alphas", "[1e-3, 50]", [0.001, 50]),
        ("alphas", "0.5", [0.5]),
        ("profile", "Quick", "quick"),
        ("changes", "None", None),
        ("changes", "sweeps: 500", {"sweeps": 500}),
        ("changes", '{"priors": [0.1], "alpha": None}', {"priors": [0.1], "alpha": None}),
        (
            "changes",
            "{topics: 5:50:5, true_ks: 10, beta: 1e-2}",
            {"topics": MULTIPLES_OF_FIVE, "true_ks": [10], "beta": 0.01},
        ),
    ],
)
def test_a_value_is_parsed_alike_on_every_route(route, name, text, expected):
    value = parse_parameter(name, ROUTES[route](text))
    assert repr(value) == repr(expected)
    assert repr(parse_parameter(name, value)) == repr(expected)  # The chapter parses the build's parsed value again.


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("refit", "maybe", "refit must be true or false"),
        ("topics", "20", "topics needs several"),
        ("topics", "20000", "topics (needs several|arrived as 20000)"),
        ("topics", "50:5:5", "topics (must be FIRST:LAST:STEP|arrived as)"),
        ("topics", "5:100:0", "topics must be FIRST:LAST:STEP"),
        ("topics", "2:99999999999", "limit"),
        ("topics", "5,ten", "topics must be a number"),
        ("topics", "[]", "topics is empty"),
        ("true_k", "2.5", "true_k must be an integer"),
        ("true_k", "True", "true_k must be a number"),
        ("replicates", "0", "replicates must be at least 1"),
        ("prior", "nan", "prior must be positive"),
        ("profile", "fast", "profile must be paper or quick"),
        ("changes", "{sweps: 5}", "changes cannot set 'sweps'"),
        ("changes", "{sweeps: few}", "sweeps must be a number"),
        ("selection", "nowhere", "selection must be a directory"),
    ],
)
def test_an_invalid_value_is_rejected(route, name, text, message):
    with pytest.raises(ValueError, match=message):
        parse_parameter(name, ROUTES[route](text))


def test_a_directory_may_be_named_like_a_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2024").mkdir()
    (tmp_path / "1.10").mkdir()
    assert {parse_parameter("selection", route("2024")) for route in ROUTES.values()} == {"2024"}
    assert parse_parameter("selection", "1.10") == "1.10"
    with pytest.raises(ValueError, match="give it with -r"):
        parse_parameter("selection", _resolve_type("1.10"))


def test_every_parameter_and_every_field_of_the_config_has_a_parser():
    declared = {parameter for name in chapters.list_chapters() for parameter in chapters.list_parameters(name)}
    assert declared == set(parameters.PARAMETER_PARSERS)
    fields = {field.name for field in dataclasses.fields(ExperimentConfig) + dataclasses.fields(Settings)}
    assert fields - {"settings"} == set(parameters.CONFIG_PARSERS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("tru_k", "5", "unknown parameter 'tru_k'"), ("refit", "flase", "true or false"), ("topics", "[5,", "not a list")],
)
def test_a_build_refuses_before_it_writes_anything(tmp_path, capsys, name, text, message):
    assert cli.main(["build", "-p", name, text, "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


CHAPTER_SOURCE = """
# %% tags=["parameters"]
refit = True
topics = [2, 3]
replicates = 1

# %%
from book.support import page

page.initialize_chapter()
print([refit, topics, replicates])
"""


def run_papermill(*arguments):
    notebook = jupytext.reads(CHAPTER_SOURCE, "py:percent")
    notebook.metadata["kernelspec"] = {"name": "python3", "language": "python", "display_name": "Python 3"}
    return subprocess.run(
        [sys.executable, "-m", "papermill", "-", "-", *arguments],
        input=jupytext.writes(notebook, "ipynb"),
        env=os.environ | {"PYTHONPATH": str(locations.SOURCE)},
        capture_output=True,
        text=True,
    )


def test_a_chapter_receives_parsed_values_from_plain_papermill():
    process = run_papermill(
        "-p", "refit", "false", "-p", "replicates", "none", "-y", "topics: 5:50:5", "--inject-paths"
    )
    output = json.loads(process.stdout)["cells"][-1]["outputs"][-1]["text"]
    assert output == [f"{[False, MULTIPLES_OF_FIVE, None]}\n"]


def test_a_mistyped_name_stops_plain_papermill():
    process = run_papermill("-p", "tru_k", "5")
    assert process.returncode
    assert "unknown parameter 'tru_k'" in process.stderr
