"""The models that fieldsearch knows, as data."""

import hashlib
import json
import re
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fieldsearch.errors import ModelError
from fieldsearch.locations import bundled, home

_KEY = re.compile(r"[a-z0-9][a-z0-9._-]*")


@dataclass(frozen=True)
class ImageRecipe:
    """How a photo becomes a tensor. Changing any of it makes a different space."""

    size: int
    resize: str
    interpolation: str
    mean: tuple[float, ...]
    std: tuple[float, ...]


@dataclass(frozen=True)
class TextRecipe:
    """How a query becomes tokens. It may change without encoding any photo again."""

    version: int
    cleaning: str
    length: int
    end_id: int
    pad_id: int


@dataclass(frozen=True)
class SourceFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Source:
    repository: str
    revision: str
    weights: SourceFile
    tokenizer: SourceFile
    token_table: str


@dataclass(frozen=True)
class ModelSpec:
    key: str
    name: str
    summary: str
    licence: str
    dimension: int
    # Checkpoints that hold the same weights in different files declare the same id.
    weights_id: str
    image: ImageRecipe
    text: TextRecipe
    source: Source

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "ModelSpec":
        image, source = entry["image"], entry["source"]
        if not _KEY.fullmatch(entry["key"]):
            raise ValueError(f"{entry['key']!r} is not a usable key")
        files = {name: SourceFile(**source[name]) for name in ("weights", "tokenizer")}
        return cls(
            **{name: entry[name] for name in ("key", "name", "summary", "licence", "dimension")},
            weights_id=entry.get("weights_id", files["weights"].sha256),
            image=ImageRecipe(**{**image, "mean": (*image["mean"],), "std": (*image["std"],)}),
            text=TextRecipe(**entry["text"]),
            source=Source(**{**source, **files}),
        )

    @property
    def download_bytes(self) -> int:
        return self.source.weights.size + self.source.tokenizer.size

    @property
    def space_id(self) -> str:
        """Equal for two models exactly when their image vectors may be compared."""
        identity = json.dumps([self.weights_id, asdict(self.image)], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Catalogue:
    default: str
    specs: dict[str, ModelSpec]
    graph_folders: dict[str, Path]


def load_catalogue() -> Catalogue:
    """The shipped catalogue, with the entries of a `catalogue.toml` in the home folder on top."""
    default, specs, graph_folders = "", {}, {}
    for folder in (bundled("models"), home()):
        path = folder / "catalogue.toml"
        if not path.exists():
            continue
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
            default = document.get("default", default)
            for entry in document.get("model", []):
                spec = ModelSpec.from_dict(entry)
                specs[spec.key] = spec
                own = folder / entry.get("graphs", spec.key)
                graph_folders[spec.key] = own if own.is_dir() else bundled("models") / own.name
        except (KeyError, TypeError, ValueError) as error:
            cause = f"an entry lacks {error}" if isinstance(error, KeyError) else error
            raise ModelError(f"{path} cannot be read: {cause}. Correct or remove it.") from None
    return Catalogue(default, specs, graph_folders)
