-- The weights of a Measurement Set. All its columns of data share WEIGHT_SPECTRUM, or else WEIGHT,
-- and DP3 and WSClean look at nothing else. When calibration changes those, CASA keeps the noise of
-- the raw DATA in SIGMA_SPECTRUM or SIGMA, and so does Rille.
local Set = require "rille.radio.set"
local check = require "rille.check"
local core = require "rille.core"

local op = core.operations
local weights = {}

--- This keyword of SIGMA_SPECTRUM names the column whose weights have replaced those of DATA.
local successor = "RILLE_WEIGHTS_NOW_OF"
--- This keyword of a column of data is "SIGMA" if its weights are the raw ones.
local origin = "RILLE_WEIGHTS_FROM"

--- In place of a column of data, it stands for any that has the shared weights.
local shared = "FLAG"

--- By CASA's rule, a sigma of -1 stands for no weight.
---@param sigma rille.Array
---@return rille.Array
local function from_sigma(sigma) return op.where(op.gt(sigma, 0), 1 / (sigma * sigma), 0) end

---@param weight rille.Array
---@return rille.Array
local function to_sigma(weight) return op.where(op.gt(weight, 0), 1 / op.sqrt(weight), -1) end

--- By more than a passage through sigma in float32 would make them.
---@param one rille.Array
---@param other rille.Array
---@return boolean
local function differ(one, other)
  if op.eq(one, other):all() then return false end
  local is_near = op.le(op.abs(one - other), 1e-6 * op.abs(other)) | op.eq(one, other)
  return not (is_near | op.isnan(one) & op.isnan(other)):all()
end

--- Other programs leave SIGMA at 1 whatever the weights, so it counts only after CASA's tasks.
---@param set rille.radio.Set
---@return boolean
local function is_reweighted_by_casa(set)
  local origins = table.concat(set:texts { part = "HISTORY", name = "ORIGIN" }, " "):lower()
  if not (origins:find "applycal" or origins:find "statwt" or origins:find "calibrater") then
    return false
  end
  for _, window in ipairs(set:windows(true)) do
    local sigma = set:optional { name = "SIGMA", rows = window.rows }
    if sigma and differ(from_sigma(sigma), set:column { name = "WEIGHT", rows = window.rows }) then
      return true
    end
  end
  return false
end

--- The column for whose sake the shared weights were changed.
---@param set rille.radio.Set
---@return string
local function calibrated_column(set)
  return set:keyword("SIGMA_SPECTRUM", successor) or "CORRECTED_DATA"
end

--- Whether the weights of DATA are kept apart from those of the other columns.
---@param set rille.radio.Set
---@return boolean
local function are_apart(set)
  if set.has_weights_in_sigma == nil then
    set.has_weights_in_sigma = set:dtype(calibrated_column(set)) ~= nil
      and (set:dtype "SIGMA_SPECTRUM" ~= nil or is_reweighted_by_casa(set))
  end
  return set.has_weights_in_sigma
end

--- Whether a column has the weights of DATA. One that was there before Rille changed the shared
--- weights for another's sake keeps what it had.
---@param set rille.radio.Set
---@param column string
---@return boolean
local function has_raw_weights(set, column)
  if column == "DATA" or column == shared then return column == "DATA" end
  local noted, owner = set:keyword(column, origin), set:keyword("SIGMA_SPECTRUM", successor)
  return noted == "SIGMA" or not noted and owner ~= nil and owner ~= column
end

--- From a column by channel, or else from the one by row.
---@param set rille.radio.Set
---@param name "WEIGHT"|"SIGMA"
---@param cells table a request for rows and channels
---@param shape integer[]
---@return rille.Array
local function spectrum(set, name, cells, shape)
  local by_channel = set:optional(Set.beside(cells, name .. "_SPECTRUM"))
  if by_channel then return by_channel end
  local by_row = set:column { name = name, rows = cells.rows }
  return core.copy(core.broadcast(core.reshape(by_row, { shape[1], 1, -1 }), shape))
end

--- The weights that go with a column of data.
---@param set rille.radio.Set
---@param cells table a request for that column
---@param shape integer[]
---@return rille.Array
function weights.read(set, cells, shape)
  if are_apart(set) and has_raw_weights(set, cells.name) then
    return from_sigma(spectrum(set, "SIGMA", cells, shape))
  end
  return spectrum(set, "WEIGHT", cells, shape)
end

