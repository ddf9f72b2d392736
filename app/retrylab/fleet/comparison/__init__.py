"""Comparing simulated policies, and saying which does best."""
