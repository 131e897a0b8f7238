"""The report's HTML. It embeds its images and previews, and loads nothing."""

from __future__ import annotations

import base64
import hashlib
import html
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from otd._text import escape_unprintable, format_count
from otd.events.geometry import LineSegment, Outline
from otd.video.frames import format_timestamp

ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
MAX_TICKS = 8
STYLE = """
:root { color-scheme: light dark; --accent: #d9531e; --faint: #8882; --muted: #777 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 0 auto; padding: 1rem;
  overflow-wrap: anywhere }
h1, h2 { margin: 1.5rem 0 0 } h1 + p, h2 + p { margin-top: 0 }
h3 { margin: 1.5rem 0 .5rem; font-size: 1rem } small { color: var(--muted); font-weight: normal }
.notes { border-left: 3px solid var(--accent); background: var(--faint); padding: .5rem 1.75rem }
.activity { display: block; width: 100%; height: 80px; background: var(--faint);
  fill: var(--accent) }
.lane, .ticks { position: relative; height: 20px; margin-top: 2px; font-size: 12px }
.lane { background: var(--faint); overflow: hidden }
.lane a { position: absolute; height: 100%; min-width: 4px; background: #2a7fd499 }
.crossings a { background: var(--accent); border-radius: 2px }
.lane a:hover { background: #2a7fd4 }
.lane span { position: relative; padding: 0 4px; line-height: 20px; pointer-events: none }
.ticks span { position: absolute; border-left: 1px solid; padding-left: 3px; color: var(--muted);
  white-space: nowrap }
.summary { display: flex; flex-wrap: wrap; gap: 0 2rem } .summary > :first-child { flex: 0 1 40rem }
.map { position: relative; width: fit-content } .map img { display: block; max-width: 100%;
  min-width: 20rem; max-height: 36rem }
.map svg { position: absolute; inset: 0; width: 100%; height: 100% }
.map polygon { fill: none; stroke: #00c8ff; stroke-width: 2; vector-effect: non-scaling-stroke }
.map span { position: absolute; padding: 0 4px; font-size: 12px; background: #000a; color: #fff }
table { border-collapse: collapse } td, th { padding: .2rem .6rem; text-align: right;
  border-bottom: 1px solid var(--faint) } tr > :first-child { text-align: left; padding-left: 0 }
.events { display: grid; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)); gap: 1rem }
figure { margin: 0; scroll-margin: 30vh } figure:target { outline: 3px solid var(--accent) }
figure img, figure video { display: block; width: 100%; max-height: 20rem; object-fit: contain;
  background: #000 }
button { position: relative; display: block; width: 100%; padding: 0; border: 0; cursor: pointer }
button::after { content: "▶"; position: absolute; left: 0; bottom: 0; padding: .2rem .6rem;
  color: #fff; background: #000a }
"""
# A browser would decode every preview at once, so each becomes a video only when it is asked for.
SCRIPT = """
addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-preview]");
  if (!button) return;
  const video = document.createElement("video");
  Object.assign(video, { controls: true, muted: true, autoplay: true, playsInline: true });
  Object.assign(video, { poster: button.firstChild.src, src: button.dataset.preview });
  button.replaceWith(video);
  video.focus();
});
"""
POLICY = (
    "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; "
    f"script-src 'sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}'"
)


class Card(NamedTuple):
    """An event."""

    start: float
    end: float
    area: str | None  # the name of its zone or line
    is_crossing: bool
    direction: str | None
    thumbnail: bytes
    preview: bytes = b""
    clip: Path | None = None
    start_time: datetime | None = None


