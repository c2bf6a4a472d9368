"""What each alarm tells the person who reads it. A new alarm or fault needs one entry here."""

from typing import NamedTuple

from edge_vein.records.record import Kind


class Wording(NamedTuple):
    """`{part}` stands for "finger" or "hand"."""

    what: str
    effect: str  # whether people can still get in
    remedy: str


_AS_USUAL = "People get in as usual."
_EXIT_ONLY = "No {part} opens the door. The exit button works."

EVENTS = {
    Kind.DURESS: Wording(
        "A duress {part} was used",
        "Nothing at the door showed it, and people get in as usual.",
        "Someone may be under threat. Follow your emergency plan, and do not confront anyone.",
    ),
    Kind.FORCED: Wording(
        "The door was forced",
        "It opened without being unlocked. People get in as usual.",
        "Check the door, its lock and who is inside.",
    ),
    Kind.HELD_OPEN: Wording(
        "The door was held open", "Anyone can walk in until it closes.", "Close the door."
    ),
    Kind.SUSPECTED_FAKE: Wording(
        "A suspected fake was shown to the sensor",
        "It was refused. People get in as usual.",
        "Check who was at the door.",
    ),
    Kind.REFUSALS: Wording(
        "Five tries in a row were refused",
        "The reader paused for 30 s. After that, people get in as usual.",
        "Check who was at the door. If they belong here, enrol them again.",
    ),
    Kind.SITE_DATABASE: Wording(
        "The site's database was put back or altered",
        "No one got in through that. The doors mend it from their own copies.",
        "If no one restored the database, find out who can write to it. See that every door is up to date.",
    ),
}

FAULTS = {
    "site": Wording(
        "The door is cut off from its site",
        "It misses other doors' suspensions. Those it knows get in, or only administrators if it is set so.",
        "Check the network and the site's database. The terminal tries again by itself.",
    ),
    "camera": Wording(
        "The camera gives no picture",
        "No {part} opens the door. The exit button and remote unlocking work.",
        "Check the camera's cable. The terminal tries again by itself.",
    ),
    "panel": Wording(
        "The lock's controller does not answer",
        "The terminal cannot unlock the door for anyone.",
        "Use the key, and check the cable to the lock's controller. The terminal tries again by itself.",
    ),
    "access panel": Wording(
        "The building's access panel does not answer",
        "Anyone whom only that panel lets in is kept out.",
        "Check the wiring to the access panel, and that it has power.",
    ),
    "store": Wording(
        "The list of people cannot be read",
        _EXIT_ONLY,
        "Check the device's disk. If the list is lost or damaged, restore the latest backup.",
    ),
    "saving": Wording(
        "A change could not be saved",
        "Whoever was to be kept out is kept out, but a restart would undo that.",
        "Make room on the device's disk. The terminal then saves it by itself.",
    ),
    "records": Wording(
        "Records are not being written",
        "People get in as usual, but a restart would lose the latest records.",
        "Make room on the device's disk.",
    ),
    "alarms": Wording(
        "Alarms are not being saved",
        "People get in as usual, but a restart would lose the latest alarms.",
        "Make room on the device's disk.",
    ),
    "clock": Wording(
        "The device's clock is wrong",
        "Anyone with hours or a last day is kept out. Others get in as usual.",
        "Connect the device to a time server, or set its clock.",
    ),
    "window": Wording(
        "The sensor's window is dirty",
        "People get in, but some may be refused.",
        "Wipe the window with a soft, dry cloth.",
    ),
    "card reader": Wording(
        "Cards and PINs cannot be read",
        "The door asks for one, so only the exit button and remote unlocking work.",
        "Flash the lock's controller with this release's firmware.",
    ),
    "backup": Wording(
        "The scheduled backup failed",
        "People get in as usual. The earlier backups are kept.",
        "Check that the backups' folder is there and has room. The terminal tries again every five minutes.",
    ),
    "mqtt": Wording(
        "The link to the MQTT broker is down",
        "People get in as usual. Alarms wait until the link is back.",
        "Check the broker, the network and the [mqtt] settings.",
    ),
    "mqtt id": Wording(
        "Two terminals share one MQTT id",
        "People get in as usual. Neither door can be unlocked over MQTT, and their news is mixed up.",
        "Give each terminal its own id in [mqtt].",
    ),
    "notifications": Wording(
        "Alarms cannot be sent",
        "People get in as usual. Alarms wait until they can be sent.",
        "Check the network and the addresses in the [notifications] file.",
    ),
    "console": Wording("The console cannot start", _AS_USUAL, "Free its port, or choose another."),
    "metrics": Wording("The metrics cannot be served", _AS_USUAL, "Free their port, or choose another."),
    "command line": Wording(
        "Commands cannot reach the terminal", _AS_USUAL, "Check that the device's disk can be written."
    ),
}


def wording(subject: str, part: str) -> Wording:
    """`subject` is a kind of event, or the name of what is at fault."""
    known: dict[str, Wording] = {**{str(kind): words for kind, words in EVENTS.items()}, **FAULTS}
    words = known.get(subject) or Wording(f"Fault: {subject}", "", "See the cause, and the device's log.")
    return Wording(*(text.replace("{part}", part) for text in words))
