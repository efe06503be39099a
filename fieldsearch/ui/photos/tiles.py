"""Painting one photo of the grid."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPalette, QPen

from fieldsearch.base.wording import printable
from fieldsearch.review.verdicts import NO, UNSURE, YES, Verdict
from fieldsearch.search.rerank.refined_results import RefinedHit
from fieldsearch.store.photos import Photo
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.photos.thumbnails import Thumbnail

_PADDING = 7
_Align = Qt.AlignmentFlag
_HIT, _OFFLINE, _UNSURE = QColor("#1f7a5a"), QColor("#4a4f4c"), QColor("#8a6100")
_VERDICTS = {YES: ("✓", _HIT), NO: ("✕", QColor("#a63a26")), UNSURE: ("?", _UNSURE)}


def cell_size(width: int, line_height: int) -> QSize:
    return QSize(width, picture_size(width).height() + line_height + 2 * _PADDING + 2)


def picture_size(cell_width: int) -> QSize:
    width = max(8, cell_width - 2 * _PADDING)
    return QSize(width, width * 3 // 4)


def paint(
    painter: QPainter,
    palette: QPalette,
    cell: QRect,
    photo: Photo | None,
    thumbnail: Thumbnail | None,
    *,
    selected: bool,
    focused: bool,
    verdict: Verdict | None = None,
) -> None:
    frame = QRect(cell.topLeft(), picture_size(cell.width())).translated(_PADDING, _PADDING)
    if selected or focused:
        tint = QColor(palette.highlight().color())
        painter.setPen(QPen(tint, 2 if focused else 1))
        tint.setAlpha(70 if selected else 0)
        painter.setBrush(tint)
        painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 6, 6)
    painter.fillRect(frame, palette.alternateBase())
    if photo is None:
        return
    painter.setPen(palette.placeholderText().color())
    if thumbnail and thumbnail.pixmap:
        # Never cropped: the animal is often at the edge.
        target = QRect(frame)
        target.setSize(
            thumbnail.pixmap.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        target.moveCenter(frame.center())
        painter.setOpacity(0.45 if verdict and verdict.verdict == NO else 1)
        painter.drawPixmap(target, thumbnail.pixmap)
        painter.setOpacity(1)
    elif thumbnail or not photo.has_file:
        _paint_stand_in(painter, frame, photo)
    _paint_caption(painter, palette, cell, frame, photo)
    above = [("✓ Relevant", _HIT)] * descriptions.is_relevant(photo)
    if verdict:
        mark, colour = _VERDICTS[verdict.verdict]
        above.append(
            (f"{mark} {', '.join(verdict.labels) or verdict.verdict.capitalize()}", colour)
        )
    above += [(f"+{photo.group_size - 1:,} more", _OFFLINE)] * (photo.group_size > 1)
    below = [("Offline", _OFFLINE)] * photo.offline
    if isinstance(photo, RefinedHit) and photo.rerank_score is None:
        below.append(("Not refined", _UNSURE) if photo.rerank_problem else ("…", _OFFLINE))
    for question, score in descriptions.criteria(photo).items():
        if score is not None:
            below.append(
                (f"{score:.0%} {descriptions.gist(question)}", _HIT if score > 0.5 else _OFFLINE)
            )
    for badges, top in ((above, True), (below, False)):
        for line, (text, colour) in enumerate(badges):
            _paint_badge(painter, frame, printable(text), colour, line, top=top)


def _paint_stand_in(painter: QPainter, frame: QRect, photo: Photo) -> None:
    usual, slanted = QFont(painter.font()), QFont(painter.font())
    slanted.setItalic(bool(photo.taxon))
    painter.setFont(slanted)
    text = photo.taxon or ("Cannot be read" if photo.can_be_opened else "No picture")
    flags = _Align.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(frame.adjusted(6, 6, -6, -6), flags, printable(text))
    painter.setFont(usual)


def _paint_caption(
    painter: QPainter, palette: QPalette, cell: QRect, frame: QRect, photo: Photo
) -> None:
    line = QRect(
        frame.left(), frame.bottom() + 1, frame.width(), cell.bottom() - frame.bottom() - 2
    )
    metrics, rank, score = (
        painter.fontMetrics(),
        descriptions.rank(photo),
        descriptions.score(photo),
    )
    if score is not None and frame.width() > 150:
        painter.drawText(line, _Align.AlignRight | _Align.AlignVCenter, figure := f"{score:.3f}")
        line.setRight(line.right() - metrics.horizontalAdvance(figure) - 8)
    if rank:
        painter.drawText(line, _Align.AlignVCenter, number := f"{rank:,}")
        line.setLeft(line.left() + metrics.horizontalAdvance(number) + 8)
    painter.setPen(palette.text().color())
    cut = Qt.TextElideMode.ElideRight if photo.taxon else Qt.TextElideMode.ElideMiddle
    name = metrics.elidedText(descriptions.title(photo), cut, line.width())
    painter.drawText(line, _Align.AlignVCenter | Qt.TextFlag.TextSingleLine, name)


def _paint_badge(
    painter: QPainter, frame: QRect, text: str, colour: QColor, line: int, *, top: bool
) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, frame.width() - 20)
    badge = QRect(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 2)
    inset = 4 + line * (badge.height() + 2)
    if inset > frame.height() // 2:
        return  # The details have the rest.
    badge.moveTo(
        frame.left() + 4,
        frame.top() + inset if top else frame.bottom() - badge.height() - inset + 1,
    )
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(badge, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(badge, _Align.AlignCenter, text)