@dataclass
class Section:
    """A source."""

    name: str
    size: tuple[int, int]
    outlines: Sequence[Outline] = ()
    start: float = 0
    end: float = 0
    frame_count: int = 0
    bars: list[float] = field(default_factory=list)  # the peak moving fraction of the frame
    bar_seconds: float = 0
    heat_map: bytes = b""
    cards: list[Card] = field(default_factory=list)
    counts: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    @property
    def areas(self) -> dict[str | None, bool]:
        """Whether each zone or line, by name, is a line. None is the whole frame."""
        return {each.name: isinstance(each, LineSegment) for each in self.outlines} or {None: False}

    def format_totals(self) -> str:
        areas = self.areas
        crossing_count = sum(count for (name, _), count in self.counts.items() if areas.get(name))
        totals = {
            False: format_count(self.counts.total() - crossing_count, "motion event"),
            True: format_count(crossing_count, "crossing"),
        }
        return " and ".join(text for is_line, text in totals.items() if is_line in areas.values())

    def format_percentage(self, seconds: float) -> str:
        """`seconds` relative to the source's duration, for CSS."""
        return f"{100 * seconds / max(self.end - self.start, 1e-3):.3f}%"


def render_page(sections: Sequence[Section], directory: Path) -> Iterator[str]:
    """Clips are linked to from `directory`."""
    is_shared = len(sections) > 1
    subject = format_count(len(sections), "source") if is_shared else _escape(sections[0].name)
    title = f"Motion in {subject}"
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>{STYLE}</style>\n<script>{SCRIPT}</script>\n"
        f"<h1>{title}</h1>\n"
    )
    if is_shared:
        yield "<ul>"
        for number, section in enumerate(sections, 1):
            events = section.format_totals()
            yield f'<li><a href="#source-{number}">{_escape(section.name)}</a>: {events}</li>'
        yield "</ul>\n"
    for number, section in enumerate(sections, 1):
        yield f'<section id="source-{number}">' + f"<h2>{_escape(section.name)}</h2>" * is_shared
        yield from _render_section(section, f"event-{number}", directory)
        yield "</section>\n"
    yield "</html>\n"


def _render_section(section: Section, prefix: str, directory: Path) -> Iterator[str]:
    ordered = sorted(section.cards, key=lambda card: card.start)
    cards = {f"{prefix}-{n}": card for n, card in enumerate(ordered, 1)}
    events, (width, height) = section.counts.total(), section.size
    yield (
        f"<p>{section.format_totals()} "
        f"from {_format_seconds(section.start)} to {_format_seconds(section.end)} "
        f"<small>in {format_count(section.frame_count, 'frame')} "
        f"of {width}&times;{height}</small></p>\n"
    )
    if section.warnings:
        items = "".join(f"<li>{_escape(text)}</li>" for text in section.warnings)
        yield f'<ul class="notes">{items}</ul>\n'
    yield from _render_timeline(section, cards)
    heat_map, counts = _render_heat_map(section), _render_counts(section)
    yield f'<div class="summary"><div>{heat_map}</div><div>{counts}</div></div>'
    if cards:
        yield "<h3>Events</h3>\n"
    if len(cards) < events:
        yield f"<p>This page has room for the first {len(cards)}. --events lists them all.</p>\n"
    yield '<div class="events">\n'
    yield from (_render_card(key, card, directory) for key, card in cards.items())
    yield "</div>\n"


def _render_timeline(section: Section, cards: dict[str, Card]) -> Iterator[str]:
    peak, length = max(section.bars, default=0), section.end - section.start
    # The root keeps a small object visible beside a large one.
    heights = (math.sqrt(bar / (peak or 1)) for bar in section.bars)
    outline = "".join(f"V{1 - height:.3g}h1" for height in heights)
    yield (
        f"<h3>Activity <small>At most {peak:.1%} of the picture moves</small></h3>\n"
        f'<svg class="activity" viewBox="0 0 {length / (section.bar_seconds or 1):.2f} 1" '
        'preserveAspectRatio="none" role="img" aria-label="Activity over time">'
        f'<path d="M0 1{outline}V1z"/></svg>\n'
    )
    for name, is_line in section.areas.items():
        yield f'<div class="lane{" crossings" * is_line}">'
        for key, card in cards.items():
            if card.area == name:
                left, width = map(
                    section.format_percentage, (card.start - section.start, card.end - card.start)
                )
                style = f"left:min({left},100% - 4px);width:{width}"
                yield f'<a href="#{key}" title="{_format_seconds(card.start)}" style="{style}"></a>'
        yield f"<span>{_escape(name or 'Motion')}</span></div>\n"
    days = 86400 * math.ceil(length / MAX_TICKS / 86400)
    step = next((step for step in TICK_SECONDS if length <= MAX_TICKS * step), days)
    yield '<div class="ticks">'
    for tick in range(math.ceil(section.start / step) * step, math.ceil(section.end), step):
        if tick < section.end - length / 20:
            left = section.format_percentage(tick - section.start)
            yield f'<span style="left:{left}">{_format_seconds(tick)}</span>'
    yield "</div>\n"


