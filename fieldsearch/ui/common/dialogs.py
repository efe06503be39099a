"""The small dialogs of the main window."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QSpinBox,
    QWidget,
)

from fieldsearch.base import wording
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.labels.label_import import Unmatched
from fieldsearch.store.files import Skipped
from fieldsearch.store.knowledge import Import
from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import Label, PathField, column, field

_Buttons = QDialogButtonBox.StandardButton
_OTHER_KEYS = (
    ("Earlier searches", "Down, in the search box"),
    ("Move through the photos", "Arrows, Page Up, Page Down, Home, End"),
    ("Select several", "Shift+arrows, Ctrl+Space"),
    ("Open or close the viewer", "Space"),
    ("Viewer: previous, next", "Left, Right"),
    ("Viewer: zoom, fit, actual size", "+, -, 0, Z"),
    ("Viewer: the frames of the event", "Comma, full stop"),
    ("A study's labels", "1 to 9"),
    ("Viewer: pan", "Shift+arrows"),
)


def _dialog(parent: QWidget, title: str) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def _show_table(parent: QWidget, title: str, intro: str, table: Table) -> None:
    dialog, buttons = _dialog(parent, title), QDialogButtonBox(_Buttons.Close)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(Label(intro), (table, 1), buttons, margin=14))
    dialog.resize(940, 520)
    dialog.show()


def ask_for(
    parent: QWidget,
    title: str,
    intro: str,
    fields: Mapping[str, QWidget],
    verb: str,
    on_accept: Callable[[], object],
) -> QFormLayout:
    dialog, form = _dialog(parent, title), QFormLayout()
    for name, widget in fields.items():
        form.addRow(name, widget)
    buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
    buttons.button(_Buttons.Ok).setText(verb)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.accepted.connect(on_accept)
    dialog.setLayout(column(Label(intro), form, buttons, margin=14, spacing=12))
    dialog.setMinimumWidth(520)
    dialog.open()
    return form


def show_skipped(parent: QWidget, skipped: Sequence[Skipped], accounts: Mapping[str, int]) -> None:
    table = Table("Skipped files", sortable=True)
    rows = [(each.path.name, each.reason, str(each.path.parent)) for each in skipped]
    table.fill(("File", "Reason", "Folder"), rows, wide=(1,))
    table.setColumnWidth(0, min(240, table.columnWidth(0)))
    table.setColumnWidth(2, min(260, table.columnWidth(2)))
    intro = "They are not searched. One that changes is tried again at the next refresh."
    intro = f"{wording.count(len(rows), 'file')} gave no photo. {intro if rows else ''}"
    intro += "\nAll files: " + (", ".join(f"{n:,} {k}" for k, n in accounts.items() if n) or "none")
    _show_table(parent, "Skipped files", intro, table)


def show_shortcuts(parent: QWidget, actions: Sequence[QAction]) -> None:
    native, table = QKeySequence.SequenceFormat.NativeText, Table("Keyboard shortcuts")
    rows = [(a.text().replace("&", "").rstrip("…"), a.shortcut().toString(native)) for a in actions]
    rows = [row for row in rows if not row[1].isdigit()]
    table.fill(("Command", "Keys"), [*(row for row in rows if row[1]), *_OTHER_KEYS], wide=(0, 1))
    _show_table(parent, "Keyboard shortcuts", "Tab moves between the parts of the window.", table)


def ask_export_count(parent: QWidget, total: int, then: Callable[[int], object]) -> None:
    count = QSpinBox(minimum=1, maximum=total, value=min(total, 200))
    count.setGroupSeparatorShown(True)
    intro = f"All {total:,} photos searched are ranked, whether or not they match. Export the best:"
    ask_for(
        parent, "Export results", intro, {"&Results": count}, "Export…", lambda: then(count.value())
    )


class _FolderChooser(QComboBox):
    """One of the collection's folders, or a path that is typed."""

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__(editable=True)
        self._real = {wording.printable(folder): folder for folder in folders}
        self.addItems(list(self._real))

    @property
    def path(self) -> Path | None:
        text = self.currentText()
        return self._real.get(text) or (Path(text.strip()) if text.strip() else None)


def ask_folder_to_forget(
    parent: QWidget, roots: Sequence[Path], then: Callable[[Path, bool], object]
) -> None:
    folder, offline = _FolderChooser(roots), QCheckBox("&Only the photos that are offline")
    intro = (
        "The photos of this folder, or of a subfolder that you type, leave the collection. The "
        "files are not touched, and adding the folder again brings them back."
    )

    def accept() -> None:
        if folder.path:
            then(folder.path, offline.isChecked())

    ask_for(parent, "Forget a folder", intro, {"&Folder": folder, "": offline}, "Forget", accept)


