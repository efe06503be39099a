"""The time zone and the country of a position, without using the network."""

from functools import cache
from importlib.resources import files

from fieldsearch.base.times import Position

# Each of these zones reaches beyond the one country that it is listed under, or is disputed.
_ACROSS_A_BORDER = ("Asia/Bangkok", "Europe/Belgrade", "Europe/Simferopol")


def zone_name(position: Position) -> str | None:
    """Return the name of a position's time zone, such as Europe/Oslo, or None if it has none."""
    import tzfpy  # Its map takes 35 MB, which most commands never need.

    latitude, longitude = position
    return tzfpy.get_tz(longitude, latitude) or None


def country_code(position: Position) -> str | None:
    """Return a position's ISO 3166 country code, such as NO, or None at sea or if in doubt."""
    zone = zone_name(position)
    if zone is None or zone in _ACROSS_A_BORDER:
        return None
    return _country_by_zone().get(zone)


@cache
def _country_by_zone() -> dict[str, str]:
    countries = {}
    for line in (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            country, _coordinates, zone, *_ = line.split("\t")
            countries[zone] = country
    return countries
