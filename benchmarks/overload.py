"""One worker under the worst that visitors may send, with stalled uploads and live changes."""

import argparse
import asyncio
import io
import shutil
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from common import median_ms, print_header, print_row, serving
from PIL import Image

from lookabout.errors import TooLargeError
from lookabout.photos import decoding
from lookabout.server import settings

CLIENTS, STALLED, SLOW_READERS = 64, 16, 16
KINDS = [
    ("P", "PNG", {"transparency": 0}),
    ("RGBA", "PNG", {"compress_level": 1}),
    ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
    ("CMYK", "JPEG", {}),
    ("RGBA", "WEBP", {"lossless": True, "method": 0}),
    ("RGBA", "TIFF", {"compression": "tiff_deflate", "strip_size": 2**31}),
    ("RGBA", "AVIF", {"speed": 10, "subsampling": "4:4:4"}),
    ("RGB", "HEIF", {"enc_params": {"preset": "ultrafast"}, "tile_size": 512}),
    ("RGB", "HEIF", {"enc_params": {"preset": "ultrafast"}}),
]


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def largest_within(limit_bytes, mode, kind, options):
    """A plain picture of this kind that takes nearly the limit to decode."""
    sample = encoded(Image.new(mode, (4096, 2048)), kind, **options)
    pixels = 4096 * 2048 * limit_bytes / decoding.decoding_bytes(sample, 10**12)
    for shrink in range(10):
        side = int(min(pixels, decoding.MAX_PIXELS) ** 0.5 * 0.99 * 0.9**shrink)
        data = encoded(Image.new(mode, (side, side)), kind, **options)
        with suppress(TooLargeError):
            decoding.decoding_bytes(data, limit_bytes)
            return data
    raise ValueError(f"no {kind} is within the limit")


def worst_bodies(photo):
    bodies = [largest_within(settings.MAX_DECODING_BYTES, *kind) for kind in KINDS]
    bodies.append(largest_within(settings.SMALL_PHOTO_BYTES, *KINDS[1]))
    for size in (settings.SMALL_PHOTO_BYTES, settings.MAX_PHOTO_BYTES):
        bodies.append(photo.ljust(size, b"\0"))
    return bodies


async def chunks(data):
    for start in range(0, len(data), 1 << 18):
        yield data[start : start + (1 << 18)]


async def run(server, photo, bodies, seconds):
    end, url = time.monotonic() + seconds, httpx.URL(server.url)
    statuses = {name: Counter() for name in ("worst input", "ordinary looks", "changes")}
    waits_s = []

    async def send(http, name, method, path, **options):
        try:
            reply = await http.request(method, path, **options)
        except (
            httpx.TransportError
        ):  # A refusal may close the connection while it is still sending.
            statuses[name]["cut off"] += 1
            return None
        statuses[name][reply.status_code] += 1
        return reply

    async def worst(http, number):
        for turn in count(number):
            body = bodies[turn % len(bodies)]
            length = {"Content-Length": str(len(body))}
            await send(
                http, "worst input", "POST", "/api/look/photo", content=chunks(body), headers=length
            )

    async def half_finished(head, sent_bytes):
        while True:
            _, writer = await asyncio.open_connection(url.host, url.port)
            try:
                with suppress(ConnectionError):
                    writer.write(f"{head}\r\nHost: {url.host}\r\n\r\n".encode() + bytes(sent_bytes))
                    await writer.drain()
                await asyncio.sleep(10)
            finally:
                writer.transport.abort()

    async def ordinary(http):
        while time.monotonic() < end:
            started = time.perf_counter()
            await send(http, "ordinary looks", "POST", "/api/look/photo", content=photo)
            waits_s.append(time.perf_counter() - started)
            await asyncio.sleep(0.2)

    async def change(http):
        for seed in count():
            if time.monotonic() > end:
                return
            noise = np.random.default_rng(seed).integers(0, 256, (300, 400, 3), np.uint8)
            files = {"files": (f"live-{seed}.jpg", encoded(Image.fromarray(noise), "JPEG"))}
            await send(http, "changes", "POST", "/api/photos", files=files, headers=server.signed)
            for added in (await http.get("/api/photos?text=live-", headers=server.signed)).json():
                await send(
                    http, "changes", "DELETE", f"/api/photos/{added['id']}", headers=server.signed
                )

    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=url, timeout=300, limits=limits, trust_env=False) as http:
        files = (await http.get("/downlink/current/model.json")).json()["engine_files"]
        upload = f"POST /api/look/photo HTTP/1.1\r\nContent-Length: {settings.MAX_PHOTO_BYTES}"
        download = f"GET /downlink/current/engine/{max(files, key=files.get)} HTTP/1.1"
        load = [worst(http, number) for number in range(CLIENTS)]
        load += [
            half_finished(upload, n % 2 * (settings.MAX_PHOTO_BYTES - 1)) for n in range(STALLED)
        ]
        load += [
            half_finished(download + "\r\nAccept-Encoding: gzip" * (n % 2), 0)
            for n in range(SLOW_READERS)
        ]
        tasks = list(map(asyncio.create_task, load))
        await asyncio.gather(ordinary(http), change(http))
        for task in tasks:
            task.cancel()
    return statuses, waits_s


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("indexes", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    photo = encoded(Image.fromarray(decoding.read_pixels(options.photo)), "JPEG")
    bodies, columns = worst_bodies(photo), []
    for index in options.indexes:
        with (
            TemporaryDirectory() as scratch,
            serving(shutil.copytree(index, f"{scratch}/i")) as server,
        ):
            statuses, waits_s = asyncio.run(run(server, photo, bodies, options.seconds))
            columns.append(
                {f"{name}, by status": dict(counts) for name, counts in statuses.items()}
                | {
                    "an ordinary look, median ms": median_ms(waits_s),
                    "an ordinary look, slowest ms": 1000 * max(waits_s),
                    "peak memory, MB": peak_mb(server.pid),
                }
            )
    print_header(f"for {options.seconds:g} s", *(index.name for index in options.indexes))
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
