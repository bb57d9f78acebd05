"""Whisper on onnxruntime with sparse padding: the CPU engine."""
