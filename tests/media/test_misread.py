"""The cases in the shared `misread` folder, each through the command line as its README says."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from fieldsearch.cli.app import program

CASES = [
    "raw-without-date",
    "raw-embedded-xmp",
    "thermal-flat",
    "multiband-tiff",
    "jpeg-without-end",
    "hyperfire-4k",
    "maker-note-time",
    "time-elsewhere",
    "sidecar-date",
    "utc-sidecar",
    "utc-table",
    "iptc-zone",
    "xmp-decimal-position",
    "hierarchical-keywords",
    "genus-and-epithet",
    "address-as-site",
    "row-of-another-camera",
    "other-parent",
    "prediction-column",
    "speciesnet-json",
    "long-note",
    "packed-table",
    "legacy-encoding",
    "station-table",
    "camera-downtime",
]


def matches(expected, found):
    if expected is None or expected == []:
        return found is None or found == []
    if isinstance(expected, list):
        return all(any(matches(item, value) for value in found or []) for item in expected)
    if isinstance(expected, str):
        return found is not None and re.fullmatch(expected, found, re.IGNORECASE) is not None
    return found == pytest.approx(expected, abs=0.0002)


def test_no_case_is_left_out(data):
    assert {path.parent.name for path in data.glob("misread/*/expected.json")} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_case(name, data, cli, tmp_path):
    case = Path(shutil.copytree(data / "misread" / name, tmp_path / name)).resolve()
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    root = case / "photos"
    collection = ["-c", str(tmp_path / "collection")]
    cli(*collection, "index", root)

    explained = False
    for kind, source in expected.get("import", []):
        arguments = [*collection, "import", kind, str(case / source)]
        result = CliRunner().invoke(program, arguments, catch_exceptions=False)
        # The case's own path must not pass for an explanation.
        message = result.output.replace(str(case), "")
        if "or_says" in expected and re.search(expected["or_says"], message, re.IGNORECASE):
            explained = True
        else:
            assert result.exit_code == 0, result.output

    listed = cli(*collection, "list", "--json")
    photos = {Path(photo["path"]).relative_to(root).as_posix(): photo for photo in listed}
    for path, facts in expected.get("never", {}).items():
        for key, forbidden in facts.items():
            assert not matches(forbidden, photos[path][key]), (path, key, photos[path][key])
    if explained:
        return
    for path, facts in expected["photos"].items():
        for key, wanted in facts.items():
            assert matches(wanted, photos[path][key]), (path, key, photos[path][key])

    for path, nearest in expected.get("most_like", {}).items():
        hits = cli(*collection, "search", "--like", root / path, "--json")
        others = [hit["path"] for hit in hits if Path(hit["path"]) != root / path]
        assert Path(others[0]) == root / nearest

    if "trap_nights" in expected:
        cli(*collection, "judge", "all", "yes", *(photo["path"] for photo in listed))
        cli(*collection, "study", "export", "all", "counts", tmp_path / "counts.csv")
        with open(tmp_path / "counts.csv", encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        for site, (least, most) in expected["trap_nights"].items():
            row = next(row for row in rows if (row["by"], row["name"]) == ("site", site))
            assert least <= float(row["trap_nights"]) <= most
