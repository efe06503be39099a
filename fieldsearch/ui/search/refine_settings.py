"""The settings of Refine: which reranker, how deep, and a server's model, key and criteria."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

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
from fieldsearch.ui.common.dialogs import model_chooser
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Label, ask, button, column, field, holder, row

_KEY, _SERVER = "refine", "*"
_WARNING = (
    "A small vision-language model can make the results worse. Try it on a search that you know."
)


def saved(preferences: Preferences, kind: str | None = None) -> Rerank:
    """The last one used, or the last of the kind "server" or "encoder"."""
    held = preferences.get(_KEY, dict[str, Any]())
    with suppress(FieldsearchError, AttributeError, KeyError, TypeError):
        return Rerank(**held[kind or held["kind"]])
    return Rerank()


def with_consent(parent: QWidget, address: str, then: Callable[[], object]) -> None:
    def agree() -> None:
        servers.set_allowed(address, True)
        then()

    if servers.may_receive_photos(address):
        then()
    else:
        question, detail = "Send photos to another computer?", servers.describe_sending(address)
        ask(parent, question, detail, ("Send them", agree), safe=False)


class RefineSettings(QDialog):
    refine_wanted = Signal()

    def __init__(self, parent: QWidget, background: Background, preferences: Preferences) -> None:
        super().__init__(parent)
        self.setWindowTitle("Refine settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._preferences, self._asking = preferences, Latest(background, self._fail)
        self.finished.connect(lambda: self._asking.cancel())
        last, server = saved(preferences), saved(preferences, "server")
        self.using = model_chooser(last.using)
        self.using.setItemText(
            at := self.using.findData(DEFAULT_ENCODER), f"{self.using.itemText(at)} (default)"
        )
        self.using.insertItem(0, "A vision-language model on a server", _SERVER)
        self.using.setCurrentIndex(0 if last.is_server else self.using.currentIndex())
        self.best = QSpinBox(minimum=1, maximum=settings.MAX_DEPTH, value=last.depth)
        self.blend = QSpinBox(maximum=100, singleStep=5, suffix="%")
        self.address = field("Address", "Such as http://localhost:11434 or https://api.openai.com")
        self.address.setText(server.using if server.is_server else "")
        self.key = field("Key", "If it needs one. It goes into the system's keyring.")
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.model = QComboBox(editable=True)
        self.model.setEditText(server.server_model or "")
        self.prompt, self.criteria = field("Question"), QPlainTextEdit("\n".join(server.criteria))
        self.prompt.setText(server.prompt)
        self.criteria.setPlaceholderText("One Yes/No question a line, such as: Is there a collar?")
        self.criteria.setTabChangesFocus(True)
        self.criteria.setFixedHeight(64)
        self.parallel = QSpinBox(minimum=1, maximum=settings.MAX_PARALLEL, value=server.parallel)
        self.timeout = QSpinBox(minimum=1, maximum=3600, value=round(server.timeout), suffix=" s")
        self.outcome = Label()
        self._lay_out()
        self.using.currentIndexChanged.connect(self._kind_changed)
        self._kind_changed()

    def rerank(self) -> Rerank:
        shared: dict[str, Any] = {"depth": self.best.value(), "blend": self.blend.value() / 100}
        if self.using.currentData() != _SERVER:
            return Rerank(self.using.currentData(), **shared)
        return Rerank(
            servers.normalised(self.address.text()),
            **shared,
            server_model=self.model.currentText().strip() or None,
            criteria=self.criteria.toPlainText().splitlines(),
            prompt=self.prompt.text(),
            parallel=self.parallel.value(),
            timeout=self.timeout.value(),
        )

    def _lay_out(self) -> None:
        self._form = form = QFormLayout()
        models = row((self.model, 1), button("List", self._list), button("Test", self._test))
        address = row((self.address, 1), forget := button("Forget", self._forget))
        forget.setToolTip("Remove its key, and ask again before photos are sent there")
        for_all: dict[str, QWidget] = {
            "Refine &with": self.using,
            "How &many of the best": self.best,
        }
        for_all["&Share of the first search"] = self.blend
        self._for_server: dict[str, QWidget] = {
            "&Address": holder(address),
            "&Key": self.key,
            "M&odel": holder(models),
            "&Question": self.prompt,
            "Also &ask": self.criteria,
            "&Requests at once": self.parallel,
            "&Time-out": self.timeout,
            "": Label(_WARNING, "quiet"),
        }
        self._for_server["&Address"].setFocusProxy(self.address)
        self._for_server["M&odel"].setFocusProxy(self.model)
        for name, widget in (for_all | self._for_server).items():
            form.addRow(name, widget)
        go = button("Save and refine", lambda: self._save(refine=True), "primary")
        go.setDefault(True)
        buttons = row(None, button("Cancel", self.reject), button("Save", self._save), go)
        intro = Label("A stronger, slower model takes a second look at the best results.")
        self.setLayout(column(intro, form, self.outcome, None, buttons, margin=14, spacing=12))
        self.setMinimumWidth(640)

    def _kind_changed(self) -> None:
        is_server = self.using.currentData() == _SERVER
        last = saved(self._preferences, "server" if is_server else "encoder")
        usual = settings.YES_NO_BLEND if is_server else settings.ENCODER_BLEND
        self.blend.setValue(round(100 * (last.weight if last.is_server == is_server else usual)))
        for widget in self._for_server.values():
            self._form.setRowVisible(widget, is_server)
        self._tell("")

    def _run(
        self, waiting: str, work: Callable[[Rerank, Job], Any], then: Callable[[Any], object]
    ) -> None:
        """A key that has been typed is saved first."""
        try:
            rerank, key = self.rerank(), self.key.text()
        except FieldsearchError as error:
            self._fail(error)
            return

        def keyed(job: Job) -> Any:
            if key and rerank.is_server:
                servers.save_key(rerank.using, key)
            return work(rerank, job)

        self._tell(waiting)
        self._asking.request(keyed, then)

    def _list(self) -> None:
        from fieldsearch.search.rerank.by_server import list_models

        def show(names: list[str]) -> None:
            chosen = self.model.currentText()
            self.model.clear()
            self.model.addItems(names)
            self.model.setCurrentText(chosen if chosen in names or not names else names[0])
            self._tell(f"The server lists {wording.count(len(names), 'model')}.")

        self._run("Asking the server…", list_models, show)

    def _test(self) -> None:
        from fieldsearch.search.rerank.by_server import try_out

        waiting = "Asking about a drawing. None of your photos is sent…"
        self._run(waiting, try_out, lambda found: self._tell(found.describe()))

    def _forget(self) -> None:
        self.key.clear()
        done = "Its key is removed, and you will be asked before photos go there."
        self._run("", lambda rerank, _: servers.forget(rerank.using), lambda _: self._tell(done))

    def _save(self, *, refine: bool = False) -> None:
        def keep(rerank: Rerank) -> None:
            kind, held = (
                "server" if rerank.is_server else "encoder",
                self._preferences.get(_KEY, dict[str, Any]()),
            )
            self._preferences.set(_KEY, held | {"kind": kind, kind: vars(rerank)})
            self._preferences.save()
            self.accept()
            if refine:
                self.refine_wanted.emit()

        self._run("", lambda rerank, _: rerank, keep)

    def _fail(self, error: Exception) -> None:
        self._tell(message_for(error), "problem")

    def _tell(self, text: str, role: str = "") -> None:
        self.outcome.setProperty("role", role)
        self.outcome.style().polish(self.outcome)
        self.outcome.show_if_any(text)
        self.layout().activate()  # type: ignore[union-attr]
        self.resize(self.width(), self.heightForWidth(self.width()))
        room = self.screen().availableGeometry()
        if self.isVisible() and (below := self.frameGeometry().bottom() - room.bottom()) > 0:
            self.move(self.x(), max(room.top(), self.y() - below))
