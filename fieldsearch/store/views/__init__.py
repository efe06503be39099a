"""A photo's further views: its close-ups, and a clip's frames.

A space keeps one vector a photo: the whole frame, or a clip's poster. The others lie in its
companion space, each photo's in one run of rows that is committed and replaced as a whole.
"""

from fieldsearch.store.views.reader import ViewReader
from fieldsearch.store.views.snapshot import ViewSnapshot
from fieldsearch.store.views.view import View, ViewSet
from fieldsearch.store.views.writer import ViewWriter

__all__ = ["View", "ViewReader", "ViewSet", "ViewSnapshot", "ViewWriter"]
