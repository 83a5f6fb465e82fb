"""The traps that a game calls on every frame, in one kernel that both engines use.

`serve` checks the arguments against the trap's signature, does the work, marks the pages that it
wrote, and keeps the journal. It declines whatever is unusual, such as a bad pointer, a cvar that
has changed or a full journal. Python then gets the trap, and finishes it or names the fault.
"""

from samebits.bsp.records import QUERY, TRACE, VECTOR, Record, item, stack_table
from samebits.bsp.solids import xyz
from samebits.bsp.vectors import i64, inlined, inner, store
from samebits.game.collision import contents_of_all, copy_trace, may_see, touches, trace_all
from samebits.game.link_tree import entities_in_box, link, unlink
from samebits.game.records import (
    ASKED,
    ASKED_NAME_BYTES,
    BYTE,
    CLIENT,
    CVAR,
    ENTITY,
    HOST,
    INT,
    JOURNAL_WORDS,
    LONG,
    MAX_CLIENTS,
    MAX_CVARS,
    MAX_ENTITIES,
    PAGE_BITS,
    PARAMETER,
    SIGNATURE_LENGTH,
    VM_CVAR,
    Journal,
)
from samebits.qvm.trap_signatures import Use
from samebits.qvm.trap_tables import trap_numbers
from samebits.support.kernels import kernel

DECLINED = -1
REAL_TIME = 1_577_880_000
"""A run has no clock, so that it can be repeated: it is always noon on 1 January 2020."""
_CALENDAR = (0, 0, 12, 1, 0, 120, 3, 0, 0)

_NUMBERS = trap_numbers("game")
_MILLISECONDS, _REAL_TIME = _NUMBERS["Milliseconds"], _NUMBERS["RealTime"]
_CVAR_UPDATE, _CVAR_INTEGER = _NUMBERS["Cvar_Update"], _NUMBERS["Cvar_VariableIntegerValue"]
_GET_USERCMD, _AAS_INITIALIZED = _NUMBERS["GetUsercmd"], _NUMBERS["AAS_Initialized"]
_TRACE, _POINT_CONTENTS = _NUMBERS["Trace"], _NUMBERS["PointContents"]
_IN_PVS, _IN_PVS_IGNORING_PORTALS = _NUMBERS["InPVS"], _NUMBERS["InPVSIgnorePortals"]
_LINK, _UNLINK = _NUMBERS["LinkEntity"], _NUMBERS["UnlinkEntity"]
_IN_BOX, _CONTACT = _NUMBERS["EntitiesInBox"], _NUMBERS["EntityContact"]
_SERVICES = _MILLISECONDS, _REAL_TIME, _CVAR_UPDATE, _CVAR_INTEGER, _GET_USERCMD, _AAS_INITIALIZED
WORLD_TRAPS = frozenset(
    (_TRACE, _POINT_CONTENTS, _IN_PVS, _IN_PVS_IGNORING_PORTALS, _LINK, _UNLINK, _IN_BOX, _CONTACT)
)
NATIVE_TRAPS = WORLD_TRAPS.union(_SERVICES)

_WORD, _READ, _WRITE, _TEXT, _ENTITY = map(int, Use)
_CONTACTS, _EVERYTHING = int(Journal.CONTACTS), int(Journal.EVERYTHING)
_LONGEST_JOURNAL_ENTRY = MAX_ENTITIES + 32
_TRACE_WORDS = TRACE.itemsize // 4
_CLIENT_BYTES, _USERCMD_WORDS = CLIENT.itemsize, CLIENT["command"].itemsize // 4
_ASKED_BYTES = ASKED.itemsize
_WORD_MASK = 0xFFFF_FFFF

_argument_list = stack_table(LONG, SIGNATURE_LENGTH)
_one_query, _one_trace = stack_table(QUERY, 1), stack_table(TRACE, 1)


@inlined
def mark(host: Record, address: int, length: int) -> None:
    """Note a write to the module's memory, for snapshots."""
    for page in range(address >> PAGE_BITS, ((address + length - 1) >> PAGE_BITS) + 1):
        item(host.page_marks, BYTE, page).value = 1


@inlined
def _decode(host: Record, number: int, words_at: int, arguments: int) -> bool:
    """Fill `arguments` with signed words and real addresses. False if a pointer is unusable."""
    for index in range(SIGNATURE_LENGTH):
        parameter = item(host.signatures, PARAMETER, number * SIGNATURE_LENGTH + index)
        if parameter.use < 0:
            break
        word, argument = i64(item(words_at, INT, index).value), item(arguments, LONG, index)
        if parameter.use == _WORD:
            argument.value = word
            continue
        if word == 0:
            if not parameter.may_be_null:
                return False
            argument.value = host.zeros if parameter.use == _READ else 0
            continue
        address, length = word & (host.memory_size - 1), i64(parameter.length)
        if parameter.count >= 0:
            length *= item(words_at, INT, parameter.count).value
        if parameter.use == _TEXT:
            length = ASKED_NAME_BYTES
        if length < 0 or address + length > host.memory_size:
            return False
        argument.value = host.memory + address
        if parameter.use == _ENTITY:
            if not 0 <= item(argument.value, ENTITY, 0).number < MAX_ENTITIES:
                return False
            mark(host, address, length)
        elif parameter.use == _WRITE:
            mark(host, address, length)
    return True


@inner
def _note(host: Record, words_at: int, count: int) -> None:
    for index in range(count):
        item(host.journal, INT, host.journal_used + index).value = item(words_at, INT, index).value
    host.journal_used += count


@inlined
def _note_word(host: Record, word: int) -> None:
    item(host.journal, INT, host.journal_used).value = word
    host.journal_used += 1


