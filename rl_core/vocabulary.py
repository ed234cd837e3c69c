"""What words mean, for every reader and command: pass or fail, and which way is better."""

import re
from functools import lru_cache
from typing import Literal

from rl_core.spelling import column_key

Better = Literal["higher", "lower"]
Verdict = Literal["pass", "fail", "partial", "error"]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words of a name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_IN_OTHER_LANGUAGES = {
    "reward": "recompensa récompense recompense ricompensa belohnung награда "
    "奖励 奖励值 獎勵 報酬 보상",
    "episode": "episodio episódio épisode эпизод 回合 回合数 エピソード 에피소드",
    "loss": "损失 损失值 損失 손실",
    "accuracy": "准确率 正确率 精度 準確率 正解率 정확도",
    "return": "回报",
    "score": "得分 分数",
    "success": "成功率",
    "win": "胜率",
    "epoch": "轮 轮次 轮数 エポック",
    "iteration": "迭代 迭代次数",
    "step": "步",
    # Beside a count of episodes, it is how long each lasted.
    "timestep": "步数",
    "train": "训练 训练集 訓練",
    "val": "验证 验证集 驗證 検証",
    "test": "测试 测试集 測試",
    "eval": "评估",
    "mean": "平均",
    "total": "总",
    "best": "最佳",
    "current": "当前",
    "lr": "学习率",
    "epsilon": "探索率",
}
_TRANSLATED = {
    word: english for english, text in _IN_OTHER_LANGUAGES.items() for word in text.split()
}
#: The words that are written with nothing between them.
_SHORT = re.compile(
    "(?:reward|return|episode|timestep|update|global|total|train|eval|test|step|mean|loss"
    "|avg|rew|ret|len|num|std|max|min|ep|win|rate)(?:s(?!t))?|"
    + "|".join(sorted(_TRANSLATED, key=len, reverse=True))
)


@lru_cache(maxsize=20_000)
def words(name: str) -> tuple[str, ...]:
    """``rollout/EpRewards`` gives ``rollout, ep, reward``: lower case, and singular."""
    found = (part for word in _WORD.findall(name) for part in _parts(word.lower()))
    singular = (re.sub(r"(?<=\w\w[^su])s$", "", word) for word in found)
    return tuple(_TRANSLATED.get(word, word) for word in singular)


def _parts(word: str) -> list[str]:
    """``eprewmean`` is three words run together."""
    parts = _SHORT.findall(word)
    return parts if "".join(parts) == word else [word]


# What columns are called. Each list has the likeliest first, and is matched without separators.

MODELS = ("model", "model_name", "model_id", "model_name_or_path", "llm", "system", "system_name")
PROMPTS = (
    *("prompt", "question", "problem", "instruction", "query", "input_prompt", "user_input"),
    *("user_prompt", "user_query", "user_question", "user_message", "input", "prompts"),
)
COMPLETIONS = (
    *("completion", "output", "response", "output_response", "generation", "prediction"),
    *("model_output", "model_response", "model_answer", "predicted_answer", "generated_answer"),
    *("generated_text", "generated", "predicted", "pred", "actual_output", "actual", "reply"),
    *("completions", "responses"),
)
TARGETS = (
    *("target", "expected", "expected_output", "expected_answer", "reference", "reference_answer"),
    *("ground_truth", "gold", "gold_answer", "correct_answer", "ideal", "label"),
)
ERRORS = ("error_message", "error_msg", "error", "err", "exception", "exception_message")
#: What one item of a benchmark or an arena is called.
ITEM_NOUNS = (
    *("question", "prompt", "instruction", "query", "problem", "item", "instance", "example"),
    *("task", "case", "test_case", "test", "scenario", "sample", "doc", "topic", "input", "q"),
    "issue",
)
_IDS = ("id", "idx", "index", "no", "nr", "num", "number", "key", "uid", "uuid", "hash")
ITEM_IDS = tuple(f"{noun}_{ending}" for noun in ITEM_NOUNS for ending in _IDS)
#: Words for a group of items. Some of them can also mean one item.
OF_CATEGORIES = word_set(
    "subject category topic domain subset split language lang source task level type case test "
    "doc q"
)
#: Words for the score that sums up the others.
SUMMING_UP = word_set("overall final total")
#: Words in a file's name that say what it holds, and not whose that is.
OF_RESULTS = word_set(
    "eval evaluation result output prediction pred score sample report graded review judgment "
    "judgement battle comparison pairwise vote annotation"
)


# Pass and fail

_PASS_MARKS, _FAIL_MARKS = "✓✔✅", "✗✘❌"
_PASS = word_set(
    "true t yes y 1 1.0 1,0 wahr vrai verdadero ok success succeeded successful pass passed "
    "passing p correct c right resolved solved accepted sucesso successo éxito succès erfolg 成功"
)
_FAIL = word_set(
    "false f no n 0 0.0 0,0 falsch faux falso failure fail failed failing unsuccessful incorrect "
    "i wrong wrong_answer unresolved unsolved rejected falha fallo échec 失败 失敗"
)
_FAILED_AT = re.compile(r"(?!(no|not|never|partial|partially)_).+_fail(ed|ure)?")
_PARTIAL = re.compile(r"partial|partial(ly)?_(.+)")
_ERROR = re.compile(
    r"(.*_)?(error|errored|err|erro|erreur|fehler|timeout|timed_out|rate_limited|exception|crash(ed)?)(:.*)?"
)


