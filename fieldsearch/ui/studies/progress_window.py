"""When to stop reviewing, and how well a second reviewer agrees."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QDialog, QFileDialog, QSpinBox, QTabWidget, QWidget

from fieldsearch import review
from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.review import Study, missed_matches, second_reviewer
from fieldsearch.review.missed_matches import Estimate
from fieldsearch.review.second_reviewer import Agreement
from fieldsearch.review.tally import Tally
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Latest, message_for
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import (
    Banner,
    Label,
    ask,
    button,
    choose_file_to_save,
    column,
    holder,
    row,
)
from fieldsearch.ui.workspace import Workspace

_Align = Qt.AlignmentFlag
_NO_ESTIMATE = (
    "A flat curve shows only that the model finds no more. To learn what is left, judge a "
    "random sample of the unseen photos."
)
_NO_AGREEMENT = (
    "Hand a colleague a shuffled sample of the photos that you judged, without your verdicts. They "
    "need only a web browser, and send back one small file."
)
Standing = tuple[Tally, Estimate | None, list[Agreement], dict[int, Photo]]


class Curve(QWidget):
    """Matches found against photos reviewed."""

    found: Sequence[int] = ()

    def plot(self, found: Sequence[int]) -> None:
        self.found = found
        self.setAccessibleName(f"{found[-1] if found else 0} matches in {len(found)} photos")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        values, palette, line = [0, *self.found], self.palette(), self.fontMetrics().height()
        across, up = (_round_up(most) for most in (len(self.found), values[-1]))
        frame = QRectF(self.rect()).adjusted(56, 1.8 * line, -24, -2.4 * line)

        def at(x: float, y: float) -> QPointF:
            return frame.bottomLeft() + QPointF(
                x / across * frame.width(), -y / up * frame.height()
            )

        with QPainter(self) as painter:
            for fifth in range(6):
                x, y = across * fifth // 5, up * fifth // 5
                painter.setPen(palette.mid().color())
                painter.drawLine(QLineF(at(0, y), at(across, y)))
                painter.setPen(palette.placeholderText().color())
                painter.drawText(
                    QRectF(0, at(0, y).y() - line / 2, 50, line), _Align.AlignRight, f"{y:,}"
                )
                below = QRectF(at(x, 0).x() - 40, frame.bottom() + 3, 80, line)
                painter.drawText(below, _Align.AlignCenter, f"{x:,}")
            painter.drawText(self.rect(), _Align.AlignTop, "Matches found")
            painter.drawText(
                self.rect(), _Align.AlignBottom | _Align.AlignHCenter, "Photos reviewed"
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(palette.highlight().color(), 2.5))
            steps = [*range(0, len(values), 1 + len(values) // 1000), len(values) - 1]
            painter.drawPolyline([at(step, values[step]) for step in steps])


def _round_up(most: int) -> int:
    """So that each fifth is a round number."""
    return min(n for power in range(12) for k in (5, 10, 25) if (n := int(k * 10**power)) >= most)


class ProgressWindow(QDialog):
    def __init__(self, work: Workspace) -> None:
        super().__init__(work)
        self._work, self._reviewer = work, work.reviewer
        self.banner, self.jobs, self.tabs = Banner(), JobBar(work.background), QTabWidget()
        self._reading = Latest(work.background, lambda error: self.banner.warn(message_for(error)))
        self._estimate: Estimate | None = None
        self._unsettled: list[Photo] = []
        self.summary, self.curve, self.missed = Label(), Curve(), Label()
        self.sample_size = QSpinBox(
            minimum=missed_matches.LEAST_SIZE, maximum=missed_matches.MOST_SIZE, singleStep=100
        )
        self.sample_size.setValue(missed_matches.USUAL_SIZE)
        self._go_on = button("Judge the sample", self._judge_sample, "primary")
        draw = button("Estimate what I missed", self._draw)
        controls = row(Label("Sample of", wrap=False), self.sample_size, draw, None, self._go_on)
        page = column(self.summary, (self.curve, 1), self.missed, controls, margin=14, spacing=12)
        self.tabs.addTab(holder(page), "&When to stop")
        self.agreed, self.table = Label(), Table("Disagreements")
        self.handed = QSpinBox(minimum=1, maximum=100_000, value=second_reviewer.USUAL_SIZE)
        for spin in (self.sample_size, self.handed):
            spin.setAccessibleName("Photos in the sample")
        self._settle = button("Settle the disagreements", self._show_unsettled, "primary")
        give, take = button("Hand over…", self._hand_over), button("Take back…", self._take_back)
        controls = row(Label("Sample of", wrap=False), self.handed, give, take, None, self._settle)
        page = column(self.agreed, (self.table, 1), controls, margin=14, spacing=12)
        self.tabs.addTab(holder(page), "&Second reviewer")
        self.setLayout(column(self.banner, (self.tabs, 1), self.jobs, spacing=0))
        self.resize(760, 520)
        self.jobs.failed.connect(self.banner.warn)
        self._reviewer.changed.connect(self._read)

    def present(self, tab: int = 0) -> None:
        self.tabs.setCurrentIndex(tab)
        self.show()
        self.activateWindow()
        self._read()

    def _read(self) -> None:
        if not (study := self._reviewer.study):
            self.hide()
        elif self.isVisible():
            self.setWindowTitle(f"Progress of {self._reviewer.name}")
            self._reading.request(partial(_standing, study), self._show)

    def _show(self, standing: Standing) -> None:
        tally, self._estimate, agreements, photos = standing
        self.summary.setText(tally.describe())
        self.curve.plot(tally.curve)
        self.missed.setText(self._estimate.describe() if self._estimate else _NO_ESTIMATE)
        self._go_on.setVisible(bool(self._estimate and self._estimate.to_judge))
        self.agreed.setText("\n".join(each.describe() for each in agreements) or _NO_AGREEMENT)
        differing = [d for each in agreements for d in each.disagreements]
        rows = [
            (photos[d.photo_id].path.name, d.first, d.second, d.settled_as, d.note)
            for d in differing
        ]
        self.table.fill(
            ("Photo", "Yours", "Theirs", "Settled as", "Their note"),
            [[c or "" for c in r] for r in rows],
            wide=(0, 4),
        )
        self._unsettled = [
            *{d.photo_id: photos[d.photo_id] for d in differing if not d.settled_as}.values()
        ]
        self._settle.setVisible(bool(self._unsettled))

    def _draw(self) -> None:
        if not (study := self._reviewer.study):
            return
        draw = partial(review.draw_sample, study, self.sample_size.value())
        start = partial(
            self.jobs.add, Task("Drawing the sample", lambda job: draw(job=job), self._show_sample)
        )
        if self._estimate:
            detail = "Its estimate replaces this one. The verdicts that you gave are kept."
            ask(self, "Draw a new sample?", detail, ("Draw it", start), safe=False)
        else:
            start()

    def _judge_sample(self) -> None:
        if study := self._reviewer.study:
            self._reviewer.in_order(partial(review.sample_photos, study), self._show_sample)

    def _show_sample(self, photos: list[Photo]) -> None:
        left = [photo for photo in photos if photo.id not in self._work.page.grid.verdicts]
        self._review(f"A random sample of {len(left):,}. Judge every one, and see Progress.", left)

    def _show_unsettled(self) -> None:
        self._review(
            "Where the second reviewer differs. Judge each again to settle it.", self._unsettled
        )

    def _review(self, title: str, photos: list[Photo]) -> None:
        self.hide()
        self._reviewer.show_list(title, photos)

    def _hand_over(self) -> None:
        study = self._reviewer.study
        if study and (
            path := choose_file_to_save(self, "Name the new folder", "Second review", "")
        ):
            write = partial(review.hand_over, study, path, self.handed.value())

            def done(count: int) -> None:
                photos = wording.count(count, "photo")
                self.banner.tell(f"Send {path} ({photos}). They open Review.html in it.")

            self.jobs.add(Task("Copying the photos", lambda job: write(job=job), done))

    def _take_back(self) -> None:
        title, kinds = "Choose the table that they saved", "Tables (*.csv *.tsv *.txt)"
        if (study := self._reviewer.study) and (
            name := QFileDialog.getOpenFileName(self, title, "", kinds)[0]
        ):
            self.banner.hide()
            self.jobs.add(
                Task(
                    "Reading", lambda _: review.take_back(study, Path(name)), lambda _: self._read()
                )
            )


def _standing(study: Study, job: Job) -> Standing:
    agreements = review.agreement(study)
    ids = {d.photo_id for each in agreements for d in each.disagreements}
    photos = {number: study.collection.photo(number) for number in ids}
    return review.progress(study, job=job), review.estimate(study, job=job), agreements, photos
