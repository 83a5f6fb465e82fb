-- Watches which mod changes each noise prototype, and picks what map generation needs of data.raw.
local to_json = ...
local raw_next, type, pcall, error, tostring = next, type, pcall, error, tostring
local DEPTH_LIMIT = 16
local NOISE_TYPES = {["noise-expression"] = true, ["noise-function"] = true}

local function copy(value, depth)
  if type(value) ~= "table" or depth > DEPTH_LIMIT then return value end
  local result = {}
  for key, item in raw_next, value do result[key] = copy(item, depth + 1) end
  return result
end

local function equal(value, copied)
  if value == copied then return true end
  if type(value) ~= "table" or type(copied) ~= "table" then return false end
  for key, item in raw_next, copied do
    if value[key] ~= item and not equal(value[key], item) then return false end
  end
  for key in raw_next, value do
    if copied[key] == nil then return false end
  end
  return true
end

local function each_prototype(raw, visit)
  for kind, prototypes in raw_next, raw do
    if type(prototypes) == "table" then
      for name, prototype in raw_next, prototypes do
        if type(prototype) == "table" then visit(kind, name, prototype) end
      end
    end
  end
end

local seen, changed_by = {}, {}

local function attribute_changes(raw, mod)
  each_prototype(raw, function(kind, name, prototype)
    local watched = NOISE_TYPES[kind] and prototype or prototype.autoplace
    if not watched then return end
    seen[kind], changed_by[kind] = seen[kind] or {}, changed_by[kind] or {}
    if not equal(watched, seen[kind][name]) then
      seen[kind][name], changed_by[kind][name] = copy(watched, 0), mod
    end
  end)
end

-- `fields_by_type[kind]` lists the fields to keep, or is true for all of them.
local function export(raw, fields_by_type, placeable_fields)
  local kept = {}
  each_prototype(raw, function(kind, name, prototype)
    local fields = fields_by_type[kind] or prototype.autoplace and placeable_fields
    if not fields then return end
    local part = fields == true and prototype or {}
    for index = 1, fields == true and 0 or #fields do
      part[fields[index]] = prototype[fields[index]]
    end
    local ok, text = pcall(to_json, part)
    if not ok then error(tostring(kind) .. " '" .. tostring(name) .. "': " .. tostring(text), 0) end
    kept[kind] = kept[kind] or {}
    kept[kind][name] = text
  end)
  return to_json{raw = kept, changed_by = changed_by}
end

return attribute_changes, export
