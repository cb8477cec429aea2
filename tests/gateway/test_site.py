import re
from importlib.resources import files

import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.site import load_site

PLAIN = 'inbox = "records"\nstore = "history.sqlite"\nmodel = "model.onnx"\n'


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_text(text, encoding)
        return load_site(tmp_path / "site.toml")

    return write_and_load


def test_the_template_loads_as_it_is_and_with_every_key_switched_on(load, tmp_path):
    template = (files("paraaf_keras.gateway") / "templates/site.toml").read_text()
    assert load(template).inbox == tmp_path / "records"
    site = load(re.sub(r"^# (?=\w+ = |\[)", "", template, flags=re.MULTILINE))
    assert site.model_fields_set == set(type(site).model_fields)
    assert site.mqtt.ca_file == tmp_path / "ca.pem"


def test_a_file_from_notepad_loads(load):
    assert load(PLAIN.replace("\n", "\r\n") + "rate = 200", "utf-8-sig").rate == 200
    assert {load(PLAIN + 'name = "Brücke"', encoding).name for encoding in ("cp1252", "utf-16")} == {"Brücke"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "rat = 200", "rat: unknown key"),
        (PLAIN + "rate = 0", "rate: .* greater than 0"),
        (PLAIN + "rate = nan", "rate: .* finite"),
        (PLAIN + 'timezone = "Amsterdam"', "timezone"),
        (PLAIN + 'notify = [["mailto://u:hunter2@example.invalid"]]', "notify"),
        (PLAIN + "rate = ", "line 4|end of document"),
        ('inbox = "a"\nstore = "b"', "a model, a detector or both"),
        (PLAIN.replace('"records"', '"."'), "folder of their own"),
        (PLAIN + '[mqtt]\ntopic = "a/#"', "cannot hold"),
        (PLAIN + '[mqtt]\nhost = "broker.invalid"\nusername = "u"\npassword = "hunter2"', "unencrypted"),
        (PLAIN + '[mqtt]\npasword = "hunter2"', "mqtt.pasword: unknown key"),
        (PLAIN + '[mqtt]\nusername = "u"\npassword = ["hunter2"]', "mqtt.password"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(load, text, message):
    with pytest.raises(InputError, match=message) as caught:
        load(text)
    assert "site.toml" in str(caught.value)
    assert "hunter2" not in f"{caught.value} {caught.value.__cause__}"


def test_secrets_come_from_the_environment_and_are_not_printed(load, monkeypatch):
    monkeypatch.setenv("PARAAF_MQTT_PASSWORD", "hunter2")
    monkeypatch.setenv("PARAAF_TOKEN", "open-sesame")
    site = load(PLAIN + '[mqtt]\nusername = "u"\ntls = true')
    assert (site.mqtt.password.get_secret_value(), site.http.token.get_secret_value()) == ("hunter2", "open-sesame")
    assert site.mqtt.address == ("localhost", 8883)
    assert not re.search("hunter2|sesame", repr(site))
