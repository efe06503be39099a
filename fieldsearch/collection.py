"""The public face of the library: open a collection, add photos to it, and search it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fieldsearch.base.arguments import whole_number
from fieldsearch.base.errors import ModelError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute, default_collection
from fieldsearch.encoders.devices import preferred_device
from fieldsearch.encoders.pack import find_spec
from fieldsearch.exchange.embeddings import embeddings_import, shard_writer
from fieldsearch.exchange.embeddings.embeddings_import import ImportReport
from fieldsearch.exchange.inat24 import inat24_import
from fieldsearch.exchange.labels import label_import
from fieldsearch.exchange.labels.label_import import ImportOptions, LabelReport
from fieldsearch.filters.counts import Counts
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.events import EventCount
from fieldsearch.ingest import drives, folder_changes, pipeline
from fieldsearch.ingest.report import IndexReport
from fieldsearch.ingest.scanner import require_folder
from fieldsearch.maintenance import integrity
from fieldsearch.maintenance.backup import back_up
from fieldsearch.maintenance.integrity import CheckReport
from fieldsearch.media import decode, pictures
from fieldsearch.search.engine import SearchEngine
from fieldsearch.search.photo_list import PhotoList
from fieldsearch.search.prerequisites import require_other_model
from fieldsearch.search.query import Example, Query
from fieldsearch.search.rerank import refined_results
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.search.results import Results
from fieldsearch.store import files, knowledge, photos
from fieldsearch.store.database import DamagedDatabase
from fieldsearch.store.files import Skipped
from fieldsearch.store.knowledge import Import
from fieldsearch.store.photos import Photo
from fieldsearch.store.store import Store
from fieldsearch.store.taxonomy import Taxon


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
    # Those of them that are not there, or whose place another drive has taken.
    offline_folders: list[Path]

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
        self.engine = SearchEngine(Store(self.folder, create=create or folder is None))
        self._store = self.engine.store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return photos.count(self._store.db)

    def close(self) -> None:
        self.engine.close()

    @property
    def model(self) -> str:
        """The model used when none is named: the first that the collection was indexed with."""
        return self.engine.model

    @model.setter
    def model(self, key: str) -> None:
        space = self.engine.searcher(find_spec(key).key).space
        self._store.set_setting("model", find_spec(key).key)
        if space.only_reranks and space.snapshot().count >= len(self):
            with space.writer():  # Reranking has seen every photo, which is as good as indexing.
                pass

    @property
    def event_gap(self) -> float:
        """The longest pause, in seconds, between two photos of one event."""
        return self.engine.selector.event_gap

    @event_gap.setter
    def event_gap(self, seconds: float) -> None:
        if not 0 <= seconds < 1e9:
            raise QueryError(f"The gap is {seconds} seconds. Choose one of 0 or more.")
        self._store.set_setting("event_gap", str(seconds))

    def add(
        self,
        folder: StrPath,
        *,
        model: str | None = None,
        precision: str = "auto",
        scheduler: str | None = None,
        job: Job | None = None,
    ) -> IndexReport:
        """Index the photos in a folder and below it. Only what is new or changed is encoded.

        With the address of a Dask `scheduler`, its workers decode and encode.
        """
        require_folder(path := absolute(folder))
        return self._index([path], model, precision, job or Job(), scheduler)

    def refresh(
        self,
        *,
        model: str | None = None,
        precision: str = "auto",
        scheduler: str | None = None,
        job: Job | None = None,
    ) -> IndexReport:
        """Look at every folder again. Photos on a drive that is away go offline, and are kept."""
        self._store.db.require_writable()
        present = [root.path for root in drives.present_roots(self._store.db)]
        return self._index(present, model, precision, job or Job(), scheduler)

    def relink(self, old: StrPath, new: StrPath, *, job: Job | None = None) -> IndexReport:
        """Follow a folder, or a drive, to its new path. No known photo is encoded again."""
        followed = job or Job()
        return folder_changes.relink(
            self.engine.searcher().space,
            absolute(old),
            absolute(new),
            lambda folders: self._index(folders, None, "auto", followed),
        )

    def forget(self, folder: StrPath | None = None, *, offline_only: bool = False) -> int:
        """Take a folder's photos, or only the offline ones, out. Returns their number."""
        path = absolute(folder) if folder else None
        return folder_changes.forget(self.engine.searcher().space, path, offline_only=offline_only)

    def import_labels(
        self,
        source: StrPath,
        *,
        columns: Mapping[str, str] | None = None,
        inside: StrPath | None = None,
        threshold: float | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        meanings: Mapping[str, str] | None = None,
        preview: bool = False,
        job: Job | None = None,
    ) -> LabelReport:
        """Import Camtrap DP, COCO Camera Traps, MegaDetector's results, or a CSV of file names.

        `columns` maps fields, such as "file", to a CSV's headings. `inside` keeps to the photos of
        one folder. `threshold` is the least confidence of a detection, and `date_order` is "dmy"
        or "mdy". A `preview` changes nothing.
        """
        options = ImportOptions(
            columns=columns or {},
            inside=absolute(inside) if inside else None,
            threshold=threshold,
            date_order=date_order,
            encoding=encoding,
            sheet=sheet,
            meanings=meanings or {},
        )
        return label_import.import_labels(
            self._store.db, absolute(source), options, preview, job or Job()
        )

    def import_sites(
        self,
        table: StrPath,
        *,
        date_order: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        preview: bool = False,
        job: Job | None = None,
    ) -> LabelReport:
        """Give the photos below each folder a site, a position and a corrected clock."""
        options = ImportOptions(
            columns={},
            inside=None,
            threshold=None,
            date_order=date_order,
            encoding=encoding,
            sheet=sheet,
        )
        return label_import.import_sites(
            self._store.db, absolute(table), options, preview, job or Job()
        )

    def imports(self) -> list[Import]:
        return knowledge.imports(self._store.db)

    def undo_import(self, import_id: int, *, job: Job | None = None) -> None:
        label_import.undo(self._store.db, import_id, job or Job())

    def check(self, *, job: Job | None = None) -> CheckReport:
        """Read everything, and repair what can be made again."""
        followed = job or Job()
        report = integrity.check(
            self._store,
            self.engine.spaces,
            lambda key: self.refresh(model=key, job=followed),
            followed,
        )
        with suppress(ModelError, DamagedDatabase):  # Either is reported where it matters.
            for space in (each for each in self.engine.spaces.all() if not each.only_reranks):
                self.engine.update_indexes(
                    self.engine.searcher(space.model), followed, large_graph=False
                )
        return report

    def backup(self, destination: StrPath, *, job: Job | None = None) -> Path:
        """Copy the collection to a new folder, which is a collection too. Indexing may go on."""
        back_up(self._store, path := absolute(destination), job or Job())
        return path

    def import_embeddings(
        self, source: StrPath, *, model: str, job: Job | None = None
    ) -> ImportReport:
        """Import vectors in the clip-retrieval layout, from a folder or a tar archive."""
        searcher, job = self.engine.searcher(model), job or Job()
        report = ImportReport(model=searcher.model.spec.key)
        embeddings_import.import_embeddings(
            searcher.space, searcher.model, absolute(source), report, job
        )
        self.engine.update_indexes(searcher, job, large_graph=False)
        return report

    def export_embeddings(
        self,
        folder: StrPath,
        *,
        model: str | None = None,
        relative: bool = False,
        job: Job | None = None,
    ) -> int:
        """Write the vectors to a new folder in the clip-retrieval layout. Returns their number.

        With `relative`, the paths fit the same folders on another computer.
        """
        searcher = self.engine.searcher(model)
        if not (snapshot := self.engine.searchable(searcher)).count:
            raise QueryError(f"{self.folder} has no vectors yet. Index some photos first.")
        return shard_writer.write(
            searcher.space, snapshot, absolute(folder), relative, job or Job()
        )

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
        if metadata_from and not inat24_import.find_parts(path).metadata:
            inat24_import.download_metadata(path, metadata_from, job)
        parts = inat24_import.find_parts(path)
        searcher = self.engine.searcher(model or parts.default_model())
        archive = None if photos_from is None else str(photos_from)
        names = [taxa] if isinstance(taxa, str) else taxa
        report = inat24_import.import_parts(
            searcher.space, searcher.model, parts, archive, names, job
        )
        if report.vectors:
            self.model = searcher.model.spec.key
        self.engine.update_indexes(searcher, job, large_graph=False)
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
        collapse: str | None = None,
        job: Job | None = None,
    ) -> Results:
        """Rank the photos that pass `filters`. Slice the results to read them, to any depth.

        `like` gives example photos, by id or path, and `without` descriptions to subtract.
        `depth` is only how many are ranked at once. `collapse` is "events" or "similar", to keep
        only the best photo of each.
        """
        query, searcher, job = (
            Query.of(text, like, without),
            self.engine.searcher(model),
            job or Job(),
        )
        snapshot = self.engine.searchable(searcher)
        selection = self.engine.selector.select(filters, job) if filters else None
        vector = searcher.queries.vector(query, snapshot)
        return searcher.search(
            snapshot,
            vector,
            selection,
            query=query,
            index=index,
            depth=depth,
            groups=self.engine.groups(collapse, job),
            job=job,
        )

    def refine(
        self, results: Results, rerank: Rerank | None = None, *, job: Job | None = None
    ) -> Results:
        """The same results, with the best of them in the order of a stronger model's second look.

        Scores are cached, so refining again after cancelling goes on from there.
        """
        rerank = rerank or Rerank()
        if results.reranker:
            raise QueryError("These results are refined already. Refine the search's own results.")
        require_other_model(rerank, results.model)
        hits = results[: rerank.depth]
        name, opinions = self.engine.second_look(results.asked, hits, rerank, job or Job())
        head = refined_results.reordered(hits, opinions, rerank.weight)
        return refined_results.refined(
            results, head, opinions, refined_results.method_of(name, rerank.weight)
        )

    def browse(
        self, filters: Filters | None = None, *, collapse: str | None = None, job: Job | None = None
    ) -> PhotoList:
        """The photos that pass, unranked. Slice the list to read it."""
        job = job or Job()
        return self.engine.browse(
            self.engine.selector.select(filters or Filters(), job), collapse, job
        )

    def warm_up(self) -> str:
        """Load what the first search would wait for. Returns the device that indexing will try."""
        searcher = self.engine.searcher()
        searcher.model.text.encode("a photo")
        searcher.finder.warm_up()
        return preferred_device(searcher.model.spec)

    def taxa_named_in(self, text: str) -> list[Taxon]:
        """The collection's taxa that a query mentions, each of which could be a filter."""
        if not self._store.db.value("SELECT 1 FROM taxa LIMIT 1"):
            return []
        return self.engine.selector.taxonomy(Job()).named_in(text)

    def counts(self, filters: Filters | None = None, *, job: Job | None = None) -> Counts:
        """How many photos pass, by taxon, month, year, licence and folder."""
        return self.engine.selector.counts(filters or Filters(), job or Job())

    def count_events(self, filters: Filters | None = None, *, job: Job | None = None) -> EventCount:
        """Count the events of the photos that pass the filters.

        Returns:
            The number of events that are `known`, and of `photos_without_event`. A photo with no
            time of day has no known event, and is not counted as one.
        """
        job = job or Job()
        selection = self.engine.selector.select(filters or Filters(), job)
        return self.engine.count_events(selection, job)

    def photos(self, filters: Filters | None = None) -> Iterator[Photo]:
        """One entry for each file, and one for each photo that has no file."""
        selection = self.engine.selector.select(filters, Job()) if filters else None
        return photos.each_file(self._store, selection.passing if selection else None)

    def photo(self, photo_id: int) -> Photo:
        photo_id = whole_number(photo_id, "photo's id")
        if found := photos.by_id(self._store, [photo_id]):
            return found[photo_id]
        raise QueryError(f"There is no photo {photo_id} in {self.folder}. Check the id.")

    def thumbnail(self, photo: Photo) -> bytes | None:
        """A small WebP picture, or None if there is neither a stored one nor a readable file."""
        digest = photos.picture_digest(self._store.db, photo.id)
        if stored := digest and self._store.thumbnails.get(digest):
            return stored
        if not photo.can_be_opened:
            return None
        try:
            return pictures.thumbnail(photo.path)
        except decode.UnreadablePhoto:
            return None

    def status(self) -> Status:
        db, away = self._store.db, self._store.presence.away()
        roots = files.roots(db)
        return Status(
            len(self),
            files.count_offline_photos(db, away),
            files.count_unread(db),
            files.skipped(db),
            self.model,
            self.engine.spaces.counts(),
            list(dict.fromkeys(root.path for root in roots)),
            list(dict.fromkeys(root.path for root in roots if root.id in away)),
        )

    def accounts(self) -> dict[str, int]:
        """How many files are indexed, duplicates, sidecars, skipped, waiting and missing."""
        return files.accounts(self._store.db)

    def needs_optimising(self, *, model: str | None = None, large_graph: bool = True) -> bool:
        due = self.engine.searcher(model).finder.upkeep.due(large_graph=large_graph)
        return self._store.db.writable and bool(due)

    def optimise(
        self, *, model: str | None = None, large_graph: bool = True, job: Job | None = None
    ) -> str | None:
        """Check the search indexes, and build those that are missing, behind or damaged.

        Indexing does this by itself, except for a graph of over 200,000 photos. If this
        computer has no room for the graph, the reason is returned.
        """
        searcher = self.engine.searcher(model)
        searcher.finder.upkeep.withdraw_damaged()
        self.engine.update_indexes(searcher, job or Job(), large_graph=large_graph)
        return searcher.finder.upkeep.unmet()

    def _index(
        self,
        folders: list[Path],
        model: str | None,
        precision: str,
        job: Job,
        scheduler: str | None = None,
    ) -> IndexReport:
        searcher = self.engine.searcher(model)
        work = (searcher.space, searcher.model, folders, precision, job)
        if scheduler is None:
            report = pipeline.index_folders(*work)
        else:
            report = pipeline.index_on_cluster(*work, scheduler)
        report.offline = files.count_offline_photos(self._store.db, self._store.presence.away())
        self.engine.update_indexes(searcher, job, large_graph=False)
        return report
