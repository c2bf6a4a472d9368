"""The console's menu. A phone shows the first three, and the rest under More."""

from typing import NamedTuple


class Entry(NamedTuple):
    endpoint: str
    text: str
    purpose: str = ""  # shown under More


MENU = [
    Entry("door.status", "Status"),
    Entry("people.listing", "People"),
    Entry("records.listing", "Records"),
    Entry("rules.page", "Rules", "Groups, holidays and open hours."),
    Entry("site.doors", "Doors", "See every door of the site, and add or revoke one."),
    Entry("upkeep.backup", "Backup", "Download a backup, or restore one."),
    Entry("tuning.page", "Tuning", "Aim, focus and light the camera."),
]
