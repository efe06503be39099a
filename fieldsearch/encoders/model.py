"""A model whose towers start when they are first needed."""

import threading

from fieldsearch.base.jobs import Job
from fieldsearch.encoders import devices
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.encoders.pack import find_spec, is_installed, open_pack
from fieldsearch.encoders.text import TextEncoder


class Model:
    """Any thread may use it. The pack need not be installed until a tower is asked for."""

    def __init__(self, key: str | None = None) -> None:
        self.spec = find_spec(key)
        self._lock = threading.Lock()
        self._text: TextEncoder | None = None
        self._image: ImageEncoder | None = None

    @property
    def installed(self) -> bool:
        return is_installed(self.spec.key)

    @property
    def text(self) -> TextEncoder:
        with self._lock:
            self._text = self._text or TextEncoder(open_pack(self.spec.key))
            return self._text

    @property
    def image(self) -> ImageEncoder:
        """For a photo or two."""
        with self._lock:
            self._image = self._image or ImageEncoder.for_few(open_pack(self.spec.key))
            return self._image

    def start_indexer(self, precision: str, job: Job) -> ImageEncoder:
        """A new encoder on the best device. Days of work may rest on it, so its files are read."""
        pack = open_pack(self.spec.key, job, reread="image")
        job.begin("Starting the model")
        return ImageEncoder.for_many(pack, devices.candidates(pack.spec, precision))
