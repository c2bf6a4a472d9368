import os
from pathlib import Path

import pytest

from edge_vein import Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.synthesis.people import captures, write_set

NO_DATA = "needs the real images: set EDGE_VEIN_DATA"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless the real images are absent."""
    report = yield
    if os.environ.get("CI") and report.skipped and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    if os.environ.get("CI") and report.skipped:
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def cheap_passphrases():
    """For backups that this process writes. A daemon's, and those in formats/, have the real cost."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edge_vein.storage.archive._COST", 4)
        yield


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("EDGE_VEIN_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(NO_DATA)
    return folder


@pytest.fixture(scope="session")
def fingers():
    """Six frames of each of 20 synthetic fingers that training never saw."""
    return [captures(Sensor(), 7, identity) for identity in range(20)]


@pytest.fixture(scope="session")
def finger_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fingers")
    write_set(folder, Sensor(), identities=20, seed=7)
    return folder


@pytest.fixture(scope="session")
def finger_files(finger_folder):
    return list(Dataset.open(finger_folder).identities.values())


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def recognizer(state, fingers):
    """With ada (finger 0) and bo (finger 1) enrolled."""
    with Recognizer.open(state) as opened:
        opened.enroll("ada", fingers[0][:3])
        opened.enroll("bo", fingers[1][:3])
        yield opened
