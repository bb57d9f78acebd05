import asyncio
from random import Random

from benchmarks import faults
from benchmarks.cluster import Cluster, kill
from benchmarks.server import Server, titled
from tests.recordings import CLIPS, MODEL


async def test_replicas_and_nodes_come_and_go_with_the_load_and_a_dead_node_loses_nothing(
    new_database, tmp_path
):
    def size():
        return len(titled(cluster.processes(), "Transcriber")), len(cluster.worker_nodes())

    async def until(condition):
        async with asyncio.timeout(100):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(1)

    async def commits_go_on():
        before = [len(caller.told) for caller in callers]
        await until(lambda: all(len(c.told) > n + 1 for c, n in zip(callers, before, strict=True)))

    lines = faults.rehearse([CLIPS["weather"], CLIPS["delivery"]], MODEL)
    (policy := tmp_path / "policy.toml").write_text(faults.POLICY)
    settings = {
        "engine": "tests.slow_engine:SlowEngine",
        "max_replicas": 2,
        "scale_down_s": 2,
        "policy": policy,
    }
    callers, is_talking = [faults.Caller() for _ in range(3)], True
    with (
        Cluster(1, 2) as cluster,
        Server(cluster, api_key="k", store_url=new_database(), **settings) as server,
    ):
        assert size() == (1, 1)
        (first_node,) = cluster.worker_nodes()
        assert len(titled(first_node.children(), "SessionActor")) == 1  # The other is on the head.
        async with asyncio.TaskGroup() as tasks:
            for seed, caller in enumerate(callers):
                tasks.create_task(faults.talk(server, lines, Random(seed), lambda: is_talking, caller))
            await until(lambda: size() == (2, 2))
            await commits_go_on()
            kill([first_node, *first_node.children(recursive=True)])
            await commits_go_on()
            assert any(caller.back_at for caller in callers)
            is_talking = False
        tally = await faults.check(server, callers)
        assert tally.pop("utterances") > 12 and not +tally
        await until(lambda: size() == (1, 1))
