"""Layers and images that are written in memory."""

import hashlib
import io
import json
import tarfile


def tar_of(entries):
    """Bytes are a file, None a directory, and a pair the type and the target of a link."""
    written = io.BytesIO()
    with tarfile.open(fileobj=written, mode="w") as tar:
        for name, value in entries.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(value, bytes):
                member.size = len(value)
            else:
                member.type, member.linkname = value or (tarfile.DIRTYPE, "")
            tar.addfile(member, io.BytesIO(value) if member.size else None)
    return written.getvalue()


def docker_archive(layers, variables, **settings):
    digests = [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers]
    configuration = {
        "architecture": "amd64",
        "config": {"Env": variables, **settings},
        "rootfs": {"diff_ids": digests},
    }
    files = {f"{number}/layer.tar": layer for number, layer in enumerate(layers)}
    manifest = [{"Config": "config.json", "RepoTags": ["app:1"], "Layers": list(files)}]
    documents = {"config.json": configuration, "manifest.json": manifest}
    return tar_of(files | {name: json.dumps(value).encode() for name, value in documents.items()})
