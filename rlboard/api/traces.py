"""OpenTelemetry's route for traces."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from db.errors import InputError, StoreError
from db.ingest.otlp import JSON, PROTOBUF, TooLarge, parsed, services_in, store_spans, unpacked
from rlboard.api.shapes import CurrentRuntime, ProjectName

router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post("/v1/traces", openapi_extra={"requestBody": {"content": {PROTOBUF: {}, JSON: {}}}})
def post_traces(
    runtime: CurrentRuntime,
    project: ProjectName,
    request: Request,
    body: Annotated[bytes, Depends(_body)],
) -> Response:
    """OTLP over HTTP. Tool spans become the calls of an agent named after their service."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in (PROTOBUF, JSON):
        return _refusal(JSON, 415, f"Content-Type must be {PROTOBUF} or {JSON}.")
    encoding = request.headers.get("content-encoding", "").strip().lower()
    try:
        traces = parsed(unpacked(body, encoding), media_type)
        if services := services_in(traces, runtime.settings.keep_tool_content):
            workspace = runtime.workspace
            store_spans(workspace.store, workspace.open_paths((), project), services)
    except InputError as error:
        return _refusal(media_type, 413 if isinstance(error, TooLarge) else 422, str(error))
    except StoreError as error:
        return _refusal(media_type, 503, str(error))
    return Response(b"{}" if media_type == JSON else b"", media_type=media_type)


def _refusal(media_type: str, status: int, message: str) -> Response:
    message = message.encode(errors="replace").decode()
    if media_type == JSON:
        return JSONResponse({"message": message, "detail": message}, status)
    # OTLP asks for a google.rpc.Status, whose message has the same field number as this one's.
    return Response(Status(message=message).SerializeToString(), status, media_type=PROTOBUF)
