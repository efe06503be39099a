"""Choosing, installing, removing and carrying models."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from fieldsearch.base import wording
from fieldsearch.encoders.pack import how_to_get
from fieldsearch.packs import convert
from fieldsearch.packs.archive import SUFFIX, load_model, save_model
from fieldsearch.packs.install import describe_download, install_model, remove_model
from fieldsearch.packs.model_list import ModelListing, list_models
from fieldsearch.ui.common import dialogs
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.helper_jobs import apart
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.table import Cell, Table
from fieldsearch.ui.common.widgets import (
    Banner,
    Label,
    ask,
    button,
    choose_file_to_save,
    column,
    row,
)
from fieldsearch.ui.workspace import Workspace

_KINDS = f"Model packs (*{SUFFIX})"
_TYPICAL_PHOTOS = 100_000


class ModelManager(QDialog):
    # A model has been installed or removed.
    changed = Signal()

    def __init__(
        self, parent: QWidget, background: Background, workspace: Callable[[], Workspace | None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models")
        self._workspace = workspace
        self.listings: list[ModelListing] = []
        self._key = ""
        self.banner, self.jobs, self.table = (
            Banner(),
            JobBar(background),
            Table("Models", sortable=True),
        )
        self._looks = Latest(background, lambda error: self.banner.warn(message_for(error)))
        self.about, self._legend = Label(), Label(role="quiet")
        self.about.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.use = button("&Use for this collection", self._use, "primary")
        self.install = button("&Install", self._install)
        self.remove = button("&Remove", self._remove)
        self.save = button("&Save to a file…", self._save)
        others = (
            button("&Load from a file…", self._load),
            button("&Export another…", self._export),
        )
        actions = row(self.use, self.install, self.remove, self.save, None, *others)
        body = column((self.table, 1), self._legend, self.about, actions, margin=14, spacing=10)
        self.setLayout(column(self.banner, (body, 1), self.jobs, spacing=0))
        self.resize(980, 660)
        self.table.chosen.connect(self._choose)
        self.jobs.failed.connect(self.banner.warn)
        self.jobs.ended.connect(self.look)
        self.jobs.ended.connect(self.changed)

    @property
    def current(self) -> ModelListing | None:
        return next((each for each in self.listings if each.key == self._key), None)

    def present(self) -> None:
        self.look()
        self.show()
        self.raise_()
        self.table.setFocus()

    def look(self) -> None:
        """The list comes at once. The times follow, as this computer may have to be measured."""

        def first(listings: list[ModelListing]) -> None:
            self._fill(listings)
            self._looks.request(apart(list_models, timed=True), self._fill)

        self._looks.request(lambda _: list_models(), first)

    def _fill(self, listings: list[ModelListing]) -> None:
        self.listings, work = listings, self._workspace()
        status = work.status if work and (work.status.photos or work.status.waiting) else None
        in_use = work.status.model if work else None

        def cells(each: ModelListing) -> tuple[Cell, ...]:
            spec, left = each.spec, status.unindexed(each.key) if status else _TYPICAL_PHOTOS
            state = each.state.capitalize() + ", in use" * (each.key == in_use)
            if not spec:
                return each.key, state, "", "", "", None
            size = wording.size(spec.download_bytes)
            return spec.name, state, each.time_for(left), size, spec.licence, spec.published_ap

        keys, chosen = [each.key for each in listings], self._key or in_use
        header = ("Model", "State", "Time to index", "Download", "Licence", "Accuracy")
        self.table.fill(
            header, [*map(cells, listings)], bold=[n for n, key in enumerate(keys) if key == in_use]
        )
        self.table.selectRow(keys.index(chosen) if chosen in keys else 0)
        what = (
            "what it has not seen of this collection" if status else f"{_TYPICAL_PHOTOS:,} photos"
        )
        self._legend.setText(
            "Accuracy is AP@50 on INQUIRE, from its website: higher is better, and newer models "
            f"have none. The time is for {what}, on this computer."
        )

    def _choose(self, number: int) -> None:
        listing, work = self.listings[number], self._workspace()
        self._key, spec = listing.key, listing.spec
        sound = listing.installed and not listing.problem
        lines = [listing.problem or "", f"{spec.key}: {spec.summary}" if spec else ""]
        if spec and not spec.met_real_weights:
            lines.append("It has been checked on random weights only, not yet on its real ones.")
        if spec and spec.source.needs_export and not (sound or convert.can_export()):
            lines.append(how_to_get(spec).replace("`", ""))
        self.about.setText(" ".join(filter(None, lines)))
        self.use.setEnabled(bool(work and sound and work.status.model != listing.key))
        self.install.setText("Check and repa&ir" if listing.installed else "&Install")
        self.remove.setEnabled(listing.installed)
        self.save.setEnabled(sound)

    def _start(
        self,
        title: str,
        say: Callable[[Any], str],
        work: Callable[..., Any],
        *given: object,
        **named: object,
    ) -> None:
        self.banner.hide()
        self._looks.cancel()
        self.jobs.add(
            Task(title, apart(work, *given, **named), lambda done: self.banner.tell(say(done)))
        )

    def _use(self) -> None:
        if work := self._workspace():
            work.use_model(self._key)
            self.hide()

    def _install(self) -> None:
        if not (listing := self.current):
            return
        key, spec = listing.key, listing.spec
        done = f"{spec.name if spec else key} is installed and sound."
        start = partial(self._start, "Installing", lambda _: done, install_model, key)
        if not spec or (listing.installed and not listing.problem):
            start()
        elif spec.source.needs_export and not convert.can_export():
            self.banner.tell(f"{spec.name} cannot be installed here. {how_to_get(spec)}")
        elif spec.source.page:
            title = f"Choose {spec.source.weights.name}, from {spec.source.page}"
            if file := QFileDialog.getOpenFileName(self, title)[0]:
                self._start_export(key, None, Path(file))
        else:
            ask(self, "Download the model?", describe_download(spec), ("Download", start))

    def _remove(self) -> None:
        key, name = self._key, self.current.spec.name if self.current and self.current.spec else ""
        task = Task("Removing", lambda _: remove_model(key), lambda _: self.banner.hide())
        detail = (
            "Collections keep what it has indexed, but cannot be searched with it until it is "
            "installed again. A quick variant shares its files, and goes with it."
        )
        agree = ("Remove", partial(self.jobs.add, task))
        ask(self, f"Remove {name or key} from this computer?", detail, agree, safe=False)

    def _save(self) -> None:
        if path := choose_file_to_save(self, "Save the model", self._key + SUFFIX, _KINDS):
            say = "Saved {}. On the other computer, choose Load from a file.".format
            self._start("Saving", say, save_model, self._key, path)

    def _load(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "Load a model", "", f"{_KINDS};;All (*)")[0]:
            self._start("Loading", "{} is installed.".format, load_model, Path(file))

    def _export(self) -> None:
        dialogs.ask_checkpoint(self, self._start_export)

    def _start_export(self, source: str, key: str | None, weights: Path | None) -> None:
        say, work = convert.Export.describe, convert.export_model
        self._start("Exporting", say, work, source, key=key, weights=weights)
