-- Runs a Lua function for samebits, in any version from 5.1 on:
--   harness.lua JOB names OUTPUT             its parameters' names, as JSON
--   harness.lua JOB describe OUTPUT          the shape of what it returns
--   harness.lua JOB run INPUT OUTPUT ROWS    the rows, as harness.py lays them out
local job, mode = dofile(arg[1]), arg[2]
local pack, unpack, open = string.pack, string.unpack, io.open
local spread, compile = table.unpack or _G.unpack, loadstring or load

-- Before 5.3 every number is a binary64, and its bytes must be worked out by hand.
local function encode(format, x)
  if pack then return pack(format, x) end
  local high, low = (x < 0 or 1 / x < 0) and 2 ^ 31 or 0, 0
  x = math.abs(x)
  if x ~= x then high = 0x7ff80000
  elseif x == math.huge then high = high + 0x7ff00000
  elseif x > 0 then
    local exponent = math.max(select(2, math.frexp(x)), -1021)
    local significand = math.ldexp(x, 53 - exponent)
    high, low = high + (exponent + 1021) * 2 ^ 20 + math.floor(significand / 2 ^ 32), significand % 2 ^ 32
  end
  local bytes = {}
  for at = 0, 7 do bytes[at + 1] = math.floor((at < 4 and low or high) / 256 ^ (at % 4)) % 256 end
  return string.char(spread(bytes))
end

local function decode(format, text, at)
  if unpack then return (unpack(format, text, at)) end
  local low, high = 0, 0
  for place = 3, 0, -1 do
    low, high = low * 256 + text:byte(at + place), high * 256 + text:byte(at + place + 4)
  end
  if format == "<i8" then return (high >= 2 ^ 31 and high - 2 ^ 32 or high) * 2 ^ 32 + low end
  local sign, exponent = high >= 2 ^ 31 and -1 or 1, math.floor(high / 2 ^ 20) % 2048
  local fraction = high % 2 ^ 20 * 2 ^ 32 + low
  if exponent == 2047 then return fraction == 0 and sign * math.huge or 0 / 0 end
  return sign * math.ldexp(fraction + (exponent > 0 and 2 ^ 52 or 0), math.max(exponent, 1) - 1075)
end

-- The function may be a local or a global of the file, or in the table that the file returns.
local function find()
  package.path = job.folder .. "/?.lua;" .. package.path
  local file = assert(open(job.path, "rb"))
  local text = file:read("*a"):gsub("^\239\187\191", ""):gsub("^#", "--")
  file:close()
  local first, name = job.name:match("^[^.]*"), "@" .. job.path
  local function descend(value, path)
    for part in path:gmatch("[^.]+") do value = type(value) == "table" and value[part] or nil end
    return type(value) == "function" and value
  end
  local with_return = compile(text .. "\nreturn {" .. first .. " = " .. first .. "}", name)
  local given = (with_return or assert(compile(text, name)))()
  local found = descend(given, job.name) or descend(given, job.name:match("%.(.*)") or job.name)
  return found or descend(_G, job.name) or descend(given, "") or error("it has no function " .. job.name, 0)
end

local function argument(shape, number)
  if type(shape) == "string" then return number(shape) end
  local made = {}
  for at = 1, shape[3] do made[at] = argument(shape[2], number) end
  return made
end

local function call(port, number)
  local given = {}
  for at, shape in ipairs(job.shapes) do given[at] = argument(shape, number) end
  local results = { port(spread(given, 1, #job.shapes)) }
  return #results > 1 and results or results[1]
end

-- A list's indices, or else a table's keys in order.
local function keys(value)
  local found = {}
  for key in pairs(value) do found[#found + 1] = key end
  table.sort(found, function(a, b) return type(a) == type(b) and a < b or type(a) < type(b) end)
  return found
end

local function shape_of(value, depth)
  if type(value) == "number" or type(value) == "boolean" then return '"f64"' end
  if type(value) ~= "table" or depth > 16 then return '["other","a result that holds ' .. type(value) .. '"]' end
  local members = {}
  for at, key in ipairs(keys(value)) do
    local name = type(key) == "number" and key - 1 or tostring(key):gsub("[^%w_]", "_")
    members[at] = '["' .. name .. '",' .. shape_of(value[key], depth + 1) .. "]"
  end
  return '["record",[' .. table.concat(members, ",") .. "]]"
end

local function flatten(value, numbers)
  if type(value) ~= "table" then numbers[#numbers + 1] = value return numbers end
  for _, key in ipairs(keys(value)) do flatten(value[key], numbers) end
  return numbers
end

local function output_word(value, format)
  if type(value) == "boolean" then value = value and 1 or 0 end
  if format == "<d" and pack and math.type(value) == "integer" and value + 0.0 ~= value then
    error(value .. " does not fit in a binary64. Give its column the type i64", 0)
  end
  return encode(format, value)
end

local function write(path, text)
  local file = assert(open(path, "wb"))
  file:write(text)
  file:close()
end

local modes = {}

function modes.names(port, output)
  local names = {}
  for at = 1, debug.getinfo(port, "u").nparams or 0 do names[at] = '"' .. debug.getlocal(port, at) .. '"' end
  write(output, '{"has_integers":' .. tostring(pack ~= nil) .. ',"names":[' .. table.concat(names, ",") .. "]}")
end

function modes.describe(port, output)
  local failure
  for _, sample in ipairs(job.samples) do
    local is_done, result = pcall(call, port, function() return sample end)
    if is_done then return write(output, shape_of(result, 0)) end
    failure = failure or result
  end
  error(failure, 0)
end

function modes.run(port, input, output, rows)
  local text, at = assert(open(input, "rb")):read("*a"), 1
  local answers = assert(open(output, "wb"))
  answers:setvbuf("no")
  local function number(shape)
    at = at + 8
    return decode(shape == "f64" and "<d" or "<i8", text, at - 8)
  end
  for _ = 1, tonumber(rows) do
    local result = call(port, number)
    local shape = shape_of(result, 0)
    if shape ~= job.result then error("its result has another shape than before", 0) end
    local words = flatten(result, {})
    for place, format in ipairs(job.formats) do words[place] = output_word(words[place], format) end
    answers:write(table.concat(words))
  end
end

local is_done, complaint = pcall(function() modes[mode](find(), spread(arg, 3)) end)
if not is_done then
  io.stderr:write(tostring(complaint), "\n")
  os.exit(1)
end
