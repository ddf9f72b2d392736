"""Reading, validating and writing the run file."""
