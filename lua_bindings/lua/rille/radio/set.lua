-- An open Measurement Set: its lock, its columns, and its spectral windows. A *request* names a
-- column, and may name a `part` (a table inside the set), `rows` from 0, channels and a `unit`.
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local runs = require "rille.runs"
local units = require "rille.units"

---@class rille.radio.Set
---@field handle userdata
---@field path string
---@field has_weights_in_sigma? boolean known once set_weights.lua has looked
---@field known_offset? number likewise for time_offset
local Set = {}
local class = {
  __index = Set,
  __close = function(self) local _ <close> = self.handle end,
}

--- By casacore's codes.
local product_names = { "I", "Q", "U", "V", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY" }
local samples_at_once = 1 << 22

--- Waits for the lock, which is then held until the set is closed. A writer names its column.
---@param column? string
function Set:lock(column)
  local obstacle = self:ask("lock", { name = column })
  if obstacle then warn(("waiting for %s: %s; Ctrl-C gives up"):format(self.path, obstacle)) end
  while obstacle do
    obstacle = self:ask("lock", { name = column })
  end
end

---@param action "lock"|"describe"|"survey"|"keyword"|"frame"|"replace"|"put"|"commit"
---@param request table
---@return string?
function Set:ask(action, request) return core.ask_set(self.handle, request, action) end

--- The type of a column's cells; nil if it is missing, or empty in the first of the rows.
---@param name string
---@param rows? rille.Array
---@return string?
function Set:dtype(name, rows)
  local first = rows and core.copy(rows[{ { 1, 1 } }])
  return self:ask("describe", { name = name, rows = first })
end

---@param request table
---@return rille.Array? nil if it is missing or empty
function Set:optional(request) return core.read_column(self.handle, request) end

---@param request table
---@return rille.Array
function Set:column(request)
  local part = request.part and request.part .. "/" or ""
  return self:optional(request)
    or check.fail("it has no column %s%s, or that is empty", part, request.name)
end

--- A request for one row, from 0, of a table inside the set.
---@param part? string
---@param name string
---@param row integer
---@param unit? string
---@return table
function Set.at(part, name, row, unit)
  return { part = part, name = name, rows = core.from_table({ row }, "int64", "cpu"), unit = unit }
end

---@param ... any as for `at`
---@return any
function Set:cell(...) return self:column(Set.at(...))[1] end

---@param ... any as for `at`
---@return any nil if it is missing or empty
function Set:optional_cell(...)
  local cells = self:optional(Set.at(...))
  return cells and cells[1]
end

--- Those of all the cells in turn; none if the column is missing.
---@param request table
---@return string[]
function Set:texts(request)
  local bytes, texts = self:optional(request), {}
  for text in (bytes and core.to_bytes(bytes, math.maxinteger) or ""):gmatch "(%Z*)%z" do
    texts[#texts + 1] = text:match "^%s*(.-)%s*$"
  end
  return texts
end

--- A keyword of a column of the main table, as text.
---@param column string
---@param keyword string
---@return string?
function Set:keyword(column, keyword)
  return self:ask("keyword", { name = column, source = keyword })
end

--- That of a column of data, if it names one.
---@param column string
---@return string?
function Set:unit(column)
  return units.of_data(self:keyword(column, "QuantumUnits") or self:keyword(column, "UNIT"))
end

--- The seconds by which its column TIME is ahead of UTC.
---@return number
function Set:time_offset()
  self.known_offset = self.known_offset
    or core.time_offset(
      self:ask("frame", Set.at(nil, "TIME", 0)) or "UTC",
      self:cell(nil, "TIME", 0, "s")
    )
  return self.known_offset
end

--- The fields of visibilities that tell rows apart, with antennas counted from 0.
---@param rows rille.Array
---@return rille.radio.Labels
function Set:labels(rows)
  return {
    time = self:column { name = "TIME", rows = rows, unit = "s" } - self:time_offset(),
    antenna1 = self:column { name = "ANTENNA1", rows = rows },
    antenna2 = self:column { name = "ANTENNA2", rows = rows },
    uvw = self:column { name = "UVW", rows = rows, unit = "m" },
  }
end

--- The flags that a window's rows have apart from their column FLAG, as [row, 1, 1].
---@param rows rille.Array
---@return rille.Array
function Set:row_flags(rows)
  return core.reshape(self:column { name = "FLAG_ROW", rows = rows }, { -1, 1, 1 })
end

---@class rille.radio.Window
---@field number integer of the spectral window, from 1
---@field rows rille.Array from 0
---@field frequency rille.Array
---@field width rille.Array
---@field products string[]
---@field is_flagged boolean as a whole

---@param self rille.radio.Set
---@param description integer a row of DATA_DESCRIPTION
---@param rows rille.Array
---@return rille.radio.Window
local function describe_window(self, description, rows)
  local window = self:cell("DATA_DESCRIPTION", "SPECTRAL_WINDOW_ID", description)
  local feeds = self:cell("DATA_DESCRIPTION", "POLARIZATION_ID", description)
  local products = self:cell("POLARIZATION", "CORR_TYPE", feeds):totable()
  for place, code in ipairs(products) do
    products[place] = product_names[code] or check.fail("its CORR_TYPE %d is not known", code)
  end
  return {
    number = window + 1,
    rows = rows,
    frequency = self:cell("SPECTRAL_WINDOW", "CHAN_FREQ", window, "Hz"),
    width = self:cell("SPECTRAL_WINDOW", "CHAN_WIDTH", window, "Hz"),
    products = products,
    is_flagged = self:optional_cell("SPECTRAL_WINDOW", "FLAG_ROW", window)
      or self:optional_cell("DATA_DESCRIPTION", "FLAG_ROW", description)
      or false,
  }
end

--- The rows of each spectral window, among those that are chosen.
---@param chosen rille.Array|true
---@return rille.radio.Window[]
function Set:windows(chosen)
  local descriptions, windows = self:column { name = "DATA_DESC_ID" }, {}
  local present = runs.distinct(chosen == true and descriptions or descriptions[chosen])
  for k, description in ipairs(present:totable()) do
    local rows = (core.operations.eq(descriptions, description) & chosen):nonzero() - 1
    windows[k] = describe_window(self, description, rows)
  end
  return windows
end

--- Ranges of `count` rows of a window, each small enough to hold with all its channels.
---@param window rille.radio.Window
---@param count integer
---@return table[] indices
function Set.ranges(window, count)
  local ranges, step = {}, 1 + samples_at_once // (#window.frequency * #window.products)
  for first = 1, count, step do
    ranges[#ranges + 1] = { { first, math.min(count, first + step - 1) } }
  end
  return ranges
end

--- Writes whole cells into a column's draft, which the first call starts as `draft` says.
---@param draft table the request that starts it; it remembers that it has been sent
---@param rows rille.Array
---@param cells rille.Array
function Set:put(draft, rows, cells)
  if not draft.is_started then self:ask("replace", draft) end
  draft.is_started = true
  local converted <close> = core.copy(cells, draft.dtype)
  self:ask("put", { name = draft.name, rows = rows, cells = converted })
end

--- A request for another column in the same rows and channels.
---@param request table
---@param name string
---@return table
function Set.beside(request, name) return options.merge(request, { name = name }) end

--- It must be locked before use, and closed afterwards.
---@param path string
---@param for_writing boolean
---@return rille.radio.Set
function Set.open(path, for_writing)
  return setmetatable({ path = path, handle = core.open_set(path, for_writing) }, class)
end

return Set
