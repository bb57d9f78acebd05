import asyncio
from random import Random

from benchmarks import faults
from benchmarks.cluster import Cluster
from benchmarks.server import Server, titled
from tests.recordings import CLIPS, MODEL


async def until(condition):
    async with asyncio.timeout(100):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(1)


async def test_replicas_and_nodes_come_and_go_with_the_load_and_no_final_is_lost(new_database):
    def replicas():
        return len(titled(cluster.processes(), "Transcriber"))

    lines = faults.rehearse([CLIPS["weather"], CLIPS["delivery"]], MODEL)
    settings = {"engine": "tests.slow_engine:SlowEngine", "max_replicas": 2, "scale_down_s": 2}
    callers, is_talking = [faults.Caller() for _ in range(3)], True
    with Cluster(1, 2) as cluster:
        with Server(cluster, api_key="k", store_url=new_database(), **settings) as server:
            (first_node,) = cluster.worker_nodes()
            assert replicas() == len(titled(first_node.children(), "SessionActor")) == 1
            async with asyncio.TaskGroup() as tasks:
                for seed, caller in enumerate(callers):
                    tasks.create_task(faults.talk(server, lines, Random(seed), lambda: is_talking, caller))
                await until(lambda: replicas() == len(cluster.worker_nodes()) == 2)
                told = len(callers[0].told)
                await until(lambda: len(callers[0].told) > told + 1)
                is_talking = False
            tally = await faults.check(server, callers)
            assert tally.pop("utterances") > 5 and not +tally
            await until(lambda: replicas() == 1)
        # Serve may have kept the newer replica, while a session actor held the older node.
        await until(lambda: len(cluster.worker_nodes()) == 1)
