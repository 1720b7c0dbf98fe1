"""What Prometheus reads. No label has anything that a client wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "docctx_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "docctx_request_seconds", "Time to answer.", ["path"], buckets=SECONDS, registry=registry
        )
        self.in_progress = Gauge(
            "docctx_requests_in_progress", "Requests that are waiting or being translated.", registry=registry
        )
        self.batches = Histogram(
            "docctx_batch_sentences",
            "Sentences in each batch that was decoded.",
            ["model"],
            buckets=[2**power for power in range(8)],
            registry=registry,
        )
