"""A pack's tokenizer: SentencePiece for SigLIP, byte pairs for CLIP."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.encoders.pack import PIECES, TOKENIZER, damaged

_CLIP_WORDS = r"(?i)'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
_WORD_END = "</w>"


@dataclass(frozen=True)
class Tokenizer:
    """Text to token ids and back. It adds no special token, and reads none from the text."""

    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]


def load_tokenizer(folder: Path) -> Tokenizer:
    """Load the tokenizer in a pack's folder, or raise `DamagedPack`."""
    try:
        if (folder / PIECES).exists():
            from sentencepiece import SentencePieceProcessor

            pieces = SentencePieceProcessor(model_proto=(folder / PIECES).read_bytes())
            return Tokenizer(pieces.encode, pieces.decode)
        import tokenizers

        loaded = tokenizers.Tokenizer.from_str((folder / TOKENIZER).read_text("utf-8"))
    except Exception as error:  # tokenizers raises nothing more exact.
        raise damaged(folder, "its tokenizer does not load") from error
    loaded.no_padding()
    loaded.no_truncation()
    loaded.encode_special_tokens = True
    return Tokenizer(lambda text: loaded.encode(text, add_special_tokens=False).ids, loaded.decode)


def write_tokenizer(published: Path, folder: Path) -> None:
    """Put a publisher's tokenizer file into a pack's folder."""
    if published.suffix == ".txt":
        _version, *lines = published.read_text("utf-8").split("\n")
        merges = [line.split(" ") for line in lines if line]
        (folder / TOKENIZER).write_text(clip_tokenizer(merges), "utf-8")
    elif published.suffix == ".json":
        shutil.copyfile(published, folder / TOKENIZER)
    else:
        shutil.copyfile(published, folder / PIECES)


def clip_tokenizer(merges: Sequence[Sequence[str]]) -> str:
    """Build CLIP's tokenizer from its merges, and return it as JSON.

    Its vocabulary is the bytes, then each byte ending a word, then what each merge makes.
    """
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    word_ends = [letter + _WORD_END for letter in alphabet]
    merged = ["".join(merge) for merge in merges]
    tokens = alphabet + word_ends + merged
    vocabulary = {token: number for number, token in enumerate(tokens)}
    pairs = [(first, second) for first, second in merges]
    made = Tokenizer(models.BPE(vocabulary, pairs, end_of_word_suffix=_WORD_END))
    words = pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    made.pre_tokenizer = pre_tokenizers.Sequence([words, as_bytes])
    made.decoder = decoders.Sequence([decoders.ByteLevel(), decoders.Replace(_WORD_END, " ")])
    return str(made.to_str())
