"""Reports and generated SDKs."""

import functools
import json
import subprocess
from typing import Any

from ..lifecycle import PREVIEW, UP, initialise
from ..measure import Cost
from ..trial import Trial, case
from .declarative import write_yaml


@case("large-log", [100], {"plumb": None, "serde_json": None}, by_default=False)
def large_log(trial: Trial) -> None:
    """An event log of this many megabytes, rendered or only parsed."""
    figures = time_large_log(trial.built("large-log"), trial.size)
    for form in ("text", "markdown", "html", "json"):
        seconds = figures[form]["seconds"] if trial.tool == "plumb" else figures["parseSeconds"]
        trial.record(form, Cost(seconds, 0, 0, 0))


@functools.cache
def time_large_log(timer: str, megabytes: int) -> Any:
    """One process times both tools, and repeats each itself."""
    return json.loads(subprocess.run([timer, str(megabytes)], check=True, capture_output=True).stdout)


@case("reports", [1000, 10_000])
def reports(trial: Trial) -> None:
    """Every format of report, for a preview that replaces all of the YAML stack."""
    write_yaml(trial)
    initialise(trial)
    trial.run(*UP)
    trial.write("Pulumi.yaml", (trial.folder / "Pulumi.yaml").read_text().replace("length: 16", "length: 17"))
    trial.time("preview --diff", *PREVIEW, "--diff", "--event-log", "events.jsonl")
    trial.time("preview --json", *PREVIEW, "--json")
    for form in ("text", "markdown", "html", "json"):
        trial.time(f"show {form}", "show", "events.jsonl", "--format", form)
    for form in ("dot", "mermaid", "html"):
        trial.time(f"graph {form}", "stack", "graph", f"graph.{form}", "--format", form)


@case("sdk", [100, 1000])
def sdk(trial: Trial) -> None:
    """SDKs for a package of this many resources, each with twenty properties and a nested type."""
    properties = {f"field{index}": {"type": "string", "description": "A field. " * 10} for index in range(20)}
    types, resources = {}, {}
    for index in range(trial.size):
        token = f"bench:module{index // 20}:Thing{index}"
        types[f"{token}Rule"] = {"type": "object", "properties": properties}
        own = {**properties, "rule": {"$ref": f"#/types/{token}Rule"}}
        resources[token] = {"inputProperties": own, "properties": own}
    schema = {"name": "bench", "version": "1.0.0", "types": types, "resources": resources}
    trial.write("schema.json", json.dumps(schema))
    for language in ("python", "nodejs"):
        trial.time(language, "package", "gen-sdk", "./schema.json", "--language", language)


@case("aws-sdk", [1], {"plumb": None, "cp": None}, by_default=False)
def aws_sdk(trial: Trial) -> None:
    """The SDKs of the Terraform provider hashicorp/aws from its cached schema, beside copying them."""
    plumb = trial.built(trial.settings.plumb.name)
    generate = ("package", "gen-sdk", "terraform-provider", "hashicorp/aws", "6.46.0")
    trial.run(*generate, "--out", "first", program=plumb)
    for language in ("python", "nodejs"):
        if trial.tool == "plumb":
            trial.time(language, *generate, "--language", language)
        else:
            trial.time(language, "-r", f"first/{language}", language, program="cp")
