"""Environments with an index of small packages, for the tests and the benchmark of `fix`."""

import contextlib
import http.server
import threading

from environment import Environment, pin_of
from lab import find_tool


class Project(Environment):
    """A virtual environment of uv or of pip, and an index with torch and releases of an extension for it."""

    def __init__(self, lab, installer):
        super().__init__(lab, lab / "venv")
        self.installer = installer
        (lab / "tmp").mkdir()
        (lab / "wheels").mkdir()
        lab.link("tools/uv", find_tool("uv"))
        lab.env |= {"PATH": f"{lab / 'tools'}:{lab.env['PATH']}", "TMPDIR": str(lab / "tmp")}
        lab.write("uv.toml", f'no-index = true\nfind-links = ["{lab / "wheels"}"]\nlink-mode = "copy"\n')
        lab.env |= {"UV_CONFIG_FILE": str(lab / "uv.toml"), "UV_CACHE_DIR": str(lab / "cache")}

    def pip(self, *words):
        start = ["uv", "pip"] if self.installer == "uv" else [self.python, "-m", "pip"]
        return self.lab.run(*start, *words, VIRTUAL_ENV=self.prefix)

    def add(self, *requirements):
        process = self.pip("install", "--no-deps", *map(pin_of, requirements))
        assert process.returncode == 0, process.stderr

    def offer_torch(self, version, symbol, files=(), requires=()):
        core = self.lab.defining("built/libcore.so", symbol)
        self.wheel(
            "torch",
            version,
            {"torch/__init__.py": "", "torch/lib/libcore.so": core.read_bytes()} | dict(files),
            requires,
        )

    def offer_addon(self, version, symbol, requires=("torch",), name="addon"):
        core = self.lab.defining("built/libcore.so", symbol)
        extension = self.extension("_C", symbol, libraries=[core], runpath="$ORIGIN/../torch/lib")
        self.wheel(
            name, version, {f"{name}/__init__.py": "from . import _C", f"{name}/_C.so": extension}, requires
        )

    def offer_releases(self, count, last_sound):
        """Releases 1 to `count` of addon. The newest is installed, and those up to `last_sound` fit torch."""
        core = self.lab.defining("built/libcore.so", "old", "new")
        for symbol, versions in (
            ("old", range(1, last_sound + 1)),
            ("new", range(last_sound + 1, count + 1)),
        ):
            built = self.extension("_C", symbol, libraries=[core], runpath="$ORIGIN/../torch/lib")
            for version in versions:
                files = {"addon/__init__.py": "from . import _C", "addon/_C.so": built}
                self.wheel("addon", str(version), files, ["torch"])
        self.add("torch==2.1", f"addon=={count}")

    def break_addon(self):
        self.offer_addon("1", "old")
        self.offer_addon("2", "new")
        self.add("torch==2.1", "addon==2")

    @contextlib.contextmanager
    def served(self):
        """Serves the wheels as an index. Gives its address, and the paths that it was asked for."""
        wheels, asked = self.lab / "wheels", []

        class Index(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(self.do_HEAD())

            def do_HEAD(self):
                asked.append(self.path)
                name = self.path.strip("/").rpartition("/")[2]
                files = list(wheels.glob(f"{name.replace('-', '_')}-*.whl"))
                page = "".join(f'<a href="/{each.name}">{each.name}</a>' for each in files).encode()
                body = (wheels / name).read_bytes() if (wheels / name).is_file() else page
                self.send_response(200 if body else 404)
                self.send_header("Content-Type", "text/html")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                return body

            def log_message(self, *words):
                pass

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            address = f"127.0.0.1:{server.server_port}"
            self.lab.write("uv.toml", f'index-url = "http://{address}/simple"\n')
            try:
                yield address, asked
            finally:
                server.shutdown()

    def fix(self, *options, **variables):
        before = contents_of(self.prefix)
        answer = self.lab.ask("fix", self.prefix, *(options or ["--no-probe"]), **variables)
        assert contents_of(self.prefix) == before and not list((self.lab / "tmp").iterdir())
        return answer

    def run(self, answer, *options):
        """The command as it is printed, from another directory."""
        self.lab.tool("sh", "-c", f"cd / && {answer.data['command']}")
        assert self.scan(*options).status == 0 and self.pip("check").returncode == 0


def contents_of(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in directory.rglob("*")}


def changes_of(answer):
    return {row["package"]: row.get("to") for row in answer.data["changes"]}
