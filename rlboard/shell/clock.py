"""Times as the reader's own clock shows them."""

from datetime import UTC, datetime, timedelta, timezone

import streamlit as st


def moment(seconds: float) -> str:
    """Not "5 minutes ago", which goes stale on a page that is drawn only when its data changes."""
    behind = st.context.timezone_offset
    zone = UTC if behind is None else timezone(timedelta(minutes=-behind))
    then = datetime.fromtimestamp(seconds, zone)
    year = "" if then.year == datetime.now(zone).year else f" {then.year}"
    return f"{then.day} {then:%b}{year}, {then:%H:%M}{' UTC' * (behind is None)}"
