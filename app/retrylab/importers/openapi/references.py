"""Following `$ref` inside one description. Other files and URLs are never opened."""

from urllib.parse import unquote

from retrylab.formats.errors import quoted
from retrylab.importers.source import Fields, fields_of, list_of
from retrylab.masking import Masker

_LONGEST_CHAIN = 50


class References:
    def __init__(self, document: Fields) -> None:
        self.left_out: list[str] = []
        """Notes since the list was last replaced, which is done for each operation."""
        self._document = document
        self._targets: dict[str, Fields] = {}

    def resolve(self, node: object) -> Fields:
        """Without siblings, one `$ref` always gives the very same object."""
        fields = fields_of(node)
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(address := fields.get("$ref"), str):
                return fields
            siblings = {key: value for key, value in fields.items() if key != "$ref"}
            target = self._target(address)
            fields = target | siblings if siblings else target
        self.left_out.append("A $ref that only leads back to itself is left out.")
        return {}

    def _target(self, address: str) -> Fields:
        if address in self._targets:
            return self._targets[address]
        if not address.startswith("#"):
            shown = quoted(Masker().url(address), 100)
            self.left_out.append(f"The $ref {shown} is left out: other files are not read.")
            return {}
        node: object = self._document
        for step in unquote(address).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            by_key = {str(index): item for index, item in enumerate(list_of(node))}
            node = (by_key or fields_of(node)).get(key)
        if node is None:
            self.left_out.append(f"The $ref {quoted(address, 100)} leads nowhere, and is left out.")
            return {}
        self._targets[address] = fields_of(node)
        return self._targets[address]
