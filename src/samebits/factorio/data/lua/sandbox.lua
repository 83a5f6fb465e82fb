-- The world that a mod's Lua sees: the game's globals, and no files, processes or Python.
--
-- The host's functions stay in the locals of this file, where nothing without the debug library
-- can reach them. They take and return only strings and numbers, and never raise.
local host, job, chunks = ...
local read_file, announce, with_key_order = host.read_file, host.announce, host.with_key_order
local getinfo, traceback, metatable_of = debug.getinfo, debug.traceback, debug.getmetatable
local raw_load, raw_tostring, type, error, xpcall = load, tostring, type, error, xpcall
local match, gsub, floor, concat = string.match, string.gsub, math.floor, table.concat
local globals = _G

local sources = {}
local to_json = chunks.json()
local key_order = chunks.key_order()
local attribute_changes, export = chunks.prototypes(to_json)

for _, name in ipairs{"python", "io", "os", "coroutine", "dofile", "loadfile", "module"} do
  globals[name] = nil
end
string.dump = nil
package = {loaded = {}}
pairs, next, rawset, table_size = key_order.pairs, key_order.next, key_order.rawset, key_order.size
getmetatable, setmetatable = key_order.getmetatable, key_order.setmetatable
debug = {
  traceback = traceback,
  -- All but "f", which would hand out the functions on the stack.
  getinfo = function(level)
    return getinfo(type(level) == "number" and level + 1 or level, "Slnut")
  end,
}

-- Compiled chunks are refused, since crafted bytecode escapes any sandbox.
local function load_text(text, name, environment)
  -- The text as written has the right syntax errors, and stays within Lua's limits on nesting.
  local ordered = with_key_order(text)
  local chunk = ordered and raw_load(ordered, name, "t", environment)
  if chunk then return chunk end
  return raw_load(text, name, "t", environment)
end

function load(chunk, name, _, environment)
  if type(chunk) == "string" then return load_text(chunk, name or chunk, environment or globals) end
  return raw_load(chunk, name, "t", environment or globals)
end

-- Names from Lua 5.1 that mods still use.
loadstring, unpack = load, table.unpack
function math.log10(value) return math.log(value, 10) end

local serials, serial_count = setmetatable({}, {__mode = "k"}), 0

-- Addresses differ from run to run, so objects are numbered instead.
function tostring(value)
  local kind, metatable = type(value), metatable_of(value)
  if kind ~= "table" and kind ~= "function" or metatable and metatable.__tostring then
    return raw_tostring(value)
  end
  if not serials[value] then
    serial_count = serial_count + 1
    serials[value] = serial_count
  end
  return kind .. ": " .. serials[value]
end

local random_state = 1

-- The C library's generator differs between systems.
function math.random(low, high)
  random_state = random_state * 48271 % 2147483647
  local fraction = (random_state - 1) / 2147483646
  if not low then return fraction end
  if not high then low, high = 1, low end
  return low + floor(fraction * (high - low + 1))
end

local function ignore() end
math.randomseed, log, print, localised_print = ignore, ignore, ignore, ignore

helpers = chunks.helpers(host, job, to_json, load_text, chunks.formula())

serpent = chunks.serpent()
chunks.defines()
mods, feature_flags, settings = job.mods, job.feature_flags, job.settings
key_order.set_order(mods, job.order)

local function compile(mod, path)
  local text, problem = read_file(mod, path)
  if problem then error(problem, 0) end
  if not text then return nil end
  local source = "@__" .. mod .. "__/" .. path
  sources[source] = true
  local chunk, syntax_error = load_text(text, source, globals)
  if chunk then return chunk end
  error("__" .. mod .. "__/" .. path .. (match(syntax_error, ":%d+:.*") or ": " .. syntax_error), 0)
end

local current_mod, loaded = nil, {}

-- The innermost running file of a mod, which need not be the direct caller: think of pcall.
local function running_file()
  for level = 2, 200 do
    local frame = getinfo(level, "Sl")
    if not frame then return nil end
    local mod, path = match(frame.source, "^@__(.-)__/(.*)")
    if mod then return mod, path, frame.currentline end
  end
end

local function candidates(name)
  local mod, path = match(name, "^__(.-)__[./](.*)")
  path = gsub(gsub(gsub(path or name, "%.lua$", ""), "^%./", ""), "[.\\]", "/") .. ".lua"
  path = gsub(gsub(path, "/+", "/"), "^/", "")
  if mod then return {{mod, path}} end
  local caller_mod, caller_path = running_file()
  caller_mod = caller_mod or current_mod
  local folder = match(caller_path or "", ".*/") or ""
  return {{caller_mod, folder .. path}, {caller_mod, path}, {current_mod, path}, {"core", "lualib/" .. path}}
end

-- Copies of the game's data leave out the Lua files that describe pictures and sounds.
local function stand_in(mod, path)
  if not job.built_in[mod] then return nil end
  if match(path, "graphics/") then return {width = 0, height = 0, line_length = 0, shift = {0, 0}} end
  if match(path, "sound/") then return {type = "ambient-sound", name = path} end
  if match(path, "menu%-simulations") then return {} end
end

function require(name)
  if type(name) ~= "string" then error("require needs the name of a module", 2) end
  local places = candidates(name)
  for index = 1, #places do
    local mod, path = places[index][1], places[index][2]
    local key = "__" .. mod .. "__/" .. path
    local chunk = loaded[key] == nil and compile(mod, path)
    if chunk then
      local result = chunk(name)
      loaded[key] = result == nil or result
    end
    if loaded[key] ~= nil then return loaded[key] end
  end
  return stand_in(places[1][1], places[1][2]) or error("module '" .. name .. "' not found", 2)
end

-- Lua shortens long file names in its messages, so the places are listed in full.
local described
local function describe(problem)
  local lines = {type(problem) == "string" and problem or "error(" .. type(problem) .. ")"}
  for level = 2, 40 do
    local frame = getinfo(level, "Sl")
    if not frame or #lines > 6 then break end
    if sources[frame.source] then
      lines[#lines + 1] = "  at " .. match(frame.source, "@(.*)") .. ":" .. frame.currentline
    end
  end
  described = concat(lines, "\n")
end

local function run_file(mod, path)
  announce(mod, path)
  current_mod, loaded = mod, job.shares_modules and loaded or {}
  package.loaded = loaded
  local chunk = compile(mod, path)
  if chunk then chunk() end
  return chunk ~= nil
end

local succeeded, exported = xpcall(function()
  run_file("core", "lualib/dataloader.lua")
  for _, suffix in ipairs{".lua", "-updates.lua", "-final-fixes.lua"} do
    for index = 1, #job.order do
      local mod = job.order[index]
      if run_file(mod, job.stage .. suffix) then attribute_changes(data.raw, mod) end
    end
  end
  announce("", "")
  return export(data.raw, job.fields_by_type, job.placeable_fields)
end, describe)
-- Lua calls no handler when it runs out of memory, so that alone leaves no description.
return succeeded, succeeded and exported or described
