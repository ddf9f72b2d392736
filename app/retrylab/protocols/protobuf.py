"""Reading a Protocol Buffers message without its schema, to find the values that it holds."""

from retrylab.protocols.messages import parse_json

_MAX_DEPTH = 6
_MAX_BYTES = 4096  # of a message that is taken apart
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type


def decode_message(data: bytes, depth: int = 0) -> object:
    """JSON data, text, fields by their numbers, or else the bytes themselves."""
    if (parsed := parse_json(data)) is not None:
        return parsed
    if (text := data.decode(errors="replace")).isprintable() and "\ufffd" not in text:
        return text
    if depth >= _MAX_DEPTH or len(data) > _MAX_BYTES:
        return data
    try:
        return _fields(data, depth)
    except (IndexError, ValueError):
        return data


def _fields(data: bytes, depth: int) -> dict[str, list[object]]:
    fields: dict[str, list[object]] = {}
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value: object
        if tag & 7 == 0:
            value, at = _varint(data, at)
        else:
            size, at = _varint(data, at) if tag & 7 == 2 else (_FIXED_BYTES.get(tag & 7, -1), at)
            if not 0 <= size <= len(data) - at:
                raise ValueError
            value, at = data[at : at + size], at + size
            if tag & 7 == 2:
                value = decode_message(data[at - size : at], depth + 1)
        fields.setdefault(str(tag >> 3), []).append(value)
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[at + index] & 0x7F) << 7 * index
        if data[at + index] < 0x80:
            return value, at + index + 1
    raise ValueError
