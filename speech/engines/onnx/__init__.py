"""Building and running ONNX graphs, for every model family."""
