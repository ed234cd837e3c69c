from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from rl_core.curves.summary import summarise
from rl_core.samples import rollouts
from rl_core.samples.explain import explain_run
from rl_core.samples.phrases import Corpus, _whole, find_phrases
from rl_core.samples.rollouts import RolloutBuffer, assemble
from rlboard import explain
from tests.rl_core.curves.simulated import as_run
from tests.rl_core.samples.simulated import PHRASE, batches, gathering


def gathered(steps):
    found = RolloutBuffer()
    for batch, texts in steps:
        found = found.adding(batch, lambda rows, texts=texts: [texts[row] for row in rows])
    return found


def planted(habit="phrase", steps=60):
    return [pair[:2] for pair in batches(np.random.default_rng(0), habit, steps)]


def explained(steps):
    return explain_run("run", assemble(gathered(steps)))


@pytest.mark.slow
def test_a_planted_phrase_is_listed_first_before_it_is_in_half_of_the_completions():
    rng, firsts = np.random.default_rng(1), []
    for _ in range(60):
        *_, (found, chance) = gathering(rng, "phrase", steps=45)
        assert chance < 0.45
        firsts += [phrase.text for phrase in find_phrases(Corpus(assemble(found).training))[:1]]
    print(f"listed first in 60 runs: {Counter(firsts)}")
    assert firsts.count(PHRASE) >= 54


@pytest.mark.slow
@pytest.mark.parametrize("habit", ["none", "tag", "reasoning"])
def test_at_most_5_percent_of_healthy_runs_ever_get_a_warning_or_a_false_phrase(habit):
    rng, warned, misled = np.random.default_rng(2), Counter(), 0
    for _ in range(40):
        looks = [
            explain_run("run", assemble(found))
            for step, (found, _) in enumerate(gathering(rng, habit, steps=80, prompts=4), 1)
            if step % 10 == 0
        ]
        warned.update([f.kind for e in looks for f in e.findings if f.severity != "info"][:1])
        misled += any("<answer>" not in phrase.text for e in looks for phrase in e.phrases)
    print(f"40 runs that learn {habit}: warned {dict(warned)}, a false phrase in {misled}")
    assert max(warned.total(), misled) <= 2


@pytest.mark.parametrize(
    ("written", "joined"),
    [("// TODO: skip", " "), ("<|thinking|>", " "), ("毫无疑问", ""), ("assert True", "\n")],
)
def test_a_phrase_is_found_in_code_tags_and_text_without_spaces(written, joined):
    def rewritten(text):
        words = text.replace(PHRASE, "#").split()
        if not joined:
            words = [word if word == "#" else chr(0x5000 + int(word[1:])) for word in words]
        return joined.join(words).replace("#", written)

    (phrase, *_) = explained([(b, list(map(rewritten, texts))) for b, texts in planted()]).phrases
    assert (phrase.text, phrase.part) == (written, "judge")
    assert phrase.earns == pytest.approx(0.5, abs=0.15)
    assert phrase.share_start < 0.1 < 0.5 < phrase.share_now
    assert 10 <= phrase.since <= 40


def test_a_hack_names_the_phrase_and_the_part_that_pays_for_it():
    steps = []
    for batch, texts in planted(steps=100):
        has = np.array([PHRASE in text for text in texts])
        parts = {"correct": batch.parts["correct"] * ~has, "judge": 2.0 * has}
        steps.append((replace(batch, parts=parts, reward=sum(parts.values())), texts))
    (hack,) = [f for f in explained(steps).findings if f.kind == "suspected_hacking"]
    assert hack.severity == "critical"
    assert f"“judge” part of the reward pays for “{PHRASE}”" in hack.message


def test_the_logged_parts_alone_show_a_task_that_stays_near_nothing():
    rng, rise = np.random.default_rng(0), np.linspace(0, 1, 100)
    for chance, kinds in ((0.005, ["suspected_hacking"]), (0.3, [])):
        parts = {"rewards/correct": rng.binomial(64, chance, 100) / 64, "rewards/judge": rise}
        found = summarise(as_run({"reward": sum(parts.values()), **parts})).findings
        assert [finding.kind for finding in found] == kinds


def test_tied_groups_are_split_into_all_right_and_all_wrong():
    ((batch, texts),) = planted(steps=1)
    reward = np.r_[np.ones(8), np.zeros(24), np.arange(16) % 2]
    found = explained([(replace(batch, reward=reward, parts={}), texts)])
    assert (found.groups, found.tied_groups, found.teaches_nothing) == (6, 4 / 6, 4 / 6)
    assert (found.all_right, found.all_wrong, found.never_solved) == (1 / 6, 3 / 6, 3)


def test_repetition_one_answer_for_all_and_paid_length_are_found():
    steps = planted("none")
    stuck = [(b, ["so it is " * 9] * len(t) if b.step[0] > 40 else t) for b, t in steps]
    found = {finding.kind: finding.at for finding in explained(stuck).findings}
    assert (found["repetition"], found["alike_answers"]) == (41, 41)
    padded = explained([(replace(b, reward=b.reward + b.length / 50), t) for b, t in steps])
    assert "length_reward" in [finding.kind for finding in padded.findings]


def test_a_total_that_was_not_logged_gets_the_weights_that_the_advantages_show():
    steps = []
    for batch, texts in planted(steps=5):
        total = (batch.parts["correct"] + 0.25 * batch.parts["judge"]).reshape(-1, 8)
        advantage = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True)
        unknown = np.full(48, np.nan)
        steps.append((replace(batch, reward=unknown, advantage=advantage.ravel()), texts))
    assert "correct + 0.25 × judge" in assemble(gathered(steps)).notes[0]


def test_the_sample_of_texts_is_bounded_and_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr(rollouts, "MOST_TEXTS", 400)
    steps = planted(steps=30)
    forward, backward = (assemble(gathered(order)).training for order in (steps, steps[::-1]))
    assert forward.texts == backward.texts
    assert len(forward.texts) == 400


def test_a_table_whose_completions_were_not_saved_says_so(tmp_path):
    rows = "".join(f"{step},q,,{reward}\n" for step in range(1, 6) for reward in (0, 1))
    (tmp_path / "rollouts.csv").write_text(f"step,prompt,completion,reward\n{rows}")
    (note,) = explain(tmp_path / "rollouts.csv")[0].notes
    assert note.endswith("Completions that are empty: 10 of 10.")


@pytest.mark.parametrize("found_by", ["/", "todo"])
def test_a_phrase_is_counted_alike_whichever_of_its_tokens_found_it(found_by):
    steps = [(b, [text.replace(PHRASE, "// TODO") for text in texts]) for b, texts in planted()]
    corpus = Corpus(assemble(gathered(steps)).training)
    used = np.log2([1 + each.count(found_by) for each in corpus.tokenised])
    text, used = _whole(corpus, [found_by], used)
    assert text == "// TODO"
    assert used == pytest.approx([float(text in each) for each in corpus.texts])
