"""Choosing a benchmark run. The time that it needs is shown before it can be started."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox, QWidget

from fieldsearch import bench
from fieldsearch.base.errors import FieldsearchError
from fieldsearch.bench import Plan, Run, Settings
from fieldsearch.bench.datasets import sources
from fieldsearch.bench.settings import RANDOM, USUAL_DEPTH
from fieldsearch.encoders.devices import PRECISIONS
from fieldsearch.encoders.pack import find_spec, is_installed
from fieldsearch.index.finder import INDEXES
from fieldsearch.packs.install import describe_download, install_model
from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.settings import MAX_DEPTH, Rerank
from fieldsearch.ui.common.dialogs import model_chooser
from fieldsearch.ui.common.helper_jobs import apart, on_collection
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.widgets import Label, PathField, ask, button, column, row
from fieldsearch.ui.search import refine_settings
from fieldsearch.ui.workspace import Workspace

_OUTSIDE, _TABLE, _SERVER = "*", "#", "@"
_TASKS = {
    "fullrank": "Fullrank: search every photo, and score the top 50",
    "rerank": "Rerank: order each query's 100 fixed candidates",
}
_SPLITS = {"test": "Test (as published)", "val": "Validation", "all": "Both"}


def _chooser(texts: dict[str, str]) -> QComboBox:
    chooser = QComboBox()
    for key, text in texts.items():
        chooser.addItem(text, key)
    return chooser


def _select(chooser: QComboBox, key: str | None) -> None:
    chooser.setCurrentIndex(max(0, chooser.findData(key)))


class BenchForm(QWidget):
    finished = Signal(Run)

    def __init__(self, work: Workspace, jobs: JobBar) -> None:
        super().__init__()
        self._folder, self._jobs = work.collection.folder, jobs
        self._preferences = work.preferences
        self._planned: Settings | None = None
        self.task, self.split = _chooser(_TASKS), _chooser(_SPLITS)
        self.data = PathField("Data", "Empty for INQUIRE's own, or a folder in its format")
        self.model = model_chooser(work.status.model)
        self.model.addItem("Random baseline", RANDOM)
        self.model.addItem("Another model, from its own vectors", _OUTSIDE)
        self.model.addItem("Another model, from a table of its scores", _TABLE)
        self.scores = PathField("Scores", "A CSV of query, image and score", "* (*)")
        self.reranker = model_chooser("")
        self.reranker.insertItem(0, "None", "")
        self.reranker.insertItem(1, "The server of Search › Refine settings", _SERVER)
        self.reranker.setCurrentIndex(0)
        self.best = QSpinBox(minimum=1, maximum=MAX_DEPTH, value=USUAL_DEPTH)
        self.unblended = QCheckBox("&Unblended, as in the paper")
        self.vectors = PathField("Image vectors", "An .npz, or shards in a folder or tar", "* (*)")
        self.query_vectors = PathField(
            "Query vectors", "Empty if in the same .npz", "*.npz (*.npz)"
        )
        self.precision = _chooser({name: name for name in PRECISIONS})
        _select(self.precision, "fp32")
        self.index = _chooser({name: name for name in INDEXES})
        _select(self.index, "exact")
        self.taxon_filter = QCheckBox("&Keep to the taxa that a query names (uses metadata)")
        self.seed = QSpinBox(maximum=2**31 - 1)
        self.estimate, self.go = Label(), button("", self._go_on, "primary")
        self._form = form = QFormLayout()
        for name, widget in {
            "&Task": self.task,
            "&Data": self.data,
            "&Split": self.split,
            "&Model": self.model,
            "Image &vectors": self.vectors,
            "&Query vectors": self.query_vectors,
            "S&cores": self.scores,
            "&Precision": self.precision,
            "&Index": self.index,
            "S&eed": self.seed,
            "": self.taxon_filter,
        }.items():
            form.addRow(name, widget)
        form.addRow("&Rerank with", self.reranker)
        form.addRow("&How many", self.best)
        form.addRow("", self.unblended)
        for chooser in (
            self.task,
            self.split,
            self.model,
            self.precision,
            self.index,
            self.reranker,
        ):
            chooser.currentIndexChanged.connect(self._changed)
        for path in (self.data, self.vectors, self.query_vectors, self.scores):
            path.edit.textChanged.connect(self._changed)
        self.taxon_filter.toggled.connect(self._changed)
        self.seed.valueChanged.connect(self._changed)
        self.best.valueChanged.connect(self._changed)
        self.unblended.toggled.connect(self._changed)
        jobs.ended.connect(lambda: self.go.setEnabled(jobs.task is None))
        heading = Label("New run", "heading")
        self.setLayout(
            column(heading, form, self.estimate, row(self.go, None), None, margin=20, spacing=14)
        )
        self.setMaximumWidth(760)
        self._changed()

    def fill_in(self, settings: Settings) -> None:
        if rerank := settings.rerank:
            self.best.setValue(rerank.depth)
            self.unblended.setChecked(not rerank.weight)
        for chooser, key in (
            *(
                (self.task, settings.task),
                (self.split, settings.split),
                (self.index, settings.index),
            ),
            (self.precision, settings.precision),
            (
                self.model,
                _OUTSIDE if settings.vectors else _TABLE if settings.scores else settings.model,
            ),
            (self.reranker, (_SERVER if rerank.is_server else rerank.using) if rerank else None),
        ):
            _select(chooser, key)
        for name in ("data", "vectors", "query_vectors", "scores"):
            getattr(self, name).edit.setText(str(getattr(settings, name) or ""))
        self.taxon_filter.setChecked(settings.taxon_filter)
        self.seed.setValue(settings.seed)

    def choose_task(self, task: str) -> None:
        _select(self.task, task)

    def settings(self) -> Settings:
        model = self.model.currentData()
        outside, searches = model == _OUTSIDE, self._form.isRowVisible(self.index)
        if outside and not self.vectors.path:
            raise FieldsearchError("Choose the file that holds the other model's vectors.")
        if model == _TABLE and not self.scores.path:
            raise FieldsearchError("Choose the table that holds the other model's scores.")
        return Settings(
            *(self.task.currentData(), self.data.path, self.split.currentData()),
            model=None if model in (_OUTSIDE, _TABLE) else model,
            precision=self.precision.currentData(),
            index=self.index.currentData() if searches else "exact",
            taxon_filter=searches and self.taxon_filter.isChecked(),
            vectors=self.vectors.path if outside else None,
            query_vectors=self.query_vectors.path if outside else None,
            seed=self.seed.value(),
            scores=self.scores.path if model == _TABLE else None,
            rerank=self._rerank() if self._form.isRowVisible(self.best) else None,
        )

    def _rerank(self) -> Rerank:
        using = self.reranker.currentData()
        rerank = (
            refine_settings.saved(self._preferences, "server")
            if using == _SERVER
            else Rerank(using)
        )
        if using == _SERVER and not rerank.is_server:
            raise FieldsearchError("No server is set. Give one in Search › Refine settings.")
        blend = 0 if self.unblended.isChecked() else rerank.blend
        return replace(rerank, depth=self.best.value(), blend=blend, criteria=())

    def _changed(self) -> None:
        model = self.model.currentData()
        ours = model not in (RANDOM, _OUTSIDE, _TABLE)
        reranks = ours and bool(self.reranker.currentData())
        searches = ours and self.task.currentData() == "fullrank"
        for widget, shown in (
            *((self.vectors, model == _OUTSIDE), (self.query_vectors, model == _OUTSIDE)),
            *((self.precision, ours), (self.seed, model == RANDOM)),
            *((self.scores, model == _TABLE), (self.reranker, ours)),
            *((self.best, reranks), (self.unblended, reranks)),
            *((self.index, searches), (self.taxon_filter, searches)),
        ):
            self._form.setRowVisible(widget, shown)
        self._planned = None
        self.estimate.setText("")
        self.go.setText("Work out the time needed")

    def _go_on(self) -> None:
        try:
            settings = self.settings()
        except FieldsearchError as error:
            self._jobs.failed.emit(str(error))
            return
        rerank = settings.rerank
        keys = [settings.model or ""] * settings.runs_a_model
        keys += [rerank.using] if rerank and not rerank.is_server else []
        if self._planned:
            self._changed()
            self._start(
                Task(
                    "Benchmark",
                    on_collection(self._folder, bench.run, settings),
                    self.finished.emit,
                )
            )
        elif key := next((each for each in keys if not is_installed(each)), None):
            install = Task(
                "Installing the model", apart(install_model, key), lambda _: self._go_on()
            )
            detail = describe_download(find_spec(key))
            ask(self, "Download the model?", detail, ("Download", partial(self._start, install)))
        elif rerank and rerank.is_server and not servers.may_receive_photos(rerank.using):
            refine_settings.with_consent(self, rerank.using, self._go_on)
        elif needed := sources.download_needed(settings):
            fetch = partial(self._plan, settings, download=True)
            detail = f"This needs {needed}. The data is for non-commercial use."
            ask(self, "Download the benchmark?", detail, ("Download", fetch))
        else:
            self._plan(settings, download=False)

    def _plan(self, settings: Settings, *, download: bool) -> None:
        def show(plan: Plan) -> None:
            self._planned = settings
            self.estimate.setText(f"{plan.describe()} A stopped run can be resumed.")
            self.go.setText("Run")

        work = on_collection(self._folder, bench.plan, replace(settings, download=download))
        self._start(Task("Working out the time needed", work, show))

    def _start(self, task: Task) -> None:
        self.go.setEnabled(False)
        self._jobs.add(task)
