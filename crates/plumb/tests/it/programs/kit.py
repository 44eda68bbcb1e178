"""The SDK of the `kit` provider."""

from typing import Any, Optional

import pulumi
from pulumi import ResourceOptions as Options

__all__ = ["Options", "Part", "note", "pulumi"]


class Part(pulumi.CustomResource):
    """Gives its inputs back as outputs."""

    def __init__(self, name: str, options: Optional[Options] = None, **inputs: Any) -> None:
        super().__init__("kit:index:Part", name, {"value": None, "mood": None, **inputs}, options)


def note(text: str) -> None:
    with open("notes.txt", "a") as notes:
        print(text, file=notes)
