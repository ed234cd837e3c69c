"""Posting points, battles and traces. A batch is stored whole or not at all, and once."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.responses import JSONResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Status
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictInt

from db.errors import InputError, StoreError
from db.ingest.otlp import JSON, PROTOBUF, TooLarge, parsed, services_in, store_spans, unpacked
from db.ingest.posted import Batch, post
from db.readers.battles.layout import Columns
from db.readers.battles.tables import BATTLE_TABLE, battles_in
from db.readers.runs.any_log import ANY_LOG
from rlboard.server.paths import V1
from rlboard.server.reads import CurrentRuntime, Name, ProjectName
from rlboard.server.runtime import Runtime

# Posting points and battles. A batch is stored whole or not at all, and once.

MOST_RECORDS = 50_000
MOST_COLUMNS = 5_000

router = APIRouter(prefix=V1)

IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=200)]


class Point(BaseModel):
    """A step, and any metrics as further keys. Nested keys are joined with a slash."""

    model_config = ConfigDict(extra="allow")

    step: StrictInt | FiniteFloat | None = None


class Points(BaseModel, extra="forbid"):
    run: Name
    points: list[Point] = Field(max_length=MOST_RECORDS)
    config: dict[str, Any] | None = None


class Battle(BaseModel):
    """`winner` is model_a, model_b, tie or a model's name. Further keys are kept as columns."""

    model_config = ConfigDict(extra="allow")

    model_a: Name
    model_b: Name
    winner: Name


class Battles(BaseModel, extra="forbid"):
    arena: Name
    battles: list[Battle] = Field(max_length=MOST_RECORDS)


@dataclass(frozen=True)
class Receipt:
    stored: int
    #: A batch with this Idempotency-Key was stored before, so nothing was now.
    duplicate: bool


@router.post("/points")
def post_points(
    runtime: CurrentRuntime,
    project: ProjectName,
    sent: Points,
    idempotency_key: IdempotencyKey = None,
) -> Receipt:
    """Add points to a run, which is created if it is new, as is the project."""
    records = [point.model_dump() for point in sent.points]
    return _store(runtime, project, Batch(ANY_LOG, sent.run, records, sent.config), idempotency_key)


@router.post("/battles")
def post_battles(
    runtime: CurrentRuntime,
    project: ProjectName,
    sent: Battles,
    idempotency_key: IdempotencyKey = None,
) -> Receipt:
    """Add battles to an arena. One that cannot be counted refuses the whole batch."""
    batch = Batch(BATTLE_TABLE, sent.arena, [battle.model_dump() for battle in sent.battles])
    if sent.battles and (unusable := battles_in(batch.table(), Columns()).skipped):
        raise InputError(f"Battle {unusable[0].line}: {unusable[0].reason}. Nothing was stored.")
    return _store(runtime, project, batch, idempotency_key)


def _store(runtime: Runtime, project: str, batch: Batch, key: str | None) -> Receipt:
    if len({name for record in batch.records for name in record}) > MOST_COLUMNS:
        raise InputError(f"A batch may use at most {MOST_COLUMNS:,} different keys.")
    workspace = runtime.workspace
    is_new = post(workspace.store, workspace.open_paths((), project), [batch], key)
    return Receipt(len(batch.records) * is_new, not is_new)


traces_router = APIRouter()


async def _body(request: Request) -> bytes:
    return await request.body()


@traces_router.post(
    "/v1/traces", openapi_extra={"requestBody": {"content": {PROTOBUF: {}, JSON: {}}}}
)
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
