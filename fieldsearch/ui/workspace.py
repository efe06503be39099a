"""One open collection: its pages, its jobs, and what the user can do with it."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, QUrl, Signal
from PySide6.QtGui import QAction, QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from fieldsearch.base import wording
from fieldsearch.base.jobs import Progress
from fieldsearch.collection import Collection, Status
from fieldsearch.encoders.pack import find_spec, is_installed
from fieldsearch.exchange.embeddings.embeddings_import import ImportReport
from fieldsearch.ingest.report import IndexReport
from fieldsearch.packs.install import describe_download, install_model
from fieldsearch.review.definition import MAX_LABELS
from fieldsearch.review.verdicts import VERDICTS
from fieldsearch.search.csv_export import export_csv
from fieldsearch.ui.common import desktop, dialogs
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.helper_jobs import apart, on_collection
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Banner, ask, choose_file_to_save, column
from fieldsearch.ui.search.overview_pane import OverviewPane
from fieldsearch.ui.search.refine import Refiner
from fieldsearch.ui.search.search_page import SearchPage
from fieldsearch.ui.studies.reviewer import Reviewer
from fieldsearch.ui.studies.study_bar import StudyBar, VerdictKeys

_LOOK_SECONDS = 2
# The collections whose large graph the user has stopped, which is then not started unasked.
_WITHOUT_GRAPH = "without_graph"
FOR_A_PHOTO = ("view", "similar", "reveal", "event", "alike", "copy")
LABELS = tuple(f"label{number}" for number in range(1, MAX_LABELS + 1))
JUDGING = (*VERDICTS, *(f"event_{name}" for name in VERDICTS), "unseen", "note", *LABELS)
# These have bare keys, which work only in the grid and the viewer.
REVIEWING = (*JUDGING, "hide", "learn")


class Workspace(QWidget):
    changed = Signal()
    files_wanted = Signal()

    def __init__(
        self,
        collection: Collection,
        status: Status,
        preferences: Preferences,
        commands: Mapping[str, QAction],
        banner: Banner,
    ) -> None:
        super().__init__()
        self.collection, self.status, self.banner = collection, status, banner
        self.spec, self.device = find_spec(status.model), ""
        self.precision = "auto"
        self._device_note: str | None = None
        self._resume: Callable[[], object] = self.refresh
        self.preferences = preferences
        self.background = background = Background(self)
        self.page = SearchPage(
            collection, background, preferences, [commands[name] for name in FOR_A_PHOTO]
        )
        self.refiner = Refiner(self.page, background, preferences, banner, self.with_model)
        self.reviewer = Reviewer(self.page, background, preferences, banner)
        self.study_bar = StudyBar(self.reviewer, self.page, commands)
        self.overview = OverviewPane(self.page, background)
        self.overview.hide()
        self.page.add_below(self.overview)
        self.page.viewer.add_verdict_keys(keys := VerdictKeys(self.reviewer, self.page, commands))
        keys.hide()
        self.page.grid.addActions([commands[name] for name in REVIEWING])
        self.page.viewer.addActions([commands[name] for name in (*REVIEWING, "undo", "redo")])
        # Two bars, so that an export need not wait for days of indexing.
        self.jobs, self.errands = JobBar(background), JobBar(background)
        self.setLayout(
            column(
                (self.page, 1),
                self.study_bar,
                self.refiner.jobs,
                self.errands,
                self.jobs,
                spacing=0,
            )
        )
        self.setFocusProxy(self.page)
        self._looks = Latest(background, self.warn)
        self._warmed: str | None = None
        # Upkeep that was stopped or has failed waits to be asked for.
        self._upkeep_declined = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look_if_quiet)
        for failed in (self.jobs.failed, self.errands.failed, self.page.grid.photos.failed):
            failed.connect(banner.warn)
        self.jobs.ended.connect(self._job_ended)
        self.jobs.progressed.connect(self._note_device)
        self.page.model_wanted.connect(lambda: self.with_model(self.status.model, self.page.run))
        self.reviewer.changed.connect(self.changed)
        self.reviewer.study_wanted.connect(commands["new_study"].trigger)
        self.page.answered.connect(self.changed)
        self.page.searched.connect(self._keep_up)  # A search may have found an index damaged.
        self.page.grid.current_changed.connect(self.changed)
        self.page.catch_up()
        self._take_status(False, (status, 0))
        if status.waiting:
            files = wording.count(status.waiting, "file")
            banner.tell(f"Indexing stopped with {files} still to do.", ("Resume", self.refresh))

    def stop(self) -> None:
        """Cancel all work. `close_collection` then waits for it, on any thread."""
        self._timer.stop()
        self.page.save_layout()
        self.page.viewer.reject()
        self.background.stop()

    def close_collection(self) -> None:
        self.background.join()
        self.collection.close()

    def with_model(self, key: str, then: Callable[[], object]) -> None:
        """Go on once the model is installed, asking before it is downloaded."""

        def install() -> None:
            self.page.model_is_coming = True
            self.jobs.add(Task("Installing the model", apart(install_model, key), lambda _: then()))
            self.changed.emit()

        if is_installed(key):
            then()
        elif (spec := find_spec(key)).source.needs_export:
            self.banner.warn(f"{spec.name} is not installed. See Collection › Models.")
        else:
            ask(
                self,
                "Download the model?",
                describe_download(spec),
                ("Download", install),
            )

    def add_folders(self, folders: Sequence[Path], scheduler: str | None = None) -> None:
        def start() -> None:
            for folder in folders:
                self._index(
                    "Indexing", self.indexed, partial(Collection.add, scheduler=scheduler), folder
                )
            if scheduler is not None:
                self._resume = start

        self.with_model(self.status.model, start)

    def refresh(self) -> None:
        start = partial(self._index, "Refreshing", self.indexed, Collection.refresh)
        self.with_model(self.status.model, start)

    def use_model(self, key: str) -> None:
        """Index with this model what it has not seen. Searches change over only after that."""
        name, status = find_spec(key).name, self.status

        def change_over(_: object = None) -> None:
            change = partial(setattr, self.collection, "model", key)
            self.background.run(change, lambda _: self.look(changed=True), self.warn)
            self.banner.tell(f"Searches now use {name}.")

        def start() -> None:
            if status.unindexed(key) <= status.unindexed(status.model):
                change_over()
                return
            self._index("Indexing", change_over, Collection.refresh, model=key)
            self._resume = partial(self.use_model, key)
            self.banner.tell(f"Indexing with {name}. Searches use {self.spec.name} meanwhile.")

        self.with_model(key, start)

    def import_embeddings(self, source: Path, model: str) -> None:
        self.queue("Importing", self._imported, Collection.import_embeddings, source, model=model)

    def import_inat24(self, folder: Path, model: str, choices: dict[str, Any]) -> None:
        method = Collection.import_inat24
        self.queue("Importing iNat24", self._imported, method, folder, model=model, **choices)

    def optimise(self) -> None:
        def done(obstacle: str | None) -> None:
            self.banner.tell(obstacle or "The search indexes are up to date.")

        self.queue("Checking the search indexes", done, Collection.optimise)

    def export(self) -> None:
        if not (results := self.page.results):
            return

        def save(count: int) -> None:
            if path := choose_file_to_save(self, "Export results", "results.csv", "CSV (*.csv)"):
                message = f"Saved {wording.count(count, 'result')} to {path}"
                work = partial(export_csv, results, path, count)
                self.errands.add(
                    Task(
                        "Exporting", lambda job: work(job=job), lambda _: self.banner.tell(message)
                    )
                )

        dialogs.ask_export_count(self, len(results), save)

    def reveal(self) -> None:
        if photo := self.page.grid.current:
            folder = QUrl.fromLocalFile(str(photo.path.parent))

            def fall_back(shown: bool) -> None:
                if not (shown or QDesktopServices.openUrl(folder)):
                    self.banner.warn(f"No file manager answered. The photo is {photo.path}")

            self.background.run(partial(desktop.reveal, photo.path), fall_back, self.warn)

    def copy_path(self) -> None:
        if photo := self.page.grid.current:
            QGuiApplication.clipboard().setText(str(photo.path))

    def look(self, *, changed: bool = False) -> None:
        """Read the collection's status again, since other processes write to it."""

        def read(_: object) -> tuple[Status, float]:
            started = time.monotonic()
            return self.collection.status(), time.monotonic() - started

        self._timer.stop()
        self._looks.request(read, partial(self._take_status, changed))

    def _look_if_quiet(self) -> None:
        # Following an import of millions would take the processor from it.
        if self.jobs.task and not (self.jobs.task.live or self.jobs.task.is_upkeep):
            self._timer.start()
        else:
            self.look()

    def _take_status(self, changed: bool, answer: tuple[Status, float]) -> None:
        earlier, (self.status, seconds) = self.status, answer
        counts = [
            (s.photos, s.offline, s.model, s.searchable.get(s.model))
            for s in (earlier, self.status)
        ]
        if earlier.model != self.status.model:
            self.spec = find_spec(self.status.model)
        if changed or counts[0] != counts[1]:
            self.page.catch_up()
        self.reviewer.catch_up()
        self._timer.start(round(1000 * max(_LOOK_SECONDS, 10 * seconds)))
        if self._warmed != self.status.model and is_installed(self.status.model):
            self._warmed = self.status.model
            self.background.run(self.collection.warm_up, self._warmed_up, self.warn)
        self.changed.emit()

    def _warmed_up(self, device: str) -> None:
        self.device = self.device or device
        self._keep_up()
        self.changed.emit()

    def _keep_up(self) -> None:
        folder = self.collection.folder
        large_graph = str(folder) not in self.preferences.recent(_WITHOUT_GRAPH)

        def start(needed: bool) -> None:
            if needed and not (self.jobs.task or self._upkeep_declined or self.status.waiting):
                work = on_collection(folder, Collection.optimise, large_graph=large_graph)
                self.jobs.add(Task("Preparing the search indexes", work, is_upkeep=True))

        check = partial(self.collection.needs_optimising, large_graph=large_graph)
        self.background.run(check, start, self.warn)

    def _index(
        self, title: str, on_done: Callable[[Any], object], *call: Any, model: str | None = None
    ) -> None:
        self._resume, self._device_note = self.refresh, None
        self.queue(title, on_done, *call, model=model, precision=self.precision, live=True)

    def queue(
        self,
        title: str,
        on_done: Callable[[Any], object],
        method: Callable[..., Any],
        *arguments: object,
        live: bool = False,
        **named: object,
    ) -> None:
        self.banner.hide()
        work = on_collection(self.collection.folder, method, *arguments, **named)
        self.jobs.add(Task(title, work, on_done, live=live))
        self.changed.emit()

    def _job_ended(self, task: Task, finished: bool) -> None:
        self.page.model_is_coming &= self.jobs.task is not None
        self.look(changed=not task.is_upkeep)
        if task.is_upkeep:
            self._upkeep_declined = not finished and self.jobs.task is None
            if self._upkeep_declined:
                self.preferences.add_recent(_WITHOUT_GRAPH, str(self.collection.folder), 100)
        elif finished:
            self._upkeep_declined = False
            self._keep_up()
        elif task.live:
            self.banner.tell("Indexing stopped. What was done is kept.", ("Resume", self._resume))

    def indexed(self, report: IndexReport) -> None:
        show = ("Show skipped files", self.files_wanted.emit)
        text = " ".join(filter(None, (report.describe(), report.device_note)))
        self.banner.tell(text, show if report.skipped else None)

    def _imported(self, report: ImportReport) -> None:
        self.banner.tell(" ".join(report.describe().splitlines()))

    def _note_device(self, progress: Progress) -> None:
        if progress.device and progress.device != self.device:
            self.device = progress.device
            self.changed.emit()
        if progress.device_note and progress.device_note != self._device_note:
            self._device_note = progress.device_note
            self.banner.tell(progress.device_note)

    def warn(self, error: Exception) -> None:
        self.banner.warn(message_for(error))
