"""`python -m symcheck` runs the command that was installed with this package."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

package = Path(__file__).resolve().parent
if os.name == "nt":
    # There, exec does not keep the process, and so not its exit status.
    sys.exit(subprocess.call([package / "symcheck.exe", *sys.argv[1:]]))
# As a wheel, `pip install --target`, a build directory and `meson install` lay it out.
places = [
    Path(sysconfig.get_path("scripts")),
    *(above / "bin" for above in package.parents),
    package.parents[2],
]
places.sort(key=lambda place: -len(os.path.commonpath([place, package])))
command = next((place / "symcheck" for place in places if (place / "symcheck").is_file()), None)
if command is None:
    sys.exit("symcheck: the command is not installed beside this package")
os.execv(command, ["symcheck", *sys.argv[1:]])
