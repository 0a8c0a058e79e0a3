local expect = require "support.expect"
local files = require "support.files"
local on_each_device = require "support.devices"
local rille = require "rille"
local warnings = require "support.warnings"

--- A fresh copy of a real set.
local function unpack_set(name)
  local folder = files.quote(files.scratch(name))
  local archive = files.quote(files.data("measurement_sets/" .. name .. ".ms.tgz"))
  files.run(("rm -rf %s; mkdir %s && tar -xf %s -C %s"):format(folder, folder, archive, folder))
  return rille.glob(files.scratch(name .. "/*"))[1]
end

local function with_casacore(title, body)
  if files.has_casacore then return it(title, body) end
  pending(title .. " (needs casacore)")
end

local function with_real_set(title, body)
  if files.has_casacore then return files.with_data(title, body) end
  pending(title .. " (needs casacore)")
end

on_each_device("a Measurement Set", function()
  for name, case in pairs { lofar_ddecal = { "2arcsec", 928 }, ovro_lwa = { "0.8deg", 20710 } } do
    with_real_set("gives the image of " .. name, function()
      local vis = rille.radio.read(unpack_set(name))
      local expected = rille.load(files.data("measurement_sets/" .. name .. "_natural.npy"))
      for dtype, tolerance in pairs { float32 = 1e-5, float64 = 1e-9 } do
        local image, info = rille.imaging.dirty(vis, { size = 64, pixel = case[1], dtype = dtype })
        expect.image(expected, image.data, tolerance)
        assert.equal(case[2], info.samples)
      end
    end)
  end

  with_real_set("has its products, site and channels", function()
    local path = unpack_set "ovro_lwa"
    local vis = rille.radio.read(path .. "/")
    assert.same({ "XX", "YY", "XY", "YX" }, vis.products)
    -- Owens Valley lies at 118.28 degrees west, and a baseline is as long as its uvw.
    expect.near(-118.28, math.deg(math.atan(vis.origin[2], vis.origin[1])), 1e-3)
    local function position(numbers) return rille.array(vis.antennas[numbers[2]].position) end
    local length = rille.linalg.norm(position(vis.antenna1) - position(vis.antenna2))
    expect.near(length, rille.linalg.norm(vis.uvw[2]), 1e-4)
    local some = rille.radio.read(path, { channels = { 5, -100 }, field = 1, window = 1 })
    expect.equal(vis.data[{ {}, { 5, 10 } }], some.data)
    expect.equal(vis.frequency[{ { 5, 10 } }], some.frequency)
  end)

  with_real_set("takes a column, whole or in part, and keeps its others", function()
    local path = unpack_set "lofar_ddecal"
    local vis, other =
      rille.radio.read(path), rille.radio.read(path, { column = "foursources_DATA" })
    other:save(path, { column = "MY_DATA" })
    expect.failure("give overwrite = true", vis.save, vis, path, { column = "MY_DATA" })
    local rows = rille.gt(vis.time, vis.time:min())
    vis
      :select({ rows = rows, channels = { 3, 4 }, products = { "YY", "YX", "XY", "XX" } })
      :save(path, { column = "MY_DATA", overwrite = true })
    local expected = other.data:copy()
    expected[{ rows, { 3, 4 } }] = vis.data[{ rows, { 3, 4 } }]
    expect.equal(expected, rille.radio.read(path, { column = "MY_DATA" }).data)
    expect.equal(vis.data, rille.radio.read(path).data)
    local averaged = vis:average { seconds = 30 }
    expect.failure(
      "averaged visibilities cannot",
      averaged.save,
      averaged,
      path,
      { column = "NEW" }
    )
    local late = vis:with { time = vis.time + 1 }
    expect.failure("it lacks some of these rows", late.save, late, path, { column = "NEW" })
    expect.failure("is for real numbers", vis.save, vis, path, { column = "FLOAT_DATA" })
    expect.failure("it has no column NEW", rille.radio.read, path, { column = "NEW" })
  end)

  local function imported(uvfits, split)
    local path = files.scratch "imported.ms"
    local command = ("rm -rf %s; %s/bin/make_set %s %s %s"):format(
      files.quote(path),
      files.quote(files.build),
      files.quote(uvfits),
      files.quote(path),
      split or ""
    )
    assert.equal(0, select(2, files.run(command)))
    return path
  end

  with_real_set("joins its windows as channels, and makes one choose a field", function()
    local path, opts =
      imported(files.data "imaging/vlba_m87_mojave.uvfits"), { size = 128, pixel = "0.3mas" }
    local vis = rille.radio.read(path)
    expect.image(
      rille.load(files.data "imaging/expected/mojave_natural.npy"),
      rille.imaging.dirty(vis, opts).data,
      1e-5
    )
    expect.equal(vis.data[{ {}, { 2, 2 } }], rille.radio.read(path, { window = 2 }).data)
    vis:with({ data = 2 * vis.data }):save(path, { column = "TWICE" })
    expect.equal(2 * vis.data, rille.radio.read(path, { column = "TWICE" }).data)
    path = imported(files.data "imaging/vlba_m87_mojave.uvfits", "split")
    expect.failure(
      "it has 2 fields; choose one with 'field' (1 '1228+126', 2 'other')",
      rille.radio.read,
      path
    )
    assert.equal("other", rille.radio.read(path, { field = "OTHER" }).object)
  end)

  with_casacore("can be imported from Rille's UVFITS, and written by window", function()
    local vis = rille.radio.simulate {
      centre = { ra = 1, dec = 0 },
      products = { "XX", "YY" },
      frequency = { 1e8, 1.01e8, 1e8, 1.01e8 },
      noise = 1,
    }
    vis:with({ channel_width = 1e6 }):save(files.scratch "twice.uvfits")
    local path = imported(files.scratch "twice.uvfits")
    local second = rille.radio.read(path, { window = 2 })
    expect.equal(vis.data[{ {}, { 3, 4 } }], second.data)
    expect.failure("give 'window'", second.save, second, path, { column = "COPY" })
    second:save(path, { column = "COPY", window = 2 })
    expect.equal(second.data, rille.radio.read(path, { column = "COPY", window = 2 }).data)
  end)

  local function small_set(way)
    local vis = rille.radio.simulate {
      antennas = 3,
      steps = 400,
      centre = { ra = 1, dec = 0 },
      products = { "XX", "YY" },
      frequency = { 1e8, 1.01e8, 1.02e8 },
      noise = 1,
    }
    vis:save(files.scratch "small.uvfits")
    return imported(files.scratch "small.uvfits", way), vis
  end

  with_casacore("takes WEIGHT for every channel where there is no WEIGHT_SPECTRUM", function()
    local vis = rille.radio.read(small_set "by_row", { channels = { 2, 3 } })
    local of_rows = 10 * rille.arange(#vis.time):reshape { -1, 1, 1 }
    expect.equal(of_rows + rille.array { { 1, 2 }, { 1, 2 } }, vis.weight)
  end)

  with_real_set("has DATA itself replaced, again and again", function()
    local path = unpack_set "lofar_ddecal"
    local vis = rille.radio.read(path)
    for factor = 2, 4 do
      vis:with({ data = factor * vis.data }):save(path, { column = "DATA", overwrite = true })
      expect.equal(factor * vis.data, rille.radio.read(path).data)
    end
    expect.equal(vis.weight, rille.radio.read(path).weight)
  end)

  with_casacore("takes a column with its flags and weights, and keeps those of DATA", function()
    local path = small_set()
    local raw = rille.radio.read(path)
    local corrected = rille.gains.solution(raw, 2):apply(raw)
    corrected:add_flags({ antennas = 1 }):save(path, { column = "CORRECTED_DATA" })
    local back = rille.radio.read(path, { column = { "NONE", "CORRECTED_DATA", "DATA" } })
    expect.near({ raw.data / 4, raw.weight * 16 }, { back.data, back.weight }, 1e-6)
    expect.equal(rille.eq(raw.antenna1, 1), back.flag:all { axis = { 2, 3 } })
    assert.matches("read from the column CORRECTED_DATA", tostring(back))
    local heard = warnings(function() back = rille.radio.read(path) end)
    assert.matches("has CORRECTED_DATA, but DATA is read", heard)
    expect.near({ raw.data, raw.weight }, { back.data, back.weight }, 1e-6)
  end)

  with_casacore("keeps the weights of its other columns when a calibrated one arrives", function()
    local path = small_set()
    local raw = rille.radio.read(path)
    local function calibrated(gain) return rille.gains.solution(raw, gain):apply(raw) end
    local function weights_of(column) return rille.radio.read(path, { column = column }).weight end
    raw:save(path, { column = "CORRECTED_DATA" })
    calibrated(2):save(path, { column = "FIRST" })
    local again = { column = "CORRECTED_DATA", overwrite = true }
    expect.failure("would replace those of FIRST", raw.save, calibrated(3), path, again)
    expect.near(16 * raw.weight, weights_of "FIRST", 1e-6)
    calibrated(3):save(path, { column = "FIRST", overwrite = true })
    expect.near(81 * raw.weight, weights_of "FIRST", 1e-6)
    expect.near(
      { raw.weight, raw.weight },
      { weights_of "DATA", weights_of "CORRECTED_DATA" },
      1e-6
    )
  end)

  with_casacore("loses flags only on request", function()
    local path = small_set()
    local vis = rille.radio.read(path)
    vis:add_flags({ rows = 1 }):save(path, { column = "ONE" })
    local heard = warnings(function() vis:save(path, { column = "TWO" }) end)
    assert.matches("keeps its flags on 6 samples", heard)
    assert.equal(6, rille.radio.read(path).flag:sum())
    vis:save(path, { column = "THREE", flags = "replace" })
    assert.equal(0, rille.radio.read(path).flag:sum())
  end)

  with_casacore("takes any selection back into the samples that it came from", function()
    local path = small_set()
    local vis = rille.radio.read(path)
    local expected = vis.data:copy()
    for round = 1, 4 do
      local rows = rille.random.uniform(#vis.time, { seed = round }):argsort()[{ { 1, 50 } }]
      local channels = rille.random.uniform(3, { seed = round }):argsort()[{ { 1, 2 } }]
      local some = vis:select { rows = rows, channels = channels, products = { "YY", "XX" } }
      some:with({ data = some.data + round }):save(path, { column = "NEW", overwrite = true })
      for _, channel in ipairs(channels:totable()) do
        expected[{ rows, channel }] = vis.data[{ rows, channel }] + round
      end
    end
    expect.equal(expected, rille.radio.read(path, { column = "NEW" }).data)
  end)

  with_casacore("takes one product, and keeps the other", function()
    local path = small_set()
    local vis = rille.radio.read(path)
    local second = vis:select { products = "YY", channels = rille.array { 3, 1 } }
    second:with({ data = -second.data }):add_flags({ rows = 1 }):save(path, { column = "NEW" })
    local back = rille.radio.read(path, { column = "NEW" })
    expect.equal(vis.data * rille.array { { 1, -1 }, { 1, 1 }, { 1, -1 } }, back.data)
    expect.equal({ { false, true }, { false, false }, { false, true } }, back.flag[1])
  end)

  with_casacore("refuses what is not of its rows, and stays as it was", function()
    local path = small_set()
    local vis, before = rille.radio.read(path), files.run("ls -A " .. files.quote(path))
    for message, other in pairs {
      ["its uvw differ"] = vis:with { uvw = -vis.uvw },
      ["a row twice"] = vis:select { rows = rille.array { 1, 1 } },
      ["some of these channels"] = vis:with { frequency = vis.frequency + 1e5 },
      ["and not all of I"] = vis:stokes "I",
    } do
      expect.failure(message, other.save, other, path, { column = "NEW" })
    end
    expect.failure("does not hold", vis.save, vis, path, { column = "UVW", overwrite = true })
    assert.equal(before, (files.run("ls -A " .. files.quote(path))))
  end)

  with_casacore("takes a new column between two parallel sweeps", function()
    local code = [[
      local path = ...
      rille.sweep({ k = { 1, 2 } }, function() return 0 end)
      rille.radio.read(path):save(path, { column = "NEW" })
      local function rows() return #rille.radio.read(path, { column = "NEW" }).time end
      print(rille.sweep({ k = { 1, 2 } }, rows)[2].value)]]
    local path, vis = small_set()
    local script = files.quote(files.write("between.lua", code))
    local command = ("%s --device cpu --jobs 2 %s "):format(files.program, script)
    assert.same({ #vis.time .. "\n", 0 }, { files.run(command .. files.quote(path)) })
  end)

  with_casacore("gives a parallel sweep the data that the script read before its save", function()
    local code = [[
      local path = ...
      local vis = rille.radio.read(path)
      vis:with({ data = 2 * vis.data }):save(path, { column = "DATA", overwrite = true })
      print(rille.sweep({ k = { 1, 2 } }, function() return vis.data:abs():max() end)[2].value)]]
    local path, vis = small_set()
    local script = files.quote(files.write("in_place.lua", code))
    local output = files.run(("%s --device cpu --jobs 2 %s %s"):format(files.program, script, path))
    expect.near(vis.data:abs():max(), tonumber(output), 1e-6)
  end)

  with_casacore("is an input of the point that read it, as that point left it", function()
    local path, store = small_set(), files.scratch "sets.db"
    local function version()
      return rille.sweep(
        { k = 1 },
        function() rille.radio.read(path):save(path, { column = "NEW", overwrite = true }) end,
        { store = store }
      ).sweep
    end
    assert.equal(1, version())
    local vis = rille.radio.read(path)
    assert.equal(1, version())
    vis:with({ data = 2 * vis.data }):save(path, { column = "DATA", overwrite = true })
    assert.matches("changed, so 1 point", require "support.warnings"(version))
  end)

  with_casacore("keeps its old column when the disk fills up #slow", function()
    local path, vis = small_set()
    vis = vis:with { data = rille.radio.read(path).data }
    local code = "local vis = rille.radio.read %q; vis:with({ data = 2 * vis.data }):save(%q, %s)"
    for _, opts in ipairs { '{ column = "DATA", overwrite = true }', '{ column = "NEW" }' } do
      local output, status = files.run(
        ("ulimit -f 64; %s --device cpu -e %s"):format(
          files.program,
          files.quote(code:format(path, path, opts))
        )
      )
      assert.equal(1, status, output)
      expect.equal(vis.data, rille.radio.read(path).data)
      expect.failure("it has no column NEW", rille.radio.read, path, { column = "NEW" })
    end
    vis:save(path, { column = "NEW" })
    expect.equal(vis.data, rille.radio.read(path, { column = "NEW" }).data)
  end)

  with_real_set("says what it lacks", function()
    local path, read = unpack_set "mwa_birli", rille.radio.read
    expect.failure(
      "no sample is usable",
      rille.imaging.dirty,
      read(path),
      { size = 8, pixel = 1e-4 }
    )
    expect.failure(
      "it has no field 'M87'; choose one with 'field' (1 '",
      read,
      path,
      { field = "M87" }
    )
    expect.failure("it has no window 2, only 1", read, path, { window = 2 })
    expect.failure("does not hold visibilities", read, path, { column = "FLAG" })
    expect.failure("option 'source' is for UVFITS", read, path, { source = 1 })
    expect.failure("is no Measurement Set", read, path .. "/ANTENNA")
    expect.failure("table.dat", read, rille.mkdir(files.scratch "empty.ms"))
  end)
end)
