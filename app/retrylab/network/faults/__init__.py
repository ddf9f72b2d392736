"""Faults that hit requests. A rule says what it matches, which occurrences, and what happens."""
