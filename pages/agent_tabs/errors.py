"""What do the failed calls say?"""

from pages.agent_tabs.controls import MOMENT, View, pick_tool
from rlboard import shell
from rlboard.questions.agents import GroupErrors


def show(view: View) -> None:
    errors = shell.ask(GroupErrors(view.agent, pick_tool(view, "Tool", "errors_of"), view.period))
    if not errors.failures:
        shell.caption("No such call has failed.")
        return
    failed = f"Failed calls: {errors.failures:,}."
    if errors.has_messages:
        shell.caption(
            f"{failed} Kinds of error: {errors.kinds:,}, the commonest first. "
            "Each # stands for a number or an id."
        )
    else:
        shell.caption(f"{failed} This source gives no error messages, so they are only counted.")
    times = dict.fromkeys(["First seen (UTC)", "Last seen (UTC)"], MOMENT)
    shell.table(errors.to_frame(), "errors", times)
