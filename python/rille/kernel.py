"""A Jupyter kernel that speaks Lua, with the manners of Rille's prompt.

`python -m rille.kernel install` adds it to Jupyter, under the name `rille`.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import glob
import io
import json
import re
import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel
from jupyter_client.kernelspec import KernelSpecManager

from . import _display, _native
from ._errors import Error, RilleWarning
from ._lua import lua, printable, require
from ._native import call

Reply = dict[str, Any]
_cells = call(require, "python.cells")[0]


class RilleKernel(Kernel):  # type: ignore[misc]
    implementation = "rille"
    implementation_version = lua("rille.version")
    banner = f"Rille {implementation_version}. ? lists the modules, and ?name explains one thing."
    language_info = {"name": "lua", "version": "5.4", "mimetype": "text/x-lua", "file_extension": ".lua"}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _display.new_display = self._new_display
        warnings.simplefilter("always", RilleWarning)
        warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)

    def _publish(self, kind: str, content: Reply) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        self.send_response(self.iopub_socket, kind, content)

    def _new_display(self, bundle: Reply, metadata: Reply) -> Callable[[Reply], None]:
        place = {"metadata": metadata, "transient": {"display_id": uuid.uuid4().hex}}
        self._publish("display_data", {"data": bundle, **place})
        return lambda newer: self._publish("update_display_data", {"data": newer, **place})

    def _present(self, text: str, figure: _native.Value | None = None, *table: Any) -> None:
        bundle: Reply = {"text/plain": printable(text)}
        metadata = {}
        if figure:
            bundle["image/png"], metadata["image/png"] = _display.figure_as_png(figure)
        if table:
            bundle["text/html"] = _display.table_as_html(table[0], table[1], table[2], 1)
        self._publish("execute_result", {"execution_count": self.execution_count, "data": bundle, "metadata": metadata})

    async def do_execute(self, code: str, silent: bool, *_: Any, **__: Any) -> Reply:
        for stream in (sys.stdout, sys.stderr):
            stream.set_parent(self.get_parent())  # type: ignore[union-attr]
        reply: Reply = {"status": "ok", "execution_count": self.execution_count, "payload": [], "user_expressions": {}}
        try:
            call(_cells.run, code, (lambda *_: None) if silent else self._present)
        except (Error, KeyboardInterrupt) as failure:
            text = str(failure) or "interrupted"
            account = {"ename": type(failure).__name__, "evalue": text, "traceback": [text]}
            self._publish("error", account)
            return {"status": "error", "execution_count": self.execution_count, **account}
        return reply

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        before = code[:cursor_pos]
        word = re.split(r"\W", before, flags=re.ASCII)[-1]
        found = call(_cells.complete, before, word)
        if found is None:  # within a string, which may name a file
            word = re.split("[\"']", before)[-1]
            found = sorted(glob.glob(glob.escape(word) + "*"))
        span = {"cursor_start": cursor_pos - len(word), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": list(found), "metadata": {}, **span}

    async def do_inspect(self, code: str, cursor_pos: int, *_: Any, **__: Any) -> Reply:
        """Within a call's brackets, that is the function."""
        end = cursor_pos + len(re.split(r"\W", code[cursor_pos:])[0])
        before = re.sub(r"\s*[({][^(){}]*$", "", code[:end])
        subject = re.split(r"[^\w.:]", before)[-1]
        with contextlib.redirect_stdout(io.StringIO()) as text:
            call(_cells.explain, subject)
        is_found = bool(subject) and not text.getvalue().startswith("nothing is known")
        data = {"text/plain": text.getvalue()} if is_found else {}
        return {"status": "ok", "found": is_found, "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        status = call(_cells.judge, code)
        return {"status": status, "indent": "  "} if status == "incomplete" else {"status": status}


def _install(prefix: str | None) -> None:
    command = [sys.executable, "-m", "rille.kernel", "run", "{connection_file}"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "kernel.json").write_text(
            json.dumps({"argv": command, "display_name": "Rille", "language": "lua"})
        )
        place = KernelSpecManager().install_kernel_spec(folder, "rille", user=prefix is None, prefix=prefix)
    print(f"The kernel 'rille' is installed in {place}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m rille.kernel", description="Rille's Lua kernel for Jupyter.")
    commands = parser.add_subparsers(dest="command", required=True)
    install = commands.add_parser("install", help="add the kernel to Jupyter, for this user")
    install.add_argument("--prefix", help="install it under this folder instead")
    install.add_argument(
        "--sys-prefix", dest="prefix", action="store_const", const=sys.prefix, help="or in this Python"
    )
    commands.add_parser("run", help="what Jupyter calls").add_argument("connection_file")
    given, others = parser.parse_known_args()
    if given.command == "install":
        _install(parser.parse_args().prefix)
        return
    ctypes.CDLL(_native.__file__, ctypes.RTLD_GLOBAL)  # Lua's modules in C look for Lua's functions there
    IPKernelApp.launch_instance(["-f", given.connection_file, *others], kernel_class=RilleKernel)


if __name__ == "__main__":
    main()
