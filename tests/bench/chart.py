"""The ratios as an SVG bar chart, on a logarithmic scale."""

import math
from xml.sax.saxutils import escape

LABEL_WIDTH, PIXELS_PER_DOUBLING, ROW_HEIGHT = 300, 52, 17


def position(ratio):
    return LABEL_WIDTH + PIXELS_PER_DOUBLING * (1 + math.log2(max(ratio, 0.5)))


def draw(outcomes):
    height = ROW_HEIGHT * (len(outcomes) + 3)
    doublings = math.ceil(math.log2(max(2, *(outcome.ratio for outcome in outcomes))))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{position(2**doublings) + 50:.0f}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{position(1):.0f}" y="14">Times as fast, or as small, as the best peer</text>',
    ]
    for ratio in (2**power for power in range(doublings + 1)):
        x = f"{position(ratio):.0f}"
        parts.append(f'<line x1="{x}" x2="{x}" y1="20" y2="{height - 22}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{height - 8}" text-anchor="middle">{ratio}x</text>')
    for row, outcome in enumerate(outcomes):
        y = 24 + ROW_HEIGHT * row
        left, right = sorted((position(1), position(outcome.ratio)))
        parts.append(f'<text x="{LABEL_WIDTH}" y="{y + 11}" text-anchor="end">{escape(outcome.name)}</text>')
        parts.append(f'<rect x="{left:.0f}" y="{y}" width="{right - left:.0f}" height="13" fill="#3b6ea5"/>')
        parts.append(f'<text x="{right + 4:.0f}" y="{y + 11}">{outcome.ratio:.1f}</text>')
    return "\n".join([*parts, "</svg>\n"])
