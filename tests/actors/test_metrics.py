from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from auricle.actors.monitor import Monitor
from auricle.actors.session import Report
from auricle.speech.engines import Capabilities
from auricle.speech.rollout.state import Arm, Rollout
from auricle.speech.rollout.tally import Tallier
from tests.driver import Driver


def by_model(monitor, name, engines=None, **labels):
    families = text_string_to_metric_families(monitor.render(0, engines or {}, Rollout()).decode())
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return {each.labels["model"]: each.value for each in samples if labels.items() <= each.labels.items()}


def test_each_final_counts_for_the_model_that_wrote_it():
    driver, tallier, monitor = Driver(), Tallier(), Monitor()
    for model in ("first", "second:v2", "first"):
        driver.speak("weather").answer(driver.take("partial")[0], "whether")
        driver.speak(1).answer(driver.take("early")[-1], "weather", model=model)
    for event in driver.events:
        tallier.observe(event)
    monitor.take_tallies(Report([("", Arm("live", "vad", "transcription"), tallier.take({}))]))
    finals = {"first": 2, "second:v2": 1}
    assert by_model(monitor, "auricle_finals_total") == finals
    assert by_model(monitor, "auricle_latency_seconds_count", stage="decode") == finals
    assert by_model(monitor, "auricle_caption_characters_total") == {"first": 14, "second:v2": 7}


def test_each_pool_of_transcribers_shows_its_load_under_its_model():
    engines = {
        None: Capabilities(model="a+b"),
        "large": Capabilities(model="c"),
        "idle": Capabilities(model="d"),
    }
    (monitor := Monitor()).take_report(None, Report([], Counter(), [(None, 0.5, 2), ("large", 0.25, 1)]))
    assert by_model(monitor, "auricle_transcriber_load", engines) == {"a+b": 0.5, "c": 0.25, "d": 0}
    assert by_model(monitor, "auricle_partial_slowdown", engines) == {"a+b": 2, "c": 1, "d": 1}
