-- Saving visibilities as a column of the Measurement Set that they came from, with their flags and
-- weights. All of it goes into drafts, which take the old columns' places in one step at the end.
local Set = require "rille.radio.set"
local check = require "rille.check"
local core = require "rille.core"
local find_pieces = require "rille.radio.set_pieces"
local inputs = require "rille.sweep.inputs"
local options = require "rille.options"
local weights = require "rille.radio.set_weights"

local op = core.operations

--- Columns that the standard gives another type, whether or not a set has them.
local real_columns = { FLOAT_DATA = true, SIGMA_SPECTRUM = true, WEIGHT_SPECTRUM = true }
local beam_keywords = { "LOFAR_APPLIED_BEAM_MODE", "LOFAR_APPLIED_BEAM_DIR" }

---@param column string
---@return boolean
local function is_model(column) return column:upper():find "MODEL" ~= nil end

---@param path string
---@param vis rille.Visibilities
---@param opts table
local function check_request(path, vis, opts)
  if not core.is_folder(path) then
    check.fail "a column goes into a Measurement Set that is there already"
  end
  options.require(opts, "column")
  if not opts.column:find "^%a[%w_]*$" then
    check.fail_type("column", "a name such as MODEL_DATA", opts.column)
  end
  if real_columns[opts.column] then check.fail("the column %s is for real numbers", opts.column) end
  if vis.averaged then check.fail "averaged visibilities cannot go back into its rows" end
  if vis.data.size == 0 then check.fail "there are no samples to write" end
end

--- A column may be filled for some fields or windows alone, so this looks where it would write.
---@param set rille.radio.Set
---@param column string
---@param pieces rille.radio.Piece[]
local function refuse_filled(set, column, pieces)
  for _, piece in ipairs(pieces) do
    if set:ask("survey", { name = column, rows = piece.rows }) then
      check.fail("it has a column %s already; give overwrite = true to write into it", column)
    end
  end
end

--- A column's keywords speak for all its cells, and DP3 applies a beam unless they say it has been.
---@param set rille.radio.Set
---@param draft table
---@param pieces rille.radio.Piece[]
local function refuse_mixed_beams(set, draft, pieces)
  local whole_rows = 0
  for _, piece in ipairs(pieces) do
    whole_rows = whole_rows + (piece:is_whole() and #piece.rows or 0)
  end
  if whole_rows == #set:column { name = "FIELD_ID" } then return end
  for _, keyword in ipairs(beam_keywords) do
    local own, theirs = set:keyword(draft.name, keyword), set:keyword(draft.source, keyword)
    if (own or "None") ~= (theirs or "None") then
      local text = "%s and %s differ in the beam that was applied (%s); save all rows and channels"
      check.fail(text, draft.name, draft.source, keyword)
    end
  end
end

--- A new column starts as a copy of the one that the visibilities were read from, as in CASA. A
--- model starts as zeros, since subtracting a copy would erase the data.
---@param set rille.radio.Set
---@param vis rille.Visibilities
---@param column string
---@param pieces rille.radio.Piece[]
---@return table
local function plan_draft(set, vis, column, pieces)
  local own_type = set:ask("survey", { name = column }) -- another field may be all that is filled
  if own_type and not own_type:find "complex" then
    check.fail("its column %s does not hold visibilities", column)
  end
  local source_type = vis.column and set:dtype(vis.column, pieces[1].rows)
  local has_source = source_type ~= nil and source_type:find "complex" ~= nil
  local draft = { name = column, source = has_source and vis.column or "DATA", start = "keep" }
  if not own_type then
    source_type = set:dtype(draft.source, pieces[1].rows)
    draft.source = source_type and draft.source or "FLAG"
    draft.start = source_type and not is_model(column) and "copy" or "zeros"
  end
  draft.dtype = own_type or source_type or "complex64"
  draft.takes_keywords = draft.source ~= "FLAG" and (has_source or not own_type)
  if has_source and vis.unit ~= set:unit(draft.source) then
    draft.sets_unit, draft.unit = true, vis.unit
  end
  if own_type and has_source then refuse_mixed_beams(set, draft, pieces) end
  return draft
end

---@param set rille.radio.Set
---@param draft table
---@param pieces rille.radio.Piece[]
---@param data rille.Array
local function write_data(set, draft, pieces, data)
  for _, piece in ipairs(pieces) do
    local window, cells = piece.window, nil
    if not piece:is_whole() then
      cells = set:optional { name = draft.name, rows = piece.rows }
        or not is_model(draft.name) and set:optional { name = draft.source, rows = piece.rows }
    end
    cells = cells
      or core.full({ #piece.rows, #window.frequency, #window.products }, draft.dtype, "cpu", 0)
    set:put(draft, piece.rows, piece:patch(cells, data))
  end
end

--- All columns share the flags. So unless asked, a save only adds to them: a model that was made
--- from the raw data must not clear those of antennas that calibration gave up on.
---@param set rille.radio.Set
---@param pieces rille.radio.Piece[]
---@param given rille.Array
---@param replaces boolean
---@return integer the samples that stay flagged though the visibilities have them unflagged
local function write_flags(set, pieces, given, replaces)
  local of_samples, of_rows, kept =
    { name = "FLAG", dtype = "bool" }, { name = "FLAG_ROW", dtype = "bool" }, 0
  for _, piece in ipairs(pieces) do
    local old, old_rows = set:column { name = "FLAG", rows = piece.rows }, set:row_flags(piece.rows)
    local new = piece:patch(old | old_rows, given)
    if replaces then
      local new_rows = old_rows & new:all { axis = { 2, 3 }, keepdims = true }
      if op.ne(new_rows, old_rows):any() then set:put(of_rows, piece.rows, new_rows:flatten()) end
    else
      kept = kept + ((old | old_rows) & ~new):sum()
      new = new | old
    end
    if op.ne(new, old):any() then set:put(of_samples, piece.rows, new) end
  end
  return kept
end

---@param vis rille.Visibilities
---@param path string
---@param opts table
return function(vis, path, opts)
  check_request(path, vis, opts)
  local _ <close> = inputs.during_save(path)
  vis = vis:to "cpu"
  local column, replaces = opts.column, opts.flags == "replace"
  local set <close> = Set.open(path, true)
  set:lock(column)
  local pieces = find_pieces(set, vis, opts.window)
  if not opts.overwrite then refuse_filled(set, column, pieces) end
  local draft = plan_draft(set, vis, column, pieces)
  local weight_plan = weights.plan(set, pieces, opts.weights ~= "keep" and vis.weight or nil, {
    column = column,
    is_model = is_model(column),
    replaces = opts.weights == "replace",
  })
  draft.keyword, draft.value = weight_plan.keyword, weight_plan.value
  write_data(set, draft, pieces, vis.data)
  local flag = vis.flag or replaces and core.full(vis.data.shape, "bool", "cpu", false)
  local kept = flag and write_flags(set, pieces, flag, replaces) or 0
  weights.write(set, weight_plan, pieces)
  set:ask("commit", {})
  if kept > 0 and not is_model(column) then
    local text = "%s keeps its flags on %d samples that are unflagged here; %s clears them"
    warn(text:format(path, kept, 'flags = "replace"'))
  end
end
