-- rille.plot. Each kind of layer starts a figure, and is a method that adds to one.
local plot = {}

-- Most runs draw nothing, so the rest is loaded on first use.
local function figures() return require "rille.plot.figure" end

for name in ("line scatter band histogram text image contour"):gmatch "%a+" do
  plot[name] = function(...) return figures().methods[name](figures().new(), ...) end
end

function plot.figure(opts) return figures().methods.axes(figures().new(), opts) end

function plot.panels(list, opts) return figures().panels(list, opts) end

return plot
