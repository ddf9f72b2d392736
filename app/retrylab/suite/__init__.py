"""Tests that are kept in files, and running them."""