---@param set rille.radio.Set
---@param column string
---@param window rille.radio.Window
---@param rows rille.Array
---@return rille.Array
local function whole_cells(set, column, window, rows)
  local shape = { #rows, #window.frequency, #window.products }
  return weights.read(set, { name = column, rows = rows }, shape)
end

--- Calls `visit` with some rows and a column's weights there, until all rows are done.
---@param set rille.radio.Set
---@param column string
---@param visit fun(rows: rille.Array, weight: rille.Array)
local function each_row(set, column, visit)
  for _, window in ipairs(set:windows(true)) do
    for _, range in ipairs(Set.ranges(window, #window.rows)) do
      local rows = core.copy(window.rows[range])
      visit(rows, whole_cells(set, column, window, rows))
    end
  end
end

--- The draft of a column by channel, of which every row will be put.
---@param name string
---@return table
local function fresh(name)
  return { name = name, dtype = "float32", start = "zeros", source = "FLAG" }
end

---@param set rille.radio.Set
---@param column string whose weights are about to replace them
local function keep_raw_weights(set, column)
  local draft = fresh "SIGMA_SPECTRUM"
  draft.keyword, draft.value = successor, column
  each_row(set, "DATA", function(rows, weight) set:put(draft, rows, to_sigma(weight)) end)
end

--- Writes the new weights into a column by channel, and their mean into the one by row.
---@param set rille.radio.Set
---@param name "WEIGHT"|"SIGMA"
---@param pieces rille.radio.Piece[]
---@param given rille.Array
local function store(set, name, pieces, given)
  local column = name == "SIGMA" and "DATA" or shared
  local convert = name == "SIGMA" and to_sigma or function(weight) return weight end
  local by_channel, by_row = fresh(name .. "_SPECTRUM"), { name = name, dtype = "float32" }
  each_row(set, column, function(rows, weight) set:put(by_channel, rows, convert(weight)) end)
  for _, piece in ipairs(pieces) do
    local weight = piece:patch(whole_cells(set, column, piece.window, piece.rows), given)
    set:put(by_channel, piece.rows, convert(weight))
    set:put(by_row, piece.rows, convert(weight:mean { axis = 2 }))
  end
end

---@param set rille.radio.Set
---@param column string
---@param pieces rille.radio.Piece[]
---@param given rille.Array
---@return boolean
local function are_new(set, column, pieces, given)
  for _, piece in ipairs(pieces) do
    local stored = whole_cells(set, column, piece.window, piece.rows)
    if differ(piece:take(given), piece:part_of(stored)) then return true end
  end
  return false
end

--- With a CORRECTED_DATA, a SIGMA_SPECTRUM starts to count for DATA. It may be out of date.
---@param set rille.radio.Set
---@param column string
---@return boolean
local function would_wake_old_sigma(set, column)
  if column ~= "CORRECTED_DATA" or not set:dtype "SIGMA_SPECTRUM" then return false end
  local is_old = false
  each_row(set, "DATA", function(rows, weight)
    local sigma = set:optional { name = "SIGMA_SPECTRUM", rows = rows }
    is_old = is_old or not sigma or differ(from_sigma(sigma), weight)
  end)
  return is_old
end

--- What a save does to the weights.
---@class rille.radio.WeightPlan
---@field column string
---@field given? rille.Array the weights, if they must be written
---@field keyword? string for the column of data
---@field value? "SIGMA"|"WEIGHT" of that keyword

--- Once the shared weights are those of calibrated data, no other column replaces them unasked. A
--- model has no noise, and whatever weights it has inherited are dropped. A column with the raw
--- weights points to SIGMA.
---@param set rille.radio.Set
---@param pieces rille.radio.Piece[]
---@param given? rille.Array
---@param about {column: string, is_model: boolean, replaces: boolean}
---@return rille.radio.WeightPlan
function weights.plan(set, pieces, given, about)
  local column = about.column
  local plan = { column = column }
  if not given then return plan end
  plan.given = are_new(set, column == "DATA" and column or shared, pieces, given) and given or nil
  if column == "DATA" or not are_apart(set) then return plan end
  plan.keyword, plan.value = origin, "WEIGHT"
  if not plan.given or column == calibrated_column(set) or about.replaces then return plan end
  if not are_new(set, "DATA", pieces, given) then
    plan.given, plan.value = nil, "SIGMA"
  elseif about.is_model then
    plan.given = nil
  else
    local text = "these weights would replace those of %s, since its columns share theirs; give "
      .. 'weights = "keep" or "replace"'
    check.fail(text, calibrated_column(set))
  end
  return plan
end

---@param set rille.radio.Set
---@param plan rille.radio.WeightPlan
---@param pieces rille.radio.Piece[]
function weights.write(set, plan, pieces)
  local column, given = plan.column, plan.given
  if column ~= "DATA" and not are_apart(set) and (given or would_wake_old_sigma(set, column)) then
    keep_raw_weights(set, column)
  end
  if not given then return end
  if column ~= "DATA" or not are_apart(set) then store(set, "WEIGHT", pieces, given) end
  if column == "DATA" then store(set, "SIGMA", pieces, given) end
end

return weights
