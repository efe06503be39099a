"""Files, pixels and metadata. Originals are only ever opened for reading."""
