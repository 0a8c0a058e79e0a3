-- What reading and writing a Measurement Set share: its columns, and its spectral windows.
local check = require "rille.check"
local core = require "rille.core"
local runs = require "rille.runs"

local set = {}

--- By casacore's codes.
local product_names = { "I", "Q", "U", "V", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY" }

--- Fails if it is missing.
---@param path string
---@param column table its name, and perhaps its part, rows and channels
---@return rille.Array
function set.column(path, column)
  return core.read_column(path, column)
    or check.fail(
      "it has no column %s%s, or that is empty",
      column.part and column.part .. "/" or "",
      column.name
    )
end

--- One row of a table inside the set.
---@param path string
---@param part string
---@param name string
---@param row integer from 0
---@return any
function set.cell(path, part, name, row)
  return set.column(
    path,
    { part = part, name = name, rows = core.from_table({ row }, "int64", "cpu") }
  )[1]
end

---@param path string
---@param part string
---@param name string
---@return string[]
function set.texts(path, part, name)
  local bytes, texts = core.read_column(path, { part = part, name = name }), {}
  for text in (bytes and core.to_bytes(bytes, math.maxinteger) or ""):gmatch "(%Z*)%z" do
    texts[#texts + 1] = text:match "^%s*(.-)%s*$"
  end
  return texts
end

---@class rille.radio.Window
---@field number integer of the spectral window, from 1
---@field rows rille.Array from 0
---@field frequency rille.Array
---@field width rille.Array
---@field products string[]

--- The rows of each spectral window, among those that are chosen.
---@param path string
---@param chosen rille.Array|true
---@return rille.radio.Window[]
function set.windows(path, chosen)
  local descriptions, windows = set.column(path, { name = "DATA_DESC_ID" }), {}
  for k, description in
    ipairs(runs.distinct(chosen == true and descriptions or descriptions[chosen]):totable())
  do
    local window = set.cell(path, "DATA_DESCRIPTION", "SPECTRAL_WINDOW_ID", description)
    local feeds = set.cell(path, "DATA_DESCRIPTION", "POLARIZATION_ID", description)
    local products = set.cell(path, "POLARIZATION", "CORR_TYPE", feeds):totable()
    for place, code in ipairs(products) do
      products[place] = product_names[code] or check.fail("its CORR_TYPE %d is not known", code)
    end
    windows[k] = {
      number = window + 1,
      rows = (core.operations.eq(descriptions, description) & chosen):nonzero() - 1,
      frequency = set.cell(path, "SPECTRAL_WINDOW", "CHAN_FREQ", window),
      width = set.cell(path, "SPECTRAL_WINDOW", "CHAN_WIDTH", window),
      products = products,
    }
  end
  return windows
end

return set