def _render_heat_map(section: Section) -> str:
    (width, height), shapes, labels = section.size, "", ""
    for outline in section.outlines:
        shapes += f'<polygon points="{" ".join(f"{x:g},{y:g}" for x, y in outline.points)}"/>'
        x, y = outline.points[0]
        left, top = min(max(x / width, 0), 0.85), min(max(y / height, 0), 0.93)
        labels += f'<span style="left:{left:.1%};top:{top:.1%}">{_escape(outline.name)}</span>'
    return (
        "<h3>Heat map <small>Brighter areas had more motion</small></h3>\n"
        f'<div class="map"><img alt="Heat map" '
        f'src="{_to_data_url("image/jpeg", section.heat_map)}">'
        f'<svg viewBox="0 0 {width} {height}" preserveAspectRatio="none">{shapes}</svg>'
        f"{labels}</div>\n"
    )


def _render_counts(section: Section) -> str:
    head = "".join(f"<th>{arrow} {name}</th>" for name, arrow in ARROWS.items())
    tables = ""
    for title, of_lines in (("Motion events", False), ("Crossings", True)):
        rows = ""
        for name in (name for name, is_line in section.areas.items() if is_line == of_lines):
            counts = [section.counts[name, direction] for direction in (*ARROWS, None)]
            cells = "".join(f"<td>{count or ''}</td>" for count in counts[:-1])
            rows += (
                f"<tr><td>{_escape(name or 'Whole frame')}</td>{cells}<td>{sum(counts)}</td></tr>"
            )
        if rows:
            tables += (
                f"<h3>{title}</h3>\n<table><tr><th></th>{head}<th>All</th></tr>{rows}</table>\n"
            )
    return tables


def _render_card(key: str, card: Card, directory: Path) -> str:
    thumbnail = _to_data_url("image/jpeg", card.thumbnail)
    picture = f'<img alt="The peak frame" src="{thumbnail}">'
    if card.preview:
        preview = _to_data_url("video/mp4", card.preview)
        picture = f'<button aria-label="Play" data-preview="{preview}">{picture}</button>'
    details = [
        "Crossing" if card.is_crossing else "Motion",
        *([_escape(card.area)] if card.area else []),
    ]
    if card.direction:
        details.append(f"{ARROWS[card.direction]} {card.direction}")
    if card.clip:
        details.append(f'<a href="{_to_relative_url(card.clip, directory)}">clip</a>')
    times = f"<b>{format_timestamp(card.start)}</b>" + f" to {format_timestamp(card.end)}" * (
        not card.is_crossing
    )
    if card.start_time:
        times += f" <small>{card.start_time.astimezone():%Y-%m-%d %H:%M:%S %Z}</small>"
    caption = f"<figcaption>{times}<br>{' &middot; '.join(details)}</figcaption>"
    return f'<figure id="{key}">{picture}{caption}</figure>\n'


def _escape(text: str) -> str:
    return html.escape(escape_unprintable(text))


def _format_seconds(seconds: float) -> str:
    return format_timestamp(round(seconds))[:-4]


def _to_data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _to_relative_url(path: Path, directory: Path) -> str:
    with suppress(ValueError):  # on another drive
        return quote(os.fsencode(Path(os.path.relpath(path, directory)).as_posix()))
    return path.absolute().as_uri()
