"""Corpus -> Recognizer. `train` shows the steps; `adapt` reuses them on an existing model."""
