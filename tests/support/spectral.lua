-- What the specs of spectral databases and of crystals share.
local files = require "support.files"
local rille = require "rille"

local spectral = {}

function spectral.path(name) return files.data("spectral/" .. name) end

--- Some columns of a reference table, as [row, column].
function spectral.columns(name, headings, suffix)
  local table_, list = rille.load(spectral.path(name)), {}
  for k, heading in ipairs(headings) do
    list[k] = assert(table_[heading .. (suffix or "")], heading)
  end
  return rille.stack(list, { axis = 2 })
end

--- The largest relative L2 error of any column.
function spectral.error(expected, actual)
  local wrong = ((actual - expected) ^ 2):sum { axis = 1, keepdims = true }
  return (wrong / (expected ^ 2):sum { axis = 1, keepdims = true }):max() ^ 0.5
end

--- The rows of numbers in a text file, after some lines.
function spectral.numbers(name, skipped)
  local rows = {}
  for line in files.read(spectral.path(name)):gmatch "[^\n]+" do
    local row = {}
    for word in line:gmatch "[^%s,]+" do
      row[#row + 1] = tonumber(word)
    end
    skipped = skipped - 1
    if skipped < 0 and row[1] then rows[#rows + 1] = row end
  end
  return rille.array(rows)
end

spectral.shear = { { 0, 0.001, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }
spectral.rolling = { { 0.001, 0, 0 }, { 0, 0, 0 }, { 0, 0, -0.001 } }
spectral.general = { { 3e-4, 9e-4, -2e-4 }, { -4e-4, 5e-4, 6e-4 }, { 1e-4, -7e-4, -8e-4 } }

return spectral
