"""The console, as a person uses it."""

import re

import pytest
from playwright.async_api import expect

from tests.calls import KEY
from tests.console.browsing import INSECURE_HOST, outage, script, wav, words

pytestmark = pytest.mark.asyncio(loop_scope="session")

PHONE = {"width": 360, "height": 740}


async def enter_key(page, key):
    await page.get_by_label("API key").fill(key)
    await page.keyboard.press("Enter")


async def unlock(page, url):
    await page.goto(url)
    await enter_key(page, KEY)
    await expect_status(page, "Ready")


async def expect_status(page, text):
    await expect(page.get_by_role("status")).to_have_text(text)


async def expect_alert(page, text):
    await expect(page.get_by_role("alert")).to_contain_text(text)


async def press(page, name):
    await page.get_by_role("button", name=name).click()


async def pick(page, path, content):
    path.write_bytes(content)
    async with page.expect_file_chooser() as chooser:
        await press(page, "Play a file")
    await (await chooser.value).set_files(path)


async def finals(page):
    return words(*await page.locator("li.final .text").all_text_contents())


async def timeline_shows_a_final(page):
    """Only a finished turn is a block of the accent colour. The curve is a thin line of it."""
    return await page.locator("canvas").evaluate("""(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const hex = (at) => [...data.slice(at, at + 3)].map((n) => n.toString(16).padStart(2, "0")).join("");
        const accent = getComputedStyle(canvas).getPropertyValue("--accent").slice(1);
        for (let at = 0, run = 0; at < data.length; at += 4) {
            run = data[at + 3] === 255 && hex(at) === accent ? run + 1 : 0;
            if (run > 20 && hex(at - 16 * canvas.width) === accent) return true;
        }
        return false;
    }""")


async def test_partials_turn_into_a_final_with_its_latency_using_only_the_keyboard(page, server, say):
    say(0.3, "weather")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.on("websocket", lambda socket: urls.append(socket.url.replace("ws", "http", 1)))
    await page.goto(server.url)
    await expect_alert(page, "This server needs its API key")
    await page.keyboard.type(f"{KEY}\n")
    await expect_status(page, "Ready")
    assert not await timeline_shows_a_final(page)
    await page.keyboard.press("Enter")
    partial = await page.wait_for_selector("li.partial:has-text('What')")
    await expect(page.locator("li.final")).to_have_count(1)
    await page.keyboard.press("Enter")
    await expect_status(page, "Ready")

    assert await partial.get_attribute("class") == "final"
    assert await finals(page) == script("weather")
    latency = await page.locator(".latency").text_content()
    total = re.fullmatch(r"(\d+ ms)Network \d+VAD wait \d+Queue \d+Decode \d+", latency)
    assert total and await page.locator("#median").text_content() == total[1]
    assert await timeline_shows_a_final(page)
    assert all(url.startswith(server.url) and KEY not in url for url in urls)
    assert await page.context.storage_state() == {"cookies": [], "origins": []}


async def test_settings_change_while_running_and_a_turn_ends_by_hand(page, server, say):
    say(0.3, "weather")
    await unlock(page, server.url)
    await page.get_by_label("VAD profile").select_option("manual-v1")
    await press(page, "Start listening")
    await expect(page.locator("li.early")).to_have_count(1)
    await press(page, "End turn")
    await expect(page.locator("li.final")).to_contain_text("ended by hand")
    await page.get_by_label("VAD profile").select_option("dictation-v1")
    await page.get_by_label("Language").select_option("Chinese (繁體)")
    await expect(page.locator("li").last).to_contain_text("Now on dictation-v1 and balanced-v1+")
    assert await finals(page) == script("weather")


