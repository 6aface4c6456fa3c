"""What settings and messages are built from."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError, ValidationInfo


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


# Ids become topic levels and file names, so they can hold neither `/`, `+`, `#` nor a leading dot.
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]

# A relative path in a config file means "beside that file", wherever the service was started.
ConfigPath = Annotated[Path, AfterValidator(_beside_config)]


def first_problem(error: ValidationError) -> str:
    """One line about the first thing that pydantic refused, led by its key."""
    problem = error.errors(include_url=False)[0]
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}"
    if problem["type"] == "string_pattern_mismatch":
        return f"{key}: use 1 to 64 letters, digits, '_', '.' or '-', starting with a letter or digit"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
