"""How the species and subjects that several imports give one photo come to one answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldsearch.store.imports.records import Facts

_ANIMAL = "animal"
_BLANK = "blank"


@dataclass(frozen=True)
class LabelOpinion:
    """What a photo shows, according to one import or to all of them."""

    species: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.species or self.subjects)


def combined_opinion(statements: Sequence[Facts]) -> LabelOpinion:
    """Return what a photo shows, from what was imported about it, the oldest first.

    A later opinion corrects an earlier one, but a machine's never corrects a person's.
    """
    if len(statements) == 1:
        return _opinion_in(statements[0])
    by_people = LabelOpinion()
    by_machines = LabelOpinion()
    machine_spoke_last = False
    for facts in statements:
        opinion = _opinion_in(facts)
        if not opinion:
            continue
        machine_spoke_last = bool(facts.get("machine"))
        if machine_spoke_last:
            by_machines = _corrected(by_machines, opinion)
        else:
            by_people = _corrected(by_people, opinion)
    if not (by_people and by_machines):
        return by_people or by_machines
    if machine_spoke_last:
        return _completed(by_people, by_machines)
    return _corrected(by_machines, by_people)


def _opinion_in(facts: Facts) -> LabelOpinion:
    """Within one file, a row that saw something outweighs a row that saw nothing."""
    species = tuple(dict.fromkeys(facts.get("species", ())))
    subjects = tuple(dict.fromkeys(facts.get("subjects", ())))
    if species or len(subjects) > 1:
        subjects = tuple(subject for subject in subjects if subject != _BLANK)
    return LabelOpinion(species, subjects)


def _corrected(earlier: LabelOpinion, later: LabelOpinion) -> LabelOpinion:
    """The later opinion holds, with whatever the earlier one says that only adds detail to it."""
    if not later.species and _ANIMAL in later.subjects:
        return LabelOpinion(earlier.species, later.subjects)
    if not later.subjects and earlier.subjects:
        # Only trap photos have subjects, and there a species is an animal.
        return LabelOpinion(later.species, (_ANIMAL,))
    return later


def _completed(by_people: LabelOpinion, by_machines: LabelOpinion) -> LabelOpinion:
    """A machine fills the gaps in a person's opinion, and adds a person who was not mentioned."""
    if by_people.subjects == (_BLANK,):
        return by_people
    agreed = _corrected(by_machines, by_people)
    passers_by = [subject for subject in by_machines.subjects if subject not in (_ANIMAL, _BLANK)]
    return LabelOpinion(agreed.species, tuple(dict.fromkeys([*agreed.subjects, *passers_by])))
