"""How a test file puts the proxy in front of its command."""

from typing import Annotated

from pydantic import Field

from retrylab.formats.model import Model, Text, Timeout

_Flag = Annotated[bool, Field(strict=True)]


class CommandProxy(Model):
    """The first six fields are the options of `retrylab proxy`."""

    upstream: Text = Field(default="", description="The server. Without it, the proxy is forward.")
    hosts: tuple[Text, ...] = Field(default=(), description="The hosts to decrypt and record.")
    listen: Text = Field(default="", description="[HOST:]PORT. The default is a free port.")
    allow: tuple[Text, ...] = Field(default=(), description="Other devices that may connect.")
    ca_file: Text = Field(default="", description="Another CA for the server's certificate.")
    insecure: _Flag = Field(default=False, description="Do not check the server's certificate.")
    timeout_ms: Timeout = Field(default=600_000, description="The command is ended after this.")
    command_may_fail: _Flag = Field(default=False, description="Any exit code passes.")
