"""An access panel's view of the simulated board's two data lines."""

from vein_bridge.cards import Card


def frames(board):
    """As a panel splits them: by 25 ms of silence."""
    found = []
    for pulse in board.wiegand_pulses():
        if not found or pulse.ms - found[-1][-1].ms > 25:
            found.append([])
        found[-1].append(pulse)
    return found


def cards(board):
    """What a panel would read. It shares no code with the encoder."""
    found = []
    for frame in frames(board):
        bits = "".join(str(pulse.bit) for pulse in frame)
        half = len(bits) // 2
        assert (bits[:half].count("1") % 2, bits[half:].count("1") % 2) == (0, 1)
        found.append((Card(int(bits[1:-17], 2), int(bits[-17:-1], 2)), len(bits)))
    return found
