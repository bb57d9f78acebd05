import pytest

from auricle.speech.errors import AuricleError
from auricle.speech.settings import Settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "auricle.toml"
    config.write_text('port = 1\nmodel = "file"\nmax_sessions = 3\n')
    monkeypatch.setenv("AURICLE_PORT", "2")
    monkeypatch.setenv("AURICLE_MODEL", "variable")
    monkeypatch.setenv("AURICLE_ALLOWED_ORIGINS", "https://A.example/, https://b.example")
    settings = Settings.load(config, model="flag", port=None)
    assert (settings.model, settings.port, settings.max_sessions) == ("flag", 2, 3)
    assert settings.allowed_origins == ("https://a.example", "https://b.example")


def test_a_misspelt_setting_is_named_without_its_value(tmp_path):
    config = tmp_path / "auricle.toml"
    config.write_text('apikey = "hunter2"')
    with pytest.raises(AuricleError, match="apikey") as refusal:
        Settings.load(config)
    assert "hunter2" not in str(refusal.value)


def test_an_empty_key_is_no_key():
    assert Settings.load(api_key="").api_key is None
