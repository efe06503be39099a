"""The commands that look after an archive: moved folders, imports, checks and backups."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox

from fieldsearch.base import wording
from fieldsearch.collection import Collection
from fieldsearch.exchange.labels.label_import import LabelReport
from fieldsearch.maintenance.integrity import CheckReport
from fieldsearch.store.knowledge import Import
from fieldsearch.ui.common import dialogs
from fieldsearch.ui.common.helper_jobs import on_collection
from fieldsearch.ui.common.job_bar import Task
from fieldsearch.ui.common.widgets import choose_file_to_save
from fieldsearch.ui.workspace import Workspace


def _errand(
    work: Workspace, title: str, on_done: Callable[[Any], object], *call: Any, **named: Any
) -> None:
    """Work that need not wait for indexing to end."""

    def done(result: object) -> None:
        on_done(result)
        work.look(changed=True)

    work.errands.add(Task(title, on_collection(work.collection.folder, *call, **named), done))


def relink(work: Workspace) -> None:
    folders = list(dict.fromkeys([*work.status.offline_folders, *work.status.folders]))
    start = partial(work.queue, "Finding the photos", work.indexed, Collection.relink, live=True)
    dialogs.ask_new_place(work, folders, start)


def import_labels(work: Workspace, *, sites: bool = False) -> None:
    from fieldsearch.ui.manage.import_dialog import ImportDialog

    def done(report: LabelReport) -> None:
        show = ("Show what did not match", lambda: dialogs.show_unmatched(work, report.unmatched))
        work.banner.tell(report.describe(), show if report.unmatched else None)

    def start(method: Callable[..., LabelReport], path: Path, choices: dict[str, Any]) -> None:
        _errand(work, "Importing", done, method, path, **choices)

    ImportDialog(work, work.collection.folder, work.background, sites, start).open()


def undo_import(work: Workspace) -> None:
    def done(_: object) -> None:
        work.page.filters.clear()
        work.banner.tell("The import is undone.")

    def choose(imports: list[Import]) -> None:
        if imports:
            undo = partial(_errand, work, "Undoing the import", done, Collection.undo_import)
            dialogs.ask_import_to_undo(work, imports, undo)
        else:
            work.banner.tell("No labels or sites have been imported.")

    work.background.run(work.collection.imports, choose, work.warn)


def forget(work: Workspace) -> None:
    def done(count: int) -> None:
        work.banner.tell(f"Forgot {wording.count(count, 'photo')}.")
        work.page.filters.clear()
        work.look()

    def start(folder: Path, offline_only: bool) -> None:
        act = partial(work.collection.forget, folder, offline_only=offline_only)
        work.errands.add(Task("Forgetting", lambda _: act(), done))

    dialogs.ask_folder_to_forget(work, work.status.folders, start)


def set_event_gap(work: Workspace) -> None:
    def change(seconds: float) -> None:
        save = partial(setattr, work.collection, "event_gap", seconds)
        work.background.run(save, lambda _: work.page.run(), work.warn)

    ask = partial(dialogs.ask_event_gap, work, change)
    work.background.run(lambda: work.collection.event_gap, ask, work.warn)


def check(work: Workspace) -> None:
    def done(report: CheckReport) -> None:
        work.banner.tell(report.describe(), role="error" if report.problems else "note")

    work.queue("Checking the collection", done, Collection.check)


def back_up(work: Workspace) -> None:
    name = f"{work.collection.folder.name} backup {date.today()}"
    if path := choose_file_to_save(work, "Name the backup's folder", name, ""):
        text = f"Backed up to {path}. To use the backup, open it as a collection."
        _errand(work, "Backing up", lambda _: work.banner.tell(text), Collection.backup, path)


def index_on_cluster(work: Workspace) -> None:
    def start(folder: Path, scheduler: str) -> None:
        work.preferences.set("scheduler", scheduler)
        work.add_folders([folder], scheduler)

    dialogs.ask_cluster(work, work.preferences.get("scheduler", ""), start)


def export_embeddings(work: Workspace) -> None:
    relative = QCheckBox("&Relative paths, for the same photos on another computer")

    def done(path: Path, count: int) -> None:
        work.banner.tell(f"Saved {wording.count(count, 'vector')} to {path}")

    def save() -> None:
        if path := choose_file_to_save(work, "Name the new folder", work.status.model, ""):
            export = partial(Collection.export_embeddings, relative=relative.isChecked())
            _errand(work, "Exporting", partial(done, path), export, path)

    intro = f"Write the vectors of {work.spec.name} in the layout of clip-retrieval."
    dialogs.ask_for(work, "Export embeddings", intro, {"": relative}, "Export…", save)


def show_files(work: Workspace) -> None:
    show = partial(dialogs.show_skipped, work, work.status.skipped)
    work.background.run(work.collection.accounts, show, work.warn)
