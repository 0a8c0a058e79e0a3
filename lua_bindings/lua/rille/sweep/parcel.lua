-- A *parcel* is a function with all that it reaches, as a list of *nodes* that hold only plain
-- values and the numbers of other nodes. copy.lua makes a function from it, and identity.lua a
-- digest. Nodes are numbered in an order that depends on neither `pairs` nor addresses.
--
-- By kind, which is its first value, a node holds:
--   table       its length, its metatable, that many elements, and then keys and values
--   globals     its metatable, and the names and values that are not Lua's own
--   function    its code, and a cell for each upvalue
--   cell        an upvalue's value; closures that share the upvalue share the node
--   code        what string.dump gives
--   builtin     its name
--   array       its type, context, span, origin, shape and strides
--   handle      its recipe
--   attached    an attachment's name, an object, and the entry for that
--   incidental  a plain value that the digest leaves out
--   complex, context, freed
local builtins = require "rille.sweep.builtins"
local check = require "rille.check"
local core = require "rille.core"
local likeness = require "rille.sweep.likeness"
local ordered = require "rille.sweep.ordered"
local reach = require "rille.sweep.reach"
local sharing = require "rille.sharing"
local spans = require "rille.sweep.spans"

local parcel = { root_label = "the function" }

local most_labelled_fields, most_labels = 50, 500

---@class rille.sweep.Node
---@field values any[] with false in place of another node, and of nil
---@field links integer[] each such place, and the number of the node there or 0
---@field label string the variable or the field through which it was first reached
---@field is_writable? boolean a point could change this table
---@field leaves? table<string, any> the plain values of its fields by label, if each has a label
---@field fingerprint? any[] what the digest takes in place of `values`
---@field array? rille.Array whose elements it takes too
---@field span? integer of that array

---@class rille.sweep.Parcel
---@field nodes rille.sweep.Node[] the first has the function, and the patches to libraries
---@field spans rille.Array[]
---@field contexts rille.sweep.Contexts
---@field handles table<integer, userdata> by node, those that this process has already
---@field may_write boolean
---@field exposed string[] the libraries that the function could change
---@field carried string[] as reach.lua defines them

---@class rille.sweep.Packer: rille.sweep.Parcel
---@field reached rille.sweep.Reach
---@field ids table<any, integer>
---@field objects any[] by node
---@field writers fun(self: rille.sweep.Packer, node: rille.sweep.Node, object: any)[] by node
---@field unordered table[] nodes whose keys that are objects are yet to be added
---@field labels integer so far
---@field attachments string[] their names
local Packer = {}
Packer.__index = Packer

--- The number of an object's node, which is written when its turn comes.
---@param identity any
---@param label string
---@param write function
---@param object? any unless that is the identity
---@return integer
function Packer:number(identity, label, write, object)
  if not self.ids[identity] then
    local id = #self.nodes + 1
    self.ids[identity], self.nodes[id] = id, { values = {}, links = {}, label = label }
    self.objects[id], self.writers[id] = object or identity, write
  end
  return self.ids[identity]
end

