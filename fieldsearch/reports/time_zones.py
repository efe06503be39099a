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
    """Return the two letters of a position's country, or None at sea or where that is unsure."""
    zone = zone_name(position)
    return None if zone in _ACROSS_A_BORDER else _country_by_zone().get(zone or "")


@cache
def _country_by_zone() -> dict[str, str]:
    countries = {}
    for line in (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            country, _, zone, *_ = line.split("\t")
            countries[zone] = country
    return countries
