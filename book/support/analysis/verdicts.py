"""Evaluate the claims' checks, and decide their verdicts."""

import operator
import warnings

import numpy as np
import pandas as pd

from book.support import page
from book.support.analysis.claims import CLAIMS, Claim
from book.support.analysis.resampling import Bootstrap, InsufficientDataError, summarize_resamples

RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
RELATION_WORDS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}


def evaluate_checks(bootstrap: Bootstrap, claims: list[Claim] = CLAIMS) -> pd.DataFrame:
    """Return a row for each check: its value, interval and outcome (holds, fails or untested)."""
    rows = []
    for claim in claims:
        for check in claim.checks:
            try:
                with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # means over no settings
                    value, low, high = summarize_resamples(check.measure(bootstrap))
            except InsufficientDataError:
                value = low = high = np.nan
            holds = RELATIONS[check.relation](value, check.threshold)
            outcome = "untested" if np.isnan(value) else "holds" if holds else "fails"
            rows.append((claim.number, check.text, check.relation, check.threshold, value, low, high, outcome))
    return pd.DataFrame(rows, columns=["claim", "check", "relation", "threshold", "value", "low", "high", "outcome"])


def decide_verdict(outcomes: pd.Series) -> str:
    """Return "replicated" if every check holds, "not replicated" if none does, and "partly" otherwise.

    One untested check makes the verdict "untested".
    """
    if (outcomes == "untested").any():
        return "untested"
    return {1: "replicated", 0: "not replicated"}.get((outcomes == "holds").mean(), "partly")


def build_verdict_table(checks: pd.DataFrame) -> pd.DataFrame:
    verdicts = checks.groupby("claim")["outcome"].agg(decide_verdict)
    return pd.DataFrame(
        [(claim.number, claim.text, verdicts[claim.number]) for claim in CLAIMS], columns=["claim", "text", "verdict"]
    )


def find_unsettled_claims(checks: pd.DataFrame) -> list[int]:
    """Return the claims whose verdict depends on the outcome of their borderline checks."""
    is_borderline = find_borderline_checks(checks)
    best, worst = (
        build_verdict_table(checks.assign(outcome=checks["outcome"].mask(is_borderline, outcome)))
        for outcome in ("holds", "fails")
    )
    return list(best["claim"][best["verdict"] != worst["verdict"]])


def format_verdict_counts(verdicts: pd.DataFrame) -> str:
    counts = verdicts["verdict"].value_counts()
    order = "replicated", "partly", "not replicated", "untested"
    return page.format_list(
        f"{counts[verdict]} {verdict.replace('partly', 'partly replicated')}" for verdict in order if verdict in counts
    )


def find_borderline_checks(checks: pd.DataFrame) -> pd.Series:
    """Return a mask of the checks whose interval contains the threshold."""

    def is_borderline(check: pd.Series) -> bool:
        holds = RELATIONS[check["relation"]]
        return bool(holds(check["low"], check["threshold"]) != holds(check["high"], check["threshold"]))

    return checks.apply(is_borderline, axis=1)


def format_checks(checks: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            check.check,
            f"{RELATION_WORDS[check.relation]} {check.threshold:g}".replace("-", page.MINUS),
            page.format_with_interval(check.value, check.low, check.high, ".2f"),
            check.outcome + " narrowly" * is_borderline,
        )
        for check, is_borderline in zip(checks.itertuples(), find_borderline_checks(checks), strict=True)
    ]
    return pd.DataFrame(rows, columns=["Check", "Needs", "Ours", "Outcome"])
