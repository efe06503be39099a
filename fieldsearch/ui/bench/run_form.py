"""Choosing a benchmark run. The time that it needs is shown before it can be started."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QSpinBox, QWidget

from fieldsearch import bench
from fieldsearch.base.errors import FieldsearchError
from fieldsearch.base.locations import StrPath
from fieldsearch.bench import Plan, Run, Settings
from fieldsearch.bench.datasets import sources
from fieldsearch.bench.settings import RANDOM, USUAL_DEPTH
from fieldsearch.encoders.devices import PRECISIONS
from fieldsearch.index.finder import INDEXES
from fieldsearch.search.rerank.settings import MAX_DEPTH, Rerank
from fieldsearch.ui.common import permission
from fieldsearch.ui.common.choosers import chooser, model_chooser, model_names, select
from fieldsearch.ui.common.helper_jobs import on_collection
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.widgets import Label, PathField, ask, button, column, row
from fieldsearch.ui.search.refine_settings import SERVER, saved_rerank
from fieldsearch.ui.workspace import Workspace

# The keys of the drop-down items that are not models. No model can have them.
_OUTSIDE_VECTORS = "*"
_OUTSIDE_SCORES = "#"
_ON_A_SERVER = "@"
_NO_RERANKER = ""
_TASKS = {
    "fullrank": "Fullrank: search every photo, and score the top 50",
    "rerank": "Rerank: order each query's 100 fixed candidates",
}
_SPLITS = {"test": "Test (as published)", "val": "Validation", "all": "Both"}
_LARGEST_SPIN_BOX_VALUE = 2**31 - 1


class BenchForm(QWidget):
    """A run's settings. Its one button first works out the time needed, and then starts the run."""

    finished = Signal(Run)

    def __init__(self, work: Workspace, jobs: JobBar) -> None:
        super().__init__()
        self._folder = work.collection.folder
        self._preferences = work.preferences
        self._jobs = jobs
        # The settings whose time is shown, until the form is changed.
        self._planned: Settings | None = None
        self._make_fields(work.status.model)
        self.estimate = Label()
        self.go = button("", self._go_on, "primary")
        self._lay_out()
        self._watch_fields()
        jobs.ended.connect(lambda: self.go.setEnabled(jobs.task is None))
        self._changed()

    def fill_in(self, settings: Settings) -> None:
        """Show the settings of a saved run."""
        select(self.task, settings.task)
        select(self.split, settings.split)
        select(self.index, settings.index)
        select(self.precision, settings.precision)
        select(self.model, _model_item(settings))
        select(self.reranker, _reranker_item(settings.rerank))
        if settings.rerank:
            self.best.setValue(settings.rerank.depth)
            self.unblended.setChecked(not settings.rerank.weight)
        _show_path(self.data, settings.data)
        _show_path(self.vectors, settings.vectors)
        _show_path(self.query_vectors, settings.query_vectors)
        _show_path(self.scores, settings.scores)
        self.taxon_filter.setChecked(settings.taxon_filter)
        self.seed.setValue(settings.seed)

    def choose_task(self, task: str) -> None:
        """Choose "fullrank" or "rerank"."""
        select(self.task, task)

    def settings(self) -> Settings:
        """Return the settings that the form shows. Its hidden rows do not count.

        Raises:
            FieldsearchError: A file or a server that they need has not been given.
        """
        model = self.model.currentData()
        from_vectors = model == _OUTSIDE_VECTORS
        from_scores = model == _OUTSIDE_SCORES
        searches = self._form.isRowVisible(self.index)
        if from_vectors and not self.vectors.path:
            raise FieldsearchError("Choose the file that holds the other model's vectors.")
        if from_scores and not self.scores.path:
            raise FieldsearchError("Choose the table that holds the other model's scores.")
        return Settings(
            task=self.task.currentData(),
            data=self.data.path,
            split=self.split.currentData(),
            model=None if from_vectors or from_scores else model,
            precision=self.precision.currentData(),
            index=self.index.currentData() if searches else "exact",
            taxon_filter=searches and self.taxon_filter.isChecked(),
            vectors=self.vectors.path if from_vectors else None,
            query_vectors=self.query_vectors.path if from_vectors else None,
            seed=self.seed.value(),
            scores=self.scores.path if from_scores else None,
            rerank=self._rerank() if self._form.isRowVisible(self.best) else None,
        )

    def _make_fields(self, model: str) -> None:
        self.task = chooser(_TASKS)
        self.data = PathField("Data", "Empty for INQUIRE's own, or a folder in its format")
        self.split = chooser(_SPLITS)
        self.model = model_chooser(model)
        self.model.addItem("Random baseline", RANDOM)
        self.model.addItem("Another model, from its own vectors", _OUTSIDE_VECTORS)
        self.model.addItem("Another model, from a table of its scores", _OUTSIDE_SCORES)
        self.vectors = PathField("Image vectors", "An .npz, or shards in a folder or tar", "* (*)")
        self.query_vectors = PathField(
            "Query vectors", "Empty if in the same .npz", "*.npz (*.npz)"
        )
        self.scores = PathField("Scores", "A CSV of query, image and score", "* (*)")
        self.precision = chooser({name: name for name in PRECISIONS})
        select(self.precision, "fp32")
        self.index = chooser({name: name for name in INDEXES})
        select(self.index, "exact")
        self.seed = QSpinBox(maximum=_LARGEST_SPIN_BOX_VALUE)
        self.taxon_filter = QCheckBox("&Keep to the taxa that a query names (uses metadata)")
        rerankers = {_NO_RERANKER: "None", _ON_A_SERVER: "The server of Search › Refine settings"}
        self.reranker = chooser(rerankers | model_names())
        self.best = QSpinBox(minimum=1, maximum=MAX_DEPTH, value=USUAL_DEPTH)
        self.unblended = QCheckBox("&Unblended, as in the paper")

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.addRow("&Task", self.task)
        form.addRow("&Data", self.data)
        form.addRow("&Split", self.split)
        form.addRow("&Model", self.model)
        form.addRow("Image &vectors", self.vectors)
        form.addRow("&Query vectors", self.query_vectors)
        form.addRow("S&cores", self.scores)
        form.addRow("&Precision", self.precision)
        form.addRow("&Index", self.index)
        form.addRow("S&eed", self.seed)
        form.addRow("", self.taxon_filter)
        form.addRow("&Rerank with", self.reranker)
        form.addRow("&How many", self.best)
        form.addRow("", self.unblended)
        self._form = form
        heading = Label("New run", "heading")
        self.setLayout(
            column(heading, form, self.estimate, row(self.go, None), None, margin=20, spacing=14)
        )
        self.setMaximumWidth(760)

    def _watch_fields(self) -> None:
        for box in (self.task, self.split, self.model, self.precision, self.index, self.reranker):
            box.currentIndexChanged.connect(self._changed)
        for path in (self.data, self.vectors, self.query_vectors, self.scores):
            path.edit.textChanged.connect(self._changed)
        for tick in (self.taxon_filter, self.unblended):
            tick.toggled.connect(self._changed)
        for number in (self.seed, self.best):
            number.valueChanged.connect(self._changed)

    def _rerank(self) -> Rerank:
        using = self.reranker.currentData()
        if using == _ON_A_SERVER:
            rerank = saved_rerank(self._preferences, SERVER)
            if not rerank.is_server:
                raise FieldsearchError("No server is set. Give one in Search › Refine settings.")
        else:
            rerank = Rerank(using)
        blend = 0 if self.unblended.isChecked() else rerank.blend
        return replace(rerank, depth=self.best.value(), blend=blend, criteria=())

    def _changed(self) -> None:
        self._show_rows_that_apply()
        self._planned = None
        self.estimate.setText("")
        self.go.setText("Work out the time needed")

    def _show_rows_that_apply(self) -> None:
        model = self.model.currentData()
        runs_a_model = model not in (RANDOM, _OUTSIDE_VECTORS, _OUTSIDE_SCORES)
        reranks = runs_a_model and self.reranker.currentData() != _NO_RERANKER
        searches = runs_a_model and self.task.currentData() == "fullrank"
        form = self._form
        form.setRowVisible(self.vectors, model == _OUTSIDE_VECTORS)
        form.setRowVisible(self.query_vectors, model == _OUTSIDE_VECTORS)
        form.setRowVisible(self.scores, model == _OUTSIDE_SCORES)
        form.setRowVisible(self.seed, model == RANDOM)
        form.setRowVisible(self.precision, runs_a_model)
        form.setRowVisible(self.reranker, runs_a_model)
        form.setRowVisible(self.best, reranks)
        form.setRowVisible(self.unblended, reranks)
        form.setRowVisible(self.index, searches)
        form.setRowVisible(self.taxon_filter, searches)

    def _go_on(self) -> None:
        try:
            settings = self.settings()
            if settings == self._planned:
                self._run(settings)
            else:
                permission.when_ready(
                    self,
                    settings.model if settings.runs_a_model else None,
                    settings.rerank,
                    start_download=self._start,
                    then=partial(self._ask_for_data_and_plan, settings),
                )
        except FieldsearchError as error:
            self._jobs.failed.emit(str(error))

    def _plan(self, settings: Settings, *, download: bool) -> None:
        def show(plan: Plan) -> None:
            self._planned = settings
            self.estimate.setText(f"{plan.describe()} A stopped run can be resumed.")
            self.go.setText("Run")

        make_plan = on_collection(self._folder, bench.plan, replace(settings, download=download))
        self._start(Task("Working out the time needed", make_plan, show))

    def _ask_for_data_and_plan(self, settings: Settings) -> None:
        needed = sources.download_needed(settings)
        if needed:
            detail = f"This needs {needed}. The data is for non-commercial use."
            fetch = partial(self._plan, settings, download=True)
            ask(self, "Download the benchmark?", detail, ("Download", fetch))
        else:
            self._plan(settings, download=False)

    def _run(self, settings: Settings) -> None:
        self._changed()
        run = on_collection(self._folder, bench.run, settings)
        self._start(Task("Benchmark", run, self.finished.emit))

    def _start(self, task: Task) -> None:
        self.go.setEnabled(False)
        self._jobs.add(task)


def _model_item(settings: Settings) -> str | None:
    if settings.vectors:
        return _OUTSIDE_VECTORS
    if settings.scores:
        return _OUTSIDE_SCORES
    return settings.model


def _reranker_item(rerank: Rerank | None) -> str:
    if rerank is None:
        return _NO_RERANKER
    return _ON_A_SERVER if rerank.is_server else rerank.using


def _show_path(box: PathField, path: StrPath | None) -> None:
    box.edit.setText(str(path or ""))
