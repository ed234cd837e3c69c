"""The least that Streamlit can draw."""

import streamlit as st

st.title("Empty")
