"""Commands that read or edit a stack without running its program."""

from ..lifecycle import UP, initialise
from ..trial import Trial, case


def deploy(trial: Trial) -> None:
    """Has plumb create the Python stack, since a peer would take minutes."""
    trial.copy_program("python")
    initialise(trial)
    trial.run(*UP, program=trial.built(trial.settings.plumb.name))


@case("reads", [10, 1000], {"plumb": None, "pulumi": None})
def reads(trial: Trial) -> None:
    """The commands that scripts call, on the Python stack."""
    deploy(trial)
    trial.run("config", "set", "region", "north")
    for words in ["stack output address", "config get region", "stack ls", "stack export"] * 3:
        trial.time(" ".join(words.split()[:2]), *words.split())


@case("edits", [1000], {"plumb": None, "pulumi": None})
def edits(trial: Trial) -> None:
    """Edits of the Python stack's state."""
    deploy(trial)
    first, last = (
        f"urn:pulumi:dev::bench::bench:index:Thing::thing-{index}" for index in (0, trial.size - 1)
    )
    trial.run("stack", "export", "--file", "state.json")
    trial.time("stack import", "stack", "import", "--file", "state.json")
    trial.time("state rename", "state", "rename", "--yes", first, "renamed")
    trial.time("state unprotect", "state", "unprotect", "--yes", "--all")
    trial.time("state delete", "state", "delete", "--yes", last)
