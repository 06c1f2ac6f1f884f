"""Times a scan of a large image beside igzip and a hash of its layers, and prints Markdown rows.

images.py LAYOUT

LAYOUT is an OCI layout with one image in gzip layers, such as Debian with torch. It is not changed.
"""

import gzip
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from archives import tar_of
from lab import SYMCHECK


def timed(*command, **variables):
    """Seconds, and the output."""
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=False)
    assert done.returncode in (0, 1), command
    return time.perf_counter() - start, done.stdout


def add_layer(layout, copy):
    """Makes a layout that has one more small layer, and returns the paths of the earlier ones."""
    blobs = copy / "blobs/sha256"
    blobs.mkdir(parents=True)
    for blob in (layout / "blobs/sha256").iterdir():
        try:
            os.link(blob, blobs / blob.name)
        except OSError:
            (blobs / blob.name).write_bytes(blob.read_bytes())

    def read(descriptor):
        return json.loads((blobs / descriptor["digest"].partition(":")[2]).read_text())

    def put(data):
        (blobs / hashlib.sha256(data).hexdigest()).write_bytes(data)
        return {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}

    manifest = read(json.loads((layout / "index.json").read_text())["manifests"][0])
    earlier = [blobs / layer["digest"].partition(":")[2] for layer in manifest["layers"]]
    manifest["layers"].append(put(gzip.compress(tar_of({"app/main.py": b"print(1)"}))))
    (copy / "index.json").write_text(json.dumps({"manifests": [put(json.dumps(manifest).encode())]}))
    (copy / "oci-layout").write_text("{}")
    return earlier


def main(layout):
    with tempfile.TemporaryDirectory(dir=layout.parent) as scratch:
        changed, cache = Path(scratch) / "changed", Path(scratch) / "cache"
        layers = add_layer(layout, changed)
        timed("openssl", "dgst", "-sha256", *layers)  # fills the page cache
        hashing, _ = timed("openssl", "dgst", "-sha256", *layers)
        inflating, _ = timed("sh", "-c", 'for blob; do igzip -dc <"$blob" >/dev/null; done', "sh", *layers)
        rows = [
            ("`igzip -dc` on its layers", inflating, None),
            ("`openssl dgst -sha256` on its layers", hashing, None),
        ]
        findings = []
        for name, image, options, peer in (
            ("A first scan", layout, [], (inflating, "igzip")),
            ("A scan after a small last layer has changed", changed, [], (hashing, "the hash")),
            ("The same, for an H100", changed, ["--arch", "H100", "--driver", "580"], (hashing, "the hash")),
        ):
            seconds, text = timed(
                SYMCHECK, "scan", image, *options, "--format=json", XDG_CACHE_HOME=str(cache)
            )
            findings.append([each["cause_id"] for each in json.loads(text)["findings"]])
            rows.append((name, seconds, peer))
        assert findings[0] == findings[1]
        for name, seconds, peer in rows:
            print(
                f"| {name} | {seconds:.1f} s | {f'{seconds / peer[0]:.2f} times {peer[1]}' if peer else ''} |"
            )
        size = sum(path.stat().st_size for path in cache.rglob("*") if path.is_file())
        print(f"| The cache | {size / 1e6:.0f} MB | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