async def test_a_dropped_file_is_heard_to_its_last_word_on_a_phone(page, server):
    await page.set_viewport_size(PHONE)
    await unlock(page, server.url)
    files = await page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(bytes, (c) => c.charCodeAt())], "call.wav"));
            return transfer;
        }""",
        wav("weather").decode("latin-1"),
    )
    await page.dispatch_event("main", "dragover", {"dataTransfer": files})
    await expect(page.locator("#dropzone")).to_be_visible()
    await page.dispatch_event("#dropzone", "drop", {"dataTransfer": files})
    await expect(page.locator("li.final")).to_have_count(1)
    await expect_status(page, "Ready")
    assert await finals(page) == script("weather")
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


async def test_a_held_final_is_confirmed_and_the_agent_replies(page, server, say):
    say(0.3, "amount")
    await unlock(page, server.url)
    await page.get_by_role("switch", name="Reply").check()
    await press(page, "Start listening")
    final, replies = page.locator("li.final"), page.locator("li.reply")
    await expect(final.locator(".badge")).to_have_text("Held")
    await expect(page.get_by_role("switch")).to_be_disabled()
    await expect(final.locator("mark").first).to_have_text("worth")
    await expect(final.locator(".reasons")).to_contain_text("The term worth")
    await expect(final.locator(".time-left")).to_have_text(re.compile(r"\d:\d\d left"))
    await expect(replies.first.locator(".total")).to_have_text(re.compile(r"\d+ ms"))
    await press(page, "Confirm")
    await expect(final.locator(".badge")).to_have_text("Committed")
    await expect(final.get_by_role("button")).to_have_count(0)
    await expect(replies.nth(1)).to_contain_text("Speaking")
    await press(page, "Stop")
    await expect_status(page, "Ready")
    await expect(replies.nth(1)).to_contain_text(re.compile("Stopped|Heard to the end"))


async def test_holds_are_answered_after_their_session_unless_somebody_came_first(page, server, tmp_path):
    await unlock(page, server.url)
    await pick(page, tmp_path / "call.wav", wav("amount", 1, "amount"))
    await expect(page.locator(".hold")).to_have_count(2)
    await expect_status(page, "Ready")
    first, second = await page.locator("li.final").all()
    await first.get_by_role("button", name="Reject").click()
    await expect(first.locator(".badge")).to_have_text("Rejected")
    await expect(first.locator(".reasons")).to_contain_text("It was denied.")

    key = await second.get_attribute("data-key")
    await page.request.post(f"{server.url}/v1/commits/{key}/reject", headers=server.authorization)
    await press(page, "Confirm")
    await expect(second.locator(".problem")).to_contain_text("its verdict is reject")
    await expect(page.locator(".hold")).to_have_count(0)


async def test_a_server_without_a_voice_offers_no_reply_and_its_own_profiles_come_first(page, server):
    features = {"voice": False, "vad_profile": "vehicle-v1", "transcription_profile": "balanced-v1"}
    await page.route("**/v1/features", lambda route: route.fulfill(json=features))
    await unlock(page, server.url)
    await expect(page.get_by_label("VAD profile")).to_have_value("vehicle-v1")
    await expect(page.locator("#reply")).to_be_hidden()


async def test_files_that_cannot_be_played_are_explained(page, server, tmp_path):
    await unlock(page, server.url)
    await pick(page, tmp_path / "<i>notes.wav", b"Not audio at all.")
    await expect_alert(page, "<i>notes.wav is not audio")
    limit_mb = int(await page.locator("#file-limit").text_content())
    await pick(page, tmp_path / "long.wav", bytes(limit_mb * 10**6 + 1))
    await expect_alert(page, f"long.wav is over the limit of {limit_mb} MB")
    await expect_status(page, "Ready")


async def test_a_wrong_key_and_a_denied_microphone_are_explained(page, server):
    await page.context.clear_permissions()
    await page.goto(server.url)
    await enter_key(page, "wrong")
    await expect_alert(page, "Wrong API key")
    await expect(page.get_by_role("button", name="Start listening")).to_be_disabled()
    await enter_key(page, KEY)
    await press(page, "Start listening")
    await expect_alert(page, "The microphone is blocked")


async def test_a_missing_microphone_is_explained(page, server):
    await page.add_init_script(
        "navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotFoundError'))"
    )
    await unlock(page, server.url)
    await press(page, "Start listening")
    await expect_alert(page, "No microphone was found")


async def test_an_insecure_origin_is_explained(page, server):
    await unlock(page, f"http://{INSECURE_HOST}:{server.port}")
    await press(page, "Start listening")
    await expect_alert(page, "only over HTTPS or on localhost")


async def test_a_server_that_is_down_is_explained_and_can_be_tried_again(page, server):
    await unlock(page, server.url)
    await page.context.set_offline(True)
    await press(page, "Start listening")
    await expect_alert(page, f"No Auricle server answers at {server.url}")
    await page.context.set_offline(False)
    await press(page, "Try again")
    await expect_status(page, "Ready")


async def test_a_turn_that_is_given_up_is_marked_unfinished(page, relay, say):
    say(0.3, "story")
    await unlock(page, relay.url)
    await press(page, "Start listening")
    await expect(page.locator("li.partial")).to_contain_text("The")
    async with outage(relay):
        await press(page, "Stop")
        await press(page, "Stop without waiting")
        await expect_status(page, "Ready")
    await expect(page.locator("li").last).to_contain_text("Unfinished. Heard: “The")
