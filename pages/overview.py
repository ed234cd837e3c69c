"""What is live, what has gone quiet, and what needs my attention?"""

import streamlit as st

from pages.overview_parts import activity, findings
from rlboard import shell
from rlboard.questions.overview import MorningOverview

MOST_SUBJECTS = 5
NOT_YET = "It is too early to say whether anything needs attention."
AREAS = {"training": "Training", "arena": "Arena", "agent": "Agent"}

overview = shell.ask(MorningOverview())
if not overview.subjects and not shell.is_loading():
    shell.answer("Is your model or agent really getting better? Bring its logs, and see.")
    shell.empty(None)

with st.container(horizontal=True, vertical_alignment="center"):
    shell.answer((overview.alarm or NOT_YET) if shell.is_loading() else overview.headline)
    shell.report_button()
if not overview.subjects:
    shell.end()
with st.container():
    activity.show(overview.subjects)
with st.container():
    findings.show(overview)

for column, (page, title) in zip(st.columns(len(AREAS), gap="medium"), AREAS.items(), strict=True):
    subjects = [watched.subject for watched in overview.subjects if watched.subject.page == page]
    with column:
        st.header(title, anchor=False, divider="gray")
        for subject in subjects[:MOST_SUBJECTS]:
            with st.container(gap=None):
                shell.link(page, f"**{shell.plain(subject.name)}**", **subject.query)
                said = subject.headline
                short = said.replace(subject.name, "It", 1) if page == "training" else said
                st.markdown(shell.plain(short))
        if len(subjects) > MOST_SUBJECTS:
            everything = {"tab": "All runs"} if page == "training" else {}
            shell.link(page, f"All {len(subjects):,}", **everything)
        if not subjects and not shell.is_loading():
            shell.caption("Nothing of this kind in this project.")
