"""The records of the reference captures."""

from samebits.support.files import read_json_lines


def capture_path(shared, name):
    return shared / "captures" / "factorio" / name


def records(shared, name):
    return [record for _, record in read_json_lines(capture_path(shared, name))]
