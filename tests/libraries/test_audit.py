"""An audit of each real library states only what the shop can confirm."""

from functools import cache

import pytest

from conformance.toolchains import needs_toolchain, side_by_side
from libraries.audits import audit, wrong_statements

pytestmark = needs_toolchain
# One for each protocol. The benchmark audit_libraries.py tries them all.
AUDITED = ("grpcio", "apollo", "jayson", "retryablehttp")


@cache
def _audits():
    return side_by_side(audit, AUDITED)


@pytest.mark.parametrize("library", AUDITED)
def test_the_audit_makes_no_wrong_statement(library):
    observed, retries, orders = _audits()[library].result()
    assert wrong_statements(library, observed, retries, orders) == []
    assert len(observed["waitsMs"]) == 2
