"""The public face of the library: open a collection, add photos to it, and search it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from fieldsearch.encoders.devices import preferred_device
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import find_spec
from fieldsearch.errors import CollectionBusy, InputError, QueryError
from fieldsearch.ingest import embeddings, inat24, pipeline
from fieldsearch.ingest.embeddings import ImportReport
from fieldsearch.ingest.pipeline import IndexReport
from fieldsearch.ingest.scanning import require_folder
from fieldsearch.jobs import Job
from fieldsearch.locations import StrPath, absolute, default_collection
from fieldsearch.photos import decode
from fieldsearch.search.browsing import PhotoList
from fieldsearch.search.filters import Filters
from fieldsearch.search.query import Example, Query
from fieldsearch.search.results import Results
from fieldsearch.search.searcher import Searcher
from fieldsearch.search.selection import Counts, Selector
from fieldsearch.store import files, photos
from fieldsearch.store.files import Skipped
from fieldsearch.store.photos import Photo
from fieldsearch.store.store import Store
from fieldsearch.store.taxonomy import Taxon
from fieldsearch.store.vectors import Spaces


@dataclass(frozen=True)
class Status:
    photos: int
    offline: int
    # Files that have been found and not read yet.
    waiting: int
    skipped: list[Skipped]
    # The model that searches use, and how many photos each model can search.
    model: str
    searchable: dict[str, int]
    folders: list[Path]

    def unindexed(self, model: str) -> int:
        """How many photos, found or read, this model has not seen."""
        return max(0, self.photos + self.waiting - self.searchable.get(model, 0))


class Collection:
    """A folder that holds what is known about some photos. The photos stay where they are.

    Any thread may use it, and other processes may have it open too. Long methods take a `Job`,
    which reports progress and can pause or cancel them. Whatever they had finished is kept, and
    calling them again resumes.
    """

    def __init__(self, folder: StrPath | None = None, *, create: bool = True) -> None:
        self.folder = default_collection() if folder is None else absolute(folder)
        self._store = Store(self.folder, create=create or folder is None)
        self._spaces, self._selector = Spaces(self._store), Selector(self._store)
        self._searchers: dict[str, Searcher] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return photos.count(self._store.db)

    def close(self) -> None:
        for searcher in self._searchers.values():
            searcher.finder.close()
        self._store.close()

    @property
    def model(self) -> str:
        """The model used when none is named: the first that the collection was indexed with."""
        return self._store.model() or find_spec().key

    @model.setter
    def model(self, key: str) -> None:
        self._store.set_setting("model", find_spec(key).key)

    def add(
        self,
        folder: StrPath,
        *,
        model: str | None = None,
        precision: str = "auto",
        job: Job | None = None,
    ) -> IndexReport:
        """Index the photos in a folder and below it. Only what is new or changed is encoded."""
        require_folder(path := absolute(folder))
        return self._index([path], model, precision, job or Job())

    def refresh(
        self, *, model: str | None = None, precision: str = "auto", job: Job | None = None
    ) -> IndexReport:
        """Look at every folder again. Photos on a drive that is away go offline, and are kept."""
        db, present = self._store.db, []
        for root in files.roots(db):
            if files.is_present(db, root):
                present.append(root.path)
            else:
                files.mark_missing(db, "folder_id", files.folders_of(db, root).values())
        return self._index(list(dict.fromkeys(present)), model, precision, job or Job())

    def forget(self, folder: StrPath) -> int:
        """Take a folder's photos out of the collection, and return their number."""
        path = absolute(folder)
        if not (folder_ids := files.folders_under(self._store.db, [path])):
            raise InputError(f"The collection has no photos from {path}. Check the path.")
        with self._searcher().space.writer():
            return files.forget(self._store.db, folder_ids)

    def import_embeddings(
        self, source: StrPath, *, model: str, job: Job | None = None
    ) -> ImportReport:
        """Import vectors in the clip-retrieval layout, from a folder or a tar archive."""
        searcher, job = self._searcher(model), job or Job()
        report = ImportReport(model=searcher.model.spec.key)
        embeddings.import_embeddings(searcher.space, searcher.model, absolute(source), report, job)
        self._keep_up(searcher, job, large_graph=False)
        return report

    def import_inat24(
        self,
        folder: StrPath,
        *,
        model: str | None = None,
        metadata_from: str | None = None,
        photos_from: StrPath | None = None,
        taxa: Sequence[str] = (),
        job: Job | None = None,
    ) -> ImportReport:
        """Import whichever parts of iNat24 the folder holds.

        `metadata_from` is an address to download `train.json.tar.gz` from. `photos_from` is
        `train.tar.gz`, as a file or an address: the photos of `taxa` are saved into the folder.
        """
        path, job = absolute(folder), job or Job()
        if metadata_from or photos_from:
            path.mkdir(parents=True, exist_ok=True)
        require_folder(path)
        if metadata_from and not inat24.find_parts(path).metadata:
            inat24.download_metadata(path, metadata_from, job)
        parts = inat24.find_parts(path)
        searcher = self._searcher(model or parts.default_model())
        archive = None if photos_from is None else str(photos_from)
        names = [taxa] if isinstance(taxa, str) else taxa
        report = inat24.import_parts(searcher.space, searcher.model, parts, archive, names, job)
        if report.vectors:
            self.model = searcher.model.spec.key
        self._keep_up(searcher, job, large_graph=False)
        return report

    def search(
        self,
        text: str = "",
        *,
        like: Example | Sequence[Example] = (),
        without: str | Sequence[str] = (),
        filters: Filters | None = None,
        model: str | None = None,
        index: str = "auto",
        depth: int = 50,
        job: Job | None = None,
    ) -> Results:
        """Rank the photos that pass `filters`. Slice the results to read them, to any depth.

        `like` gives example photos, by id or path, and `without` descriptions to subtract.
        `depth` is only how many are ranked at once.
        """
        query, searcher, job = Query.of(text, like, without), self._searcher(model), job or Job()
        snapshot = searcher.space.snapshot()
        if not snapshot.count and (others := self._spaces.counts()):
            raise QueryError(
                f"No photo here is indexed with {searcher.model.spec.key}. Search with "
                f"{' or '.join(others)}, or index the photos with that model first."
            )
        selection = self._selector.select(filters, job) if filters else None
        vector = searcher.queries.vector(query, snapshot)
        return searcher.search(
            snapshot, vector, selection, query=query.describe(), index=index, depth=depth, job=job
        )

    def browse(self, filters: Filters | None = None, *, job: Job | None = None) -> PhotoList:
        """The photos that pass, unranked. Slice the list to read it."""
        selection = self._selector.select(filters or Filters(), job or Job())
        ids = np.flatnonzero(selection.passing)
        return PhotoList(self._store.db, ids, selection.folder_ids, selection.notes)

    def warm_up(self) -> str:
        """Load what the first search would wait for. Returns the device that indexing will try."""
        searcher = self._searcher()
        searcher.model.text.encode("a photo")
        searcher.finder.warm_up()
        return preferred_device(searcher.model.spec)

    def taxa_named_in(self, text: str) -> list[Taxon]:
        """The collection's taxa that a query mentions, each of which could be a filter."""
        if not self._store.db.value("SELECT 1 FROM taxa LIMIT 1"):
            return []
        return self._selector.taxonomy(Job()).named_in(text)

    def counts(self, filters: Filters | None = None, *, job: Job | None = None) -> Counts:
        """How many photos pass, by taxon, month, year, licence and folder."""
        return self._selector.counts(filters or Filters(), job or Job())

    def photos(self, filters: Filters | None = None) -> Iterator[Photo]:
        """One entry for each file, and one for each photo that has no file."""
        selection = self._selector.select(filters, Job()) if filters else None
        return photos.each_file(self._store.db, selection.passing if selection else None)

    def photo(self, photo_id: int) -> Photo:
        if found := photos.by_id(self._store.db, [photo_id]):
            return found[photo_id]
        raise QueryError(f"There is no photo {photo_id} in {self.folder}. Check the id.")

    def thumbnail(self, photo: Photo) -> bytes | None:
        """A small WebP picture, or None if there is neither a stored one nor a readable file."""
        digest = photos.picture_digest(self._store.db, photo.id)
        if stored := digest and self._store.thumbnails.get(digest):
            return stored
        if not photo.has_file or photo.offline:
            return None
        try:
            return decode.thumbnail(decode.load(photo.path, decode.THUMBNAIL_SIDE).picture)
        except decode.UnreadablePhoto:
            return None

    def status(self) -> Status:
        db = self._store.db
        return Status(
            len(self),
            files.count_offline_photos(db),
            files.count_unread(db),
            files.skipped(db),
            self.model,
            self._spaces.counts(),
            list(dict.fromkeys(root.path for root in files.roots(db))),
        )

    def needs_optimising(self, *, model: str | None = None, large_graph: bool = True) -> bool:
        return bool(self._searcher(model).finder.upkeep.due(large_graph=large_graph))

    def optimise(
        self, *, model: str | None = None, large_graph: bool = True, job: Job | None = None
    ) -> str | None:
        """Check the search indexes, and build those that are missing, behind or damaged.

        Indexing does this by itself, except for a graph of over 200,000 photos. If this
        computer has no room for the graph, the reason is returned.
        """
        searcher = self._searcher(model)
        searcher.finder.upkeep.withdraw_damaged()
        self._keep_up(searcher, job or Job(), large_graph=large_graph)
        return searcher.finder.upkeep.unmet()

    def _searcher(self, key: str | None = None) -> Searcher:
        key = (key or self.model).strip().lower()
        with self._lock:
            if key not in self._searchers:
                self._searchers[key] = Searcher(self._spaces, Model(key))
            return self._searchers[key]

    def _index(
        self, folders: list[Path], model: str | None, precision: str, job: Job
    ) -> IndexReport:
        searcher = self._searcher(model)
        report = pipeline.index_folders(searcher.space, searcher.model, folders, precision, job)
        self._keep_up(searcher, job, large_graph=False)
        return report

    def _keep_up(self, searcher: Searcher, job: Job, *, large_graph: bool) -> None:
        self._selector.columns.current(job)
        upkeep = searcher.finder.upkeep
        for kind in upkeep.due(large_graph=large_graph):
            with suppress(CollectionBusy):  # Another job is at it.
                upkeep.build(kind, job)
