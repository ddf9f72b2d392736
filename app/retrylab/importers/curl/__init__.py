"""curl commands, in and out. Nothing here runs a command or opens a file that one names."""

from retrylab.importers.curl.export import Shell, to_curl
from retrylab.importers.curl.reading import (
    CurlImport,
    looks_like_command,
    parse_curl,
    read_curl,
)

__all__ = ["CurlImport", "Shell", "looks_like_command", "parse_curl", "read_curl", "to_curl"]
