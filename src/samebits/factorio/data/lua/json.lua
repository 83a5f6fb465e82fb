-- Lua values as JSON text: the only form in which anything leaves the sandbox.
local raw_next, type, error, tostring = next, type, error, tostring
local format, gsub, byte, concat, sort = string.format, string.gsub, string.byte, table.concat, table.sort
local DEPTH_LIMIT = 64

local function raw_pairs(value) return raw_next, value end

local function escape(character) return format("\\u%04x", byte(character)) end

local function quote(text) return '"' .. gsub(text, '[%c"\\]', escape) .. '"' end

-- Keys are sorted, unless `walk` is given: a `pairs` whose order they are to keep.
local function encode(value, depth, walk)
  local kind = type(value)
  if kind == "string" then return quote(value) end
  if kind == "boolean" then return tostring(value) end
  if kind == "number" then
    if value ~= value then return "NaN" end
    if value == 0 and 1 / value < 0 then return "-0.0" end
    if value * 0 ~= 0 then return value > 0 and "1e999" or "-1e999" end
    return format("%.17g", value)
  end
  if kind ~= "table" then return "null" end
  if depth > DEPTH_LIMIT then error("a table contains itself or is nested too deeply", 0) end
  local parts, count, is_list = {}, 0, true
  for _ in raw_next, value do count = count + 1 end
  for key in raw_next, value do
    is_list = is_list and type(key) == "number" and key % 1 == 0 and key >= 1 and key <= count
  end
  if is_list and count > 0 then
    for index = 1, count do parts[index] = encode(value[index], depth + 1, walk) end
    return "[" .. concat(parts, ",") .. "]"
  end
  for key, item in (walk or raw_pairs)(value) do
    if type(key) == "string" or type(key) == "number" then
      parts[#parts + 1] = quote(key .. "") .. ":" .. encode(item, depth + 1, walk)
    end
  end
  if not walk then sort(parts) end
  return "{" .. concat(parts, ",") .. "}"
end

return function(value, walk) return encode(value, 0, walk) end
