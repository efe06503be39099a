"""Whether long clips crowd out photos merely by having more views.

python -m benchmarks.long_clips

Half of the labelled photos stay photos. The others are cut into clips of unrelated frames, which
is the worst case: a fixed camera's frames are alike, and gain far less by their number.
"""

import argparse
import json

import numpy as np

from benchmarks.meters import parser
from fieldsearch.base.arrays import Array, Floats, Mask, unit
from fieldsearch.base.tables import read_table
from fieldsearch.media.close_ups.scores import clip_scores

_FRAMES_A_CLIP = (4, 16, 64)
_WRONG_PLACES = 10


def crowding(scores: Floats, relevant: Mask, frames: int) -> dict[str, float]:
    """Say who takes the best places that no match takes. Both arrays are by query and photo."""
    clip_count = scores.shape[1] // 2 // frames
    in_clips = clip_count * frames

    def by_clip(values: Array) -> Array:
        return values[:, :in_clips].reshape(len(values), clip_count, frames)

    best = by_clip(scores).max(axis=2)
    is_match = np.hstack([by_clip(relevant).any(axis=2), relevant[:, in_clips:]])
    figures = {"clips' share of the views": in_clips / scores.shape[1]}
    ways = {"by best view alone": best, "as ranked": clip_scores(best, np.full(best.shape, frames))}
    for name, of_clips in ways.items():
        ranked = np.hstack([of_clips, scores[:, in_clips:]])
        wrong = np.argsort(-np.where(is_match, -np.inf, ranked), axis=1)[:, :_WRONG_PLACES]
        firsts = np.take_along_axis(is_match, ranked.argmax(axis=1)[:, None], axis=1)
        figures[f"clips' share of the best wrong places, {name}"] = float(
            (wrong < clip_count).mean()
        )
        figures[f"queries with a match first, {name}"] = float(firsts.mean())
    return {name: round(value, 2) for name, value in figures.items()}


def main(options: argparse.Namespace) -> None:
    """Print the figures for each length of clip as JSON."""
    wild = options.data / "wild"
    with np.load(wild / "reference_siglip2-b-16-224.npz") as stored:
        order = np.random.default_rng(0).permutation(len(stored["image"]))
        scores = unit(stored["query"]) @ unit(stored["image"][order]).T
        paths = stored["image_path"][order].tolist()
        query_ids = stored["query_id"].tolist()
    rows = read_table(wild / "inquire_annotations.csv", ["query_id", "image_path"])
    pairs = {(int(row.text("query_id")), row.text("image_path")) for row in rows}
    relevant = np.array([[(query_id, path) in pairs for path in paths] for query_id in query_ids])
    figures = {f"{n} frames a clip": crowding(scores, relevant, n) for n in _FRAMES_A_CLIP}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main(parser(__doc__).parse_args())
