"""Finds out which retry policy a real app has, by failing its calls in chosen ways."""
