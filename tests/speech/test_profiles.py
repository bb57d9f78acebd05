import json
from pathlib import Path

import pytest

from auricle.speech.engines import Capabilities
from auricle.speech.errors import AuricleError
from auricle.speech.profiles import Library, TranscriptionProfile, VadProfile, transcription_changes
from tests.driver import LIBRARY, Driver

OWN = 'kind = "vad"\nname = "shop-v1"\nsilence_ms = 800\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "own.toml").write_text(text, encoding)
        return Library.load(tmp_path, tmp_path / "ledger")

    return load


def test_shipped_profiles_never_change():
    """Covers the defaults too. To change a profile, ship its next version and add a line here."""
    pinned = Path(__file__).with_name("shipped_profiles.jsonl").read_text().splitlines()
    assert len(pinned) == len(list(LIBRARY))
    for fields in map(json.loads, pinned):
        (profile,) = (p for p in LIBRARY if (p.kind, p.name) == (fields["kind"], fields["name"]))
        assert profile.model_dump(mode="json").items() >= fields.items()


def test_a_users_profile_is_found_with_a_bom_and_windows_line_ends(load):
    assert load(OWN.replace("\n", "\r\n"), "utf-8-sig").find(VadProfile, "shop-v1").silence_ms == 800


def test_other_content_under_a_name_from_an_earlier_run_is_refused(load):
    load(OWN)
    load(OWN + 'description = "Only words."\nthreshold = 0.5')
    with pytest.raises(AuricleError, match="shop-v1 is known with other content"):
        load(OWN.replace("800", "900"))
    assert load(OWN.replace("800", "900").replace("v1", "v2")).find(VadProfile, "shop").silence_ms == 900


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (OWN.replace("shop", "telephone"), "other content"),
        (OWN.replace("-v1", ""), "own.toml.*name"),
        (OWN + "silence = 3", "own.toml.*silence"),
        (OWN + "format = 2", "format"),
        ("name = ", "own.toml.*TOML"),
    ],
)
def test_a_bad_profile_file_is_named_with_its_fault(load, text, named):
    with pytest.raises(AuricleError, match=named):
        load(text)


def test_a_printed_profile_loads_as_the_same(load):
    for profile in LIBRARY:
        copy = profile.to_toml().replace(profile.name, f"copy-{profile.name}")
        assert load(copy).find(type(profile), f"copy-{profile.name}").digest == profile.digest


def test_a_derived_profile_is_named_by_its_content():
    base = LIBRARY.find(VadProfile, "near-field")
    slow = base.derive({"silence_ms": 900})
    assert slow.name.startswith("near-field-v1+")
    assert slow.name == base.derive({"silence_ms": 700}).derive({"silence_ms": 900}).name
    assert slow.name != base.derive({"silence_ms": 901}).name
    assert base.derive({"silence_ms": base.silence_ms}).name == base.name
    with pytest.raises(AuricleError, match="cannot change a profile's name"):
        base.derive({"name": "safe-v1"})


def test_an_unknown_profile_is_refused_with_the_known_ones():
    with pytest.raises(AuricleError, match=r"no transcription profile 'fast'.*balanced-v1"):
        LIBRARY.find(TranscriptionProfile, "fast")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"languages": ["xx"]}, "no language 'xx'"),
        ({"hotwords": ["a"]}, "hotwords"),
        ({"beam_size": 5}, "beam"),
    ],
)
def test_what_the_engine_would_ignore_is_refused(changes, named):
    with pytest.raises(AuricleError, match=named):
        Driver(capabilities=Capabilities(languages=frozenset({"en", "zh"})), transcription=changes)


def test_the_default_languages_narrow_to_those_of_an_english_only_model():
    driver = Driver(capabilities=Capabilities(languages=frozenset({"en"}))).speak("yes", 1)
    assert {job.request.languages for job in driver.jobs} == {("en",)}


@pytest.mark.parametrize(
    ("tags", "settings"),
    [
        (["en-US", "ZH_cn"], {"languages": ["en", "zh"]}),
        (["en, zh-Hant"], {"languages": ["en", "zh"], "chinese_script": "traditional"}),
        (["auto"], {"languages": []}),
        ([], {}),
    ],
)
def test_language_tags_are_read_as_people_write_them(tags, settings):
    assert transcription_changes(tags, None, None) == settings
