"""Loads an export into Hatchet, and prints its data frame's rows, each with its path, as JSON."""

import json
import sys
from pathlib import Path

import hatchet


def main(export: Path) -> None:
    frame = hatchet.GraphFrame.from_literal(json.loads(export.read_text(encoding="utf-8")))
    ours = frame.dataframe["time (inc)"].copy()
    frame.update_inclusive_columns()
    rows = [
        {
            "path": ";".join(step.frame["name"] for step in node.path()),
            "type": node.frame["type"],
            "exported time (inc)": ours[node],
            **{metric: row[metric] for metric in frame.exc_metrics + frame.inc_metrics},
        }
        for node, row in frame.dataframe.iterrows()
    ]
    json.dump(rows, sys.stdout)


main(Path(sys.argv[1]))
