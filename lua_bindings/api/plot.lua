---@meta
-- Figures for the terminal and for papers. Each function starts a figure, and is also a method that adds to one. In any
-- text, ^{...} is raised and _{...} lowered.

rille.plot = {}

---@alias rille.Marker "circle"|"square"|"diamond"|"triangle"|"plus"|"cross"|"ring"

--- Layers on one pair of axes, or panels of such figures. It keeps copies of its data. At the prompt, a figure is drawn
--- as soon as it is the value of a line.
---
---     local x = rille.linspace(0, 6, 100)
---     local figure = rille.plot.line(x, x:sin(), { label = "sin" }):line(x, x:cos(), { label = "cos" })
---     figure:axes({ xlabel = "phase (rad)" }):save "waves.pdf"
---@class rille.Figure
---@field panels? rille.Figure[] those that it is made of
local Figure = {}

---@class rille.LinearAxesOptions
---@field title? string above the axes (default none)
---@field xlabel? string under them (default none)
---@field ylabel? string beside them (default none)
---@field xlim? number[] {left, right}; either may be nil (default all the data)
---@field ylim? number[] {bottom, top} (default all the data)
---@field grid? boolean lines at the ticks (default false)
---@field frame? boolean the box and its ticks (default true)
---@field legend? boolean|string false, or a corner such as "upper left" (default the emptiest, if a layer has a label)
---@field aspect? "equal"|"auto" whether x and y have one scale (default "auto", but "equal" for most images in pixels)

---@class rille.AxesOptions: rille.LinearAxesOptions
---@field xlog? boolean a logarithmic x axis (default false)
---@field ylog? boolean a logarithmic y axis (default false)

