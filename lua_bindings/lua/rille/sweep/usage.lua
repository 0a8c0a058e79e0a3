-- What a function's code does with its upvalues, read from its instructions.
-- Code that says only `opts.mass` uses one field of `opts`, just as it uses only the globals that
-- it names, which are fields of the upvalue `_ENV`. Any other use counts as that of the whole.
local instructions = require "rille.sweep.instructions"

local usage = {}

local op, decode = instructions.op, instructions.decode

--- How a value is used.
---@class rille.sweep.Use
---@field is_whole? boolean
---@field escapes? boolean it is used otherwise than by being indexed, measured, or called with a
--- table that its caller has just made
---@field fields table<any, rille.sweep.Use> those that are read by a constant key
---@field calls table<string, true> the constant strings that it is called with, as `require` is
---@field is_written? boolean a field of it is assigned to
---@field is_carried? boolean it is assigned to after it has been read, as a running sum is
---@field is_reset? boolean it is assigned to before it is read

---@return rille.sweep.Use
function usage.none() return { fields = {}, calls = {} } end

---@type rille.sweep.Use
usage.whole = { fields = {}, calls = {}, is_whole = true, escapes = true }

---@param use rille.sweep.Use
---@param key any
---@return rille.sweep.Use
local function field_of(use, key)
  use.fields[key] = use.fields[key] or usage.none()
  return use.fields[key]
end

---@param own rille.Prototype
---@param at integer
---@param register integer
---@param fresh table<integer, integer>
---@return boolean
local function is_enclosed(own, at, register, fresh)
  local last = instructions.find_consumer(own, at, register)
  local code, _, b = decode(own.code[last] or 0)
  if code == op.GETTABLE or code == op.LEN then return b == register end
  local is_call = code == op.CALL or code == op.TAILCALL
  return is_call and b ~= 1 and (fresh[last] or 0) >> register + 1 & 1 == 1
end

--- Follows a value that has just been put in a register, while it is replaced by its own fields.
---@param own rille.Prototype
---@param at integer the next instruction
---@param register integer
---@param use rille.sweep.Use
---@param fresh table<integer, integer>
local function follow(own, at, register, use, fresh)
  local code, a, b, c = decode(own.code[at])
  if a == register and b == register and (code == op.GETFIELD or code == op.GETI) then
    local key = code == op.GETI and c or own.constants[c + 1]
    return follow(own, at + 1, register, field_of(use, key), fresh)
  end
  local argument = code == op.LOADK
    and a == register + 1
    and own.constants[(own.code[at] >> 15) + 1]
  code, a, b = decode(own.code[at + 1] or 0)
  local is_call = (code == op.CALL or code == op.TAILCALL) and a == register and b == 2
  if is_call and type(argument) == "string" then
    use.calls[argument] = true
  else
    use.is_whole, use.escapes = true, use.escapes or not is_enclosed(own, at, register, fresh)
  end
end

---@param own rille.Prototype
---@param uses rille.sweep.Use[] one for each of its upvalues
local function add_uses(own, uses)
  local first_is_read, fresh = {}, instructions.find_fresh(own.code)
  for at, instruction in ipairs(own.code) do
    local code, a, b, c = decode(instruction)
    local read = code == op.GETUPVAL and uses[b + 1]
      or code == op.GETTABUP and field_of(uses[b + 1], own.constants[c + 1])
    local written = code == op.SETUPVAL and uses[b + 1]
      or code == op.SETTABUP and field_of(uses[a + 1], own.constants[b + 1])
    if code == op.SETTABUP then uses[a + 1].is_written = true end
    if read then follow(own, at + 1, a, read, fresh) end
    if written then written[first_is_read[written] and "is_carried" or "is_reset"] = true end
    local named = read or written
    if named and first_is_read[named] == nil then first_is_read[named] = named == read end
  end
  for _, inner in ipairs(own.inner) do
    local passed = {}
    for k, place in ipairs(inner.upvalues) do
      passed[k] = place and uses[place] or usage.none()
    end
    add_uses(inner, passed)
  end
end

--- One for each upvalue.
---@param own rille.Prototype
---@return rille.sweep.Use[]
function usage.of_upvalues(own)
  local uses = {}
  for k = 1, #own.upvalues do
    uses[k] = usage.none()
  end
  add_uses(own, uses)
  return uses
end

return usage
