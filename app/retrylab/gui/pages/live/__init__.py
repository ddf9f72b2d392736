"""The Live tab, in which RetryLab's own client sends real requests."""
