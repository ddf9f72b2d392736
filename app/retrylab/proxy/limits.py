"""How much the proxy takes on. docs/proxy.md states each of these."""

MAX_CONNECTIONS = 3_000
MAX_RECORDED_CALLS = 50_000
MAX_RECORDED_ATTEMPTS = 200_000
MAX_NOTES = 200
MAX_LISTED = 200  # hosts or addresses in each list of the proxy's state
