-- Waits until a GPU's expressions that are being compiled in the background are ready. A request on
-- the CPU is served by the same thread, and in order.
local rille = require "rille"

return function()
  local opts = { device = "cpu", x_extent = 1, radial = 1, frequencies = 1 }
  local loop <close> = rille.thermal.integrator(function(_, q0) return 1 / (1 + q0 ^ 2) end, opts)
  loop:request({ k = 1, T = 1 }):get()
end
