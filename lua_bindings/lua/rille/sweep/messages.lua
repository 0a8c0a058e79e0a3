-- What a dealer and its workers say to each other. A message is a list of plain values, of which
-- the first is a verb. A worker sends one and waits for the answer, so neither ever blocks the
-- other.
--
--   worker                          dealer
--   "ready"                         "job", a parcel; whenever a sweep has work for it
--   "chunk", span, first byte       "bytes", those
--   "loaded" or "result", outcome   "point", seed, values...; whenever there is one
--   "fault", text                   "end"; it could not take the job
--   "died", how                     "end"; its deputy has gone
--   "stopped"                       none: it was interrupted, through no fault of its point
--
-- "end" may answer anything. The worker then drops its job and is ready. An empty message dismisses
-- it.
local core = require "rille.core"
local running_script = require "rille.running_script"
local spans = require "rille.sweep.spans"

local messages = {}

--- Adds a list to a message, after its length.
---@param message any[]
---@param list any[]
local function add(message, list)
  message[#message + 1] = #list
  table.move(list, 1, #list, #message + 1, message)
end

--- Gives the lists of a message one by one, and then nil.
---@param message any[]
---@return fun(): any[]
local function reader(message)
  local at = 2
  return function()
    local first, length = at + 1, message[at]
    at = first + (length or -1)
    return length and table.move(message, first, at - 1, 1, {})
  end
end

local outcome_fields = { "fault", "seconds", "device", "is_lost", "changed", "is_carried" }

---@param outcome rille.sweep.Outcome
---@return any[]
function messages.result(outcome)
  local message = { "result", #outcome_fields } ---@type any[]
  for k, name in ipairs(outcome_fields) do
    message[2 + k] = outcome[name] or false
  end
  add(message, outcome.inputs)
  add(message, outcome.cells)
  return message
end

---@param message any[]
---@return rille.sweep.Outcome
function messages.read_result(message)
  local take, outcome = reader(message), {}
  for k, value in ipairs(take()) do
    outcome[outcome_fields[k]] = value
  end
  outcome.inputs = take()
  outcome.cells = take()
  return outcome
end

--- The timeout is for a worker whose dealer cannot kill it.
---@param own rille.sweep.Parcel
---@param names string[]
---@param timeout? number
---@return any[]
function messages.job(own, names, timeout)
  local message, sizes, has_default = { "job" }, {}, select(3, core.device_in_use())
  local default = has_default and spans.token(own.contexts, core.use())
  for k, span in ipairs(own.spans) do
    sizes[2 * k - 1], sizes[2 * k] = #span, spans.token(own.contexts, span.context)
  end
  add(
    message,
    { timeout or false, default, package.path, package.cpath, own.may_write, os.setlocale() }
  )
  for _, list in ipairs { running_script.list(), names, own.exposed, own.carried, sizes } do
    add(message, list)
  end
  for _, node in ipairs(own.nodes) do
    add(message, { node.label, node.is_writable or false })
    add(message, node.values)
    add(message, node.links)
  end
  return message
end

---@param job any[]
---@return number|false
function messages.timeout_of(job) return reader(job)()[1] end

--- Makes this process stand in for the dealer's: its script, its modules, its locale and its
--- default device.
---@param message any[]
---@param fetch fun(span: integer, first: integer): string
---@return rille.sweep.Parcel, string[] and the parameters' names
function messages.read_job(message, fetch)
  local take, own = reader(message), { nodes = {}, spans = {}, contexts = {}, handles = {} }
  local default, locale
  default, package.path, package.cpath, own.may_write, locale = table.unpack(take(), 2)
  os.setlocale(locale)
  if default then core.use(spans.context(own.contexts, default)) end
  running_script.adopt(take())
  local names = take()
  own.exposed = take()
  own.carried = take()
  local sizes = take()
  for head in take do
    local values = take()
    table.insert(
      own.nodes,
      { label = head[1], is_writable = head[2], values = values, links = take() }
    )
  end
  for k = 1, #sizes // 2 do
    local context = spans.context(own.contexts, sizes[2 * k])
    own.spans[k] = spans.receive(
      sizes[2 * k - 1],
      context,
      function(first) return fetch(k, first) end
    )
  end
  return own, names
end

return messages
