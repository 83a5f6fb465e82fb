"""Pmove and its callees, lifted and given real structures.

Four things are known of the game, and not inferred. The tests that come with the code hold it to
all of them.

- A call moves one player, so there is one `pmove_t` and one `playerState_t`.
- Each step clears `pml` before it reads it, so that need not outlive a call.
- `step_count` is only for the debug messages, and goes with them.
- Of the other globals, the game sets those that start as zero and never changes the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from samebits import emit
from samebits.decompile.expressions import Access, Invocation, MemberOf, Named, Routine
from samebits.decompile.layouts import (
    ArrayOf,
    DataType,
    Member,
    Parameter,
    Pointer,
    Signature,
    Struct,
    struct_behind,
)
from samebits.decompile.objects.bodies import map_each_body, map_each_node
from samebits.decompile.objects.conversion import CONTEXT_NAME, Homes
from samebits.decompile.objects.nodes import Aggregate
from samebits.decompile.objects.pipeline import with_objects
from samebits.decompile.statements import Assignment, Body, Definition, all_nodes
from samebits.decompile.types.rewriter import by_name
from samebits.emit import c_projects
from samebits.emit.projects import Project, ProjectModule
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr
from samebits.ir.types import I32
from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift.functions import Lifter
from samebits.qvm.lift.routines import CHECKED_DIVISIONS, WORD
from samebits.qvm.lift.sources import deep_recursion
from samebits.qvm.profiles import Profile
from samebits.support.errors import BadInput
from samebits.urt import layouts
from samebits.urt.export.engine_calls import EngineCalls
from samebits.urt.export.tables import Constants
from samebits.urt.movement.layout import Layout

_MODULES = {
    "frame": (
        "A command, its steps, and the choice of a movement mode for each.",
        "pmove pmove_single update_view_angles drop_timers check_crouch",
    ),
    "ground": (
        "Walking and running, jumping, and finding the ground and landing on it.",
        "ground_move check_jump set_movement_direction ground_trace ground_trace_missed "
        "escape_from_solid landing",
    ),
    "air": ("Falling, air control and wall jumps.", "air_move nearest_direction"),
    "water": (
        "Swimming, and jumping out of water.",
        "water_move check_water_jump water_jump_move set_water_level water_events",
    ),
    "ladder": ("Climbing ladders.", "ladder_move check_ladder"),
    "ledge": (
        "Grabbing and climbing ledges.",
        "ledge_move check_ledge check_hand_hold level_forward",
    ),
    "slide": (
        "Moving the box through the world: sliding along what it meets, and stepping up.",
        "step_slide_move try_step slide_move add_touch",
    ),
    "spectator": ("Flying as a spectator.", "spectator_move"),
    "noclip": ("Flying through walls.", "noclip"),
    "dead": ("A body that slides to rest.", "dead_move"),
    "animation": (
        "Animations and footsteps.",
        "footsteps footstep_event idle_torso start_legs_animation continue_legs_animation "
        "force_legs_animation start_torso_animation continue_torso_animation force_torso_animation",
    ),
    "weapons": (
        "Weapons, bandages and kicks, which the game runs as a part of movement.",
        "weapon_logic can_fire recover_spread begin_weapon_change finish_weapon_change "
        "change_fire_mode check_reload check_bandage check_kick check_button_128 "
        "find_weapon_slot has_item find_item_slot",
    ),
}
"""By the shipped names. Any other function of the game goes in `common`."""
_COMMON = "What the movement modes share: friction, acceleration, stamina and events."
_MATH = "Small steps of arithmetic, each with the game's order of roundings."


@dataclass(frozen=True)
class Movement:
    project: Project
    settings: Struct
    addresses: Mapping[Member, int]
    """Where the game keeps each of the settings."""


def lift_movement(image: Image, layout: Layout, profile: Profile) -> Movement:
    if layout.entry != layouts.entry_of("pmove"):
        raise BadInput(f"{image.name} does not have Pmove where Urban Terror 4.3.4 has it")
    namespace = emit.new_namespace()
    for name in (CONTEXT_NAME, *c_projects.RESERVED):
        namespace.claim(name)
    with deep_recursion():
        lifter = Lifter(image, profile, layout.names, namespace, whole_frames=False)
        for entry in lifter.callees_first([layout.entry]):
            lifter.lift(entry)
        return _Assembly(lifter, layout).movement()


class _Assembly:
    def __init__(self, lifter: Lifter, layout: Layout) -> None:
        self._lifter, self._layout = lifter, layout
        names = lifter.names
        self._move, self._state, self._trace = map(
            names.struct_named, ("pmove_t", "playerState_t", "trace_t")
        )
        self._constants = Constants(lifter.image.data, lifter.namespace)
        events = ((f"EVENT_{name.upper()}", number) for number, name in layout.events.items())
        self._events = Member("events", 0, WORD, values=tuple(events))

    def movement(self) -> Movement:
        lifter = self._lifter
        definitions = self._prepared()
        settings, addresses = self._settings(definitions)
        homes = self._homes(settings, addresses)
        entry = lifter.definitions[self._layout.entry].routine
        functions = with_objects(entry, definitions, lifter.vectors, homes, lifter.namespace)
        for each in functions:
            each.body = map_each_node(each.body, self._with_named_arguments)
        inside = [struct_behind(each.type) or each.type for each in homes.context.members.values()]
        held = (*inside, self._trace, *(each.layout for each in self._constants.tables))
        structs = {
            struct: [each for each in struct.members.values() if self._is_kept(struct, each)]
            for outer in held
            for struct in _structs_in(outer)
        }
        world = next(each for each in structs if each.name == "collision")
        structs[world] = structs.pop(world)
        project = Project(
            _in_modules(functions),
            functions[0].routine,
            lifter.namespace,
            homes.context,
            structs,
            notes={each: _NOTES.get(each.name, "") for each in (*structs, homes.context)},
            defaults={settings: self._default_settings(settings, addresses)},
            read_only={settings},
            constants=self._constant_groups(structs),
            tables=self._constants.tables,
            c_prefix="pm_",
        )
        return Movement(project, settings, addresses)

    def _prepared(self) -> list[Definition]:
        """With no traps, no debug messages and no count of steps."""
        lifter, counter = self._lifter, layouts.address_of("step_count")
        engine = EngineCalls(lifter.image.module, lifter.profile)

        def uncounted(body: Body) -> Body:
            return tuple(
                each
                for each in body
                if not (isinstance(each, Assignment) and self._global_in(each.target) == counter)
            )

        for helper in lifter.vectors.definitions.values():
            helper.body = engine.replaced_in(helper.body)
        definitions = []
        for entry, each in lifter.definitions.items():
            known = lifter.names.functions.get(entry)
            place = f"Instructions {entry} to {flow.function_at(lifter.image, entry).end - 1}."
            body = map_each_body(engine.replaced_in(each.body), uncounted)
            about = f"{known.note} {place}" if known else place
            definitions.append(replace(each, body=body, comments=[about]))
        return [*definitions, *engine.definitions.values(), *CHECKED_DIVISIONS.values()]

    def _global_in(self, target: Expr) -> int | None:
        match target:
            case Access(MemberOf(_, struct, member)) if struct is self._lifter.globals:
                return member.offset
        return None

    def _settings(self, definitions: Sequence[Definition]) -> tuple[Struct, dict[Member, int]]:
        """The globals that start as zero, other than the movement's own, one after another."""
        lifter, own = self._lifter, {layouts.address_of("pm"), layouts.address_of("pml")}
        places = (
            n for each in definitions for n in all_nodes(each.body) if isinstance(n, MemberOf)
        )
        used = {each.member for each in places if each.struct is lifter.globals}
        settings, addresses = Struct("settings", 0), {}
        for each in sorted(used, key=lambda member: member.offset):
            if each.offset >= len(lifter.image.data) and each.offset not in own:
                note = lifter.names.globals[each.offset].note
                member = settings.members[each.name] = replace(
                    each, offset=settings.size, note=note
                )
                addresses[member] = each.offset
                settings.size += each.type.size
        return settings, addresses

    def _default_settings(self, settings: Struct, addresses: Mapping[Member, int]) -> Aggregate:
        cvars = {self._layout.field(name): value for name, value in self._layout.cvars.values()}
        given = {field.offset: value for field, value in cvars.items() if field.root == "global"}
        values = (
            constant(int(str(given[at])), I32) if at in given else Aggregate(member.type)
            for member, at in addresses.items()
        )
        return Aggregate(settings, tuple(values))

    def _homes(self, settings: Struct, addresses: Mapping[Member, int]) -> Homes:
        lifter = self._lifter
        by_address = {each.offset: each for each in lifter.globals.members.values()}
        pml = by_address[layouts.address_of("pml")]
        pointers = [each for each in self._move.members.values() if each.signature]
        world = Struct("collision", 0, {each.name: self._method(each) for each in pointers})
        parts: dict[str, DataType] = {
            "pm": Pointer(self._move),
            "ps": Pointer(self._state),
            "settings": Pointer(settings),
            "world": Pointer(world),
            "pml": pml.type,
        }
        own = {name: Member(name, 0, layout) for name, layout in parts.items()}
        in_context = {by_address[at]: (own["settings"], each) for each, at in addresses.items()}

        def locals_of(routine: Routine) -> dict[int, Member]:
            known = lifter.names.functions.get(routine.address or -1)
            return {each.offset: each for each in known.locals} if known else {}

        return Homes(
            Struct("movement", 0, own),
            lifter.globals,
            {**in_context, pml: (own["pml"],)},
            self._constants.value_of,
            {each: (own["world"], world.members[each.name]) for each in pointers},
            locals_of,
        )

    def _method(self, pointer: Member) -> Member:
        """It takes vectors by value, and returns the trace that the engine's function writes."""
        assert pointer.signature
        parameters = [
            Parameter(each.name, each.type.target if isinstance(each.type, Pointer) else each.type)
            for each in pointer.signature.parameters
        ]
        result = parameters.pop(0).type if parameters[0].type is self._trace else WORD
        signature = Signature(tuple(parameters), result)
        return replace(pointer, signature=signature, note=_NOTES.get(pointer.name, ""))

    def _is_kept(self, struct: Struct, member: Member) -> bool:
        """The context holds what the pmove_t pointed to."""
        return struct is not self._move or not (member.signature or struct_behind(member.type))

    def _with_named_arguments(self, node: Expr) -> Expr:
        if not isinstance(node, Invocation):
            return node
        holders = {"event": self._events, "mask": self._trace.members.get("contents")}

        def named(given: Expr, parameter: str) -> Expr:
            holder = holders.get(parameter)
            return (
                by_name(holder, given, self._lifter)
                if holder and isinstance(given, Const)
                else given
            )

        names = (each.name for each in node.routine.parameters)
        return node.with_parts(tuple(map(named, node.operands, names)))

    def _constant_groups(
        self, structs: Mapping[Struct, Sequence[Member]]
    ) -> dict[str, list[Named]]:
        groups, seen = {"The game's tuning.": self._constants.numbers}, set[Named]()
        for member in (*(each for members in structs.values() for each in members), self._events):
            named = (self._lifter.name_constant(n, constant(v, I32)) for n, v in member.values)
            if new := [each for each in named if each not in seen]:
                groups[f"{'Bits' if member.is_flags else 'Values'} of `{member.name}`."] = new
                seen.update(new)
        return groups


