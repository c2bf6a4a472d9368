"""Three real daemons on virtual devices and a throw-away PostgreSQL: an enrolment, an entry, a suspension."""

import shlex
import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from edge_vein.api.client import to_daemon
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.sensor import Sensor
from edge_vein.cli.demo import step
from edge_vein.cli.main import main
from edge_vein.errors import VeinError
from edge_vein.site.cluster import throw_away_cluster
from edge_vein.synthesis.people import write_set
from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Signal

_PATIENCE_SECONDS = 60


def demo(_: Namespace) -> None:
    print("Three daemons run on virtual cameras and panels. Ada is synthetic.", flush=True)
    with ExitStack() as running:
        cluster = running.enter_context(throw_away_cluster())
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="edge-vein-demo-")))
        write_set(folder / "people", Sensor(), identities=1, seed=1)
        (ada,) = Dataset.open(folder / "people").identities.values()
        doors = front, lab, store = [VirtualDoor(folder / name) for name in ("front", "lab", "store")]
        _at(front, "site", "create", "front", "--database", cluster.url(cluster.new_database()))
        for door in (lab, store):
            _at(front, "site", "invite", door.folder.name, "--out", folder / "invitation")
            _at(door, "site", "join", folder / "invitation")
        for door in doors:
            running.enter_context(door.running())
        print()
        step(lab, "finger", "Ada tries the lab", Signal.DENIED, lambda: lab.present(ada[0]))
        _at(front, "enroll", "Ada", *ada[:3])
        _await_enrolment(lab, ada[3])
        print()
        step(lab, "finger", "Ada tries the lab again", Signal.GRANTED, lambda: lab.present(ada[3]))
        _at(store, "set", "Ada", "--suspended", "yes")
        print()
        step(front, "finger", "Ada tries the front door", Signal.DENIED, lambda: front.present(ada[4]))
        _at(lab, "site", "doors")


def _at(door: VirtualDoor, *words: str | Path) -> None:
    shown = (word.name if isinstance(word, Path) else "URL" if "://" in word else word for word in words)
    print(f"\n{door.folder.name}$ edge-vein {shlex.join(shown)}", flush=True)
    if main([*map(str, words), "--state", str(door.state)]):
        raise VeinError("That should have worked.")


def _await_enrolment(door: VirtualDoor, image: Path) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not to_daemon(door.state).call("POST", "identify", image.read_bytes())["accepted"]:
        if time.monotonic() > deadline:
            raise VeinError(
                f"The enrolment never reached {door.folder.name}. Its log:\n{door.log.read_text()}"
            )
        time.sleep(0.05)
