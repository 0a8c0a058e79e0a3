-- The public interface.
local contract = require "rille.contract"
local core = require "rille.core"
local options = require "rille.options"
local public = require "rille.public"

require "rille.array"

local rille = options.merge(core.operations, {
  version = core.version,
  i = core.i,
  pi = math.pi,
  inf = math.huge,
  nan = math.abs(0 / 0),
})

local flat =
  [[context creation elementwise shaping reductions fuse files interpolation optimise
  kernel scripting sweep]]
for name in flat:gmatch "%a+" do
  public.add(rille, (require("rille." .. name)))
end

rille.help = public.guard("help", function(subject) require("rille.help").help(subject) end)

for name in
  ("random fft linalg radio imaging gains plot sparse thermal spectral crystal"):gmatch "%a+"
do
  rille[name] = public.add({}, (require("rille." .. name)))
end

for name in core.modules:gmatch "%S+" do
  for key, bound in pairs(contract.functions(name)) do
    rille[name] = rille[name] or {}
    rille[name][key] = bound
  end
end

require("rille.libraries").note(rille)

return rille
