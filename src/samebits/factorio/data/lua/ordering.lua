-- `pairs` and `next` with one order on every run.
--
-- Stock Lua orders keys by a hash that is salted anew in each process. The game's Lua keeps the
-- order of insertion, which stock Lua does not record. It is recovered where it can be: from
-- `remember`, for the prototypes in data.raw, and from the source text, for a table whose keys are
-- all written out in the file that loops over it. Other tables go by number, then by alphabet.
local sources = ...
local raw_next, rawget, type, sort = next, rawget, type, table.sort
local getinfo, metatable_of, gmatch = debug.getinfo, debug.getmetatable, string.gmatch

local inserted = setmetatable({}, {__mode = "k"})
local serial = 0

local function remember(container, key)
  local ranks = inserted[container] or {}
  inserted[container] = ranks
  if rawget(container, key) == nil or not ranks[key] then
    serial = serial + 1
    ranks[key] = serial
  end
end

local assignments_by_source = {}

-- For each key that a file assigns, the places as line number plus a fraction for the column.
local function assignments(source)
  if not assignments_by_source[source] then
    local places, number = {}, 0
    for line in gmatch(sources[source], "([^\n]*)\n?") do
      number = number + 1
      for column, key in gmatch(line, "%f[%w_-]()([%w_-]+)[\"']?%]?%s*=%f[^=]") do
        local list = places[key] or {}
        places[key], list[#list + 1] = list, number + column / (#line + 1)
      end
    end
    assignments_by_source[source] = places
  end
  return assignments_by_source[source]
end

local function written_ranks(names, caller)
  if not (caller and sources[caller.source]) then return nil end
  local places, ranks = assignments(caller.source), {}
  for index = 1, #names do
    local list = places[names[index]]
    if not list then return nil end
    local at = #list
    while at > 1 and list[at] >= caller.currentline + 1 do at = at - 1 end
    ranks[names[index]] = list[at]
  end
  return ranks
end

local function ordered_keys(container, caller_level)
  local keys, names, others, count, ascending = {}, nil, nil, 0, true
  for key in raw_next, container do
    local kind = type(key)
    if kind == "number" then
      count = count + 1
      keys[count], ascending = key, ascending and key == count
    elseif kind == "string" then
      names = names or {}
      names[#names + 1] = key
    elseif kind ~= "boolean" then
      others = others or {}
      others[#others + 1] = key
    end
  end
  if not ascending then sort(keys) end
  if names and #names > 1 then
    local ranks = inserted[container]
      or caller_level and written_ranks(names, getinfo(caller_level, "Sl"))
    sort(names, ranks and function(a, b)
      local first, second = ranks[a] or 1 / 0, ranks[b] or 1 / 0
      if first == second then return a < b end
      return first < second
    end or nil)
  end
  for index = 1, names and #names or 0 do keys[#keys + 1] = names[index] end
  if rawget(container, false) ~= nil then keys[#keys + 1] = false end
  if rawget(container, true) ~= nil then keys[#keys + 1] = true end
  if others then
    -- Tables and functions have no order of their own, so go by what they name or stand for.
    local function label(key)
      local name = type(key) == "table" and rawget(key, "name") or rawget(container, key)
      return (type(name) == "string" or type(name) == "number") and name .. "" or ""
    end
    sort(others, function(a, b) return label(a) < label(b) end)
    for index = 1, #others do keys[#keys + 1] = others[index] end
  end
  return keys
end

local function expect_table(value, name)
  if type(value) ~= "table" then
    error("bad argument #1 to '" .. name .. "' (table expected, got " .. type(value) .. ")", 3)
  end
end

local function ordered_pairs(container)
  local metatable = metatable_of(container)
  if metatable and rawget(metatable, "__pairs") then return metatable.__pairs(container) end
  expect_table(container, "pairs")
  local keys, at = ordered_keys(container, 3), 0
  return function()
    while true do
      at = at + 1
      local key = keys[at]
      if key == nil then return nil end
      local value = rawget(container, key)
      if value ~= nil then return key, value end
    end
  end, container, nil
end

local walks = setmetatable({}, {__mode = "k"})

local function ordered_next(container, previous)
  expect_table(container, "next")
  if raw_next(container) == nil then return nil end
  local walk = walks[container]
  if previous == nil or not (walk and walk.places[previous]) then
    walk = {keys = ordered_keys(container), places = {}}
    for at = 1, #walk.keys do walk.places[walk.keys[at]] = at end
    walks[container] = walk
  end
  -- A key that was cleared meanwhile may be missing from a newer walk.
  for at = (previous ~= nil and walk.places[previous] or 0) + 1, #walk.keys do
    local value = rawget(container, walk.keys[at])
    if value ~= nil then return walk.keys[at], value end
  end
  return nil
end

return ordered_pairs, ordered_next, remember
