local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

describe("scripts", function()
  it("read their arguments by the types of the defaults", function()
    local spec = { "folder", tolerance = 1e-6, max_size = 3, plot = true, name = "a" }
    local function read(...) return rille.args(spec, { ... }) end
    assert.same(
      { folder = "-3", tolerance = 0.1, max_size = 5, plot = false, name = "07" },
      read("--tolerance", "0.1", "-3", "--max-size=5", "--no-plot", "name=07")
    )
    assert.equal("--odd", read("--", "--odd").folder)
    expect.failure("FOLDER is missing\nusage:", read)
    expect.failure("did you mean 'tolerance'", read, "x", "--tolerence=1")
    expect.failure("--tolerance must be a number, not 'tight'", read, "x", "--tolerance=tight")
    expect.failure("'y' is one argument too many", read, "x", "y")
  end)

  it("make folders, and list files in natural order", function()
    local folder = rille.mkdir(rille.mkdir(files.scratch "runs/a b"))
    local paths = { files.write("runs/a b/r2.mm", ""), files.write("runs/a b/r10.mm", "") }
    assert.same({ paths, {} }, { rille.glob(folder .. "/*.mm"), rille.glob(folder .. "/*.none") })
    expect.failure("a file has that name", rille.mkdir, paths[1] .. "/below")
  end)

  it("time a function after one run to warm up", function()
    local calls = 0
    local seconds, info = rille.time(function() calls = calls + 1 end, { runs = 4 })
    assert.same({ 5, 4, true }, { calls, info.runs, info.min <= seconds and seconds <= info.max })
  end)

  it("loop with progress", function()
    local seen = {}
    for k, value in rille.progress({ "a", "b" }, "letters") do
      seen[k] = value
    end
    for k in rille.progress(2) do
      seen[k + 2] = k
    end
    assert.same({ "a", "b", 1, 2 }, seen)
  end)

  it("know where a result came from", function()
    local script = files.write(
      "p.lua",
      "local p = rille.provenance() print(p.version, p.device, p.arguments, #p.script_hash)"
    )
    assert.equal(
      rille.version .. "\tcpu\tx y\t16\n",
      (files.run(files.program .. " --device cpu " .. files.quote(script) .. " x y"))
    )
  end)

  it("take ~ for the home folder", function()
    local code =
      "rille.save(rille.mkdir '~/night' .. '/a.npy', { 7 }) print(rille.load('~/night/a.npy')[1])"
    local command = ("HOME=%s %s --device cpu -e %s"):format(
      files.quote(files.scratch ""),
      files.program,
      files.quote(code)
    )
    assert.equal("7.0\n", (files.run(command)))
    assert.equal(7, rille.load(files.scratch "night/a.npy")[1])
  end)
end)
