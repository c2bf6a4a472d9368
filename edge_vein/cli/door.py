"""The commands that move the door, and acknowledge its alarms."""

import time
from argparse import Namespace

from edge_vein.api.client import is_running, to_daemon
from edge_vein.cli.site import say_who_confirmed
from edge_vein.errors import VeinError


def door(arguments: Namespace) -> None:
    if not is_running(arguments.state):
        raise VeinError(f"No daemon runs on {arguments.state}, so nothing was done. Start it first.")
    daemon = to_daemon(arguments.state)
    if arguments.action != "acknowledge":
        print(daemon.call("POST", f"door/{arguments.action}", asked_at=time.monotonic())["done"], flush=True)
        return say_who_confirmed(daemon) if arguments.action == "lockdown" else None
    alarms = [alarm for alarm in daemon.call("GET", "alarms") if not alarm["acknowledged"]]
    for alarm in alarms:
        daemon.call("POST", f"alarms/{alarm['id']}/acknowledge")
        print(f"Acknowledged: {alarm['text']}")
    if not alarms:
        print("There is no alarm to acknowledge.")
