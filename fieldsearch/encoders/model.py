"""A model whose towers start when they are first needed."""

import threading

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
        with self._lock:
            self._image = self._image or ImageEncoder(open_pack(self.spec.key))
            return self._image
