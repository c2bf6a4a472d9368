"""Runs checks, prints each result, and keeps them for a report."""

from collections.abc import Callable

from edge_vein.errors import VeinError, cause_of


class Caution(VeinError):
    """The door will work, but less well than it could."""


class Findings:
    def __init__(self) -> None:
        self.healthy = True
        self.lines: list[str] = []

    def check(self, part: str, check: Callable[[], str]) -> bool:
        """Whether the part works."""
        try:
            verdict, text = "ok", check()
        except Caution as caution:
            verdict, text = "note", str(caution)
        except (VeinError, OSError) as error:
            verdict, text, self.healthy = "FAIL", cause_of(error), False
        self.lines.append(f"{verdict:<6}{part}: {text}")
        print(self.lines[-1], flush=True)
        return verdict != "FAIL"


def ask(request: str) -> None:
    print(f"      {request}", flush=True)
