"""The edge-vein command's arguments. For a quick start, only the chosen command is imported."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from edge_vein.cli.shell import ShowVersion, at_least, path, run_command

# Spelt out, since the modules that define them load the recogniser. A test keeps the two alike.
MODALITIES, FRAMINGS = ("finger", "palm", "dorsal"), ("frame", "roi")
BACKENDS, PEOPLE = ("auto", "tensorrt", "onnxruntime"), ("all", "tuning", "held-out")


def main(argv: list[str] | None = None) -> int:
    if argv is None:  # the process is ours. Its libraries and documents are many objects, and no garbage.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    return run_command(_parser(), argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "edge-vein",
        description="A vein-recognition door terminal.",
        epilog="Exit status: 0 done or accepted, 1 not accepted, 2 error.",
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the release")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    state, as_json, model, details, force, backup = (
        argparse.ArgumentParser(add_help=False) for _ in range(6)
    )
    state.add_argument("--state", metavar="DIR", type=path, required=True, help="the state folder")
    state.add_argument("--key-file", metavar="FILE", type=path, help="default: store.key in the state folder")
    as_json.add_argument("--json", action="store_true", help="print JSON")
    model.add_argument("--model", metavar="BUNDLE", type=path, help="default: the shipped bundle")
    details.add_argument("--role", help="member, administrator or visitor")
    details.add_argument("--card", help="facility:number, or one integer")
    details.add_argument("--schedule", help="as in 'Mon-Fri 08:00-18:00; Sat 22:00-06:00', or '' for always")
    details.add_argument(
        "--expires", metavar="DATE", help="the last day, or '2031-12-31 17:00'; '' for never"
    )
    details.add_argument("--starts", metavar="DATE", help="the first day, or '2031-12-01 09:00'")
    details.add_argument("--groups", metavar="A,B", help="or '' for none, which sets no limit")
    details.add_argument("--without-veins", metavar="yes|no", help="they enter by card and PIN")
    pin = details.add_mutually_exclusive_group()
    pin.add_argument("--pin-file", metavar="FILE", type=path, help="holds their PIN: 4 to 12 digits")
    pin.add_argument("--no-pin", action="store_true", help="take their PIN away")
    details.add_argument("--consent-on", metavar="DATE", help="when they agreed to the use of their veins")
    details.add_argument("--consent-to", metavar="NAME", help="to whom they gave that consent")
    details.add_argument("--suspended", metavar="yes|no")
    details.add_argument("--external-id", metavar="TEXT", help="as in a staff list; it lets two share a name")
    force.add_argument("--force", action="store_true", help="even if no administrator is left")
    backup.add_argument("file", metavar="FILE", type=path)
    backup.add_argument("--passphrase-file", metavar="FILE", type=path, required=True)

    def command(
        name: str, action: str, purpose: str, *shared: argparse.ArgumentParser, among: Any = commands
    ) -> Callable[..., argparse.Action]:
        subparser = among.add_parser(name, help=purpose, description=purpose, parents=shared)
        subparser.set_defaults(command=lambda given: resolve_name(f"edge_vein.cli.{action}")(given))
        return subparser.add_argument

    add = command("demo", "demo:demo", "show an enrolment, an entry and a refusal")
    add("--modality", choices=MODALITIES, default="finger")

    command("demo-site", "demo_site:demo", "show three doors that share a throw-away PostgreSQL")

    add = command("run", "run:run", "run the door terminal")
    add("--config", metavar="FILE", type=path, required=True)

    add = command("doctor", "doctor:doctor", "check the computer, model, store, pins, camera and light")
    add("--config", metavar="FILE", type=path, required=True)
    add("--button", action="store_true", help="also wait for a press of the enrolment button")
    add("--inputs", action="store_true", help="also see each button and the door contact close and release")
    add("--coin", action="store_true", help="also measure a coin, to see that frames are not stretched")
    add("--save", metavar="DIR", type=path, help="save a picture of every stage; they are biometric data")
    add(
        "--report",
        metavar="FILE",
        type=path,
        help="write the results for a maintainer, with no picture or name",
    )

    add = command("tune", "tune:tune", "show the sensor's picture and figures, and what to turn")
    add("--config", metavar="FILE", type=path, required=True)
    add("--seconds", metavar="N", type=at_least(1), default=840, help="how long to go on (default: 840)")

    add = command("collect", "collect:collect", "save a labelled set from the sensor; it is biometric data")
    add("folder", metavar="DIR", type=path)
    add("--config", metavar="FILE", type=path, required=True)
    add(
        "--people", metavar="N", type=at_least(1), default=10, help="how many volunteers in all (default: 10)"
    )
    add("--fingers", metavar="A,B", help="default: the index and middle finger of each hand, or both hands")
    add("--placements", metavar="N", type=at_least(2), help="of each, in each session (default: 6)")
    add("--session", metavar="N", type=at_least(1), default=1, help="2 asks the same volunteers again")
    add("--person", metavar="N", type=at_least(1), help="ask this volunteer alone")

    add = command("bench", "bench:bench", "time each stage on this device, with synthetic veins", model)
    add("--identities", metavar="N", type=at_least(1), default=100)
    add("--sensor", metavar="FILE", type=path)
    add("--backend", choices=BACKENDS, default="auto")

    add = command("enroll", "fingers:enroll", "enrol one finger or hand", state, model)
    add("name", metavar="NAME")
    add("images", metavar="IMAGE", type=path, nargs="*", help="none: use the running daemon's sensor")
    add(
        "--sensor",
        metavar="FILE",
        type=path,
        help="a sensor.toml (default: whole frames of a horizontal finger)",
    )
    add("--admin", action="store_true", help="this person may authorise enrolments at the door")
    add("--finger", metavar="LABEL", default="", help="a further finger or hand, as in 'left index'")
    add("--duress", action="store_true", help="it opens the door and raises a silent alarm")

    add = command("identify", "fingers:identify", "find whose image this is", state, as_json)
    add("image", metavar="IMAGE", type=path)

    add = command("verify", "fingers:identify", "check an image against one identity", state, as_json)
    add("name", metavar="NAME")
    add("image", metavar="IMAGE", type=path)

    command("users", "people:users", "list every enrolled finger or hand", state, as_json)

    add = command("people", "people:listing", "list people and their details", state, as_json)
    add("--csv", action="store_true", help="print the CSV that `import` reads")

    add = command("add", "people:add", "add a person, to be enrolled later", state, details)
    add("name", metavar="NAME")

    add = command("set", "people:change", "change a person's details", state, details, force)
    add("person", metavar="NAME")
    add("--name", help="a new name")

    add = command("import", "people:import_list", "add or change people from a .csv or .xlsx file", state)
    add("file", metavar="FILE", type=path)
    add("--preview", action="store_true", help="only show what would change")
    add("--yes", action="store_true", help="even if that widens someone's access, or ends an administrator's")
    add("--suspend-missing", action="store_true", help="suspend those who are not in the file")

    add = command("why", "people:why", "say whether a person may enter now, and why", state, as_json)
    add("name", metavar="NAME")

    add = command("export", "people:export", "print everything that is held about a person, as JSON", state)
    add("name", metavar="NAME")

    add = command("group", "rules:group", "make, change or remove a group", state)
    add("group", metavar="NAME")
    add("--schedule", help="as in 'Mon-Fri 08:00-18:00', or '' for always")
    add("--doors", metavar="A,B", help="or '' for every door")
    add("--name", help="a new name")
    add("--remove", action="store_true")

    command("groups", "rules:groups", "list the groups", state, as_json)

    add = command("holiday", "rules:holiday", "make a day a holiday, on which schedules admit no one", state)
    add("day", metavar="DATE")
    add("--name", default="", help="as in 'Works outing'")
    add("--remove", action="store_true")

    add = command("holidays", "rules:holidays", "list the holidays, or add a country's", state, as_json)
    add("--country", metavar="CODE", help="add its public holidays, as in DE")
    add("--region", metavar="CODE", default="", help="as in BY")
    add("--year", type=int, help="default: this one")

    add = command("open-hours", "rules:open_hours", "show or set when the door stays unlocked", state)
    add("schedule", metavar="SCHEDULE", nargs="?", help="or '' for never")
    add("--unattended", action="store_true", help="even before anyone has come in that day")
    add("--door", metavar="NAME", default="", help="another door of the site")

    add = command(
        "token", "rules:token", "print a new API token for an administrator, or revoke theirs", state
    )
    add("name", metavar="NAME")
    add("--label", help="what it is for; with --revoke, the label or id of the only one to revoke")
    add("--read-only", action="store_true")
    add("--revoke", action="store_true")

    command("tokens", "rules:tokens", "list the API tokens", state, as_json)

    add = command("password", "people:password", "set an administrator's console password", state)
    add("name", metavar="NAME", help="a new name becomes an administrator")
    add("--password-file", metavar="FILE", type=path, help="default: ask for it")

    add = command(
        "remove", "people:remove", "erase a person for good, or remove one hand or finger", state, force
    )
    add("name", metavar="NAME")

    command("status", "upkeep:status", "show the door's state and faults", state, as_json)

    add = command("door", "door:door", "open the door once, lock it down, or acknowledge its alarms", state)
    add("action", choices=("unlock", "lockdown", "normal", "acknowledge"))

    add = command("records", "upkeep:records", "print the records as CSV, newest first", state)
    add("--person", metavar="NAME", default="")
    add("--kind", metavar="EVENT", default="", help="as in granted, denied or 'door forced'")
    add("--since", metavar="DATE", default="")
    add("--until", metavar="DATE", default="")
    add("--after", metavar="HH:MM", default="", help="on each day, from this time")
    add("--before", metavar="HH:MM", default="", help="on each day, up to and including this minute")
    add("--about", metavar="TEXT", default="", help="part of the name of the person, or of who acted")
    add("--by", metavar="TEXT", default="", help="part of the name of who acted")
    add("--count", action="store_true", help="print only how many there are")

    command("backup", "upkeep:backup", "write everyone and the records to an encrypted file", state, backup)

    add = command("restore", "upkeep:restore", "fill a state folder from a backup", state, backup)
    add("--replace", action="store_true", help="even if that loses someone, or lets someone back in")
    add("--preview", action="store_true", help="only show what would change")

    command(
        "accept-clock",
        "upkeep:accept_clock",
        "trust the clock, though the store has seen a later date",
        state,
    )

    command("relearn", "upkeep:relearn", "learn what living skin looks like to a new camera", state)

    add = command("model", "upkeep:model", "try another model on the stored frames, and change to it", state)
    add("bundle", metavar="BUNDLE", type=path, nargs="?")
    add("--shipped", action="store_true", help="the bundle that came with this release")
    add("--undo", action="store_true", help="the model before the last change")
    add("--preview", action="store_true", help="only try it on the stored frames")
    add("--force", action="store_true", help="even if it does badly on them, or is too little calibrated")

    doors = commands.add_parser("site", help="share people between several doors").add_subparsers(
        metavar="COMMAND", required=True
    )
    add = command("create", "site:create", "make this the first door of a site", state, among=doors)
    add("door", metavar="DOOR")
    add("--database", metavar="URL", required=True, help="an empty one, as postgresql://USER@HOST/NAME")
    add("--again", action="store_true", help="for a door whose site has lost its database")
    add = command("invite", "site:invite", "write the file with which one door joins", state, among=doors)
    add("door", metavar="DOOR")
    add("--out", metavar="FILE", type=path, required=True)
    add("--hours", type=float, default=24, help="how long it can be used (default: 24)")
    add = command("join", "site:join", "join the site that made an invitation", state, among=doors)
    add("file", metavar="FILE", type=path)
    command("doors", "site:doors", "show each door, and how far behind it is", state, as_json, among=doors)
    add = command("revoke", "site:revoke", "cut a door off, and change the site's key", state, among=doors)
    add("door", metavar="DOOR")
    command("repair", "site:repair", "write a damaged database anew from this door", state, among=doors)

    add = command("evaluate", "sets:evaluate", "measure error rates on labelled images", model, as_json)
    add("folder", metavar="DIR", type=path, help="<identity>/<image>, and sensor.toml")
    add("--people", choices=PEOPLE, default="all", help="tuning is every second person")
    add(
        "--report",
        metavar="FILE",
        type=path,
        help="also write an HTML report, which shows images from the set",
    )

    add = command("synthesize", "sets:synthesize", "write a set of synthetic veins")
    add("folder", metavar="DIR", type=path)
    add("--identities", metavar="N", type=at_least(1), required=True)
    add("--modality", choices=MODALITIES, default="finger")
    add("--framing", choices=FRAMINGS, help="default: roi for palms, frame otherwise")
    add("--seed", type=at_least(0), default=0)
    return parser


if __name__ == "__main__":
    sys.exit(main())
