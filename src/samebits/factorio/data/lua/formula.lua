-- helpers.evaluate_expression: the game's MathExpression, such as "2^(L - 6) * 1000", in binary64.
local match, error, tonumber, type, unpack = string.match, error, tonumber, type, table.unpack
local log = math.log

local FUNCTIONS = {
  abs = math.abs,
  max = math.max,
  min = math.min,
  log2 = function(value) return log(value, 2) end,
  sign = function(value) return value > 0 and 1 or value < 0 and -1 or 0 end,
}
local NUMBERS = {"0x%x+", "%d*%.?%d*[eE]%-?%d+", "%d*%.?%d*"}

return function(text, variables)
  local at, sum, signed = 1, nil, nil

  local function fail(problem) error(problem .. " in the expression '" .. text .. "'", 0) end

  local function take(pattern)
    local found, after = match(text, "^%s*(" .. pattern .. ")()", at)
    at = after or at
    return found
  end

  local function expect(pattern, what) return take(pattern) or fail("expected " .. what) end

  local function atom()
    if take("%(") then
      local value = sum()
      return expect("%)", "')'") and value
    end
    local name = take("[%a_][%w_]*")
    if name and FUNCTIONS[name] and take("%(") then
      local arguments = {sum()}
      while take(",") do arguments[#arguments + 1] = sum() end
      return expect("%)", "')'") and FUNCTIONS[name](unpack(arguments))
    end
    if name then return tonumber(variables and variables[name] or "") or fail("no variable " .. name) end
    for index = 1, #NUMBERS do
      local digits = take(NUMBERS[index])
      if digits then return tonumber(digits) or fail("expected a number") end
    end
  end

  -- A power binds tighter than the sign before it, and groups from the right.
  function signed()
    if take("%-") then return -signed() end
    if take("%+") then return signed() end
    local value = atom()
    return take("%^") and value ^ signed() or value
  end

  local function product()
    local value = signed()
    for operator in function() return take("[*/]") end do
      if operator == "*" then value = value * signed() else value = value / signed() end
    end
    return value
  end

  function sum()
    local value = product()
    for operator in function() return take("[+-]") end do
      if operator == "+" then value = value + product() else value = value - product() end
    end
    return value
  end

  if type(text) == "number" then return text end
  local value = sum()
  if take("%S") then fail("expected an operator") end
  return value
end
