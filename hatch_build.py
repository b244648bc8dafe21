"""Puts the browser libraries that package-lock.json pins into the package, at build time."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LOCK = "package-lock.json"
FILES = (
    "leaflet/dist/leaflet.css",
    "leaflet/dist/leaflet.js",
    "leaflet/LICENSE",
    # Plain WASM: the builds with WebGPU or threads have crashed Safari.
    "onnxruntime-web/dist/ort.wasm.min.mjs",
    "onnxruntime-web/dist/ort-wasm-simd-threaded.mjs",
    "onnxruntime-web/dist/ort-wasm-simd-threaded.wasm",
)


class BrowserLibraries(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        vendor = root / "src" / "lookabout" / "web" / "vendor"
        if (vendor / LOCK).exists() and (vendor / LOCK).read_bytes() == (root / LOCK).read_bytes():
            return
        if not (npm := shutil.which("npm")):
            raise RuntimeError("building Lookabout needs Node's npm, to fetch the pages' libraries")
        vendor.mkdir(exist_ok=True)
        with TemporaryDirectory() as scratch:
            for name in ("package.json", LOCK):
                shutil.copy(root / name, scratch)
            command = [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit"]
            subprocess.run(command, cwd=scratch, check=True)
            for file in map(Path, FILES):
                name = file.name if file.suffix else f"{file.parts[0]}-{file.name}.txt"
                shutil.copy(Path(scratch, "node_modules", file), vendor / name)
        shutil.copy(root / LOCK, vendor)
