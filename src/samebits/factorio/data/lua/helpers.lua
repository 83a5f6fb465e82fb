-- The game's `helpers`, as far as the settings and data stages have it, and `string.pack`.
local host, job, to_json, load_text, evaluate_expression = ...
local type, error, select, pairs, gmatch, unpack = type, error, select, pairs, string.gmatch, table.unpack

local function ignore() end

local function text(value)
  if type(value) ~= "string" and type(value) ~= "number" then
    error("string expected, got " .. type(value), 3)
  end
  return value .. ""
end

local helpers = {
  object_name = "LuaHelpers",
  game_version = job.mods.base,
  stage = job.has_stage_name and (job.stage == "data" and "prototype" or job.stage) or nil,
  evaluate_expression = evaluate_expression,
  -- Nothing leaves the sandbox.
  write_file = ignore,
  remove_path = ignore,
  send_udp = ignore,
}

function helpers.table_to_json(value) return to_json(value, pairs) end

function helpers.json_to_table(json)
  local literal = host.json_as_lua(text(json))
  local chunk = literal and load_text("return " .. literal, "=json", {})
  if chunk then return chunk() end
  return nil
end

function helpers.encode_string(value) return (host.deflate(text(value))) end

function helpers.decode_string(value) return (host.inflate(text(value))) end

function helpers.multilingual_to_lower(value) return host.lower(text(value)) or value end

function helpers.compare_versions(first, second)
  local next_first, next_second = gmatch(first, "%d+"), gmatch(second, "%d+")
  for _ = 1, 3 do
    local difference = (next_first() or 0) - (next_second() or 0)
    if difference ~= 0 then return difference < 0 and -1 or 1 end
  end
  return 0
end

local DIRECTIONS = {
  [0] = "North", "NorthNorthEast", "NorthEast", "EastNorthEast",
  "East", "EastSouthEast", "SouthEast", "SouthSouthEast",
  "South", "SouthSouthWest", "SouthWest", "WestSouthWest",
  "West", "WestNorthWest", "NorthWest", "NorthNorthWest",
}

function helpers.direction_to_string(direction)
  return DIRECTIONS[direction] or error("not a direction", 2)
end

local function results(succeeded, ...)
  if succeeded then return ... end
  error(... or "the data is too long to pack", 2)
end

for _, name in ipairs{"pack", "unpack", "packsize"} do
  string[name] = function(...)
    local arguments, count = {...}, select("#", ...)
    while count > 0 and arguments[count] == nil do count = count - 1 end
    for index = 1, count do
      local value = arguments[index]
      if type(value) ~= "string" and type(value) ~= "number" then
        error("bad argument #" .. index .. " to '" .. name .. "' (got " .. type(value) .. ")", 2)
      end
      -- A whole number travels as an integer, which has no negative zero.
      if value == 0 and 1 / value < 0 then arguments[index] = "-0.0" end
    end
    return results(host.pack(name, unpack(arguments, 1, count)))
  end
end

return helpers
