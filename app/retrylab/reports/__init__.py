"""A run as evidence: an HTML report, HAR and CSV."""
