"""The layouts of an inflated map exchange string, between its version and its checksum.

A string has no field names or lengths, so a field that a version adds or drops moves all that
follows. The tables here list every field that any version has, and `LAYOUTS` says which of them
each run of versions lacks. The map-gen settings come first and are the same in all of 2.x.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from samebits.factorio.exchange.codecs import (
    F32,
    F64,
    FLAG,
    POSITION,
    TEXT,
    U8,
    U32,
    Codec,
    listed,
    named,
    optional,
    raw_bytes,
    record,
)
from samebits.factorio.versions import Version

Fields: TypeAlias = Mapping[str, "Codec | Fields"]

DISPATCH_COOLDOWN = "build_base_unit_dispatch_cooldown"
# Fields that the game's JSON leaves out, with the values that every known string has.
UNNAMED_FIELDS = {
    "area_to_generate_at_start": {
        "left_top": {"x": -224, "y": -224},
        "right_bottom": {"x": 224, "y": 224},
        "orientation": "00000180",
    },
    "territory_settings": "00",
}

_SLIDERS = named(record({"frequency": F32, "size": F32, "richness": F32}))
_MAP_GEN_SETTINGS: Fields = {
    "terrain_segmentation": F32,
    "water": F32,
    "autoplace_controls": _SLIDERS,
    "autoplace_settings": named(record({"treat_missing_as_default": FLAG, "settings": _SLIDERS})),
    "default_enable_all_autoplace_controls": FLAG,
    "seed": U32,
    "width": U32,
    "height": U32,
    "area_to_generate_at_start": record(
        {"left_top": POSITION, "right_bottom": POSITION, "orientation": raw_bytes(4)}
    ),
    "starting_area": F32,
    "peaceful_mode": FLAG,
    "no_enemies_mode": FLAG,
    "starting_points": listed(POSITION),
    "property_expression_names": named(TEXT),
    "cliff_settings": {
        "name": TEXT,
        "control": TEXT,
        "cliff_elevation_0": F32,
        "cliff_elevation_interval": F32,
        "cliff_smoothing": F32,
        "richness": F32,
    },
    "territory_settings": raw_bytes(1),
}
_POLLUTION = {
    "enabled": FLAG,
    "diffusion_ratio": F64,
    "min_to_diffuse": F64,
    "ageing": F64,
    "expected_max_per_chunk": F64,
    "min_to_show_per_chunk": F64,
    "min_pollution_to_damage_trees": F64,
    "pollution_with_max_forest_damage": F64,
    "pollution_per_tree_damage": F64,
    "pollution_restored_per_tree_damage": F64,
    "max_pollution_to_restore_trees": F64,
    "enemy_attack_pollution_consumption_modifier": F64,
}
_STEERING = {
    "radius": F64,
    "separation_factor": F64,
    "separation_force": F64,
    "force_unit_fuzzy_goto_behavior": FLAG,
}
_ENEMY_EVOLUTION = {
    "enabled": FLAG,
    "time_factor": F64,
    "destroy_factor": F64,
    "pollution_factor": F64,
}
_ENEMY_EXPANSION = {
    "enabled": FLAG,
    "max_expansion_distance": U32,
    "min_expansion_distance": U32,
    "friendly_base_influence_radius": U32,
    "enemy_building_influence_radius": U32,
    "building_coefficient": F64,
    "other_base_coefficient": F64,
    "neighbouring_chunk_coefficient": F64,
    "neighbouring_base_chunk_coefficient": F64,
    "max_colliding_tiles_coefficient": F64,
    "settler_group_min_size": U32,
    "settler_group_max_size": U32,
    "evolution_group_size_factor": F64,
    "min_expansion_cooldown": U32,
    "max_expansion_cooldown": U32,
    DISPATCH_COOLDOWN: U32,
}
_UNIT_GROUP = {
    "min_group_gathering_time": U32,
    "max_group_gathering_time": U32,
    "max_wait_time_for_late_members": U32,
    "max_group_radius": F64,
    "min_group_radius": F64,
    "max_member_speedup_when_behind": F64,
    "max_member_slowdown_when_ahead": F64,
    "max_group_slowdown_factor": F64,
    "max_group_member_fallback_factor": F64,
    "member_disown_distance": F64,
    "tick_tolerance_when_member_arrives": U32,
    "max_gathering_unit_groups": U32,
    "max_unit_group_size": U32,
}
_PATH_FINDER = {
    "fwd2bwd_ratio": U32,
    "goal_pressure_ratio": F64,
    "use_path_cache": FLAG,
    "max_steps_worked_per_tick": F64,
    "max_work_done_per_tick": U32,
    "short_cache_size": U32,
    "long_cache_size": U32,
    "short_cache_min_cacheable_distance": F64,
    "short_cache_min_algo_steps_to_cache": U32,
    "long_cache_min_cacheable_distance": F64,
    "cache_max_connect_to_cache_steps_multiplier": U32,
    "cache_accept_path_start_distance_ratio": F64,
    "cache_accept_path_end_distance_ratio": F64,
    "negative_cache_accept_path_start_distance_ratio": F64,
    "negative_cache_accept_path_end_distance_ratio": F64,
    "cache_path_start_distance_rating_multiplier": F64,
    "cache_path_end_distance_rating_multiplier": F64,
    "stale_enemy_with_same_destination_collision_penalty": F64,
    "ignore_moving_enemy_collision_distance": F64,
    "enemy_with_different_destination_collision_penalty": F64,
    "general_entity_collision_penalty": F64,
    "general_entity_subsequent_collision_penalty": F64,
    "extended_collision_penalty": F64,
    "max_clients_to_accept_any_new_request": U32,
    "max_clients_to_accept_short_new_request": U32,
    "direct_distance_to_consider_short_request": U32,
    "short_request_max_steps": U32,
    "short_request_ratio": F64,
    "min_steps_to_check_path_find_termination": U32,
    "start_to_goal_cost_multiplier_to_terminate_path_find": F64,
    "overload_levels": listed(U32),
    "overload_multipliers": listed(F64),
    "negative_path_cache_delay_interval": U32,
}
_ASTEROIDS = {
    "spawning_rate": F64,
    "max_ray_portals_expanded_per_tick": U32,
}


def _optionals(fields: Mapping[str, Codec]) -> Fields:
    return {key: optional(codec) for key, codec in fields.items()}


_MAP_SETTINGS: Fields = {
    "pollution": _optionals(_POLLUTION),
    "steering": {"default": _optionals(_STEERING), "moving": _optionals(_STEERING)},
    "enemy_evolution": _optionals(_ENEMY_EVOLUTION),
    "enemy_expansion": _optionals(_ENEMY_EXPANSION),
    "unit_group": _optionals(_UNIT_GROUP),
    "path_finder": _optionals(_PATH_FINDER),
    "max_failed_behavior_count": U32,
    "difficulty_settings": {
        "recipe_difficulty": U8,
        "technology_difficulty": U8,
        "technology_price_multiplier": F64,
        "research_queue_setting": U8,
        "spoil_time_modifier": F64,
    },
    "asteroids": _optionals(_ASTEROIDS),
}


@dataclass(frozen=True)
class Layout:
    first: Version
    last: Version
    lacks: frozenset[str]
    """Names of fields, at any depth."""

    @property
    def map_gen_fields(self) -> dict[str, Codec]:
        return self._present(_MAP_GEN_SETTINGS)

    @property
    def map_fields(self) -> dict[str, Codec]:
        return self._present(_MAP_SETTINGS)

    def _present(self, fields: Fields) -> dict[str, Codec]:
        return {
            key: field if isinstance(field, Codec) else record(self._present(field))
            for key, field in fields.items()
            if key not in self.lacks
        }

    def fitted(self, settings: Mapping[str, object]) -> dict[str, object]:
        """Map settings without the fields that only other versions have."""
        return {
            key: self.fitted(value) if isinstance(value, Mapping) else value
            for key, value in settings.items()
            if key not in self.lacks
        }


_ONLY_1_1 = frozenset(
    {"terrain_segmentation", "water"}
    | {"recipe_difficulty", "technology_difficulty", "research_queue_setting"}
)
_SINCE_2_0 = frozenset(
    {"no_enemies_mode", "control", "cliff_smoothing", "territory_settings"}
    | {"spoil_time_modifier", "asteroids"}
)
_SINCE_2_1 = {"min_expansion_distance", "evolution_group_size_factor", DISPATCH_COOLDOWN}
_GONE_IN_2_1 = _ONLY_1_1 | {"steering"}
_ANY = 0xFFFF
NEWEST_KNOWN = (2, 1, 25)
# No string of 2.1.13 or 2.1.18 is known, so each is in two runs, with the shorter layout first.
LAYOUTS = (
    Layout((0, 0, 0), (1, _ANY, _ANY), _SINCE_2_0 | _SINCE_2_1),
    Layout((2, 0, 0), (2, 0, _ANY), _ONLY_1_1 | _SINCE_2_1),
    Layout((2, 1, 0), (2, 1, 13), _GONE_IN_2_1 | {DISPATCH_COOLDOWN}),
    Layout((2, 1, 18), (_ANY, _ANY, _ANY), _GONE_IN_2_1 | {"max_pollution_to_restore_trees"}),
    Layout((2, 1, 13), (2, 1, 18), _GONE_IN_2_1),
)


def layouts_of(version: Version) -> list[Layout]:
    """The one or two layouts that a version may have."""
    return [layout for layout in LAYOUTS if layout.first <= version[:3] <= layout.last]
