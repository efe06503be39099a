"""When to stop reviewing, and how well a second reviewer agrees."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QCheckBox, QDialog, QSpinBox, QTabWidget, QWidget

from fieldsearch import review
from fieldsearch.base.jobs import Job
from fieldsearch.review import Study, missed_matches, photo_lookup, second_reviewer
from fieldsearch.review.missed_matches import Estimate
from fieldsearch.review.second_reviewer import Agreement, HandedOver
from fieldsearch.review.tally import VerdictTally
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Latest, message_for
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import (
    Banner,
    Label,
    ask,
    button,
    choose_file_to_open,
    choose_file_to_save,
    column,
    holder,
    row,
)
from fieldsearch.ui.studies.curve import Curve
from fieldsearch.ui.studies.reviewer import Reviewer

_NO_ESTIMATE = (
    "A flat curve shows only that the model finds no more. To learn what is left, judge a "
    "random sample of the unseen photos."
)
_NO_AGREEMENT = (
    "Hand a colleague a shuffled sample of the photos that you judged, without your verdicts. They "
    "need only a web browser, and send back one small file."
)
_DISAGREEMENT_COLUMNS = ("Photo", "Yours", "Theirs", "Settled as", "Their note")
_WIDE_COLUMNS = (0, 4)


@dataclass(frozen=True)
class _StudyProgress:
    """All that the window shows. `disputed` has the photos of the disagreements, by id."""

    tally: VerdictTally
    estimate: Estimate | None
    agreements: list[Agreement]
    disputed: dict[int, Photo]


class ProgressWindow(QDialog):
    """The open study's curve and estimate in one tab, and its second reviewers in another."""

    def __init__(self, parent: QWidget, reviewer: Reviewer) -> None:
        super().__init__(parent)
        self._reviewer = reviewer
        self._estimate: Estimate | None = None
        self._unsettled: list[Photo] = []
        self.banner = Banner()
        self.jobs = JobBar(reviewer.background)
        self._reading = Latest(
            reviewer.background, lambda error: self.banner.warn(message_for(error))
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(self._make_stopping_tab(), "&When to stop")
        self.tabs.addTab(self._make_second_reviewer_tab(), "&Second reviewer")
        self.setLayout(column(self.banner, (self.tabs, 1), self.jobs, spacing=0))
        self.resize(760, 520)
        self.jobs.failed.connect(self.banner.warn)
        reviewer.changed.connect(self._read)

    def present(self, tab: int = 0) -> None:
        """Bring the window up at one of its tabs, with fresh figures."""
        self.tabs.setCurrentIndex(tab)
        self.show()
        self.activateWindow()
        self._read()

    def _make_stopping_tab(self) -> QWidget:
        self.summary = Label()
        self.curve = Curve()
        self.missed = Label()
        self.sample_size = QSpinBox(
            minimum=missed_matches.LEAST_SIZE, maximum=missed_matches.MOST_SIZE, singleStep=100
        )
        self.sample_size.setValue(missed_matches.USUAL_SIZE)
        self.sample_size.setAccessibleName("Photos in the sample")
        self._go_on = button("Judge the sample", self._judge_sample, "primary")
        draw = button("Estimate what I missed", self._draw)
        controls = row(Label("Sample of", wrap=False), self.sample_size, draw, None, self._go_on)
        return holder(
            column(self.summary, (self.curve, 1), self.missed, controls, margin=14, spacing=12)
        )

    def _make_second_reviewer_tab(self) -> QWidget:
        self.agreed = Label()
        self.table = Table("Disagreements")
        self.handed = QSpinBox(minimum=1, maximum=photo_lookup.MAX_AT_ONCE)
        self.handed.setValue(second_reviewer.USUAL_SIZE)
        self.handed.setAccessibleName("Photos to hand over")
        self.include_people = QCheckBox("Include pictures of &people")
        self._settle = button("Settle the disagreements", self._show_unsettled, "primary")
        choices = row(Label("Sample of", wrap=False), self.handed, self.include_people, None)
        controls = row(
            button("Hand over…", self._hand_over),
            button("Take back…", self._take_back),
            None,
            self._settle,
        )
        return holder(
            column(self.agreed, (self.table, 1), choices, controls, margin=14, spacing=12)
        )

    def _read(self) -> None:
        study = self._reviewer.study
        if study is None:
            self.hide()
        elif self.isVisible():
            self.setWindowTitle(f"Progress of {self._reviewer.name}")
            self._reading.request(partial(_read_progress, study), self._show)

    def _show(self, progress: _StudyProgress) -> None:
        estimate = progress.estimate
        self._estimate = estimate
        self.summary.setText(progress.tally.describe())
        self.curve.plot(progress.tally.curve)
        self.missed.setText(estimate.describe() if estimate else _NO_ESTIMATE)
        self._go_on.setVisible(bool(estimate and estimate.to_judge and not estimate.stale))
        self._show_agreements(progress)

    def _show_agreements(self, progress: _StudyProgress) -> None:
        summaries = [agreement.describe() for agreement in progress.agreements]
        self.agreed.setText("\n".join(summaries) or _NO_AGREEMENT)
        rows = []
        unsettled = {}
        for agreement in progress.agreements:
            for differing in agreement.disagreements:
                photo = progress.disputed[differing.photo_id]
                settled = differing.settled_as or ""
                rows.append(
                    (photo.path.name, differing.first, differing.second, settled, differing.note)
                )
                if not settled:
                    unsettled[photo.id] = photo
        self.table.fill(_DISAGREEMENT_COLUMNS, rows, wide=_WIDE_COLUMNS)
        self._unsettled = list(unsettled.values())
        self._settle.setVisible(bool(unsettled))

    def _draw(self) -> None:
        study = self._reviewer.study
        if study is None:
            return
        size = self.sample_size.value()
        task = Task(
            "Drawing the sample",
            lambda job: review.draw_sample(study, size, job=job),
            self._show_sample,
        )
        if self._estimate and not self._estimate.stale:
            detail = "Its estimate replaces this one. The verdicts that you gave are kept."
            agree = ("Draw it", partial(self.jobs.add, task))
            ask(self, "Draw a new sample?", detail, agree, safe=False)
        else:
            self.jobs.add(task)

    def _judge_sample(self) -> None:
        if study := self._reviewer.study:
            read = partial(missed_matches.sample_to_judge, study)
            self._reviewer.in_order(read, self._show_sample)

    def _show_sample(self, photos: list[Photo]) -> None:
        title = f"A random sample of {len(photos):,}. Judge every one, and see Progress."
        self._review(title, photos)

    def _show_unsettled(self) -> None:
        title = "Where the second reviewer differs. Judge each again to settle it."
        self._review(title, self._unsettled)

    def _review(self, title: str, photos: list[Photo]) -> None:
        self.hide()
        self._reviewer.show_list(title, photos)

    def _hand_over(self) -> None:
        study = self._reviewer.study
        if study is None:
            return
        folder = choose_file_to_save(self, "Name the new folder", "Second review", "")
        if folder is None:
            return
        size = self.handed.value()
        include_people = self.include_people.isChecked()

        def write(job: Job) -> HandedOver:
            return review.hand_over(study, folder, size, include_people=include_people, job=job)

        def done(handed: HandedOver) -> None:
            self.banner.tell(handed.describe(folder))

        self.jobs.add(Task("Copying the photos", write, done))

    def _take_back(self) -> None:
        study = self._reviewer.study
        if study is None:
            return
        kinds = "Tables (*.csv *.tsv *.txt *.xlsx *.xls *.ods)"
        table = choose_file_to_open(self, "Choose the table that they saved", kinds)
        if table is None:
            return
        self.banner.hide()
        self.jobs.add(
            Task("Reading", lambda _job: review.take_back(study, table), lambda _: self._read())
        )


def _read_progress(study: Study, job: Job) -> _StudyProgress:
    agreements = review.agreement(study)
    disputed = {
        differing.photo_id: study.collection.photo(differing.photo_id)
        for agreement in agreements
        for differing in agreement.disagreements
    }
    return _StudyProgress(
        tally=review.progress(study, job=job),
        estimate=review.estimate(study, job=job),
        agreements=agreements,
        disputed=disputed,
    )
