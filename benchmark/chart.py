#!/usr/bin/env python3
"""Draw the results of the benchmark as an SVG chart, and print their table."""

import math
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from measure import figure
from results import COLUMNS, TARGETS, TIMES, Results

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 200, 110, 74, 20
INK, FAINT, GRID = "#1f2328", "#59636e", "#dde2e7"
WEIR, PEER, TARGET = "#0969da", "#98a3ae", "#bc4c00"
END = 'text-anchor="end"'
HALO = 'stroke="#fff" stroke-width="6" stroke-linejoin="round" paint-order="stroke"'


def text(x: float, y: float, words: str, fill: str = INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{fill}" {style}>{escape(words)}</text>'


def line(x: float, top: float, bottom: float, stroke: str, width: float = 1) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{stroke}" stroke-width="{width}"/>'


class Chart:
    """A group of bars for each column, on one logarithmic axis of the baseline's multiples."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.groups: dict[str, dict[str, float]] = {}
        for column in COLUMNS:
            costs = {program: results.cost(program, column) for program in results.programs}
            if seconds := {program: cost.wall_seconds for program, cost in costs.items() if cost}:
                self.groups[column] = seconds
        multiples = [1.0, *(TARGETS[column] for column in self.groups)]
        for seconds in self.groups.values():
            multiples += [value / results.rebuild_seconds() for value in seconds.values()]
        self.least = math.ceil(math.log10(min(multiples) / 1.2)) - 1
        self.most = math.log10(max(multiples))
        self.height = TOP + sum(ROW * (len(group) + 2) for group in self.groups.values()) + 26

    def x(self, multiple: float) -> float:
        share = (math.log10(multiple) - self.least) / (self.most - self.least)
        return LEFT + share * (WIDTH - LEFT - RIGHT)

    def frame(self) -> Iterator[str]:
        # Its own background keeps it legible on a page of any colour.
        yield f'<rect width="{WIDTH}" height="{self.height}" rx="8" fill="#fff"/>'
        title = f"The shop workload at scale {self.results.scale:g}"
        yield text(16, 28, title, style='font-size="16" font-weight="bold"')
        rebuild = f"{figure(self.results.rebuild_seconds())} s"
        scale = f"Wall time as a multiple of the baseline's rebuild ({rebuild}), on a log scale."
        yield text(16, 48, f"{scale} Shorter is faster.", FAINT)
        for power in range(self.least, math.floor(self.most) + 1):
            x = self.x(10**power)
            yield line(x, TOP, self.height - 34, GRID if power else FAINT)
            label = f"{10**power:g}{TIMES}" + ("" if power else " baseline")
            yield text(x, self.height - 16, label, FAINT, 'text-anchor="middle"')

    def bars(self) -> Iterator[str]:
        y = TOP
        for column, group in self.groups.items():
            yield text(16, y + 14, COLUMNS[column], style='font-weight="bold"')
            target = self.x(TARGETS[column])
            yield text(target - 5, y + 14, f"target {TARGETS[column]:g}{TIMES}", TARGET, END)
            labels = []
            for row, (program, seconds) in enumerate(group.items(), start=1):
                top, multiple = y + row * ROW, seconds / self.results.rebuild_seconds()
                end = self.x(multiple)
                yield text(LEFT - 8, top + 14, program, style=END)
                yield (
                    f'<rect x="{LEFT}" y="{top + 3}" width="{end - LEFT:.1f}" height="{ROW - 6}"'
                    f' fill="{WEIR if program == "weir" else PEER}"/>'
                )
                # weir's label starts after the mark of its target.
                start = max(end, target) if program == "weir" else end
                labels.append(text(start + 6, top + 14, f"{figure(seconds)} s", style=HALO))
            yield line(target, y + 4, y + 2 * ROW, TARGET, 2)
            yield from labels
            y += ROW * (len(group) + 2)

    def svg(self) -> str:
        size = f'width="{WIDTH}" height="{self.height}" viewBox="0 0 {WIDTH} {self.height}"'
        font = 'font-family="Helvetica, Arial, sans-serif" font-size="13"'
        start = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
        title = "<title>Wall times of weir and its peers on the shop workload</title>"
        return "\n".join([start, title, *self.frame(), *self.bars(), "</svg>\n"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: chart.py RESULTS.json CHART.svg")
    saved = Results.load(Path(sys.argv[1]))
    Path(sys.argv[2]).write_text(Chart(saved).svg(), encoding="utf-8")
    print(saved.report())
