"""What is worked out from a run: statistics, duplicate writes and explanations."""
