import logging
import socket
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import orjson
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.alarms import clear_alarm

SECRET = "hunter2"


@pytest.fixture
def mail():
    class Box(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def sign_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == SECRET.encode(), handled=False)

    server = Controller(box := Box(), "127.0.0.1", port, authenticator=sign_in, auth_require_tls=False)
    server.start()
    box.address = f"mailto://gate:{SECRET}@127.0.0.1:{port}?from=gate@example.invalid&to=ann@example.invalid"
    yield box
    server.stop()


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.got.append(body)
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(self.path.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.status, server.address = [], 200, f"json://127.0.0.1:{server.server_port}/{SECRET}"
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_secret_is_logged(caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the test's own server
    caplog.handler.setLevel(logging.DEBUG)
    yield
    assert SECRET not in " ".join(record.getMessage() for record in caplog.get_records("call"))


def test_alarms_reach_mail_and_a_web_hook_once_each_though_one_is_down(folder, mail, hook):
    folder.configure(f'name = "Bridge <b>1\\nBcc: x"\nnotify = ["{mail.address}", "{hook.address}"]', parts=["model"])
    hook.status = 500
    for _ in range(4):
        folder.drop(loss={2: 0.25})
    folder.run()
    assert ([each["Subject"] for each in mail], hook.got) == (["Bridge <b>1 Bcc: x: Alarm 1: damage found"], [])
    assert "element 2" in mail[0].get_body(("plain",)).get_content()
    assert mail[0]["Bcc"] is None
    with folder.store() as store:
        assert ("Address 2" in store.note("notices")[0], store.undelivered()) == (True, 1)

    hook.status = 200
    clear_alarm(folder.site, 1, "Ann looked")
    folder.run()
    assert [each["title"] for each in hook.got] == [each["Subject"] for each in mail]
    assert "Ann looked" in hook.got[1]["message"]
    with folder.store() as store:
        assert (store.note("notices"), store.undelivered()) == ([], 0)
    assert SECRET.encode() not in folder.site.store.read_bytes()


def test_an_alarm_waits_for_a_wrong_password_to_be_corrected(folder, mail):
    for number in range(3):
        (folder.inbox / f"{number}.csv").touch()
    folder.configure(f'notify = "{mail.address.replace(SECRET, SECRET + "0")}"', parts=["model"]).run()
    assert mail == []
    folder.configure(f'notify = "{mail.address}"', parts=["model"]).run()
    assert ["cannot be judged" in each["Subject"] for each in mail] == [True]


def test_a_refused_model_is_told_once(folder, hook):
    folder.configure(f'notify = "{hook.address}"', parts=["model"]).run()
    folder.site.model.write_text("broken")
    for _ in range(2):
        with pytest.raises(InputError):
            folder.run()
    assert ["last good file" in each["message"] for each in hook.got] == [True]


@pytest.mark.parametrize("address", [SECRET, f"nothing://{SECRET}@localhost", ""])
def test_an_address_that_cannot_work_is_refused_at_the_start(folder, address):
    with pytest.raises(InputError, match="Address 1") as caught:
        folder.configure(f'notify = ["{address}"]', parts=["model"]).run()
    assert SECRET not in str(caught.value)
