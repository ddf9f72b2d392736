"""What the proxy's state means for the user, and what to do about it."""

from typing import Literal, NamedTuple

from retrylab.formats.units import counted, listed
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import ProxyState

MAX_UNREAD_HOSTS_LISTED = 40
_MAX_NAMED = 3

Remedy = Literal["set_up", "watch", "allow"]


class StateMessage(NamedTuple):
    title: str
    text: str = ""
    is_trouble: bool = False
    remedy: Remedy | None = None
    subject: str = ""  # the host or address that the remedy is for


def messages_for(settings: ProxySettings, state: ProxyState) -> list[StateMessage]:
    """The most pressing come first."""
    messages = [
        StateMessage(
            "The app refused our certificate",
            f"This happened for {_few(state.refusing_hosts)}. Install RetryLab's certificate on "
            "the device, and trust it. An app that pins its certificate needs Base URL instead.",
            is_trouble=True,
            remedy="set_up",
        )
    ] * bool(state.refusing_hosts)
    if state.read_hosts:
        text = f"Requests to {_few(state.read_hosts)}, from {_few(state.clients)}."
        messages.append(StateMessage("Recording", text))
    elif not state.clients:
        messages.append(StateMessage("Nothing has connected yet", _how_to_connect(settings)))
    elif not (state.refusing_hosts or state.unread_hosts):
        messages.append(StateMessage("Connected", "No request has been recorded yet."))
    # In the order of their coming, so that no button moves from under the pointer.
    for host in state.unread_hosts[:MAX_UNREAD_HOSTS_LISTED]:
        text = "This host is passing through unread."
        messages.append(StateMessage(host, text, not state.read_hosts, "watch", host))
    if more := len(state.unread_hosts[MAX_UNREAD_HOSTS_LISTED:]):
        text = "To read one, stop the proxy and add it to the hosts."
        messages.append(StateMessage(f"{counted(more, 'more host')} unread", text))
    for address in state.denied[-_MAX_NAMED:]:
        messages.append(StateMessage(address, "This device is kept out.", False, "allow", address))
    return messages


def timeline_hint(settings: ProxySettings | None, state: ProxyState, url: str) -> str:
    """What to do next, for the place where the calls will be."""
    if settings is None:
        return (
            "See how your own app retries when the network fails.\n\n"
            "Say on the left how the app will connect, and press Start.\n"
            "With no app at hand, press Try it with a demo app."
        )
    if state.refusing_hosts:
        return "The app refused RetryLab's certificate. Press Fix, on the left."
    if state.unread_hosts:
        return "The app is connected. Press Watch beside the host whose calls you want to see."
    role = "base URL" if settings.upstream else "HTTP proxy"
    return f"Set your app's {role} to {url}, and use the app.\nIts calls will appear here."


def _how_to_connect(settings: ProxySettings) -> str:
    if settings.upstream:
        text = "Use the address above as the app's base URL."
    else:
        text = (
            "Use the address above as the HTTP proxy. Some apps, such as Flutter's, ignore that "
            "setting and need Base URL instead."
        )
    if settings.open_to_others:
        return f"{text} A phone must be on the same network, and no firewall may block the port."
    return text


def _few(names: tuple[str, ...]) -> str:
    more = len(names) - _MAX_NAMED
    return listed([*names[:_MAX_NAMED], *[f"{more:,} more"] * (more > 0)] or ["this computer"])
