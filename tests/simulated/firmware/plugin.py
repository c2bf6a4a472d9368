"""Fixtures for the firmware tests."""

import pytest

from simulated.firmware.board import Board, build


@pytest.fixture(scope="session")
def board_command(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def board(board_command, tmp_path):
    running = Board(board_command, tmp_path / "tty")
    yield running
    running.close()
