"""The settings of Refine: which reranker, how deep, and a server's model, key and criteria."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from fieldsearch.base import wording
from fieldsearch.base.errors import FieldsearchError
from fieldsearch.base.jobs import Job
from fieldsearch.search.rerank import servers, settings
from fieldsearch.search.rerank.settings import DEFAULT_ENCODER, Rerank
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.choosers import chooser, model_names, select
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Label, button, column, field, holder, row, set_role

T = TypeVar("T")

# The two kinds of reranker. The preference holds the last settings of each, and under "kind"
# which of them was saved last.
SERVER = "server"
ENCODER = "encoder"
_PREFERENCE = "refine"
# The key of the drop-down list's item for a server. No model can have it.
_ON_A_SERVER = "*"
_LONGEST_TIMEOUT_SECONDS = 3600
_WARNING = (
    "A small vision-language model can make the results worse. Try it on a search that you know."
)


def saved_rerank(preferences: Preferences, kind: str | None = None) -> Rerank:
    """Return the settings that were saved last, or the default ones if there are none.

    Args:
        preferences: Where they are saved.
        kind: `SERVER` or `ENCODER`, for the last settings of that kind.
    """
    saved = preferences.get(_PREFERENCE, dict[str, Any]())
    with suppress(FieldsearchError, AttributeError, KeyError, TypeError):
        return Rerank(**saved[kind or saved["kind"]])
    return Rerank()


def _save_rerank(preferences: Preferences, rerank: Rerank) -> None:
    kind = SERVER if rerank.is_server else ENCODER
    saved = preferences.get(_PREFERENCE, dict[str, Any]())
    preferences.set(_PREFERENCE, {**saved, "kind": kind, kind: asdict(rerank)})
    preferences.save()


class RefineSettings(QDialog):
    """The dialog that chooses a reranker. It can list and test a server's models."""

    refine_wanted = Signal()

    def __init__(self, parent: QWidget, background: Background, preferences: Preferences) -> None:
        super().__init__(parent)
        self.setWindowTitle("Refine settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._preferences = preferences
        self._requests = Latest(background, self._fail)
        self.finished.connect(lambda: self._requests.cancel())
        self._make_shared_fields(saved_rerank(preferences))
        self._make_server_fields(saved_rerank(preferences, SERVER))
        self.outcome = Label()
        self._lay_out()
        self.using.currentIndexChanged.connect(self._kind_changed)
        self._kind_changed()

    def rerank(self) -> Rerank:
        """Return the settings that the dialog shows.

        Raises:
            FieldsearchError: They cannot be used, as when the address is not one.
        """
        depth = self.best.value()
        blend = self.blend.value() / 100
        if self.using.currentData() != _ON_A_SERVER:
            return Rerank(self.using.currentData(), depth=depth, blend=blend)
        return Rerank(
            servers.normalised(self.address.text()),
            depth=depth,
            blend=blend,
            server_model=self.model.currentText().strip() or None,
            criteria=self.criteria.toPlainText().splitlines(),
            prompt=self.prompt.text(),
            parallel=self.parallel.value(),
            timeout=self.timeout.value(),
        )

    def _make_shared_fields(self, last: Rerank) -> None:
        encoders = model_names()
        if DEFAULT_ENCODER in encoders:
            encoders[DEFAULT_ENCODER] += " (default)"
        self.using = chooser(encoders)
        select(self.using, last.using)
        self.using.insertItem(0, "A vision-language model on a server", _ON_A_SERVER)
        if last.is_server:
            select(self.using, _ON_A_SERVER)
        self.best = QSpinBox(minimum=1, maximum=settings.MAX_DEPTH, value=last.depth)
        self.blend = QSpinBox(maximum=100, singleStep=5, suffix="%")

    def _make_server_fields(self, last: Rerank) -> None:
        self.address = field("Address", "Such as http://localhost:11434 or https://api.openai.com")
        self.address.setText(last.using if last.is_server else "")
        self.key = field("Key", "If it needs one. It goes into the system's keyring.")
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.model = QComboBox(editable=True)
        self.model.setEditText(last.server_model or "")
        self.prompt = field("Question")
        self.prompt.setText(last.prompt)
        self.criteria = QPlainTextEdit("\n".join(last.criteria))
        self.criteria.setPlaceholderText("One Yes/No question a line, such as: Is there a collar?")
        self.criteria.setTabChangesFocus(True)
        self.criteria.setFixedHeight(64)
        self.parallel = QSpinBox(minimum=1, maximum=settings.MAX_PARALLEL, value=last.parallel)
        self.timeout = QSpinBox(
            minimum=1, maximum=_LONGEST_TIMEOUT_SECONDS, value=round(last.timeout), suffix=" s"
        )

    def _lay_out(self) -> None:
        forget = button("Forget", self._forget_server)
        forget.setToolTip("Remove its key, and ask again before photos are sent there")
        address_row = holder(row((self.address, 1), forget))
        address_row.setFocusProxy(self.address)
        list_models = button("List", self._list_models)
        model_row = holder(row((self.model, 1), list_models, button("Test", self._test_server)))
        model_row.setFocusProxy(self.model)
        self._server_rows: dict[str, QWidget] = {
            "&Address": address_row,
            "&Key": self.key,
            "M&odel": model_row,
            "&Question": self.prompt,
            "Also &ask": self.criteria,
            "&Requests at once": self.parallel,
            "&Time-out": self.timeout,
            "": Label(_WARNING, "quiet"),
        }
        self._form = QFormLayout()
        self._form.addRow("Refine &with", self.using)
        self._form.addRow("How &many of the best", self.best)
        self._form.addRow("&Share of the first search", self.blend)
        for label, widget in self._server_rows.items():
            self._form.addRow(label, widget)

        refine = button("Save and refine", partial(self._save, refine=True), "primary")
        refine.setDefault(True)
        buttons = row(None, button("Cancel", self.reject), button("Save", self._save), refine)
        intro = Label("A stronger, slower model takes a second look at the best results.")
        self._layout = column(intro, self._form, self.outcome, None, buttons, margin=14, spacing=12)
        self.setLayout(self._layout)
        self.setMinimumWidth(640)

    def _kind_changed(self) -> None:
        is_server = self.using.currentData() == _ON_A_SERVER
        last = saved_rerank(self._preferences, SERVER if is_server else ENCODER)
        is_first_server = is_server and not last.is_server
        blend = settings.YES_NO_BLEND if is_first_server else last.weight
        self.blend.setValue(round(100 * blend))
        for widget in self._server_rows.values():
            self._form.setRowVisible(widget, is_server)
        self._tell("")

    def _request(
        self, work: Callable[[Rerank, Job], T], on_done: Callable[[T], object], meanwhile: str = ""
    ) -> None:
        """Run `work` on the dialog's settings in the background, saving a typed key first."""
        try:
            rerank = self.rerank()
        except FieldsearchError as error:
            self._fail(error)
            return
        key = self.key.text()

        def save_key_and_work(job: Job) -> T:
            if key and rerank.is_server:
                servers.save_key(rerank.using, key)
            return work(rerank, job)

        self._tell(meanwhile)
        self._requests.request(save_key_and_work, on_done)

    def _list_models(self) -> None:
        # Imported late, so that the main window starts sooner.
        from fieldsearch.search.rerank.server_check import list_models

        def show(names: list[str]) -> None:
            chosen = self.model.currentText()
            if names and chosen not in names:
                chosen = names[0]
            self.model.clear()
            self.model.addItems(names)
            self.model.setCurrentText(chosen)
            self._tell(f"The server lists {wording.count(len(names), 'model')}.")

        self._request(list_models, show, meanwhile="Asking the server…")

    def _test_server(self) -> None:
        from fieldsearch.search.rerank.server_check import try_out

        meanwhile = "Asking about a drawing. None of your photos is sent…"
        self._request(try_out, lambda trial: self._tell(trial.describe()), meanwhile)

    def _forget_server(self) -> None:
        self.key.clear()
        message = "Its key is removed, and you will be asked before photos go there."
        self._request(
            lambda rerank, _job: servers.forget(rerank.using), lambda _: self._tell(message)
        )

    def _save(self, *, refine: bool = False) -> None:
        def keep(rerank: Rerank) -> None:
            _save_rerank(self._preferences, rerank)
            self.accept()
            if refine:
                self.refine_wanted.emit()

        # There is no work but to save the key, for which the keyring may be slow.
        self._request(lambda rerank, _job: rerank, keep)

    def _fail(self, error: Exception) -> None:
        self._tell(message_for(error), "problem")

    def _tell(self, text: str, role: str = "") -> None:
        set_role(self.outcome, role)
        self.outcome.show_if_any(text)
        self._fit_on_screen()

    def _fit_on_screen(self) -> None:
        self._layout.activate()
        self.resize(self.width(), self.heightForWidth(self.width()))
        screen = self.screen().availableGeometry()
        overhang = self.frameGeometry().bottom() - screen.bottom()
        if self.isVisible() and overhang > 0:
            self.move(self.x(), max(screen.top(), self.y() - overhang))
