"""The light and sound of every Signal. Both real panels play this one table."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import zip_longest

from vein_bridge.panel import Signal

STEP_SECONDS = 0.1
MOST_STEPS = 20
RED, GREEN, BLUE, BUZZER = 1, 2, 4, 8  # the bits of one step
_COLOURS = {
    ".": 0,
    "R": RED,
    "G": GREEN,
    "B": BLUE,
    "Y": RED | GREEN,
    "M": RED | BLUE,
    "C": GREEN | BLUE,
    "W": RED | GREEN | BLUE,
}


class Role(Enum):
    STATE = auto()  # lasts
    PROMPT = auto()  # lasts until an outcome
    ADVICE = auto()  # passes, and what lasted comes back
    OUTCOME = auto()  # passes, and ends a prompt


@dataclass(frozen=True)
class Pattern:
    """One character a step: a colour's initial for the light, `#` for the buzzer, `.` for off."""

    role: Role
    light: str
    sound: str

    def steps(self, *, audible: bool) -> bytes:
        pairs = zip_longest(self.light, self.sound if audible else "", fillvalue=".")
        return bytes(_COLOURS[colour] | (BUZZER if beep == "#" else 0) for colour, beep in pairs)


PATTERNS = {
    Signal.READY: Pattern(Role.STATE, "B", ""),
    Signal.PAUSED: Pattern(Role.STATE, "RRRRRRRRRR..........", "##########"),
    Signal.FAULT: Pattern(Role.STATE, "RRRRRBBBBB", "###.#.###"),
    Signal.SHOW_VEIN: Pattern(Role.PROMPT, "WWWWWBBBBB", "##"),
    Signal.ENTER_PIN: Pattern(Role.PROMPT, "W.W.W.....", "#..##"),
    Signal.SHOW_ADMIN: Pattern(Role.PROMPT, "YYYYY.....", "#...#"),
    Signal.PLACE: Pattern(Role.PROMPT, "CCCCC.....", "#"),
    Signal.CHOOSE_REMOVAL: Pattern(Role.PROMPT, "MMMMM.....", "###.#"),
    Signal.TRY_AGAIN: Pattern(Role.ADVICE, "Y.Y.Y.", "#.#"),
    Signal.GRANTED: Pattern(Role.OUTCOME, "GGGGGGGGGGGGGGGGGGGG", "###"),
    Signal.DENIED: Pattern(Role.OUTCOME, "RR.RR.RR..", "#.#.#"),
    Signal.ENROLLED: Pattern(Role.OUTCOME, "GG.GG.GGGGGGGGGG", "#.#.#####"),
    Signal.ALREADY_ENROLLED: Pattern(Role.OUTCOME, "GGYYGGYYGGYY", "##..##"),
    Signal.ENROLMENT_FAILED: Pattern(Role.OUTCOME, "RRCCRRCCRRCC", "###.###.###"),
    Signal.REMOVED: Pattern(Role.OUTCOME, "MMMMMMGGGGGGGGGG", "#####.#.#"),
    Signal.REMOVAL_FAILED: Pattern(Role.OUTCOME, "RRMMRRMMRRMM", "#####.#####"),
    Signal.CANCELLED: Pattern(Role.OUTCOME, "WWWWWW..", "#.###"),
    Signal.TIMED_OUT: Pattern(Role.OUTCOME, "WW..WW..WW..", "#.#.#.#.#"),
}


@dataclass(frozen=True)
class Show:
    """What a panel plays: `once`, then `loop` for ever. It starts over only when `number` changes."""

    number: int = 0
    once: bytes = b""
    lasting: Signal = Signal.READY

    @property
    def loop(self) -> bytes:
        return PATTERNS[self.lasting].steps(audible=False)

    def then(self, signal: Signal) -> "Show":
        if signal is Signal.READY:  # it may follow an outcome at once, and must not cut it short
            return replace(self, lasting=signal)
        pattern, lasting = PATTERNS[signal], self.lasting
        if pattern.role in (Role.STATE, Role.PROMPT):
            lasting = signal
        elif pattern.role is Role.OUTCOME and PATTERNS[lasting].role is Role.PROMPT:
            lasting = Signal.READY
        return Show((self.number + 1) % 256, pattern.steps(audible=True), lasting)

    def without_once(self) -> "Show":
        """For a panel that was away: an old outcome must not be shown as if it were new."""
        return replace(self, once=b"")

    def step(self, index: int) -> int:
        if index < len(self.once):
            return self.once[index]
        return self.loop[(index - len(self.once)) % len(self.loop)]
