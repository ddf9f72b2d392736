"""The base of every stored model, and the field types they share."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, field_serializer, model_validator
from pydantic.alias_generators import to_camel

DAY_MS = 86_400_000

# Strict, so that `true` or "1,000" is never read as a number.
Whole = Annotated[int, Field(strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Duration = Annotated[Number, Field(ge=0, le=DAY_MS)]
Timeout = Annotated[Number, Field(gt=0, le=DAY_MS)]
Percent = Annotated[Number, Field(ge=0, le=100)]
# Any constraint makes pydantic refuse half of a surrogate pair, which no output can encode.
Text = Annotated[str, Field(min_length=0)]


class Model(BaseModel):
    """Frozen, camelCase in files, and lenient about letter case and stray spaces."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _respell_keys_and_choices(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        choices = _choices_by_key(cls)
        tidy: dict[Any, object] = {}
        for typed_key, value in data.items():
            key = respell(typed_key, choices)
            if key in tidy:
                raise ValueError(f"has the field {key} twice")
            tidy[key] = _tidy_value(value, choices.get(key, ()))
        return tidy

    @field_serializer("*", mode="wrap", check_fields=False)
    def _write_whole_numbers_whole(self, value: object, write: Any) -> Any:
        # Also a default such as 1000, which pydantic would write as 1000.0 in a float field.
        written = write(value)
        return _whole_if_exact(written) if isinstance(written, float) else written


def omittable(default: Any, **options: Any) -> Any:
    """A field that is left out of the file while it holds its default."""
    return Field(default=default, exclude_if=lambda value: value == default, **options)


def respell(word: Any, spellings: Iterable[str]) -> Any:
    """The spelling that `word` stands for, whatever its case and padding; else `word`."""
    if not isinstance(word, str):
        return word
    folded = word.strip().casefold()
    return next((known for known in spellings if known.casefold() == folded), word)


def _whole_if_exact(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _tidy_value(value: object, choices: tuple[str, ...]) -> object:
    if isinstance(value, float):
        return _whole_if_exact(value)
    if isinstance(value, list):
        # No field holds lists in a list, and following them could overflow the stack.
        return [item if isinstance(item, list) else _tidy_value(item, choices) for item in value]
    return respell(value, choices) if choices else value


@cache
def _choices_by_key(model: type[BaseModel]) -> dict[str, tuple[str, ...]]:
    return {
        field.alias or name: tuple(_literal_words(field.annotation))
        for name, field in model.model_fields.items()
    }


def _literal_words(annotation: object) -> Iterator[str]:
    for argument in get_args(annotation):
        if get_origin(annotation) is not Literal:
            yield from _literal_words(argument)
        elif isinstance(argument, str):
            yield argument
