"""The server's loop, as kernels: clients' commands, and the frames that fall between them.

A command whose time is t reaches the game after every frame before t, and before a frame at t.
That is a client with no latency. Python would cost more for each call than the call itself.
"""

from samebits.bsp.records import Record, call_at, item, offset_of
from samebits.bsp.vectors import i64, inlined, inner
from samebits.game.native_traps import mark
from samebits.game.records import (
    AIMS_PITCH,
    AIMS_YAW,
    CLIENT,
    CVAR,
    HOST,
    INT,
    MAX_CLIENTS,
    MOVE,
    OUTCOME,
    PLAYER,
    PLAYER_STATE_BYTES,
    Entry,
)
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.support.kernels import kernel

DONE, STOPPED, NO_FRAME_RATE = 0, 1, 2
MOST_FRAMES_PER_SECOND = 1000

_THINK, _RUN_FRAME = int(Entry.THINK), int(Entry.RUN_FRAME)
_OUTCOME_BYTES, _STATE = OUTCOME.itemsize, offset_of(OUTCOME, "state")
_ANGLE_MASK = 0xFFFF


@inner
def _enter(host: Record, entry: int, argument: int) -> bool:
    """Call vmMain with one argument. False if the module stopped with a fault."""
    arguments = host.memory + host.stack_pointer + FIRST_ARGUMENT
    for index in range((host.memory + host.memory_size - arguments) // 4):
        item(arguments, INT, index).value = 0
    item(arguments, INT, 0).value, item(arguments, INT, 1).value = entry, argument
    left = call_at(host.vm_main, (host.engine, host.memory, host.stack_pointer, host.budget))
    return bool(left >= 0)


@inlined
def _player_address(host: Record, client: int) -> int:
    address = (host.players + client * host.player_size) & (host.memory_size - 1)
    highest = host.memory_size - PLAYER_STATE_BYTES
    return int(address if address < highest else highest)


@inlined
def _frame_length(host: Record) -> int:
    rate = item(host.cvars, CVAR, host.frame_rate_cvar).integer
    return int(1000 // rate) if 1 <= rate <= MOST_FRAMES_PER_SECOND else 0


@inner
def _frames_until(host: Record, time: int) -> int:
    """Run each frame whose time is at most `time`."""
    while True:
        length = _frame_length(host)
        if not length:
            return NO_FRAME_RATE
        if host.time + length > time:
            return DONE
        for client in range(MAX_CLIENTS):
            if item(host.clients, CLIENT, client).is_active:
                address = _player_address(host, client)
                item(host.memory + address, PLAYER, 0).ping = 0
                mark(host, address, i64(PLAYER_STATE_BYTES))
        host.time += length
        if not _enter(host, i64(_RUN_FRAME), host.time):
            return STOPPED


@inlined
def _think(host: Record, move: Record, outcome: Record) -> bool:
    """The game adds its own offsets to a command's angles, and changes them to turn a player.

    A move that aims takes out the offsets of this moment, so that it looks where it says. Later
    moves take out the same amount, so that a teleporter turns them as it would turn a real player.
    """
    client = item(host.clients, CLIENT, move.client)
    player = item(host.memory + _player_address(host, i64(move.client)), PLAYER, 0)
    if move.aims & AIMS_PITCH:
        client.pitch_offset = player.pitch_offset
    if move.aims & AIMS_YAW:
        client.yaw_offset = player.yaw_offset
    sent, given = client.command, move.command
    sent.time, sent.roll, sent.buttons, sent.keys = (
        given.time,
        given.roll,
        given.buttons,
        given.keys,
    )
    sent.pitch = (given.pitch - client.pitch_offset) & _ANGLE_MASK
    sent.yaw = (given.yaw - client.yaw_offset) & _ANGLE_MASK
    outcome.pitch = (sent.pitch + player.pitch_offset) & _ANGLE_MASK
    outcome.yaw = (sent.yaw + player.yaw_offset) & _ANGLE_MASK
    return _enter(host, i64(_THINK), i64(move.client))


@kernel(_nrt=False)
def run_frame(host_at: int) -> int:
    host = item(host_at, HOST, 0)
    return _frames_until(host, host.time + _frame_length(host))


@kernel(_nrt=False)
def play(host_at: int, moves_at: int, outcomes_at: int, first: int, end: int) -> int:
    """Play MOVEs that are in order of time, and fill an OUTCOME for each.

    Moves of one time form a group. Their outcomes are taken after the whole group, and after the
    frame of that same time if there is one, since Defrag moves its players during the frame.
    """
    host, group = item(host_at, HOST, 0), first
    for index in range(first, end):
        move, host.move = item(moves_at, MOVE, index), index
        time = i64(move.command.time)
        status = _frames_until(host, time - 1)
        if status != DONE:
            return status
        if not _think(host, move, item(outcomes_at, OUTCOME, index)):
            return STOPPED
        if index + 1 < end and item(moves_at, MOVE, index + 1).command.time == time:
            continue
        status = _frames_until(host, time)
        if status != DONE:
            return status
        for member in range(group, index + 1):
            outcome = item(outcomes_at, OUTCOME, member)
            outcome.time, outcome.journal_end = host.time, host.journal_taken + host.journal_used
            source = host.memory + _player_address(host, i64(item(moves_at, MOVE, member).client))
            copy = outcomes_at + member * _OUTCOME_BYTES + _STATE
            for word in range(PLAYER_STATE_BYTES // 4):
                item(copy, INT, word).value = item(source, INT, word).value
        group = index + 1
    return DONE
