-- What a function's code does with its upvalues, read from its instructions (see Lua's lopcodes.h).
-- Code that says only `opts.mass` uses one field of `opts`, just as it uses only the globals that
-- it names, which are fields of the upvalue `_ENV`. Any other use counts as that of the whole.
local usage = {}

--- How a value is used.
---@class rille.sweep.Use
---@field is_whole? boolean
---@field fields table<any, rille.sweep.Use> those that are read by a constant key
---@field calls table<string, true> the constant strings that it is called with, as `require` is
---@field is_written? boolean a field of it is assigned to
---@field is_carried? boolean it is assigned to after it has been read, as a running sum is
---@field is_reset? boolean it is assigned to before it is read

local opcodes = [[LOADK 3 LFALSESKIP 6 GETUPVAL 9 SETUPVAL 10 GETTABUP 11 GETI 13 GETFIELD 14
  SETTABUP 15 SETTABLE 16 SETI 17 SETFIELD 18 NEWTABLE 19 ADDI 21 LEN 52 JMP 56 EQ 57 TESTSET 67
  CALL 68 TAILCALL 69 FORLOOP 73 FORPREP 74 TFORPREP 75 TFORLOOP 77 SETLIST 78 EXTRAARG 82]]

local op = {}
for name, code in opcodes:gmatch "(%u+) (%d+)" do
  op[name] = tonumber(code)
end

--- The opcode, and the operands A, B and C.
---@param instruction integer
---@return integer, integer, integer, integer
local function decode(instruction)
  return instruction & 0x7F,
    instruction >> 7 & 0xFF,
    instruction >> 16 & 0xFF,
    instruction >> 24
end

---@return rille.sweep.Use
function usage.none() return { fields = {}, calls = {} } end

---@type rille.sweep.Use
usage.whole = { fields = {}, calls = {}, is_whole = true }

---@param use rille.sweep.Use
---@param key any
---@return rille.sweep.Use
local function field_of(use, key)
  use.fields[key] = use.fields[key] or usage.none()
  return use.fields[key]
end

--- Follows a value that has just been put in a register, while it is replaced by its own fields.
---@param own rille.Prototype
---@param at integer the next instruction
---@param register integer
---@param use rille.sweep.Use
local function follow(own, at, register, use)
  local code, a, b, c = decode(own.code[at])
  if a == register and b == register and (code == op.GETFIELD or code == op.GETI) then
    local key = code == op.GETI and c or own.constants[c + 1]
    return follow(own, at + 1, register, field_of(use, key))
  end
  local argument = code == op.LOADK
    and a == register + 1
    and own.constants[(own.code[at] >> 15) + 1]
  code, a, b = decode(own.code[at + 1] or 0)
  local is_call = (code == op.CALL or code == op.TAILCALL) and a == register and b == 2
  if is_call and type(argument) == "string" then
    use.calls[argument] = true
  else
    use.is_whole = true
  end
end

---@param own rille.Prototype
---@param uses rille.sweep.Use[] one for each of its upvalues
local function add_uses(own, uses)
  local first_is_read = {}
  for at, instruction in ipairs(own.code) do
    local code, a, b, c = decode(instruction)
    local read = code == op.GETUPVAL and uses[b + 1]
      or code == op.GETTABUP and field_of(uses[b + 1], own.constants[c + 1])
    local written = code == op.SETUPVAL and uses[b + 1]
      or code == op.SETTABUP and field_of(uses[a + 1], own.constants[b + 1])
    if code == op.SETTABUP then uses[a + 1].is_written = true end
    if read then follow(own, at + 1, a, read) end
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

--- Where an instruction may lead, besides to the next one.
---@param instruction integer
---@param at integer
---@return integer?
local function branch_of(instruction, at)
  local code, distance = instruction & 0x7F, instruction >> 15
  if code == op.JMP then return at + 1 + (instruction >> 7) - 0xFFFFFF end
  if code == op.FORLOOP or code == op.TFORLOOP then return at + 1 - distance end
  if code == op.FORPREP then return at + 2 + distance end
  if code == op.TFORPREP then return at + 1 + distance end
  if code == op.LFALSESKIP or code >= op.EQ and code <= op.TESTSET then return at + 2 end
end

--- Of instructions that change no register, and that may come while a table is being filled.
local leaves_registers = {}
for code = op.JMP, op.TESTSET - 1 do
  leaves_registers[code] = true
end
for _, name in ipairs { "SETTABLE", "SETI", "SETFIELD", "SETLIST", "EXTRAARG" } do
  leaves_registers[op[name]] = true
end

--- A register is *fresh* while it surely holds a table that this very call has made. Each bit of
--- `fresh` is one register. An instruction is taken to change its A and all above that.
---@param instruction integer
---@param fresh integer
---@return integer
local function fresh_after(instruction, fresh)
  local code, a = decode(instruction)
  if leaves_registers[code] then return fresh end
  return fresh & (1 << a) - 1 | (code == op.NEWTABLE and 1 << a or 0)
end

--- The fresh registers before each instruction, whichever way leads to it.
---@param code integer[]
---@return table<integer, integer>
local function find_fresh(code)
  local before, waiting = { 0 }, { 1 }
  local function lead_to(at, fresh)
    if not code[at] or before[at] and before[at] & fresh == before[at] then return end
    before[at], waiting[#waiting + 1] = (before[at] or fresh) & fresh, at
  end
  while waiting[1] do
    local at = table.remove(waiting)
    local fresh = fresh_after(code[at], before[at])
    lead_to(branch_of(code[at], at), fresh)
    lead_to(code[at] & 0x7F ~= op.JMP and at + 1, fresh)
  end
  return before
end

--- Whether it may assign to an upvalue, a global, or a field of a table that it did not just make.
---@param own rille.Prototype
---@return boolean
function usage.may_write(own)
  for at, fresh in pairs(find_fresh(own.code)) do
    local code, a = decode(own.code[at])
    local is_field = code == op.SETTABLE or code == op.SETI or code == op.SETFIELD
    if code == op.SETUPVAL or code == op.SETTABUP or is_field and fresh >> a & 1 == 0 then
      return true
    end
  end
  for _, inner in ipairs(own.inner) do
    if usage.may_write(inner) then return true end
  end
  return false
end

--- Whether it has `#t + 1`, as it would to add to a list.
---@param own rille.Prototype
---@return boolean
function usage.may_append(own)
  for at, instruction in ipairs(own.code) do
    if instruction & 0x7F == op.LEN and own.code[at + 1] & 0x7F == op.ADDI then
      return true
    end
  end
  for _, inner in ipairs(own.inner) do
    if usage.may_append(inner) then return true end
  end
  return false
end

return usage
