"""Strictly checked settings, as read from TOML files."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TypeVar

import tomli
from pydantic import BaseModel, ConfigDict, ValidationError

from edge_vein.errors import VeinError

S = TypeVar("S", bound="Settings")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def load(cls: type[S], path: str | PathLike[str]) -> S:
        try:
            return cls.model_validate(tomli.loads(Path(path).read_text("utf-8-sig")))
        except ValidationError as error:
            raise VeinError(f"{path}: {explain(error)}") from None
        except UnicodeDecodeError:
            raise VeinError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except tomli.TOMLDecodeError as error:
            raise VeinError(f"{path} is not valid TOML: {error}") from None
        except OSError as error:
            raise VeinError(f"Cannot read {path}: {error.strerror}.") from None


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
