---@meta
-- The CPU and GPUs, and their memory. Wherever a device is asked for, give a context or a name: "cpu", "cuda" or
-- "cuda:1".

---@alias rille.Device rille.Context|string

---@class rille.DeviceInfo
---@field name string such as "cuda:0"
---@field model string what it is
---@field memory integer in bytes; of the CPU's, what the job's cgroup and `RILLE_MEMORY` allow

--- Lists the CPU, and then each GPU.
---
---     rille.devices()[1].name --> "cpu"
---@return rille.DeviceInfo[] devices a list, with the CPU first
function rille.devices() end

--- Sets where new arrays go. With no argument it only tells.
---
---     rille.use("cpu").name --> "cpu"
---@param device? rille.Device
---@return rille.Context context the default one
function rille.use(device) end

--- A device with a queue of work and a pool of memory.
---@class rille.Context
---@field name string that of its device
local Context = {}

---@class rille.ContextOptions
---@field memory_limit? number the most bytes that its arrays may take (default all that the device and the job have)

--- A further context, with its own queue and pool.
---
---     local small <close> = rille.context("cpu", { memory_limit = 2 ^ 20 })
---     (pcall(rille.zeros, 1e6, { device = small })) --> false
---@param device? rille.Device
---@param opts? rille.ContextOptions
---@return rille.Context context for `rille.use`, or for the option `device`
function rille.context(device, opts) end

---@class rille.Memory
---@field live integer bytes in use
---@field peak integer the most that have been
---@field pooled integer bytes kept for reuse
---@field limit integer the most that may be used
---@field arrays integer how many hold memory

---@class rille.ContextMemoryOptions
---@field reset_peak? boolean start the peak afresh (default false)

--- How much memory the context holds.
---
---     rille.context("cpu"):memory().live --> 0
---@param opts? rille.ContextMemoryOptions
---@return rille.Memory memory the counts
function Context:memory(opts) end

--- Waits until the device has finished the context's work.
---
---     rille.use():sync()
function Context:sync() end

--- Gives pooled memory and cached plans back to the device.
---
---     rille.use():trim()
function Context:trim() end

--- Ends the use of this handle, as `<close>` does. The context lasts while arrays live in it.
---
---     rille.context("cpu"):close()
function Context:close() end
