"""Handing decoding and encoding to Dask workers. The collection keeps its one writer."""
