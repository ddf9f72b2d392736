"""Explore: giving each operation of a journey each fault, and judging what the app does."""
