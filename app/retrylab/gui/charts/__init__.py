"""Plots, and the marks and colours that they are drawn with."""
