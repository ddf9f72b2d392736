"""A decision as one HTML page that replays, with nothing to fetch.

Every figure and caption is worked out here, frame by frame, by the code that Present uses. The
page's script only shows the frame for the moment, so the two cannot tell different stories.
"""

import base64
import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from retrylab.formats.storage import save_atomically
from retrylab.formats.units import rough_duration
from retrylab.presentation.big_numbers import BigNumber, fleet_figures, side_figures
from retrylab.presentation.caption_pacer import CaptionPacer
from retrylab.presentation.crowd import BarPart, CrowdView, top_rps
from retrylab.presentation.decision import Decision, replay_speed
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.playhead import READING_MS
from retrylab.record.model.run import Run
from retrylab.reports import comparison_wording as wording
from retrylab.reports import timeline
from retrylab.reports.comparison_charts import Chart, Curve
from retrylab.reports.comparison_svg import Drawing
from retrylab.reports.page import render

FRAMES = 240
MAX_TIMELINE_ROWS = 20
_LONGEST_REPLAY_MS = 40_000
_LOAD_WIDTH = 520

_Moment = tuple[list[BigNumber], str]  # one side's figures and caption


class _BarShape(NamedTuple):
    part: BarPart
    x: float
    y: float
    width: float
    height: float


class _LoadPicture(NamedTuple):
    drawing: Drawing
    bars: list[_BarShape]


def save_replay_page(decision: Decision, path: Path) -> None:
    save_atomically(path, replay_page(decision).encode(errors="replace"))


def replay_page(decision: Decision) -> str:
    script = render("replay.js")
    phone_ms, fleet_ms = decision.phone_end_ms, decision.fleet_end_ms
    pacers = [CaptionPacer(phone) for phone in decision.phones]
    reading_ms = READING_MS * phone_ms / _duration_ms(phone_ms)

    def phone_at(side: int, now_ms: float) -> _Moment:
        caption = pacers[side].caption(now_ms, 0 if now_ms == phone_ms else reading_ms)
        return side_figures("calls", decision.phones[side], now_ms), caption

    def fleet_at(side: int, now_ms: float) -> _Moment:
        crowd = decision.crowds[side]
        return fleet_figures(crowd, now_ms), crowd.load_caption(now_ms)

    longer = max((phone.run for phone in decision.phones), key=lambda run: len(run.network))
    loads = [_load_picture(crowd, decision) for crowd in decision.crowds]
    axis = loads[0].drawing
    return render(
        "replay.html.j2",
        decision=decision,
        wording=wording,
        phone=_replay(phone_at, longer, phone_ms, (timeline.LEFT, timeline.RIGHT)),
        fleet=_replay(fleet_at, decision.network, fleet_ms, (axis.x(0), axis.x(fleet_ms))),
        timelines=[
            timeline.timeline_svg(phone.run, end_ms=phone_ms, most_rows=MAX_TIMELINE_ROWS)
            for phone in decision.phones
        ],
        loads=loads,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _duration_ms(end_ms: float) -> float:
    return min(end_ms / replay_speed(end_ms), _LONGEST_REPLAY_MS)


def _replay(
    moment_of: Callable[[int, float], _Moment], network: Run, end_ms: float, xs: tuple[float, float]
) -> dict[str, Any]:
    """`xs` are where the start and the end of the replay lie in its pictures."""
    times_ms = [*(end_ms * frame / FRAMES for frame in range(FRAMES)), end_ms]
    frames = [
        {
            "clock": rough_duration(now_ms) if now_ms else "0 s",
            "headline": headline_at(network, now_ms),
            "sides": [moment_of(side, now_ms) for side in (0, 1)],
        }
        for now_ms in times_ms
    ]
    return {"durationMs": _duration_ms(end_ms), "xs": xs, "frames": frames}


def _load_picture(crowd: CrowdView, decision: Decision) -> _LoadPicture:
    end_ms, bar_ms = decision.fleet_end_ms, crowd.bar_ms
    highest = top_rps(decision.crowds, end_ms) / 1.15
    axes = Curve([0, math.ceil(end_ms / bar_ms) * bar_ms], [0, highest])
    chart = Chart([axes], False, crowd.outages, decision.fleet.capacity_rps)
    drawing, shapes = Drawing(chart, _LOAD_WIDTH), []
    for number, bar in enumerate(crowd.bars(end_ms)):
        x, width, below = drawing.x(number * bar_ms), drawing.x(bar_ms) - drawing.x(0), 0.0
        parts: dict[BarPart, float] = {"within": bar.within, "over": bar.over, "down": bar.down}
        for part, rate in parts.items():
            if rate:
                y = drawing.y(below + rate)
                shapes.append(_BarShape(part, x, y, 0.88 * width, drawing.y(below) - y))
                below += rate
    return _LoadPicture(drawing, shapes)
