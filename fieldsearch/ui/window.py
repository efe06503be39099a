"""The main window: its menus and status bar, and which collection it shows."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMessageBox, QStackedWidget, QWidget

from fieldsearch.base import wording
from fieldsearch.base.locations import default_collection
from fieldsearch.collection import Collection, Status
from fieldsearch.encoders.pack import find_spec, is_installed, known_specs
from fieldsearch.packs.install import describe_download
from fieldsearch.store.store import is_collection
from fieldsearch.ui import menus
from fieldsearch.ui.common import theme
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import (
    Banner,
    Label,
    Line,
    ask,
    button,
    caption,
    choose_folder,
    column,
    holder,
)
from fieldsearch.ui.studies.progress_window import ProgressWindow
from fieldsearch.ui.welcome import Welcome
from fieldsearch.ui.workspace import FOR_A_PHOTO, JUDGING, LABELS, Workspace

if TYPE_CHECKING:
    from fieldsearch.ui.bench.bench_window import BenchWindow
    from fieldsearch.ui.manage.doctor_dialog import DoctorDialog
    from fieldsearch.ui.manage.model_manager import ModelManager

_ALWAYS = (
    "add",
    "new",
    "open",
    "recent",
    "inat24",
    "quit",
    "theme",
    "keys",
    "about",
    "models",
    "doctor",
)
_FOR_A_STUDY = (
    *("change_study", "delete_study", "undo", "redo", "hide", "learn", "progress", "second"),
    "export_study",
)
_INDEXES = {
    "auto": "&Automatic",
    "exact": "&Exact",
    "scan": "&Scan of compact codes",
    "hnsw": "&hnswlib graph",
}

_PRECISIONS = {
    "auto": "&Automatic",
    "fp32": "&float32: exact, and slowest",
    "fp16": "float&16: for an NVIDIA GPU",
    "int8": "&int8: for a processor",
}


class MainWindow(QMainWindow):
    def __init__(self, collection: Path | None = None, folder: Path | None = None) -> None:
        """It opens `collection`, or else the latest one. A `folder` alone goes to the default."""
        super().__init__()
        self.preferences = Preferences()
        self.workspace: Workspace | None = None
        self.benchmarks: BenchWindow | None = None
        self.models: ModelManager | None = None
        self.doctor: DoctorDialog | None = None
        self.progress: ProgressWindow | None = None
        self._background = Background(self)
        self._apply_theme()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self.setWindowIcon(theme.icon())
        self.setAcceptDrops(True)
        self.commands: dict[str, QAction]
        self.commands, self._submenus = menus.build(self)
        for name, menu in self._submenus.items():
            menu.aboutToShow.connect(partial(self._fill_submenu, name))
            menu.addAction("…")  # macOS does not open an empty menu.
        for pane in ("filters", "details", "overview"):
            self.commands[pane].setCheckable(True)
            self.commands[pane].setChecked(self.preferences.get(pane, pane != "overview"))
        others = [self.commands[name] for name in ("open", "new", "inat24")]
        self.banner, self._pages = Banner(), QStackedWidget()
        self.welcome = Welcome(self.commands["add"], others, self.open_collection)
        self._pages.addWidget(QWidget())
        self._pages.addWidget(self.welcome)
        self.setCentralWidget(holder(column(self.banner, (self._pages, 1), spacing=0)))
        self.holdings, self.model_and_device = Line("quiet"), Label(role="quiet", wrap=False)
        self.skipped_link = button("", self.commands["skipped"].trigger, "link")
        self.offline_link = button("Find a moved folder", self.commands["relink"].trigger, "link")
        self.statusBar().setContentsMargins(8, 0, 8, 0)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self.holdings)
        self.statusBar().addWidget(self.offline_link)
        self.statusBar().addWidget(self.skipped_link)
        self.statusBar().addPermanentWidget(self.model_and_device)
        self.resize(QSize(1400, 880).boundedTo(self.screen().availableSize() - QSize(8, 40)))
        self.restoreGeometry(QByteArray.fromBase64(self.preferences.get("geometry", "").encode()))
        self._update()
        self._pages.setCurrentIndex(0)
        if collection is None and folder and is_collection(folder):
            collection, folder = folder, None
        latest = None if collection or folder else next(iter(self._recent()), None)
        then = (lambda work: work.add_folders([folder])) if folder else None
        self.open_collection(collection or latest or default_collection(), then, create=not latest)

    @property
    def work(self) -> Workspace:
        """For the commands that are enabled only while a collection is open."""
        assert self.workspace
        return self.workspace

    def open_collection(
        self,
        folder: Path,
        then: Callable[[Workspace], object] | None = None,
        *,
        create: bool = False,
    ) -> None:
        def read() -> tuple[Collection, Status]:
            collection = Collection(folder, create=create)
            try:
                find_spec(collection.model)  # It may come from a computer with other models.
                return collection, collection.status()
            except BaseException:
                collection.close()
                raise

        def show(opened: tuple[Collection, Status]) -> None:
            self._put_away()
            self.banner.hide()
            self.workspace = work = Workspace(*opened, self.preferences, self.commands, self.banner)
            self._pages.addWidget(work)
            work.changed.connect(self._update)
            work.files_wanted.connect(self.commands["skipped"].trigger)
            self.preferences.add_recent("collections", str(work.collection.folder), 10)
            self.update_panes()
            self._update()
            if then:
                then(work)

        def fail(error: Exception) -> None:
            self.banner.warn(message_for(error))
            self._update()

        start = partial(self._background.run, read, show, fail)
        work = self.workspace
        if work and work.collection.folder == folder:
            if then:
                then(work)
        elif work and work.jobs.task and not work.jobs.task.is_upkeep:
            detail = "What it has done is kept, and you can resume it later."
            ask(self, "Stop the job that is running?", detail, ("Stop it", start))
        else:
            start()

    def add_folders(self, folders: list[Path]) -> None:
        place = self.workspace.collection.folder if self.workspace else default_collection()
        self.open_collection(place, lambda work: work.add_folders(folders), create=True)

    def choose_folder_to_add(self) -> None:
        if folder := choose_folder(self, "Choose a folder of photos"):
            self.add_folders([folder])

    def choose_collection(self) -> None:
        if folder := choose_folder(self, "Open a collection"):
            self.open_collection(folder)

    def choose_new_collection(self) -> None:
        start = str(Path.home() / "Photo collection")
        if name := QFileDialog.getSaveFileName(self, "Name the new collection", start)[0]:
            self.open_collection(Path(name), create=True)

    def show_inat24_wizard(self) -> None:
        from fieldsearch.ui.manage.inat24_wizard import Inat24Wizard

        Inat24Wizard(self, self._background, self.preferences, self.open_collection).open()

    def show_benchmarks(self, task: str | None) -> None:
        from fieldsearch.ui.bench.bench_window import BenchWindow

        self.benchmarks = self.benchmarks or BenchWindow(self.work)
        self.benchmarks.present(task)

    def show_progress(self, tab: int) -> None:
        self.progress = self.progress or ProgressWindow(self.work)
        self.progress.present(tab)

    def show_models(self) -> None:
        from fieldsearch.ui.manage.model_manager import ModelManager

        if not self.models:
            self.models = ModelManager(self, self._background, lambda: self.workspace)
            self.models.changed.connect(self._update)
        self.models.present()

    def show_doctor(self) -> None:
        from fieldsearch.ui.manage.doctor_dialog import DoctorDialog

        self.doctor = self.doctor or DoctorDialog(self, self._background)
        self.doctor.present(self.workspace.status.model if self.workspace else None)

    def show_about(self) -> None:
        text = (
            f"fieldsearch {version('fieldsearch')}, under the MIT licence.\n\nIt finds photos by "
            "plain language, on this computer alone.\n\nINQUIRE and iNat24 are by Vendrow, "
            "Pantazis, Shepard, Brostow, Jones, Mac Aodha, Beery and Van Horn (NeurIPS 2024)."
        )
        box = QMessageBox(QMessageBox.Icon.NoIcon, "About fieldsearch", text, parent=self)
        box.setIconPixmap(theme.icon().pixmap(64, 64))
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.open()

    def focus_search(self) -> None:
        self.work.page.bar.setFocus()
        self.work.page.bar.text.selectAll()

    def focus_results(self) -> None:
        self.work.page.grid.start_reviewing()

    def resize_tiles(self, steps: int) -> None:
        slider = self.work.page.slider
        slider.setValue(slider.value() + steps * slider.singleStep())

    def update_panes(self) -> None:
        for name, pane in (
            ("filters", self.work.page.filters),
            ("details", self.work.page.details),
            ("overview", self.work.overview),
        ):
            pane.setVisible(shown := self.commands[name].isChecked())
            self.preferences.set(name, shown)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # A move would delete the original.
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        folders = [path for path in paths if path.is_dir()]
        if len(paths) == 1 and is_collection(paths[0]):
            self.open_collection(paths[0])
        elif folders:
            self.add_folders(folders)
        elif self._pages.currentWidget() is self.workspace:
            self.work.page.bar.add_files(paths)
        elif paths:
            self.banner.tell("Drop a folder of photos first. Then a dropped photo searches them.")

    def closeEvent(self, event: QCloseEvent) -> None:
        self.preferences.set("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        self._background.stop()
        work = self._put_away()
        self.preferences.save()
        self.hide()
        if work:
            work.close_collection()
        self._background.join()

    def _put_away(self) -> Workspace | None:
        work, self.workspace = self.workspace, None
        if self.benchmarks:
            self.benchmarks.close()
            self.benchmarks = None
        if self.progress:
            self.progress.close()
            self.progress = None
        if work:
            work.stop()
            work.changed.disconnect(self._update)
            self._pages.removeWidget(work)
            self._background.run(work.close_collection, lambda _: work.deleteLater(), message_for)
        return work

    def _recent(self) -> list[Path]:
        return [Path(name) for name in self.preferences.recent("collections")]

    def _apply_theme(self) -> None:
        theme.apply(self.preferences.get("theme", "system"))

    def _choose_theme(self, name: str) -> None:
        self.preferences.set("theme", name)
        self._apply_theme()

    def _choose_index(self, name: str) -> None:
        self.work.page.index = name
        self.work.page.run()

    def _fill_submenu(self, name: str) -> None:
        offer = partial(menus.offer, self._submenus[name])
        if name == "recent":
            texts = {str(folder): caption(str(folder), 90) for folder in self._recent()}
            offer(texts, None, lambda folder: self.open_collection(Path(folder)))
        elif name == "theme":
            texts = {each: f"&{each.capitalize()}" for each in theme.THEMES}
            offer(texts, self.preferences.get("theme", "system"), self._choose_theme)
        elif name == "studies":
            reviewer = self.work.reviewer
            offer(
                {"": "None"} | {n: caption(n) for n in reviewer.names}, reviewer.name, reviewer.open
            )
        elif name == "index":
            offer(_INDEXES, self.work.page.index, self._choose_index)
        elif name == "precision":
            offer(_PRECISIONS, self.work.precision, partial(setattr, self.work, "precision"))
        else:
            status = self.work.status
            texts = {
                key: caption(spec.name)
                for key, spec in known_specs().items()
                if is_installed(key) or key in (status.model, *status.searchable)
            }
            offer(texts, status.model, self.work.use_model)

    def _update(self) -> None:
        work = self.workspace
        status = work.status if work else None
        in_use = bool(work and status and (status.photos or status.waiting or work.jobs.task))
        page = work if work and in_use else self.welcome
        if self._pages.currentWidget() is not page:
            self._pages.setCurrentWidget(page)
            page.setFocus()
        photo = work.page.grid.current if work else None
        enabled = dict.fromkeys(self.commands, work is not None) | dict.fromkeys(_ALWAYS, True)
        enabled |= dict.fromkeys((*FOR_A_PHOTO, *JUDGING), photo is not None)
        enabled |= dict.fromkeys(_FOR_A_STUDY, bool(work and work.reviewer.study))
        enabled |= dict.fromkeys(("pause", "stop"), bool(work and work.jobs.task))
        enabled["reveal"] = bool(photo and photo.can_be_opened)
        enabled["export"] = enabled["refine"] = bool(work and work.page.results)
        enabled |= dict.fromkeys(("forget", "refresh", "relink"), bool(status and status.folders))
        for name, action in self.commands.items():
            action.setEnabled(enabled[name])
        labels = work.reviewer.labels if work else ()
        for at, name in enumerate(LABELS):
            self.commands[name].setVisible(at < len(labels))
            self.commands[name].setText(f"Label: {caption(labels[at])}" if at < len(labels) else "")
        if work:
            work.page.viewer.give_up_digits(bool(labels))
        self.offline_link.setVisible(bool(status and status.offline_folders))
        self.skipped_link.setVisible(bool(status and status.skipped))
        self.statusBar().setVisible(work is not None)
        if not (work and status):
            self.setWindowTitle("fieldsearch")
            self.welcome.show_recent(self._recent())
            return
        folder, spec = work.collection.folder, work.spec
        name = "" if folder == default_collection() else f"{wording.printable(folder.name)} – "
        self.setWindowTitle(f"{name}fieldsearch")
        offline = f" · {status.offline:,} offline" if status.offline else ""
        self.holdings.setText(wording.count(status.photos, "photo") + offline)
        self.skipped_link.setText(f"{len(status.skipped):,} skipped")
        self.model_and_device.setText(" · ".join(filter(None, (spec.name, work.device))))
        if page is self.welcome:
            self.welcome.download.show_if_any(
                "" if is_installed(spec.key) else describe_download(spec)
            )
            self.welcome.show_recent([each for each in self._recent() if each != folder])
