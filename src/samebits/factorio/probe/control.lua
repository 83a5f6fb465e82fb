-- Evaluates each expression of probe.lua when a map is created, and writes a samebits capture.
local probe = require("probe")

-- The binary32 word of a value, since the game's decimal printing drops the sign of zero.
local function word(value)
  if value ~= value then return '"NaN"' end
  local sign = (value < 0 or 1 / value < 0) and 0x8000 or 0
  local size, bits = math.abs(value), 0
  if size == math.huge then
    bits = 0x7F800000
  elseif size >= 2 ^ -126 then
    local fraction, exponent = math.frexp(size)
    bits = (exponent + 125) * 0x800000 + math.floor(fraction * 0x1000000)
  else
    bits = math.floor(size * 2 ^ 149)
  end
  return string.format('"0x%04x%04x"', sign + math.floor(bits / 0x10000), bits % 0x10000)
end

-- The game computes only a surface's properties, so each expression stands in for one.
local function evaluate(column)
  local properties = probe.settings.property_expression_names
  local replaced = properties[column.property]
  properties[column.property] = column.prototype
  local surface = game.create_surface(column.prototype, probe.settings)
  properties[column.property] = replaced
  return surface.calculate_tile_properties({column.property}, probe.positions)[column.property]
end

script.on_init(function()
  local results = {}
  for index, column in ipairs(probe.columns) do results[index] = evaluate(column) end
  local lines = {probe.header_start .. script.active_mods.base .. probe.header_end}
  for row, position in ipairs(probe.positions) do
    local cells = {'"in.x:f32": ' .. word(position[1]), '"in.y:f32": ' .. word(position[2])}
    for index, column in ipairs(probe.columns) do
      cells[#cells + 1] = column.key .. ": " .. word(results[index][row])
    end
    lines[#lines + 1] = "{" .. table.concat(cells, ", ") .. "}"
  end
  helpers.write_file(probe.output, table.concat(lines, "\n") .. "\n")
end)
