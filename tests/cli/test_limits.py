"""Past a limit comes a quick limit-exceeded, also with little memory."""

import os
import struct
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import MODULE, RUNTIME, SYMCHECK, Answer

GIB = 1 << 30


def sparse(lab, name, start, size):
    path = lab.write(name, start)
    os.truncate(path, size)
    return path


def huge_module(lab):
    return [sparse(lab, "m.o", MODULE.read_bytes(), 17 * GIB)]


def huge_library(lab):
    return [MODULE, "-L", sparse(lab, "libx.so", RUNTIME.read_bytes(), 17 * GIB)]


def endless_log(lab):
    return ["explain", "/dev/zero"]


def huge_snapshot(lab):
    return [MODULE, "--target", sparse(lab, "s.json", b"{", GIB)]


def deep_json(lab):
    return [MODULE, "--target", lab.write("s.json", "[" * 100 + "]" * 100)]


def very_deep_json(lab):
    return [MODULE, "--target", lab.write("s.json", "[" * 100000)]


def deep_profile(lab):
    return [MODULE, "--profile", lab.write("p.json", "[" * 100 + "]" * 100)]


def huge_profile(lab):
    return [MODULE, "--profile", sparse(lab, "p.json", b"{", GIB)]


def deep_directories(lab):
    (lab / "/".join("d" * 300)).mkdir(parents=True)
    return ["scan", "d"]


def deep_ptx(lab):
    return [
        lab.write(
            "k.ptx",
            ".version 8.0\n.target sm_90a\n.entry k() " + "{" * 100 + "setmaxnreg.dec 24;" + "}" * 100,
        )
    ]


def deep_dependencies(lab):
    template = lab.needing(
        "lib/lib0000.so", flags=[lab.defining("next/lib9999.so", "f"), "-Wl,-rpath,$ORIGIN"]
    ).read_bytes()
    for number in range(1100):
        lab.write(
            f"lib/lib{number:04}.so",
            template.replace(b"lib0000", b"lib%04d" % number).replace(b"lib9999", b"lib%04d" % (number + 1)),
        )
    return ["lib/lib0000.so"]


def many_symbols(lab):
    data = bytearray(MODULE.read_bytes())
    table, count = struct.unpack_from("<Q", data, 0x28)[0], struct.unpack_from("<H", data, 0x3C)[0]
    symbols = next(at for at in range(table, table + 64 * count, 64) if data[at + 4] == 2)
    struct.pack_into("<QQ", data, symbols + 24, 1 << 20, 24 * (2**24 + 1))
    return [sparse(lab, "m.o", bytes(data), 410 << 20)]


def wheel_bomb(lab):
    with zipfile.ZipFile(lab / "bomb.whl", "w") as wheel:
        for number in range(5):
            wheel.writestr(f"lib{number}.so", b"\x7fELF", zipfile.ZIP_DEFLATED)
    data = (lab / "bomb.whl").read_bytes()
    packed = wheel.filelist[0].compress_size
    lab.write(
        "bomb.whl", data.replace(struct.pack("<II", packed, 4), struct.pack("<II", packed, 4 * GIB - 2))
    )
    return ["scan", "bomb.whl"]


def image_bomb(lab):
    entry = struct.pack("<HHIQIIHHIQQQQ", 2, 0x101, 64, 8, 8, 0, 0, 0, 90, 0, 0x108000, 0, 64 * GIB) + bytes(
        8
    )
    return [
        lab.write("k.fatbin", struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry),
        "--arch",
        "90",
    ]


@pytest.mark.parametrize(
    "make",
    [
        huge_module,
        huge_library,
        endless_log,
        huge_snapshot,
        deep_json,
        very_deep_json,
        deep_profile,
        huge_profile,
        deep_directories,
        deep_ptx,
        deep_dependencies,
        many_symbols,
        wheel_bomb,
        image_bomb,
    ],
)
def test_past_a_limit(lab, make):
    confined = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh"]
    answer = Answer(lab.run(*confined, SYMCHECK, *make(lab), "--format", "json", timeout=20))
    assert answer.status != 0 and "out of memory" not in answer.said("limit-exceeded")


def test_json_that_memory_cannot_hold_is_a_finding_and_no_crash(lab):
    snapshot = lab.write("s.json", "[" + '{"key": {}},' * 1_000_000 + "0]")
    for limit in (150_000, 400_000, 900_000):
        confined = ["sh", "-c", f'ulimit -v {limit}; exec "$@"', "sh"]
        answer = Answer(lab.run(*confined, SYMCHECK, MODULE, "--target", snapshot, "--format", "json"))
        assert "out of memory" in answer.said("limit-exceeded")


def test_a_pipe_that_nobody_writes_to_does_not_hang(lab):
    os.mkfifo(lab / "pipe")
    commands = (
        ["scan", "pipe"],
        ["diff", "pipe", "pipe"],
        [MODULE, "--target", "pipe"],
        [MODULE, "--profile", "pipe"],
    )
    with ThreadPoolExecutor(len(commands)) as pool:
        assert set(pool.map(lambda words: lab.run(SYMCHECK, *words, timeout=20).returncode, commands)) == {2}
    assert lab.run(SYMCHECK, "snapshot", "--no-probe", "-o", "pipe", timeout=20).returncode == 2
    assert lab.ask("explain", "pipe", timeout=20).codes("note") == {"not-checked"}


def test_a_file_that_is_rewritten_while_it_is_read_never_ends_the_process(lab):
    whole = RUNTIME.read_bytes() + bytes(1 << 20)
    library, done = lab.write("libx.so", whole), threading.Event()

    def rewrite():
        while not done.is_set():
            library.write_bytes(whole)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        runs = [lab.run(SYMCHECK, MODULE, "-L", library) for _ in range(200)]
    finally:
        done.set()
        writer.join()
    assert {run.returncode for run in runs} <= {0, 1, 2}
    assert any("while it was read" in run.stderr for run in runs)
