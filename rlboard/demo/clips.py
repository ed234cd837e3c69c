"""Small simulated pictures of a policy, for the demo."""

import math

from PIL import Image, ImageDraw

from rlboard.sdk.logger import Logger

_WIDTH, _HEIGHT, _FRAMES = 240, 140, 16
_PAPER, _INK, _POLE = range(3)
_COLOURS = [246, 247, 249, 40, 46, 58, 214, 120, 40]


def write_clips(logger: Logger, step: int, skill: float) -> None:
    """A cart and its pole. At a `skill` of 1 the pole stays up, and at 0 it falls at once."""
    falls_at = _FRAMES * 1.1 * skill
    frames = []
    for frame in range(_FRAMES):
        sway = math.sin(2 * math.pi * frame / _FRAMES)
        angle = min(1.5, (0.3 - 0.25 * skill) * sway + 0.06 * max(0, frame - falls_at) ** 2)
        x, y = _WIDTH / 2 + 20 * sway, _HEIGHT - 36
        picture, draw = _canvas()
        draw.line([(0, y + 18), (_WIDTH, y + 18)], _INK)
        draw.rectangle([(x - 20, y), (x + 20, y + 16)], _INK)
        draw.line([(x, y), (x + 80 * math.sin(angle), y - 80 * math.cos(angle))], _POLE, 6)
        frames.append(picture)
    logger.video(step, "policy", frames, fps=10)


def write_answer(logger: Logger, step: int, is_broken: bool) -> None:
    """Log a short video of an answer. A language model writes out a sum, or repeats itself."""
    a, b = 20 + step % 47, 13 + step % 31
    said = ["so so so so so so so so"] * 4 if is_broken else ["Adding the two:", f"{a + b}"]
    frames = []
    for lines in range(len(said) + 1):
        picture, draw = _canvas()
        draw.text((12, 10), f"What is {a} + {b}?", _INK, font_size=16)
        draw.text((12, 40), "\n".join(said[:lines]), _POLE, font_size=16)
        frames.append(picture)
    logger.video(step, "answer", [frames[-1], *frames, frames[-1]], fps=1.5)


def _canvas() -> tuple[Image.Image, ImageDraw.ImageDraw]:
    picture = Image.new("P", (_WIDTH, _HEIGHT), _PAPER)
    picture.putpalette(_COLOURS)
    return picture, ImageDraw.Draw(picture)
