"""A simulated agent that learns which of four tools answers which question.

rlboard                             # in one terminal; open the Agent page
python examples/learning_agent.py   # in another
"""

import argparse
import random
import time
from collections.abc import Callable
from contextlib import suppress

from rlboard.sdk.service.rl import RLService

QUESTIONS = {
    "weather": ["weather in Oslo today", "tomorrow's weather in Lima"],
    "calculator": ["calculate 17 times 23", "please calculate a 15% tip"],
    "translator": ["translate thanks into Czech", "translate this menu"],
    "calendar": ["book a meeting on Friday", "move my meeting to noon"],
}
REPORT_EVERY = 50


def simulated_tool(name: str, rng: random.Random) -> Callable[[str], str]:
    def answer(question: str) -> str:
        time.sleep(rng.uniform(0.001, 0.003))
        if rng.random() > (0.95 if question in QUESTIONS[name] else 0.1):
            raise LookupError(f"{name} has no answer")
        return f"{name} answered"

    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description="A simulated agent that learns its tools.")
    parser.add_argument("--db", help="a database URL or SQLite file (default: rlboard's store)")
    parser.add_argument("--sessions", type=int, default=400)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between sessions")
    options = parser.parse_args()

    rng = random.Random(0)
    tools = {name: simulated_tool(name, rng) for name in QUESTIONS}
    # It starts by guessing, so that there is a climb to watch.
    rl = RLService.from_url(options.db, exploration_rate=1.0, exploration_decay=0.985, seed=0)
    solved = 0
    for number in range(1, options.sessions + 1):
        question = rng.choice(rng.choice(list(QUESTIONS.values())))
        with suppress(LookupError), rl.session(question) as session:
            tool = session.recommend(tools)
            session.call(tool, tools[tool], question)
            session.rate(rng.choice((4, 5)))
            solved += 1
        if number % REPORT_EVERY == 0:
            print(f"After {number} sessions: {solved / REPORT_EVERY:.0%} of the latest solved")
            solved = 0
        time.sleep(options.pause)
    rl.close()


if __name__ == "__main__":
    main()
