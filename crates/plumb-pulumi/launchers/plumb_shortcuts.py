"""Spares the Python SDK work whose result plumb does not use.

Each shortcut applies only to version 3 of the SDK, and only where the SDK has the shape that it expects.
"""

from __future__ import annotations

import importlib.util
import os
import sys
import types
from typing import Any, Iterable

# Parts of the SDK that it loads at once and that few programs use.
RARELY_USED = ("pulumi.automation", "pulumi.dynamic", "pulumi.policy")
TRACING = "pulumi.runtime._instrumentation"


def import_sdk(debug: bool) -> None:
    spec = importlib.util.find_spec("pulumi")
    if (
        spec is None
        or not spec.submodule_search_locations
        or not is_version_3(spec.submodule_search_locations[0])
    ):
        return
    # Tracing has to be set up before gRPC loads.
    pulumi = import_without(RARELY_USED if os.environ.get("TRACEPARENT") else (*RARELY_USED, TRACING))
    if not debug:
        # Each message is a blocking call to the engine, which drops it.
        pulumi.log.debug = lambda *arguments, **options: None
    shorten_stack_traces(pulumi.runtime.resource)
    skip_mock_urns(pulumi.runtime.resource)
    wait_in_batches(pulumi.runtime.stack)


def is_version_3(package_folder: str) -> bool:
    return any(name.startswith("pulumi-3.") for name in os.listdir(os.path.dirname(package_folder)))


def import_without(names: tuple[str, ...]) -> Any:
    """Imports the SDK, and leaves these modules of it to be imported when they are first used."""
    stand_ins = {name: StandIn(name) for name in names}
    sys.modules.update(stand_ins)
    try:
        import pulumi
    finally:
        unused = [name for name in names if sys.modules.get(name) is stand_ins[name]]
        for name in unused:
            del sys.modules[name]
    for name in unused:
        parent, _, child = name.rpartition(".")
        vars(sys.modules[parent]).pop(child, None)

    def import_member(member: str) -> Any:
        if f"pulumi.{member}" not in names:
            raise AttributeError(f"module 'pulumi' has no attribute '{member}'")
        return importlib.import_module(f"pulumi.{member}")

    vars(pulumi).setdefault("__getattr__", import_member)
    return pulumi


class StandIn(types.ModuleType):
    """Satisfies an import statement. If it is really used, the real module takes over."""

    def __getattr__(self, member: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), member)


def skip_mock_urns(resource: Any) -> None:
    """For each resource, the SDK works out through a chain of outputs a URN that only its mocks use."""
    create_urn = getattr(resource, "create_urn", None)
    if create_urn is None:
        return

    class Unused:
        async def future(self) -> str:
            return ""

    def create_urn_if_used(*arguments: Any, **options: Any) -> Any:
        is_for_mocks = (
            "mock_urn" in sys._getframe(1).f_code.co_cellvars and resource.settings.get_monitor() is not None
        )
        return Unused() if is_for_mocks else create_urn(*arguments, **options)

    resource.create_urn = create_urn_if_used


def shorten_stack_traces(resource: Any) -> None:
    """The SDK reads the source of every frame above each resource. plumb keeps only where it was declared."""
    if not all(
        hasattr(resource, name)
        for name in ("_get_stack_trace", "_get_source_position_for_frame", "source_pb2")
    ):
        return
    import traceback

    messages = resource.source_pb2

    def declaration() -> Any:
        frame: Any = sys._getframe(1)
        constructors = 0
        # The third constructor is that of the resource's own class.
        while frame is not None and constructors < 3:
            constructors += frame.f_code.co_name == "__init__"
            frame = frame.f_back
        if frame is None:
            return messages.StackTrace()
        summary = traceback.FrameSummary(frame.f_code.co_filename, frame.f_lineno, "", lookup_line=False)
        return messages.StackTrace(
            frames=[messages.StackFrame(pc=resource._get_source_position_for_frame(summary))]
        )

    resource._get_stack_trace = declaration


def wait_in_batches(stack: Any) -> None:
    """The SDK starts its wait on all open outputs afresh whenever one ends, which is quadratic."""
    import asyncio

    if getattr(stack, "asyncio", None) is not asyncio:
        return

    class Asyncio:
        def __getattr__(self, name: str) -> Any:
            return getattr(asyncio, name)

        @staticmethod
        async def wait(tasks: Iterable[Any], **options: Any) -> Any:
            if options == {"return_when": asyncio.FIRST_COMPLETED}:
                # The timeout lets the SDK notice a failure among outputs that were made meanwhile.
                options = {"return_when": asyncio.FIRST_EXCEPTION, "timeout": 1.0}
            return await asyncio.wait(tasks, **options)

    stack.asyncio = Asyncio()
