"""Assert that a figure's artists hold the values of its table."""

import numpy as np
import pandas as pd
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure


def assert_points_plotted(figure: Figure, table: pd.DataFrame, x: str, *ys: str) -> None:
    """Assert that every row's (x, y) is a marker or a vertex of a line, for each column in `ys`."""
    vertices = [line.get_xydata() for axes in figure.axes for line in axes.lines]
    markers = [c.get_offsets() for axes in figure.axes for c in axes.collections if isinstance(c, PathCollection)]
    plotted = np.concatenate([np.empty((0, 2)), *vertices, *markers])
    for y in ys:
        for point in table[[x, y]].dropna().to_numpy(float):
            if not np.isclose(plotted, point, rtol=1e-9, atol=0).all(axis=1).any():
                raise AssertionError(f"the figure does not plot the point {x} = {point[0]:g}, {y} = {point[1]:g}")


def assert_colors_plotted(figure: Figure, values: pd.DataFrame) -> None:
    """Assert that the color-mapped arrays of the panels, stacked as columns, equal `values`."""
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    plotted = [array for axes in panels for c in axes.collections if (array := c.get_array()) is not None]
    np.testing.assert_allclose(np.column_stack(plotted), values, err_msg="the figure's colors differ from `values`")
