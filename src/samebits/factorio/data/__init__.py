"""The game's data stage: mods, their sandboxed Lua, and the prototypes that shape a map."""
