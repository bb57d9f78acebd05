import asyncio
from collections import Counter
from types import SimpleNamespace

from auricle.actors import pool
from auricle.speech.settings import Settings


class Actor:
    warm_up = SimpleNamespace(remote=lambda: asyncio.sleep(0))


async def test_the_pool_spreads_sessions_grows_ahead_of_them_and_gives_up_only_empty_actors(monkeypatch):
    monkeypatch.setattr(pool.ray, "kill", (killed := []).append)
    settings = Settings(sessions_per_actor=2, warm_sessions=1, scale_down_s=1e-9)
    seats = pool.WarmPool(settings, Actor, lambda _: asyncio.Event().wait())
    await seats.fill()
    taken = [await seats.acquire() for _ in range(6)]
    await seats.fill()
    assert taken[0] is not taken[1] and sorted(Counter(taken).values())[-1] == 2 and len(seats.taken) == 4
    for actor in taken[:-1]:
        seats.release(actor)
    seats.shrink()
    assert len(killed) == len(seats.taken) == 2 and taken[-1] in seats.taken
