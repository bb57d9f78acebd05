"""What the browser tests share."""

import asyncio
import re
from contextlib import asynccontextmanager

from tests.calls import KEY
from tests.encoding import encode_file
from tests.recordings import CLIPS, RATE, scene

MICROPHONE_RATE = 48_000
INSECURE_HOST = "insecure.test"
LISTEN = """async ([module, options]) => {
    const { listen } = await import(module);
    [window.events, window.states] = [[], []];
    const [onEvent, onState] = [(event) => events.push(event), (state) => states.push(state)];
    window.session = listen({ ...options, source: window.source, onEvent, onState });
    window.outcome = session.finished.then((closed) => closed, ({ code }) => code);
}"""


def wav(*parts, rate=RATE):
    return encode_file(scene(*parts, rate=rate), rate, "wav", "pcm_s16le")


def words(*texts):
    return re.findall(r"\w+", " ".join(texts).lower().replace("7", "seven"))


def script(*clips):
    return words(*(CLIPS[clip].text for clip in clips))


async def listen(page, url, **options):
    await page.goto(f"{url}/healthz")
    await page.evaluate(LISTEN, ["/console/auricle.js", {"apiKey": KEY} | options])


async def until(page, type, count=1):
    await page.wait_for_function(
        "([type, n]) => events.filter((e) => e.type === type).length >= n || session.state === 'closed'",
        arg=[type, count],
    )
    assert len(await events(page, type)) >= count, await page.evaluate(
        "session.state === 'closed' && outcome"
    )


async def events(page, type):
    return await page.evaluate("(type) => events.filter((event) => event.type === type)", type)


@asynccontextmanager
async def outage(relay):
    """All traffic vanishes for the while, and neither side is told."""
    swallowing = asyncio.create_task(relay.cut(swallow_s=float("inf")))
    try:
        yield
    finally:
        swallowing.cancel()
        await relay.cut()
