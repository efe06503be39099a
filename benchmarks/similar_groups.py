"""How many of the labelled trap frames with an animal a collapsed list hides behind a blank one.

python -m benchmarks.similar_groups COLLECTION

COLLECTION has the trap frames indexed, with no labels imported.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.meters import parser
from fieldsearch import Collection, Job
from fieldsearch.base.arrays import Array, Mask
from fieldsearch.base.tables import read_table


def hiding(
    groups: Array, shown_ids: Array, is_blank: Mask, sites: dict[int, str]
) -> dict[str, int]:
    """Count what these groups hide. `sites` has each labelled photo's id, and its site or ""."""
    photo_ids = np.array(list(sites))
    shown_ids = shown_ids[np.isin(shown_ids, photo_ids)]
    shown_blanks = shown_ids[is_blank[shown_ids]]
    animals = photo_ids[~is_blank[photo_ids]]
    sites_by_group: dict[int, set[str]] = {}
    for photo_id, site in sites.items():
        if site:
            sites_by_group.setdefault(groups[photo_id], set()).add(site)
    return {
        "groups": len(shown_ids),
        "blanks shown": len(shown_blanks),
        "animal frames": len(animals),
        "hidden behind a blank": int(np.isin(groups[animals], groups[shown_blanks]).sum()),
        "groups that span sites": sum(len(names) > 1 for names in sites_by_group.values()),
    }


def main(options: argparse.Namespace) -> None:
    """Print the figures for groups by vectors alone, and as they are collapsed, as JSON."""
    rows = read_table(options.data / "traps" / "images.csv", ["image_path", "site", "species"])
    by_path = {row.text("image_path"): row for row in rows}
    with Collection(options.collection, create=False) as collection:
        groups = collection.engine.selector.groups("similar", Job())
        is_blank = np.zeros(len(groups), bool)
        sites = {}
        for photo in collection.photos():
            if row := by_path.get("/".join(photo.path.parts[-4:])):
                is_blank[photo.id] = row.text("species") == "blank"
                sites[photo.id] = row.text("site")
        alike = collection.engine.searcher().near_duplicates(len(groups), Job())
        _, firsts = np.unique(alike, return_index=True)
        shown_ids = collection.browse(collapse="similar").ids
    figures = {
        "by vectors alone, showing the first": hiding(alike, firsts, is_blank, sites),
        "as collapsed": hiding(groups, shown_ids, is_blank, sites),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("collection", type=Path)
    main(arguments.parse_args())
