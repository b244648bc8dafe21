"""HTTP: throughput of packets and photos, the bytes of an exchange, and a minute under load."""

import argparse
import asyncio
import shutil
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
from common import print_header, print_row, serving

import lookabout
from lookabout.evaluation.queries import QuerySet
from lookabout.types import no_progress

CLIENTS, LOAD_CLIENTS = 8, 64
THROUGHPUT_S, LOAD_S = 8, 60
# About what a phone's browser adds to a request.
BROWSER_HEADERS = (
    "User-Agent: Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Mobile Safari/537.36\r\nAccept: */*\r\nAccept-Language: en-GB,en;q=0.9\r\n"
    "Accept-Encoding: gzip, deflate, br, zstd\r\nSec-Fetch-Site: same-origin\r\n"
    "Sec-Fetch-Mode: cors\r\nSec-Fetch-Dest: empty\r\n"
)


def request(method, path, body=b""):
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n{BROWSER_HEADERS}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def exchange(stream, data):
    """The status, and the reply's bytes. An HTTP library would cost more than a packet's answer."""
    reader, writer = stream
    writer.write(data)
    head = await reader.readuntil(b"\r\n\r\n")
    length = int(head.lower().partition(b"content-length: ")[2].partition(b"\r")[0] or 0)
    return int(head[9:12]), len(head) + len(await reader.readexactly(length))


async def load(port, requests, clients, seconds):
    """How many replies had each status."""
    statuses, until = Counter(), time.perf_counter() + seconds

    async def client(number):
        stream = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < until:
            number += 1
            status, _ = await exchange(stream, requests[number % len(requests)])
            statuses[status] += 1
            if status == 429:
                await asyncio.sleep(1)
        stream[1].close()

    await asyncio.gather(*(client(7 * number) for number in range(clients)))
    return statuses


async def bytes_each_way(port, requests):
    stream = await asyncio.open_connection("127.0.0.1", port)
    down = [(await exchange(stream, data))[1] for data in requests]
    stream[1].close()
    return f"{np.mean(list(map(len, requests))):,.0f} / {np.mean(down):,.0f}"


async def keep_changing(server, photos, memory_mb):
    changes, until = Counter(), time.perf_counter() + LOAD_S
    options = {"base_url": server.url, "headers": server.signed, "timeout": 120, "trust_env": False}
    process = psutil.Process(server.pid)
    async with httpx.AsyncClient(**options) as http:
        while time.perf_counter() < until:
            photo = ("changing.jpg", photos[changes.total() % len(photos)])
            changes[(await http.post("/api/photos", files={"files": photo})).status_code] += 1
            for added in (await http.get("/api/photos?text=changing.jpg")).json():
                changes[(await http.delete(f"/api/photos/{added['id']}")).status_code] += 1
            family = [process, *process.children(recursive=True)]
            memory_mb.append(sum(member.memory_info().rss for member in family) / 1e6)
    return changes


async def measure(server, packets, photos):
    port = httpx.URL(server.url).port
    by_packet = [request("POST", "/api/look/packet", data) for data in packets]
    by_photo = [request("POST", "/api/look/photo", data) for data in photos]
    for name, requests in (
        ("a look by packet", by_packet),
        ("a look by photo", by_photo),
        ("checking model.json", [request("GET", "/downlink/current/model.json")]),
        ("a thumbnail", [request("GET", f"/api/thumbnails/{n}") for n in range(1, 200, 7)]),
        ("a map's points", [request("GET", f"/api/coverage/{n}") for n in range(1, 200, 7)]),
    ):
        print_row(f"bytes up / down, with headers: {name}", await bytes_each_way(port, requests))
    rates = []
    for name, requests in (("packets", by_packet), ("photos", by_photo)):
        started = time.perf_counter()
        answered = (await load(port, requests, CLIENTS, THROUGHPUT_S))[200]
        rates.append(answered / (time.perf_counter() - started))
        print_row(f"{name} a second", rates[-1])
    print_row("ratio", rates[0] / rates[1])

    mixed = [by_photo[n] if n % 10 == 0 else data for n, data in enumerate(by_packet)]
    memory_mb = []
    looks, changes = await asyncio.gather(
        load(port, mixed, LOAD_CLIENTS, LOAD_S), keep_changing(server, photos, memory_mb)
    )
    print_row(f"{LOAD_CLIENTS} clients for {LOAD_S} s: looks, by status", dict(looks))
    print_row("adds and removes meanwhile, by status", dict(changes))
    ends = f"{memory_mb[0]:.0f} / {memory_mb[-1]:.0f}"
    print_row("memory after the first / the last add and remove, MB", ends)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", type=Path, help="plain photos")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(options.index, Path(scratch, "index"))
        index = lookabout.open(folder)
        queries = QuerySet(index, options.queries, no_progress, most_photos=60).queries
        photos = [Path(query.photo.path).read_bytes() for query in queries]
        index.export(Path(scratch, "downlink"))
        client = lookabout.Client(Path(scratch, "downlink"))
        packets = [client.encode(query.photo.path, near=query.fix) for query in queries]
        print_header("over HTTP", options.queries.parent.name)
        with serving(folder) as server:
            asyncio.run(measure(server, packets, photos))


if __name__ == "__main__":
    main()
