"""Reading and writing a capture, in the format that its file name gives."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from samebits.bits import type_of
from samebits.captures.arrays import read_npz, write_npz
from samebits.captures.cells import build_capture
from samebits.captures.delimited import TEXT_LIMIT, read_delimited
from samebits.captures.records import (
    Spelling,
    capture_from_records,
    json_cell,
    spell_column,
    with_numbers,
)
from samebits.captures.table import Capture
from samebits.support.errors import BadInput
from samebits.support.files import (
    StrPath,
    check_format,
    parse_json,
    read_json_lines,
    read_text,
    write_file,
    writing,
)

FORMAT = "samebits-capture"
VERSION = 1
_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read_capture(path: StrPath) -> Capture:
    """Read CSV, JSON Lines (`.jsonl`), a JSON list (`.json`) or `.npz`, each perhaps `.gz`."""
    suffix = _suffix(path)
    if suffix in _WORKBOOKS:
        raise BadInput(f"{path}: is a workbook", hint="Save the sheet as CSV, with all its digits.")
    if suffix == ".npz":
        columns, header = read_npz(path)
        provenance = _provenance(parse_json(header, str(path)), path) if header else {}
        return _with_rows(Capture(columns, provenance), path)
    if suffix in _JSON_LINES:
        return _read_json_lines(path)
    return _read_json(path) if suffix == ".json" else _read_table(path)


def write_capture(capture: Capture, path: StrPath) -> None:
    """Write a capture whole, in a form that reads back to the same words."""
    header = {"format": FORMAT, "version": VERSION, "provenance": dict(capture.provenance)}
    suffix = _suffix(path)
    if suffix == ".npz":
        with writing(path) as stream:
            write_npz(stream, capture.columns, json.dumps(header))
    elif suffix in _JSON_LINES:
        write_file(path, "\n".join([json.dumps(header), *_json_rows(capture), ""]))
    elif suffix == ".json":
        rows = ",\n".join(_json_rows(capture))
        write_file(path, f'{json.dumps(header)[:-1]}, "rows": [\n{rows}\n]}}\n')
    else:
        text = io.StringIO()
        table = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
        table.writerows([_headings(capture), *_spelled_rows(capture)])
        write_file(path, f"# {json.dumps(header)}\n{text.getvalue()}")


def _suffix(path: StrPath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _provenance(header: object, path: StrPath) -> dict[str, object]:
    try:
        header = with_numbers(header)
    except (RecursionError, ValueError):
        raise BadInput(f"{path}: the header is damaged") from None
    header = header if isinstance(header, dict) else {}
    check_format(header, FORMAT, VERSION, str(path))
    provenance = header.get("provenance")
    return provenance if isinstance(provenance, dict) else {}


def _with_rows(capture: Capture, path: StrPath) -> Capture:
    if not len(capture):
        raise BadInput(f"{path}: has no rows", hint="An empty capture cannot check anything.")
    return capture


def _read_table(path: StrPath) -> Capture:
    sheet = read_delimited(path)
    if not sheet.rows:
        return _with_rows(Capture({}), path)
    header = None
    if FORMAT in sheet.first_line:
        # A spreadsheet that saves the file again breaks up this comment, and the rows still hold.
        with suppress(BadInput):
            header = parse_json(sheet.first_line.lstrip("# "), str(path))
    capture = build_capture(
        ((heading, [row[i] for row in sheet.rows]) for i, heading in enumerate(sheet.header)),
        str(path),
        lambda row: f"{path}, line {sheet.lines[row]}",
        _provenance(header, path) if header else {},
    )
    return replace(capture, commented_out=tuple(sheet.commented_out))


def _read_json_lines(path: StrPath) -> Capture:
    records = read_json_lines(path, number=Spelling, limit=4 * TEXT_LIMIT)
    first = list(islice(records, 1))
    if first[0][1].get("format") == FORMAT:
        # Two captures joined end to end repeat the header.
        rows = (entry for entry in records if entry[1] != first[0][1])
        return capture_from_records(rows, str(path), _provenance(first[0][1], path))
    return capture_from_records(chain(first, records), str(path), {})


def _read_json(path: StrPath) -> Capture:
    text = read_text(path, limit=TEXT_LIMIT)
    if re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):
        return _read_json_lines(path)
    content = parse_json(text, str(path), number=Spelling, unique_keys=True)
    provenance = {}
    if isinstance(content, dict) and content.get("format") == FORMAT:
        header, content = content, content.pop("rows", None)
        provenance = _provenance(header, path)
    if not isinstance(content, list):
        raise BadInput(f"{path}: expected a JSON list with one object a row")
    records = ((f"{path}, record {number}", row) for number, row in enumerate(content, 1))
    return capture_from_records(records, str(path), provenance)


def _headings(capture: Capture) -> list[str]:
    # The apostrophe keeps a spreadsheet from running a name as a formula.
    return [
        re.sub(r"^(?=[=+\-@])", "'", f"{name}:{type_of(values)}")
        for name, values in capture.columns.items()
    ]


def _spelled_rows(capture: Capture) -> Iterator[tuple[str, ...]]:
    return zip(*map(spell_column, capture.columns.values()), strict=True)


def _json_rows(capture: Capture) -> Iterator[str]:
    keys = [json.dumps(f"{name}:{type_of(values)}") for name, values in capture.columns.items()]
    for row in _spelled_rows(capture):
        members = (f"{key}: {json_cell(cell)}" for key, cell in zip(keys, row, strict=True))
        yield f"{{{', '.join(members)}}}"
