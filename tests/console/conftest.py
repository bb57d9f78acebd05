"""One headless Chromium for all tests, whose microphone is a WAV file."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from benchmarks.server import Relay
from tests.console.browsing import INSECURE_HOST, MICROPHONE_RATE, wav

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 60_000
browser_fixture = pytest_asyncio.fixture(loop_scope="session")


@pytest.fixture(scope="session", autouse=True)
def chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None) or pytest.skip("Chromium is not on PATH")


@pytest.fixture(scope="session")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("console") / "microphone.wav"


@pytest.fixture
def say(microphone):
    """Sets the scene that the microphone hears from the moment it is opened."""
    return lambda *parts: microphone.write_bytes(wav(*parts, rate=MICROPHONE_RATE))


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser(chromium, microphone):
    expect.set_options(timeout=PATIENCE_MS)
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
        "--deny-permission-prompts",
        f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--disable-gpu",
    ]
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=flags)


@browser_fixture
async def page(browser, say):
    say(1)
    permissions = ["microphone", "local-network-access"]
    async with await browser.new_context(permissions=permissions, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        page, uncaught = await context.new_page(), []
        page.on("pageerror", lambda error: uncaught.append(error))
        yield page
        await page.evaluate("dispatchEvent(new Event('pagehide'))")  # Ends its session on the server.
    assert uncaught == []


@browser_fixture
async def relay(server):
    async with Relay(server.port) as running:
        yield running
