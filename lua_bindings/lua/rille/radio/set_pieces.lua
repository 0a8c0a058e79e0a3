-- Where visibilities belong in a Measurement Set. Rows are found by their times and antennas, and
-- channels by their frequencies, so a selection can go back too.
local Set = require "rille.radio.set"
local check = require "rille.check"
local core = require "rille.core"
local matching = require "rille.radio.matching"
local options = require "rille.options"
local runs = require "rille.runs"

local op = core.operations

--- Some rows of one window, and the samples of the visibilities that go into them.
---@class rille.radio.Piece
---@field window rille.radio.Window
---@field rows rille.Array of the set, from 0
---@field channels rille.Array positions in the window
---@field products rille.Array likewise
---@field own_rows rille.Array positions in the visibilities, one for each of `rows`
---@field own_channels rille.Array likewise
---@field own_products rille.Array likewise
local Piece = {}
Piece.__index = Piece

--- Positions as an entry of an index. Most follow one another, and a range needs no gathering.
---@param positions rille.Array
---@return rille.Array|integer[]
local function entry(positions)
  return op.eq(positions:diff(), 1):all() and { positions[1], positions[-1] } or positions
end

--- The piece's share of an array of the visibilities, in the set's order.
---@param given rille.Array
---@return rille.Array
function Piece:take(given)
  local rows = given[{ entry(self.own_rows) }]
  return rows[{ {}, entry(self.own_channels) }][{ {}, {}, entry(self.own_products) }]
end

--- The same samples of whole cells of its rows.
---@param cells rille.Array
---@return rille.Array
function Piece:part_of(cells)
  return cells[{ {}, entry(self.channels) }][{ {}, {}, entry(self.products) }]
end

--- Whether it fills the cells of its rows.
---@return boolean
function Piece:is_whole()
  return #self.channels == #self.window.frequency and #self.products == #self.window.products
end

--- Puts its share into whole cells, and gives those.
---@param cells rille.Array
---@param given rille.Array
---@return rille.Array
function Piece:patch(cells, given)
  local channels, values = entry(self.channels), core.copy(self:take(given), cells.dtype)
  if #self.products == #self.window.products then
    cells[{ {}, channels }] = values
    return cells
  end
  for k, product in ipairs(self.products:totable()) do
    cells[{ {}, channels, product }] = values[{ {}, {}, k }]
  end
  return cells
end

