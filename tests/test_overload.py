"""No visitor stops the others. benchmarks/overload.py measures it all at once."""

import asyncio
import io
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
import pytest
from fastapi import HTTPException
from PIL import Image

import lookabout
from lookabout.errors import TooLargeError
from lookabout.photos import decoding
from lookabout.server import settings
from lookabout.server.admission import Lane, Room


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def server(served, shops, tiny_network, tmp_path_factory):
    index = lookabout.build(shops, tmp_path_factory.mktemp("busy") / "index", model=tiny_network)
    with (
        served("serve", index.folder, most_files=128) as running,
        httpx.Client(base_url=running.url, timeout=60, trust_env=False) as http,
    ):
        running.index, running.http = index, http
        running.photo = next(shops.rglob("*.jpg")).read_bytes()
        yield running


def unfinished_photo(server, sent_bytes):
    url = httpx.URL(server.url)
    head = f"POST /api/look/photo HTTP/1.1\r\nHost: {url.host}\r\nContent-Length: 64000000\r\n\r\n"
    connection = socket.create_connection((url.host, url.port))
    with suppress(ConnectionError):
        connection.sendall(head.encode() + bytes(sent_bytes))
    return connection


@pytest.mark.parametrize("sent_bytes", [0, 20_000_000], ids=["headers only", "stalled"])
def test_unfinished_photos_leave_room_for_others(server, sent_bytes):
    with ExitStack() as stack:
        for _ in range(12):
            stack.enter_context(unfinished_photo(server, sent_bytes))
        for photo in (server.photo, server.photo.ljust(5_000_000, b"\0")):
            assert server.http.post("/api/look/photo", content=photo).status_code == 200


def test_a_stop_cuts_off_unfinished_photos_with_no_traceback(served, server):
    with served("serve", server.index.folder) as stopped:
        connection = unfinished_photo(stopped, 0)
        httpx.get(f"{stopped.url}health", timeout=60, trust_env=False).raise_for_status()
    connection.close()
    assert "Cancel 1 running" in stopped.log.read_text()
    assert "Traceback" not in stopped.log.read_text()


@pytest.mark.parametrize("path", ["look/packet", "reject", "advice"])
def test_a_request_that_waits_for_a_commit_holds_up_no_other(server, tmp_path, path):
    server.index.export(tmp_path)
    packet = lookabout.Client(tmp_path).encode(server.photo)
    visit = {
        "Lookabout-Visit": server.http.post("/api/look/packet", content=packet).json()["visit"]
    }
    with (
        ThreadPoolExecutor(1) as pool,
        closing(
            sqlite3.connect(server.index.folder / "index.sqlite", isolation_level=None)
        ) as writer,
    ):
        writer.execute("BEGIN EXCLUSIVE")
        waiting = pool.submit(server.http.post, f"/api/{path}", content=packet, headers=visit)
        with pytest.raises(TimeoutError):
            waiting.result(0.3)
        assert server.http.get("/", timeout=10).status_code == 200
        writer.execute("COMMIT")
        assert waiting.result().status_code == 200


def test_an_upload_may_have_more_large_files_than_may_be_open(server):
    photo = encoded(Image.new("RGB", (8, 8)), "JPEG")
    files = [("files", (f"{n}.jpg", photo.ljust(1_100_000 + n, b"\0"))) for n in range(150)]
    assert (
        server.http.post("/api/photos", files=files, headers=server.signed).json()["added"] == 150
    )


def test_a_form_that_is_cut_short_adds_nothing(server):
    files = [("files", (f"{n}.jpg", server.photo + bytes(n))) for n in (1, 2)]
    whole, before = httpx.Request("POST", server.url, files=files), server.index.photos()
    headers = server.signed | {"Content-Type": whole.headers["Content-Type"]}
    reply = server.http.post("/api/photos", content=whole.read()[:-500], headers=headers)
    assert (reply.status_code, server.index.photos()) == (422, before)


def test_visitors_have_a_limit_that_fits_phones(server):
    large = encoded(Image.new("1", (9000, 9000)), "PNG")
    reply = server.http.post("/api/look/photo", content=large)
    assert (reply.status_code, "49 megapixels" in reply.text) == (413, True)
    phone = encoded(Image.new("RGB", (4000, 3000)), "PNG", compress_level=1)
    assert server.http.post("/api/look/photo", content=phone).status_code == 200


def claiming(jpeg, marker, width, height):
    at = jpeg.index(marker) + 5
    return jpeg[:at] + height.to_bytes(2) + width.to_bytes(2) + jpeg[at + 4 :]


def test_a_jpeg_is_judged_by_what_its_decoder_must_hold():
    small, limit = Image.new("RGB", (16, 16)), settings.MAX_DECODING_BYTES
    plain = claiming(encoded(small, "JPEG"), b"\xff\xc0", 16_320, 12_240)
    assert decoding.decoding_bytes(plain, limit) < limit / 10
    progressive = encoded(small, "JPEG", progressive=True)
    scan = plain.index(b"\xff\xda")
    one_colour_a_scan = plain[:scan] + bytes.fromhex("ffda0008010100003f00") + plain[scan + 14 :]
    for jpeg in (claiming(progressive, b"\xff\xc2", 16_320, 12_240), one_colour_a_scan):
        with pytest.raises(TooLargeError, match="megapixels"):
            decoding.decoding_bytes(jpeg, limit)
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    with pytest.raises(TooLargeError, match="scans"):
        decoding.decoding_bytes(progressive[:-2] + 1000 * last_scan, limit)


def test_the_largest_gives_way_and_the_smallest_goes_first():
    order, release = [], threading.Event()

    async def visit(room, lane, size):
        try:
            async with room.admit() as guest:
                room.take(guest, bytes(size))
                await lane.run(guest, lambda data: release.wait() and order.append(len(data)))
        except HTTPException as refusal:
            order.append((size, refusal.status_code))

    async def crowd():
        room, lane = Room(100), Lane(1, most_waiting=3)
        visits = []
        for size in (45, 40, 9, 8, 7, 6, 90):
            visits.append(asyncio.create_task(visit(room, lane, size)))
            await asyncio.sleep(0.01)
        release.set()
        await asyncio.gather(*visits)
        await visit(room, lane, 100)

    asyncio.run(crowd())
    assert order == [(40, 429), (6, 429), (90, 429), 45, 7, 8, 9, 100]


def test_a_large_decode_turns_the_largest_of_the_others_out():
    async def wait(room, size):
        async with room.admit() as guest:
            room.take(guest, bytes(size))
            await asyncio.sleep(0.2)

    async def crowd():
        room = Room(100)
        others = [asyncio.create_task(wait(room, size)) for size in (50, 5)]
        await asyncio.sleep(0.01)
        async with room.admit() as guest:
            room.take(guest, bytes(30))
            assert await Lane(1, 1).run(guest, len, room.decoding(guest, spare_bytes=10)) == 30
        return await asyncio.gather(*others, wait(room, 95), return_exceptions=True)

    refused, *served = asyncio.run(crowd())
    assert (refused.status_code, served) == (429, [None, None])
