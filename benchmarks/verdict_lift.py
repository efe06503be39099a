"""What verdicts teach, with the labels of the labelled photos playing the reviewer.

python -m benchmarks.verdict_lift WORK

For each query the best photos are judged, and AP@50 is taken over the rest. A query with no match
among the rest is left out. The baselines are the query alone, and a centred Rocchio formula.
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.meters import parser
from fieldsearch import Collection, review
from fieldsearch.base.arrays import widen
from fieldsearch.bench import metrics
from fieldsearch.bench.datasets import fullrank_files
from fieldsearch.bench.statistics import bootstrap_interval


def lifts(collection: Collection, wild: Path, split: str, judged: int) -> dict:
    searcher = collection.engine.searcher()
    snapshot = searcher.space.snapshot()
    vectors = widen(snapshot.take(np.arange(snapshot.rows)))
    centred, id_of = (
        vectors - vectors.mean(axis=0),
        {p.path.stem: p.id for p in collection.photos()},
    )
    scores = []
    for query in fullrank_files.read(wild, split).queries:
        relevant = {id_of[Path(name).name] for name in query.relevant}
        seen = {hit.id for hit in collection.search(query.text)[:judged]}
        if not relevant - seen:
            continue
        study = review.Study(collection, f"benchmark {query.id}", create=True)
        rocchio = searcher.model.text.encode(query.text).copy()
        for verdict, ids, weight in (("yes", seen & relevant, 0.5), ("no", seen - relevant, -0.25)):
            study.judge(ids, verdict)
            rocchio += weight * centred[snapshot.rows_of([*ids])].mean(axis=0) if ids else 0
        by_formula = snapshot.photo_ids[np.argsort(-centred @ rocchio)].tolist()
        orders = [[h.id for h in study.search(query.text, learn=on)[:50]] for on in (False, True)]
        orders.append([number for number in by_formula if number not in seen][:50])
        marks = ([number in relevant for number in order] for order in orders)
        total = len(relevant - seen)
        scores.append([100 * metrics.score(m, range(50, 0, -1), total, 50).ap for m in marks])
        study.delete()
    plain, learned, formula = np.array(scores).T
    return {
        "queries": len(scores),
        "AP@50 of the query alone": plain.mean(),
        "lift of Rocchio": (formula - plain).mean(),
        "lift": (learned - plain).mean(),
        "its interval": bootstrap_interval(learned - plain),
        "queries worse": int((learned < plain - 1).sum()),
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a scratch folder")
    options = arguments.parse_args()
    with Collection(options.work / "collection") as collection:
        collection.add(options.data / "wild" / "train", precision="fp32")
        for split, judged in (("val", 10), ("test", 10), ("test", 50)):
            found = lifts(collection, options.data / "wild", split, judged)
            print(json.dumps({"split": split, "judged": judged} | found), flush=True)


if __name__ == "__main__":
    main()
