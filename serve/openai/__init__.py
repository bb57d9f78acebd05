"""OpenAI's Realtime transcription, file transcription and model list."""
