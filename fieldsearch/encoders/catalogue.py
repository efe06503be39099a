"""Reading the catalogue: the models that fieldsearch knows, and where their graphs lie."""

import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from fieldsearch.base.errors import ModelError
from fieldsearch.base.locations import bundled, home
from fieldsearch.encoders.spec import ModelSpec

# What is true of one entry says nothing about another that is `like` it.
_NOT_INHERITED = ("weights_id", "pack", "published_ap", "met_real_weights", "int8_measured")


@dataclass(frozen=True)
class Catalogue:
    default: str
    specs: dict[str, ModelSpec]
    graph_folders: dict[str, Path]


def load_catalogue() -> Catalogue:
    """The shipped catalogue, with the entries of a `catalogue.toml` in the home folder on top."""
    paths = (folder / "catalogue.toml" for folder in (bundled("models"), home()))
    return _parse(tuple((path, path.read_bytes()) for path in paths if path.exists()))


def shipped_file(spec: ModelSpec, name: str) -> Path | None:
    """Find a file that lies beside a model's graphs and was made for these very weights."""
    catalogue = load_catalogue()
    listed = catalogue.specs.get(spec.key)
    if listed is None or listed.weights_id != spec.weights_id:
        return None
    path = catalogue.graph_folders[spec.key] / name
    return path if path.exists() else None


@lru_cache(maxsize=4)
def _parse(files: tuple[tuple[Path, bytes], ...]) -> Catalogue:
    default, specs, graph_folders = "", {}, {}
    entries: dict[str, dict[str, Any]] = {}
    for path, content in files:
        try:
            document = tomllib.loads(content.decode("utf-8-sig"))
            default = document.get("default", default)
            for entry in document.get("model", []):
                model = entries[entry["like"]] if "like" in entry else {}
                inherited = {name: model[name] for name in model if name not in _NOT_INHERITED}
                spec = ModelSpec.from_dict(whole := _merged(inherited, entry))
                entries[spec.key], specs[spec.key] = whole, spec
                own = path.parent / entry.get("graphs", spec.pack)
                graph_folders[spec.key] = own if own.is_dir() else bundled("models") / own.name
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"an entry lacks {error}" if isinstance(error, KeyError) else error
            raise ModelError(f"{path} cannot be read: {cause}. Correct or remove it.") from None
    return Catalogue(default, specs, graph_folders)


def _merged(below: object, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {name: _merged(below.get(name), value) for name, value in above.items()}
