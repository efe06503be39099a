from dataclasses import replace

import numpy as np
import pytest

from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import IMAGE_GRAPH
from fieldsearch.encoders.probe import PROBE, load_probe, trap_likeness
from fieldsearch.encoders.rewrites.graph_editor import GraphEditor
from fieldsearch.encoders.rewrites.probe_output import add_probe

KEY = "siglip2-b-16-224"


def test_every_shipped_probe_fits_its_model():
    catalogue = load_catalogue()
    keys = [
        key
        for key, spec in catalogue.specs.items()
        if spec.pack == key and (catalogue.graph_folders[key] / PROBE).exists()
    ]
    assert KEY in keys
    for key in keys:
        spec = catalogue.specs[key]
        probe = load_probe(spec)
        assert len(probe.hidden_weights) == len(probe.norms) * spec.dimension
        graph = GraphEditor(catalogue.graph_folders[key] / IMAGE_GRAPH)
        add_probe(graph, probe)
        assert len(graph.outputs) == 2


def test_a_probe_serves_only_the_space_that_it_was_fitted_on():
    specs = load_catalogue().specs
    assert load_probe(specs[f"{KEY}-quick"]) is None
    assert load_probe(replace(specs[KEY], weights_id="fine-tuned")) is None


def test_a_model_without_a_probe_gives_no_map_and_no_likeness():
    model = Model()
    [frame] = model.image.encode_frames([np.zeros((32, 32, 3), np.uint8)])
    assert frame.probe_map is None
    assert np.linalg.norm(frame.vector) == pytest.approx(1)
    assert trap_likeness(model.spec, frame.vector[None]) == [None]
