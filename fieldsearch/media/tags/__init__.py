"""Reading what a file says about its photo: EXIF, XMP, IPTC, maker notes and its name."""
