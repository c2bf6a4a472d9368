"""The real daemon as a process, with the virtual camera, and the simulated board as its panel."""

import subprocess
import sys
from contextlib import contextmanager

from bridge.waiting import until
from edge_vein.terminal.virtual_door import CONFIG
from vein_bridge.patterns import BLUE


@contextmanager
def daemon_on(board, config, sections):
    """Writes `config`, and gives the process once the board shows it ready."""
    panel = f'[panel]\nkind = "serial"\nport = "{board.port}"\n'
    config.write_text(CONFIG.partition("[panel]")[0] + panel + sections)
    lights = len(board.history("indicators"))

    def ready():
        assert daemon.poll() is None, "the daemon stopped"
        return BLUE in [event.value for event in board.history("indicators")[lights:]]

    with subprocess.Popen([sys.executable, "-m", "edge_vein.cli.main", "run", "--config", config]) as daemon:
        try:
            until(ready, 120)  # the first start compiles the matcher
            board.wait(300)
            yield daemon
        finally:
            daemon.kill()
