"""Runs a command in this process, and has a virtual door listen on a port."""

import io
import socket
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from edge_vein.cli.main import main
from edge_vein.terminal.virtual_door import CONFIG, VirtualDoor


def command(state: Path, *arguments: str | Path) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
        if main([*map(str, arguments), "--state", str(state)]):
            raise SystemExit(said.getvalue())


def listen(door: VirtualDoor, settings: str = "[records]\n[console]") -> int:
    """Returns the free port that it gave to the last section of `settings`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    door.config.write_text(f"{CONFIG}\n{settings}\nport = {port}\n")
    return port
