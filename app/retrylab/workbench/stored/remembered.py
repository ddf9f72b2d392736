"""A small file in the data folder that is only a convenience, so its errors stop nothing."""

from contextlib import suppress
from typing import ClassVar, Self

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home


class Remembered(Document):
    file_name: ClassVar[str]

    @classmethod
    def remembered(cls) -> Self:
        try:
            return cls.load(home() / cls.file_name)
        except InputError:
            return cls()

    def remember(self) -> None:
        with suppress(InputError):
            self.save(home() / self.file_name)
