import subprocess

import pytest

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import start_alarm
from paraaf_keras.gateway.mqtt import Publisher


def deliver(folder, entries=()):
    """Queue entries, and give a publisher one go. Returns how many messages are left, and why."""
    with folder.store(create=True) as store:
        for each in entries:
            store.add(each)
        publisher = Publisher(folder.site.mqtt, folder.site.store)
        publisher.finish(60)
        return store.undelivered(), publisher.problem


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_messages_wait_while_the_broker_is_down_and_then_go_out_in_order(bare, broker, entry, until, version):
    bare.configure(broker.table(f'version = "{version}"'))
    left, problem = deliver(bare, map(entry, range(30)))
    assert left == 30
    assert "refused" in problem
    broker.start()
    got = broker.subscribe()
    assert deliver(bare) == (0, None)
    until(lambda: len(got["/status"]) == 2)
    assert [(message["id"], message["qos"]) for message in got[""]] == [(f"id{number}", 1) for number in range(30)]
    assert [status["online"] for status in got["/status"]] == [True, False]


def test_a_message_that_the_broker_does_not_allow_is_kept(bare, broker, entry):
    (broker.folder / "acl").write_text("topic readwrite shm/test/status\n")
    broker.start(f"allow_anonymous true\nacl_file {broker.folder}/acl")
    left, problem = deliver(bare.configure(broker.table()), [entry(1)])
    assert left == 1
    assert "Not authorized" in problem


def test_tls_password_and_client_certificate(bare, broker, entry, program, until, caplog):
    cert, key, passwords = (broker.folder / name for name in ("cert.pem", "key.pem", "passwords"))
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=localhost"
    request += " -addext subjectAltName=DNS:localhost"
    subprocess.run([program("openssl"), *request.split(), "-keyout", key, "-out", cert], check=True)
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "gate", "right-secret"], check=True)
    broker.start(f"certfile {cert}\nkeyfile {key}\ncafile {cert}\nrequire_certificate true\npassword_file {passwords}")
    got = broker.subscribe(
        lambda client: (client.tls_set(cert, cert, key), client.username_pw_set("gate", "right-secret"))
    )
    login = f'cert_file = "{cert}"\nkey_file = "{key}"\nusername = "gate"\npassword = "right-secret"\n'
    trust = f'ca_file = "{cert}"'

    left, problem = deliver(bare.configure(broker.table(login)), [entry(1)])
    assert (left, "certificate verify failed" in problem) == (1, True)
    left, problem = deliver(bare.configure(broker.table(login + trust).replace("localhost", "127.0.0.1")))
    assert (left, "mismatch" in problem) == (1, True)
    left, problem = deliver(bare.configure(broker.table(login.replace("right", "wrong") + trust)))
    assert (left, "Not authorized" in problem) == (1, True)
    assert deliver(bare.configure(broker.table(login + trust))) == (0, None)
    assert until(lambda: got[""])[0]["id"] == "id1"
    assert "secret" not in caplog.text


def test_a_missing_certificate_is_bad_input(bare):
    with pytest.raises(InputError, match=r"absent\.pem"):
        deliver(bare.configure('[mqtt]\nca_file = "absent.pem"'))


@pytest.mark.parametrize(
    ("version", "limit"), [("5", "max_packet_size"), ("3.1.1", "max_packet_size"), ("5", "message_size_limit")]
)
def test_a_verdict_over_the_brokers_limit_is_shortened_and_blocks_nothing(bare, broker, entry, until, version, limit):
    broker.start(f"allow_anonymous true\n{limit} 1500")
    got = broker.subscribe()
    with bare.configure(broker.table(f'version = "{version}"')).store(create=True) as store:
        store.add(entry(1, modes=[{"frequency_hz": 1.2345}] * 500))
        start_alarm(store, "cannot_tell", "Because.", None, "")
    assert deliver(bare, [entry(2)]) == (0, None)
    until(lambda: len(got[""]) == 2)
    assert [(message["id"], "shortened" in message) for message in got[""]] == [("id1", True), ("id2", False)]
    assert [message["number"] for message in got["/alarm"]] == [1]


def test_a_verdict_that_is_not_allowed_holds_up_no_alarm(bare, broker, entry):
    (broker.folder / "acl").write_text("topic readwrite shm/test/status\ntopic readwrite shm/test/alarm\n")
    broker.start(f"allow_anonymous true\nacl_file {broker.folder}/acl")
    with bare.configure(broker.table()).store(create=True) as store:
        store.add(entry(1))
        start_alarm(store, "cannot_tell", "Because.", None, "")
    assert deliver(bare)[0] == 1


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_broker_that_retains_nothing(bare, broker, entry, until, version):
    broker.start("allow_anonymous true\nretain_available false")
    got = broker.subscribe()
    assert deliver(bare.configure(broker.table(f'version = "{version}"')), [entry(1)]) == (0, None)
    until(lambda: got[""] and not got["/status"][-1]["online"])


def test_the_will_of_a_connection_lost_in_a_power_cut_cannot_follow_the_next_start(bare, broker, until):
    broker.start()
    got = broker.subscribe()
    with bare.configure(broker.table()).store(create=True) as store:
        first = Publisher(bare.site.mqtt, bare.site.store)
        first.finish(60)
        left_behind = first._connect(store)
    until(lambda: len(got["/status"]) == 3)
    second = Publisher(bare.site.mqtt, bare.site.store)
    until(lambda: len(got["/status"]) > 3 and got["/status"][-1]["online"])
    with pytest.raises(ConnectionError):  # the broker has ended it, so it has no will left
        left_behind.send("", b"{}")
    second.finish(60)
