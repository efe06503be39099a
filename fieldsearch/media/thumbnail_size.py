"""The size of thumbnails, for those who need it without importing any decoder."""

# The longer side, in pixels.
THUMBNAIL_SIDE = 256
