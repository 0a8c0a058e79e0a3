-- Undoing what a point has changed among the values that the function reaches. Each point then
-- starts from the same state, whichever process computes it and whatever came before it there.
local core = require "rille.core"
local libraries = require "rille.libraries"

local undo = {}

local field, upvalue, size, metatable = 1, 2, 3, 4 -- as in snapshot.c

---@class rille.sweep.Undo
---@field facts any[] four entries for each, as snapshot.c reads them
---@field length integer of that list
---@field labels table<any, string> of each table and cell, for a message
---@field by_storage table<integer, {span: rille.Array, label: string, saved?: rille.Array}[]>
---@field written table<integer, true> the storages that the present point has written to
---@field carried table<string, true> as reach.lua defines them
---@field former? function the listener to writes before this one
local Undo = {}
Undo.__index = Undo

---@param what integer
---@param holder any
---@param key any
---@param value any
function Undo:add_fact(what, holder, key, value)
  local facts, last = self.facts, self.length
  facts[last + 1], facts[last + 2], facts[last + 3], facts[last + 4] = what, holder, key, value
  self.length = last + 4
end

---@param t table
---@param label string empty for the globals
function Undo:add_table(t, label)
  local count = 0
  for key, value in next, t do
    self:add_fact(field, t, key, value)
    count = count + 1
  end
  self:add_fact(size, t, nil, count)
  self:add_fact(metatable, t, nil, debug.getmetatable(t))
  self.labels[t] = label
end

--- Objects with `__send` change themselves harmlessly, and Rille loads modules at any time.
---@param own rille.sweep.Parcel
---@param objects any[]
function Undo:add_values(own, objects)
  for id, node in ipairs(own.nodes) do
    local kind, object = node.values[1], objects[id]
    if kind == "cell" then
      self:add_fact(
        upvalue,
        object.f,
        object.place,
        (select(2, debug.getupvalue(object.f, object.place)))
      )
      self.labels[debug.upvalueid(object.f, object.place)] = node.label
    elseif kind == "globals" then
      self:add_table(object, "")
    elseif kind == "table" and node.is_writable then
      local is_sent_by_itself = core.kind(object) ~= "table" and getmetatable(object).__send
      if not is_sent_by_itself then self:add_table(object, node.label) end
    end
  end
  for _, name in ipairs(own.exposed) do
    if name ~= "package.loaded" then self:add_table(libraries.tables[name], name) end
  end
end

--- Removes the entries that a table did not have, and gives one of their keys.
---@param at integer the number of entries before the fact of its size
---@return any
function Undo:remove_new(at)
  local t, had, example = self.facts[at + 2], {}, nil
  for k = 1, self.facts[at + 4] do
    had[self.facts[at - 4 * k + 3]] = true
  end
  for key in next, t do
    if not had[key] then example = key end
    if not had[key] then rawset(t, key, nil) end
  end
  return example
end

--- Makes a fact hold again. It gives the name of what had changed, and whether the point was adding
--- to that: to a number or a text that it had read, or to a list.
---@param at integer the number of entries before it
---@return string, boolean?
function Undo:mend(at)
  local what, holder, key, value = table.unpack(self.facts, at + 1, at + 4)
  local is_sum = type(value) == "number" or type(value) == "string"
  if what == upvalue then
    local name = debug.setupvalue(holder, key, value)
    return self.labels[debug.upvalueid(holder, key)], is_sum and self.carried[name]
  end
  local length, is_carried = rawlen(holder), what == field and is_sum and self.carried[key]
  if what == field then rawset(holder, key, value) end
  if what == metatable then debug.setmetatable(holder, value) end
  if what == size then
    key = self:remove_new(at)
    is_carried = self.carried["#"] and rawlen(holder) < length
  end
  return self.labels[holder] == "" and tostring(key) or self.labels[holder], is_carried
end

--- A storage's spans are saved before the first write to it.
---@param storage integer
---@return boolean
function Undo:before_write(storage)
  if not self.by_storage[storage] then return self.former ~= nil and self.former(storage) end
  for _, own in ipairs(self.by_storage[storage]) do
    if not own.saved then
      local saved = core.full(#own.span, "uint8", own.span.context)
      core.overwrite(saved, own.span)
      own.saved = saved
    end
  end
  self.written[storage] = true
  return true
end

---@return string? the name of one that had changed
function Undo:restore_arrays()
  local changed
  for storage in pairs(self.written) do
    for _, own in ipairs(self.by_storage[storage]) do
      core.overwrite(own.span, own.saved)
      changed = own.label
    end
    self.written[storage] = nil
  end
  return changed
end

--- Gives the name of something that had changed, if anything had, and whether it was being added
--- to.
---@return string?, boolean?
function Undo:restore()
  local changed, carried, at =
    self:restore_arrays(), nil, core.broken_fact(self.facts, self.length, 0)
  while at do
    local label, is_carried = self:mend(at)
    changed, carried = changed or label, carried or is_carried and label
    at = core.broken_fact(self.facts, self.length, at + 4)
  end
  return carried or changed, carried and true
end

function Undo:close()
  core.on_write(self.former)
  for _, list in pairs(self.by_storage) do
    for _, own in ipairs(list) do
      if own.saved then core.release(own.saved) end
    end
  end
end

--- Takes the present state for the one to go back to, until it is closed.
---@param own rille.sweep.Parcel
---@param objects any[] by node
---@return rille.sweep.Undo
function undo.start(own, objects)
  local self = setmetatable(
    { facts = {}, length = 0, labels = {}, by_storage = {}, written = {}, carried = {} },
    Undo
  )
  for _, name in ipairs(own.carried) do
    self.carried[name] = true
  end
  if own.may_write then self:add_values(own, objects) end
  local labels = {}
  for _, node in ipairs(own.nodes) do
    if node.values[1] == "array" then
      labels[node.values[4]] = labels[node.values[4]] or node.label
    end
  end
  for k, span in ipairs(own.spans) do
    local storage = core.layout(span).storage
    self.by_storage[storage] = self.by_storage[storage] or {}
    table.insert(self.by_storage[storage], { span = span, label = labels[k] })
  end
  self.former = core.on_write(function(storage) return self:before_write(storage) end)
  return self
end

return undo
