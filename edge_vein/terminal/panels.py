"""The [panel] section, and the panel that it names."""

from pathlib import Path
from typing import Literal

from edge_vein.settings import Settings
from vein_bridge.panel import Panel
from vein_bridge.virtual import VirtualPanel


class PanelConfig(Settings):
    kind: Literal["virtual"]
    inputs: Path
    outputs: Path


def open_panel(config: PanelConfig, home: Path) -> Panel:
    return VirtualPanel(home / config.inputs, home / config.outputs)
