"""The live page and the HTTP interface."""

import base64
import logging
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ValidationError

from paraaf_keras import __version__
from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import Json, encode
from paraaf_keras.gateway.history import history_page, summarise
from paraaf_keras.gateway.judging import modes_from_json, read_site_record
from paraaf_keras.gateway.models import Models
from paraaf_keras.gateway.site import Site, is_loopback
from paraaf_keras.gateway.store import StoreError
from paraaf_keras.gateway.uploads import Upload, describe_body, received
from paraaf_keras.modal.files import read_modes
from paraaf_keras.modal.types import BadCase, Modes

MAX_MODES_MB = 10
MAX_CASES = 1000
MIN_TOKEN_LENGTH = 8
MAX_CONNECTIONS = 64
REFUSALS: dict[int | str, Json] = {
    404: {"description": "The site has no model or detector for this"},
    413: {"description": "The body is too large"},
    422: {"description": "The body cannot be used; `error` says why"},
}

Name = Annotated[str | None, Query(description="The file's name. Its suffix says the format; by default CSV.")]

log = logging.getLogger(__name__)


class _JsonMode(BaseModel):
    frequency_hz: float
    shape: dict[str, float | None] = {}
    shape_sd: float | None = None


class _JsonCase(BaseModel):
    record: str = "1"
    modes: list[_JsonMode]


def serve(site: Site, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve until interrupted. Any address but loopback needs the site's token."""
    token = site.http.token.get_secret_value() if site.http.token else ""
    if not is_loopback(host) and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(
            f"{host} can be reached from other machines, so it needs a token of {MIN_TOKEN_LENGTH} or more characters: "
            "set PARAAF_TOKEN, or `token` under [http] in the site file"
        )
    app = create_app(site)
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
        log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        config = uvicorn.Config(
            app, log_level="warning", limit_concurrency=MAX_CONNECTIONS, timeout_graceful_shutdown=5
        )
        uvicorn.Server(config).run([listener])


def create_app(site: Site) -> FastAPI:
    """The ASGI application. It writes nothing to the history."""
    models = Models(site)
    computing, drawing = Lock(), Lock()  # one record in memory at a time; Matplotlib is not thread-safe
    app = FastAPI(title="paraaf gateway", version=__version__, openapi_url=None, dependencies=[Depends(_guard(site))])

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        answer = {"verdict": "cannot_tell", "reason": str(error), "error": str(error)}
        return JSONResponse(answer, 503 if isinstance(error, StoreError) else 422)

    def answer(judge: Callable[[Upload], Sequence[Json]], upload: Upload) -> Response:
        with computing:
            models.refresh()
            try:
                results = judge(upload)
            except InputError as error:
                raise InputError(str(error).replace(str(upload.path), upload.name)) from error
        text = "".join(encode(result) + "\n" for result in results).replace(str(upload.path), "body")
        status = 422 if all("error" in result for result in results) else 200
        return Response(text, status, media_type="application/json" if len(results) == 1 else "application/x-ndjson")

    def predictions(upload: Upload) -> list[Json]:
        if not models.model:
            raise HTTPException(404, "this site has no model")
        predictor = models.model.predictor
        return [predictor.predict(case).to_json() | {"model": predictor.digest} for case in _read_cases(upload.path)]

    def detections(upload: Upload) -> list[Json]:
        if not (detector := models.detector):
            raise HTTPException(404, "this site has no detector")
        record = read_site_record(upload.path, upload.name, site)
        return [detector.detect(record).to_json() | {"detector": detector.digest}]

    @app.get("/", response_class=HTMLResponse)
    def page() -> Response:
        """The status page."""
        with drawing:
            return HTMLResponse(history_page(summarise(site), live=True), headers={"Cache-Control": "no-store"})

    @app.get("/health")
    def health() -> Json:
        """That the server works, and the `state` that the page shows."""
        history = summarise(site, plotted=5)
        return {
            "status": "ok",
            "state": history.state.key,
            "records": history.count,
            "last_judged": history.newest["judged"] if history.newest else None,
            "alarms": history.open_alarms,
            "notices": history.notices,
            "undelivered": history.undelivered,
        }

    modes_body = describe_body("A modes file, or one object as `paraaf identify --json` prints it")

    @app.post("/predict", openapi_extra=modes_body, responses=REFUSALS)
    async def predict(request: Request, name: Name = None) -> Response:
        """Locate damage from modes. The answer has a line for each case, as from `paraaf predict --json`."""
        async with received(request, name, MAX_MODES_MB) as upload:
            return await run_in_threadpool(answer, predictions, upload)

    @app.post("/detect", openapi_extra=describe_body("An acceleration record"), responses=REFUSALS)
    async def detect(request: Request, name: Name = None) -> Response:
        """Judge a record with the detector. The answer is that of `paraaf detect --json`."""
        async with received(request, name, site.http.max_record_mb) as upload:
            return await run_in_threadpool(answer, detections, upload)

    @app.get("/openapi.json", include_in_schema=False)
    def description() -> Json:
        return app.openapi()

    return app


def _guard(site: Site) -> Callable[..., None]:
    """With a token, every request needs it. Without, only this machine's own programs and pages are served."""
    token = site.http.token.get_secret_value().encode() if site.http.token else None
    bearer = HTTPBearer(auto_error=False, description="The site's token, if it has one")

    def guard(request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        if token is None:
            own_origin = f"{request.url.scheme}://{request.url.netloc}"
            if not is_loopback(request.url.hostname or "") or request.headers.get("origin", own_origin) != own_origin:
                raise HTTPException(403, "without a token, this server answers only at localhost")
        elif not secrets.compare_digest(given.credentials.encode("latin-1") if given else _password(request), token):
            raise HTTPException(401, "give the site's token", {"WWW-Authenticate": 'Basic realm="paraaf"'})

    return guard


def _password(request: Request) -> bytes:
    """A browser asks for a user name and password: any name will do, with the token as password."""
    with suppress(ValueError):
        return base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).partition(b":")[2]
    return b""


def _read_cases(path: Path) -> list[Modes | BadCase]:
    if path.suffix.lower() == ".json":
        try:
            case = _JsonCase.model_validate_json(path.read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "JSON"
            raise InputError(f"{place}: {first['msg']}; send an object as `paraaf identify --json` prints") from error
        return [modes_from_json(case.record, [mode.model_dump() for mode in case.modes])]
    cases = read_modes(path)
    if len(cases) > MAX_CASES:
        raise HTTPException(413, f"{len(cases)} cases are more than the limit of {MAX_CASES}; use `paraaf predict`")
    return cases