---@param node rille.sweep.Node
---@param id integer
local function link(node, id)
  local values, links = node.values, node.links
  values[#values + 1] = false
  links[#links + 1], links[#links + 2] = #values, id
end

---@param value any
---@return boolean
local function is_plain(value)
  local kind = type(value)
  return kind == "number" or kind == "string" or kind == "boolean"
end

local write_object

---@param node rille.sweep.Node
---@param value any
---@param label? string
function Packer:put(node, value, label)
  if not is_plain(value) then
    return link(node, value == nil and 0 or self:number(value, label or node.label, write_object))
  end
  node.values[#node.values + 1] = value
  if label and node.leaves then node.leaves[label] = value end
end

---@param node rille.sweep.Node
---@param values any[]
local function write_plain(_, node, values) node.values = values end

---@param node rille.sweep.Node
---@param values any[]
local function write_incidental(_, node, values)
  node.values, node.fingerprint = values, { values[1] }
end

--- Nil unless the node's fields are few enough to be named one by one.
---@param node rille.sweep.Node
---@param key any
---@return string?
local function label_of(node, key)
  if not node.leaves then return nil end
  if node.values[1] == "globals" then return tostring(key) end
  local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$"
  return (is_name and "%s.%s" or "%s[%s]"):format(node.label, key):gsub("^%.", ""):sub(1, 80)
end

--- Entries whose keys are objects wait until all else has its number, which gives most an order.
---@param node rille.sweep.Node
---@param t table
---@param keys any[]
function Packer:put_entries(node, t, keys)
  local fields, waiting = self.reached.fields[t], {}
  for _, key in ipairs(keys) do
    local value = rawget(fields, key)
    if not is_plain(key) then
      waiting[#waiting + 1], node.leaves = key, nil
    elseif is_plain(value) and self.reached:is_incidental(t, key) then
      self:put(node, key)
      link(node, self:number({ "incidental", value }, node.label, write_incidental))
    else
      self:put(node, key)
      self:put(node, value, label_of(node, key))
    end
  end
  if waiting[1] then table.insert(self.unordered, { node, fields, waiting }) end
end

--- The length of the list in a table, holes and all; and its other keys, in order.
---@param fields table
---@return integer, any[]
local function split(fields)
  local length, count, rest = rawlen(fields), 0, {}
  for key in next, fields do
    count = count + 1
    if math.type(key) ~= "integer" or key < 1 or key > length then rest[key] = true end
  end
  if length > 4 * count + 256 then return 0, ordered.keys(fields) end
  return length, ordered.keys(rest)
end

---@param node rille.sweep.Node
---@param t table
function Packer:write_table(node, t)
  local fields = self.reached.fields[t]
  local length, keys = split(fields)
  local metatable = self.reached.is_whole[t] and debug.getmetatable(t) or nil
  if reach.is_globals(t) then
    node.values, node.leaves, length, keys = { "globals" }, {}, 0, ordered.keys(fields)
  else
    node.values = { "table", length }
    local count = length + #keys
    if
      count <= most_labelled_fields
      and self.labels < most_labels
      and not node.label:find "[.[].*[.[]"
    then
      node.leaves, self.labels = {}, self.labels + count
    end
  end
  node.is_writable = self.reached.is_writable[t] or metatable ~= nil
  self:put(node, metatable)
  for k = 1, length do
    self:put(node, rawget(fields, k), label_of(node, k))
  end
  self:put_entries(node, t, keys)
  if self.reached:is_incidental(t) then
    node.fingerprint, node.leaves = { "table" }, nil
  end
end

---@param node rille.sweep.Node
---@param code rille.sweep.Code
local function write_code(_, node, code)
  node.values, node.fingerprint = { "code", code.dump }, { "code", code.text }
end

---@param node rille.sweep.Node
---@param upvalue {f: function, place: integer}
function Packer:write_cell(node, upvalue)
  local name, value = debug.getupvalue(upvalue.f, upvalue.place)
  node.values = { "cell" }
  if name == "_ENV" and builtins.is_own_function(upvalue.f) then
    link(node, self:number({ "builtin", builtins.globals }, node.label, write_plain))
  else
    self:put(node, value)
  end
end

--- Closures that differ only in their line numbers have one digest, so each has its own code.
---@param node rille.sweep.Node
---@param f function
function Packer:write_function(node, f)
  local code = self.reached.codes[f]
  node.values = { "function" }
  link(node, self:number({}, node.label, write_code, code))
  for place = 1, #code.uses do
    local name = debug.getupvalue(f, place) --[[@as string]]
    local label = name ~= "_ENV" and not builtins.is_own_function(f) and name or node.label
    link(
      node,
      self:number(debug.upvalueid(f, place), label, self.write_cell, { f = f, place = place })
    )
  end
end

---@param node rille.sweep.Node
---@param value any
local function refuse(node, value)
  local what, cure = core.describe(value), "make it inside the function"
  if io.type(value) then
    what, cure = "an open file", "open it inside the function"
  elseif type(value) == "thread" then
    what = "a coroutine"
  elseif type(value) == "function" then
    what = "an iterator or another function that C has made"
  end
  check.fail(
    "the function reaches %s through '%s', and that cannot be sent; %s",
    what,
    node.label,
    cure
  )
end

---@param node rille.sweep.Node
---@param handle userdata
---@param recipe table
function Packer:write_handle(node, handle, recipe)
  if recipe.maker ~= "sparse" and sharing.is_spoilt(recipe) then
    check.fail(
      "the function reaches '%s', which was made from arrays that have since been changed or "
        .. "freed, so no worker could make it again; make it anew before the sweep",
      (node.label:gsub("%.%a+$", ""))
    )
  end
  node.values, self.handles[self.ids[handle]] = { "handle" }, handle
  self:put(node, recipe)
end

---@param node rille.sweep.Node
---@param value any
function Packer:write_userdata(node, value)
  local kind, recipe = core.kind(value), self.reached.recipes[value]
  local is_freeable = kind == "array" or kind == "context" or kind == "sparse_handle"
  if recipe then
    self:write_handle(node, value, recipe)
  elseif kind == "complex" then
    node.values = { kind, value.re, value.im }
  elseif (is_freeable or sharing.recipes[value]) and core.is_released(value) then
    node.values = { "freed" }
  elseif kind == "context" then
    write_incidental(self, node, { kind, spans.token(self.contexts, value) })
  elseif kind == "array" then
    node.array, node.fingerprint = value, { kind, value.dtype, table.unpack(value.shape) }
  else
    refuse(node, value)
  end
end

---@param node rille.sweep.Node
---@param entry any[] the attachment's name, and the object
function Packer:write_attached(node, entry)
  node.values = { "attached", entry[1] }
  self:put(node, entry[2])
  self:put(node, sharing.attachments[entry[1]][entry[2]])
end

---@param self rille.sweep.Packer
---@param node rille.sweep.Node
---@param object any
function write_object(self, node, object)
  local name, kind = builtins.name(object), type(object)
  if name then return write_plain(self, node, { "builtin", name }) end
  if kind == "table" then
    self:write_table(node, object)
  elseif self.reached.codes[object] then
    self:write_function(node, object)
  else
    self:write_userdata(node, object)
  end
  for _, attachment in ipairs(self.reached.is_whole[object] and self.attachments or {}) do
    if sharing.attachments[attachment][object] ~= nil then
      self:number({ attachment, object }, node.label, self.write_attached)
    end
  end
end

function Packer:write_all()
  local written, ordered_count = 0, 0
  repeat
    while written < #self.nodes do
      written = written + 1
      self.writers[written](self, self.nodes[written], self.objects[written])
    end
    ordered_count = ordered_count + 1
    local node, fields, keys = table.unpack(self.unordered[ordered_count] or {})
    for _, key in ipairs(node and likeness.sort(keys, fields, self.ids, self.reached) or {}) do
      self:put(node, key)
      self:put(node, rawget(fields, key))
    end
  until not node
end

function Packer:place_arrays()
  local nodes, arrays = {}, {}
  for _, node in ipairs(self.nodes) do
    local array = node.array
    if array then
      node.values = {
        "array",
        array.dtype,
        spans.token(self.contexts, array.context),
        0,
        0,
        table.unpack(array.shape),
      }
      if array.size > 0 then
        nodes[#nodes + 1], arrays[#arrays + 1] = node, array
      end
    end
  end
  local placed
  self.spans, placed = spans.cover(arrays)
  for k, own in ipairs(placed) do
    local values = nodes[k].values
    nodes[k].span, values[4], values[5] = own.span, own.span, own.origin
    table.move(own.strides, 1, #own.strides, #values + 1, values)
  end
end

--- Refuses what cannot be sent.
---@param f function
---@return rille.sweep.Parcel
function parcel.pack(f)
  local reached = reach.from(f)
  local self = setmetatable({
    reached = reached,
    nodes = { { values = { "root" }, links = {}, label = parcel.root_label } },
    ids = {},
    objects = {},
    writers = { function() end },
    unordered = {},
    contexts = {},
    handles = {},
    labels = 0,
    attachments = ordered.keys(sharing.attachments),
  }, Packer)
  self:put(self.nodes[1], f)
  for _, name in ipairs(ordered.keys(reached.patches)) do
    self:put(self.nodes[1], name)
    self:put(
      self.nodes[1],
      reached.patches[name],
      (name == "package.loaded" or name == "package.preload") and "" or name
    )
  end
  self:write_all()
  self:place_arrays()
  return {
    nodes = self.nodes,
    spans = self.spans,
    contexts = self.contexts,
    handles = self.handles,
    may_write = reached.may_write,
    exposed = ordered.keys(reached.exposed),
    carried = ordered.keys(reached.carried),
  }
end

return parcel
