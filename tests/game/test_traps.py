"""Each rule of the host, on both engines, with no game files."""

import struct
import zipfile

import pytest

from samebits import BadInput
from samebits.bsp import Map
from samebits.game import Command
from samebits.game.cvars import atof, atoi
from samebits.qvm.log import LoggedStore
from tests.bsp.building import file_of, lumps
from tests.game.puppet import BODY, FIELDS, NONE, Puppet, floats

EVERYWHERE = (-999, -999, -999), (999, 999, 999)


@pytest.fixture(params=["jit", "interpreter"])
def puppet(request):
    return Puppet(request.param)


def test_loading_runs_four_frames_and_turns_cheats_off(puppet):
    assert (puppet.word("frames"), puppet.game.time) == (4, 400)
    assert puppet.trap("Milliseconds") == 400
    assert puppet.trap("Cvar_VariableIntegerValue", "SV_CHEATS") == 0
    assert puppet.trap("RealTime", puppet.out) == 1577880000
    assert struct.unpack("<9i", puppet.memory.read(puppet.out, 36)) == (
        0,
        0,
        12,
        1,
        0,
        120,
        3,
        0,
        0,
    )


def test_a_cvar_keeps_its_value_and_counts_only_real_changes(puppet):
    def copy():
        return struct.unpack("<iifi6s", puppet.memory.read(puppet.out, 22))

    assert [puppet.trap("Cvar_VariableIntegerValue", "speed") for _ in "ab"] == [0, 0]
    handle = puppet.server.cvars.count
    puppet.trap("Cvar_Register", puppet.out, "speed", "2.5x", 4)
    puppet.trap("Cvar_Register", puppet.out, "Speed", "9", 0)
    assert copy() == (handle, 1, 2.5, 2, b"2.5x\0\0")
    assert [puppet.trap("Cvar_VariableIntegerValue", "speed") for _ in "ab"] == [2, 2]
    for value in ("2.5x", "-7", "-7"):
        puppet.trap("Cvar_Set", "SPEED", value)
    puppet.trap("Cvar_Update", puppet.out)
    assert copy() == (handle, 2, -7.0, -7, b"-7\0\0\0\0")
    assert puppet.trap("Cvar_VariableIntegerValue", "speed") == -7
    assert puppet.text("GetServerinfo", size=1024).endswith("\\sv_maxclients\\8\\speed\\-7")


@pytest.mark.parametrize(
    ("text", "real", "whole"),
    [
        (" 1e2", 100.0, 1),
        ("-.5", -0.5, 0),
        ("0x10", 16.0, 0),
        ("x", 0.0, 0),
        ("4294967297", 2**32 + 1, 1),
    ],
)
def test_numbers_in_cvars_are_read_as_c_reads_them(text, real, whole):
    assert (atof(text), atoi(text)) == (real, whole)


def test_text_is_cut_and_zero_filled_but_a_missing_cvar_writes_one_byte(puppet):
    puppet.trap("SetConfigstring", 5, "abcdef")
    for trap, key, size, expected in (
        ("GetConfigstring", 5, 4, b"abc\0????"),
        ("GetConfigstring", 6, 4, b"\0\0\0\0????"),
        ("Cvar_VariableStringBuffer", "none", 4, b"\0???????"),
        ("Argv", 2, 7, b"three\0\0?"),
    ):
        puppet.memory.write(puppet.out, b"?" * 8)
        puppet.trap(trap, key, puppet.out, size)
        assert puppet.memory.read(puppet.out, 8) == expected
    assert puppet.trap("Argc") == 3


def test_entity_tokens_come_one_at_a_time():
    puppet = Puppet(entities='{\n"classname" "a {b}"\n}')
    assert [puppet.text("GetEntityToken") for _ in range(4)] == ["{", "classname", "a {b}", "}"]
    assert puppet.trap("GetEntityToken", puppet.out, 8) == 0


def test_files_are_read_from_the_folder_and_written_to_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "pak0.pk3", "w") as archive:
        archive.writestr("Scripts/A.txt", "hello")
    puppet = Puppet(files=tmp_path)
    handle = puppet.out + 64
    assert (puppet.trap("FS_FOpenFile", "../pak0.pk3", handle, 0), puppet.word(handle)) == (-1, 0)
    assert puppet.trap("FS_Read", puppet.out, -1, 0) == 0
    assert (puppet.trap("FS_FOpenFile", "scripts\\a.txt", handle, 0), puppet.word(handle)) == (5, 1)
    puppet.trap("FS_Seek", 1, -4, 1)
    puppet.trap("FS_Read", puppet.out, 9, 1)
    assert puppet.memory.read(puppet.out, 5) == b"ello\0"
    assert (puppet.trap("FS_FOpenFile", "scripts/b.txt", handle, 1), puppet.word(handle)) == (0, 2)
    puppet.trap("FS_Write", "new", 3, 2)
    puppet.trap("FS_FCloseFile", 1)
    assert (puppet.trap("FS_FOpenFile", "scripts/b.txt", handle, 0), puppet.word(handle)) == (3, 1)
    assert puppet.trap("FS_GetFileList", "scripts", ".txt", puppet.out, 64) == 2
    assert puppet.memory.read(puppet.out, 12) == b"a.txt\0b.txt\0"
    assert [path.name for path in tmp_path.iterdir()] == ["pak0.pk3"]


