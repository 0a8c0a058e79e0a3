-- Reading Lua's instructions (see its lopcodes.h), to learn what a function could change. Each
-- answer errs on the side of a change.
local instructions = {}

local opcodes = [[
  MOVE 0 LOADK 3 LFALSESKIP 6 GETUPVAL 9 SETUPVAL 10 GETTABUP 11 GETTABLE 12 GETI 13 GETFIELD 14
  SETTABUP 15 SETTABLE 16 SETI 17 SETFIELD 18 NEWTABLE 19 ADDI 21 LEN 52 JMP 56 EQ 57 TESTSET 67
  CALL 68 TAILCALL 69 FORLOOP 73 FORPREP 74 TFORPREP 75 TFORLOOP 77 SETLIST 78 CLOSURE 79
  EXTRAARG 82]]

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

instructions.op, instructions.decode = op, decode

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
  local code, a, b = decode(instruction)
  if leaves_registers[code] then return fresh end
  local is_fresh = code == op.NEWTABLE or code == op.MOVE and fresh >> b & 1 == 1
  return fresh & (1 << a) - 1 | (is_fresh and 1 << a or 0)
end

--- The fresh registers before each instruction, whichever way leads to it.
---@param code integer[]
---@return table<integer, integer>
function instructions.find_fresh(code)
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

--- Of instructions whose C may be a register that holds a table. Arithmetic hands its operands to a
--- metamethod, but names them in an MMBIN that follows it.
local reads_c =
  { [op.GETTABLE] = true, [op.SETTABLE] = true, [op.SETI] = true, [op.SETFIELD] = true }

--- The place of the instruction that next replaces a register's value, unless that value could go
--- anywhere else before.
---@param own rille.Prototype
---@param first integer
---@param register integer
---@return integer?
function instructions.find_consumer(own, first, register)
  for at = first, #own.code do
    local kind, a, b, c = decode(own.code[at])
    if branch_of(own.code[at], at) or kind == op.CLOSURE then return nil end
    if a <= register then return a == register and at or nil end
    if own.inner[1] then return nil end -- a closure may share the register, and run meanwhile
    local has_b, has_c =
      kind ~= op.LOADK and kind ~= op.GETUPVAL and kind ~= op.GETTABUP, reads_c[kind]
    if has_b and b == register or has_c and c == register then return nil end
  end
end

--- Whether it may assign to an upvalue, a global, or a field of a table that it did not just make.
---@param own rille.Prototype
---@return boolean
function instructions.may_write(own)
  for at, fresh in pairs(instructions.find_fresh(own.code)) do
    local code, a = decode(own.code[at])
    local is_field = code == op.SETTABLE or code == op.SETI or code == op.SETFIELD
    if code == op.SETUPVAL or code == op.SETTABUP or is_field and fresh >> a & 1 == 0 then
      return true
    end
  end
  for _, inner in ipairs(own.inner) do
    if instructions.may_write(inner) then return true end
  end
  return false
end

--- Whether it has `#t + 1`, as it would to add to a list.
---@param own rille.Prototype
---@return boolean
function instructions.may_append(own)
  for at, instruction in ipairs(own.code) do
    if instruction & 0x7F == op.LEN and own.code[at + 1] & 0x7F == op.ADDI then
      return true
    end
  end
  for _, inner in ipairs(own.inner) do
    if instructions.may_append(inner) then return true end
  end
  return false
end

return instructions
