"""The live page and the HTTP interface."""

import asyncio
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
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException as Refusal

from paraaf_keras import __version__
from paraaf_keras.errors import InputError
from paraaf_keras.formats.guards import size_limit
from paraaf_keras.gateway.alarms import open_store
from paraaf_keras.gateway.clock import Period
from paraaf_keras.gateway.database import StoreError
from paraaf_keras.gateway.judging import read_site_record
from paraaf_keras.gateway.models import Models
from paraaf_keras.gateway.report import history_page, record_page, records_page
from paraaf_keras.gateway.results import Json, encode, modes_from_json
from paraaf_keras.gateway.site import Site, is_loopback
from paraaf_keras.gateway.status import Status
from paraaf_keras.gateway.uploads import Upload, describe_body, received
from paraaf_keras.modal.files import read_modes
from paraaf_keras.modal.types import BadCase, Modes
from paraaf_keras.reports.history import render_problem

MAX_MODES_MB = 10
MAX_CASES = 1000
MIN_TOKEN_LENGTH = 8
MAX_UPLOADS = 32  # at once; the page and /health do not count
PAGES = ("/", "/records", "/record")
SIGN_IN = "give the site's token: in a browser, reload and enter it as the password, with any user name"
FRESH = {"Cache-Control": "no-store"}
REFUSALS: dict[int | str, Json] = {
    404: {"description": "The site has no model or detector for this"},
    408: {"description": "The body stalled"},
    413: {"description": "The body is too large"},
    422: {"description": "The body cannot be used; `error` says why"},
    503: {"description": "Too many uploads at once"},
}

Name = Annotated[str | None, Query(description="The file's name. Its suffix says the format; by default CSV.")]
Start = Annotated[str | None, Query(alias="from", description="The first day, as 2026-03-01")]
End = Annotated[str | None, Query(alias="to", description="The last day")]

log = logging.getLogger(__name__)


class _JsonMode(BaseModel):
    frequency_hz: float
    shape: dict[str, float | None] = {}
    shape_sd: float | None = None


class _JsonCase(BaseModel):
    record: str = "1"
    modes: list[_JsonMode]
    temperatures: dict[str, float] = {}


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
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)).run([listener])


def create_app(site: Site) -> FastAPI:
    """The ASGI application. It writes nothing to the history."""
    models = Models(site)
    uploads = asyncio.Semaphore(MAX_UPLOADS)
    computing, drawing = asyncio.Lock(), Lock()  # one record in memory at a time; Matplotlib is not thread-safe
    app = FastAPI(title="paraaf gateway", version=__version__, openapi_url=None, dependencies=[Depends(_guard(site))])

    @app.exception_handler(InputError)
    def refuse_input(request: Request, error: InputError) -> Response:
        status = 503 if isinstance(error, StoreError) else 422
        if _wants_page(request):
            return HTMLResponse(render_problem(status, str(error)), status)
        return JSONResponse({"verdict": "cannot_tell", "reason": str(error), "error": str(error)}, status)

    @app.exception_handler(Refusal)
    async def refuse(request: Request, error: Refusal) -> Response:
        if _wants_page(request):
            return HTMLResponse(render_problem(error.status_code, error.detail), error.status_code, error.headers)
        return await http_exception_handler(request, error)

    @app.exception_handler(Exception)
    async def fail(request: Request, error: Exception) -> Response:
        return await refuse(request, Refusal(500, "the gateway failed to answer; its log says why"))

    async def take(
        judge: Callable[[Upload], Sequence[Json]], request: Request, name: Name, megabytes: float
    ) -> Response:
        if uploads.locked():
            raise HTTPException(503, "too many uploads at once", {"Retry-After": "10", "Connection": "close"})
        async with uploads, received(request, name, megabytes) as upload, computing:
            return await run_in_threadpool(answer, judge, upload)

    def answer(judge: Callable[[Upload], Sequence[Json]], upload: Upload) -> Response:
        models.refresh()
        try:
            with size_limit(upload.most_values):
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
    def page(start: Start = None, end: End = None) -> Response:
        """The status page, or the report on a period."""
        with drawing:
            return HTMLResponse(history_page(site, Period.between(start, end), live=True), headers=FRESH)

    @app.get("/records", response_class=HTMLResponse)
    def records(start: Start = None, end: End = None, page: str = "1") -> Response:
        """A page of the list of records, newest first."""
        if not (page.isdecimal() and len(page) < 9 and int(page)):
            raise HTTPException(404, "there is no such page of records")
        return HTMLResponse(records_page(site, Period.between(start, end), int(page)), headers=FRESH)

    @app.get("/record", response_class=HTMLResponse)
    def record(entry_id: Annotated[str, Query(alias="id")] = "") -> Response:
        """One record, with its modes and findings."""
        with drawing:
            if not (text := record_page(site, entry_id)):
                raise HTTPException(404, "the history holds no record with this id")
        return HTMLResponse(text)

    @app.get("/health")
    def health() -> Json:
        """That the server works, and the `state` that the page shows."""
        with open_store(site) as store:
            status = Status.of(site, store)
            return {
                "status": "ok",
                "state": status.state.key,
                "concerns": [concern.key for concern in status.concerns],
                "records": store.count(),
                "newest_record": status.newest.time if status.newest else None,
                "last_judged": status.last_stored.judged if status.last_stored else None,
                "monitor_running": status.liveness.running,
                "waiting": status.liveness.waiting,
                "alarms": [alarm.to_json() for alarm in status.open_alarms],
                "notices": store.note("notices") or [],
                "undelivered": store.undelivered(),
            }

    modes_body = describe_body("A modes file, or one object as `paraaf identify --json` prints it")

    @app.post("/predict", openapi_extra=modes_body, responses=REFUSALS)
    async def predict(request: Request, name: Name = None) -> Response:
        """Locate damage from modes. The answer has a line for each case, as from `paraaf predict --json`."""
        return await take(predictions, request, name, MAX_MODES_MB)

    @app.post("/detect", openapi_extra=describe_body("An acceleration record"), responses=REFUSALS)
    async def detect(request: Request, name: Name = None) -> Response:
        """Judge a record with the detector. The answer is that of `paraaf detect --json`."""
        return await take(detections, request, name, site.http.max_record_mb)

    @app.get("/openapi.json", include_in_schema=False)
    def description() -> Json:
        return app.openapi()

    return app


def _wants_page(request: Request) -> bool:
    is_page = request.method == "GET" and request.url.path in PAGES
    return is_page or "text/html" in request.headers.get("accept", "")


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
            raise HTTPException(401, SIGN_IN, {"WWW-Authenticate": 'Basic realm="paraaf"'})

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
        return [modes_from_json(case.record, [mode.model_dump() for mode in case.modes], case.temperatures)]
    cases = read_modes(path)
    if len(cases) > MAX_CASES:
        raise HTTPException(413, f"{len(cases)} cases are more than the limit of {MAX_CASES}; use `paraaf predict`")
    return cases
