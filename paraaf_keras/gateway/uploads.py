"""Request bodies: as the raw file or as a multipart upload, never larger than a limit, and never waited for long."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from paraaf_keras.errors import InputError

SUFFIX_BY_START = {b"\x93NUMPY": ".npy", b"PK\3\4": ".npz", b"{": ".json"}  # for a body that comes without a name
STALL_SECONDS = 10  # that a sender may pause for
SLOWEST_RATE = 10_000  # bytes a second, over a whole body
VALUES_A_BYTE, FEW_VALUES = 5, 2_000_000  # no measurement packs tighter; and so few do no harm


class Upload(NamedTuple):
    path: Path
    name: str  # the sender's name for it, which is never used as a path
    most_values: int  # that it may unpack to


def describe_body(what: str) -> dict[str, object]:
    """The OpenAPI description of a body that `received` reads."""
    file = {"type": "string", "format": "binary"}
    content = {
        "application/octet-stream": {"schema": file},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": file}, "required": ["file"]}},
    }
    return {"requestBody": {"required": True, "description": what, "content": content}}


@asynccontextmanager
async def received(request: Request, name: str | None, megabytes: float) -> AsyncIterator[Upload]:
    """The body as a temporary file with the suffix that says its format, by default CSV."""
    request = _limited(request, megabytes)
    with TemporaryDirectory(prefix="paraaf-") as folder:
        path = Path(folder) / "body"
        with path.open("wb") as file:
            if request.headers.get("content-type", "").startswith("multipart/form-data"):
                async with request.form(max_files=1, max_fields=10) as form:
                    part = next((value for value in form.values() if isinstance(value, UploadFile)), None)
                    if part is None:
                        raise InputError("the form holds no file: send one as its field `file`")
                    shutil.copyfileobj(part.file, file)
                    name = name or part.filename
            else:
                async for chunk in request.stream():
                    file.write(chunk)
        suffix = re.search(r"\.[A-Za-z0-9]{1,10}\Z", name or "")
        as_plain_float32 = int(megabytes * 1e6 / 4)
        most_values = min(max(VALUES_A_BYTE * path.stat().st_size, FEW_VALUES), as_plain_float32)
        yield Upload(path.rename(path.with_suffix(suffix[0] if suffix else _suffix(path))), name or "body", most_values)


def _suffix(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(64).lstrip()
    return next((suffix for magic, suffix in SUFFIX_BY_START.items() if start.startswith(magic)), ".csv")


def _limited(request: Request, megabytes: float) -> Request:
    """The same request, refused as soon as its stated or its actual length is too great, or it stalls."""
    too_large = HTTPException(413, f"the body is larger than the limit of {megabytes:g} MB")
    clock = asyncio.get_running_loop().time
    remaining, deadline = megabytes * 1e6, clock() + STALL_SECONDS
    if float(request.headers.get("content-length", 0)) > remaining:
        raise too_large

    async def receive() -> Message:
        nonlocal remaining, deadline
        try:
            message = await asyncio.wait_for(request.receive(), deadline - clock())
        except TimeoutError:
            raise HTTPException(408, "the body stalled; send it again", {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "the sender hung up")
        size = len(message.get("body", b""))
        remaining, deadline = remaining - size, min(deadline + size / SLOWEST_RATE, clock() + STALL_SECONDS)
        if remaining < 0:
            raise too_large
        return message

    return Request(request.scope, receive)
