"""The chat endpoints on uvicorn in this process, without Ray."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx
import uvicorn

from auricle.serve.app import build_api
from auricle.serve.transport import Backend
from auricle.serve.voice.voice import Voice
from auricle.speech.settings import Settings

SECRET = "shared-secret"


@asynccontextmanager
async def serving(clips, source=None, **settings):
    """Yields an HTTP client that has the secret."""
    settings = Settings(**{"custom_llm_shared_secret": SECRET, "audio_realtime_pacing": False} | settings)
    voice = None if clips is None else Voice(clips, source, settings)
    api = build_api(Backend(settings, None, None, None, voice))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(api, log_config=None, lifespan="off"))
        running = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            async with httpx.AsyncClient(
                base_url=url, headers={"Authorization": f"Bearer {SECRET}"}
            ) as client:
                yield client
        finally:
            server.should_exit = True
            await running
