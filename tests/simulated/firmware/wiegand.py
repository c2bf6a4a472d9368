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


SILENCE = [(0, 63)]  # 40 ms


def pulses(bits, width=2, gap=14):
    """As a reader sends them: by default 40 us wide, and 2 ms apart."""
    return [step for bit in bits for step in ((1 + int(bit), width), (0, gap))] + SILENCE


def card_bits(card, length):
    return "".join(f"{byte:08b}" for byte in card.encode(length))[:length]


def keys(typed, length=4):
    codes = ["0123456789*#".index(key) for key in typed]
    return [step for code in codes for step in pulses(f"{code ^ 15:04b}{code:04b}"[-length:])]
