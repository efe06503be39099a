"""The viewer's controls for a clip."""

from functools import partial

from PySide6.QtWidgets import QWidget

from fieldsearch.search.results import Results
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.widgets import Label, row
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.photos.clips.playback import Playback
from fieldsearch.ui.photos.clips.timeline import Timeline
from fieldsearch.ui.photos.viewed_photos import view_to_show
from fieldsearch.ui.photos.viewer_keys import ViewerKeys

_SKIP_SECONDS = 5
_PLAY_BUTTON_PIXELS = 90


class ClipBar(QWidget):
    """Play, the steps, the time line and the time. It is hidden while a photo is in view."""

    def __init__(self, playback: Playback, keys: ViewerKeys, background: Background) -> None:
        super().__init__()
        self._playback = playback
        self._scoring = Latest(background, message_for)
        self._duration_s = 0.0
        self._opening_s = 0.0
        self.timeline = Timeline()
        self.timeline.moved.connect(playback.seek)
        self.time = Label(role="quiet", wrap=False)
        self._play = keys.button("Play", ["P"], playback.toggle)
        self._play.setMinimumWidth(_PLAY_BUTTON_PIXELS)
        back = keys.button("Frame back", ["["], partial(playback.step, -1))
        on = keys.button("Frame on", ["]"], partial(playback.step, 1))
        best = keys.button("Best moment", ["M"], self._go_to_best_moment)
        keys.add(["Ctrl+Left"], partial(playback.skip, -_SKIP_SECONDS))
        keys.add(["Ctrl+Right"], partial(playback.skip, _SKIP_SECONDS))
        keys.add(["Home"], partial(playback.seek, 0))
        self.setLayout(row(self._play, back, on, (self.timeline, 1), self.time, best))
        self.setContentsMargins(8, 0, 8, 0)
        playback.changed.connect(self._update)
        self.hide()

    def follow(self, photo: Photo | None, results: Results | None) -> None:
        """Stand for this clip, with its scores under the query of `results`, or else hide."""
        self._scoring.cancel()
        self.setVisible(photo is not None and photo.is_clip)
        if photo is None or not photo.is_clip:
            return
        self._duration_s = photo.duration_s or 0
        self._opening_s = view_to_show(photo).at_s or 0
        self.timeline.show_clip(self._duration_s)
        if results is not None:
            show_scores = partial(self.timeline.show_clip, self._duration_s)
            self._scoring.request(lambda _job: results.timeline(photo.id), show_scores)
        self._update()

    def _go_to_best_moment(self) -> None:
        self._playback.pause()
        self._playback.seek(self._opening_s)

    def _update(self) -> None:
        playback = self._playback
        at_s = playback.at_s if playback.is_open else self._opening_s
        self.setEnabled(playback.is_open)
        self._play.setText("Pause" if playback.is_playing else "Play")
        self.timeline.show_moment(at_s)
        moment = descriptions.moment_text(at_s, decimals=2)
        self.time.setText(f"{moment} of {descriptions.length_text(self._duration_s)}")
