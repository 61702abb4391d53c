"""Jupyter kernels for chapters: of this environment, private to this user, and stopped with their caller."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ldarepro.reproduce import locations

MAX_TMPDIR_BYTES = 64  # macOS limits a socket's path to 103 bytes, and we append two directories and a name.


@contextmanager
def create_kernel_manager_class(variables: Mapping[str, str]) -> Iterator[type[AsyncKernelManager]]:
    """Yield a manager class whose kernels have the environment `variables`. On exit, kill those that still run."""
    processes: list[Popen[bytes]] = []
    stopped = threading.Event()

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            if os.name == "posix":
                # Other users of the machine cannot listen to sockets in a private directory, unlike TCP ports.
                options |= {"transport": "ipc", "ip": str(Path(tempfile.mkdtemp(dir=socket_directory), "k"))}
            # With empty kernel_dirs, the user's python3 kernel cannot shadow this environment's.
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=_build_environment() | dict(variables))
            process = self.provisioner.process  # type: ignore[union-attr]
            processes.append(process)
            if stopped.is_set():  # The context exited while this kernel started.
                _kill_process_tree(process)

    with tempfile.TemporaryDirectory(dir=_choose_socket_tmpdir(), ignore_cleanup_errors=True) as socket_directory:
        try:
            yield Manager
        finally:
            stopped.set()
            for process in processes:
                _kill_process_tree(process)


def _kill_process_tree(kernel: Popen[bytes]) -> None:
    """Kill a kernel and its descendants. The workers of a study's process pool would otherwise wait forever."""
    descendants = []
    if kernel.poll() is None:
        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(kernel.pid).children(recursive=True)
    kernel.kill()
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _build_environment() -> dict[str, str]:
    import_paths = [str(locations.SOURCE)]
    if os.environ.get("PYTHONPATH"):
        import_paths.append(os.environ["PYTHONPATH"])
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(import_paths),
        "PYTHONDONTWRITEBYTECODE": "1",  # the book may be inside an installed package
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    }


def _choose_socket_tmpdir() -> str:
    default_directory = tempfile.gettempdir()
    if os.name == "posix" and len(os.fsencode(default_directory)) > MAX_TMPDIR_BYTES:
        return "/tmp"
    return default_directory
