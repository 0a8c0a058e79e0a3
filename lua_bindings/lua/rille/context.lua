-- Devices and contexts.
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"
local sharing = require "rille.sharing"

local methods = {}

---@param context rille.Context
function methods.sync(context) core.sync(context) end

---@param context rille.Context
function methods.trim(context) core.trim(context) end

---@param context rille.Context
function methods.close(context)
  if not sharing.pinned[context] then core.release(context) end
end

---@param context rille.Context
---@param opts? {reset_peak?: boolean}
---@return table<string, integer>
function methods.memory(context, opts)
  return core.memory(context, options.read(opts, { reset_peak = "boolean" }).reset_peak)
end

local guarded = public.methods("context", methods)
local metatable = core.metatable "context"

metatable.__index = core.guard(
  "context",
  function(context, key) return key == "name" and core.device_name(context) or guarded[key] end
)

function metatable.__tostring(context)
  return core.is_released(context) and "closed context" or "context on " .. context.name
end

local context = {}

---@return table[]
function context.devices() return core.devices() end

---@param device? rille.Device
---@return rille.Context
function context.use(device)
  local former = sharing.undos and device ~= nil and core.use()
  if former then sharing.undo_later("default device", function() core.use(former) end) end
  local chosen = core.use(device)
  if type(device) == "string" and not former then sharing.names_gpu = device:find ":" ~= nil end
  return chosen
end

---@param device? rille.Device
---@param opts? {memory_limit?: integer}
---@return rille.Context
function context.context(device, opts)
  local limit = options.read(opts, { memory_limit = "positive" }).memory_limit
  return core.context(device, limit and math.ceil(math.min(limit, 2 ^ 62)) or 0)
end

return context
