"""NVIDIA's Parakeet TDT on onnxruntime: a FastConformer encoder and a token-and-duration transducer."""
