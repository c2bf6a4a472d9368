"""What every command shares: argument types, and errors as one line with exit status 2."""

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_vein.errors import VeinError, cause_of

ERROR = 2
_START_BYTES = 200_000
_INTERRUPTED = 130
_READER_LEFT = 141  # as when SIGPIPE ends a program


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # it is slow to import

        print(parser.prog, version("edge-vein"))
        parser.exit()


def run_command(parser: argparse.ArgumentParser, argv: list[str] | None) -> int:
    """Calls the `command` that the parsed arguments name."""
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not fail a command in a plain locale
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module=r"PIL\.")  # a huge or cut-off image is refused in plainer words
    try:
        with _output_flushed():
            return int(arguments.command(arguments) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _READER_LEFT
    except (VeinError, OSError) as error:
        print(f"{parser.prog}: {cause_of(error)}", file=sys.stderr)
    except Exception:  # Python's own exit status, 1, would read as "not accepted"
        traceback.print_exc()
    return ERROR


@contextmanager
def _output_flushed() -> Iterator[None]:
    """Left until Python exits, output to a full disk or a closed pipe would fail with status 120."""
    try:
        yield
    finally:
        try:
            print(end="", flush=True)
        except OSError:
            with suppress(OSError):
                sys.stdout.close()
            raise


def path(text: str) -> Path:
    """An unset shell variable must not stand for the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("is empty")
    return Path(text)


def file_to_write(given: Path, kind: str, is_of_kind: Callable[[bytes], bool]) -> Path:
    """Follows a link. An earlier file may be replaced only if its start shows it to be of the same kind."""
    target = Path(os.path.realpath(given))
    if not target.parent.is_dir():
        raise VeinError(f"There is no folder {target.parent}. Make it first.")
    if os.path.lexists(target):
        if not target.is_file():
            raise VeinError(f"{target} is not a file. Name the file to write.")
        with target.open("rb") as old:
            if (start := old.read(_START_BYTES)) and not is_of_kind(start):
                raise VeinError(f"{target} exists and is not {kind}. Name another file.")
    return target


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return integer
