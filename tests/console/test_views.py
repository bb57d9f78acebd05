"""Events that a healthy server seldom sends, and more of them than a test can wait for."""

import pytest

from auricle.speech import events

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = "<img src=x><b>你好</b>"
SHOW = """async (events) => {
    const { Transcript } = await import("/console/transcript.js");
    const transcript = new Transcript();
    for (const event of events) transcript.show(event);
}"""


def item(number):
    return {"track": "main", "item_id": f"main-{number}", "start_ms": 10_000 * number}


def ending(number):
    return item(number) | {"end_ms": 10_000 * number + 900, "end_reason": "silence", "frame_range": (0, 1)}


def partial(number, text, stable_text=""):
    return events.Partial(
        **item(number), end_ms=0, text=text, stable_text=stable_text, language="zh", confidence=None
    )


def final(number, text):
    stages = {"capture_ms": 20, "network_ms": 50, "vad_wait_ms": 500, "queue_ms": 100, "decode_ms": 400}
    return events.Final(
        **ending(number),
        **dict.fromkeys(["confidence", "words", "speaker", "language"]),
        **dict.fromkeys(["idempotency_key", "vad_profile", "transcription_profile"], ""),
        text=text,
        missing_ms=0,
        timing=events.Timing(**stages, first_partial_ms=None, total_ms=800),
    )


async def show(page, server, *shown):
    """The text of each row."""
    await page.goto(server.url)
    await page.evaluate(SHOW, [event.model_dump(mode="json") for event in shown])
    return await page.locator("li .text").all_text_contents()


async def test_endings_gaps_and_errors_are_shown_and_never_as_markup(page, server):
    rows = await show(
        page,
        server,
        *(partial(number, "soon gone") for number in range(5)),
        events.Cancelled(**ending(0), reason="no_speech"),
        events.TimedOut(**ending(1)),
        events.Superseded(**ending(2), superseded_by="main-3"),
        events.ReplayRequired(**ending(3), reason="audio_lost", message="Audio was lost.", heard=MARKUP),
        final(4, MARKUP),
        events.AudioGap(track="main", start_ms=0, duration_ms=1500, missing_frames=75),
        events.Error(code="format_mismatch", message=MARKUP),
        partial(5, MARKUP, stable_text="<img src=x>"),
    )
    assert rows == [
        "A sound, but no speech.",
        "Timed out: no transcript came for this turn.",
        "Started over with the new settings.",
        f"No final. Audio was lost. Heard: “{MARKUP}”",
        MARKUP,
        "Audio lost for 1.5 s.",
        MARKUP,
        MARKUP,
    ]
    assert await page.locator("main img").count() == 0


async def test_decoding_is_drawn_overlapping_the_vad_wait(page, server):
    await show(page, server, final(0, "Yes."))
    bars = await page.locator(".lanes i").evaluate_all(
        "(bars) => bars.map(({ className, style }) => [className, style.left, style.width])"
    )
    assert bars == [
        ["network", "0%", "5%"],
        ["wait", "5%", "50%"],
        ["queue", "30%", "10%"],
        ["decode", "40%", "40%"],
    ]


async def test_hours_on_the_timeline_take_no_more_memory_than_a_minute(page, server):
    await page.goto(server.url)
    await page.evaluate("""async () => {
        const timeline = new (await import("/console/timeline.js")).Timeline();
        const readings = { levels_dbfs: Array(32).fill(-30), probabilities: Array(32).fill(0.5) };
        let start_ms = 0;
        window.speak = (minutes) => {
            for (const until = start_ms + 60_000 * minutes; start_ms < until; start_ms += 1024) {
                const item = { item_id: `main-${start_ms}`, start_ms, end_ms: start_ms + 500 };
                timeline.show({ type: "audio.meter", start_ms, ...readings });
                for (const type of ["speech.started", "segment.timed_out"]) timeline.show({ type, ...item });
            }
        };
    }""")
    devtools = await page.context.new_cdp_session(page)

    async def heap_after(minutes):
        await page.evaluate("(minutes) => speak(minutes)", minutes)
        await devtools.send("HeapProfiler.collectGarbage")
        return (await devtools.send("Runtime.getHeapUsage"))["usedSize"]

    first_minute = await heap_after(1)
    assert await heap_after(180) < first_minute + 300_000


async def test_hours_of_turns_keep_only_the_latest_rows_in_view(page, server):
    rows = await show(page, server, *(final(number, f"Turn {number}") for number in range(400)))
    assert rows == [f"Turn {number}" for number in range(200, 400)]
    latest = page.locator("li").last
    assert await latest.locator(".time").text_content() == "1:06:30"
    assert (await latest.bounding_box())["y"] < page.viewport_size["height"]
