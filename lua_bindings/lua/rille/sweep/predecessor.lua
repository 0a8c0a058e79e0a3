-- Which earlier version a changed sweep descends from. A script may run several side by side, as a
-- loop over masses does, so the one that ran last need not be it.
local identity = require "rille.sweep.identity"
local running_script = require "rille.running_script"

---@class rille.sweep.Stored a version, as the store lists it
---@field id integer
---@field digest string|false
---@field run integer its last
---@field process string|false tells apart the runs of scripts; false in format 1

--- Those that one earlier run of a script used and this one has not, oldest first. If there are
--- none, the last that this one used.
---@param listed rille.sweep.Stored[] the latest first
---@param before number only versions that last ran before this run count
---@return rille.sweep.Stored[]
local function candidates_of(listed, before)
  local earlier, own = {}, nil
  for _, version in ipairs(listed) do
    if version.run < before and version.process == running_script.run then
      own = own or version
    elseif version.run < before and (not earlier[1] or version.process == earlier[1].process) then
      table.insert(earlier, 1, version)
    end
  end
  return earlier[1] and earlier or { own }
end

--- The likeliest one, if any; and the numbers of all candidates unless it is sure. It is sure if
--- the order of the runs and the likeness of the functions point to the same one.
---@param own rille.sweep.Writer
---@param listed rille.sweep.Stored[]
---@param parts string of the present function
---@param before? integer
---@return integer?, integer[]?
return function(own, listed, parts, before)
  local best, fewest, is_sure, ids = nil, math.huge, true, {}
  for k, version in ipairs(candidates_of(listed, before or math.huge)) do
    local old = own:query({ "SELECT parts FROM sweeps WHERE id = ?", version.id })[1]
    local count = #identity.differences(old or "", parts)
    is_sure, ids[k] = is_sure and (k == 1 or count > fewest), version.id
    if count < fewest then
      best, fewest = version.id, count
    end
  end
  return best, not is_sure and ids or nil
end
