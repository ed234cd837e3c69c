"""The dashboard, for `streamlit run app.py`."""

import streamlit as st

from rlboard.server import lifespan, main, middleware, routes

app = st.App(main, routes=routes, middleware=middleware, lifespan=lifespan)
