"""The dashboard, for `streamlit run app.py`."""

import streamlit as st

from rlboard.cli.serve import lifespan
from rlboard.server.app import main, middleware, routes

app = st.App(main, routes=routes, middleware=middleware, lifespan=lifespan)