@lru_cache(maxsize=20_000)
def verdict_of(cell: str) -> Verdict | None:
    """What a cell says of an attempt, in any letter case, or None if its word is not known.

    An `error` is an attempt that broke off, such as a timeout, and so was not graded.
    """
    key = column_key(cell)
    word = key.strip(f"{_PASS_MARKS}{_FAIL_MARKS}\N{VARIATION SELECTOR-16}_.!")
    if key and not word:
        return "pass" if key[0] in _PASS_MARKS else "fail" if key[0] in _FAIL_MARKS else None
    if cell.lstrip().startswith("-") and word[:1].isdigit():
        return None
    if word in _PASS or word == "no_error":
        return "pass"
    if word in _FAIL or (word.startswith("not_") and word.removeprefix("not_") in _PASS):
        return "fail"
    if _FAILED_AT.fullmatch(word):
        return "fail"
    partly = _PARTIAL.fullmatch(word)
    if partly and (partly[2] is None or partly[2] in _PASS):
        return "partial"
    return "error" if _ERROR.fullmatch(word) else None


_NO_RESULT = word_set("skip skipped pending unscored ungraded unknown invalid abstain unsure nan")


def is_no_result(cell: str) -> bool:
    """Whether a cell says that there is no result, for lack of one or because of an error."""
    return column_key(cell) in _NO_RESULT or verdict_of(cell) == "error"


# Which way is better

REWARDS = word_set("reward rew return ret")
QUALITIES = word_set("acc accuracy success pass win solved correct em f")
_GOALS = QUALITIES | word_set(
    "precision recall auc auroc bleu rouge fitness elo iou miou dice psnr ssim ndcg mrr profit"
)
#: What a model is trained to lower.
LOSSES = word_set("loss losse perplexity ppl nll bpb bpc mse mae rmse mape smape msle wer cer fid")
_FAULTS = LOSSES | word_set(
    "error err cost regret lpip brier ece fpr fnr latency toxicity toxic hallucination "
    "hallucinated hallucinate violation collision crash crashe timeout mistake"
)
#: These give way to a goal in the same name, as in `acc_fp16` and `pass_fail`.
_LESSER_FAULTS = word_set(
    "fp fn kl divergence fail failed failure runtime elapsed ms ter placement"
)
_FAULT_PHRASES = (
    (word_set("false"), word_set("positive negative alarm")),
    (word_set("bit"), word_set("byte character char dim")),
    (word_set("neg negative"), word_set("likelihood")),
    (word_set("cross"), word_set("entropy")),
    (word_set("grad gradient weight param"), word_set("norm")),
    (word_set("distance dist"), word_set("edit levenshtein hamming frechet goal target")),
)
#: An answer should spend little of these. An episode may do well to last long or go far.
_SPENT = word_set("token second duration distance time")
_NEGATIONS = word_set("no not non free without neg reduction avoidance avoided")


@lru_cache(maxsize=20_000)
def direction(name: str, of_an_answer: bool = False) -> Better | None:
    """Which way a metric of this name is better, or None if the name does not say.

    `of_an_answer` is for a score on one item of a benchmark, where time and tokens are costs.
    """
    parts = words(name)
    present = set(parts)
    if "loss" in present and "win" not in present and present.isdisjoint(_NEGATIONS):
        return "lower"
    if present & REWARDS or {"win", "loss"} <= present:
        return "higher"
    if "penalty" in present:  # It is logged with either sign.
        return None
    if any(present & first and present & second for first, second in _FAULT_PHRASES):
        return "lower"
    # The last word says what is measured, as in `error_detection_accuracy` and `accuracy_error`.
    telling = [word for word in parts if word in _GOALS or word in _FAULTS]
    if telling and telling[-1] in _GOALS:
        return "higher"
    is_spent = of_an_answer and present & _SPENT and not present & {"per", "score"}
    if telling or is_spent or (present & _LESSER_FAULTS and "score" not in present):
        return "higher" if present & _NEGATIONS else "lower"
    return "higher" if "score" in present or present == {"r"} else None


def lower_is_better(name: str, of_an_answer: bool = False) -> bool:
    return direction(name, of_an_answer) == "lower"


_AMOUNTS = word_set(
    "cost usd price latency second ms duration runtime elapsed time loss nll mse mae rmse kl"
)


def is_amount(name: str) -> bool:
    """Whether a metric of this name has no top, so that 0.3 of it is not 30%."""
    parts = set(words(name))
    is_share = parts & (_GOALS | {"rate", "score", "share"})
    return bool(parts & _AMOUNTS) and not is_share
