"""Posting points, battles and traces. A batch is stored whole or not at all, and once."""

import threading
from dataclasses import dataclass
from typing import Annotated, Any

from cachetools import TTLCache
from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import JSONResponse
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from db.errors import InputError, StoreError
from db.ingest.otlp import store_spans, unpacked
from db.ingest.posted import Batch, post
from db.readers.otlp import JSON, PROTOBUF, TooLarge, receive
from rlboard.engine.workers import after_pages
from rlboard.kinds.base import Post, every_kind
from rlboard.sdk.transport import PAUSE
from rlboard.server.paths import TRACES, V1
from rlboard.server.reads import CurrentRuntime, ProjectName, RawBody
from rlboard.server.runtime import Runtime

MOST_COLUMNS = 5_000
_POSTS_A_SECOND = 25

router = APIRouter(prefix=V1)

IdempotencyKey = Annotated[str | None, Header(min_length=1, max_length=200)]


@dataclass(frozen=True)
class Receipt:
    stored: int
    #: A batch with this Idempotency-Key was stored before, so nothing was now.
    duplicate: bool


class Pace:
    """A request costs far more than a record, so many jobs are asked to send less often."""

    def __init__(self) -> None:
        self._senders: TTLCache[object, None] = TTLCache(10_000, 30)
        self._lock = threading.Lock()

    def pause(self, sender: object) -> float:
        with self._lock:
            self._senders[sender] = None
            return len(self._senders) / _POSTS_A_SECOND


_pace = Pace()


def _add_route(post: Post) -> None:
    def receive(
        runtime: CurrentRuntime,
        project: ProjectName,
        sent: Any,
        idempotency_key: IdempotencyKey = None,
    ) -> Response:
        after_pages()
        batch = post.batch(sent)
        headers = {PAUSE: f"{_pace.pause((project, batch.path)):.1f}"}
        receipt = _store(runtime, project, batch, idempotency_key)
        return JSONResponse(vars(receipt), headers=headers)

    receive.__annotations__["sent"] = post.body
    router.add_api_route(
        f"/{post.route}",
        receive,
        methods=["POST"],
        name=f"post_{post.route}",
        description=post.batch.__doc__,
        response_model=Receipt,
    )


for _post in (each for kind in every_kind() for each in kind.posts):
    _add_route(_post)


def _store(runtime: Runtime, project: str, batch: Batch, key: str | None) -> Receipt:
    if len({name for record in batch.records for name in record}) > MOST_COLUMNS:
        raise InputError(f"A batch may use at most {MOST_COLUMNS:,} different keys.")
    workspace = runtime.workspace
    is_new = post(workspace.store, workspace.open_paths((), project), [batch], key)
    return Receipt(stored=len(batch.records) if is_new else 0, duplicate=not is_new)


traces_router = APIRouter()


@traces_router.post(TRACES, openapi_extra={"requestBody": {"content": {PROTOBUF: {}, JSON: {}}}})
def post_traces(
    runtime: CurrentRuntime,
    project: ProjectName,
    request: Request,
    body: RawBody,
) -> Response:
    """OTLP over HTTP. Tool spans become the calls of an agent named after their service."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in (PROTOBUF, JSON):
        return _refusal(JSON, 415, f"Content-Type must be {PROTOBUF} or {JSON}.")
    encoding = request.headers.get("content-encoding", "").strip().lower()
    try:
        received = receive(unpacked(body, encoding), media_type, runtime.settings.keep_tool_content)
        if received.rows:
            workspace = runtime.workspace
            record = workspace.open_paths((), project)
            store_spans(workspace.store, record, received, runtime.early_spans)
    except InputError as error:
        return _refusal(media_type, 413 if isinstance(error, TooLarge) else 400, str(error))
    except StoreError as error:
        return _refusal(media_type, 503, str(error))
    return Response(received.answer(media_type), media_type=media_type)


def _refusal(media_type: str, status: int, message: str) -> Response:
    message = message.encode(errors="replace").decode()
    if media_type == JSON:
        return JSONResponse({"message": message, "detail": message}, status)
    # OTLP asks for a google.rpc.Status, whose message has the same field number as this one's.
    return Response(Status(message=message).SerializeToString(), status, media_type=PROTOBUF)
