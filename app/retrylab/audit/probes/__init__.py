"""The probes: what each does to a call, which comes next, and running them through the proxy."""
