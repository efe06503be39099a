"""Fit a model's probe on the labelled trap frames, and write it beside the model's graphs.

python -m benchmarks.close_ups_probe WORK [--model KEY]

It uses only the frames whose licences allow it, which models/PROBES.md credits. The model must be
a SigLIP with a calibration for int8.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.close_ups_frames import NORMS, EncodingCache, TrapFrame, read_frames
from benchmarks.meters import parser
from fieldsearch.base.arrays import Array, Floats, unit, widen
from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.probe import PROBE, Probe
from fieldsearch.encoders.runtime import physical_cores

# A patch shows an animal if a box covers this share of it, relative to the frame's best patch.
_COVERED_SHARE = 0.5
_SHARE_OF_EMPTY_PATCHES = 0.12
# The patches of an animal that has fewer than this count for more, and the others for less.
_USUAL_PATCHES = 12

_HIDDEN_UNITS = 64
_EPOCHS = 8
_BATCH = 256
_LEARNING_RATE = 0.002
_WEIGHT_DECAY = 3.0
_DROPOUT = 0.5
# How much of Adam's two running means each step replaces.
_MEAN_RATE = 0.1
_SQUARE_RATE = 0.01
_TINY = 1e-6

# No hand-held photos may be fitted on, so words stand in for them.
_TRAP_WORDS = (
    "a camera trap photo",
    "a trail camera image with a timestamp",
    "an infrared night photo from a wildlife camera",
)
_OTHER_WORDS = (
    "a photo",
    "a close-up photo taken with a phone",
    "a professional wildlife photograph",
    "a landscape photograph",
    "a photo of a plant",
    "a holiday snapshot",
    "a black and white photograph",
)
_WORDS_WEIGHT = 0.5
# This many of every hundred trap frames may fall short of looking like one.
_TRAP_FRAMES_MISSED = 6


def fit_probe(model: Model, frames: Sequence[TrapFrame], vectors: Floats, tokens: Array) -> Probe:
    """Fit a probe on these frames, from what `EncodingCache.whole_frames` gave for them."""
    random = np.random.default_rng(0)
    examples, is_animal, weights = _examples(frames, tokens, random)
    mean = examples.mean(axis=0)
    spread = examples.std(axis=0) + _TINY
    parameters = _train((examples - mean) / spread, is_animal, weights, random)
    hidden_weights, hidden_bias, output_weights, output_bias = parameters
    # The first layer takes over the standardising.
    hidden_weights = hidden_weights / spread[:, None]
    trap_weights = _trap_direction(model, vectors)
    least_likeness = np.percentile(vectors @ trap_weights, _TRAP_FRAMES_MISSED)
    return Probe(
        space_id=model.spec.space_id,
        norms=NORMS,
        hidden_weights=hidden_weights,
        hidden_bias=hidden_bias - mean @ hidden_weights,
        output_weights=output_weights,
        output_bias=output_bias,
        trap_weights=trap_weights,
        trap_bias=np.array([-least_likeness], np.float32),
    )


def probe_map(probe: Probe, tokens: Array) -> Floats:
    """Compute one frame's probe map from its tokens, as the image tower does."""
    hidden = np.maximum(widen(tokens) @ probe.hidden_weights + probe.hidden_bias, 0)
    side = round(len(tokens) ** 0.5)
    return np.reshape(hidden @ probe.output_weights + probe.output_bias, (side, side))


def _coverage(frame: TrapFrame, side: int) -> Floats:
    """Return the share of each patch that a true box covers."""
    edges = np.linspace(0, 1, side + 1)
    covered = np.zeros((side, side), np.float32)
    for box in frame.true_boxes:
        across = np.diff(edges.clip(box.x, box.x + box.width)) * side
        down = np.diff(edges.clip(box.y, box.y + box.height)) * side
        covered = np.maximum(covered, np.outer(down, across))
    return covered.ravel()


