"""Runs a Pulumi program under plumb. Its settings arrive as JSON in PLUMB_LAUNCH.

plumb may start this before the run, so that the SDK loads meanwhile. The run's settings then follow on
standard input.
"""

from __future__ import annotations

import gc
import json
import os
import sys
from typing import Any

# Tells plumb that the failure has already been logged.
ALREADY_REPORTED = 32


def main() -> int:
    launch = json.loads(os.environ.pop("PLUMB_LAUNCH"))
    # Loading the SDK makes many objects and no garbage.
    gc.disable()
    import plumb_shortcuts

    own_folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]
    try:
        if launch["shortcuts"]:
            plumb_shortcuts.import_sdk(debug=launch["debug"])
        import pulumi
    except ImportError as error:
        # The failure belongs to the run.
        sys.stdin.buffer.read()
        print(f"could not load the Pulumi SDK in {sys.executable}: {error}", file=sys.stderr)
        print("hint: install the dependencies with `plumb install`", file=sys.stderr)
        return 1
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
    settings = launch["settings"] or await_settings()
    configure(pulumi.runtime, settings)
    return run(launch["entry"], settings["parallel"])


def await_settings() -> Any:
    settings = json.load(sys.stdin.buffer)
    # Some tools that a program may start behave otherwise when their input is a pipe.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return settings


def configure(runtime: Any, settings: dict[str, Any]) -> None:
    """Gives the SDK as many of the settings as its version knows."""
    import inspect

    if hasattr(runtime, "get_config_secret_keys_env"):
        runtime.set_all_config(runtime.get_config_env(), runtime.get_config_secret_keys_env())
    else:
        for key, value in runtime.get_config_env().items():
            runtime.set_config(key, value)
    # Published SDKs of Terraform providers call this, and later releases of `pulumi` no longer have it.
    vars(runtime.settings).setdefault("_sync_monitor_supports_parameterization", lambda: True)
    known = inspect.signature(runtime.Settings.__init__).parameters
    runtime.configure(runtime.Settings(**{name: value for name, value in settings.items() if name in known}))


def run(entry: str, parallel: int) -> int:
    import asyncio
    import logging
    import runpy
    from concurrent.futures import ThreadPoolExecutor

    import pulumi

    def program() -> None:
        runpy.run_path(entry, run_name="__main__")

    if os.path.isdir(entry) and not any(os.path.exists(f"__main__.{ending}") for ending in ("py", "pyc")):
        pulumi.log.error(f"unable to find main python program `__main__.py` in `{os.path.abspath(entry)}`")
        return ALREADY_REPORTED
    sys.argv = [entry]
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    # Each call to the engine blocks a thread.
    loop.set_default_executor(ThreadPoolExecutor(max_workers=max(parallel, 1) * 4))
    # After a failure, asyncio would list every task that was left waiting.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    try:
        loop.run_until_complete(pulumi.runtime.run_in_stack(program))
    except pulumi.RunError as error:
        pulumi.log.error(str(error))
    except Exception as error:
        pulumi.log.error(f"Program failed with an unhandled exception:\n{describe(error)}")
    else:
        return 0
    return ALREADY_REPORTED


def describe(error: Exception) -> str:
    """The traceback from the program's own first frame, if it has one."""
    import traceback

    start = frame = error.__traceback__
    while frame is not None:
        if frame.tb_frame.f_code.co_name == "<module>" and frame.tb_frame.f_code.co_filename != __file__:
            start = frame
            break
        frame = frame.tb_next
    return "".join(traceback.format_exception(type(error), error, start))


if __name__ == "__main__":
    sys.exit(main())
