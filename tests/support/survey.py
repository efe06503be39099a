"""Trap photos and tables in a folder, with short ways to index, import and look at them."""

import json

from fieldsearch import Filters
from fieldsearch.reports import effort
from tests.support import making


class Survey:
    """Every name is a path below `folder`."""

    def __init__(self, collection, folder):
        self.collection = collection
        self.folder = folder
        self._photos_drawn = 0

    def draw(self, times):
        """Save a new picture under each name, taken at its time, as in 2023-06-01 12:00:00."""
        for name, time in times.items():
            self._photos_drawn += 1
            taken = time and time.replace("-", ":", 2)
            making.photo(self.folder / name, seed=self._photos_drawn, taken=taken)

    def index(self, times, root=""):
        self.draw(times)
        self.collection.add(self.folder / root)

    def write(self, name, *lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path

    def labels(self, name, *lines, **options):
        return self.collection.import_labels(self.write(name, *lines), **options)

    def sites(self, name, *lines, **options):
        return self.collection.import_sites(self.write(name, *lines), **options)

    def detections(self, name, categories_by_file):
        """Import a detector's results: 1 is an animal, and 2 a person."""
        images = [
            {"file": file, "detections": [{"category": str(n), "conf": 0.9} for n in categories]}
            for file, categories in categories_by_file.items()
        ]
        return self.labels(name, json.dumps({"images": images}))

    def package(self, name, deployments, media):
        """Import Camtrap DP, from rows of id, site, start and end, and of id, time and file."""
        self.write(
            f"{name}/deployments.csv",
            "deploymentID,locationName,deploymentStart,deploymentEnd,latitude,longitude",
            *(f"{row},32.3,-110.8" for row in deployments),
        )
        self.write(
            f"{name}/media.csv",
            "mediaID,deploymentID,timestamp,filePath",
            *(f"m{number},{row}" for number, row in enumerate(media)),
        )
        self.write(f"{name}/observations.csv", "deploymentID,observationType")
        return self.collection.import_labels(self.folder / name)

    def column(self, *fields):
        """Return one or several fields of each photo that is online, by its name."""
        found = {}
        for photo in self.collection.photos():
            if not photo.offline:
                values = tuple(getattr(photo, field) for field in fields)
                name = photo.path.relative_to(self.folder).as_posix()
                found[name] = values if len(fields) > 1 else values[0]
        return found

    def efforts(self, **filters):
        return effort.by_site(self.collection.engine.store.db, Filters(**filters), set())

    def nights(self, **filters):
        """Return each site's trap-nights, or else what keeps it from having a rate."""
        efforts = self.efforts(**filters)
        return {name: site.problem or site.nights for name, site in efforts.items()}
