"""Compare the groups in which each topic has its highest and its lowest mean share."""

import numpy as np
import pandas as pd

from ldarepro.selection.analysis.groups import MISSING_LABEL


def compute_differences(prevalence: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each topic in a table of `TopicModel.by`, in descending order of `difference`.

    The two groups' columns end in _highest and _lowest. The interval from `low` to `high` combines theirs by recovering
    a variance from each bound, which treats the groups as independent.
    """
    named_rows = prevalence[prevalence["group"] != MISSING_LABEL]
    rows = named_rows if named_rows["group"].nunique() > 1 else prevalence
    by_topic = rows.sort_values("share", kind="stable").groupby("topic")[["group", "documents", "share", "low", "high"]]
    highest, lowest = by_topic.last(), by_topic.first()
    difference = highest["share"] - lowest["share"]
    table = (
        highest.add_suffix("_highest")
        .join(lowest.add_suffix("_lowest"))
        .assign(
            difference=difference,
            low=difference - np.hypot(highest["share"] - highest["low"], lowest["high"] - lowest["share"]),
            high=difference + np.hypot(highest["high"] - highest["share"], lowest["share"] - lowest["low"]),
        )
    )
    return table.sort_values("difference", ascending=False, kind="stable")
