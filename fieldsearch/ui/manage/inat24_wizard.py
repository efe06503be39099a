"""A wizard that says what to download for iNat24, checks the disk, and starts the import."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QWidget,
    QWizard,
    QWizardPage,
)

from fieldsearch.base import wording
from fieldsearch.base.locations import absolute
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.inat24 import import_plan, inat24_import
from fieldsearch.exchange.inat24.import_plan import ImportPlan
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Label, PathField, column, field
from fieldsearch.ui.workspace import Workspace

_PARTS = (
    (
        *("Embeddings", inat24_import.EMBEDDINGS_BYTES, inat24_import.EMBEDDINGS_PAGE),
        f"Enough to search all of iNat24 and to run Fullrank. Download <b>{inat24_import.PUBLISHED_MODEL}"
        "</b> by hand, from the Google Drive link on this page. There is no need to unpack it.",
    ),
    (
        *("Metadata", inat24_import.METADATA_BYTES, inat24_import.METADATA_ADDRESS),
        "Common names, dates, positions, licences and rights holders. This wizard can fetch it.",
    ),
    (
        *("Photos", inat24_import.PHOTOS_BYTES, inat24_import.PHOTOS_ADDRESS),
        "Without them a result shows its species and no picture. This wizard can stream the "
        "archive and keep only the taxa that you choose.",
    ),
)


class _Page(QWizardPage):
    def __init__(self, title: str, is_complete: Callable[[], bool] = lambda: True) -> None:
        super().__init__()
        self.setTitle(title)
        self._is_complete = is_complete

    def isComplete(self) -> bool:
        return self._is_complete()


class Inat24Wizard(QWizard):
    def __init__(
        self,
        parent: QWidget,
        background: Background,
        preferences: Preferences,
        open_collection: Callable[..., None],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import iNat24")
        self.setWizardStyle(QWizard.WizardStyle.ClassicStyle)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setButtonText(QWizard.WizardButton.FinishButton, "Import")
        self.resize(780, 480)
        self._preferences, self._open_collection = preferences, open_collection
        self._planning = Latest(background, self._fail)
        self.plan: ImportPlan | None = None
        self.addPage(self._what_to_download())
        self._choices = self._what_to_import()
        self.addPage(self._choices)
        self._soon = QTimer(self, singleShot=True, interval=250)
        self._soon.timeout.connect(self._make_plan)
        self.currentIdChanged.connect(self._changed)
        self.finished.connect(self._planning.cancel)
        self.accepted.connect(self._start)
        self.folder.setFocus()

    def _what_to_download(self) -> QWizardPage:
        page = _Page("What to download", lambda: self.folder.path is not None)
        parts = QLabel(wordWrap=True, openExternalLinks=True, textFormat=Qt.TextFormat.RichText)
        parts.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        parts.setText(
            "".join(
                f"<p><b>{name}, {wording.size(size)}.</b> {purpose}<br>"
                f"<a href='{html.escape(address)}'>{html.escape(address)}</a></p>"
                for name, size, address, purpose in _PARTS
            )
        )
        intro = Label(
            "iNat24 is five million photos from iNaturalist, for non-commercial use. Put any of "
            "its three parts in one folder. They may come in any order, now or later."
        )
        self.folder = PathField("The folder for iNat24's files")
        self.folder.edit.setText(self._preferences.get("inat24_folder", ""))
        self.folder.edit.textChanged.connect(page.completeChanged)
        form = QFormLayout()
        form.addRow("&Folder for these files", self.folder)
        page.setLayout(column(intro, parts, None, form, spacing=12))
        return page

    def _what_to_import(self) -> QWizardPage:
        page = _Page("What to import", lambda: bool(self.plan and not self.plan.obstacles))
        self.metadata = QCheckBox(
            f"Download the &metadata ({wording.size(inat24_import.METADATA_BYTES)})"
        )
        self.photos = QComboBox()
        self.photos.addItem("Only those already in the folder", "")
        self.photos.addItem("Stream them from iNat24's address", inat24_import.PHOTOS_ADDRESS)
        self.photos.addItem("Stream them from another file or address", None)
        self.archive = PathField("train.tar.gz", "Its path or address", "Archives (*.gz *.tar)")
        self.taxa = field("Taxa to keep", "Such as: Herpestidae; owls. Empty keeps every photo.")
        self.model = QComboBox()
        self.model.addItem("The one that the embeddings are for", None)
        for key, spec in known_specs().items():
            self.model.addItem(spec.name, key)
        self.collection = PathField("The collection's folder")
        self.summary, self.problem = Label(), Label(role="problem")
        self._form = form = QFormLayout()
        form.addRow("", self.metadata)
        form.addRow("&Photos", self.photos)
        form.addRow("&Archive", self.archive)
        form.addRow("&Taxa to keep", self.taxa)
        form.addRow("M&odel", self.model)
        form.addRow("&Collection", self.collection)
        self.metadata.toggled.connect(self._changed)
        for chooser in (self.photos, self.model):
            chooser.currentIndexChanged.connect(self._changed)
        for edit in (self.archive.edit, self.taxa, self.collection.edit):
            edit.textChanged.connect(self._changed)
        page.setLayout(column(form, self.summary, self.problem, None, spacing=12))
        return page

    def _options(self) -> dict[str, Any]:
        source = self.photos.currentData()
        return {
            "metadata_from": inat24_import.METADATA_ADDRESS if self.metadata.isChecked() else None,
            "photos_from": (self.archive.edit.text().strip() if source is None else source) or None,
            "taxa": [t.strip() for t in self.taxa.text().replace(",", ";").split(";") if t.strip()],
        }

    def _places(self) -> tuple[Path, Path]:
        folder = absolute(self.folder.path or "")
        return folder, absolute(self.collection.path or folder / "iNat24 collection")

    def _changed(self) -> None:
        self.plan = None
        self._planning.cancel()
        self._choices.completeChanged.emit()
        self._form.setRowVisible(self.archive, self.photos.currentData() is None)
        self.collection.edit.setPlaceholderText(str(self._places()[0] / "iNat24 collection"))
        if self.currentPage() is self._choices:
            self._soon.start()

    def _make_plan(self) -> None:
        make = partial(
            import_plan.plan_import, *self._places(), self.model.currentData(), **self._options()
        )
        self._planning.request(lambda _: make(), self._show_plan)

    def _show_plan(self, plan: ImportPlan) -> None:
        self.plan = plan
        self.summary.setText("\n".join(plan.lines))
        self.problem.setText("\n".join(plan.obstacles))
        self._choices.completeChanged.emit()

    def _fail(self, error: Exception) -> None:
        self.summary.setText("")
        self.problem.setText(message_for(error))

    def _start(self) -> None:
        assert self.plan
        (folder, collection), model, options = self._places(), self.plan.model, self._options()
        self._preferences.set("inat24_folder", str(folder))

        def begin(work: Workspace) -> None:
            work.with_model(model, partial(work.import_inat24, folder, model, options))

        self._open_collection(collection, begin, create=True)
