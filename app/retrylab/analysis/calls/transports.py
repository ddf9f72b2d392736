"""HTTP stacks that send a request again by themselves when a reused connection breaks."""

from retrylab.record.model.entries import Attempt, TransportName

TRANSPORT_TITLES: dict[TransportName, str] = {
    "browser": "The browser",
    "okhttp": "OkHttp",
    "go": "Go's HTTP client",
}
_USER_AGENTS: dict[str, TransportName] = {
    "mozilla/5.0 (": "browser",
    "okhttp/": "okhttp",
    "go-http-client/": "go",
}
_SURELY_AT_ONCE_MS = 50


def transport_named_by(user_agent: str) -> TransportName | None:
    return next((name for mark, name in _USER_AGENTS.items() if mark in user_agent.lower()), None)


def resender(
    before: Attempt, start_ms: float, user_agent: str, *, safe: bool
) -> TransportName | None:
    """Whose resend this is, after an attempt on a reused connection. None if it may be the app's.

    Go resends only what is `safe`: a read, or a write with a key.
    """
    met_reset = (before.app_saw or before.error) == "reset" and not before.bytes_down
    if not (met_reset and start_ms - before.end_ms < _SURELY_AT_ONCE_MS):
        return None
    transport = transport_named_by(user_agent)
    return None if transport == "go" and not safe else transport