--- The set's number, from 0, for each antenna of the visibilities; -1 if it has none. Other
--- programs renumber antennas when they drop some, so names decide, unless none are in common.
---@param set rille.radio.Set
---@param vis rille.Visibilities
---@return rille.Array
local function antenna_numbers(set, vis)
  local by_name, numbers, is_named = {}, {}, false
  local in_place = core.sequence(#vis.antennas, "int32", "cpu", 0, 1)
  for k, name in ipairs(set:texts { part = "ANTENNA", name = "NAME" }) do
    name = name == "" and tostring(k) or name
    by_name[name] = by_name[name] or {}
    table.insert(by_name[name], k - 1)
  end
  for k, antenna in ipairs(vis.antennas) do
    local namesakes = by_name[antenna.name] or {}
    numbers[k] = namesakes[2] and k - 1 or namesakes[1] or -1
    local has_own_name = antenna.number ~= nil or antenna.name ~= tostring(k)
    is_named = is_named or has_own_name and namesakes[1] ~= nil
  end
  return is_named and core.from_table(numbers, "int32", "cpu") or in_place
end

--- Fields may share their times, as when a correlator makes several phase centres at once.
---@param set rille.radio.Set
---@param vis rille.Visibilities
---@param own rille.radio.Labels of its rows, as the set would have them
---@param rows rille.Array of one window
---@return rille.Array, rille.Array the set's rows that the visibilities have, and their positions
local function find_rows(set, vis, own, rows)
  local found, places = matching.rows(own, set:labels(rows))
  if not found and vis.field then
    rows = rows[op.eq(set:column { name = "FIELD_ID", rows = rows }, vis.field - 1)]
    if #rows == 0 then return rows, rows end
    found, places = matching.rows(own, set:labels(rows))
  end
  if not found then
    check.fail(
      "it has several rows for one baseline and time; if they are of different fields, "
        .. "name one with vis:with { field = NUMBER }"
    )
  end
  return rows[places], found --[[@as rille.Array]]
end

--- One piece for each window that has some of the channels and some of the rows.
---@param set rille.radio.Set
---@param vis rille.Visibilities
---@param wanted? integer a window's number
---@return rille.radio.Piece[]
local function find_candidates(set, vis, wanted)
  local pieces, numbers = {}, antenna_numbers(set, vis)
  local labels =
    { time = vis.time, antenna1 = numbers[vis.antenna1], antenna2 = numbers[vis.antenna2] }
  for _, window in ipairs(set:windows(true)) do
    local nearest = matching.nearest(vis.frequency, window.frequency)
    local miss = op.abs(vis.frequency - window.frequency[nearest])
    local own = op.le(miss, 1e-3 * op.abs(window.width[nearest])):nonzero()
    if #own > 0 and (wanted or window.number) == window.number then
      local piece = { window = window, channels = nearest[own], own_channels = own }
      piece.rows, piece.own_rows = find_rows(set, vis, labels, window.rows)
      pieces[#pieces + 1] = #piece.rows > 0 and piece or nil
    end
  end
  return pieces
end

--- The pieces from `first` on whose whole windows, one after another, are just these channels.
---@param pieces rille.radio.Piece[]
---@param first integer
---@param frequency rille.Array
---@return rille.radio.Piece[]?
local function as_whole_windows(pieces, first, frequency)
  local run, before = {}, 0
  for k = first, #pieces do
    local theirs = pieces[k].window.frequency
    if before + #theirs > #frequency then return nil end
    local all = core.sequence(#theirs, "int64", "cpu", 1, 1)
    if op.ne(frequency[all + before], theirs):any() then return nil end
    run[#run + 1] = options.merge(pieces[k], { channels = all, own_channels = all + before })
    before = before + #theirs
    if before == #frequency then return run end
  end
  return nil
end

--- Gives each channel to one window, though windows may overlap.
---@param pieces rille.radio.Piece[]
---@param frequency rille.Array
---@return rille.radio.Piece[]
local function share_channels(pieces, frequency)
  local claims, is_unique = core.full(#frequency, "int64", "cpu", 0), true
  for _, piece in ipairs(pieces) do
    claims[piece.own_channels] = claims[piece.own_channels] + 1
    is_unique = is_unique and #runs.distinct(piece.channels) == #piece.channels
  end
  if claims:min() == 0 then check.fail "it lacks some of these rows, or some of these channels" end
  if is_unique and claims:max() == 1 then return pieces end
  local ways = {}
  for first = 1, #pieces do
    ways[#ways + 1] = as_whole_windows(pieces, first, frequency)
  end
  return #ways == 1 and ways[1]
    or check.fail "several of its windows have these channels; save each alone, and give 'window'"
end

--- For each of some rows, whether it is flagged in all the channels of a piece.
---@param vis rille.Visibilities
---@param piece rille.radio.Piece
---@param rows rille.Array positions or a mask
---@return rille.Array
local function are_flagged(vis, piece, rows)
  if not vis.flag then return core.full(#vis.time[rows], "bool", "cpu", false) end
  return vis.flag[rows][{ {}, entry(piece.own_channels) }]:all { axis = { 2, 3 } }
end

--- Reading repeats a row whose uvw differ between windows. The piece keeps the one that is its own.
---@param set rille.radio.Set
---@param vis rille.Visibilities
---@param piece rille.radio.Piece
local function settle_rows(set, vis, piece)
  local differs = core.full(#piece.rows, "bool", "cpu", false)
  if vis.uvw then
    local uvw = set:column { name = "UVW", rows = piece.rows, unit = "m" }
    differs = matching.uvw_differ(uvw, vis.uvw[piece.own_rows])
  end
  local count = #runs.distinct(piece.rows)
  if count < #piece.rows then
    local is_used = ~are_flagged(vis, piece, piece.own_rows)
    local kept = matching.best_of_each(piece.rows, 0.5 * ~differs + 0.25 * is_used)
    if is_used[kept]:sum() < is_used:sum() then check.fail "the visibilities have a row twice" end
    piece.rows, piece.own_rows, differs = piece.rows[kept], piece.own_rows[kept], differs[kept]
  end
  if differs:any() then
    check.fail "its uvw differ from those of the visibilities, which are of another set or field"
  end
end

--- A window may lack a row only where reading has filled it in, which leaves it flagged.
---@param vis rille.Visibilities
---@param piece rille.radio.Piece
local function check_absent_rows(vis, piece)
  local is_absent = core.full(#vis.time, "bool", "cpu", true)
  is_absent[piece.own_rows] = false
  if not are_flagged(vis, piece, is_absent):all() then check.fail "it lacks some of these rows" end
end

---@param vis rille.Visibilities
---@param window rille.radio.Window
---@return rille.Array, rille.Array the positions of the products in the window, and in `vis`
local function match_products(vis, window)
  local theirs, own, place_of = {}, {}, {}
  for place, name in ipairs(vis.products) do
    place_of[name] = place
  end
  for k, name in ipairs(window.products) do
    if place_of[name] then
      theirs[#theirs + 1], own[#own + 1] = k, place_of[name]
    end
  end
  if #own < #vis.products then
    local text = "it has the products %s, and not all of %s"
    check.fail(text, table.concat(window.products, " "), table.concat(vis.products, " "))
  end
  return core.from_table(theirs, "int64", "cpu"), core.from_table(own, "int64", "cpu")
end

--- Each piece is small enough to hold with all its window's channels.
---@param set rille.radio.Set
---@param vis rille.Visibilities on the CPU
---@param window? integer
---@return rille.radio.Piece[]
return function(set, vis, window)
  local by_window = share_channels(find_candidates(set, vis, window), vis.frequency)
  local pieces = {}
  for _, whole in ipairs(by_window) do
    settle_rows(set, vis, whole)
    check_absent_rows(vis, whole)
    whole.products, whole.own_products = match_products(vis, whole.window)
    for _, range in ipairs(Set.ranges(whole.window, #whole.rows)) do
      local rows = { rows = core.copy(whole.rows[range]), own_rows = whole.own_rows[range] }
      pieces[#pieces + 1] = setmetatable(options.merge(whole, rows), Piece)
    end
  end
  return pieces
end