def ask_new_place(
    parent: QWidget, roots: Sequence[Path], then: Callable[[Path, Path], object]
) -> None:
    old, new = _FolderChooser(roots), PathField("Where it is now")
    intro = (
        "If a folder has moved, or its drive has another letter, say where it is now. Its photos "
        "need no indexing again. A drive that is only unplugged needs nothing from you."
    )

    def accept() -> None:
        if old.path and new.path:
            then(old.path, new.path)

    ask_for(
        parent, "Find a moved folder", intro, {"It &was": old, "It is &now": new}, "Relink", accept
    )


def ask_import_to_undo(
    parent: QWidget, imports: Sequence[Import], then: Callable[[int], object]
) -> None:
    chooser = QComboBox()
    for each in reversed(imports):
        about = f"{each.kind}, {wording.count(each.photos, 'photo')}, {each.imported_at[:10]}"
        chooser.addItem(wording.printable(f"{each.path.name} ({about})"), each.id)
    intro = "What this file said of the photos is taken back, and their own values return."
    fields = {"&Import": chooser}
    ask_for(parent, "Undo an import", intro, fields, "Undo", lambda: then(chooser.currentData()))


def ask_event_gap(parent: QWidget, then: Callable[[float], object], seconds: float) -> None:
    gap = QSpinBox(maximum=10**6, value=round(seconds), suffix=" s")
    intro = "Photos from one site or folder and one camera are one event, until a longer pause:"
    ask_for(parent, "Events", intro, {"&Longest pause": gap}, "Set", lambda: then(gap.value()))


def show_unmatched(parent: QWidget, unmatched: Sequence[Unmatched]) -> None:
    table = Table("Not matched", sortable=True)
    table.fill(("Name", "Why"), [(each.name, each.reason) for each in unmatched], wide=(0, 1))
    _show_table(parent, "Not matched", "Nothing was imported for these names.", table)


def model_chooser(current: str) -> QComboBox:
    """Each item's data is a model's key."""
    chooser = QComboBox()
    for key, spec in known_specs().items():
        chooser.addItem(spec.name, key)
    chooser.setCurrentIndex(max(0, chooser.findData(current)))
    return chooser


def ask_checkpoint(parent: QWidget, then: Callable[[str, str | None, Path | None], object]) -> None:
    source = PathField("Checkpoint", "A hub id, a folder, or an architecture of open_clip")
    weights, key = (
        PathField("Weights", "Only for an architecture", "* (*)"),
        field("Key", "Optional"),
    )
    intro = (
        "Make a model from any CLIP or SigLIP checkpoint. This needs fieldsearch's export extra. "
        "A hub id is downloaded."
    )

    def accept() -> None:
        if text := source.edit.text().strip():
            then(text, key.text().strip() or None, weights.path)

    fields = {"&Checkpoint": source, "&Weights": weights, "&Key": key}
    ask_for(parent, "Export a model", intro, fields, "Export", accept)


def ask_cluster(parent: QWidget, address: str, then: Callable[[Path, str], object]) -> None:
    folder, scheduler = PathField("Folder"), field("Scheduler", "Such as tcp://node1:8786")
    scheduler.setText(address)
    intro = (
        "The workers of a Dask cluster read and encode the photos. They need this fieldsearch, "
        "the model, and the folder under the same path. Use it only on a network that you trust."
    )

    def accept() -> None:
        if folder.path:
            then(folder.path, scheduler.text().strip())

    fields = {"&Folder": folder, "&Scheduler": scheduler}
    ask_for(parent, "Index on a cluster", intro, fields, "Index", accept)


def ask_embeddings(parent: QWidget, model: str, then: Callable[[Path, str], object]) -> None:
    source, chooser = (
        PathField("Embeddings", "A folder, or the path of a tar archive"),
        model_chooser(model),
    )
    intro = (
        "Import vectors that were computed elsewhere: a folder with img_emb and metadata, as "
        "clip-retrieval writes it. They are joined to photos by path."
    )
    fields = {"&Embeddings": source, "&Model that made them": chooser}

    def accept() -> None:
        if source.path:
            then(source.path, chooser.currentData())

    ask_for(parent, "Import embeddings", intro, fields, "Import", accept)
