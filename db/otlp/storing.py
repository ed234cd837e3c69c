"""Add each service's spans to the agent of that name."""

import hashlib
import json
from collections.abc import Mapping

from sqlalchemy import Engine

from db.connect import reading
from db.otlp.spans import Service
from db.posted import Batch, post
from db.readers.calls import CALL_TABLE
from db.store.files import find_file
from db.store.projects import Project


def store_spans(store: Engine, project: Project, services: Mapping[str, Service]) -> None:
    """A collector may forward every service's spans. Those that are no agent's are passed over."""
    offered = [Batch(CALL_TABLE, name, service.rows) for name, service in services.items()]
    with reading(store) as connection:
        sent = [
            batch
            for batch in offered
            if services[batch.name].is_agent or find_file(connection, project.id, str(batch.path))
        ]
    if sent:
        # An exact retry takes no room. Any other repeat is left out when the rows are read.
        content = json.dumps([(batch.name, batch.records) for batch in sent])
        post(store, project, sent, f"otlp:{hashlib.sha256(content.encode()).hexdigest()}")
