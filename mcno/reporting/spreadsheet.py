"""results.csv and transfer.csv: a line a row, a column a field."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from mcno.harness.records import Row

_FOR_TABLES_ONLY = ("paper", "protocol_summary", "details", "namesake")
COLUMNS = [name for name in Row.model_fields if name not in _FOR_TABLES_ONLY]


def spreadsheet(rows: Iterable[Row]) -> str:
    return csv_text([COLUMNS, *([_field(getattr(row, name)) for name in COLUMNS] for row in rows)])


def csv_text(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def _field(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # else a spreadsheet program would run it as a formula
    return value
