"""Times that both real panels keep."""

# With no poll for this long the daemon counts as stopped: the microcontroller goes safe, and buttons
# pressed meanwhile are dropped. A healthy loop can take 1.5 s, with a slow camera read or an enrolment.
LAPSE_SECONDS = 2.5
RETRY_SECONDS = 1.0  # between attempts to open a missing device
