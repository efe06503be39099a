"""Text to vectors."""

import html
import string
import unicodedata
from functools import lru_cache

import numpy as np

from fieldsearch.base.arrays import Floats
from fieldsearch.base.errors import QueryError
from fieldsearch.base.wording import printable
from fieldsearch.encoders.pack import TEXT_GRAPH, TOKEN_TABLE, Pack, damaged
from fieldsearch.encoders.runtime import Tower
from fieldsearch.encoders.spec import TextRecipe
from fieldsearch.encoders.tokenizer import load_tokenizer

MAX_CHARACTERS = 10_000

_CANONICAL = str.maketrans({**dict.fromkeys(string.punctuation), "_": " "})


def clean(text: str, recipe: TextRecipe) -> str:
    """`repaired` mends text as open_clip does, and `canonical` then deletes its punctuation."""
    text = unicodedata.normalize("NFC", printable(" ".join(text.split())))
    if recipe.cleaning != "lower" and (not text.isascii() or "&" in text):
        import ftfy

        text = html.unescape(html.unescape(ftfy.fix_text(text)))
    if recipe.cleaning == "canonical":
        text = text.translate(_CANONICAL)
    return " ".join(text.lower().split())


class TextEncoder:
    """Runs on the processor, with its weights mapped from disk. Any thread may use it."""

    def __init__(self, pack: Pack) -> None:
        self._recipe, self._folder = pack.spec.text, pack.folder
        self._tokenizer = load_tokenizer(pack.folder)
        try:
            self._table = np.load(pack.folder / TOKEN_TABLE, mmap_mode="r")
        except ValueError as error:
            raise damaged(pack.folder, f"{TOKEN_TABLE} does not load") from error
        self._tower = Tower(pack.folder / TEXT_GRAPH, mapped=True)
        self._vector = lru_cache(maxsize=1024)(self._run)

    def tokens(self, text: str, *, truncate: bool = False) -> tuple[int, ...]:
        """The padded token ids. Text that does not fit is refused, unless `truncate` is set."""
        recipe = self._recipe
        start = () if recipe.start_id is None else (recipe.start_id,)
        room = recipe.length - len(start) - 1
        ids = self._tokenizer.encode(clean(text[:MAX_CHARACTERS], recipe))
        if not ids:
            raise QueryError("The query has no words. Describe the photo that you are looking for.")
        if (len(ids) > room or len(text) > MAX_CHARACTERS) and not truncate:
            ending = " ".join(self._tokenizer.decode(ids[:room]).split()[-5:])[-60:]
            raise QueryError(
                f"The query is too long: this model reads {room} tokens (about "
                f"{room * 3 // 4} words), and would ignore all after “…{ending}”. Shorten it."
            )
        return (*start, *ids[:room], recipe.end_id, *[recipe.pad_id] * (room - len(ids)))

    def encode(self, text: str, *, truncate: bool = False) -> Floats:
        return self._vector(self.tokens(text, truncate=truncate))

    def _run(self, tokens: tuple[int, ...]) -> Floats:
        ids = np.array([tokens], np.int64)
        vector: Floats = self._tower.run(self._table[ids], ids)[0]
        if not np.isfinite(vector).all():
            raise damaged(self._folder, "its text tower gives no usable result")
        vector.flags.writeable = False
        return vector
