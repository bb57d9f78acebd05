"""Whisper on faster-whisper's CTranslate2 runtime: the GPU engine."""
