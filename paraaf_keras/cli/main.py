"""The entry point: finds the command, and turns bad input into exit status 2."""

import os
from importlib import import_module
from typing import Any

import click

from paraaf_keras import __version__
from paraaf_keras.errors import InputError

# Each command is the attribute of that name in the module of `paraaf_keras.cli` given here.
COMMANDS = {
    "demo": "demo",
    "init": "structures",
    "modes": "structures",
    "sensors": "sensors",
    "simulate": "training",
    "train": "training",
    "export": "training",
    "evaluate": "prediction",
    "predict": "prediction",
    "identify": "identification",
    "learn": "detection",
    "detect": "detection",
    "monitor": "gateway",
    "history": "gateway",
    "serve": "gateway",
}


class BadInput(click.ClickException):
    exit_code = 2


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"paraaf_keras.cli.{COMMANDS[name]}"), name) if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (InputError, OSError) as error:
            raise BadInput(str(error)) from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Find damage in a structure from its vibrations."""
    # These libraries read their settings once, on import. Both of TensorFlow's are needed for a quiet start.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
