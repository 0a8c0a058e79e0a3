-- A Lua function's code, from the form in which string.dump gives it (see Lua's ldump.c).
local bytecode = {}

local header_size = 32 -- with the count of upvalues that follows it
local get_table_upvalue = 11 -- an opcode

--- Lua's word for the code that closures are made from.
---@class rille.Prototype
---@field code integer[] its instructions, laid out as in lopcodes.h
---@field constants table<integer, any>
---@field upvalues (integer|false)[] for each, the enclosing function's upvalue that it is, if any
---@field inner rille.Prototype[] the functions within it
---@field text string all that decides what it does, and nothing of where it stands in its file

---@class rille.bytecode.Reader
---@field text string
---@field at integer

---@param self rille.bytecode.Reader
---@param format string
---@return any
local function take(self, format)
  local value
  value, self.at = string.unpack(format, self.text, self.at)
  return value
end

--- A count has seven bits in each byte, and the eighth marks its last.
---@param self rille.bytecode.Reader
---@return integer
local function take_count(self)
  local count = 0
  repeat
    local byte = take(self, "B")
    count = count << 7 | byte & 0x7F
  until byte >= 0x80
  return count
end

---@param self rille.bytecode.Reader
---@param take_item fun(self: rille.bytecode.Reader): any
---@return table
local function take_list(self, take_item)
  local list = {}
  for k = 1, take_count(self) do
    list[k] = take_item(self)
  end
  return list
end

---@param self rille.bytecode.Reader
---@return string?
local function take_string(self)
  local size = take_count(self)
  return size > 0 and take(self, "c" .. size - 1) or nil
end

--- By each constant's tag. That of nil has no reader.
---@type table<integer, fun(self: rille.bytecode.Reader): any>
local readers = {
  [1] = function() return false end,
  [17] = function() return true end,
  [3] = function(self) return take(self, "j") end,
  [19] = function(self) return take(self, "n") end,
  [4] = take_string,
  [20] = take_string,
}

---@param self rille.bytecode.Reader
---@return any
local function take_constant(self)
  local read = readers[take(self, "B")]
  return read and read(self)
end

---@param self rille.bytecode.Reader
---@return integer
local function take_instruction(self) return take(self, "I4") end

---@param self rille.bytecode.Reader
---@return integer|false
local function take_upvalue(self)
  local is_local, place = take(self, "c3"):byte(1, 2)
  return is_local == 0 and place + 1
end

--- Where the outermost function's upvalues come from depends on the code round it.
---@param self rille.bytecode.Reader
---@param is_outermost? boolean
---@return rille.Prototype
local function take_function(self, is_outermost)
  take_string(self) -- its source
  take_count(self) -- its first line
  take_count(self) -- its last
  local own, first = {}, self.at
  take(self, "c3") -- its parameters and registers
  own.code, own.constants = take_list(self, take_instruction), take_list(self, take_constant)
  local before_upvalues = self.at
  own.upvalues = take_list(self, take_upvalue)
  local texts = { self.text:sub(first, (is_outermost and before_upvalues or self.at) - 1) }
  own.inner = take_list(self, take_function)
  take(self, "c4") -- four lists for the debugger, which are empty
  for k, inner in ipairs(own.inner) do
    texts[k + 1] = string.pack("s4", inner.text)
  end
  own.text = table.concat(texts)
  return own
end

---@param f function written in Lua
---@return rille.Prototype
function bytecode.read(f)
  return take_function({ text = string.dump(f, true), at = header_size + 1 }, true)
end

--- Adds the strings that it or a function within it has, each with whether it may name a global.
---@param prototype rille.Prototype
---@param strings table<string, boolean>
---@return table<string, boolean> strings
function bytecode.add_strings(prototype, strings)
  for _, constant in pairs(prototype.constants) do
    if type(constant) == "string" then strings[constant] = strings[constant] or false end
  end
  for _, instruction in ipairs(prototype.code) do
    if instruction & 0x7F == get_table_upvalue then
      strings[prototype.constants[(instruction >> 24) + 1]] = true
    end
  end
  for _, inner in ipairs(prototype.inner) do
    bytecode.add_strings(inner, strings)
  end
  return strings
end

--- The function's constants by their places.
---@param f function written in Lua
---@return table<integer, any>
function bytecode.constants(f) return bytecode.read(f).constants end

return bytecode
