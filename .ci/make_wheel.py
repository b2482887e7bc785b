"""Makes a wheel of tbuild: `make_wheel.py PREFIX MACHINE FOLDER` packs an installed tree, and pip calls build_wheel.

The wheel holds no Python. It is tagged linux and not manylinux, which would forbid libsystemd.
"""

import base64
import hashlib
import io
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, Tuple

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"^  version: '(.*)',$", (ROOT / "meson.build").read_text(), re.M)[0]
NAME = f"tbuild-{VERSION}"
METADATA = (f"Metadata-Version: 2.1\nName: tbuild\nVersion: {VERSION}\nLicense: MIT\n"
            "Summary: A supervisor for PyTorch and other long make or ninja builds\n").encode()
SOURCES = (".ci CHANGELOG.md CONTRIBUTING.md LICENSE README.md cmd docs include lib meson.build meson_options.txt "
           "pyproject.toml tests units").split()


def collect(prefix: Path) -> Dict[str, Tuple[bytes, int]]:
    """The units are left out: they name the program's path, which only the installer knows."""
    files = {}
    for path in sorted(prefix.rglob("*")):
        inner = path.relative_to(prefix).as_posix()
        if path.is_file() and not inner.startswith("lib/systemd/"):
            place = f"scripts/{path.name}" if inner.startswith("bin/") else f"data/{inner}"
            files[f"{NAME}.data/{place}"] = path.read_bytes(), path.stat().st_mode
    return files


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def pack(prefix: Path, machine: str, folder: Path) -> str:
    tag, info, plain = f"py3-none-linux_{machine}", f"{NAME}.dist-info", 0o100644
    files = collect(prefix)
    files[f"{info}/METADATA"] = METADATA, plain
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: tbuild\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(), plain
    record = "".join(record_line(name, content) for name, (content, _) in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode(), plain
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:
        for name, (content, mode) in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{NAME}-{tag}.whl"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        build = os.path.join(scratch, "build")
        setup = ["meson", "setup", "--prefix=/usr", "--libdir=lib", "--strip", "-Dtests=false", build, str(ROOT)]
        if subprocess.call(setup, env={"CC": "cc", **os.environ}) != 0:  # without CC, meson would start any sccache
            sys.exit("tbuild needs a C compiler and four libraries. On Debian or Ubuntu:\n"
                     "  sudo apt-get install gcc pkg-config libuv1-dev libsystemd-dev libjansson-dev zlib1g-dev")
        subprocess.check_call(["meson", "install", "-C", build, "--quiet", "--destdir", scratch])
        return pack(Path(scratch, "usr"), platform.machine(), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(os.path.join(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{NAME}/{source}")
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, io.BytesIO(METADATA))
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
