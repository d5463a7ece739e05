"""Scene synthesis, training, evaluation and ONNX export for gr-specsense."""
