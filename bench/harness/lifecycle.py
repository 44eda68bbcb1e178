"""The steps of a stack's life, in each tool's words."""

from collections.abc import Sequence

from .trial import Trial

UP = ("up", "--yes", "--skip-preview", "--non-interactive")
PREVIEW = ("preview", "--non-interactive")
APPLY = ("apply", "-auto-approve", "-input=false")

PULUMI_STEPS = {
    "create": UP,
    "preview": (*PREVIEW, "--expect-no-changes"),
    "no-change up": (*UP, "--expect-no-changes"),
    "refresh": ("refresh", *UP[1:]),
    "destroy": ("destroy", *UP[1:]),
}
TOFU_STEPS = {
    "create": APPLY,
    "preview": ("plan", "-input=false", "-detailed-exitcode"),
    "no-change up": APPLY,
    "refresh": (*APPLY, "-refresh-only"),
    "destroy": (*APPLY, "-destroy"),
}
EVERY_STEP = tuple(PULUMI_STEPS)
MAIN_STEPS = ("create", "preview", "destroy")


def initialise(trial: Trial) -> None:
    trial.run(*(("init", "-input=false") if trial.tool == "tofu" else ("stack", "init", "dev")))


def command(trial: Trial, step: str) -> Sequence[str]:
    return (TOFU_STEPS if trial.tool == "tofu" else PULUMI_STEPS)[step]


def time_steps(trial: Trial, steps: Sequence[str] = EVERY_STEP) -> None:
    for step in steps:
        notes = trial.time(step, *command(trial, step))
        if step == "create":
            checkpoints = trial.backend.glob(".pulumi/stacks/*/dev.json")
            for file in [*checkpoints, *trial.folder.glob("terraform.tfstate")]:
                notes["state MB"] = file.stat().st_size / 1e6


def live(trial: Trial, steps: Sequence[str] = EVERY_STEP) -> None:
    initialise(trial)
    time_steps(trial, steps)
