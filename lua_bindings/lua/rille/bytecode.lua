-- The constants of a Lua function, from the form in which string.dump gives it (see Lua's ldump.c).
local bytecode = {}

local header_size = 32 -- with the count of upvalues that follows it
local get_table_upvalue = 11 -- an opcode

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
---@param size integer of each item
local function skip_list(self, size)
  local count = take_count(self)
  self.at = self.at + count * size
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

--- The places of the constants that are looked up in an upvalue, as a global is in `_ENV`.
---@param self rille.bytecode.Reader
---@return table<integer, boolean>
local function take_global_places(self)
  local places = {}
  for _ = 1, take_count(self) do
    local instruction = take(self, "I4")
    if instruction & 0x7F == get_table_upvalue then
      places[(instruction >> 24) + 1] = true
    end
  end
  return places
end

--- Gives its own constants, and adds its strings and those of the functions within it to `strings`.
---@param self rille.bytecode.Reader
---@param strings table<string, boolean>
---@return table<integer, any>
local function take_function(self, strings)
  local constants = {}
  take_string(self) -- its source
  take_count(self) -- its first line
  take_count(self) -- its last
  take(self, "c3") -- its parameters and registers
  local is_global = take_global_places(self)
  for k = 1, take_count(self) do
    local read = readers[take(self, "B")]
    constants[k] = read and read(self)
    if type(constants[k]) == "string" then
      strings[constants[k]] = strings[constants[k]] or is_global[k] or false
    end
  end
  skip_list(self, 3) -- its upvalues
  for _ = 1, take_count(self) do
    take_function(self, strings)
  end
  take(self, "c4") -- four lists for the debugger, which are empty
  return constants
end

--- The function's constants by their places; and the strings that it or a function within it has,
--- each with whether it may name a global.
---@param f function written in Lua
---@return table<integer, any>, table<string, boolean>
function bytecode.constants(f)
  local strings = {}
  return take_function({ text = string.dump(f, true), at = header_size + 1 }, strings), strings
end

return bytecode
