"""Reading an HTTP body that is compressed, in a known charset, and perhaps cut short."""

import io
import zlib
from codecs import lookup
from collections.abc import Callable
from email.message import Message


class UndecodableError(ValueError):
    """The message is a whole sentence, fit to show in the body's place."""


def decompress(data: bytes, content_encoding: str, limit_bytes: int) -> bytes:
    """At most `limit_bytes` of the original, which makes a compression bomb harmless.

    `data` may be only the start of the body.
    """
    codings = [name.strip() for name in content_encoding.lower().split(",")]
    codings = [name for name in codings if name not in _NO_CODING]
    if data and (len(codings) > _MAX_CODINGS or not _DECOMPRESSORS.keys() >= set(codings)):
        raise UndecodableError("The body is packed in a way that cannot be shown.")
    while data and codings:
        coding = codings.pop()
        try:
            # An inner layer needs a whole block of its input before it gives anything.
            data = _DECOMPRESSORS[coding](data, limit_bytes + LARGEST_BLOCK_BYTES * len(codings))
        except (zlib.error, ValueError):
            cause = f"The body is marked as {coding}, but cannot be unpacked."
            raise UndecodableError(cause) from None
    return data[:limit_bytes]


def as_text(data: bytes, content_type: str) -> str:
    """Decodes with the charset that `content_type` names, or else as UTF-8."""
    try:
        return (
            data.decode(_charset(content_type), errors="replace").encode(errors="replace").decode()
        )
    except (LookupError, ValueError):
        cause = "The body's charset is not one for text, so it is not shown."
        raise UndecodableError(cause) from None


def _charset(content_type: str) -> str:
    if "charset" not in content_type.lower():
        return "utf-8"
    message = Message()
    message["Content-Type"] = content_type
    try:
        return lookup(message.get_content_charset("utf-8")).name
    except (LookupError, ValueError):
        return "utf-8"


def _gunzip(data: bytes, limit_bytes: int) -> bytes:
    unpacked = bytearray()
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(zlib.MAX_WBITS | 32)
        unpacked += member.decompress(data, limit_bytes - len(unpacked))
        data = member.unused_data
        if len(unpacked) >= limit_bytes or not data.startswith(b"\x1f\x8b"):
            break
    return bytes(unpacked)


def _inflate(data: bytes, limit_bytes: int) -> bytes:
    try:
        return _gunzip(data, limit_bytes)
    except zlib.error:
        # Some servers leave out zlib's header, and browsers accept that.
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, limit_bytes)


def _unpack_brotli(data: bytes, limit_bytes: int) -> bytes:
    import brotli

    decompressor, unpacked = brotli.Decompressor(), bytearray()
    try:
        while part := decompressor.process(data, output_buffer_limit=limit_bytes):
            unpacked += part
            data = b""
            if len(unpacked) >= limit_bytes:
                break
    except brotli.error as error:
        raise ValueError from error
    return bytes(unpacked)


def _unpack_zstd(data: bytes, limit_bytes: int) -> bytes:
    import zstandard

    try:
        decompressor = zstandard.ZstdDecompressor()
        reader = decompressor.stream_reader(io.BytesIO(data), read_across_frames=True)
        return reader.read(limit_bytes)
    except zstandard.ZstdError as error:
        raise ValueError from error


LARGEST_BLOCK_BYTES = 132 * 1024  # zstd gives nothing of a block until it has all of it
# Some servers put a charset or a mail's transfer coding there, and browsers pass over it.
_NO_CODING = frozenset({"", "identity", "chunked", "none", "utf-8", "utf8", "binary", "8bit"})
_MAX_CODINGS = 5
_MAX_GZIP_MEMBERS = 256
_DECOMPRESSORS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gunzip,
    "x-gzip": _gunzip,
    "deflate": _inflate,
    "br": _unpack_brotli,
    "zstd": _unpack_zstd,
}
