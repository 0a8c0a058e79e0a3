-- Writes FITS byte by byte, so that the readers are tested against the standard and not against
-- cfitsio.
local fits = {}

local function padded(bytes, filler) return bytes .. filler:rep(-#bytes % 2880) end

local function card(key, value)
  local text = type(value) == "string" and ("'%-8s'"):format(value)
    or ("%20s"):format(
      type(value) == "boolean" and (value and "T" or "F")
        or (math.type(value) == "integer" and "%d" or "%.14G"):format(value)
    )
  return ("%-80s"):format(("%-8s= %s"):format(key, text))
end

--- An HDU from lists of keys and values in turn, and the bytes of its data.
function fits.hdu(lists, data)
  local cards = {}
  for _, list in ipairs(lists) do
    for k = 1, #list, 2 do
      cards[#cards + 1] = card(list[k], list[k + 1])
    end
  end
  return padded(table.concat(cards) .. ("%-80s"):format "END", " ") .. padded(data, "\0")
end

function fits.pack(code, values)
  return string.pack(">" .. code:rep(#values), table.unpack(values))
end

fits.empty_primary = fits.hdu({ { "SIMPLE", true, "BITPIX", 8, "NAXIS", 0 } }, "")

--- A binary table of any cards, on the bytes of its rows and of its heap.
function fits.binary(width, rows, cards, data, heap)
  local start = { "XTENSION", "BINTABLE", "BITPIX", 8, "NAXIS", 2, "NAXIS1", width, "NAXIS2", rows }
  local counts = { "PCOUNT", #(heap or ""), "GCOUNT", 1 }
  return fits.hdu({ start, counts, cards }, data .. (heap or ""))
end

--- A file with two rows of eight 7s, as Rice tiles; `changes` gives other values by key.
function fits.tiles(changes)
  local cards = { "TFIELDS", 1, "TTYPE1", "COMPRESSED_DATA", "TFORM1", "1PB(5)", "ZIMAGE", true }
  for _, more in ipairs {
    { "ZCMPTYPE", "RICE_1", "ZBITPIX", 32, "ZNAXIS", 2, "ZNAXIS1", 8, "ZNAXIS2", 2, "ZTILE1", 8 },
    { "ZTILE2", 1, "ZNAME1", "BLOCKSIZE", "ZVAL1", 32, "ZNAME2", "BYTEPIX", "ZVAL2", 4 },
  } do
    for k = 1, #more, 2 do
      table.move({ more[k], changes[more[k]] or more[k + 1] }, 1, 2, #cards + 1, cards)
    end
  end
  local places = fits.pack("i4", changes.places or { 5, 0, 5, 0 })
  return fits.empty_primary .. fits.binary(8, 2, cards, places, "\0\0\0\7\0")
end

--- A binary table. Each column is {name, cells}; a cell is text, a number or a list of numbers.
function fits.table(name, columns, version, more_cards)
  local cards, rows = { "TFIELDS", #columns, "EXTNAME", name, "EXTVER", version or 1 }, {}
  for k, column in ipairs(columns) do
    local form
    for row, cell in ipairs(column[2]) do
      local bytes = type(cell) == "string" and ("%-16s"):format(cell)
        or fits.pack("d", type(cell) == "table" and cell or { cell })
      form, rows[row] =
        type(cell) == "string" and "16A" or #bytes // 8 .. "D", (rows[row] or "") .. bytes
    end
    table.move({ "TTYPE" .. k, column[1], "TFORM" .. k, form }, 1, 4, #cards + 1, cards)
  end
  table.move(more_cards or {}, 1, #(more_cards or {}), #cards + 1, cards)
  return fits.binary(#rows[1], #rows, cards, table.concat(rows))
end

--- The bytes of UVFITS. `axes` are {type, length, value, step, pixel}; `parameters` are names or
--- {name, scale, zero}; each of `rows` lists its parameters and then its data.
function fits.group_bytes(file)
  local lengths, cards, data = {}, {}, {}
  local function add(list, ...) table.move({ ... }, 1, select("#", ...), #list + 1, list) end
  for k, axis in ipairs(file.axes) do
    add(lengths, "NAXIS" .. k + 1, axis[2])
    add(
      cards,
      "CTYPE" .. k + 1,
      axis[1],
      "CRVAL" .. k + 1,
      axis[3] or 1,
      "CDELT" .. k + 1,
      axis[4] or 1,
      "CRPIX" .. k + 1,
      axis[5] or 1
    )
  end
  for k, parameter in ipairs(file.parameters) do
    parameter = type(parameter) == "table" and parameter or { parameter, 1, 0 }
    add(cards, "PTYPE" .. k, parameter[1], "PSCAL" .. k, parameter[2], "PZERO" .. k, parameter[3])
  end
  local bitpix = file.bitpix or -64
  for k, row in ipairs(file.rows) do
    data[k] = fits.pack(({ [-64] = "d", [-32] = "f", [16] = "i2" })[bitpix], row)
  end
  local start = { "SIMPLE", true, "BITPIX", bitpix, "NAXIS", #file.axes + 1, "NAXIS1", 0 }
  local groups =
    { "GROUPS", true, "PCOUNT", #file.parameters, "GCOUNT", file.claimed_rows or #file.rows }
  local primary = fits.hdu({ start, lengths, groups, cards, file.cards }, table.concat(data))
  return primary .. table.concat(file.tables or {})
end

--- The same, in a scratch file. Only this needs busted.
function fits.groups(file)
  return require("support.files").write("made.uvfits", fits.group_bytes(file))
end

return fits
