"""Comparing two releases of an SDK."""

from ..trial import Trial, case, require


@case("package-diff", [1], {"plumb": None, "npm": None, "floor": None}, by_default=False)
def package_diff(trial: Trial) -> None:
    """Two npm tarballs, compared or only decompressed. Needs `--input old=PATH --input new=PATH`."""
    old, new = (str(trial.input(side).resolve()) for side in ("old", "new"))
    if trial.tool == "plumb":
        trial.time("diff", "package", "diff", old, new)
    elif trial.tool == "npm":
        trial.time("diff", "diff", f"--diff={old}", f"--diff={new}", program=require("npm"))
    else:
        trial.time("diff", "--test", old, new, program=require("gzip"))