def test_linking_sets_solid_and_the_grown_box(puppet):
    puppet.box(1, (100, 0, 50), mins=(-15, -15, -24), maxs=(15.9, 15, 300))
    puppet.box(2, (0, 0, 0), contents=32)
    puppet.brush(3, 2, origin=(0, 0, 7), angles=(0, 90, 0))
    assert [puppet.field(n, "solid") for n in (1, 2, 3)] == [255 << 16 | 24 << 8 | 15, 0, 0xFFFFFF]
    assert [puppet.field(3, name) for name in ("model", "contents", "link_count")] == [2, -1, 1]
    reach = [puppet.memory.read(puppet.entity(n) + FIELDS["absmin"], 12) for n in (1, 3)]
    radius = struct.unpack("<f", floats((21**2 + 21**2 + 65**2) ** 0.5))[0]
    assert reach == [floats(84, -16, 25), floats(-radius - 1, -radius - 1, 7 - radius - 1)]


def test_a_box_lists_a_sectors_newest_first_then_the_upper_half_then_the_lower(puppet):
    for number, x in ((1, -300), (2, 300), (3, -8), (4, -8), (3, -8)):
        puppet.box(number, (x, -300, 0))
    below_the_gate = (-999, -999, -99), (999, 0, 99)
    assert puppet.in_box(*below_the_gate) == [3, 4, 2, 1]
    assert puppet.in_box(*below_the_gate, most=2) == [3, 4]
    assert puppet.in_box((311, -300, 0), (311, -300, 0)) == [2]
    puppet.trap("UnlinkEntity", puppet.entity(4))
    assert (puppet.in_box(*below_the_gate), puppet.field(4, "linked")) == ([3, 2, 1], 0)


def test_a_trace_meets_a_box_as_a_body(puppet):
    puppet.box(1, (100, -200, 50), contents=1)
    hit = puppet.trace((0, -200, 50), (128, -200, 50))
    assert (hit.entity, hit.end, hit.contents) == (1, (89.875, -200, 50), BODY)
    assert (hit.normal, hit.distance, hit.plane_type, hit.sign_bits) == ((-1, 0, 0), 10, 3, 1)
    # Its own contents let it be tried, but the brush that is tried is a body.
    assert puppet.trace((0, -200, 50), (128, -200, 50), mask=1).fraction == 1
    assert puppet.trace((0, -200, 50), (128, -200, 50), mask=BODY).fraction == 1
    inside = puppet.trace((100, -200, 50), (101, -200, 50))
    assert (inside.all_solid, inside.fraction, inside.entity) == (True, 0, 1)
    assert puppet.trap("PointContents", (100, -200, 60), NONE) == BODY
    assert puppet.trap("PointContents", (100, -200, 60), 1) == 0


def test_a_trace_passes_over_its_own_its_missiles_and_its_owners_others(puppet):
    puppet.box(1, (50, -200, 50), owner=9)
    puppet.box(2, (100, -200, 50), owner=1)
    puppet.box(3, (150, -200, 50), owner=9)
    puppet.box(4, (200, -200, 50))
    hits = [puppet.trace((0, -200, 50), (300, -200, 50), skip=n).entity for n in (NONE, 1, 4, 9)]
    assert hits == [1, 4, 1, 2]


def test_the_first_listed_wins_a_tie_and_an_earlier_start_in_solid_is_kept(puppet):
    for number, x in ((1, 100), (2, 100), (3, 0)):
        puppet.box(number, (x, -200, 50))
    hit = puppet.trace((0, -200, 50), (128, -200, 50))
    assert (hit.entity, hit.start_solid, hit.all_solid) == (2, True, False)


def test_a_turned_brush_model_turns_the_normal_back_but_not_the_plane(puppet):
    # The door spans y from 200 to 208, so a quarter turn puts it at x from -208 to -200.
    puppet.brush(1, 1, origin=(0, 0, 16), angles=(0, 90, 0))
    hit = puppet.trace((-72, -100, 64), (-328, -100, 64))
    assert (hit.entity, hit.end, hit.normal[0]) == (1, (-199.875, -100, 64), 1)
    assert (hit.distance, hit.sign_bits) == (-200, 2)
    assert puppet.trap("PointContents", (-204, -100, 64), NONE) == 1
    touches = [
        puppet.trap("EntityContact", (x, -101, 63), (x + 2, -99, 65), puppet.entity(1))
        for x in (-201, -199)
    ]
    assert touches == [1, 0]


