"""The chapters' shared code (figures, verdicts, the bootstrap), the recorded fits, and executing chapters."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
from matplotlib import pyplot as plt

from book.support.analysis import claims, results, verdicts
from book.support.analysis.resampling import Bootstrap
from book.support.analysis.scoreboard import compute_scoreboard
from book.support.figures import paper_figures
from book.support.figures.assertions import assert_colors_plotted, assert_points_plotted
from book.support.studies import speed
from ldarepro import cli
from ldarepro.reproduce import locations
from ldarepro.reproduce.book import chapters
from ldarepro.reproduce.book.kernels import create_kernel_manager_class
from ldarepro.reproduce.experiment import CELL_COLUMNS, PROFILES, load_results
from ldarepro.reproduce.verify import compute_checksums

MAX_README_WORDS = 700


@pytest.fixture
def experiment(experiment_directory, tiny_config):
    yield results.ExperimentResults(tiny_config, load_results(experiment_directory), is_recorded=False)
    plt.close("all")


def test_figure_1_plots_its_table():
    rows = [(a, d, c, (a + d + c) / 20) for a in (5, 1) for d in (1, 2) for c in (1, 2, 3)]
    table = pd.DataFrame(rows, columns=["alpha", "draw", "category", "probability"])
    heights = [bar.get_height() for axes in paper_figures.plot_dirichlet_draws(table).axes for bar in axes.patches]
    assert heights == table["probability"].tolist()


def test_figure_2_plots_its_table():
    table = pd.DataFrame(np.arange(9.0).reshape(3, 3))
    assert (
        paper_figures.plot_confusion_matrix(table).axes[0].collections[0].get_array().tolist()
        == table.to_numpy().tolist()
    )


def test_figure_3_plots_its_table(experiment):
    table = paper_figures.build_picks_table(experiment.picks)
    axes = paper_figures.plot_picks(table).axes[0]
    for rule, dots, line in zip(paper_figures.PAPER_METRICS, axes.collections, axes.lines[1:], strict=True):
        assert dots.get_offsets().tolist() == experiment.picks[["true_k", rule]].to_numpy().tolist()
        assert line.get_ydata().tolist() == experiment.picks.groupby("true_k")[rule].mean().tolist()


def test_figures_4_to_6_plot_their_table(experiment):
    figure = paper_figures.plot_case(paper_figures.build_case_table(experiment.fits, experiment.picks, 0.1))
    for rule, axes in zip(paper_figures.CASE_METRICS, figure.axes, strict=False):
        means = experiment.fits.groupby(["true_k", "k"])[rule].mean()
        open_circles, filled = (dots.get_offsets() for dots in axes.collections)
        np.testing.assert_allclose([line.get_ydata() for line in axes.lines], means.unstack())
        np.testing.assert_allclose(open_circles, [(k, means[k, k]) for k in (3, 5)])
        np.testing.assert_allclose(filled[:, 0], experiment.picks.groupby("true_k")[rule].mean())


def test_figure_assertions_detect_a_wrong_point_or_color():
    table = pd.DataFrame({"x": [1, 2], "line": [3.0, 4.0], "dots": [5.0, 6.0], "shade": [0.1, 0.2]})
    figure, axes = plt.subplots()
    axes.plot(table["x"], table["line"])
    figure.colorbar(axes.scatter(table["x"], table["dots"], c=table["shade"]))
    assert_points_plotted(figure, table, "x", "line", "dots")
    assert_colors_plotted(figure, table[["shade"]])
    with pytest.raises(AssertionError, match=r"x = 2, dots = 6\.01"):
        assert_points_plotted(figure, table.assign(dots=[5, 6.01]), "x", "line", "dots")
    with pytest.raises(AssertionError, match="colors"):
        assert_colors_plotted(figure, table[["shade"]][::-1])


def build_bootstrap(**rules):
    picks = pd.DataFrame(PROFILES["paper"].replace_fields(replicates=2).cells, columns=CELL_COLUMNS)
    picks = picks.assign(**{name: rule(picks) for name, rule in rules.items()})
    return Bootstrap.from_fits(picks[CELL_COLUMNS].assign(k=5), picks)


@pytest.mark.parametrize(
    ("arun", "verdict"),
    [
        (lambda picks: 200, "replicated"),
        (lambda picks: picks["true_k"], "not replicated"),
        (lambda picks: picks["true_k"] * (1 + 4 * picks["prior"]), "partly"),
    ],
)
def test_verdicts_follow_the_data(arun, verdict):
    case_rules = dict.fromkeys(paper_figures.CASE_METRICS, lambda picks: picks["true_k"])
    outcomes = verdicts.build_verdict_table(
        verdicts.evaluate_checks(build_bootstrap(arun2010=arun, **case_rules))
    ).set_index("claim")["verdict"]
    assert outcomes[[1, 2, 3, 5]].tolist() == [verdict, "untested", "replicated", "not replicated"]


def test_a_verdict_is_unsettled_only_if_its_borderline_checks_could_change_it():
    checks = verdicts.evaluate_checks(
        build_bootstrap(**dict.fromkeys(paper_figures.PAPER_METRICS, lambda picks: picks["true_k"]))
    )
    assert verdicts.find_unsettled_claims(checks) == []
    # Claim 1 fails all three checks, and claim 2 fails its first and holds its second.
    borderline = checks.assign(high=checks["high"].mask(checks["claim"] == 1, 9))
    assert verdicts.find_unsettled_claims(borderline) == [1]
    assert verdicts.format_checks(borderline)["Outcome"][:4].tolist() == ["fails narrowly"] * 3 + ["fails"]


def test_only_an_adopted_revision_replaces_a_claims_first_checks():
    # The picks miss by a step on each side, so none is exact but their mean is. At prior 0.2 they stay at 36.
    def compute_picks(picks):
        return (picks["true_k"] + 10 * picks["replicate"] - 5).where(picks["prior"] < 0.2, 36)

    def compute_verdicts(version):
        checks = verdicts.evaluate_checks(
            build_bootstrap(**dict.fromkeys(paper_figures.CASE_METRICS, compute_picks)), version
        )
        return verdicts.build_verdict_table(checks).set_index("claim")["verdict"][[3, 16]].tolist()

    assert compute_verdicts(claims.FIRST_CLAIMS) == ["partly", "not replicated"]
    assert compute_verdicts(claims.apply_revisions(claims.REVISIONS)) == ["replicated", "replicated"]
    assert compute_verdicts(claims.CLAIMS) == ["partly", "replicated"]


def test_other_picks_share_the_experiments_resamples(experiment):
    ks = np.array(experiment.config.topics)
    resampled_again = experiment.resample({"again": ks[experiment.get_curves("cao2009").argmin(axis=1)]})
    assert resampled_again.picks["again"].tolist() == experiment.bootstrap.picks["cao2009"].tolist()
    assert resampled_again.compute_error("again").tolist() == experiment.bootstrap.compute_error("cao2009").tolist()


def test_the_readme_repeats_the_books_numbers():
    def read_expected_table(name):
        return pd.read_csv(locations.BOOK_DIRECTORY / "expected" / "tables" / f"{name}.csv")

    board = read_expected_table("scoreboard").query("prior == 'all'").set_index(["measure", "rule"])["value"]
    estimator = (
        read_expected_table("estimator-scoreboard").query("prior == 'all'").set_index(["measure", "rule"])["value"]
    )
    nanoseconds = (
        pd.read_csv(speed.SPEED_DIRECTORY / "headline.csv").query("threads == 1").groupby("sampler")["ns"].median()
    )
    real_text = read_expected_table("real-text-summary").set_index("Measure")["Evaluation"]
    selections = read_expected_table("speed-of-select").set_index("Task")["MALLET fits"]
    case_rules = "confusion", "cao2009", "griffiths2004"
    control = (
        read_expected_table("score-or-rule")
        .set_index(["score", "rule", "measure"])
        .loc["data_log_likelihood", "elbow", "exact"]
    )
    estimates = read_expected_table("estimates")
    phrases = [
        "exact for {:.0%} of the corpora, against {:.0%} for Cao's and {:.0%}".format(
            *board["exact"][list(case_rules)]
        ),
        f"log-likelihood is exact for {control['value']:.1%}, against {board['exact', 'confusion']:.1%}",
        f"we find {verdicts.format_verdict_counts(read_expected_table('verdicts'))}",
        f"`estimate_k` is exact for {estimator['exact', 'estimate']:.0%}** of the paper's {len(estimates)}",
        f"{real_text["AMI, over MALLET's"]:.2f} times as well as MALLET",
        "is {:.2f} times, and on the worst {:.2f}".format(*real_text.filter(like="The same")),
        f"{real_text["AMI, over the control's"]:.2f} times as well as our own model at k = 16",
        "takes {:.2f} of the time of one MALLET fit".format(*selections.filter(like="labelled")),
        "and {:.2f} on 100,000 documents".format(*selections.filter(like="Python, on 100,000")),
        f"{nanoseconds['tomotopy'] / nanoseconds['ldarepro']:.1f} times as fast as tomotopy",
        f"about {speed.estimate_core_hours():.0f} core-hours",
    ]
    readme = " ".join((locations.SOURCE / "README.md").read_text(encoding="utf-8").split())
    assert [phrase for phrase in phrases if phrase not in readme] == []


def test_the_readme_is_one_page_and_its_links_exist():
    readme = (locations.SOURCE / "README.md").read_text(encoding="utf-8")
    assert len(readme.split()) <= MAX_README_WORDS
    paths = re.findall(r"\]\((?!https:)(.+?)\)", readme)
    assert paths and [path for path in paths if not (locations.SOURCE / path).is_file()] == []


def test_the_scoreboard_and_its_intervals():
    board = compute_scoreboard(build_bootstrap(rule=lambda picks: picks["true_k"] - 10 * picks["replicate"]))
    overall = board[board["prior"] == "all"].set_index("measure")
    assert overall["value"].to_dict() == {"exact": 0.5, "error": 5, "bias": -5}
    assert overall["high"]["exact"] - overall["low"]["exact"] == pytest.approx(2 * 1.96 * 0.5 / 114**0.5, rel=0.15)


def test_the_record_has_each_of_the_papers_fits_once_and_is_under_25_mb():
    fits, paper = load_results(), PROFILES["paper"]
    assert len(fits) == 22_800
    assert set(fits.set_index([*CELL_COLUMNS, "k"]).index) == {(*cell, k) for cell in paper.cells for k in paper.topics}
    assert fits["final_digest"].is_unique
    assert fits.notna().all(axis=None)
    assert sum(path.stat().st_size for path in locations.RESULTS_DIRECTORY.glob("fits/*.csv")) < 25e6


def test_the_record_is_not_loaded_for_other_settings():
    with pytest.raises(ValueError, match="sweeps=2000, but sweeps=100 was requested"):
        results.load_experiment("paper", changes={"sweeps": 100})
    with pytest.raises(ValueError, match="has 22,800 of this grid's 25,080 fits"):
        results.load_experiment("paper", replicates=11)


def test_a_chapter_refits_through_papermill_and_does_not_modify_the_record(tmp_path):
    before = compute_checksums(locations.RESULTS_DIRECTORY)
    changes = "{priors: 0.1, true_ks: 10, topics: 2:11, sweeps: 10, n_docs: 50}"
    parameters = {"refit": "yes", "replicates": "1", "changes": changes}
    list(chapters.execute_chapters(["benchmark"], parameters, tmp_path / "out", tables_directory=tmp_path / "staging"))
    assert len(pd.read_csv(tmp_path / "staging" / "figure-3.csv")) == 5
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["fits"]
    assert compute_checksums(locations.RESULTS_DIRECTORY).equals(before)


@pytest.mark.parametrize(
    ("code", "message"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "its process was killed")]
)
def test_a_failing_chapter_stops_the_others(tmp_path, monkeypatch, code, message):
    header = (locations.BOOK_DIRECTORY / "fitting.py").read_text().partition("# %%")[0] + '# %% tags=["parameters"]\n'
    for name, body in {"endless": "import threading; threading.Event().wait()", "failing": code}.items():
        (tmp_path / f"{name}.py").write_text(f"{header}{body}\n")
    monkeypatch.setattr(locations, "BOOK_DIRECTORY", tmp_path)
    monkeypatch.setattr(chapters.validation, "resolve_job_count", lambda jobs: 2)
    with pytest.raises(ValueError, match=f"chapter failing.*{message}"):
        list(chapters.execute_chapters(["endless", "failing"], {}, tmp_path))
    assert not [child for child in psutil.Process().children() if "ipykernel_launcher" in child.cmdline()]


def test_a_users_kernel_does_not_shadow_the_environments(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text('{"argv": ["false"], "display_name": "mine", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    with create_kernel_manager_class({}) as manager:
        assert "ipykernel_launcher" in manager(kernel_name="python3").kernel_spec.argv


def test_the_command_lists_the_real_profiles_and_imports_nothing_heavy():
    assert tuple(PROFILES) == cli.PROFILE_NAMES
    code = "import sys, ldarepro.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
