import pytest

from operating import office_at


@pytest.fixture
def office(recognizer, state):
    with office_at(state) as operations:
        yield operations
