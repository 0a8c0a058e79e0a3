-- Writing visibilities into a column of the Measurement Set that they came from. Rows are found by
-- their times and antennas, and channels by their frequencies, so a selection can be written too.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local set = require "rille.radio.set"

local op = core.operations

local real_columns = { FLOAT_DATA = true, SIGMA_SPECTRUM = true, WEIGHT_SPECTRUM = true }

--- The channels that both have, which must run alike in both.
---@param own rille.Array
---@param window rille.radio.Window
---@return {first: integer, count: integer, in_window: integer}?
local function shared_channels(own, window)
  local matches =
    op.lt(op.abs(core.reshape(own, { -1, 1 }) - window.frequency), 1e-3 * op.abs(window.width))
  local mine, theirs = matches:any({ axis = 2 }):nonzero(), matches:argmax { axis = 2 }
  if #mine == 0 or op.ne(mine:diff(), 1):any() or op.ne(theirs[mine]:diff(), 1):any() then
    return nil
  end
  return { first = mine[1], count = #mine, in_window = theirs[mine[1]] }
end

--- The set's row for each of the visibilities'; nil unless it has them all.
---@param vis rille.Visibilities on the CPU
---@param path string
---@param window rille.radio.Window
---@return rille.Array?
local function find_rows(vis, path, window)
  local theirs, is_same = {}, #window.rows == #vis.time
  for _, field in ipairs { "time", "antenna1", "antenna2" } do
    theirs[field] = set.column(path, { name = field:upper(), rows = window.rows })
      + (field == "time" and 0 or 1)
    is_same = is_same and op.eq(theirs[field], vis[field]):all()
  end
  if is_same then return window.rows end
  local function keys_of(fields)
    local keys, first, second =
      fields.time:totable(), fields.antenna1:totable(), fields.antenna2:totable()
    for k, time in ipairs(keys) do
      keys[k] = ("di4i4"):pack(time, first[k], second[k])
    end
    return keys
  end
  local place_of, places = {}, keys_of(vis)
  for place, key in ipairs(keys_of(theirs)) do
    place_of[key] = place_of[key] == nil and place
  end
  for k, key in ipairs(places) do
    places[k] = place_of[key]
    if not places[k] then return nil end
  end
  return window.rows[core.from_table(places, "int64", "cpu")]
end

---@param vis rille.Visibilities
---@param window rille.radio.Window
---@return integer[] the place of each of its products among the visibilities', from 0
local function product_order(vis, window)
  local order = {}
  for k, name in ipairs(window.products) do
    for place, own in ipairs(vis.products) do
      order[k] = own == name and place - 1 or order[k]
    end
    if not order[k] then check.fail("it has the product %s, which the visibilities lack", name) end
  end
  return order
end

---@param path string
---@param opts table
local function check_column(path, opts)
  if not core.is_folder(path) then
    check.fail "a column goes into a Measurement Set that is there already"
  end
  options.require(opts, "column")
  if not opts.column:find "^%a[%w_]*$" then
    check.fail_type("column", "a name such as MODEL_DATA", opts.column)
  end
  if real_columns[opts.column] then check.fail("the column %s is for real numbers", opts.column) end
end

--- A column may be filled for some fields or windows alone, so this looks where it would write.
---@param path string
---@param column table
local function refuse_filled(path, column)
  for _, place in ipairs { 1, -1 } do
    if
      core.read_column(
        path,
        { name = column.name, rows = core.copy(column.rows[{ { place, place } }]) }
      )
    then
      check.fail("it has a column %s already; give overwrite = true to write into it", column.name)
    end
  end
end

--- Nothing is written until all has been matched.
---@param vis rille.Visibilities
---@param path string
---@param opts table
return function(vis, path, opts)
  check_column(path, opts)
  if vis.averaged then check.fail "averaged visibilities cannot go back into its rows" end
  vis = vis:to "cpu"
  local pieces, matched = { name = opts.column }, 0
  for _, window in ipairs(set.windows(path, true)) do
    local is_wanted = (opts.window or window.number) == window.number
    local channels = is_wanted and shared_channels(vis.frequency, window) or nil
    local rows = channels and find_rows(vis, path, window)
    if channels and rows then
      local column = {
        name = opts.column,
        rows = rows,
        first_channel = channels.in_window - 1,
        channel_count = channels.count,
        first_given = channels.first - 1,
        order = product_order(vis, window),
      }
      pieces[#pieces + 1] = column
      if not (opts.overwrite or core.replay_spares(path)) then refuse_filled(path, column) end
      matched = matched + channels.count
    end
  end
  if matched > #vis.frequency then
    check.fail "several of its windows have these channels; give 'window'"
  end
  if matched < #vis.frequency then
    check.fail "it lacks some of these rows, or these channels in this order"
  end
  local values <close> = core.copy(vis.data, "complex64")
  core.write_column(path, pieces, values)
end
