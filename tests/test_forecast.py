"""The forecast of a selection's duration. The trial's time is fixed here, so nothing depends on the machine."""

import re

import pytest
from samples import make_story_counts

import ldarepro
from ldarepro.estimator.search import Search
from ldarepro.gibbs.fitting import Settings
from ldarepro.selection.forecast import Forecast
from ldarepro.selection.scoring import Scoring
from ldarepro.validation import check_count_matrix

SECONDS_PER_UNIT = {"seconds": 1, "minutes": 60, "hours": 3600}


def parse_durations(text):
    return [float(number) * SECONDS_PER_UNIT[unit] for number, unit in re.findall(r"([\d.]+) (\w+)", text)]


def build_forecast(document_count=240, sweeps=200, threads=1, defers_scoring=False, token_seconds=1e-5):
    counts = check_count_matrix(make_story_counts(n_docs=document_count)[0])
    scoring = Scoring(counts, Settings(sweeps=sweeps, priors="learned"), seed=0, replicates=1, held_out=0)
    forecast = Forecast(Search.on_threads(counts, 0, threads), scoring, [], threads, defers_scoring=defers_scoring)
    forecast._sweep_seconds = [token_seconds, 2 * token_seconds]
    return forecast


@pytest.mark.parametrize("will_count", [False, True])
@pytest.mark.parametrize(
    ("changes", "min_ratio", "max_ratio"),
    [
        ({"document_count": 960}, 2, 4.5),
        ({"token_seconds": 1e-3}, 75, 125),  # The text is rounded to whole minutes.
        ({"sweeps": 2000}, 2, 10),
        ({"threads": 2}, 0.45, 0.95),
        ({"defers_scoring": True}, 0.4, 0.95),
    ],
)
def test_the_forecast_scales_with_the_work_and_the_machine(will_count, changes, min_ratio, max_ratio):
    baseline, changed = (
        parse_durations(forecast.describe_with_search(will_count, max_k=100))
        for forecast in (build_forecast(), build_forecast(**changes))
    )
    assert min_ratio < changed[0] / baseline[0] < max_ratio
    assert changed == sorted(changed)


@pytest.mark.parametrize("options", [{}, {"topics": [2, 3], "estimate": False}], ids=["search", "no search"])
def test_a_new_run_prints_one_forecast_and_a_rerun_prints_none(options, tmp_path, capsys):
    counts = make_story_counts()[0]
    for expected_count in (1, 0):
        ldarepro.select(counts, sweeps=10, out=tmp_path, progress=True, **options)
        assert capsys.readouterr().err.count("Expected time: about") == expected_count
