import gzip
import random
import zlib

import brotli
import pytest
import zstandard

from retrylab.masking import Masker
from retrylab.record.messages import KEPT_BODY_BYTES, BodyPrefix, MessageRecorder

PACKERS = [
    ("gzip", gzip.compress),
    ("GZIP ", lambda data: gzip.compress(data[:5]) + gzip.compress(data[5:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstandard.compress),
    ("gzip, zstd", lambda data: zstandard.compress(gzip.compress(data))),
]


def shown(content, coding):
    headers = [(b"Content-Encoding", coding.encode())]
    return MessageRecorder().response(200, "OK", headers, BodyPrefix.of(content), (), Masker()).body


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_a_compressed_body_is_shown(coding, pack):
    body = shown(pack("café au lait".encode()), coding)
    assert (body.text, body.note) == ("café au lait", "")


@pytest.mark.parametrize(("coding", "pack"), PACKERS)
def test_the_start_of_a_long_body_is_shown(coding, pack):
    for text in (random.Random(1).randbytes(300_000).hex(" ", 4), "a" * 5_000_000):
        body = shown(pack(text.encode()), coding)
        assert body.text == text[:KEPT_BODY_BYTES]
        assert "Only the first" in body.note


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "zstd"])
def test_a_body_that_is_not_what_it_claims_is_named(coding):
    assert f"marked as {coding}" in shown(b"\xff plain text, after all", coding).note
