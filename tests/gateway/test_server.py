import asyncio
import io
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import httpx
import numpy as np
import orjson
import pytest
from fastapi import HTTPException, Request
from fastapi.testclient import TestClient

from paraaf_keras.errors import InputError
from paraaf_keras.gateway import server, uploads
from paraaf_keras.modal.files import read_modes, write_modes
from paraaf_keras.runtime.predictor import Predictor
from paraaf_keras.signals.identification import identify

TOKEN = "a-long-secret"


def connect(folder):
    return TestClient(server.create_app(folder.site), base_url="http://localhost")


def test_predict_answers_as_the_predictor_does_for_a_file_an_upload_and_json(folder, simulate):
    found, path = identify(simulate(1, loss={3: 0.25})), folder.path / "modes.csv"
    write_modes(path, [found.modes])
    expected = orjson.loads(orjson.dumps(Predictor(folder.site.model).predict(*read_modes(path)).to_json()))
    assert expected["findings"][0]["elements"] == [3]
    client = connect(folder)
    for body in ({"content": path.read_bytes()}, {"files": {"file": ("m.csv", path.read_bytes())}}):
        assert client.post("/predict", **body).json().items() >= expected.items()
    assert client.post("/predict", json=found.to_json()).json()["findings"] == expected["findings"]

    write_modes(path, [replace(found.modes, case=name) for name in "ab"])
    answer = client.post("/predict", content=path.read_bytes())
    assert [orjson.loads(line)["case"] for line in answer.text.splitlines()] == ["a", "b"]


def test_detect_takes_a_record_and_stores_nothing(folder, simulate):
    client = connect(folder.configure('rate = 16\nchannels = ["F1", "F2", "F3", "F4"]'))
    assert client.post("/detect", content=folder.drop("a.csv").read_bytes()).json()["verdict"] == "no_damage_found"
    damaged = folder.drop("b.npz", loss={2: 0.25}).read_bytes()
    answer = client.post("/detect?name=../b.npz", content=damaged).json()
    assert (answer["record"], answer["verdict"]) == ("../b.npz", "damaged")
    assert client.post("/detect", content=damaged).json()["score"] == answer["score"]
    np.save(array := io.BytesIO(), simulate(5).samples)
    assert client.post("/detect", content=array.getvalue()).json()["verdict"] == "no_damage_found"
    assert client.get("/health").json()["records"] == 0


@pytest.mark.parametrize("route", ["/predict", "/detect"])
@pytest.mark.parametrize("body", [b"", b"\xff\0\1", b"a,b\n1,x\n", b"{", b'{"modes": [{"frequency_hz": -1}]}'])
def test_a_bad_body_gets_a_reason(folder, route, body):
    answer = connect(folder).post(route, content=body)
    assert (answer.status_code, answer.json()["verdict"]) == (422, "cannot_tell")
    assert "paraaf-" not in answer.json()["error"].replace("paraaf-keras", "")  # no temporary path


def test_an_oversized_body_is_refused_with_or_without_a_stated_length(folder):
    client = connect(folder.configure("[http]\nmax_record_mb = 0.01"))
    for body in ({"content": b"1" * 10_001}, {"content": iter([b"1" * 6000] * 2)}, {"files": {"file": b"1" * 10_001}}):
        assert client.post("/detect", **body).status_code == 413
    assert client.post("/predict", content=b"1" * (server.MAX_MODES_MB * 10**6 + 1)).status_code == 413


def test_a_small_compressed_body_is_refused_before_it_is_unpacked(folder):
    np.savez_compressed(body := io.BytesIO(), samples=np.zeros((600_000, 4), np.int8), rate=16)
    answer = connect(folder).post("/detect", content=body.getvalue())
    assert (answer.status_code, "2,000,000" in answer.json()["error"]) == (422, True)


def test_a_part_that_the_site_lacks_is_not_found(folder):
    assert connect(folder.configure(parts=["model"])).post("/detect", content=b"1").status_code == 404


def test_a_token_guards_every_route_and_shows_nowhere(folder):
    client = connect(folder.configure(f'[http]\ntoken = "{TOKEN}"'))
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    paths = client.get("/openapi.json", headers=bearer).json()["paths"]
    assert set(paths) == {"/", "/records", "/record", "/health", "/predict", "/detect"}
    for path, (method,) in [*paths.items(), ("/openapi.json", ["get"])]:
        for wrong in ("", "Bearer wrong", "Basic ???", "Bearer"):
            assert client.request(method, path, headers={"Authorization": wrong}).status_code == 401
        for right in ({"headers": bearer}, {"auth": ("anyone", TOKEN)}):
            answer = client.request(method, path, **right)
            assert answer.status_code == (422 if method == "post" else 404 if path == "/record" else 200)
            assert TOKEN not in answer.text


def test_without_a_token_other_sites_pages_are_refused(folder):
    client = connect(folder)
    assert client.get("/health", headers={"Origin": "http://localhost"}).status_code == 200
    assert client.get("/health", headers={"Host": "other.invalid"}).status_code == 403
    assert client.post("/predict", headers={"Origin": "http://other.invalid"}).status_code == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "gateway.invalid"])
def test_any_address_but_loopback_needs_a_token(folder, monkeypatch, host):
    monkeypatch.setattr(server.socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    with pytest.raises(InputError, match="needs a token"):
        server.serve(folder.site, host)


def test_a_browser_gets_pages_for_refusals_and_a_program_json(folder):
    client = connect(folder.configure(f'[http]\ntoken = "{TOKEN}"'))
    refused = client.get("/")
    assert (refused.status_code, "Basic" in refused.headers["www-authenticate"]) == (401, True)
    assert "Please sign in" in refused.text
    assert "token" in client.get("/health").json()["detail"]
    client.headers.update({"Authorization": f"Bearer {TOKEN}", "Accept": "text/html"})
    for path, status in {"/absent": 404, "/record?id=1": 404, "/records?page=x": 404, "/?from=<b>": 422}.items():
        answer = client.get(path)
        assert (answer.status_code, "<h2>This page cannot" in answer.text, "<b>" in answer.text) == (
            status,
            True,
            False,
        )
    folder.site.store.write_text("no database " * 100)
    assert "restore a backup" in client.get("/").text


def test_stalled_uploads_leave_health_and_the_page_up(folder, start):
    address = start("serve", folder.file, "--port", 0).stderr.readline().split()[-1]
    with ExitStack() as stack:
        for _ in range(100):
            sender = stack.enter_context(socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))))
            sender.sendall(b"POST /detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n1,2")
        assert b" 503 " in sender.recv(100)
        for path in ("/health", "/"):
            assert httpx.get(address + path, timeout=60, trust_env=False).status_code == 200


def test_an_upload_that_stalls_is_given_up(monkeypatch):
    async def upload():
        request = Request({"type": "http", "headers": []}, asyncio.Queue().get)
        async with uploads.received(request, None, 1):
            pytest.fail("there was no body")

    monkeypatch.setattr(uploads, "STALL_SECONDS", 0.01)
    with pytest.raises(HTTPException, match="408"), ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, upload()).result()
