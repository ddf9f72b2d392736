"""Opening and resetting TCP sockets."""

import socket
import struct
import sys
from contextlib import suppress

import aiohappyeyeballs

from retrylab.wire.resolver import Addresses

_NEXT_ADDRESS_AFTER_S = 0.25  # RFC 8305
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


async def connected_socket(addresses: Addresses) -> socket.socket:
    stagger_s = _NEXT_ADDRESS_AFTER_S if len(addresses) > 1 else None
    return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=stagger_s)


def discard_unsent_on_close(sock: socket.socket) -> None:
    """The peer then sees a reset."""
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
