"""What settings and messages are built from."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError, ValidationInfo


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home folder; write the whole path") from None


# Ids become topic levels and file names, so they can hold neither `/`, `+`, `#` nor a leading dot.
_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Identifier = Annotated[str, StringConstraints(pattern=_ID_PATTERN)]

# A relative path in a config file means "beside that file", wherever the service was started.
ConfigPath = Annotated[Path, AfterValidator(beside_config)]


def dotted_keys(model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        for option in get_args(field.annotation) or (field.annotation,):
            if get_origin(option) is None and isinstance(option, type) and issubclass(option, BaseModel):
                yield from (f"{name}.{key}" for key in dotted_keys(option))
    yield from getattr(model, "extra_keys", list)()


def first_problem(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """One line about the first thing that pydantic refused, led by its key. `model` lets it suggest a key."""
    # A misspelt key also shows as a missing one, but the spelling is the cause.
    problem = min(error.errors(include_url=False), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        similar = get_close_matches(key.lower(), list(dotted_keys(model)), n=1) if model else []
        return f"unknown key {key!r}; " + (f"did you mean {similar[0]!r}?" if similar else "remove it")
    if problem["type"] == "string_pattern_mismatch" and problem["ctx"]["pattern"] == _ID_PATTERN:
        return f"{key}: use 1 to 64 letters, digits, '_', '.' or '-', starting with a letter or digit"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
