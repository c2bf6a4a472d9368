"""Prometheus metrics. No label holds a name."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from edge_vein.directory.controller import Controller
from edge_vein.integrations.config import MetricsConfig
from edge_vein.records.record import DECISIONS, Kind, Record

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5)


class Metrics(Collector):
    def __init__(self, controller: Controller) -> None:
        self._controller, self._parts = controller, {"camera", "clock", "panel", "records", "store"}
        registry = self.registry = CollectorRegistry()
        self._decisions = Counter("edge_vein_decisions", "Presentations", ["outcome"], registry=registry)
        self._retries = Counter("edge_vein_retries", "Unusable pictures", ["reason"], registry=registry)
        self._faults = Counter("edge_vein_faults", "Faults that began", ["part"], registry=registry)
        self._door = Counter("edge_vein_door_events", "Door alarms", ["kind"], registry=registry)
        self._seconds = Histogram(
            "edge_vein_decision_seconds",
            "From the deciding frame to the lights",
            buckets=_BUCKETS,
            registry=registry,
        )
        people = Gauge("edge_vein_people", "People in the store", registry=registry)
        people.set_function(lambda: len(controller.snapshot.people))
        registry.register(self)
        for kind in DECISIONS:  # a series must exist at zero for its first increase to show
            self._decisions.labels(kind.value)
        for kind in (Kind.FORCED, Kind.HELD_OPEN):
            self._door.labels(kind.value)

    def hear(self, record: Record) -> None:
        """Duress is left out: the metrics need no login."""
        if record.kind in DECISIONS:
            self._decisions.labels(record.kind.value).inc()
            self._seconds.observe(record.seconds or 0)
        if record.kind is Kind.TRY_AGAIN:
            self._retries.labels(record.detail).inc()
        elif record.kind is Kind.FAULT:
            self._faults.labels(record.detail).inc()
        elif record.kind in (Kind.FORCED, Kind.HELD_OPEN):
            self._door.labels(record.kind.value).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        faults = self._controller.faults
        self._parts = self._parts | faults.keys()
        family = GaugeMetricFamily("edge_vein_fault", "1 while a part is at fault", labels=["part"])
        for part in sorted(self._parts):
            family.add_metric([part], part in faults)
        yield family


@contextmanager
def serving(controller: Controller, config: MetricsConfig) -> Iterator[None]:
    metrics = Metrics(controller)
    server, _ = start_http_server(config.port, str(config.listen), metrics.registry)
    controller.listeners.append(metrics.hear)
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
