"""The words in which a run gives a connection's errors."""

import errno
import ssl

from retrylab.network.failures import NetworkFailure, error_kind
from retrylab.wire.response_head import BadAnswerError

_CONNECT_REASONS = {
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.ECONNABORTED: "the connection was aborted",
    errno.ENETUNREACH: "network is unreachable",
    errno.EHOSTUNREACH: "no route to host",
    errno.ETIMEDOUT: "connection timed out",
    errno.EADDRNOTAVAIL: "that address cannot be used from this computer",
    errno.EACCES: "permission denied",
}
_WINDOWS_ERRNOS = {
    64: errno.ECONNRESET,
    121: errno.ETIMEDOUT,
    1214: errno.EADDRNOTAVAIL,
    1225: errno.ECONNREFUSED,
    1231: errno.ENETUNREACH,
    1232: errno.EHOSTUNREACH,
    1236: errno.ECONNABORTED,
}


def lookup_failure(host: str, error: Exception) -> NetworkFailure:
    why = str(getattr(error, "strerror", None) or error).lower()
    return NetworkFailure("dns", f"{host} was not found: {why}")


def connect_failure(who: str, error: OSError) -> NetworkFailure:
    cause = f"could not connect to {who}: {_reason(error)}"
    return NetworkFailure(error_kind(error, connected=False), cause)


def failure_of(error: Exception, *, setting_up: str = "") -> NetworkFailure:
    """What an exception means to the policy. `setting_up` names an unfinished handshake."""
    kind = error_kind(error, connected=not setting_up)
    if kind == "tls":
        return NetworkFailure(kind, _tls_cause(error))
    if setting_up:
        return NetworkFailure(kind, f"the connection broke while {setting_up} was being set up")
    if isinstance(error, BadAnswerError):
        return NetworkFailure(kind, str(error))
    return NetworkFailure(kind, "the connection broke before the response was complete")


def _tls_cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = getattr(error, "verify_message", None) or error
        return f"the server's certificate is not trusted: {why}"
    why = getattr(error, "reason", None) or str(error)
    return f"TLS failed: {why.replace('_', ' ').lower()}"


def _reason(error: OSError) -> str:
    # Windows has numbers of its own, with a misleading errno and a text in the user's language.
    number = _WINDOWS_ERRNOS.get(getattr(error, "winerror", None) or 0, error.errno)
    return _CONNECT_REASONS.get(number or 0) or (error.strerror or str(error)).lower()
