"""One HTML file, which needs nothing beside it."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.disk import replacing, require_replaceable
from fieldsearch.filters.criteria import MONTHS
from fieldsearch.reports import histograms, pages, world_map
from fieldsearch.review.exports import counts, methods
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.review.verdicts import now

MOST_PHOTOS = 1000
_CURVE_POINTS, _MAP_SIZE = 400, (900, 420)


def write(findings: StudySnapshot, path: Path) -> int:
    require_replaceable(path, (".html", ".htm"))
    shown, sheet = findings.matches[:MOST_PHOTOS], list[dict[str, Any]]()
    for photo in findings.photos(shown, "Making the contact sheet"):
        thumbnail = findings.collection.thumbnail(photo)
        name = findings.discreet(photo).path.name
        sheet.append(findings.row(photo) | {"name": name, "picture": _uri(thumbnail, "webp")})
    if len(shown) < len(findings.matches):
        findings.notes.append(
            f"The contact sheet has the best ranked {len(shown):,} of the matches."
        )
    curve = [0, *findings.tally.curve]
    steps = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int)).tolist()
    spread = histograms.overview(findings.collection, findings.matches, job=findings.job)
    rows = [row for row in counts.rows(findings) if row["by"] == "label" or not row["label"]]
    page = pages.render(
        "report.html",
        study=findings.study,
        made=now()[:10],
        tally=findings.tally,
        methods=methods.paragraph(findings),
        notes=list(dict.fromkeys(findings.notes)),
        curve=[(step, curve[step]) for step in steps],
        counts=[
            row
            for row in rows
            if (row["reviewed"] or row["by"] != "taxon")
            and (row["name"] != counts.UNKNOWN or row["photos"] < findings.tally.photos)
        ],
        histograms={
            "month": dict(zip((name[:3] for name in MONTHS), spread.chosen.months, strict=True)),
            "hour": dict(enumerate(spread.chosen.hours)),
        },
        map=None if findings.coarsen else _map(spread),
        sheet=sheet,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8")
    return len(sheet)


def _map(spread: histograms.Overview) -> str | None:
    if not len(spread.chosen.points.latitudes):
        return None
    view, encoded = spread.whole_view(_MAP_SIZE), io.BytesIO()
    world_map.draw(view, spread.collection.points, spread.chosen.points, ratio=2).save(
        encoded, "PNG"
    )
    return _uri(encoded.getvalue(), "png")


def _uri(data: bytes | None, kind: str) -> str | None:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}" if data else None