def _examples(
    frames: Sequence[TrapFrame], tokens: Array, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Choose patches to learn from. Return their tokens, their labels and their weights."""
    side = round(tokens.shape[1] ** 0.5)
    examples = []
    labels = []
    weights = []
    for frame, frame_tokens in zip(frames, tokens, strict=True):
        if not frame.is_blank and not frame.true_boxes:
            continue  # Its animal could be anywhere.
        covered = _coverage(frame, side)
        is_animal = covered > _COVERED_SHARE * covered.max()
        is_empty = (covered == 0) & (random.random(len(covered)) < _SHARE_OF_EMPTY_PATCHES)
        chosen = is_animal | is_empty
        animal_weight = (_USUAL_PATCHES / max(is_animal.sum(), 1)) ** 0.5
        examples.append(frame_tokens[chosen])
        labels.append(is_animal[chosen])
        weights.append(np.where(is_animal[chosen], animal_weight, 1))
    all_weights = np.concatenate(weights).astype(np.float32)
    all_labels = np.concatenate(labels).astype(np.float32)
    return widen(np.concatenate(examples)), all_labels, all_weights / all_weights.mean()


def _train(
    examples: Floats, labels: Floats, weights: Floats, random: np.random.Generator
) -> list[Floats]:
    """Minimise the cross-entropy by AdamW. Return each layer's weights and then its bias."""
    count, width = examples.shape
    parameters = [
        random.standard_normal((width, _HIDDEN_UNITS), np.float32) / (2 * width**0.5),
        np.zeros(_HIDDEN_UNITS, np.float32),
        random.standard_normal((_HIDDEN_UNITS, 1), np.float32) / _HIDDEN_UNITS**0.5,
        np.zeros(1, np.float32),
    ]
    means = [np.zeros_like(parameter) for parameter in parameters]
    squares = [np.zeros_like(parameter) for parameter in parameters]
    batches = []
    for _ in range(_EPOCHS):
        batches += np.array_split(random.permutation(count), count // _BATCH)
    for step, batch in enumerate(batches, start=1):
        kept = random.random((len(batch), width), np.float32) > _DROPOUT
        inputs = examples[batch] * kept / (1 - _DROPOUT)
        gradients = _gradients(parameters, inputs, labels[batch], weights[batch])
        rate = _LEARNING_RATE * (1 - step / len(batches))
        # Both running means start at zero, which this makes up for.
        correction = (1 - (1 - _SQUARE_RATE) ** step) ** 0.5 / (1 - (1 - _MEAN_RATE) ** step)
        for parameter, gradient, mean, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            mean += _MEAN_RATE * (gradient - mean)
            square += _SQUARE_RATE * (gradient**2 - square)
            parameter -= rate * correction * mean / (np.sqrt(square) + _TINY)
            if parameter.ndim > 1:
                parameter *= 1 - rate * _WEIGHT_DECAY
    return parameters


def _gradients(
    parameters: list[Floats], inputs: Floats, labels: Floats, weights: Floats
) -> list[Floats]:
    hidden_weights, hidden_bias, output_weights, output_bias = parameters
    hidden = np.maximum(inputs @ hidden_weights + hidden_bias, 0)
    chances = 1 / (1 + np.exp(-(hidden @ output_weights + output_bias)))
    at_output = (chances - labels[:, None]) * weights[:, None] / len(inputs)
    at_hidden = (at_output @ output_weights.T) * (hidden > 0)
    return [
        inputs.T @ at_hidden,
        at_hidden.sum(axis=0),
        hidden.T @ at_output,
        at_output.sum(axis=0),
    ]


def _trap_direction(model: Model, vectors: Floats) -> Floats:
    """Point at the trap frames' mean, and a little from other kinds of photo to a trap's."""
    trap_words = np.mean([model.text.encode(text) for text in _TRAP_WORDS], axis=0)
    other_words = np.mean([model.text.encode(text) for text in _OTHER_WORDS], axis=0)
    return unit(unit(vectors.mean(axis=0)) + _WORDS_WEIGHT * unit(trap_words - other_words))


def main() -> None:
    """Fit the probe and write it."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a folder that keeps encodings between runs")
    arguments.add_argument("--model", default="siglip2-b-16-224")
    arguments.add_argument("--threads", type=int, default=physical_cores())
    options = arguments.parse_args()
    frames = [frame for frame in read_frames(options.data / "traps") if frame.may_be_fitted_on]
    cache = EncodingCache(options.work, options.model, options.threads)
    vectors, tokens = cache.whole_frames(frames)
    destination = load_catalogue().graph_folders[options.model] / PROBE
    fit_probe(Model(options.model), frames, vectors, tokens).save(destination)
    print(json.dumps({"frames": len(frames), "wrote": str(destination)}))


if __name__ == "__main__":
    main()
