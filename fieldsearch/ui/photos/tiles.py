"""Painting one photo's tile: its picture, the caption below it, and badges over it."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPalette, QPen

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.base.wording import printable
from fieldsearch.review.verdicts import NO, UNSURE, YES
from fieldsearch.search.rerank.refined_results import RefinedHit
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View
from fieldsearch.ui.photos import boxes, descriptions
from fieldsearch.ui.photos.descriptions import Marks
from fieldsearch.ui.photos.thumbnails import Thumbnail
from fieldsearch.ui.photos.viewed_photos import view_to_show

RENDER_HINTS = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform

_Align = Qt.AlignmentFlag
# These sizes are in pixels.
_PADDING = 7
_GAP_IN_CAPTION = 8
_BADGE_MARGIN = 4
_LEAST_WIDTH_FOR_SCORE = 150
_LEAST_WIDTH_FOR_MOMENT = 125
_LOCATOR = QSize(24, 18)
_REJECTED_OPACITY = 0.45
_SELECTED_ALPHA = 70
_GREEN = QColor("#1f7a5a")
_RED = QColor("#a63a26")
_AMBER = QColor("#8a6100")
_BLUE = QColor("#245a9c")
_SHADE = QColor(0, 0, 0, 150)
_GREY = QColor("#4a4f4c")
_WHITE = QColor("white")
_VERDICT_MARKS = {YES: "✓", NO: "✕", UNSURE: "?"}
_VERDICT_COLOURS = {YES: _GREEN, NO: _RED, UNSURE: _AMBER}


@dataclass(frozen=True)
class _Badge:
    text: str
    colour: QColor
    is_hollow: bool = False


def cell_size(width: int, text_height: int) -> QSize:
    """Return the size of a whole tile of this width."""
    return QSize(width, picture_size(width).height() + text_height + 2 * _PADDING + 2)


def picture_size(cell_width: int) -> QSize:
    """Return the size of the frame, of 4 by 3, that holds a tile's picture."""
    width = max(8, cell_width - 2 * _PADDING)
    return QSize(width, width * 3 // 4)


def paint(
    painter: QPainter,
    palette: QPalette,
    cell: QRect,
    photo: Photo | None,
    *,
    thumbnail: Thumbnail | None,
    marks: Marks,
    selected: bool,
    focused: bool,
) -> None:
    """Paint a tile in `cell`. A photo or a thumbnail that is None has not been read yet."""
    if selected or focused:
        _paint_highlight(painter, palette, cell, selected=selected, focused=focused)
    frame = QRect(cell.topLeft(), picture_size(cell.width())).translated(_PADDING, _PADDING)
    painter.fillRect(frame, palette.alternateBase())
    if photo is None:
        return
    painter.setPen(palette.placeholderText().color())
    if thumbnail and thumbnail.pixmap:
        if marks.verdict and marks.verdict.verdict == NO and marks.verdict.seen:
            painter.setOpacity(_REJECTED_OPACITY)
        paint_picture(painter, frame, photo, thumbnail)
        painter.setOpacity(1)
    elif thumbnail or not photo.has_file:
        _paint_stand_in(painter, frame, photo)
    _paint_caption(painter, palette, cell, frame, photo)
    for line, badge in enumerate(_upper_badges(photo, marks)):
        _paint_badge(painter, frame, badge, line, from_top=True)
    for line, badge in enumerate(_lower_badges(photo, thumbnail, frame.width())):
        _paint_badge(painter, frame, badge, line, from_top=False)


def paint_picture(painter: QPainter, frame: QRect, photo: Photo, thumbnail: Thumbnail) -> None:
    """Paint all of a thumbnail in the middle of a frame, with the box of its close-up."""
    if thumbnail.pixmap is None:
        return
    target = QRect(frame)
    target.setSize(thumbnail.pixmap.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(frame.center())
    painter.drawPixmap(target, thumbnail.pixmap)
    view = view_to_show(photo)
    if thumbnail.shows.box:
        _paint_locator(painter, target, thumbnail.shows.box)
    elif view.box and thumbnail.shows == View(at_s=view.at_s):
        boxes.outline(painter, boxes.rect_of(view.box, QRectF(target)))


def _upper_badges(photo: Photo, marks: Marks) -> list[_Badge]:
    badges = []
    if marks.identification and marks.identification.text:
        badges.append(_Badge(marks.identification.text, _BLUE))
    if descriptions.is_relevant(photo):
        badges.append(_Badge("✓ Relevant", _GREEN))
    if verdict := marks.verdict:
        words = ", ".join(verdict.labels) or verdict.verdict.capitalize()
        if not verdict.seen:
            words = f"Event: {words}"
        text = f"{_VERDICT_MARKS[verdict.verdict]} {words}"
        badges.append(_Badge(text, _VERDICT_COLOURS[verdict.verdict], is_hollow=not verdict.seen))
    if photo.group_size > 1:
        badges.append(_Badge(f"+{photo.group_size - 1:,} more", _GREY))
    return badges


def _lower_badges(photo: Photo, thumbnail: Thumbnail | None, width: int) -> list[_Badge]:
    badges = []
    if photo.is_clip:
        has_room = width >= _LEAST_WIDTH_FOR_MOMENT
        at_s = thumbnail.shows.at_s if thumbnail and has_room else None
        badges.append(_Badge(f"▶ {descriptions.clip_text(photo, at_s)}", _SHADE))
    if photo.offline:
        badges.append(_Badge("Offline", _GREY))
    if not isinstance(photo, RefinedHit):
        return badges
    if photo.rerank_score is None:
        badges.append(_Badge("Not refined", _AMBER) if photo.rerank_problem else _Badge("…", _GREY))
    for question, chance_of_yes in photo.criteria.items():
        if chance_of_yes is not None:
            text = f"{chance_of_yes:.0%} {descriptions.gist(question)}"
            badges.append(_Badge(text, _GREEN if chance_of_yes > 0.5 else _GREY))
    return badges


def _paint_locator(painter: QPainter, picture: QRect, part: FrameBox) -> None:
    """Mark a picture as a close-up, by a small plan of where it lies in its frame."""
    plan = QRect(picture.topLeft(), _LOCATOR)
    plan.moveRight(picture.right() - _BADGE_MARGIN)
    plan.moveTop(picture.top() + _BADGE_MARGIN)
    painter.fillRect(plan, _SHADE)
    painter.fillRect(boxes.rect_of(part, QRectF(plan)), boxes.COLOUR)


def _paint_highlight(
    painter: QPainter, palette: QPalette, cell: QRect, *, selected: bool, focused: bool
) -> None:
    tint = QColor(palette.highlight().color())
    painter.setPen(QPen(tint, 2 if focused else 1))
    tint.setAlpha(_SELECTED_ALPHA if selected else 0)
    painter.setBrush(tint)
    painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 6, 6)


def _paint_stand_in(painter: QPainter, frame: QRect, photo: Photo) -> None:
    usual_font = QFont(painter.font())
    font = QFont(usual_font)
    font.setItalic(bool(photo.taxon))
    painter.setFont(font)
    excuse = "Cannot be read" if photo.can_be_opened else "No picture"
    flags = _Align.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(frame.adjusted(6, 6, -6, -6), flags, printable(photo.taxon or excuse))
    painter.setFont(usual_font)


def _paint_caption(
    painter: QPainter, palette: QPalette, cell: QRect, frame: QRect, photo: Photo
) -> None:
    """Paint the score on the right and the rank on the left, and the name in the room between."""
    metrics = painter.fontMetrics()
    height = cell.bottom() - frame.bottom() - 2
    room = QRect(frame.left(), frame.bottom() + 1, frame.width(), height)
    score = descriptions.score(photo)
    if score is not None and frame.width() > _LEAST_WIDTH_FOR_SCORE:
        text = f"{score:.3f}"
        painter.drawText(room, _Align.AlignRight | _Align.AlignVCenter, text)
        room.setRight(room.right() - metrics.horizontalAdvance(text) - _GAP_IN_CAPTION)
    if rank := descriptions.rank(photo):
        text = f"{rank:,}"
        painter.drawText(room, _Align.AlignVCenter, text)
        room.setLeft(room.left() + metrics.horizontalAdvance(text) + _GAP_IN_CAPTION)
    # Files' names tend to differ at their ends.
    cut = Qt.TextElideMode.ElideRight if photo.taxon else Qt.TextElideMode.ElideMiddle
    name = metrics.elidedText(descriptions.title(photo), cut, room.width())
    painter.setPen(palette.text().color())
    painter.drawText(room, _Align.AlignVCenter | Qt.TextFlag.TextSingleLine, name)


def _paint_badge(
    painter: QPainter, frame: QRect, badge: _Badge, line: int, *, from_top: bool
) -> None:
    metrics = painter.fontMetrics()
    widest = frame.width() - 20
    text = metrics.elidedText(printable(badge.text), Qt.TextElideMode.ElideRight, widest)
    rect = QRect(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 2)
    inset = _BADGE_MARGIN + line * (rect.height() + 2)
    if inset > frame.height() // 2:
        return  # The details have the rest.
    rect.moveLeft(frame.left() + _BADGE_MARGIN)
    if from_top:
        rect.moveTop(frame.top() + inset)
    else:
        rect.moveBottom(frame.bottom() - inset)
    if badge.is_hollow:
        painter.setPen(badge.colour)
        painter.setBrush(_WHITE)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(badge.colour)
    painter.drawRoundedRect(rect, 4, 4)
    painter.setPen(badge.colour if badge.is_hollow else _WHITE)
    painter.drawText(rect, _Align.AlignCenter, text)
