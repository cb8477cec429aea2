"""Work on a copy of the process, since OpenSees keeps one model in it and has no way to copy that."""

import multiprocessing
import sys
import warnings
from collections.abc import Callable
from typing import TypeVar

from paraaf_keras.errors import InputError

Result = TypeVar("Result")


def on_a_copy(work: Callable[[], Result]) -> Result:
    """The result of `work`, from a fork of this process. Where forking is not safe, it runs in this one."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return work()
    receiving, sending = multiprocessing.Pipe(duplex=False)

    def answer() -> None:
        try:
            sending.send(work())
        except Exception as error:
            sending.send(error if isinstance(error, InputError) else InputError(f"OpenSees failed: {error!r}"))

    copy = multiprocessing.get_context("fork").Process(target=answer, daemon=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning), sending:  # the copy uses no threads
        copy.start()
    try:
        with receiving:
            result = receiving.recv()
    except EOFError:
        raise InputError("OpenSees stopped while its elements were read: see its message above") from None
    finally:
        copy.kill()
        copy.join()
    if isinstance(result, InputError):
        raise result
    return result
