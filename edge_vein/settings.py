"""Strictly checked settings, as read from TOML files."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

import tomli
from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, create_model

from edge_vein.errors import VeinError

S = TypeVar("S", bound="Settings")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def load(cls: type[S], path: str | PathLike[str]) -> S:
        try:
            if not (keys := tomli.loads(Path(path).read_text("utf-8-sig"))):
                raise VeinError(f"{path} has no settings. Was it saved?")
            return cls.model_validate(keys)
        except ValidationError as error:
            raise VeinError(f"{path}: {explain(error)}") from None
        except UnicodeDecodeError:
            raise VeinError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomli.TOMLDecodeError as error:
            raise VeinError(f"{path} is not valid TOML: {error}") from None
        except OSError as error:
            raise VeinError(f"Cannot read {path}: {error.strerror}.") from None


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
            sentences.append(f"{key} is {problem['input']!r}. {problem['msg']}.")
        else:
            sentences.append(f"{problem['msg']}.")
    return " ".join(sentences)
