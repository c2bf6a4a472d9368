"""Waiting on a device, with a deadline only so that a failure ends."""

import time


def until(condition, seconds=20, meanwhile=lambda: None):
    deadline = time.perf_counter() + seconds  # skip_time moves time.monotonic
    while not (result := condition()):
        assert time.perf_counter() < deadline, "waited in vain"
        meanwhile()
        time.sleep(0.005)
    return result
