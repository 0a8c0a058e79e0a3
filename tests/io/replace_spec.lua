-- How a save reaches its destination: links, pipes, permissions, drafts and names.
local expect = require "support.expect"
local files = require "support.files"
local rille = require "rille"

local program = files.run("realpath " .. files.program):match "[^\n]+"
local folder

--- Runs shell commands in the test's folder, where `lua CODE` runs Rille. They must succeed.
local function shell(commands)
  local start = ('cd %s; lua() { %s --device cpu -e "$1"; }; set -e; '):format(
    files.quote(folder),
    files.quote(program)
  )
  local output, status = files.run(start .. commands)
  assert.equal(0, status, output)
  return output
end

local function path(name) return folder .. "/" .. name end

describe("a save", function()
  before_each(function()
    rille.use "cpu"
    folder = files.run("mktemp -d -p " .. files.quote(files.scratch "")):match "[^\n]+"
  end)

  it("goes through a chain of links whose target is yet to be made", function()
    shell "mkdir a b; ln -s ../b/end.npy a/middle.npy; ln -s a/middle.npy start.npy"
    shell "ln -s loop.npy loop.npy"
    for value = 1, 2 do
      rille.save(path "start.npy", { value })
      expect.equal({ value }, rille.load(path "b/end.npy"))
    end
    shell "test -L start.npy; test -L a/middle.npy"
    expect.failure("symbolic links", rille.save, path "loop.npy", { 1 })
  end)

  it("reaches every name of a file with hard links", function()
    rille.save(path "a.npy", rille.ones(1000))
    shell "ln a.npy b.npy"
    rille.save(path "a.npy", { 2 })
    rille.save(path "fresh.npy", { 2 })
    assert.equal(files.read(path "fresh.npy"), files.read(path "b.npy"))
  end)

  it("goes into a pipe in any format, and fails if the reader leaves", function()
    for ending in ("npy npz fits h5 mtx"):gmatch "%S+" do
      local commands = [[mkfifo pipe.X; cat pipe.X >got.X & lua 'rille.save("pipe.X", {3, 4})']]
      shell(commands:gsub("X", ending) .. "; wait")
      expect.equal({ 3, 4 }, rille.load(path("got." .. ending)))
    end
    local output =
      shell [[head -c1 pipe.npy >one & lua 'print(pcall(rille.save, "pipe.npy", rille.ones(1e5)))']]
    assert.matches("false.*Broken pipe", output)
  end)

  it("keeps its place in an output that is sent to a file", function()
    shell [[ln -s /proc/self/fd/1 out.csv; echo old >log
            lua 'io.write "before\n" rille.save("out.csv", { a = { 1 } }) print "after"' >>log]]
    assert.equal("old\nbefore\na\n1\nafter\n", files.read(path "log"))
  end)

  it("gives a new file the usual mode, and leaves an old one its mode and owner", function()
    local save =
      [[lua 'for e in ("npy npz fits h5"):gmatch "%S+" do rille.save("a." .. e, { 1 }) end']]
    assert.equal(("640\n"):rep(4), shell("umask 027; " .. save .. "; stat -c %a a.*"))
    local before = shell "chmod 604 a.*; chown 7:9 a.* 2>refused || true; stat -c '%a %u %g' a.*"
    assert.equal(before, shell(save .. "; stat -c '%a %u %g' a.*"))
  end)

  it("clears the drafts of dead processes, and spares those of living ones", function()
    local listing = shell [[nest=.rille-$(id -u); mkdir -m 700 $nest
      touch $nest/dead $nest/dead.draft $nest/lost.draft $nest/live $nest/live.draft
      exec 8<$nest/live; flock 8; lua 'rille.save("a.npy", { 1 })'; ls $nest]]
    assert.equal("live\nlive.draft\n", listing)
    rille.save(path "b.npy", { 1 })
    assert.equal("a.npy\nb.npy\n", shell "ls -A")
  end)

  it("past the limit on a file's size is an error that leaves nothing", function()
    local output = shell [[ulimit -f 2; lua '
      local noise = rille.random.normal(9999, { seed = 1 })
      for ending in ("npy npz fits fits.gz h5 csv csv.gz mtx"):gmatch "%S+" do
        assert(not pcall(rille.save, "a." .. ending, noise))
      end
      for ending in ("png svg pdf"):gmatch "%S+" do
        local figure = rille.plot.line { 1, 2 }
        assert(select(2, pcall(figure.save, figure, "a." .. ending)):find "too large")
      end'; ls -A]]
    assert.equal("", output)
  end)

  it("packs what is named .gz", function()
    for ending in ("csv tsv fits mtx"):gmatch "%S+" do
      rille.save(path("a." .. ending), { { 1, 2 } })
      rille.save(path("a." .. ending .. ".gz"), { { 1, 2 } })
      shell((("gzip -dc a.X.gz | cmp - a.X"):gsub("X", ending)))
    end
  end)

  it("gives no ending the bytes of another format", function()
    local matrix, figure = rille.sparse.from_dense { { 1 } }, rille.plot.line { 1, 2 }
    local other = "is the ending of another format"
    expect.failure(other, rille.save, path "a.csv", { 1 }, { format = "npy" })
    expect.failure(other, rille.save, path "a.fits.fz", { 1 })
    expect.failure(other, rille.save, path "a.txt", { 1 }, { format = "fits" })
    expect.failure("cannot be gzipped", rille.save, path "a.gz", { 1 }, { format = "hdf5" })
    expect.failure(other, matrix.save, matrix, path "a.npy")
    expect.failure(other, figure.save, figure, path "a.pdf", { format = "png" })
    assert.equal("", shell "ls -A")
    rille.save(path "a.dat", { 1 }, { format = "npy" })
    expect.equal({ 1 }, rille.load(path "a.dat", { format = "npy" }))
  end)

  it("with overwrite = false replaces nothing", function()
    local savers = {
      mtx = rille.sparse.from_dense { { 1 } },
      svg = rille.plot.line { 1, 2 },
      tex = rille.crystal.random_texture(2),
    }
    for ending in ("npy npz fits h5 csv mtx svg tex"):gmatch "%S+" do
      local function save()
        local name, opts = path("a." .. ending), { overwrite = false }
        if savers[ending] then return savers[ending]:save(name, opts) end
        rille.save(name, { 1 }, opts)
      end
      save()
      expect.failure("overwrite is false", save)
    end
  end)
end)
