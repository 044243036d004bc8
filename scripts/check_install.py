"""Install from a wheel and from a git URL, each into a fresh environment away from the checkout; run a job and plot it.

Usage: python scripts/check_install.py [wheel] [git]
The wheel is built from the working tree, and the git URL gives the last commit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLOTS = {"corner.png", "trace.png", "population.png", "shrinkage.png"}


def check(route: str, folder: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(program: str, *arguments: str | Path) -> None:
        subprocess.run([folder / "venv" / "bin" / program, *arguments], cwd=folder, env=environment, check=True)

    venv.create(folder / "venv", with_pip=True)
    if route == "wheel":
        call("pip", "wheel", "--quiet", "--no-deps", ROOT)
        call("pip", "install", "--quiet", *folder.glob("hiermc-*.whl"))
    else:
        call("pip", "install", "--quiet", f"git+{ROOT.as_uri()}")
    shutil.copy(ROOT / "configs" / "cluster.yaml", folder)
    call("hiermc", "run", "cluster.yaml")
    call("hiermc", "plot", "chains/cluster.h5", "--output", "plots")
    if missing := PLOTS - set(os.listdir(folder / "plots")):
        sys.exit(f"{route}: no {', '.join(sorted(missing))}")


def main() -> None:
    routes = sys.argv[1:] or ["wheel", "git"]
    if not set(routes) <= {"wheel", "git"}:
        sys.exit(__doc__)
    for route in routes:
        with tempfile.TemporaryDirectory() as folder:
            check(route, Path(folder))
        print(f"{route}: ok", flush=True)


if __name__ == "__main__":
    main()
