"""Which files in a folder are sidecars, and of which photos."""

import re
from collections.abc import Collection, Iterator

_XMP = ".xmp"
_JSON = ".json"
# Google Takeout cuts a sidecar's name to this length, before it adds a copy's number and ".json".
_TAKEOUT_NAME_LENGTH = 46
_TAKEOUT_ENDING = ".supplemental-metadata"
_COPY_NUMBER = re.compile(r"\(\d+\)$")
# An edited copy shares the original's sidecar. Takeout marks it in the account's language.
_EDITED = re.compile(
    "-(edited|effects|bearbeitet|bewerkt|modifié|modificato|editado|editat|ha editado|edytowane"
    "|redigerad|redigeret|redigert|muokattu|upraveno|изменено|編集済み|已修改)$"
)


def sidecars_among(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Pair the files of one folder with their sidecars, in any letter case.

    Args:
        names: The names of all the files in the folder.

    Returns:
        For each file that has any: its XMP sidecar (`a.jpg.xmp`, or else `a.xmp`), and then its
        JSON from Google Takeout.
    """
    xmp_files = _by_stem(names, _XMP)
    json_files = _by_stem(names, _JSON)
    if not xmp_files and not json_files:
        return {}
    for stem, name in list(json_files.items()):
        json_files.setdefault(_without_takeout_ending(stem), name)
    pairs = {}
    for name in names:
        lower = name.lower()
        if lower.endswith((_XMP, _JSON)):
            continue
        xmp = xmp_files.get(lower) or xmp_files.get(lower.rpartition(".")[0])
        takeout = _takeout_sidecar(lower, json_files) if json_files else None
        if xmp or takeout:
            pairs[name] = tuple(sidecar for sidecar in (xmp, takeout) if sidecar)
    return pairs


def _by_stem(names: Collection[str], suffix: str) -> dict[str, str]:
    return {
        name.lower().removesuffix(suffix): name for name in names if name.lower().endswith(suffix)
    }


def _split_copy_number(stem: str) -> tuple[str, str]:
    number = _COPY_NUMBER.search(stem)
    return (stem[: number.start()], number[0]) if number else (stem, "")


def _without_takeout_ending(stem: str) -> str:
    """Turn `a.jpg.supplemental-metadata(1)`, however short its ending was cut, into `a.jpg(1)`."""
    unnumbered, number = _split_copy_number(stem)
    photo_name, dot, ending = unnumbered.rpartition(".")
    if dot and _TAKEOUT_ENDING.startswith(dot + ending):
        return photo_name + number
    return stem


def _takeout_sidecar(name: str, json_files: dict[str, str]) -> str | None:
    for stem in _takeout_stems(name):
        if stem in json_files:
            return json_files[stem]
    return None


def _takeout_stems(name: str) -> Iterator[str]:
    """Yield what Takeout may have called a photo's sidecar, the surest first."""
    yield name
    stem, dot, extension = name.rpartition(".")
    unnumbered, number = _split_copy_number(stem)
    original = _EDITED.sub("", unnumbered)
    for photo_stem in (unnumbered, original):
        yield (photo_stem + dot + extension)[:_TAKEOUT_NAME_LENGTH] + number
    yield name[:_TAKEOUT_NAME_LENGTH]
    yield stem
