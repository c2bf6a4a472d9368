"""Adds and removes holidays, typed or from a country's calendar."""

from collections.abc import Mapping
from datetime import date

from edge_vein.directory import names
from edge_vein.directory.controller import Actor
from edge_vein.directory.documents import Holiday
from edge_vein.errors import NotFound, VeinError
from edge_vein.records.record import Kind


def add(actor: Actor, days: Mapping[date, str]) -> list[Holiday]:
    """Takes each day's name, which may be empty. Returns those that are new."""
    with actor.changing() as change:
        new = [
            change.put(Holiday(day=day, name=name and names.checked(name)))
            for day, name in sorted(days.items())
            if not change.before.is_holiday(day)
        ]
        change.events += [(Kind.HOLIDAY, None, f"{holiday.day}: added") for holiday in new]
    return new


def remove(actor: Actor, day: date) -> None:
    with actor.changing() as change:
        if not (found := change.before.having(Holiday, "holiday", str(day))):
            raise NotFound(f"{day} is not a holiday.")
        for holiday in found:  # two doors may each have added it
            change.remove(holiday)
        change.events.append((Kind.HOLIDAY, None, f"{day}: removed"))


def public_holidays(country: str, region: str, year: int) -> dict[date, str]:
    import holidays

    known, code = holidays.list_supported_countries(), country.strip().upper()
    if code not in known:
        raise VeinError(
            f"No holidays are known for {country[:40]!r}. Give a two-letter code, such as DE or US."
        )
    in_full = holidays.country_holidays(code).subdivisions_aliases  # as in Bayern for BY
    regions = {name.casefold(): name for name in (*known[code], *in_full)}
    if (wanted := region.strip().casefold()) and wanted not in regions:
        raise VeinError(f"{code} has no region {region[:40]!r}. It has: {', '.join(known[code]) or 'none'}.")
    if not 1970 <= year <= 2100 or not (days := holidays.country_holidays(code, regions.get(wanted), year)):
        raise VeinError(f"No holidays are known for {code} in {year}.")
    return {day: name[: names.MAX_NAME_LENGTH] for day, name in days.items()}
