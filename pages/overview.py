"""What needs my attention?"""

import streamlit as st

from rlboard import shell
from rlboard.questions.overview import Subject, Survey

MOST_FINDINGS, MOST_SUBJECTS = 8, 6
ICONS = {"critical": ":red[:material/error:]", "warning": ":orange[:material/warning:]"}


def entry(subject: Subject, text: str, icon: str = "") -> None:
    with st.container(gap=None):
        label = f"{icon} **{shell.plain(subject.name)}** :gray[:material/arrow_forward:]"
        shell.link(subject.page, label, **subject.selection)
        st.markdown(shell.plain(text))


overview = shell.ask(Survey())
if overview.is_empty:
    shell.answer("Is your model or agent really getting better? Bring its logs, and see.")
    shell.empty(None)

shell.answer(overview.headline)
with st.container():
    for subject, finding in overview.attention[:MOST_FINDINGS]:
        with st.container(border=True):
            entry(subject, finding.message, ICONS[finding.severity])
    rest = [f"{s.name}: {finding.message}" for s, finding in overview.attention[MOST_FINDINGS:]]
    shell.notes(f"{len(rest):,} more findings", rest)

areas = {"Training": overview.runs, "Arena": overview.arenas, "Agent": overview.agents}
for column, (title, subjects) in zip(
    st.columns(len(areas), gap="medium"), areas.items(), strict=True
):
    with column:
        st.header(title, anchor=False, divider="gray")
        for subject in subjects[:MOST_SUBJECTS]:
            entry(subject, subject.headline)
        if len(subjects) > MOST_SUBJECTS:
            shell.link(subjects[0].page, f"All {len(subjects):,}")
        if not subjects:
            shell.caption("Nothing of this kind in this project.")
