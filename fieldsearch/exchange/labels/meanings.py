"""What a label means: a species, or a word such as "empty" or "hiker". The user may overrule it."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.filters.label_columns import plain


class Meaning(StrEnum):
    """What a label can be taken for. The four in the middle are the subjects."""

    SPECIES = "species"
    ANIMAL = "animal"
    BLANK = "blank"
    PERSON = "person"
    VEHICLE = "vehicle"
    IGNORE = "ignore"


SUBJECTS = (Meaning.ANIMAL, Meaning.BLANK, Meaning.PERSON, Meaning.VEHICLE)


@dataclass(frozen=True)
class LabelCount:
    """A label of a file, the value of the `Meaning` that it was given, and how often it stands."""

    label: str
    meaning: str
    count: int


# The patterns are for a whole label, in lower case, with single spaces for its punctuation. They
# include the languages that DeepFaune writes.
_UNKNOWN = r"unknown|unidentifi(?:ed|able)|unclassifi(?:ed|able)|unid|unk|undetermined|undefined"
_ANIMAL = rf"(?:(?:{_UNKNOWN}|other|wild) )?animals?(?: (?:{_UNKNOWN}|other))?|wildlife"
_BLANK = (
    r"(?:blanks?|empty)(?: (?:image|photo|frame))?|nothing(?: ?here)?|none|ghost|misfire"
    r"|no (?:animals?|species|detections?|wildlife)(?: present)?"
    r"|false ?(?:trigger|positive|detection)s?"
    r"|vide|rien|leer|nichts|vuoto|vac[ií][oa]|vazi[oa]|nada|leeg"
)
_IGNORE = (
    rf"(?:{_UNKNOWN})(?: species)?|no cv result|not identifi(?:ed|able)|unsure|indet"
    r"|ind[ée]fini|ind[ée]termin[ée]|indeterminato|undefiniert|unbekannt|desconocido|"
)
_PERSON_WORDS = (
    r"(?:human|person|researcher|scientist|biologist|ecologist|technician|student|volunteer"
    r"|observer|surveyor|(?:field)?worker|ranger|warden|guard|trapper|hunter|poacher|angler|logger"
    r"|farmer|herder|shepherd|villager|resident|tourist|visitor|camper|hiker|walker|rambler"
    r"|backpacker|pedestrian|jogger|runner|(?:bi|motor)?cyclist|biker|rider|equestrian|skier"
    r"|photographer|humain|humano|persona)s?"
    r"|people|staff|crew|team|personnel|(?:fisher|wo)?m[ae]n|child(?:ren)?|set ?up"
    r"|(?:homo|h) sapiens(?: sapiens)?(?: linnaeus 1758)?|homo(?: spp?| species)?"
    r"|camera (?:check|service|maintenance)|personne|mensch(?:en)?|umano|pessoa|mens"
)
# Words that may stand beside those without making a species of them, as "German" would.
_PERSON_QUALIFIERS = (
    r"camera|trap|field|research|park|forest|game|maintenance|deployment|survey|project|local"
    r"|dog|horse(?:back)?|mountain|bike|trail|pick ?up|take ?down|retrieval|non|unknown|other"
    r"|with|and|or|on|foot|member|assistant"
)
_VEHICLE_WORDS = (
    r"(?:vehicle|car|truck|tractor|atv|utv|ohv|suv|jeep|quad|4x4|4wd|snowmobile|motorcycle"
    r"|(?:motor)?bike|bicycle|boat|v[ée]hicule|veh[ií]culo)s?|lorry|voiture|fahrzeug|veicolo"
)
_VEHICLE_QUALIFIERS = r"motor|motori[sz]ed|official|park|farm|off road|all terrain|pickup|other"
# What makes "human botfly" and "human body louse" species.
_PARASITE = r"(?:bot|fly|botfly|flea|louse|lice|mite|tick|fluke|\w*worm)s?"


def _phrase(words: str, qualifiers: str) -> str:
    """Make a pattern for one or more of the words, among any of the qualifiers."""
    return rf"(?:(?:{qualifiers}) )*(?:{words})(?: (?:{words}|{qualifiers}))*"


_PATTERNS = {
    Meaning.IGNORE: re.compile(_IGNORE),
    Meaning.BLANK: re.compile(_BLANK),
    Meaning.ANIMAL: re.compile(_ANIMAL),
    Meaning.PERSON: re.compile(
        _phrase(_PERSON_WORDS, _PERSON_QUALIFIERS)
        + rf"|(?:humans?|persons?|people|homo sapiens) (?!.*\b{_PARASITE}\b).+"
    ),
    Meaning.VEHICLE: re.compile(_phrase(_VEHICLE_WORDS, _VEHICLE_QUALIFIERS)),
}
_LONGEST_PHRASE = 60


@lru_cache(maxsize=4096)
def usual_meaning(label: str) -> Meaning:
    """Return what a label is taken for unless the user says otherwise."""
    words = " ".join(re.findall(r"\w+", plain(label)))
    if len(words) <= _LONGEST_PHRASE:
        for meaning, pattern in _PATTERNS.items():
            if pattern.fullmatch(words):
                return meaning
    return Meaning.SPECIES


def parse_meaning(word: str) -> Meaning:
    """Return the meaning that a user named, or raise InputError."""
    try:
        return Meaning(str(word).strip().lower())
    except ValueError:
        raise InputError(
            f"A label cannot mean “{word}”. Choose one of: {', '.join(Meaning)}."
        ) from None


class Vocabulary:
    """The labels of one file: what each means, and how often it was met.

    Args:
        chosen: The user's meanings by label, in any letter case.
    """

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen = {plain(label): parse_meaning(word) for label, word in chosen.items()}
        self._meanings: dict[str, Meaning] = {}
        self._counts = Counter[str]()

    def is_chosen(self, label: str) -> bool:
        """Say whether the user gave this label its meaning."""
        return plain(label) in self._chosen

    def meaning_of(self, label: str, usual: Meaning | None = None) -> Meaning:
        """Return a label's meaning. `usual` stands in for `usual_meaning`."""
        return self._chosen.get(plain(label)) or usual or usual_meaning(label)

    def meet(self, label: str, usual: Meaning | None = None) -> Meaning:
        """Count one use of a label, and return its meaning."""
        if label not in self._meanings:
            self._meanings[label] = self.meaning_of(label, usual)
        self._counts[label] += 1
        return self._meanings[label]

    def counts(self) -> list[LabelCount]:
        """List the labels that were met, commonest first, each in its commonest spelling."""
        spellings: dict[str, str] = {}
        totals = Counter[str]()
        for label, count in self._counts.most_common():
            totals[spellings.setdefault(plain(label), label)] += count
        return [
            LabelCount(wording.printable(label), self._meanings[label].value, count)
            for label, count in totals.most_common()
        ]

    def notes(self) -> list[str]:
        """Name each label that the user gave a meaning to, and that the file does not have."""
        if not self._chosen:
            return []
        met = {plain(label) for label in self._counts}
        notes = []
        for label in sorted(self._chosen.keys() - met):
            note = f"It has no label “{label}” to give a meaning to."
            if similar := difflib.get_close_matches(label, met, n=1):
                note += f" Did you mean “{similar[0]}”?"
            notes.append(note)
        return notes
