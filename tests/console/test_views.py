"""Events that a healthy server seldom sends, and more of them than a test can wait for."""

import pytest
from playwright.async_api import expect

from auricle.speech import events

pytestmark = pytest.mark.asyncio(loop_scope="session")

MARKUP = "<img src=x><b>你好</b>"
SHOW = """async (events) => {
    const { Transcript } = await import("/console/transcript.js");
    const { endHold } = await import("/console/auricle.js");
    const transcript = new Transcript(endHold);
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
        **dict.fromkeys(["vad_profile", "transcription_profile"], ""),
        idempotency_key=f"key-{number}",
        text=text,
        missing_ms=0,
        timing=events.Timing(**stages, first_partial_ms=None, total_ms=800),
    )


def decision(kind, final, *reasons, entities=(), **fields):
    shared = final.model_dump(include=kind.model_fields.keys() - {"type"})
    origin = {"session_id": "", "call_id": None, "policy": "", "decided_at_ms": 0}
    reasons = [events.Reason(check="entity", message=message) for message in reasons]
    return kind(**shared, **origin, reasons=reasons, entities=entities, **fields)


def entity(kind, value, span, confidence=None):
    times = {"start_ms": None, "end_ms": None}
    return events.Entity(kind=kind, text="", value=value, span=span, confidence=confidence, **times)


def playback(state, heard_text="", latency_ms=None):
    return events.Playback(
        track="main", state=state, heard_text=heard_text, recent_text="", latency_ms=latency_ms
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


async def test_entities_are_marked_by_code_point_also_where_they_overlap(page, server):
    said = final(0, f"𠮷野家两百元{MARKUP}")
    entities = [entity("term", MARKUP, (1, 4)), entity("amount", "200 CNY", (3, 6), 0.9)]
    assert await show(page, server, said, decision(events.Rejected, said, MARKUP, entities=entities)) == [
        said.text
    ]
    assert "".join(await page.locator("mark").all_text_contents()) == "野家两百元"
    chips = await page.locator(".entities span").all_text_contents()
    assert chips == [f"term {MARKUP} confidence unknown", "amount 200 CNY 0.90"]
    assert await page.locator(".reasons").text_content() == MARKUP
    assert await page.locator("main img").count() == 0


async def test_a_hold_ends_by_an_event_or_by_its_time_and_outlasts_a_refused_key(page, server):
    finals = [final(number, "Send it.") for number in range(3)]
    holds = [
        decision(events.Held, said, "In doubt.", expires_at_ms=ms)
        for said, ms in zip(finals, [3_600_000, 300, 3_600_000], strict=True)
    ]
    await show(page, server, *finals, *holds, decision(events.Committed, finals[0], "It was confirmed."))
    confirmed, expired, waiting = await page.locator("li").all()
    await expect(confirmed.locator(".badge")).to_have_text("Committed")
    await expect(confirmed.locator(".reasons")).to_have_text("In doubt. It was confirmed.")
    await expect(expired.locator(".problem")).to_have_text("The time to answer is over.")
    await page.get_by_role("button", name="Confirm").click()
    await expect(waiting.locator(".problem")).to_contain_text("AURICLE_COMMIT_KEY")
    await expect(waiting.get_by_role("button")).to_have_count(2)


async def test_a_hold_offers_its_other_reading_and_shows_the_one_that_was_committed(page, server):
    said = final(0, "Pay $15.")
    other = {"text": "Pay $50.", "entities": []}
    await show(
        page,
        server,
        said,
        decision(events.Held, said, "In doubt.", expires_at_ms=3_600_000, alternative=other),
    )
    commit = decision(events.Committed, said.model_copy(update={"text": other["text"]}), "It was confirmed.")
    await page.route(
        "**/confirm?alternative=true", lambda route: route.fulfill(body=commit.model_dump_json())
    )
    await page.get_by_role("button", name="Use the other reading").click()
    await expect(page.locator("li .text")).to_have_text("Pay $50.")


async def test_a_reply_keeps_one_row_through_its_pauses(page, server):
    rows = await show(
        page,
        server,
        playback("started", latency_ms=640),
        playback("paused", "The old"),
        final(0, "Wait."),
        playback("cut", MARKUP),
        playback("started"),
        playback("paused", "Go"),
        playback("resumed", "Go"),
        playback("finished", "Go on."),
    )
    assert rows == [MARKUP, "Wait.", "Go on."]
    assert await page.locator(".reply .total").all_text_contents() == ["640 ms"]
    states = await page.locator(".reply > .hint").all_text_contents()
    assert states == ["Cut short: only these words were heard", "Heard to the end"]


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
    finals = [final(number, f"Turn {number}") for number in range(400)]
    rows = await show(page, server, *finals, decision(events.Rejected, finals[0], "Its row is gone."))
    assert rows == [f"Turn {number}" for number in range(200, 400)]
    latest = page.locator("li").last
    assert await latest.locator(".time").text_content() == "1:06:30"
    assert (await latest.bounding_box())["y"] < page.viewport_size["height"]