@inner
def _note_inputs(host: Record, number: int, arguments: int) -> None:
    _note_word(host, i64(0))  # The entry's length, which `serve` fills in.
    _note_word(host, number)
    for index in range(SIGNATURE_LENGTH):
        parameter = item(host.signatures, PARAMETER, number * SIGNATURE_LENGTH + index)
        if parameter.use < 0:
            break
        argument = item(arguments, LONG, index).value
        if parameter.use == _WORD:
            _note_word(host, argument)
        elif parameter.use == _ENTITY:
            _note_word(host, (argument - host.memory - host.entities) // host.entity_size)
        elif parameter.use == _READ:
            _note(host, argument, parameter.length // 4)


@inlined
def _asked_integer(host: Record, name_at: int) -> int:
    """The integer of a cvar that Python has already looked up under this very spelling."""
    for index in range(host.asked_count):
        known_at, length = host.asked + index * _ASKED_BYTES, 0
        while item(known_at, BYTE, length).value == item(name_at, BYTE, length).value:
            if item(known_at, BYTE, length).value == 0:
                handle = item(known_at, ASKED, 0).handle
                return 0 if handle < 0 else item(host.cvars, CVAR, handle).integer & _WORD_MASK
            length += 1
    return DECLINED


@inlined
def _service(host: Record, number: int, first: int, second: int) -> int:
    if number == _CVAR_UPDATE:
        copy = item(first, VM_CVAR, 0)
        if not 0 <= copy.handle < MAX_CVARS:
            return DECLINED
        return 0 if item(host.cvars, CVAR, copy.handle).changes == copy.changes else DECLINED
    if number == _CVAR_INTEGER:
        return _asked_integer(host, first)
    if number == _MILLISECONDS:
        return int(host.time & _WORD_MASK)
    if number == _REAL_TIME:
        for index in range(len(_CALENDAR) if first else 0):
            item(first, INT, index).value = _CALENDAR[index]
        return REAL_TIME
    if number == _GET_USERCMD:
        if not 0 <= first < MAX_CLIENTS:
            return DECLINED
        for index in range(_USERCMD_WORDS):
            word = item(host.clients + first * _CLIENT_BYTES, INT, index).value
            item(second, INT, index).value = word
    return 0


@inlined
def _trace(host: Record, arguments: int) -> int:
    """The result may share bytes with the inputs, so it is made on the stack."""
    query_at, trace_at = _one_query(), _one_trace()
    query = item(query_at, QUERY, 0)
    store(query.start, xyz(item(item(arguments, LONG, 1).value, VECTOR, 0)))
    store(query.mins, xyz(item(item(arguments, LONG, 2).value, VECTOR, 0)))
    store(query.maxs, xyz(item(item(arguments, LONG, 3).value, VECTOR, 0)))
    store(query.end, xyz(item(item(arguments, LONG, 4).value, VECTOR, 0)))
    query.mask = item(arguments, LONG, 6).value
    if not trace_all(host, query_at, item(arguments, LONG, 5).value, trace_at):
        return DECLINED
    copy_trace(item(arguments, LONG, 0).value, trace_at)
    return 0


@inner
def _world_trap(host: Record, number: int, arguments: int) -> int:
    if host.journal_used > JOURNAL_WORDS - _LONGEST_JOURNAL_ENTRY:
        return DECLINED
    first, second = item(arguments, LONG, 0).value, item(arguments, LONG, 1).value
    third = item(arguments, LONG, 2).value
    is_noted = host.journal_level == _EVERYTHING and number != _IN_PVS_IGNORING_PORTALS
    if is_noted:
        _note_inputs(host, number, arguments)
    if number == _LINK:
        link(host, item(first, ENTITY, 0))
        return 0
    if number == _UNLINK:
        unlink(host, item(first, ENTITY, 0))
        return 0
    if number == _TRACE:
        result = _trace(host, arguments)
        if is_noted:
            _note(host, first, i64(_TRACE_WORDS))
        return result
    if number == _IN_BOX:
        low, high = xyz(item(first, VECTOR, 0)), xyz(item(second, VECTOR, 0))
        result = entities_in_box(host, low, high, third, item(arguments, LONG, 3).value)
        if is_noted:
            _note(host, third, result)
        return result
    if number == _CONTACT:
        low, high = xyz(item(first, VECTOR, 0)), xyz(item(second, VECTOR, 0))
        result = touches(host, low, high, item(third, ENTITY, 0))
        if host.journal_level == _CONTACTS and result == 1:
            _note_inputs(host, number, arguments)
            is_noted = True
    elif number == _POINT_CONTENTS:
        result = contents_of_all(host, first, second)
    else:
        result = 1 if may_see(host, first, second, number == _IN_PVS) else 0
    if is_noted:
        _note_word(host, result)
    return result


@kernel(_nrt=False)
def serve(host_at: int, number: int, arguments_address: int) -> int:
    """One of `NATIVE_TRAPS`: its word, or DECLINED."""
    host, arguments = item(host_at, HOST, 0), _argument_list()
    if not _decode(host, number, host.memory + arguments_address, arguments):
        return DECLINED
    if _TRACE <= number <= _CONTACT:
        start = host.journal_used
        result = _world_trap(host, number, arguments)
        if result == DECLINED:
            host.journal_used = start
        elif host.journal_used > start:
            item(host.journal, INT, start).value = host.journal_used - start
        return result
    first, second = item(arguments, LONG, 0).value, item(arguments, LONG, 1).value
    return _service(host, number, first, second)


@kernel(_nrt=False)
def link_entity(host_at: int, entity_address: int) -> int:
    """Link for Python, which has checked the entity and marked its pages."""
    host = item(host_at, HOST, 0)
    link(host, item(host.memory + entity_address, ENTITY, 0))
    return 0
