"""All that is known of a model before it is installed, as frozen data."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, fields
from typing import Any

KEY = re.compile(r"[a-z0-9]([a-z0-9._-]{0,78}[a-z0-9])?")
_RESIZES = ("squash", "crop", "crop-floor")
_INTERPOLATIONS = ("bilinear", "bicubic")
_CLEANINGS = ("lower", "repaired", "canonical")
_MAX_SIDE, _MAX_TOKENS, _MAX_DIMENSION = 2048, 4096, 16_384


@dataclass(frozen=True)
class ImageRecipe:
    """How a photo becomes a vector. Changing any of it makes a different space."""

    size: int
    resize: str
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    # How many tokens each layer merges away.
    merging: tuple[int, ...] = ()


@dataclass(frozen=True)
class TextRecipe:
    """How a query becomes tokens. It may change without encoding any photo again."""

    version: int
    cleaning: str
    length: int
    end_id: int
    pad_id: int
    start_id: int | None = None


@dataclass(frozen=True)
class SourceFile:
    """Without a hash, its size is an estimate. It may lie in a repository of its own."""

    name: str
    size: int
    sha256: str = ""
    repository: str = ""
    revision: str = ""


@dataclass(frozen=True)
class WeightsSource:
    repository: str
    revision: str
    weights: SourceFile
    tokenizer: SourceFile
    token_table: str
    # open_clip's name for it, or the sizes of a SigLIP as transformers builds it.
    architecture: str | dict[str, int] = ""
    # Where to get weights that no hub holds.
    page: str = ""

    @property
    def needs_export(self) -> bool:
        return self.weights.name.endswith((".bin", ".pt", ".pth"))


@dataclass(frozen=True)
class ModelSpec:
    key: str
    name: str
    summary: str
    licence: str
    dimension: int
    # Checkpoints that hold the same weights in different files declare the same id.
    weights_id: str
    # The key of the pack that holds its weights: its own, unless it is a variant of another.
    pack: str
    image: ImageRecipe
    text: TextRecipe
    source: WeightsSource
    # Billions of multiply-adds for one photo, from which its speed is estimated.
    gmacs: float = 0.0
    # Fullrank's AP@50 on INQUIRE's website, the one source that scores all thirteen.
    published_ap: float | None = None
    met_real_weights: bool = False
    # Whether int8 is known to lose so little that it is the default on a processor.
    int8_measured: bool = False

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "ModelSpec":
        source = entry["source"]
        files = {name: SourceFile(**source[name]) for name in ("weights", "tokenizer")}
        image: dict[str, Any] = {
            n: tuple(v) if isinstance(v, list) else v for n, v in entry["image"].items()
        }
        given = {field.name: entry[field.name] for field in fields(cls) if field.name in entry}
        parts = {"image": ImageRecipe(**image), "text": TextRecipe(**entry["text"])}
        implied = {"weights_id": files["weights"].sha256, "pack": entry["key"]}
        return cls(**{**implied, **given, **parts, "source": WeightsSource(**{**source, **files})})

    def __post_init__(self) -> None:
        image, text = self.image, self.text
        numbers = (self.dimension, image.size, text.length, text.end_id, text.pad_id)
        for name, usable in {
            "key": KEY.fullmatch(self.key) and KEY.fullmatch(self.pack),
            "name": all(isinstance(each, str) for each in (self.name, self.summary, self.licence)),
            "weights_id": self.weights_id,
            "sizes": all(isinstance(number, int) for number in numbers),
            "dimension": 0 < self.dimension <= _MAX_DIMENSION and self.gmacs >= 0,
            "image size": 0 < image.size <= _MAX_SIDE,
            "image recipe": image.resize in _RESIZES and image.interpolation in _INTERPOLATIONS,
            "image mean and std": len(image.mean) == len(image.std) == 3 and min(image.std) > 0,
            "text recipe": text.cleaning in _CLEANINGS and 2 < text.length <= _MAX_TOKENS,
        }.items():
            if not usable:
                raise ValueError(f"the {name} of {self.key!r} cannot be used")

    @property
    def download_bytes(self) -> int:
        return self.source.weights.size + self.source.tokenizer.size

    @property
    def space_id(self) -> str:
        """Equal for two models exactly when their image vectors may be compared."""
        recipe = {name: value for name, value in asdict(self.image).items() if value != ()}
        identity = json.dumps([self.weights_id, recipe], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]
