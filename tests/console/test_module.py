"""auricle.js, as other people's pages use it."""

import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.async_api import expect

from auricle.speech.bundles.archive import Archive, Bundle
from tests.calls import KEY
from tests.console.browsing import LISTEN, events, listen, outage, script, until, words

pytestmark = pytest.mark.asyncio(loop_scope="session")

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs" / "console.md"
ALLOWED_ORIGIN = "https://app.example"


class SharedFiles(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()


@pytest.fixture
def copy_url(tmp_path):
    """Another site, which has a copy of the module's two files and nothing else."""
    for name in ("auricle.js", "auricle-worklet.js"):
        shutil.copy(ROOT / "serve" / "console" / name, tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SharedFiles, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


async def visit_allowed_origin(page, html="<!doctype html>"):
    await page.route(f"{ALLOWED_ORIGIN}/", lambda route: route.fulfill(body=html, content_type="text/html"))
    await page.goto(ALLOWED_ORIGIN)


async def heard(page):
    return words(*(final["text"] for final in await events(page, "transcript.final")))


async def stop(page):
    """The track's statistics."""
    return (await page.evaluate("session.stop()"))["stats"]["main"]


async def test_the_manuals_snippet_runs_on_another_origin(page, server, say):
    say(0.3, "weather")
    [snippet] = re.findall(r"```html\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    await visit_allowed_origin(page, snippet.replace("http://127.0.0.1:8000", server.url))
    await page.get_by_placeholder("API key").fill(KEY)
    await page.get_by_role("button", name="Start").click()
    await expect(page.locator("#finals")).to_contain_text("London today")
    await page.get_by_role("button", name="Stop").click()
    await expect(page.locator("#state")).to_have_text("closed")


async def test_a_copy_of_the_module_declares_the_format_of_the_device(page, server, copy_url):
    await visit_allowed_origin(page)
    await page.evaluate("""async () => {
        window.source = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: false } });
    }""")
    options = {"url": server.url, "apiKey": KEY, "meter": True}
    await page.evaluate(LISTEN, [f"{copy_url}/auricle.js", options])
    await until(page, "audio.meter", 3)
    stats = await stop(page)
    device = await page.evaluate("source.getAudioTracks()[0].getSettings()")
    [opened] = await events(page, "session.opened")
    assert opened["contract"]["sample_rate_hz"] == device["sampleRate"] != 48_000
    assert opened["contract"]["channels"] == device["channelCount"] == 2
    assert stats["missing_frames"] == stats["dropped_frames"] == 0
    assert await events(page, "error") == []
    assert await page.evaluate("source.active"), "The page's own stream is not ours to close."


async def test_a_copy_without_its_worklet_says_so(page, server, copy_url, tmp_path):
    (tmp_path / "auricle-worklet.js").unlink()
    await visit_allowed_origin(page)
    await page.evaluate(LISTEN, [f"{copy_url}/auricle.js", {"url": server.url, "apiKey": KEY}])
    assert await page.evaluate("outcome") == "no_worklet"


async def test_a_page_that_is_not_allowed_is_told_so(page, server, copy_url):
    await page.goto(copy_url)
    await page.evaluate(LISTEN, ["/auricle.js", {"url": server.url, "apiKey": KEY}])
    assert await page.evaluate("outcome") == "forbidden_origin"


@pytest.mark.parametrize(
    ("options", "code"),
    [({"apiKey": "错的 key"}, "unauthorized"), ({"vadProfile": "underwater"}, "unknown_profile")],
)
async def test_a_refusal_names_its_cause(page, server, options, code):
    await listen(page, server.url, **options)
    assert await page.evaluate("outcome") == code


async def test_speech_and_a_stop_during_the_handshake_are_kept(page, server, say):
    say(0.3, "yes")
    await page.add_init_script("""
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (request) {
            WebSocket.prototype.send = send;
            window.releaseHandshake = () => this.send(request);
        };""")
    await listen(page, server.url)
    await page.wait_for_function("'releaseHandshake' in window")
    await page.wait_for_timeout(1500)
    await page.evaluate("session.stop(); releaseHandshake()")
    await stop(page)
    assert await heard(page) == script("yes")
    assert await page.evaluate("states") == ["connecting", "finishing", "closed"]


async def test_no_word_is_lost_or_doubled_by_a_reset_and_a_silent_drop(page, relay, say):
    say(0.3, "weather", 1, "story")
    await listen(page, relay.url)
    await until(page, "transcript.partial")
    await relay.cut(swallow_s=0.3)
    await until(page, "transcript.final")
    async with outage(relay):
        await page.wait_for_function("session.state === 'reconnecting'")
    await until(page, "transcript.final", 2)
    stats = await stop(page)
    assert await heard(page) == script("weather", "story")
    assert stats["missing_frames"] == 0
    assert len(await events(page, "session.opened")) >= 3
    cursors = await page.evaluate("events.map((event) => event.cursor).filter(Boolean)")
    assert cursors == list(range(1, len(cursors) + 1))


async def test_no_word_is_lost_or_doubled_when_the_sessions_process_dies(page, server, say):
    say(0.3, "yes", 1.2, "weather")
    await listen(page, server.url, audioConsent=False)
    await until(page, "speech.started", 2)
    await page.wait_for_timeout(500)
    assert [process.kill() for process in server.processes("SessionActor")]
    await until(page, "session.recovered")
    await until(page, "transcript.final", 2)
    stats = await stop(page)
    assert await heard(page) == script("yes", "weather")
    assert stats["missing_frames"] == 0
    for type in ("speech.started", "speech.stopped", "gate.committed"):
        assert len(await events(page, type)) == 2
    session_id = (await events(page, "session.opened"))[0]["session_id"]
    bundles = [each for each in Archive(server.settings["record"]).bundles() if session_id in str(each)]
    assert {Bundle(each).head.start.request.audio_consent for each in bundles} == {False}


async def test_audio_beyond_the_buffer_becomes_a_gap(page, relay):
    await listen(page, relay.url, bufferMs=300)
    await until(page, "session.opened")
    await page.context.set_offline(True)
    await relay.cut()
    await page.wait_for_timeout(1000)
    await page.context.set_offline(False)
    await until(page, "audio.gap")
    stats = await stop(page)
    gaps = await events(page, "audio.gap")
    assert sum(gap["duration_ms"] for gap in gaps) == 20 * stats["missing_frames"] > 0


async def test_a_pause_by_the_browser_keeps_later_times_true(page, server):
    await page.add_init_script("AudioContext = class extends AudioContext { self = window.context = this }")
    await listen(page, server.url, meter=True)
    await until(page, "audio.meter")
    await page.evaluate("context.suspend()")
    await page.wait_for_function("session.state === 'paused'")
    await page.wait_for_timeout(400)
    await page.mouse.click(1, 1)
    await until(page, "audio.gap")
    [gap] = await events(page, "audio.gap")
    assert gap["missing_frames"] == 0


async def test_expectations_reach_the_server_which_refuses_a_bad_one(page, server):
    await listen(page, server.url)
    await page.evaluate("session.expect('words', ['red']); session.expect('digits'); session.expect(null)")
    await page.evaluate("session.expect('words', [])")
    await until(page, "error")
    await stop(page)
    [error] = await events(page, "error")
    assert "needs at least one" in error["message"]


async def test_an_unplugged_microphone_still_gives_its_last_words(page, server, say):
    say(0.3, "weather")
    await page.add_init_script("""
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wishes) => (window.stream = await open(wishes));""")
    await listen(page, server.url, vadProfile="manual")
    await until(page, "transcript.partial")
    await page.evaluate("stream.getTracks()[0].dispatchEvent(new Event('ended'))")
    assert await page.evaluate("outcome") == "microphone_lost"
    [final] = await events(page, "transcript.final")
    assert (words(final["text"])[0], final["end_reason"]) == ("what", "close")
    assert not await page.evaluate("stream.active")
