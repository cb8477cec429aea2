"""The site file: where the records come from, what judges them, and where the verdicts go."""

import os
import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from paraaf_keras.errors import InputError
from paraaf_keras.formats.text import read_text

MAX_SITE_BYTES = 1_000_000
TLS_PORT = 8883


def is_loopback(host: str) -> bool:
    """Whether a host name or address stays on this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _beside_site_file(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).absolute()


def _from_environment(name: str) -> SecretStr | None:
    return SecretStr(os.environ[name]) if os.environ.get(name) else None


def _addresses_from_environment() -> tuple[SecretStr, ...]:
    return tuple(map(SecretStr, os.environ.get("PARAAF_NOTIFY", "").split()))


SitePath = Annotated[Path, AfterValidator(_beside_site_file)]
Addresses = Annotated[
    tuple[SecretStr, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Broker(_Table):
    """The [mqtt] table."""

    host: str = Field("localhost", min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    topic: str = Field("paraaf", min_length=1)
    tls: bool | None = None
    ca_file: SitePath | None = None
    cert_file: SitePath | None = None
    key_file: SitePath | None = None
    username: str | None = None
    password: SecretStr | None = Field(default_factory=lambda: _from_environment("PARAAF_MQTT_PASSWORD"))
    client_id: str | None = Field(None, min_length=1)
    version: Literal["5", "3.1.1"] = "5"

    @property
    def encrypted(self) -> bool:
        """As `tls` says; without it, a certificate or the TLS port asks for encryption."""
        return bool(self.ca_file or self.cert_file or self.port == TLS_PORT) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (TLS_PORT if self.encrypted else 1883)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if set(self.topic) & set("+#\0"):
            raise ValueError("a topic to publish on cannot hold + or #")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        if self.password and self.tls is None and not self.encrypted and not is_loopback(self.host):
            raise ValueError("the password would travel unencrypted: set tls = true, or tls = false to accept that")
        return self


class Http(_Table):
    """The [http] table."""

    token: SecretStr | None = Field(default_factory=lambda: _from_environment("PARAAF_TOKEN"))
    max_record_mb: float = Field(default=100, gt=0)


class Site(_Table):
    """One monitored structure. `templates/site.toml` explains each key."""

    inbox: SitePath
    store: SitePath
    model: SitePath | None = None
    detector: SitePath | None = None
    baseline: SitePath | tuple[SitePath, ...] | None = None
    name: str = "Structural health"
    rate: float | None = Field(None, gt=0)
    channels: tuple[str, ...] | None = None
    timezone: ZoneInfo | None = None
    pattern: str = "*"
    settle_seconds: float = Field(3, ge=0, le=3600)
    silent_after_hours: float = Field(36, gt=0)
    notify: Addresses = Field(default_factory=_addresses_from_environment)
    mqtt: Broker | None = None
    http: Http = Field(default_factory=Http)
    _file: Path = PrivateAttr(Path("SITE.toml"))

    @property
    def file(self) -> Path:
        """The site file that this was read from."""
        return self._file

    @property
    def baseline_files(self) -> tuple[Path, ...]:
        return (self.baseline,) if isinstance(self.baseline, Path) else self.baseline or ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.model or self.detector):
            raise ValueError('name a model, a detector or both, as in model = "model.onnx"')
        if self.baseline and not self.model:
            raise ValueError("a baseline needs a model")
        if self.inbox.resolve() in self.store.resolve().parents:
            raise ValueError("the inbox holds the store: give the logger's records a folder of their own")
        return self


def load_site(path: str | Path) -> Site:
    """Read a site file. Its messages never quote a value, which could be a secret."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file; `paraaf init site {path}` writes one to start from")
    if path.stat().st_size > MAX_SITE_BYTES:
        raise InputError(f"{path}: too large for a site file; give the site's TOML file")
    try:
        site = Site.model_validate(tomllib.loads(read_text(path)), context=path.parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'site'}: "
            + ("unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, "))
            for problem in error.errors()
        )
        raise InputError(f"{path}: {'; '.join(problems)}. `paraaf init site FILE` shows every key") from error
    site._file = path.absolute()
    return site
