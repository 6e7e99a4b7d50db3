"""OpenTelemetry, if the `OTEL_*` variables ask for it. Until then none of it is imported.

A context travels as a W3C `traceparent`: on the ticket, and in each ticket's part of a batch.
Code that runs for every ticket looks at `ON` before it calls anything here.
"""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

logger = logging.getLogger("usher.tracing")

ON = False
"""Whether this process traces. `start` sets it."""
_provider: Any = None
_tracer: Any = None
_propagator: Any = None


def is_wanted(env: Mapping[str, str] = os.environ) -> bool:
    """Whether the standard `OTEL_*` variables ask for traces to be sent over OTLP."""

    def get(name: str) -> str:
        return env.get(f"OTEL_{name}", "").strip().lower()

    if get("SDK_DISABLED") == "true":
        return False
    if exporters := get("TRACES_EXPORTER"):
        return "otlp" in exporters.replace(",", " ").split()
    return bool(get("EXPORTER_OTLP_ENDPOINT") or get("EXPORTER_OTLP_TRACES_ENDPOINT"))


def start(service: str) -> None:
    """Turn tracing on in this process, if the variables ask for it. It survives a fork.

    Without the `otel` extra, or with another protocol, it only warns: a platform may set the
    variables for every program on it, and Usher must still run there.
    """
    global ON, _provider, _tracer, _propagator
    if ON or not is_wanted():
        return
    get = os.environ.get
    protocol = get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol not in (None, "", "http/protobuf"):
        logger.warning("Tracing is off: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf")
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
    except ImportError:
        logger.warning("Tracing is off: install Usher with its extra, as usher[otel]")
        return
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = Resource.create({"service.name": service})
    # Not the global provider, which is the host application's to set.
    _provider = TracerProvider(resource=resource)
    _provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer, _propagator = _provider.get_tracer("usher"), TraceContextTextMapPropagator()
    ON = True


def flush() -> None:
    """Send the waiting spans now. A process that ends without running `atexit` must call it."""
    if ON:
        _provider.force_flush()


def current() -> str:
    """The `traceparent` of the span that is running, or an empty text."""
    carrier: dict[str, str] = {}
    if ON:
        _propagator.inject(carrier)
    return carrier.get("traceparent", "")


@contextmanager
def within(parent: str) -> Iterator[None]:
    """Make new spans children of this `traceparent`. With an empty one, they start a trace."""
    if not ON:
        yield
        return
    from opentelemetry import context

    token = context.attach(_propagator.extract({"traceparent": parent}, context.Context()))
    try:
        yield
    finally:
        context.detach(token)


class Span:
    """A span that is running, for callers that do not import OpenTelemetry."""

    def __init__(self, span: Any) -> None:
        self._span = span

    def rename(self, name: str) -> None:
        self._span.update_name(name)

    def note(self, **values: str | int | None) -> None:
        """Set `usher.*` attributes: only names and codes, as a message may hold users' data."""
        self.set({f"usher.{name}": value for name, value in values.items()})

    def set(self, attributes: Mapping[str, str | int | None]) -> None:
        self._span.set_attributes({name: value for name, value in attributes.items() if value})

    def fail(self) -> None:
        from opentelemetry.trace import StatusCode

        self._span.set_status(StatusCode.ERROR)


@contextmanager
def span(name: str, kind: str = "INTERNAL") -> Iterator[Span]:
    """Start a child of the span that is running. Call it only while `ON` is true."""
    from opentelemetry.trace import SpanKind

    with _tracer.start_as_current_span(
        name, kind=SpanKind[kind], record_exception=False, set_status_on_exception=False
    ) as started:
        try:
            yield Span(started)
        except Exception:
            Span(started).fail()
            raise
