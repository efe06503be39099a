"""Text to vectors."""

import html
import string
import unicodedata
from functools import lru_cache

import numpy as np

from fieldsearch.arrays import Floats
from fieldsearch.encoders.catalogue import TextRecipe
from fieldsearch.encoders.pack import TEXT_GRAPH, TOKEN_TABLE, TOKENIZER, Pack, damaged
from fieldsearch.encoders.runtime import Tower
from fieldsearch.errors import QueryError
from fieldsearch.wording import printable

MAX_CHARACTERS = 10_000

# open_clip straightens curly quotes before it deletes punctuation.
_CANONICAL = str.maketrans({**dict.fromkeys(string.punctuation + "‘’‚“”„"), "_": " "})  # noqa: RUF001


def clean(text: str, recipe: TextRecipe) -> str:
    text = unicodedata.normalize("NFC", printable(" ".join(text.split())))
    if recipe.cleaning == "canonical":
        text = html.unescape(html.unescape(text)).translate(_CANONICAL)
    return " ".join(text.lower().split())


class TextEncoder:
    """Runs on the processor, with its weights mapped from disk. Any thread may use it."""

    def __init__(self, pack: Pack) -> None:
        from sentencepiece import SentencePieceProcessor

        self._recipe = pack.spec.text
        try:
            model = (pack.folder / TOKENIZER).read_bytes()
            self._tokenizer = SentencePieceProcessor(model_proto=model)
            self._table = np.load(pack.folder / TOKEN_TABLE, mmap_mode="r")
        except (RuntimeError, ValueError) as error:
            raise damaged(pack.folder, "its tokenizer does not load") from error
        self._folder = pack.folder
        self._tower = Tower(pack.folder / TEXT_GRAPH, mapped=True)
        self._vector = lru_cache(maxsize=1024)(self._run)

    def tokens(self, text: str, *, truncate: bool = False) -> tuple[int, ...]:
        """The padded token ids. Text that does not fit is refused, unless `truncate` is set."""
        recipe, room = self._recipe, self._recipe.length - 1
        ids = self._tokenizer.encode(clean(text[:MAX_CHARACTERS], recipe))
        if not ids:
            raise QueryError("The query has no words. Describe the photo that you are looking for.")
        if (len(ids) > room or len(text) > MAX_CHARACTERS) and not truncate:
            ending = " ".join(self._tokenizer.decode(ids[:room]).split()[-5:])[-60:]
            raise QueryError(
                f"The query is too long: this model reads {room} tokens (about "
                f"{room * 3 // 4} words), and would ignore all after “…{ending}”. Shorten it."
            )
        return (*ids[:room], recipe.end_id, *[recipe.pad_id] * (room - len(ids)))

    def encode(self, text: str, *, truncate: bool = False) -> Floats:
        return self._vector(self.tokens(text, truncate=truncate))

    def _run(self, tokens: tuple[int, ...]) -> Floats:
        vector: Floats = self._tower.run(self._table[list(tokens)][None])[0]
        if not np.isfinite(vector).all():
            raise damaged(self._folder, "its text tower gives no usable result")
        vector.flags.writeable = False
        return vector
