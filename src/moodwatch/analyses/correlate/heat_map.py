"""A table of correlations as a picture: a row for each pair of series, a column for each lag."""

import re
from html import escape

import polars as pl

_CELL_WIDTH, _CELL_HEIGHT, _TOP, _LETTER = 50, 24, 52, 7
_NEGATIVE, _POSITIVE = (214, 96, 77), (67, 147, 195)  # Told apart by the colour-blind.
_PAIR = ("topic", "region", "index", "series")
_NOTE = (
    "Spearman's rho by lag in days (above 0, the outside series leads).  * p < 0.05  ** q < 0.05"
)


def to_svg(table: pl.DataFrame) -> str:
    """A self-contained SVG document."""
    lags = {lag: place for place, lag in enumerate(table["lag"].unique().sort())}
    pairs = table.partition_by(_PAIR, as_dict=True)
    labels = [f"{topic}, {region}: {index} × {series}" for topic, region, index, series in pairs]
    left = _LETTER * max(map(len, labels), default=0) + 20
    width = max(left + _CELL_WIDTH * len(lags) + 10, _LETTER * len(_NOTE))
    height = _TOP + _CELL_HEIGHT * len(pairs) + 10
    parts = [
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(10, 20, _NOTE, "start"),
    ]
    for lag, place in lags.items():
        parts.append(_text(left + _CELL_WIDTH * (place + 0.5), _TOP - 8, str(lag), "middle"))
    for number, (label, cells) in enumerate(zip(labels, pairs.values(), strict=True)):
        y = _TOP + _CELL_HEIGHT * number
        parts.append(_text(left - 8, y + 16, label, "end"))
        for lag, rho, p_value, q_value in cells.select("lag", "rho", "p_value", "q_value").rows():
            x = left + _CELL_WIDTH * lags[lag]
            shown = (
                "–" if rho is None else f"{rho:.2f}" + "*" * ((p_value < 0.05) + (q_value < 0.05))
            )
            parts += [
                f'<rect x="{x}" y="{y}" width="{_CELL_WIDTH - 1}" height="{_CELL_HEIGHT - 1}" '
                f'fill="{_colour(rho or 0)}"/>',
                _text(x + _CELL_WIDTH / 2, y + 16, shown, "middle"),
            ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'font-family="sans-serif" font-size="12">\n<title>Correlations</title>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _text(x: float, y: float, words: str, anchor: str) -> str:
    printable = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", words)
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(printable)}</text>'


def _colour(rho: float) -> str:
    full = _POSITIVE if rho > 0 else _NEGATIVE
    return "#" + "".join(f"{round(247 + (part - 247) * abs(rho)):02x}" for part in full)
