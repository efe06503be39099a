"""Importing iNat24: its metadata, its embeddings and its photos."""
