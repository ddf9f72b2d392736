"""How much the proxy takes on. docs/proxy.md states each of these."""

from retrylab.formats.storage import MIB

MAX_CONNECTIONS = 3_000
MAX_STREAMS = 256  # requests at a time on one HTTP/2 connection
MAX_HEAD_BYTES = 256 * 1024
MAX_RECORDED_CALLS = 50_000
MAX_RECORDED_ATTEMPTS = 200_000
MAX_NOTES = 200
MAX_LISTED = 200  # hosts or addresses in each list of the proxy's state
# Reading this far ahead of the link shows whether an app hung up on a request of 1 MiB.
READ_AHEAD_BYTES = MIB + 64 * 1024