_NOTES = {
    "movement": "What every step of one call works on.",
    "pmove_t": "One command with its options, and what came of it.",
    "playerState_t": "The part of the game's playerState that has names. It lasts between calls.",
    "usercmd_t": "What the player does in one frame.",
    "trace_t": "Where a moving box first meets the world.",
    "pml_t": "What one step has found out so far.",
    "settings": "What the game sets outside the movement code.",
    "collision": "The world, as the movement asks about it.",
    "trace": "Moves a box from `start` to `end`, until it meets contents that are in `mask`.",
    "point_contents": "The contents of everything at `point`.",
}


def _structs_in(layout: DataType) -> Iterator[Struct]:
    """Each after those that it holds."""
    if isinstance(layout, ArrayOf):
        yield from _structs_in(layout.element)
    elif isinstance(layout, Struct):
        for member in layout.members.values():
            yield from _structs_in(member.type)
        yield layout


def _in_modules(functions: Sequence[Definition]) -> list[ProjectModule]:
    left = {each.routine.address: each for each in functions if each.routine.address is not None}
    modules = []
    for name, (about, listed) in _MODULES.items():
        entries = map(layouts.entry_of, listed.split())
        modules.append(ProjectModule(name, about, [left.pop(e) for e in entries if e in left]))
    helpers = [each for each in functions if each.routine.address is None]
    common = ProjectModule("common", _COMMON, [left[entry] for entry in sorted(left)])
    return [*modules, common, ProjectModule("math", _MATH, helpers)]
