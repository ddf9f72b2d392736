"""The window's models and rules. Nothing here imports Qt."""
