"""Prometheus metrics. They name routes, never addresses, so nothing of a visitor is in them."""

import os
import time

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        self.seconds = prometheus.Histogram(
            "lookabout_request_seconds",
            "Time until a reply starts",
            ("route", "status"),
            registry=self._registry,
            buckets=_BUCKETS_S,
        )

    def text(self, photos: int, views: int) -> bytes:
        """The requests of all workers, and the index's size."""
        now = prometheus.CollectorRegistry()
        for name, count in (("photos", photos), ("views", views)):
            now.register(_Count(name, count))
        if SHARED_FOLDER_VARIABLE in os.environ:
            MultiProcessCollector(now)  # type: ignore[no-untyped-call]
        else:
            now.register(self._registry)
        return prometheus.generate_latest(now)


class _Count(prometheus.registry.Collector):
    def __init__(self, name: str, count: int) -> None:
        family = prometheus.metrics_core.GaugeMetricFamily
        self._family = family(f"lookabout_{name}", f"The {name} in the index", count)

    def collect(self) -> list[prometheus.Metric]:
        return [self._family]


class Timer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._seconds = metrics.seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_time(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("endpoint"), "__name__", "none")
                self._seconds.labels(route, message["status"]).observe(
                    time.perf_counter() - started
                )
            await send(message)

        await self._app(scope, receive, send_and_time)
