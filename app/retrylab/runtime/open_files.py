"""The system's limit on open files, which is also the limit on sockets."""

import sys
from contextlib import suppress

_WANTED_FILES = 8_000
_OTHER_FILES = 48  # that the window, the sandbox and the outputs may have open


def allow_enough_sockets() -> None:
    """The usual limit, 256 or 1,024, would fail calls that the network did not."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _WANTED_FILES:
            allowed = min(_WANTED_FILES, hard) if hard > 0 else _WANTED_FILES
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def max_connections(wanted: int) -> int:
    """How many calls, or connections through the proxy, this process has sockets for."""
    allow_enough_sockets()
    if sys.platform == "win32":
        return wanted
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    # A call takes two sockets if it goes to the sandbox, or while it tries two addresses at once.
    return wanted if limit < 0 else max(1, min(wanted, (limit - _OTHER_FILES) // 2))
