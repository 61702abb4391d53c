"""Figures that several chapters draw, and checks of a figure against its table."""
