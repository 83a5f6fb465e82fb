"""A small program with one of everything that the reading tools explain, and names for it."""

from samebits.qvm import assemble
from samebits.qvm.analysis.named_image import open_program

SOURCE = r"""
.module game
.words  padding PADDING
.words  gravity 800.0
.words  handlers think
.string hello "say \"hi\" & \u001b[31m\n"
.string spare "nobody uses this"
.space  gap 70000
.space  world 4
.space  players 96

main: ENTER 16
    CONST hello  ARG 8  CONST trap_Print  CALL  POP
    CONST players+32  ARG 8  CONST 0.1  ARG 12  CONST fall  CALL  POP
    CONST world  CONST players  STORE4
    CONST heal  CALL  POP
    PUSH  LEAVE

fall: ENTER 12
    LOCAL 8  LOCAL @args  LOAD4  CONST 8  ADD  STORE4
    LOCAL 8  LOAD4  LOCAL 8  LOAD4  LOAD4
    CONST gravity  LOAD4  LOCAL @args+4  LOAD4  MULF  SUBF  STORE4
    CONST world  LOAD4  CONST 16  ADD  LOAD4  CONST 256  BAND  CONST 0  EQ @done
    LOCAL @args  LOAD4  CONST 12  ADD  CONST 7  STORE4
@done:
    PUSH  LEAVE

heal: ENTER 16
    LOCAL 8  CONST 0  STORE4
@each:
    LOCAL 8  LOAD4  CONST 32  MULI  CONST players+12  ADD  CONST 100  STORE4
    LOCAL 8  LOCAL 8  LOAD4  CONST 1  ADD  STORE4
    LOCAL 8  LOAD4  CONST 3  LTI @each
    PUSH  LEAVE

; The temporary holds a player on one path and anything on the other.
either: ENTER 12
    LOCAL 8  CONST world  LOAD4  STORE4
    LOCAL @args  LOAD4  CONST 0  EQ @use
    LOCAL 8  LOCAL @args  LOAD4  STORE4
@use:
    LOCAL 8  LOAD4  CONST 12  ADD  LOAD4  LEAVE
    PUSH  LEAVE

clone: ENTER 8
    CONST players+64  CONST world  LOAD4  BLOCK_COPY 32
    PUSH  LEAVE

pick: ENTER 8
    .words @table @one @two @one
    LOCAL @args  LOAD4  CONST 1  LTI @one
    LOCAL @args  LOAD4  CONST 3  GTI @one
    LOCAL @args  LOAD4  CONST 2  LSH  CONST @table-4  ADD  LOAD4  JUMP
@one: CONST 16777217.0  LEAVE
@two: LOCAL @args  LOAD4  CONST 0x3c7c0fc1  MULF  LEAVE
    PUSH  LEAVE

filler: ENTER 8
    FILLER
    PUSH  LEAVE

think: ENTER 8
    CONST world  LOAD4  CONST 20  ADD  CONST think  STORE4
    PUSH  LEAVE
""".replace("PADDING", "0 " * 300).replace("FILLER", "PUSH POP " * 700)

IMAGE = assemble(SOURCE, "sample")
AT = {symbol.name: symbol.value for symbol in IMAGE.symbols}

NAMES = f"""
[functions]
main = 0
fall = {{ at = {AT["fall"]}, parameters = ["who: *player_t", "dt: f32"], note = "Gravity." }}
heal = {AT["heal"]}
think = {AT["think"]}

[globals]
gravity = {{ at = {AT["gravity"]}, type = "f32" }}
world = {{ at = {AT["world"]}, type = "*player_t" }}
players = {{ at = {AT["players"]}, type = "player_t[3]" }}

[structs.player_t]
size = 32
fields.velocity = {{ at = 0, type = "vec3" }}
fields.health = 12
fields.buttons = 16
"""


def write_sample(folder):
    """The nameless binary and its names file."""
    (folder / "sample.qvm").write_bytes(IMAGE.content)
    (folder / "sample.toml").write_text(NAMES)
    return folder / "sample.qvm", folder / "sample.toml"


def named_program(folder):
    binary, names = write_sample(folder)
    return open_program(binary, names=[names])
