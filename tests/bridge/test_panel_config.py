import re
import sys
from contextlib import closing
from pathlib import Path

import pytest

from edge_vein.errors import VeinError
from edge_vein.settings import Settings
from edge_vein.terminal.panels import PanelConfig, open_panel
from vein_bridge import gpio_lines
from vein_bridge.panel import PanelFault

SERIAL = 'kind = "serial"\nport = "tty"\n'
GPIO = 'kind = "gpio"\nrelay_trigger = "GPIO17"\n'


class Section(Settings):
    panel: PanelConfig


def load(folder, text):
    (folder / "door.toml").write_text("[panel]\n" + text)
    return Section.load(folder / "door.toml").panel


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('kind = "usb"', "'virtual', 'serial' or 'gpio'"),
        ('kind = "serial"', "port is missing"),
        (SERIAL + "trigger_ms = 5", "trigger_ms is not a known key"),
        (GPIO + "trigger_ms = 3000", "trigger_ms is 3000.*500"),
        (GPIO + "button = 17", "button is 17"),
        (GPIO + 'red = ""', "red is ''"),
        (GPIO + 'buzzer = "GPIO17"', "relay_trigger and buzzer both name"),
    ],
)
def test_wrong_key_is_named(tmp_path, text, complaint):
    with pytest.raises(VeinError, match=complaint):
        load(tmp_path, text)


@pytest.mark.parametrize(("text", "named"), [(SERIAL, "tty"), (GPIO, "GPIO17")])
def test_missing_hardware_is_a_fault_never_a_simulation(tmp_path, monkeypatch, text, named):
    monkeypatch.setattr(gpio_lines, "DEVICES", tmp_path)
    with closing(open_panel(load(tmp_path, text), tmp_path)) as panel, pytest.raises(PanelFault, match=named):
        panel.poll()


@pytest.mark.parametrize(
    ("text", "library", "extra"), [(SERIAL, "serial", "serial"), (GPIO, "gpiod", "gpio")]
)
def test_missing_library_names_the_extra(tmp_path, monkeypatch, text, library, extra):
    for module in [name for name in sys.modules if name.startswith(f"vein_bridge.{extra}_")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(VeinError, match=re.escape(f"edge-vein[{extra}]")):
        open_panel(load(tmp_path, text), tmp_path)


def test_examples_in_the_docs_load(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "panel.md").read_text("utf-8")
    examples = re.findall(r"```toml\n\[panel\]\n(.*?)```", page, re.DOTALL)
    assert [load(tmp_path, text).kind for text in examples] == ["serial", "gpio"]
