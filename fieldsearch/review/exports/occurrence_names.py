"""Which scientific name a match gets: the study's, or the one that its photo is labelled with."""

from collections.abc import Sequence
from dataclasses import replace

from fieldsearch.base.errors import QueryError
from fieldsearch.reports import scientific_names
from fieldsearch.reports.scientific_names import ScientificName, everyday_words
from fieldsearch.review.exports.study_snapshot import StudySnapshot

# Stands for the species of a photo that is labelled only as a person.
PERSON = "person"


class OccurrenceNamer:
    """Names the matches of one export.

    Raises:
        QueryError: The name that the user gave cannot be a scientific name.
    """

    def __init__(self, snapshot: StudySnapshot) -> None:
        self._taxonomy = snapshot.collection.engine.selector.taxonomy(snapshot.job)
        self._taxon_by_species_id = {
            taxon.species_ids[0]: taxon for taxon in self._taxonomy.taxa if taxon.rank == "species"
        }
        self._species_list = snapshot.collection.engine.identifications.overlay().species
        self._by_label: dict[str, ScientificName | None] = {}
        study = snapshot.study
        texts = [study.name, study.question, *(query.text for query in study.queries)]
        self._study_phrases = [_phrase(text) for text in texts]
        self.subject = self._read_subject(snapshot.options.scientific_name)

    def name(
        self, species_id: int, imported: Sequence[str], study_labels: Sequence[str]
    ) -> ScientificName | None:
        """Return a match's name, or None if it has none, several, or only another's everyday one.

        Args:
            species_id: The photo's taxon in iNat24, or 0.
            imported: The species that it was identified as, or else that imports gave it.
            study_labels: The labels of its verdict. One that is a species' scientific name is
                the reviewer's own identification, and comes first.
        """
        names: list[ScientificName | None] = list(self._identifications(study_labels))
        if not names and species_id in self._taxon_by_species_id:
            names = [scientific_names.from_taxon(self._taxon_by_species_id[species_id])]
        if not names:
            names = [self.name_of_label(label) for label in imported]
        if not names:
            return self.subject
        if self.subject:
            for name in filter(None, names):
                if self.subject.holds(name) and name.name != self.subject.name:
                    return name
                if name.name == self.subject.name and len(name.lineage) > len(self.subject.lineage):
                    return name
                if name.holds(self.subject):
                    return self.subject
        return _only_one(names)

    def _read_subject(self, text: str) -> ScientificName | None:
        if not text:
            return None
        subject = scientific_names.given_name(text, self._taxonomy)
        if subject is None:
            likely = scientific_names.name_of_label(text, self._taxonomy)
            hint = f" Did you mean {likely.name}?" if likely else ""
            raise QueryError(
                f"“{text}” is not a scientific name, which Darwin Core needs.{hint} Give a species "
                "such as Lutra lutra, a genus such as Lutra sp., or a family such as Mustelidae."
            )
        return subject

    def _identifications(self, study_labels: Sequence[str]) -> list[ScientificName]:
        found = []
        for label in study_labels:
            name = scientific_names.name_of_label(label, self._taxonomy)
            # A label such as "wood mouse" or "Aves" may as well be the prey.
            if name and name.name == label and " " in label and "kingdom" in name.lineage:
                found.append(name)
        return found

    def name_of_label(self, label: str) -> ScientificName | None:
        """Return the taxon that a label stands for: first of all, by the species list."""
        if label not in self._by_label:
            name = self._listed_name(label) or scientific_names.name_of_label(label, self._taxonomy)
            if name is None and self._means_the_subject(label):
                name = self.subject
            self._by_label[label] = name
        return self._by_label[label]

    def _listed_name(self, label: str) -> ScientificName | None:
        species = self._species_list.named(label)
        if not (species and species.scientific_name):
            return None
        name = scientific_names.given_name(species.scientific_name, self._taxonomy)
        name = name or ScientificName(species.scientific_name)
        return replace(name, common_name=species.common_name or name.common_name)

    def _means_the_subject(self, label: str) -> bool:
        """Return whether an everyday name, such as "fox", stands for the study's subject."""
        if self.subject is None:
            return False
        if label == PERSON:
            return self.subject.name == "Homo sapiens"
        may_be = scientific_names.may_be_called(self.subject, label)
        if may_be and len(everyday_words(label)) == 1:
            return True
        is_asked_for = any(_phrase(label) in phrase for phrase in self._study_phrases)
        return is_asked_for and may_be is not False


def _phrase(text: str) -> str:
    """Return a text's words between spaces, so that `in` finds only whole words."""
    return f" {' '.join(everyday_words(text))} "


def _only_one(names: Sequence[ScientificName | None]) -> ScientificName | None:
    """Return the name that all the others hold, as Aves holds Ardea cinerea, if there is one."""
    for name in filter(None, names):
        if all(other is not None and other.holds(name) for other in names):
            return name
    return None
