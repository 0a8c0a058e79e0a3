"""Figures, tables and progress, in a notebook or on a terminal."""

from __future__ import annotations

import html
import sys
from typing import Any

from ._lua import bridge, printable
from ._native import Value, call

_PIXELS_PER_DOT = 2  # a figure has more pixels than it takes on the page, to be sharp on dense screens

#: Gives a new place in a notebook's output, with `update(bundle)`. The Lua kernel sets its own.
new_display: Any = None
_bar: Any = None


def _in_ipython_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _display(bundle: dict[str, Any], metadata: dict[str, Any]) -> Any:
    """Gives a function that replaces what was shown, or None outside a notebook."""
    if new_display:
        return new_display(bundle, metadata)
    if not _in_ipython_notebook():
        return None
    from IPython.display import display

    handle = display(bundle, metadata=metadata, raw=True, display_id=True)
    return lambda newer: handle.update(newer, raw=True)


def figure_as_png(figure: Value) -> tuple[bytes, dict[str, int]]:
    png = call(bridge["png"], figure).encode(errors="surrogateescape")
    return png, {"width": int.from_bytes(png[16:20]) // _PIXELS_PER_DOT}


def show_in_notebook(figure: Value) -> bool:
    if not new_display and not _in_ipython_notebook():
        return False
    png, size = figure_as_png(figure)
    _display({"image/png": png, "text/plain": repr(figure)}, {"image/png": size})
    return True


def table_as_html(heading: list[str], rows: list[list[Any]], count: int, first: int) -> str:
    """Each row starts with its position in Lua, and is shown with one that counts from `first`."""

    def line(label: object, tag: str, cells: list[str]) -> str:
        texts = map(printable, cells)
        # The class keeps MathJax from reading dollar signs.
        inner = "".join(f'<{tag} class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</{tag}>' for text in texts)
        return f"<tr><th>{label}</th>{inner}</tr>"

    lines, latest = [], 0
    for position, *cells in rows:
        lines += [line("…", "td", ["…"] * len(cells))] if position > latest + 1 else []
        lines.append(line(position - 1 + first, "td", cells))
        latest = position
    note = f"<p>{count} rows</p>" if count > len(rows) else ""
    return f"<table><thead>{line('', 'th', heading)}</thead><tbody>{''.join(lines)}</tbody></table>{note}"


def value_as_html(value: object) -> str | None:
    table = call(bridge["tabulate"], value)
    return table_as_html(table[0], table[1], table[2], 0) if table else None


def show_progress(line: str | None, share: float) -> None:
    """No line erases the bar."""
    global _bar
    markup = f'<progress value="{share:.3f}"></progress> {html.escape(line)}' if line else ""
    bundle = {"text/html": markup, "text/plain": line or ""}
    if _bar:
        _bar(bundle)
    elif line:
        _bar = _display(bundle, {})
    if not _bar and sys.stderr.isatty():
        print(f"\r{line or ''}\033[K", end="", file=sys.stderr, flush=True)
    _bar = _bar if line else None
