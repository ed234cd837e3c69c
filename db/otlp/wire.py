"""The body of an OTLP request over HTTP."""

import gzip
import io
import json
import zlib
from base64 import b64encode
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from db.errors import InputError

PROTOBUF, JSON = "application/x-protobuf", "application/json"
LARGEST_UNPACKED = 16 << 20

_IDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")


class TooLarge(InputError):
    """More than one request may hold."""


def unpacked(body: bytes, encoding: str) -> bytes:
    try:
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(LARGEST_UNPACKED + 1)
        elif encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, LARGEST_UNPACKED + 1)
            if not stream.eof and len(body) <= LARGEST_UNPACKED:
                raise EOFError
        elif encoding not in ("", "identity"):
            raise InputError("Content-Encoding must be gzip or deflate, if there is one.")
    except (OSError, EOFError, zlib.error):
        raise InputError(f"The body is not whole {encoding} data.") from None
    if len(body) > LARGEST_UNPACKED:
        raise TooLarge(f"A request may unpack to at most {LARGEST_UNPACKED >> 20} MiB.")
    return body


def parsed(body: bytes, media_type: str) -> TracesData:
    """`TracesData` has the same fields as the export request."""
    traces = TracesData()
    try:
        if media_type == PROTOBUF:
            traces.ParseFromString(body)
        else:
            document = json.loads(body, object_hook=_with_base64_ids)
            if not isinstance(document, dict):
                raise ValueError("it is not an object")
            ParseDict(document, traces, ignore_unknown_fields=True)
    except (DecodeError, ParseError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The body is not an OTLP trace request: {str(error)[:300]}") from None
    return traces


def _with_base64_ids(fields: dict[str, Any]) -> dict[str, Any]:
    """OTLP writes ids in hex, where protobuf's own JSON has base64."""
    for name in _IDS:
        if isinstance(fields.get(name), str):
            try:
                fields[name] = b64encode(bytes.fromhex(fields[name])).decode()
            except ValueError:
                raise ValueError(f"a {name} is not in hex") from None
    return fields
