"""The command that is the daemon."""

from argparse import Namespace

from edge_vein.terminal.console_only import is_console_only, run_console_only
from edge_vein.terminal.daemon import run_daemon
from edge_vein.terminal.logs import background_log


def run(arguments: Namespace) -> None:
    with background_log():
        run = run_console_only if is_console_only(arguments.config) else run_daemon
        run(arguments.config)
