"""The real installer, always pointed at a scratch Debian system with --root. Needs root and mmdebstrap."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SOURCES = ["pyproject.toml", "README.md", "edge_vein", "firmware_bridge", "models", "export", "systemd"]
CONFIG = "etc/edge-vein/edge-vein.toml"
STATE = "/var/lib/edge-vein"
ENABLED = "etc/systemd/system/multi-user.target.wants/edge-vein.service"
EDIT = "# edited on site\n"


class Card:
    def __init__(self, folder, wheels):
        self.root, self.source, self._wheels = folder / "root", folder / "source", wheels

    def install(self, *options, status=0):
        command = [self.source / "systemd/install", "--root", self.root, "--wheels", self._wheels]
        return run(*command, *options, status=status)

    def run(self, *command, status=0):
        return run("chroot", self.root, *command, status=status)

    def releases(self):
        return [path.name for path in (self.root / "opt/edge-vein/releases").iterdir()]

    def keeps_its_people_and_settings(self):
        listed = self.run(
            "runuser", "-u", "edge-vein", "--", "edge-vein", "users", "--json", "--state", STATE
        )
        names = [person["name"] for person in json.loads(listed.splitlines()[0])]
        return names == ["ada"] and (self.root / CONFIG).read_text().endswith(EDIT)


def run(*command, status=0):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    """Installed, with its settings edited and ada enrolled."""
    folder, wheels = tmp_path_factory.mktemp("master"), tmp_path_factory.mktemp("wheels")
    card = Card(folder, wheels)
    run("mmdebstrap", "--variant=apt", "--include=systemd,passwd,python3-venv", "bookworm", card.root)
    run(PROJECT / "tests/simulated/vm/fetch-wheels", wheels)
    card.source.mkdir()
    run("cp", "-r", *(PROJECT / name for name in SOURCES), card.source)
    card.run("useradd", "keeper")
    card.install("--admin", "keeper")
    append(card.root / CONFIG, EDIT)
    card.run("edge-vein", "synthesize", "/srv/set", "--identities", "1")
    enroll = ("edge-vein", "enroll", "ada", "/srv/set/00001/01.jpg", "--state", STATE)
    card.run("runuser", "-u", "edge-vein", "--", *enroll)
    yield folder, wheels
    shutil.rmtree(folder)
    shutil.rmtree(wheels)


@pytest.fixture
def card(master, tmp_path):
    folder, wheels = master
    run("cp", "-a", "--link", folder, tmp_path / "card")  # a real copy of 800 MB is slow
    for edited_in_place in ("source", "root/etc", f"root{STATE}"):
        shutil.rmtree(tmp_path / "card" / edited_in_place)
        run("cp", "-a", folder / edited_in_place, tmp_path / "card" / edited_in_place)
    yield Card(tmp_path / "card", wheels)
    assert str(tmp_path) not in Path("/proc/mounts").read_text()
    shutil.rmtree(tmp_path / "card")


def test_install_leaves_a_card_ready_to_boot(card):
    assert (card.root / ENABLED).is_symlink()
    assert (card.root / "etc/udev/rules.d/70-edge-vein.rules").exists()
    groups = {"edge-vein", "edge-vein-admin", "video", "render", "dialout", "gpio"}
    assert set(card.run("id", "-nG", "edge-vein").split()) == groups
    assert "edge-vein-admin" in card.run("id", "-nG", "keeper")
    assert card.run("stat", "-c", "%a %U", STATE) == "711 edge-vein\n"
    card.run("/opt/edge-vein/current/bin/python", "-c", "import gpiod, serial")
    assert "include-system-site-packages = true" in card.run("cat", "/opt/edge-vein/current/pyvenv.cfg")


def test_rerun_builds_nothing_and_gives_the_store_back_to_the_daemon(card):
    before = card.releases()
    card.run("chown", "root", f"{STATE}/store.key")
    card.install()
    assert card.releases() == before
    assert card.keeps_its_people_and_settings()


def test_upgrade_replaces_the_program_alone(card):
    append(card.source / "edge_vein/errors.py", "UPGRADED = True\n")
    card.install()
    card.run("/opt/edge-vein/current/bin/python", "-c", "from edge_vein.errors import UPGRADED")
    assert len(card.releases()) == 1
    assert card.keeps_its_people_and_settings()


@pytest.mark.parametrize(
    ("path", "damage", "reason"),
    [
        ("edge_vein/errors.py", "import absent\n", "cannot start"),
        ("pyproject.toml", "[unfinished\n", "pip failed"),
    ],
)
def test_failed_upgrade_leaves_the_old_version(card, path, damage, reason):
    before = card.releases()
    append(card.source / path, damage)
    assert reason in card.install(status=2)
    assert card.releases() == before
    assert card.keeps_its_people_and_settings()


def test_undone_upgrade_gives_the_old_version_its_store_back(card):
    """As on a running system, whose new daemon rewrites the store and then fails to start."""
    installer = card.source / "systemd/install"
    installer.write_text(installer.read_text().replace("[[ -d /run/systemd/system ]]", "true"))
    first_start = f"mkdir /tmp/tried 2>/dev/null || exit 0; echo newer >{STATE}/store.sqlite; exit 1"
    for name, script in (("udevadm", ""), ("systemctl", f'[ "$1" = restart ] || exit 0; {first_start}')):
        (card.root / "usr/sbin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (card.root / "usr/sbin" / name).chmod(0o755)
    before = card.releases()
    append(card.source / "edge_vein/errors.py", "UPGRADED = True\n")
    assert "Going back" in card.install(status=2)
    assert card.releases() == before
    assert card.keeps_its_people_and_settings()


def test_rerun_follows_a_system_that_has_gained_numpy_1_and_says_which_wheels_that_takes(card):
    """As after `apt install python3-picamera2`. The folder of wheels has only NumPy 2."""
    before = card.releases()
    (card.root / "usr/lib/python3/dist-packages/numpy.py").write_text('__version__ = "1.24.2"')
    assert "pip wheel -w DIR hatchling 'numpy<2' '.[serial,gpio]'" in card.install(status=2)
    assert card.releases() == before


def test_jetpack_6_0_compiles_no_pycuda(card):
    before, packages = card.releases(), card.root / "usr/lib/python3/dist-packages"
    (packages / "tensorrt-8.6.2.dist-info").mkdir(parents=True)
    (packages / "tensorrt-8.6.2.dist-info/METADATA").write_text("Name: tensorrt\nVersion: 8.6.2\n")
    assert "JetPack 6.1" in card.install("--extras", "serial,gpio,tensorrt")
    assert card.releases() == before


def test_uninstall_keeps_everyone_until_a_purge(card):
    card.install("--uninstall")
    assert not (card.root / "opt/edge-vein").exists()
    assert not (card.root / ENABLED).is_symlink()
    card.install()
    assert card.keeps_its_people_and_settings()
    for _ in range(2):
        card.install("--purge")
    assert card.run("find", "/", "-name", "*edge-vein*") == ""
    assert "edge-vein" not in card.run("cat", "/etc/passwd", "/etc/group")


def test_mistakes_are_named_and_change_nothing(card):
    before = card.releases()
    assert "no login named nobody-here" in card.install("--admin", "nobody-here", status=2)
    assert "no extra named seriel" in card.install("--extras", "gpio,seriel", status=2)
    assert "--purje is not an option" in card.install("--purje", status=2)
    assert "--admin needs a value" in card.install("--admin", status=2)
    assert "holds no system" in card.install("--root", card.source, status=2)
    assert card.releases() == before
