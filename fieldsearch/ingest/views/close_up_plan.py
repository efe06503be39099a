"""Working out which photos lack the close-ups that they should have, and which should have none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fieldsearch.base.jobs import Job
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.ingest.views import folders, recipes
from fieldsearch.store import photos
from fieldsearch.store.imports.detections import animal_boxes, photos_with_boxes
from fieldsearch.store.inventory import close_up_folders, frames
from fieldsearch.store.inventory.close_up_folders import CloseUpChoice, FolderCloseUps
from fieldsearch.store.inventory.frames import FolderFrame
from fieldsearch.store.vectors import Space
from fieldsearch.store.views import ViewReader, ViewWriter


@dataclass(frozen=True)
class FolderPlan:
    """The photos of one folder that are due, and whose files are there."""

    folder: FolderCloseUps
    # Whether they get animal scores too. If not, they are due only for a detector's boxes.
    is_fixed: bool
    photo_ids: frozenset[int]


@dataclass
class CloseUpPlan:
    """What there is to do."""

    folders: list[FolderPlan] = field(default_factory=list)
    # The files of the clips whose views have to be made again.
    clip_file_ids: list[int] = field(default_factory=list)
    clip_folder_ids: set[int] = field(default_factory=set)

    @property
    def photo_count(self) -> int:
        """How many photos are to be cut."""
        return sum(len(folder.photo_ids) for folder in self.folders)


class CloseUpPlanner:
    """Compares the views that photos have with those that they should have. It serves once."""

    def __init__(self, space: Space, spec: ModelSpec, views: ViewWriter) -> None:
        self._space = space
        self._spec = spec
        self._views = views
        self._db = space.store.db
        self._reader = ViewReader(space)
        self._snapshot = space.snapshot()
        self._plan = CloseUpPlan()
        # A photo may lie in several folders, and the first in which its file is there takes it.
        self._taken: set[int] = set()
        self._offline_in: dict[int, int] = {}
        self._due_counts: dict[int, int] = {}
        self._unwanted: set[int] = set()
        self._unneeded_maps: set[int] = set()
        self._with_boxes = photos_with_boxes(self._db)
        self._with_maps = frames.photos_with_probe_maps(self._db, space.id)

    def plan(self, folder_ids: Sequence[int], job: Job) -> CloseUpPlan:
        """Judge these folders, record how much is due in each, and drop what is not wanted."""
        job.begin("Looking for fixed cameras", len(folder_ids), "folders")
        for folder in close_up_folders.folders(self._db, folder_ids):
            self._plan_folder(folder)
            job.advance()
        for photo_id, folder_id in self._offline_in.items():
            if photo_id not in self._taken:
                self._due_counts[folder_id] += 1
        unwanted = frames.only_in_hand_held_folders(self._db, self._unwanted)
        unneeded_maps = self._unneeded_maps - self._taken - self._offline_in.keys()
        close_up_folders.set_due(self._db, self._space.id, self._due_counts)
        if unwanted or unneeded_maps:
            with self._db.transaction():
                self._views.remove(unwanted)
                frames.set_animal_scores(self._db, dict.fromkeys(unwanted), replace=True)
                frames.drop_probe_maps(self._db, self._space.id, unneeded_maps)
        return self._plan

    def _plan_folder(self, folder: FolderCloseUps) -> None:
        self._due_counts[folder.id] = 0
        contents = frames.frames_in(self._db, folder.id)
        stills = [frame for frame in contents if frame.kind == photos.PHOTO]
        is_fixed = folders.gets_close_ups(self._space, self._spec, folder, stills)
        self._unneeded_maps |= self._with_maps.intersection(still.photo_id for still in stills)
        due_ids = set()
        for frame in self._due_frames(folder, contents, is_fixed):
            if frame.photo_id in self._taken:
                continue
            if not frame.is_there:
                self._offline_in.setdefault(frame.photo_id, folder.id)
                continue
            self._taken.add(frame.photo_id)
            self._due_counts[folder.id] += 1
            if frame.kind == photos.VIDEO:
                self._plan.clip_file_ids.append(frame.file_id)
                self._plan.clip_folder_ids.add(folder.id)
            else:
                due_ids.add(frame.photo_id)
        if due_ids:
            self._plan.folders.append(FolderPlan(folder, is_fixed, frozenset(due_ids)))

    def _due_frames(
        self, folder: FolderCloseUps, contents: list[FolderFrame], is_fixed: bool
    ) -> Iterator[FolderFrame]:
        photo_ids = [frame.photo_id for frame in contents]
        made = self._reader.recipes(photo_ids)
        detections = animal_boxes(self._db, self._with_boxes.intersection(photo_ids))
        for frame, has_vector in zip(contents, self._snapshot.has(photo_ids), strict=True):
            if not has_vector:
                continue
            has = made.get(frame.photo_id)
            detected = detections.get(frame.photo_id, [])
            if frame.kind == photos.VIDEO:
                if not recipes.suits_clip(has, folder.choice, detected):
                    yield frame
            elif folder.choice is CloseUpChoice.OFF:
                continue
            elif is_fixed or detected:
                if not recipes.suits_photo(has, detected, is_fixed=is_fixed):
                    yield frame
            elif has is not None:
                self._unwanted.add(frame.photo_id)
