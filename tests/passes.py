"""Runs an engine's coroutines without a scheduler."""


def together(*coroutines):
    """Their results, and the size of each run. Like passes always go as one."""
    results, sizes, outputs = {}, [], dict.fromkeys(coroutines)
    while outputs:
        runs = {}
        for coroutine, output in outputs.items():
            try:
                wanted = coroutine.send(output)
                runs.setdefault((wanted.run, wanted.kind), {})[coroutine] = wanted.item
            except StopIteration as end:
                results[coroutine] = end.value
        outputs = {}
        for (run, _), items in runs.items():
            outputs |= zip(items, run(list(items.values())), strict=True)
            sizes.append(len(items))
    return [results[coroutine] for coroutine in coroutines], sizes


def alone(coroutine):
    return together(coroutine)[0][0]


def innermost(engine):
    """A loaded engine without its workers, coverage and calibration."""
    while hasattr(engine, "engine"):
        engine = engine.engine
    return engine
