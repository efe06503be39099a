"""Positions in UTM: an easting and a northing in metres, within a zone."""

import re

import utm

from fieldsearch.base.tables import Record
from fieldsearch.base.times import Position
from fieldsearch.exchange.labels import cells

_ZONE = re.compile(r"(?:(?:utm|zone) ?)*(?P<number>\d\d?)(?:[.,]0+)? ?(?P<side>[a-z]*)")
# WGS 84 north and south, ETRS89 and NAD83, which differ by a metre or two.
_EPSG_CODE = re.compile(r"(?:epsg:? ?)?(?P<system>326|327|258|269)(?P<number>\d\d)")
_SOUTHERN_SYSTEM = "327"
_LAST_ZONE = 60
_NORTH = ("n", "north", "northern")
_SOUTH = ("s", "south", "southern")
# The latitude bands, each of 8 degrees, from 80° S.
_BANDS = "cdefghjklmnpqrstuvwx"
_BAND_DEGREES = 8
_FIRST_BAND_LATITUDE = -80
# The S of "33S" may be for south, or for the band from 32° to 40° N, which has these northings.
_BAND_S_NORTHINGS = (3_530_000, 4_440_000)
# South of the equator, those northings lie from 50° to 58° S, where only these zones have land.
_ZONES_WITH_FAR_SOUTHERN_LAND = (18, 19, 20, 21, 24, 25, 26, 31, 43, 57, 58, 59)
_DECIMALS = 6
_LONGEST_SHOWN = 80
_METRES = re.compile(
    r"(?P<whole>\d{1,3}(?P<group>[,. ])\d{3}(?:(?P=group)\d{3})?|\d+)"
    r"(?:[.,](?P<fraction>\d+))? ?(?:m ?)?[en]?"
)
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e\+?\d\d?")
_ZONE_REMEDY = "Write it with its hemisphere, such as 33 north, or with its band, such as 33U."


def position(record: Record) -> Position | None:
    """Read the columns easting, northing, utm zone and hemisphere, on the WGS 84 ellipsoid.

    Returns:
        The latitude and the longitude, or None if the row has neither coordinate.

    Raises:
        InputError: A cell is missing or impossible, or the zone could be in either hemisphere.
    """
    given = [name for name in ("easting", "northing") if record.optional(name)]
    if not given:
        return None
    if len(given) == 1:
        raise record.error(f"there is only the {given[0]}", "Give both coordinates, or neither.")
    easting = _metres(record, "easting")
    northing = _metres(record, "northing")
    number, side = _zone(record)
    band = _band(record, number, side, northing)
    northern = _BANDS.index(band) >= _BANDS.index("n") if band else side in _NORTH
    try:
        latitude, longitude = utm.to_latlon(easting, northing, number, northern=northern)
    except utm.OutOfRangeError:
        raise record.error(
            f"{easting:.0f}, {northing:.0f} is no UTM easting and northing",
            "Give them in metres. Are the two columns swapped, or in another grid?",
        ) from None
    if band and not _is_near_band(latitude, band):
        raise record.error(
            f"the northing {northing:.0f} is not in the band {band.upper()}",
            "Check the zone, and whether the easting and the northing are swapped.",
        )
    return round(float(latitude), _DECIMALS), round(float(longitude), _DECIMALS)


def _metres(record: Record, column: str) -> float:
    text = cells.tidy(record.text(column)).lower().lstrip("'").replace("'", " ")
    if _SCIENTIFIC.fullmatch(text):  # As R writes a round number.
        return float(text.replace(",", "."))
    match = _METRES.fullmatch(text)
    if not match:
        written = record.text(column)[:_LONGEST_SHOWN]
        raise record.error(f"the {column} is “{written}”", "Write it in metres, such as 389000.")
    whole = re.sub(r"\D", "", match["whole"])
    return float(f"{whole}.{match['fraction'] or 0}")


def _zone(record: Record) -> tuple[int, str]:
    """Return the zone's number, and the letter or word that follows it."""
    written = record.required("utm zone")
    text = cells.tidy(written).lower()
    code = _EPSG_CODE.fullmatch(text)
    zone = code or _ZONE.fullmatch(text)
    if not zone or not 1 <= int(zone["number"]) <= _LAST_ZONE:
        raise record.error(f"the UTM zone is “{written[:_LONGEST_SHOWN]}”", _ZONE_REMEDY)
    if code:
        return int(code["number"]), "south" if code["system"] == _SOUTHERN_SYSTEM else "north"
    hemisphere = (record.optional("hemisphere") or "").lower()
    if hemisphere in _NORTH + _SOUTH:
        return int(zone["number"]), "north" if hemisphere in _NORTH else "south"
    return int(zone["number"]), zone["side"] or (record.optional("band") or "").lower()


def _band(record: Record, number: int, side: str, northing: float) -> str | None:
    """Return the latitude band that `side` names, or None if it names a hemisphere."""
    written = record.text("utm zone")[:_LONGEST_SHOWN]
    lowest, highest = _BAND_S_NORTHINGS
    if side == "s" and lowest <= northing <= highest:
        if number in _ZONES_WITH_FAR_SOUTHERN_LAND:
            raise record.error(
                f"the S of the UTM zone “{written}” may mean south, or a band in the north",
                f"Write {number} south or {number} north.",
            )
        return side
    if side in _NORTH + _SOUTH:
        return None
    if len(side) != 1 or side not in _BANDS:
        raise record.error(f"the UTM zone “{written}” names no hemisphere", _ZONE_REMEDY)
    return side


def _is_near_band(latitude: float, band: str) -> bool:
    """A study that straddles two bands often gives one of them for all its stations."""
    middle = _FIRST_BAND_LATITUDE + (_BANDS.index(band) + 0.5) * _BAND_DEGREES
    return abs(latitude - middle) <= 1.5 * _BAND_DEGREES
