"""Errors whose message is meant for the user: it names the cause and, where there is one, the remedy."""


class VeinError(Exception):
    """Something the user can put right."""


class ImageError(VeinError):
    """A file or array that is not an image."""


class NotFound(VeinError):
    """No person or credential has that name or id."""


class EnrollmentError(VeinError):
    """An enrolment was refused, and nothing was stored."""


class StoreError(VeinError):
    """The state folder cannot be read or written."""


class StoreBusy(StoreError):
    """Another process holds the store's lock."""


class StoreReplaced(StoreError):
    """The open store has another file in its place, or another model in it."""


class WrongSetup(StoreError):
    """The store is sound, but was made for another sensor or bundle than can be used or was asked for."""


class SiteError(StoreError):
    """The site's database cannot be reached or trusted."""


class LastAdministrator(VeinError):
    """The change would leave no one able to manage the door."""


def cause_of(error: Exception) -> str:
    """Without the number and quotes that Python gives an error of the file system."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
