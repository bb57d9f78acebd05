"""Decodes a container, such as a browser's WebM, while it is still arriving."""

import io
import threading
from queue import SimpleQueue
from typing import BinaryIO, cast

from ..contract import AudioFormat
from .reader import AudioFile

CHUNK_MS = 20


class LiveDecoder:
    """FFmpeg pulls its input, so it runs in a thread that sleeps whenever it has read all there is."""

    def __init__(self) -> None:
        self.format: AudioFormat | None = None
        """Known once the header has come."""
        self._input: SimpleQueue[bytes] = SimpleQueue()
        self._turns: SimpleQueue[Exception | None] = SimpleQueue()  # One for each time it stops.
        self._chunks: list[tuple[float, bytes]] = []
        self._unread = io.BytesIO()
        self._ended = False
        threading.Thread(target=self._decode, daemon=True).start()
        self._turns.get()

    def feed(self, data: bytes) -> list[tuple[float, bytes]]:
        """Blocks until all that `data` completes is decoded. Empty data ends the stream."""
        if self._ended:
            return []
        self._input.put(data)
        if error := self._turns.get():
            raise error
        chunks, self._chunks = self._chunks, []
        return chunks

    def close(self) -> None:
        self._input.put(b"")

    def seekable(self) -> bool:
        return False

    def read(self, size: int) -> bytes:
        if not (data := self._unread.read(size)) and not self._ended:
            self._turns.put(None)
            self._unread = io.BytesIO(self._input.get())
            data = self._unread.read(size)
            self._ended = not data
        return data

    def _decode(self) -> None:
        failure = None
        try:
            file = AudioFile(cast(BinaryIO, self))
            self.format = file.contract.audio
            for chunk in file.chunks(CHUNK_MS):
                self._chunks.append(chunk)
        except Exception as error:
            failure = error
        self._ended = True
        self._turns.put(failure)
