"""How a command gets at a state folder: through the daemon if one runs on it, else directly."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import cast

from edge_vein.office.operations import Operations
from edge_vein.office.site import Site
from edge_vein.terminal.control.client import Daemon
from edge_vein.terminal.control.link import is_running
from edge_vein.terminal.control.server import VIA


@contextmanager
def operations(arguments: Namespace, site: Site | None = None) -> Iterator[Operations]:
    if is_running(arguments.state):
        yield cast(Operations, Daemon(arguments.state))
    else:
        with closing(site or Site(arguments.state, arguments.key_file)) as opened:
            yield Operations(opened, VIA)
