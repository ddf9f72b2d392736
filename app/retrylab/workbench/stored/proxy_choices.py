"""What was last typed under Your app, so that it is there at the next start."""

from typing import Literal

from retrylab.workbench.stored.remembered import Remembered

# The same each time, so that an app which was set up once connects again.
DEFAULT_PORT = "8877"


class ProxyChoices(Remembered):
    """Letting other devices in, and trusting any server, are chosen anew each time."""

    file_name = "proxy-choices.json"

    format: Literal["retrylab.proxy-choices"] = "retrylab.proxy-choices"
    version: Literal[1] = 1
    mode: Literal["reverse", "forward"] = "reverse"
    upstream: str = ""
    hosts: str = ""
    port: str = DEFAULT_PORT
    ca_file: str = ""
