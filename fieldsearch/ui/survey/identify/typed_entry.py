"""Reading what is typed in the species box, such as "roe 3 female". There is no Qt here."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldsearch.journal.identifications import LIFE_STAGES, SEXES

_LONGEST_COUNT_DIGITS = 7


@dataclass(frozen=True)
class TypedEntry:
    """A species' first letters, and what followed them. What was not typed is None."""

    letters: str
    count: int | None = None
    sex: str | None = None
    life_stage: str | None = None


def parse(text: str) -> TypedEntry:
    """Split off the count, sex and life stage that end a text.

    After a count, the first letter of a sex or a life stage is enough. Without one they must be
    written out, since "red f" is the start of "red fox".
    """
    words = text.split()
    for name_length in range(1, len(words)):
        entry = _with_ending(" ".join(words[:name_length]), words[name_length:])
        if entry:
            return entry
    return TypedEntry(" ".join(words))


def _with_ending(letters: str, ending: Sequence[str]) -> TypedEntry | None:
    """Return the entry, or None if some word of `ending` is no count, sex or life stage."""
    count = None
    sex = None
    life_stage = None
    for word in ending:
        may_be_short = count is not None
        if count is None and word.isdecimal() and len(word) <= _LONGEST_COUNT_DIGITS:
            count = int(word)
        elif sex is None and (found := _one_of(SEXES, word, may_be_short)):
            sex = found
        elif life_stage is None and (found := _one_of(LIFE_STAGES, word, may_be_short)):
            life_stage = found
        else:
            return None
    return TypedEntry(letters, count, sex, life_stage)


def _one_of(choices: Sequence[str], word: str, may_be_short: bool) -> str | None:
    for choice in choices:
        if choice == word.casefold() or (may_be_short and choice.startswith(word.casefold())):
            return choice
    return None
