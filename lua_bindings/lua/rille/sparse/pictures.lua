-- Figures of a matrix's pattern and of a solve's progress.
local check = require "rille.check"
local core = require "rille.core"
local described = require "rille.described"
local figure = require "rille.plot.figure"
local matrix = require "rille.sparse.matrix"
local options = require "rille.options"

local pictures = {}

---@param a rille.sparse.Matrix
---@param opts? table
---@return rille.plot.Figure
function pictures.pattern(a, opts)
  local rows, columns = a.shape[1] // a.block, a.shape[2] // a.block

  local settings = {
    marker = "square",
    size = math.max(0.6, math.min(20, 240 / math.max(rows, columns))),
    xlim = { 0.5, columns + 0.5 },
    ylim = { rows + 0.5, 0.5 },
    xlabel = a.block > 1 and "Block column" or "Column",
    ylabel = a.block > 1 and "Block row" or "Row",
    aspect = "equal",
  }
  settings = options.merge(settings, options.read(opts, described.AxesOptions))
  return figure.methods.scatter(figure.new(), a.col, matrix.block_rows(a) + 1, settings)
end

---@param info table
---@param opts? table
---@return rille.plot.Figure
function pictures.convergence(info, opts)
  if not info.history then check.fail "the solve kept no history" end
  local reductions = core.concatenate({ core.full(1, "float64", "cpu", 1), info.history }, 1)
  reductions = core.operations.maximum(reductions, 1e-17) -- a log axis has no place for zero
  local iterations =
    core.sequence(#reductions, "float64", "cpu", 0, info.method == "bicgstab" and 0.5 or 1)
  local settings = {
    label = info.method == "direct" and "direct" or info.method .. ", " .. info.preconditioner,
    xlabel = "Iteration",
    ylabel = "Relative residual",
    ylog = true,
  }
  return figure.curve(iterations, reductions, settings, opts)
end

return pictures
