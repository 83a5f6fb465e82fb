"""The layout of an inflated map exchange string, between its version and its checksum."""

from collections.abc import Mapping

from samebits.factorio.exchange.codecs import (
    F32,
    F64,
    FLAG,
    POSITION,
    TEXT,
    U32,
    Codec,
    listed,
    named,
    optional,
    raw_bytes,
    record,
)

DISPATCH_COOLDOWN = "build_base_unit_dispatch_cooldown"
FIRST_WITH_DISPATCH_COOLDOWN = (2, 1, 14)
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
_MAP_GEN_SETTINGS = {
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
    "cliff_settings": record(
        {
            "name": TEXT,
            "control": TEXT,
            "cliff_elevation_0": F32,
            "cliff_elevation_interval": F32,
            "cliff_smoothing": F32,
            "richness": F32,
        }
    ),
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


def _optionals(fields: Mapping[str, Codec]) -> Codec:
    return record({key: optional(codec) for key, codec in fields.items()})


def layout(*, with_dispatch_cooldown: bool) -> Codec:
    later = {DISPATCH_COOLDOWN: U32} if with_dispatch_cooldown else {}
    map_settings = {
        "pollution": _optionals(_POLLUTION),
        "enemy_evolution": _optionals(_ENEMY_EVOLUTION),
        "enemy_expansion": _optionals(_ENEMY_EXPANSION | later),
        "unit_group": _optionals(_UNIT_GROUP),
        "path_finder": _optionals(_PATH_FINDER),
        "max_failed_behavior_count": U32,
        "difficulty_settings": record(
            {"technology_price_multiplier": F64, "spoil_time_modifier": F64}
        ),
        "asteroids": _optionals(_ASTEROIDS),
    }
    return record(
        {"map_gen_settings": record(_MAP_GEN_SETTINGS), "map_settings": record(map_settings)}
    )
