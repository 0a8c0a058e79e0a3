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

  it("guards cards and attributes whoever wrote them, but not Rille's columns", function()
    local path = fresh "fits"
    rille.save(path, { ra = { 1 }, dec = { 2 } })
    rille.save(path, { snr = { 3 } }, { header = { TUCD1 = "stat.snr" } })
    needs_overwrite("(TUCD1)", path, { snr = { 4 } })
    for _ = 1, 2 do
      rille.save(path, { b = { 1 } }, { header = { TTYPE2 = "b", TUNIT2 = "Jy" } })
    end
    rille.save(path, { 1 }, { header = { COMMENT = "cloudy" } })
    needs_overwrite("a comment", path, { 2 })
    path = fresh "h5"
    rille.save(path, { a = { 1 } }, { attributes = { seed = 7 } })
    needs_overwrite("the attributes seed", path, { a = { 1 }, b = { 2 } })
  end)

  it("goes on guarding another program's columns after it has saved them back", function()
    local cards = { "TFIELDS", 1, "TTYPE1", "n", "TFORM1", "B" }
    local path = files.write("theirs.fits", fits.empty_primary .. fits.binary(1, 1, cards, "a"))
    rille.save(path, (rille.load(path)))
    needs_overwrite("the columns n", path, { other = { 1 } })
  end)

  it("lets one sky image replace another, but not bare pixels", function()
    local path, opts = fresh "fits", { size = 16, pixel = "1arcmin" }
    local vis = rille.radio.simulate { antennas = 4, centre = { ra = 1, dec = 0.5 } }
    rille.imaging.snapshot(vis, opts):save(path)
    rille.imaging.snapshot(rille.radio.simulate { antennas = 4 }, opts):save(path)
    needs_overwrite("BUNIT", path, (rille.load(path)))
    local image = rille.imaging.snapshot(vis, opts)
    image:save(path, { header = { OBJECT = "M31" } })
    expect.failure("(OBJECT)", image.save, image, path)
  end)

  it("needs overwrite for a container of another format, whatever its name", function()
    for format, message in pairs { hdf5 = "HDF5 data", npz = "zip archive", fits = "FITS data" } do
      local path = fresh "dat"
      rille.save(path, { a = { 1 }, b = { 2 } }, { format = format })
      needs_overwrite(message, path, { a = { 1 } })
    end
    needs_overwrite("SQLite", files.write("store.npy", "SQLite format 3\0 and pages"), { 1 })
  end)

  it("is refused through a link to a name of another format", function()
    local target, link = fresh "h5", fresh "csv"
    files.run(("ln -s %s %s"):format(files.quote(target), files.quote(link)))
    expect.failure("is a link", rille.save, link, { 1 }, { overwrite = true })
    assert.is_nil((io.open(target)))
  end)

  it("needs overwrite for a texture of several blocks", function()
    local path = fresh "tex"
    local grains = rille.crystal.texture { euler = { 10, 20, 30 }, unit = "degrees" }
    grains:save(path)
    grains:save(path)
    path = files.write("blocks.tex", files.read(path):rep(2))
    expect.failure("2 blocks", grains.save, grains, path)
    grains:save(path, { overwrite = true })
    assert.equal(1, rille.crystal.read_texture(path).blocks)
  end)

  it("refuses a dataset that is given under two spellings", function()
    local content = { ["cat/flux"] = { 1 }, cat = { flux = { 2 } } }
    expect.failure("/cat/flux is given twice", rille.save, fresh "h5", content)
  end)
end)

describe("a script that is run again", function()
  --- Gives a function that runs the code with the variables `path` and `name`.
  local function script(path, code)
    local head = ("local path, name = %q, os.getenv 'NAME' "):format(path)
    local file = files.write(("again%d.lua"):format(count), head .. code)
    return function(name)
      local line = ("NAME=%s %s --device cpu %s"):format(name, files.program, files.quote(file))
      return (files.run(line))
    end
  end

  local function has_mark(path) return select(2, require("rille.core").file_state(path)) end

  it("replaces the datasets that it writes again, and keeps all others", function()
    local path = fresh "h5"
    local run = script(path, [[rille.save(path, { [name] = { 1 } })
      rille.save(path, { #name }, { dataset = "added" })]])
    assert.equal("", run "a")
    if not has_mark(path) then return pending "needs a file system with extended attributes" end
    assert.equal("", run "a")
    rille.save(path, { 3 }, { dataset = "theirs" })
    assert.equal("", run "bb")
    local back = rille.load(path)
    assert.same({ 1, 1, 2, 3 }, { back.a[1], back.bb[1], back.added[1], back.theirs[1] })
  end)

  it("replaces the sets that it writes again, and keeps all others", function()
    local path = fresh "h5"
    local run = script(path, [[local vis = rille.radio.simulate { antennas = 2 }
      local solution = rille.gains.solution(vis, 1 + #name)
      warn "@off"
      io.write(solution:save(path), solution:save(path, { set = name }), solution:save(path))]])
    assert.equal("sol000asol001", run "a")
    if not has_mark(path) then return pending "needs a file system with extended attributes" end
    assert.equal("sol000asol001", run "a")
    assert.equal("sol000bbsol001", run "bb")
    local back = rille.load(path)
    for set, gain in pairs { sol000 = 3, a = 2, bb = 3, sol001 = 3 } do
      assert.equal(gain, back[set .. "/amplitude000/val"]:max())
    end
  end)

  it("is not refused by a file that it started with a named set", function()
    local path = fresh "h5"
    local run = script(path, [[local vis = rille.radio.simulate { antennas = 2 }
      io.write(rille.gains.solution(vis, #name):save(path, { set = "window1" }))]])
    assert.equal("window1", run "a")
    if not has_mark(path) then return pending "needs a file system with extended attributes" end
    assert.equal("window1", run "bb")
    assert.equal(2, rille.load(path)["window1/amplitude000/val"]:max())
  end)

  it("is refused where a .npz file has other members", function()
    local path = fresh "npz"
    local run = script(path, "rille.save(path, { [name] = { 1 } })")
    assert.equal("", run "a" .. run "a")
    assert.matches("holds a, which this save would destroy", run "b")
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
