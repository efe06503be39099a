"""A Camtrap DP package: deployments, media and observations."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.download import is_address
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import Record, read_table
from fieldsearch.exchange.json_records import items
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.statements import Statement, Statements, subject_of
from fieldsearch.store.knowledge import Deployment

PACKAGE = "datapackage.json"
# For each table, the columns that it needs and those that it may have.
_COLUMNS = {
    "deployments": (
        "deploymentID latitude longitude",
        "locationName locationID cameraModel coordinateUncertainty deploymentStart deploymentEnd",
    ),
    "media": ("mediaID deploymentID timestamp filePath", "fileName fileMediatype"),
    "observations": (
        "deploymentID observationType",
        "mediaID eventID eventStart eventEnd scientificName",
    ),
}


def is_package(folder: Path) -> bool:
    return (folder / PACKAGE).is_file() or (folder / "media.csv").is_file()


def read(folder: Path, date_order: str | None) -> Statements:
    tables = _tables(folder)
    written = [row.text("timestamp") for row in tables["media"]]
    written += [
        row.text(name) for row in tables["observations"] for name in ("eventStart", "eventEnd")
    ]
    times = cells.Times(written, date_order)
    deployments = {row.required("deploymentID"): row for row in tables["deployments"]}
    by_id: dict[str, Statement] = {}
    timelines: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
    others = 0
    for row in tables["media"]:
        if not (row.optional("fileMediatype") or "image").lower().startswith("image"):
            others += 1
            continue
        if (deployment := deployments.get(row.required("deploymentID"))) is None:
            raise row.error("its deploymentID is not among the deployments", "Export it again.")
        if row.required("mediaID") in by_id:
            raise row.error("its mediaID stands twice", "Export the package again.")
        by_id[row.text("mediaID")] = said = _statement(row, deployment, times)
        if said.taken_at:
            timelines[row.text("deploymentID")].append(
                (_instant(said.taken_at), row.text("mediaID"))
            )
    for timeline in timelines.values():
        timeline.sort()
    loose = _observe(tables["observations"], by_id, timelines, times)
    notes = [f"Left out {wording.count(others, 'video or sound')}."] * bool(others)
    notes += [f"Observations that fit none of its photos: {loose:,}."] * bool(loose)
    return Statements(
        "Camtrap DP",
        folder,
        list(by_id.values()),
        notes,
        [_period(row, times) for row in deployments.values()],
    )


def _tables(folder: Path) -> dict[str, list[Record]]:
    places: dict[str, object] = {name: f"{name}.csv" for name in _COLUMNS}
    if (folder / PACKAGE).is_file():
        for section, value in items(folder / PACKAGE):
            if section == "resources" and isinstance(value, dict):
                places[str(value.get("name"))] = value.get("path")
    tables = {}
    for name, (required, optional) in _COLUMNS.items():
        place = places[name]
        parts = [str(part) for part in (place if isinstance(place, list) else [place])]
        if any(
            is_address(p) or "\0" in p or ".." in Path(p).parts or Path(p).anchor for p in parts
        ):
            raise InputError(
                f"{folder / PACKAGE} keeps its {name} outside its folder. Put {name}.csv beside "
                "it, and name that file in it."
            )
        columns = (required.split(), optional.split())
        rows = (row for part in parts for row in read_table(folder / part, *columns))
        tables[name] = [_with_plain_ids(row) for row in rows]
    return tables


def _with_plain_ids(row: Record) -> Record:
    """A table that has been through a spreadsheet may say 7.0 where the others say 7."""
    ids = {n: re.sub(r"^(\d+)[.,]0+$", r"\1", v) for n, v in row.cells.items() if n.endswith("ID")}
    return replace(row, cells={**row.cells, **ids})


def _site(deployment: Record) -> str:
    return next(
        filter(None, map(deployment.optional, ("locationName", "locationID", "deploymentID")))
    )


def _period(deployment: Record, times: cells.Times) -> Deployment:
    """One that cannot be read costs only the site's trap-nights."""
    try:
        start, end = (times.read(deployment, f"deployment{each}") for each in ("Start", "End"))
    except InputError:
        start = end = None
    return _site(deployment), start, end


def _statement(row: Record, deployment: Record, times: cells.Times) -> Statement:
    path = row.required("filePath")
    name = (row.optional("fileName") or path.rpartition("/")[2]) if is_address(path) else path
    metres = deployment.text("coordinateUncertainty").replace(",", ".").partition(".")[0]
    return Statement(
        *(name, times.read(row, "timestamp"), cells.position(deployment)),
        uncertainty=int(metres) if metres.isdecimal() and len(metres) < 9 else None,
        site=_site(deployment),
        camera=deployment.optional("cameraModel"),
    )


def _observe(
    observations: list[Record],
    by_id: dict[str, Statement],
    timelines: dict[str, list[tuple[datetime, str]]],
    times: cells.Times,
) -> int:
    """An event's observation holds for those of its photos that have none of their own.

    Returns how many observations hold for no photo.
    """
    named, loose = {row.text("mediaID") for row in observations}, 0
    for row in observations:
        if (subject := subject_of(row.required("observationType"))) is None:
            raise row.error(f"the type is “{row.text('observationType')}”", "Export it again.")
        own = row.optional("mediaID")
        ids = [own] if own in by_id else []
        start, end = (None if own else times.read(row, name) for name in ("eventStart", "eventEnd"))
        if start and end:
            timeline = timelines.get(row.text("deploymentID"), [])
            first = bisect_left(timeline, _instant(start), key=lambda each: each[0])
            last = bisect_right(timeline, _instant(end), key=lambda each: each[0])
            ids = [number for _, number in timeline[first:last]]
        loose += not ids
        for number in filter(None, ids):
            said = by_id[number]
            if event := row.optional("eventID"):
                said.sequence = f"{row.text('deploymentID')}/{event}"
            if own or number not in named:
                said.subjects += [subject] * bool(subject)
                said.label(row.optional("scientificName") or "", of_an_animal=False)
    return loose


def _instant(time: str) -> datetime:
    moment = datetime.fromisoformat(time)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
