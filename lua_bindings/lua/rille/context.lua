-- Devices and contexts.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"

local methods = {
  --- Waits until the device has finished all of the context's work.
  sync = core.sync,
  --- Gives pooled memory and cached plans back to the device.
  trim = core.trim,
  --- Ends the use of this handle. The context lasts while arrays live in it.
  close = core.release,
}

--- Bytes that are `live`, their `peak`, those `pooled`, the `limit`, and the count of `arrays`.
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

local context = {
  --- The CPU, and then each GPU.
  devices = core.devices,
  --- Sets the default context, and returns it.
  use = core.use,
}

--- A further context, with its own stream and pool.
---@param device? rille.Device
---@param opts? {memory_limit?: integer}
---@return rille.Context
function context.context(device, opts)
  local limit = options.read(opts, { memory_limit = "number" }).memory_limit
  return core.context(device, limit and math.ceil(check.positive(limit, "memory_limit")) or 0)
end

return context
