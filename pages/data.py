"""What was read, what was skipped and why?"""

import streamlit as st
from streamlit.column_config import DatetimeColumn, NumberColumn

from rlboard import shell
from rlboard.kinds.project.inventory import TakeInventory
from rlboard.shell.editing import add_data, inspect_source

inventory = shell.ask(TakeInventory())

if inventory.datasets:
    shell.answer(inventory.headline)
    count = NumberColumn(format="localized")
    changed = DatetimeColumn(format="YYYY-MM-DD HH:mm:ss")
    columns = {"Records": count, "Skipped": count, "Changed (UTC)": changed}
    shell.table(inventory.to_frame(), "data", columns)
    for dataset in inventory.datasets:
        shell.notes(f"{dataset.name}: what was skipped or assumed", dataset.remarks)
else:
    shell.answer("Nothing has been read into this project yet.")

shell.notes(
    f"Passed over, as holding no data ({len(inventory.passed_over):,})", inventory.passed_over
)

inspect_source()

st.header("Add data")
add_data()
if not inventory.datasets:
    shell.offer_demo()
