"""Choosing, editing and keeping scenarios."""
