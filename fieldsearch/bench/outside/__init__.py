"""Scoring a model that fieldsearch cannot run, from its own vectors or scores."""
