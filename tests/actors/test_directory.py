import asyncio
from unittest.mock import AsyncMock, Mock

import pytest
from ray.exceptions import RayActorError, RayError

from auricle.actors.directory import MAX_RETRIED_FAULTS, SessionDirectory, _Hosted


@pytest.mark.parametrize(
    ("error", "recoveries", "given_up"),
    [(RayError(), 0, False), (RayError(), MAX_RETRIED_FAULTS, True), (RayActorError(), 50, False)],
)
async def test_a_session_that_keeps_raising_is_given_up_but_not_one_whose_processes_die(
    error, recoveries, given_up
):
    ticket = Mock(session_id="s", trace_id="t", owner="o", recoveries=recoveries)
    hosted = _Hosted(ticket, AsyncMock(), asyncio.Event())
    hosted.actor.finish.remote.side_effect = error
    directory = Mock(_hosted={"s": hosted}, _remains={}, _commits=AsyncMock())
    directory._settings.resume_window_s = 60
    await SessionDirectory._watch(directory, hosted)
    assert directory._commits.forget_session.remote.called == given_up
