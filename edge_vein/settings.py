"""Strictly checked settings, as read from TOML files."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import tomli
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyAddress,
    PlainValidator,
    ValidationError,
    create_model,
)

from edge_vein.errors import VeinError

_LONGEST_TEXT = 1_000_000
S = TypeVar("S", bound="Settings")


def _plain_path(given: object) -> object:
    """An empty one would be the settings' own folder, and "~" a folder of that name."""
    if isinstance(given, str) and (not given.strip() or "\0" in given or given.startswith("~")):
        raise ValueError("Write a path, from the root or from this file's folder")
    return given


def _not_a_number(given: object) -> object:
    """As a number, `false` would be 0.0.0.0, which is every network."""
    if isinstance(given, int):
        raise ValueError('Write an address in quotes, as in "127.0.0.1", or remove the section')
    return given


Location = Annotated[Path, BeforeValidator(_plain_path)]
Address = Annotated[IPvAnyAddress, BeforeValidator(_not_a_number)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def load(cls: type[S], path: str | PathLike[str]) -> S:
        try:
            if not (keys := tomli.loads(read_text(path))):
                raise VeinError(f"{path} has no settings. Was it saved?")
            return cls.model_validate(keys)
        except ValidationError as error:
            raise VeinError(f"{path}: {explain(error)}") from None
        except tomli.TOMLDecodeError as error:
            raise VeinError(f"{path} is not valid TOML: {error}") from None


def read_text(path: str | PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_LONGEST_TEXT + 1)
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise VeinError(f"Cannot read {path}: {error.strerror}.") from None
    if "\0" in text:  # UTF-16 without a mark decodes, wrongly
        raise VeinError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > _LONGEST_TEXT:
        raise VeinError(f"{path} has more than {_LONGEST_TEXT:,} characters. Is it the right file?")
    return text


def read_secret(path: Path) -> str:
    """A password, passphrase or key. Editors add white space around it, which is no part of it."""
    if not (secret := read_text(path).strip()):
        raise VeinError(f"{path} is empty.")
    return secret


def by_kind(union: Any) -> PlainValidator:
    """Reads a section as the member of `union` that its `kind` names.

    Pydantic's own unions would call a wrong key `camera.v4l2.width`, which is not in the file.
    """
    members = {get_args(member.model_fields["kind"].annotation)[0]: member for member in get_args(union)}
    kinds: Any = Literal[tuple(members)]
    tag = create_model("section", kind=(kinds, ...), __config__=ConfigDict(from_attributes=True))
    return PlainValidator(
        lambda section: members[vars(tag.model_validate(section))["kind"]].model_validate(section)
    )


def explain(error: ValidationError) -> str:
    """One sentence for each wrong key."""
    sentences = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            sentences.append(f"{key} is not a known key. Correct or remove it.")
        elif problem["type"] == "missing":
            sentences.append(f"{key} is missing. Add it.")
        elif key:
            whole_section = isinstance(problem["input"], dict)
            found = f"{key}:" if whole_section else f"{key} is {problem['input']!r}."
            sentences.append(f"{found} {_sentence(problem['msg'])}")
        else:
            sentences.append(_sentence(problem["msg"]))
    return " ".join(sentences)


def _sentence(message: str) -> str:
    return message.removeprefix("Value error, ") + "."