---@class rille.CurveOptions: rille.AxesOptions
---@field figure? rille.Figure one to draw on, to compare several (default a new one)
---@field label? string its name in the legend (default a solver's method, else none)

---@class rille.LayerOptions
---@field label? string its name in the legend (default none)
---@field color? string "#rrggbb", or blue, red, green, purple, orange, cyan, yellow, black, gray or white (default the next in turn)
---@field alpha? number its opacity, from 0 to 1 (default 1, or less for what is filled)

---@class rille.PointOptions: rille.LayerOptions
---@field marker? rille.Marker the shape at each point (default "circle" for `scatter`, none for `line`)
---@field size? rille.PositiveNumber its width in points (default 4)
---@field yerr? number|rille.ArrayLike error bars: one size, one for each point, or {below = , above = } (default none)
---@field xerr? number|rille.ArrayLike likewise (default none)

---@alias rille.Colormap "viridis"|"inferno"|"magma"|"cividis"|"gray"|"RdBu"|"twilight"|string

---@class rille.ShadingOptions
---@field colormap? rille.Colormap or a name and "_r", to reverse it (default viridis; inferno for the sky)
---@field range? number[] {low, high}, the values at the map's ends; either may be nil (default all that are shown)
---@field log? boolean spread the colours logarithmically (default false)
---@field colorbar? boolean|string false, or the bar's label (default true)

---@class rille.ReduceOptions
---@field reduce? "mean"|"max" how elements that share a pixel are merged (default "mean"; "max" for the sky)

---@class rille.GridOptions: rille.ShadingOptions, rille.ReduceOptions
---@field x? rille.ArrayLike the centres of the columns, or {first, last} (default 1 to their number)
---@field y? rille.ArrayLike those of the rows (default 1 to their number)

---@class rille.PlotLineOptions: rille.PointOptions, rille.AxesOptions
---@field width? rille.PositiveNumber in points (default 1.3)
---@field style? "solid"|"dashed"|"dotted" of the line (default "solid", and the next once the colours repeat)

--- A line through points. NaN makes a gap.
---
---     local k = rille.logspace(-2, 2, 50)
---     rille.plot.line(k, k ^ (-5 / 3), { xlog = true, ylog = true, xlabel = "k (m^{-1})" }):save "spectrum.png"
---@param x rille.ArrayLike it may be left out, for 1 to n
---@param y? rille.ArrayLike|rille.PlotLineOptions
---@param opts? rille.PlotLineOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.line(x, y, opts) end
Figure.line = rille.plot.line

---@class rille.PlotScatterOptions: rille.PointOptions, rille.ShadingOptions, rille.AxesOptions
---@field values? rille.ArrayLike one for each point, shown by its colour (default none)

--- A marker at each point, with error bars or colours if asked.
---
---     rille.plot.scatter({ 1, 2, 3 }, { 2.1, 3.9, 6.2 }, { yerr = 0.3, label = "measured" }):save "points.svg"
---@param x rille.ArrayLike it may be left out, for 1 to n
---@param y? rille.ArrayLike|rille.PlotScatterOptions
---@param opts? rille.PlotScatterOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.scatter(x, y, opts) end
Figure.scatter = rille.plot.scatter

--- Fills between two lines, as for a range of uncertainty.
---
---     local x = rille.linspace(0, 1, 20)
---     rille.plot.band(x, x - 0.1, x + 0.1):line(x, x):save "band.png"
---@param x rille.ArrayLike
---@param low rille.ArrayLike one value, or one for each x
---@param high rille.ArrayLike likewise
---@param opts? rille.PlotBandOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.band(x, low, high, opts) end
Figure.band = rille.plot.band

---@class rille.PlotBandOptions: rille.LayerOptions, rille.AxesOptions

---@class rille.PlotHistogramOptions: rille.LayerOptions, rille.AxesOptions
---@field bins? rille.PositiveInteger|rille.ArrayLike their number, or their rising edges (default twice the cube root of the count, from 5 to 100)
---@field range? number[] {low, high} of even bins (default that of the finite values)
---@field weights? rille.ArrayLike what each value counts for (default 1)
---@field density? boolean scale to an integral of 1 (default false)

--- A histogram of all an array's values.
---
---     rille.plot.histogram(rille.random.normal(1000), { bins = 30 }):save "noise.png"
---@param a rille.ArrayLike
---@param opts? rille.PlotHistogramOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.histogram(a, opts) end
Figure.histogram = rille.plot.histogram

---@class rille.PlotImageOptions: rille.GridOptions, rille.AxesOptions

--- An array [y, x] in colours, with its first row at the bottom. NaN is left clear. For a sky image use `image:plot()`.
---
---     local x, y = rille.meshgrid(rille.linspace(-2, 2, 80), rille.linspace(-1, 1, 40))
---     rille.plot.image(x * y, { x = { -2, 2 }, y = { -1, 1 }, colorbar = "xy" }):save "saddle.png"
---@param a rille.ArrayLike
---@param opts? rille.PlotImageOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.image(a, opts) end
Figure.image = rille.plot.image

---@class rille.PlotContourOptions: rille.GridOptions, rille.AxesOptions
---@field levels? rille.PositiveInteger|rille.ArrayLike about how many, or which; up to 200 (default 8)
---@field color? string one colour for all (default white over an image, else from the colour map)
---@field width? rille.PositiveNumber in points (default 0.9)
---@field label? string its name in the legend (default none)

--- The lines on which an array [y, x] has given values. In one colour, those below zero are dashed.
---
---     local z = rille.hypot(rille.meshgrid(rille.arange(-20, 20), rille.arange(-20, 20)))
---     rille.plot.contour(z, { levels = { 5, 10, 15 } }):save "rings.png"
---@param a rille.ArrayLike
---@param opts? rille.PlotContourOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.contour(a, opts) end
Figure.contour = rille.plot.contour

---@class rille.PlotTextOptions: rille.AxesOptions
---@field align? "left"|"center"|"right" which part of it is at that place (default "left")
---@field color? string a name or "#rrggbb" (default "black")

--- A note at a place in the data's coordinates.
---
---     rille.plot.text(2.1, 4, "peak"):line({ 1, 4, 2 }):save "note.png"
---@param x number
---@param y number
---@param text string
---@param opts? rille.PlotTextOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.text(x, y, text, opts) end
Figure.text = rille.plot.text

--- An empty figure, to add layers to in a loop.
---
---     local figure, x = rille.plot.figure { title = "Powers" }, rille.linspace(0, 1, 50)
---     for n = 1, 3 do figure:line(x, x ^ n, { label = "x^{" .. n .. "}" }) end
---     figure:save "powers.png"
---@param opts? rille.AxesOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.figure(opts) end

---@class rille.PlotPanelsOptions
---@field columns? rille.PositiveInteger how many in a row (default about the square root of their number)
---@field title? string above them all (default none)

--- Several figures as one, row by row.
---
---     local noise = rille.random.normal(500)
---     rille.plot.panels({ rille.plot.line(noise), rille.plot.histogram(noise) }):save "panels.pdf"
---@param figures rille.Figure[] up to 100
---@param opts? rille.PlotPanelsOptions
---@return rille.Figure figure to show, save or add to
function rille.plot.panels(figures, opts) end

--- Changes the settings of the axes. A figure of panels has only a `title`.
---
---     rille.plot.line({ 1, 10, 100 }):axes({ ylog = true, grid = true }):save "growth.png"
---@param opts? rille.AxesOptions
---@return rille.Figure figure itself
function Figure:axes(opts) end

---@class rille.FigureSaveOptions: rille.OverwriteOptions
---@field size? number[] {width, height} in inches (default {6, 4}; more for square axes and panels)
---@field dpi? rille.PositiveNumber pixels in an inch; in SVG and PDF, those of images and dense data (default 200)
---@field font_size? rille.PositiveNumber in points (default 10)
---@field format? "png"|"svg"|"pdf" for a name that does not tell (default by its ending)

--- Writes the figure as PNG, SVG or PDF. If that fails, a file of the same name stays as it was.
---
---     rille.plot.line({ 1, 4, 9 }):save("column.pdf", { size = { 3.4, 2.4 }, font_size = 8 })
---@param path string
---@param opts? rille.FigureSaveOptions
function Figure:save(path, opts) end

---@class rille.FigureShowOptions
---@field protocol? "kitty"|"iterm2"|"sixel"|"blocks"|"text" how (default RILLE_GRAPHICS, else the best that the terminal has)

--- Draws the figure in the terminal.
---
---     rille.plot.line({ 1, 4, 9 }):show()
---@param opts? rille.FigureShowOptions
function Figure:show(opts) end
