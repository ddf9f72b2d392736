"""What was last typed under Your app, so that it is there at the next start."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home

# The same each time, so that an app which was set up once connects again.
DEFAULT_PORT = "8877"


class ProxyChoices(Document):
    """Letting other devices in, and trusting any server, are chosen anew each time."""

    format: Literal["retrylab.proxy-choices"] = "retrylab.proxy-choices"
    version: Literal[1] = 1
    mode: Literal["reverse", "forward"] = "reverse"
    upstream: str = ""
    hosts: str = ""
    port: str = DEFAULT_PORT
    ca_file: str = ""

    @classmethod
    def remembered(cls) -> Self:
        try:
            return cls.load(_path())
        except InputError:
            return cls()

    def remember(self) -> None:
        with suppress(InputError):  # the proxy works without it
            self.save(_path())


def _path() -> Path:
    return home() / "proxy-choices.json"
