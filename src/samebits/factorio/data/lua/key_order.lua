-- `pairs` and `next` in the game's order: list items first, then other keys as they were inserted.
--
-- Stock Lua orders keys by a hash that is salted anew in each process. So each table gets a hidden
-- metatable, its "shape", which lists its keys and has a __newindex that adds to the list. Tables
-- from one constructor share a shape until one of them gains a key. `constructors.py` rewrites the
-- source so that every constructor comes through here.
--
-- When a mod gives a table a metatable of its own, the shape moves to a side table. Keys that
-- nothing recorded, as in a table from a library function, come last, by number and by alphabet.
local raw_next, rawget, raw_set, type, error, sort = next, rawget, rawset, type, error, table.sort
local raw_getmetatable, raw_setmetatable = getmetatable, setmetatable
local metatable_of, gmatch, sub = debug.getmetatable, string.gmatch, string.sub
-- The game loops over these numbers in rising order, whenever they were inserted.
local LAST_SORTED_INDEX = 1024
-- The key that marks a shape: true if one table has it alone, and false if it is shared.
local IS_OWN = {}

local displaced = raw_setmetatable({}, {__mode = "k"})
local insert

local function is_shape(metatable) return metatable and rawget(metatable, IS_OWN) ~= nil end

local function shape_of(container)
  local metatable = metatable_of(container)
  return is_shape(metatable) and metatable or displaced[container]
end

local function is_sorted_index(key)
  return type(key) == "number" and key >= 1 and key <= LAST_SORTED_INDEX and key % 1 == 0
end

local function set_order(container, keys)
  local shape = {__newindex = insert, [IS_OWN] = true}
  for index = 1, #keys do shape[index] = keys[index] end
  local metatable = metatable_of(container)
  if metatable and not is_shape(metatable) then
    displaced[container] = shape
  else
    raw_setmetatable(container, shape)
  end
  return shape
end

function insert(container, key, value)
  if key == nil or key ~= key then error("table index is " .. (key and "NaN" or "nil"), 2) end
  raw_set(container, key, value)
  if value == nil or is_sorted_index(key) then return end
  local shape = shape_of(container)
  if not (shape and shape[IS_OWN]) then shape = set_order(container, shape or {}) end
  shape[#shape + 1] = key
end

local shapes, computed_keys = {}, {}

local function constructed(site, value)
  local shape = shapes[site]
  if shape then return raw_setmetatable(value, shape) end
  if site == "\2" then
    computed_keys[#computed_keys + 1] = value
    return value
  end
  if sub(site, 1, 1) ~= "\1" then error("attempt to call a string value", 2) end
  local keys, is_fixed = {}, true
  for key in gmatch(sub(site, 2), "[^,]+") do keys[#keys + 1] = key end
  for index = #keys, 1, -1 do
    if keys[index] == "?" then
      keys[index], is_fixed = computed_keys[#computed_keys] or "?", false
      computed_keys[#computed_keys] = nil
    end
  end
  shape = set_order(value, keys)
  if is_fixed then shape[IS_OWN], shapes[site] = false, shape end
  return value
end
metatable_of("").__call = constructed

local function label(container, key)
  local kind = type(key)
  if kind == "number" or kind == "string" then return kind, key end
  if kind == "boolean" then return "truth", key and 1 or 0 end
  -- Tables and functions have no order of their own, so go by what they name or stand for.
  local name = kind == "table" and rawget(key, "name") or rawget(container, key)
  return "value", (type(name) == "string" or type(name) == "number") and name .. "" or ""
end

local function append_sorted(keys, more, container)
  sort(more, function(a, b)
    local first_kind, first = label(container, a)
    local second_kind, second = label(container, b)
    if first_kind == second_kind then return first < second end
    return first_kind < second_kind
  end)
  for index = 1, #more do keys[#keys + 1] = more[index] end
end

local function ordered_keys(container)
  local keys, length = {}, 0
  while rawget(container, length + 1) ~= nil do
    length = length + 1
    keys[length] = length
  end
  local pending, indices
  for key, value in raw_next, container do
    if type(key) == "number" and key >= 1 and key <= length and key % 1 == 0 then
      -- It is in the list already.
    elseif is_sorted_index(key) then
      indices = indices or {}
      indices[#indices + 1] = key
    elseif value ~= insert then
      pending = pending or {}
      pending[key] = 0
    end
  end
  if indices then append_sorted(keys, indices, container) end
  if not pending then return keys end
  -- A key that was removed and inserted again is listed twice, and has the later place.
  local shape = shape_of(container) or {}
  for index = 1, #shape do
    if pending[shape[index]] then pending[shape[index]] = index end
  end
  for index = 1, #shape do
    local key = shape[index]
    if pending[key] == index then keys[#keys + 1], pending[key] = key, nil end
  end
  if raw_next(pending) ~= nil then
    local unrecorded = {}
    for key in raw_next, pending do unrecorded[#unrecorded + 1] = key end
    append_sorted(keys, unrecorded, container)
  end
  return keys
end

local function expect_table(value, name)
  if type(value) ~= "table" then
    error("bad argument #1 to '" .. name .. "' (table expected, got " .. type(value) .. ")", 3)
  end
end

local key_order = {set_order = set_order}

function key_order.pairs(container)
  local metatable = metatable_of(container)
  if metatable and rawget(metatable, "__pairs") then return metatable.__pairs(container) end
  expect_table(container, "pairs")
  local keys, at = ordered_keys(container), 0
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

local walks = raw_setmetatable({}, {__mode = "k"})

function key_order.next(container, previous)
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

function key_order.size(container)
  expect_table(container, "table_size")
  local count = 0
  for _, value in raw_next, container do
    if value ~= insert then count = count + 1 end
  end
  return count
end

function key_order.rawset(container, key, value)
  expect_table(container, "rawset")
  if rawget(container, key) == nil then insert(container, key, value) end
  return raw_set(container, key, value)
end

function key_order.getmetatable(value)
  if is_shape(metatable_of(value)) then return nil end
  return raw_getmetatable(value)
end

function key_order.setmetatable(container, metatable)
  expect_table(container, "setmetatable")
  local shape = shape_of(container)
  raw_setmetatable(container, metatable)
  if metatable == nil then
    displaced[container] = nil
    return raw_setmetatable(container, shape)
  end
  displaced[container] = shape
  -- New keys must still be recorded. The loops above pass over this entry.
  if rawget(metatable, "__newindex") == nil then raw_set(metatable, "__newindex", insert) end
  return container
end

return key_order
