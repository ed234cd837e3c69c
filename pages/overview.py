"""What needs my attention?"""

import streamlit as st

from rlboard import shell
from rlboard.questions.overview import Subject, Survey

MOST_SUBJECTS = 6
ICONS = {"critical": ":red[:material/error:]", "warning": ":orange[:material/warning:]"}


def entry(subject: Subject, text: str) -> None:
    """`text` is Markdown."""
    with st.container(gap=None):
        label = f"**{shell.plain(subject.name)}** :gray[:material/arrow_forward:]"
        shell.link(subject.page, label, **subject.selection)
        st.markdown(text)


overview = shell.ask(Survey())
if overview.is_empty:
    shell.answer("Is your model or agent really getting better? Bring its logs, and see.")
    shell.empty(None)

shell.answer(overview.headline)
with st.container():
    for subject, findings in overview.troubled[:MOST_SUBJECTS]:
        with st.container(border=True):
            lines = (f"{ICONS[found.severity]} {shell.plain(found.message)}" for found in findings)
            entry(subject, "  \n".join(lines))
    rest = [
        f"{s.name}: {f.message}" for s, found in overview.troubled[MOST_SUBJECTS:] for f in found
    ]
    shell.notes(f"{len(rest):,} more findings", rest)

areas = {"Training": overview.runs, "Arena": overview.arenas, "Agent": overview.agents}
for column, (title, subjects) in zip(
    st.columns(len(areas), gap="medium"), areas.items(), strict=True
):
    with column:
        st.header(title, anchor=False, divider="gray")
        for subject in subjects[:MOST_SUBJECTS]:
            entry(subject, shell.plain(subject.headline))
        if len(subjects) > MOST_SUBJECTS:
            shell.link(subjects[0].page, f"All {len(subjects):,}")
        if not subjects:
            shell.caption("Nothing of this kind in this project.")
