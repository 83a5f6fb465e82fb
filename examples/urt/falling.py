"""The start of a movement port, for `samebits urt diff --command`. So far it can only fall.

It also has a mistake: the game rounds the velocity to whole numbers after each frame.
"""

import json
import sys

from samebits import f32

BOX = {"mins": [-15, -15, -24], "maxs": [15, 15, 45]}


def ask(message):
    print(json.dumps(message), flush=True)
    return json.loads(sys.stdin.readline())


def move(ps, cmd):
    seconds = f32((cmd["server_time"] - ps["command_time"]) * f32(0.001))
    before = ps["velocity"][2]
    after = f32(before - f32(ps["gravity"] * seconds))
    x, y, z = ps["origin"]
    end = [x, y, f32(z + f32(f32(before + after) / 2 * seconds))]
    trace = ask({"trace": {"start": ps["origin"], "end": end, **BOX}})["trace"]
    return {"origin": trace["end"], "velocity": [0, 0, after]}


if __name__ == "__main__":
    while line := sys.stdin.readline():
        frame = json.loads(line)
        print(json.dumps({"ps": move(frame["ps"], frame["cmd"])}), flush=True)
