"""How much one connection takes on. docs/proxy.md states each of these."""

from retrylab.formats.storage import MIB

MAX_STREAMS = 256  # requests at a time on one HTTP/2 connection
MAX_HEAD_BYTES = 256 * 1024  # of a request
MAX_RESPONSE_HEAD_BYTES = 290_000  # curl stops at 300 KiB, and Chrome at 256 KiB
# How far a body may be read ahead of whoever takes it. The audit needs a request of 1 MiB whole.
READ_AHEAD_BYTES = MIB + 64 * 1024
