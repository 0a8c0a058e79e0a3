-- What a save keeps of an old file, and when it is refused.
local expect = require "support.expect"
local files = require "support.files"
local fits = require "support.fits"
local rille = require "rille"
local warnings = require "support.warnings"

local count = 0

local function fresh(ending)
  count = count + 1
  return files.scratch(("overwrite%d.%s"):format(count, ending))
end

local function command(code) return files.program .. " --device cpu -e " .. files.quote(code) end

--- The save fails with that message and changes nothing, and succeeds with `overwrite`.
local function needs_overwrite(message, path, content)
  local before = files.read(path)
  expect.failure(message, rille.save, path, content)
  assert.equal(before, files.read(path))
  rille.save(path, content, { overwrite = true })
  assert.not_equal(before, files.read(path))
end

describe("a save over a file", function()
  before_each(function() rille.use "cpu" end)

  it("needs overwrite where members would be lost", function()
    for _, path in ipairs { fresh "npz", fresh "h5" } do
      rille.save(path, { kept = { 1 } })
      rille.save(path, { kept = { 2 }, other = { 3 } })
      needs_overwrite("other, which this save would destroy", path, { kept = { 4 } })
    end
  end)

  it("needs overwrite for further HDUs, UVFITS, history and another program's cards", function()
    local start = { "SIMPLE", true, "BITPIX", 8, "NAXIS", 1, "NAXIS1", 1 }
    local extension = fits.binary(4, 1, { "TFIELDS", 1, "TFORM1", "J" }, "\0\0\0\7")
    needs_overwrite("further HDUs", files.write("a.fits", fits.hdu({ start }, "a") .. extension), 1)
    needs_overwrite(
      "(OBJECT)",
      files.write("a.fits", fits.hdu({ start, { "OBJECT", "x" } }, "a")),
      1
    )
    needs_overwrite("cannot be read", files.write("a.fits", fits.hdu({ start }, "a") .. "XTEN"), 1)
    local groups = fits.group_bytes {
      axes = { { "COMPLEX", 3 } },
      parameters = { "UU" },
      rows = { { 0, 1, 2, 3 } },
    }
    needs_overwrite("UVFITS", files.write("a.fits", groups), 1)
    local path = fresh "fits.gz"
    for step = 1, 2 do
      rille.save(path, { 1 }, { header = { HISTORY = "step " .. step } })
    end
    needs_overwrite("history", path, 1)
  end)

  it("lets a script run again over all that it added", function()
    local arrays, gains = fresh "h5", fresh "h5"
    local script = files.write(
      "again.lua",
      ([[local arrays, gains = %q, %q
      rille.save(arrays, { a = { 1 } })
      rille.save(arrays, { 2 }, { dataset = "b" })
      local solution = rille.gains.solution(rille.radio.simulate { antennas = 2 }, 2)
      io.write(solution:save(gains), solution:save(gains, { set = "more" }))]]):format(
        arrays,
        gains
      )
    )
    local run = files.program .. " --device cpu " .. files.quote(script)
    assert.equal("sol000more", (files.run(run)))
    if not select(2, require("rille.core").file_state(arrays)) then
      return pending "needs a file system with extended attributes"
    end
    assert.equal("sol000more", (files.run(run)))
    rille.save(arrays, { 3 }, { dataset = "of_someone_else" })
    assert.matches("of_someone_else, which this save would destroy", (files.run(run)))
  end)
end)

describe("a save into an HDF5 file", function()
  before_each(function() rille.use "cpu" end)

  it("changes it in place, and uses the room of a dataset that it replaces", function()
    local path, sizes = fresh "h5", {}
    rille.save(path, { a = rille.ones(9999), z = rille.ones(9999) })
    local inode = files.run("stat -c %i " .. files.quote(path))
    for round = 1, 5 do
      rille.save(path, rille.full(9999, round + 0.5), { dataset = "a" })
      sizes[round] = #files.read(path)
    end
    assert.equal(inode, (files.run("stat -c %i " .. files.quote(path))))
    assert.is_true(sizes[5] < 1.2 * 2 * 8 * 9999, sizes[5])
    assert.same({ 5.5, 1 }, { rille.load(path).a:mean(), rille.load(path).z:mean() })
  end)

  it("leaves every byte as it was when it fails half way or runs out of room", function()
    local path = fresh "h5"
    rille.save(path, { g = { a = { 1 }, z = { inner = { 2 } } } })
    local before = files.read(path)
    expect.failure("a group has that name", rille.save, path, { a = 5, z = 6 }, { dataset = "g" })
    local code = ("rille.save(%q, rille.ones(9999), { dataset = 'g/a' })"):format(path)
    assert.matches("File too large", (files.run("ulimit -f 40; " .. command(code))))
    assert.equal(before, files.read(path))
  end)

  it("loses nothing among several writers", function()
    local path, commands = fresh "h5", {}
    for writer = 1, 4 do
      local code = "for k = 1, 10 do rille.save(%q, { k }, { dataset = 'w%d/' .. k }) end"
      commands[writer] = command(code:format(path, writer)) .. " &"
    end
    assert.equal("", (files.run(table.concat(commands, " ") .. " wait")))
    local total = 0
    for _, values in pairs(rille.load(path)) do
      total = total + values[1]
    end
    assert.equal(4 * 55, total)
  end)
end)

describe("a member that no array holds", function()
  before_each(function() rille.use "cpu" end)

  local function catalogue()
    local cards = { "TFIELDS", 5, "TTYPE1", "bands", "TFORM1", "2A", "TDIM1", "(1,2)" }
    local more = { "TTYPE2", "seen", "TFORM2", "L", "TTYPE3", "twin", "TFORM3", "B" }
    local last = { "TTYPE4", "twin", "TFORM4", "B", "TTYPE5", "n", "TFORM5", "B", "TUNIT5", "ct" }
    table.move(more, 1, #more, #cards + 1, cards)
    table.move(last, 1, #last, #cards + 1, cards)
    local start = { "SIMPLE", true, "BITPIX", 8, "NAXIS", 1, "NAXIS1", 4, "VOTMETA", true }
    local rows = fits.binary(6, 3, cards, "grT\1\2\3izF\4\5\6uv\0\7\8\9")
    return files.write("plus.fits", fits.hdu({ start }, "<a/>") .. rows)
  end

  it("is left out with a warning, and is an error where it is asked for", function()
    local path, columns = catalogue(), nil
    local heard = warnings(function() columns = rille.load(path) end)
    assert.matches("left out bands: it has several texts in each row; twin: the name is", heard)
    expect.equal({ { 1, 0, 0 / 0 }, { 3, 6, 9 } }, { columns.seen, columns.n })
    expect.failure("several texts", rille.load, path, { columns = { "n", "bands" } })
    expect.failure("did you mean 'seen'", rille.load, path, { columns = { "sen" } })
  end)

  it("is not met where others are chosen, whose keywords follow them", function()
    local path, columns, header = fresh "fits", nil, nil
    local function load()
      columns, header = rille.load(catalogue(), { columns = { "n" } })
    end
    assert.equal("", warnings(load))
    rille.save(path, columns, { header = header })
    header = select(2, rille.load(path))
    assert.same({ 1, "n", "ct" }, { header.TFIELDS, header.TTYPE1, header.TUNIT1, header.TUNIT5 })
  end)
end)
