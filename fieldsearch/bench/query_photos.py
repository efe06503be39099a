"""The photos behind a query's score, for looking at."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

from fieldsearch.bench.runs import RankedPhoto, Run
from fieldsearch.collection import Collection
from fieldsearch.store import datasets, photos
from fieldsearch.store.photos import Photo


@dataclass(frozen=True)
class Judged(Photo):
    """A photo of a benchmark's results. One that was missed may have no rank or score."""

    relevant: bool
    rank: int | None
    score: float | None


def photos_of(collection: Collection, run: Run, entries: list[RankedPhoto]) -> list[Judged]:
    db = collection.engine.store.db
    by_name = datasets.ids_of(db, [entry.name for entry in entries if entry.name])
    ids = [entry.photo_id or by_name.get(entry.name or "", 0) for entry in entries]
    known, judged = photos.by_id(collection.engine.store, ids), []
    for entry, number in zip(entries, ids, strict=True):
        photo = known.get(number) or _outside_the_collection(entry.name or "", run)
        if entry.file and not photo.has_file and Path(entry.file).is_file():
            photo = replace(photo, path=Path(entry.file), has_file=True)
        judged.append(
            Judged(**vars(photo), relevant=entry.relevant, rank=entry.rank, score=entry.score)
        )
    return judged


def _outside_the_collection(name: str, run: Run) -> Photo:
    folder, species = run.settings.data, datasets.species_of(name)
    guesses = (Path(folder, name + suffix) for suffix in ("", ".jpg", ".JPG", ".jpeg") if folder)
    file = next(filter(Path.is_file, guesses), None)
    facts = {"id": 0, "keywords": (), "path": file or Path(name), "has_file": bool(file)}
    facts |= {"offline": False, "taxon": species and species.name}
    return Photo(**dict.fromkeys(f.name for f in fields(Photo) if not f.kw_only) | facts)  # type: ignore[arg-type]