def two_rooms(rows):
    """The yard, with a cluster and an area on each side of x = 0."""
    leafs = struct.pack("<2i24x4i", 0, 0, 0, 1, 0, 2) + struct.pack("<2i24x4i", 1, 1, 1, 0, 2, 3)
    return Map(file_of({**lumps(), 4: leafs, 16: struct.pack("<2i", 2, 1) + bytes(rows)}))


def test_seeing_needs_the_clusters_bit_and_an_open_portal():
    puppet = Puppet(level=two_rooms([0b11, 0b10]))
    east, west = (50, 0, 9), (-50, 0, 9)

    def sights():
        return [puppet.trap("InPVS", *pair) for pair in ((east, west), (west, east), (west, west))]

    puppet.box(1, (0, 0, 0))
    puppet.box(2, (99, 0, 0))
    puppet.trap("AdjustAreaPortalState", puppet.entity(2), 1)
    assert sights() == [0, 0, 1]
    assert puppet.trap("InPVSIgnorePortals", east, west) == 1
    closed = puppet.game.snapshot()
    for is_open in (1, 1, 0):
        puppet.trap("AdjustAreaPortalState", puppet.entity(1), is_open)
    assert (sights(), puppet.trap("AreasConnected", 0, 1)) == ([1, 0, 1], 1)
    puppet.game.restore(closed)
    assert (sights(), puppet.trap("AreasConnected", 0, 1)) == ([0, 0, 1], 0)


def test_a_visibility_lump_that_is_cut_short_is_refused():
    with pytest.raises(BadInput, match="visibility lump is too short"):
        Puppet(level=two_rooms([0b11]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("TraceCapsule",), r"trap 43 \(TraceCapsule\)"),
        ((600,), "trap 600"),
        (("Error", "no spawn point"), "no spawn point"),
        (("Trace", 0), "Trace was given an unusable result"),
        (("EntitiesInBox", *EVERYWHERE, 64, 1 << 28), "unusable list"),
        (("LinkEntity", struct.pack("<i", 1024)), "entity 1024"),
        (("GetUsercmd", -1, 64), "client -1"),
        (("SetConfigstring", 1024, "x"), "configstring 1024"),
        (("SetBrushModel", bytes(516), "*3"), "not a brush model"),
        (("FS_Read", 64, 1, 7), "handle 7"),
    ],
)
def test_a_call_that_cannot_be_served_is_named(puppet, call, message):
    with pytest.raises(BadInput, match=message) as raised:
        puppet.trap(*call)
    assert "--" not in str(raised.value)


def test_a_model_number_that_the_map_lacks_is_a_fault(puppet):
    puppet.entity(15, model=99)
    with pytest.raises(BadInput, match="brush model is not in the map"):
        puppet.trace((200, 100, 50), (200, 100, 9))


def test_a_snapshot_holds_the_module_and_the_host(puppet):
    def everything():
        cvar = puppet.game.cvar("later"), puppet.trap("Cvar_VariableIntegerValue", "later")
        return puppet.in_box(*EVERYWHERE), puppet.text("GetConfigstring", 1), cvar, puppet.game.time

    before, early = everything(), puppet.game.snapshot()
    memory = bytes(puppet.memory.buffer)
    puppet.box(1, (0, 0, 0))
    puppet.trap("SetConfigstring", 1, "x")
    puppet.trap("Cvar_Set", "later", "5")
    puppet.game.run(Command(forward=[127] * 20))
    after, late = everything(), puppet.game.snapshot()
    later_memory = bytes(puppet.memory.buffer)
    assert after == ([1, 15], "x", ("5", 5), 550)
    for saved, expected, content in ((early, before, memory), (late, after, later_memory)) * 2:
        puppet.game.restore(saved)
        assert bytes(puppet.memory.buffer) == content
        assert everything() == expected


def test_a_restart_resets_memory_and_keeps_the_host(puppet):
    puppet.box(1, (0, 0, 0))
    puppet.trap("SetConfigstring", 1, "kept")
    saved = puppet.game.snapshot()
    puppet.server.restart()
    assert (puppet.word("inits"), puppet.word("frames"), puppet.game.time) == (1, 4, 800)
    assert puppet.text("GetConfigstring", 1) == "kept"
    # The entity is still on its list, though its memory now says that it is not linked.
    assert (puppet.in_box((0, 0, 0), (0, 0, 0)), puppet.field(1, "linked")) == ([1], 0)
    puppet.game.restore(saved)
    assert (puppet.field(1, "linked"), puppet.game.time) == (1, 400)


def test_a_watchpoint_sees_what_the_host_writes():
    puppet = Puppet("interpreter")
    address = puppet.entity(1) + FIELDS["link_count"]
    puppet.game.machine.watch(address)
    puppet.box(1, (0, 0, 0))
    stores = [(e.before, e.after) for e in puppet.game.machine.log if isinstance(e, LoggedStore)]
    assert stores == [(bytes(4), b"\1\0\0\0")]
