"""The operating system's keyring."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from retrylab.formats.errors import InputError

SERVICE = "RetryLab"
# Windows holds 1,280 UTF-16 units in one entry, which a long token outgrows.
PART_LENGTH = 640 if sys.platform == "win32" else sys.maxsize


def read_secret(environment: str, variable: str) -> str | None:
    import keyring

    parts: list[str] = []
    with _explained():
        for account in _accounts(environment, variable):
            if (part := keyring.get_password(SERVICE, account)) is not None:
                parts.append(part)
            if part is None or len(part) != PART_LENGTH:
                break
    return "".join(parts) if parts else None


def store_secret(environment: str, variable: str, value: str) -> None:
    import keyring

    accounts = _accounts(environment, variable)
    with _explained():
        for start in range(0, len(value) or 1, PART_LENGTH):
            keyring.set_password(SERVICE, next(accounts), value[start : start + PART_LENGTH])
        _delete(accounts)


def forget_secret(environment: str, variable: str) -> None:
    with _explained():
        _delete(_accounts(environment, variable))


def _delete(accounts: Iterator[str]) -> None:
    """Up to the first that does not exist."""
    import keyring
    from keyring.errors import PasswordDeleteError

    with suppress(PasswordDeleteError):
        for account in accounts:
            if keyring.get_password(SERVICE, account) is None:
                return
            keyring.delete_password(SERVICE, account)


def _accounts(environment: str, variable: str) -> Iterator[str]:
    """Where a secret's parts are kept, in order."""
    first = f"{environment.strip()}/{variable.strip()}"
    yield first
    yield from (f"{first} (part {number})" for number in count(2))


@contextmanager
def _explained() -> Iterator[None]:
    from keyring.errors import KeyringLocked, NoKeyringError

    instead = "take the secret from the process environment, or type it each time"
    try:
        yield
    except NoKeyringError:
        raise InputError(f"this system has no keyring; {instead}") from None
    except KeyringLocked:
        raise InputError("the keyring is locked; unlock it and try again") from None
    # Backends let their own errors through, from D-Bus or Windows for example.
    except Exception as error:
        raise InputError(f"the keyring failed ({type(error).__name__}); {instead}") from None
