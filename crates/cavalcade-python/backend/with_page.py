"""maturin's build backend, which first builds the script of replay pages if it can.

A source distribution has the finished script, and not the web package that it is built from.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec

import maturin
from maturin import (
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

_P = ParamSpec("_P")
_PACKAGE = Path(__file__).resolve().parents[1]
_WEB = _PACKAGE.parent / "cavalcade-web"
_SCRIPT = _PACKAGE / "python/cavalcade/_replay/page.js"

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def _build_script() -> None:
    if not (_WEB / "package.json").is_file():
        return
    _SCRIPT.unlink(missing_ok=True)
    npm = shutil.which("npm") or "npm"
    steps = [[npm, "ci"], [npm, "run", "build"], ["node", "scripts/page.js", str(_SCRIPT)]]
    try:
        for step in steps:
            subprocess.run(step, cwd=_WEB, check=True)
    except (OSError, subprocess.CalledProcessError) as cause:
        print(
            f"warning: the script for replay pages was not built: {cause}",
            file=sys.stderr,
        )


def _after_script(build: Callable[_P, str]) -> Callable[_P, str]:
    def both(*arguments: _P.args, **settings: _P.kwargs) -> str:
        _build_script()
        return build(*arguments, **settings)

    return both


build_editable = _after_script(maturin.build_editable)
build_sdist = _after_script(maturin.build_sdist)
build_wheel = _after_script(maturin.build_wheel)
