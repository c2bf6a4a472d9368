"""The command that is the daemon."""

from argparse import Namespace

from edge_vein.terminal.daemon import run_daemon
from edge_vein.terminal.logs import background_log


def run(arguments: Namespace) -> None:
    with background_log():
        run_daemon(arguments.config)
