"""Model packs, and the ONNX towers that turn photos and text into vectors."""
