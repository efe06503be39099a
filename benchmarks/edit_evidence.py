"""How well two thumbnails tell an edit from a camera trap's next frame.

python -m benchmarks.edit_evidence DATA/traps [--photos 20]

It counts the comparison of the pictures alone. Indexing also asks for the same time, for signs
that the file was saved anew, and that no other frame fits as well.
"""

import csv
import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

from PIL import Image

from benchmarks.meters import parser
from fieldsearch.media import decode
from fieldsearch.media.edit_evidence import compare
from tests.support.scenes import EDITS


def passes(earlier: Image.Image, later: Image.Image) -> bool:
    """Say whether the later picture would pass for an edit of the earlier."""
    comparison = compare(decode.thumbnail(earlier), decode.thumbnail(later.convert("RGB")))
    return comparison is not None and comparison.shows_the_same_moment


def main() -> None:
    """Print, for each kind of pair, how many passed for an edit and how many were tried."""
    arguments = parser(__doc__)
    arguments.add_argument("traps", type=Path, help="a folder with images.csv")
    arguments.add_argument("--photos", type=int, default=20, help="how many to edit")
    options = arguments.parse_args()
    with open(options.traps / "images.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def picture(row: dict[str, str]) -> Image.Image:
        return decode.load(options.traps / row["image_path"], 2 * decode.THUMBNAIL_SIDE).picture

    passed: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    for row in rows[:: len(rows) // options.photos][: options.photos]:
        original = picture(row)
        for name, edit in EDITS.items():
            tried[name] += 1
            passed[name] += passes(original, edit(original))
    for first, second in pairwise(rows):
        if first["sequence"] and first["sequence"] == second["sequence"]:
            are_blank = {first["species"], second["species"]} <= {"", "blank", "empty"}
            kind = "next frame, both blank" if are_blank else "next frame, with an animal"
            tried[kind] += 1
            passed[kind] += passes(picture(first), picture(second))
    print(json.dumps({kind: [passed[kind], tried[kind]] for kind in tried}))


if __name__ == "__main__":
    main()
