import io
import shutil
from fractions import Fraction
from pathlib import Path

import av
import httpx
import numpy as np
import pytest

from auricle.client import connect
from tests.calls import AUTHORIZED, KEY, pcm
from tests.driver import PCM, heard, said
from tests.serve.test_operations import eventually, metrics


def long_file(hours, **options):
    """A moment of audio at each end."""
    with av.open(output := io.BytesIO(), "w", "matroska", options=options) as file:
        stream = file.add_stream("pcm_s16le", 16_000, layout="mono")
        for seconds in (0, hours * 3_600):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 1_600), np.int16), "s16", "mono")
            frame.sample_rate, frame.time_base, frame.pts = 16_000, Fraction(1, 16_000), 16_000 * seconds
            file.mux(stream.encode(frame))
    return output.getvalue()


@pytest.mark.parametrize("options", [{}, {"live": "1"}], ids=["declared", "found in decoding"])
def test_an_upload_is_limited_by_its_duration(server, options):
    def upload(hours):
        files = {"file": long_file(hours, **options)}
        return httpx.post(
            f"{server.url}/v1/audio/transcriptions", headers=AUTHORIZED, files=files, timeout=60
        )

    assert (av.open(io.BytesIO(long_file(25, **options))).duration < av.time_base) == bool(options)
    assert upload(23).status_code == 200
    refused = upload(25)
    assert refused.status_code == 413 and "24 hours" in refused.json()["error"]["message"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
async def test_a_full_disk_stops_the_recording_with_an_alarm_and_the_call_goes_on(server):
    def failures():
        return metrics(server)["auricle_recording_failures_total",]

    before = failures()
    async with connect(server.url, PCM, api_key=KEY) as session:
        (bundle,) = await eventually(
            lambda: list(server.settings["record"].glob(f"*/{session.opened.session_id}"))
        )
        (bundle / "000001.json.gz").symlink_to("/dev/full")
        try:
            await session.send(pcm("weather", 1))
            await eventually(lambda: failures() == before + 1)
            await session.send(pcm("yes", 1))
            await session.close()
            assert heard([event async for event in session]) == said("weather", "yes")
        finally:
            shutil.rmtree(bundle)
    assert "No space left on device" in server.log
