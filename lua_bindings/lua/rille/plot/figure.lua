-- Figures: layers on one pair of axes, or panels of such figures. Nothing is drawn until one is
-- shown or saved.
local check = require "rille.check"
local colours = require "rille.plot.colours"
local core = require "rille.core"
local described = require "rille.described"
local grids = require "rille.plot.grids"
local inline = require "rille.plot.inline"
local input = require "rille.plot.input"
local legend = require "rille.plot.legend"
local options = require "rille.options"
local page = require "rille.plot.page"
local public = require "rille.public"
local render = require "rille.plot.render"
local saving = require "rille.files.saving"
local scale = require "rille.plot.scale"
local series = require "rille.plot.series"
local terminal = require "rille.terminal"

local figure = {}

---@class rille.plot.Figure
---@field layers rille.plot.Layer[]
---@field settings table<string, any>
---@field panels? rille.plot.Figure[]
---@field columns? integer
---@field guide? fun(plan: rille.plot.Plan, axis: string, count: number): rille.plot.Tick[]
local Figure = {}
local class

---@type table<string, rille.plot.Kind>
figure.kinds = options.merge(series, grids)

local points_per_inch, most_panels = 72, 100

---@return rille.plot.Figure
function figure.new() return setmetatable({ layers = {}, settings = {} }, class) end

--- Checked options, whose texts are fit to be drawn and whose limits are copies.
---@param given any
---@param schema rille.Schema
---@return table
local function read(given, schema)
  local opts = options.read(given, schema)
  for name, value in pairs(opts) do
    if type(value) == "string" then opts[name] = input.text(value, name) end
    if name == "colormap" then options.choice(opts[name], name, colours.maps) end
    if name == "xlim" or name == "ylim" or name == "range" then
      opts[name] = options.merge(value)
    end
  end
  return opts
end

--- Takes the settings of the axes from among the options, all of them or none.
---@param self rille.plot.Figure
---@param opts table
---@param defaults? table
local function settle(self, opts, defaults)
  local settings = options.merge(defaults or {}, self.settings)
  for name in pairs(described.AxesOptions) do
    if opts[name] ~= nil then settings[name] = opts[name] end
  end
  scale.check_limits(settings.xlim, "xlim", settings.xlog)
  scale.check_limits(settings.ylim, "ylim", settings.ylog)
  if type(settings.legend) == "string" then
    options.choice(settings.legend, "legend", legend.places)
  end
  self.settings = settings
end

--- Whether a last argument is a table of options rather than of values.
---@param value any
---@return boolean
local function is_options(value) return core.kind(value) == "table" and value[1] == nil end

for name, kind in pairs(figure.kinds) do
  local schema = described[kind.options]
  Figure[name] = function(self, ...)
    if self.panels then check.fail "add it to one of the panels, as figure.panels[1]" end
    local arguments, under, turn = { ... }, {}, 0
    local opts = read(
      #arguments > kind.least and is_options(arguments[#arguments]) and table.remove(arguments)
        or nil,
      schema
    )
    if #arguments < kind.least or #arguments > kind.most then
      check.fail("expected %s and then a table of options", kind.arguments)
    end
    for _, layer in ipairs(self.layers) do
      under[layer.kind], turn = true, turn + (layer.takes_turn and 1 or 0)
    end
    local layer, defaults = kind.make(arguments, opts, turn, under)
    layer.kind, layer.label = name, opts.label
    layer.takes_turn = kind.takes_turn and not opts.color and not opts.values
    settle(self, opts, defaults)
    table.insert(self.layers, layer)
    return self
  end
end

---@param opts table
---@return rille.plot.Figure
function Figure:axes(opts)
  settle(self, read(opts, self.panels and { title = "string" } or described.AxesOptions))
  return self
end

--- What the `plot` of a run or of a record does: one line, on a new figure or on `opts.figure`.
---@param x rille.Array
---@param y rille.Array
---@param defaults table options of the line
---@param given any the user's
---@return rille.plot.Figure
function figure.curve(x, y, defaults, given)
  local opts = options.merge(defaults, options.read(given, described.CurveOptions))
  local picture = opts.figure or figure.new()
  opts.figure = nil
  return (Figure --[[@as any]]).line(picture, x, y, opts)
end

---@param list rille.plot.Figure[]
---@param opts? table
---@return rille.plot.Figure
function figure.panels(list, opts)
  opts = read(opts, described.PlotPanelsOptions)
  if core.kind(list) ~= "table" or #list == 0 or #list > most_panels then
    check.fail_type("the first argument", ("a list of 1 to %d figures"):format(most_panels), list)
  end
  local self = figure.new()
  self.panels, self.settings = { table.unpack(list) }, { title = opts.title }
  for k, panel in ipairs(list) do
    if core.kind(panel) ~= "figure" or panel.panels then
      check.fail_type("panel " .. k, "a figure without panels", panel)
    end
  end
  self.columns = math.min(#list, opts.columns or math.ceil(math.sqrt(#list)))
  return self
end

--- In inches.
---@param self rille.plot.Figure
---@return number[]
local function natural_size(self)
  if not self.panels then return { 6, self.settings.aspect == "equal" and 4.8 or 4 } end
  return { math.max(6, 4.2 * self.columns), 3.2 * math.ceil(#self.panels / self.columns) }
end

---@param path string
---@param opts? table
function Figure:save(path, opts)
  opts = options.read(opts, described.FigureSaveOptions)
  check.string(path, "the path")
  local format = opts.format or path:lower():match "%.(%a+)$"
  if format ~= "png" and format ~= "svg" and format ~= "pdf" then
    check.fail("%s: the name must end in .png, .svg or .pdf, or give 'format'", path)
  end
  local size = opts.size or natural_size(self)
  local surface <close> = page.new(
    format,
    points_per_inch * check.positive(size[1], "the width in inches"),
    points_per_inch * check.positive(size[2], "the height in inches"),
    (opts.dpi or 200) / points_per_inch,
    opts.font_size or 10
  )
  render(surface, self)
  local function write() core.finish_canvas(surface.canvas, path) end
  saving.replace(path, format, opts.overwrite, write)
end

--- The bytes of a PNG file, with pixels for a screen of high density.
---@param self rille.plot.Figure
---@return string
function figure.png(self)
  local width, height = table.unpack(natural_size(self))
  local surface <close> =
    page.new("png", width * points_per_inch, height * points_per_inch, 2.5, 10)
  render(surface, self)
  return core.finish_canvas(surface.canvas)
end

---@param opts? table
function Figure:show(opts)
  local protocol = options.read(opts, described.FigureShowOptions).protocol
  if not protocol and terminal.show_elsewhere and terminal.show_elsewhere(self) then return end
  protocol = protocol or terminal.protocol()
  local width, height = table.unpack(natural_size(self))
  local function draw(surface) render(surface, self) end
  io.stdout:write(inline(draw, width * points_per_inch, height * points_per_inch, protocol)):flush()
end

---@param self rille.plot.Figure
---@return string
local function summary(self)
  local kinds, title = {}, self.settings.title
  for k, layer in ipairs(self.layers) do
    kinds[k] = layer.kind
  end
  local content = self.panels and #self.panels .. " panels"
    or kinds[1] and table.concat(kinds, ", ")
    or "empty"
  return ("figure%s: %s"):format(title and " '" .. terminal.harmless(title) .. "'" or "", content)
end

class = public.class("figure", Figure, summary)
figure.methods = Figure --[[@as table<string, function>]]

return figure
