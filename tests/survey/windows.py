"""windows.py [BREAKS]: stock Windows wheels, and random breaks of them, beside their import under Wine."""

import random
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import wine
from lab import Answer, Lab

# Each requirement, with the module that people import.
WHEELS = """
numpy:numpy scipy:scipy.linalg pandas:pandas scikit-learn:sklearn matplotlib:matplotlib pillow:PIL.Image
opencv-python-headless:cv2 pyarrow:pyarrow h5py:h5py lxml:lxml.etree cryptography:cryptography.x509
grpcio:grpc pyzmq:zmq psutil:psutil pydantic:pydantic_core tokenizers:tokenizers safetensors:safetensors
sentencepiece:sentencepiece onnx:onnx onnxruntime:onnxruntime llvmlite:llvmlite.binding numba:numba
shapely:shapely pyproj:pyproj av:av soundfile:soundfile xgboost:xgboost lightgbm:lightgbm duckdb:duckdb
orjson:orjson psycopg2-binary:psycopg2 faiss-cpu:faiss ctranslate2:ctranslate2 pygame:pygame
zstandard:zstandard netcdf4:netCDF4 rasterio:rasterio apache-tvm-ffi:tvm_ffi PyQt5==5.15.11:PyQt5.QtCore
torch==2.9.0:torch
"""


def errors_of(answer):
    return sorted((each["cause_id"], each["subject"].rpartition("/")[2]) for each in answer.errors)


def judge(lab, module):
    """Whether it imports, symcheck's answer, and whether symcheck.exe has the same errors."""
    works = wine.loads(lab / "win/python.exe", "-c", f"import {module}")[1]
    answer = lab.ask("scan", "win")
    native = Answer(wine.run(wine.EXE, "scan", "win", "--format", "json", cwd=lab.directory))
    return works, answer, errors_of(native) == errors_of(answer)


def damage(rng, path, others):
    whole, kind = path.read_bytes(), rng.choice(["removed", "removed", "cut", "32-bit", "swapped"])
    path.unlink()
    other_machine = whole.replace(b"PE\0\0\x64\x86", b"PE\0\0\x4c\x01", 1)
    if kind != "removed":
        path.write_bytes(
            {
                "cut": whole[: len(whole) // 2],
                "32-bit": other_machine,
                "swapped": rng.choice(others).read_bytes(),
            }[kind]
        )
    return kind, whole


def main(breaks="60"):
    wine.set_up()
    rng, sound, unconfirmed, differing, failed, told, false = random.Random(1), [], 0, 0, 0, 0, 0
    others = sorted((wine.HOME / "python/Library/bin").glob("lib*.dll"))
    with tempfile.TemporaryDirectory(dir=wine.HOME) as directory:
        for number, entry in enumerate(WHEELS.split()):
            requirement, module = entry.split(":")
            lab = Lab(Path(directory) / str(number))
            wine.environment(lab / "win", requirement)
            works, answer, agrees = judge(lab, module)
            print(requirement, "imports" if works else "does not import", errors_of(answer), flush=True)
            unconfirmed += works and bool(answer.errors)
            differing += not agrees
            if works and not answer.errors:
                sound.append((lab, module))
            else:
                shutil.rmtree(lab.directory)
        for _ in range(int(breaks)):
            lab, module = rng.choice(sound)
            path = rng.choice(
                sorted(
                    each for each in (lab / "win" / wine.SITE).rglob("*") if each.suffix in (".dll", ".pyd")
                )
            )
            kind, whole = damage(rng, path, others)
            works, answer, agrees = judge(lab, module)
            print(
                path.relative_to(lab / "win" / wine.SITE),
                kind,
                f"imports: {works}",
                errors_of(answer)[:2],
                flush=True,
            )
            path.write_bytes(whole)
            failed += not works
            told += not works and bool(answer.errors)
            false += works and bool(answer.errors)
            differing += not agrees
    print(f"{len(WHEELS.split())} wheels: {len(sound)} import and pass, {unconfirmed} have a false error")
    print(f"{breaks} breaks: {told} of {failed} failed imports are an error; {false} others are")
    print(f"symcheck.exe differs on {differing}")
    return bool(unconfirmed or differing or told < 0.9 * failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
