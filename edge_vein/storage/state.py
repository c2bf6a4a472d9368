"""The state folder: made on first use, and bound to one sensor and one bundle."""

from os import PathLike
from pathlib import Path

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import StoreError
from edge_vein.inference.bundle import Bundle
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.files import locked
from edge_vein.storage.store import Store

STORE_FILE = "store.sqlite"
KEY_FILE = "store.key"


def open_store(
    folder: Path, sensor: Sensor | None, model: str | PathLike[str] | None, key_file: Path | None
) -> Store:
    path, key_file = folder / STORE_FILE, key_file or folder / KEY_FILE
    bundle = None if model is None else Bundle.load(model)
    try:
        if not path.exists():
            _create(path, key_file, sensor or Sensor(), bundle or Bundle.load())
        store = Store(path, Cipher(key_file))
    except OSError as error:
        raise StoreError(f"Cannot use the state folder {folder}: {error}.") from None
    if sensor and sensor != store.sensor:
        conflict = f"a sensor with {store.sensor}, not {sensor}"
    elif bundle and bundle.manifest != store.bundle.manifest:
        conflict = f"another bundle than {model}"
    else:
        return store
    store.close()
    raise StoreError(f"{folder} was made for {conflict}. Leave that setting out, or use a new state folder.")


def _create(path: Path, key_file: Path, sensor: Sensor, bundle: Bundle) -> None:
    bundle.check_reads(sensor)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with locked(path.parent):
        if not path.exists():  # another process may have got here first
            if not key_file.exists():
                Cipher.create_key(key_file)
            Store.create(path, Cipher(key_file), sensor, bundle)
