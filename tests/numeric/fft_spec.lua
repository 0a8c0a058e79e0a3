local expect = require "support.expect"
local on_each_device = require "support.devices"
local rille = require "rille"

local fft = rille.fft

--- The defining sum, for a real matrix.
local function transform_by_sums(rows)
  local result = {}
  for p = 0, #rows - 1 do
    result[p + 1] = {}
    for q = 0, #rows[1] - 1 do
      local re, im = 0, 0
      for y, row in ipairs(rows) do
        for x, value in ipairs(row) do
          local angle = -2 * math.pi * (p * (y - 1) / #rows + q * (x - 1) / #row)
          re, im = re + value * math.cos(angle), im + value * math.sin(angle)
        end
      end
      result[p + 1][q + 1] = re + im * rille.i
    end
  end
  return rille.array(result)
end

on_each_device("FFTs", function()
  for dtype, tolerance in pairs { float32 = 1e-6, float64 = 1e-14 } do
    it("equal the defining sum and invert, in " .. dtype, function()
      for seed, shape in ipairs { { 1, 1 }, { 4, 6 }, { 5, 7 }, { 3, 1 }, { 1, 11 } } do
        local a = rille.random.normal(shape, { seed = seed, dtype = dtype })
        local spectrum = transform_by_sums(a:totable())
        local half = fft.rfftn(a)
        local kept = half:copy()
        expect.image(spectrum, fft.fftn(a), tolerance)
        expect.image(spectrum, fft.fft(fft.fftn(a, { axes = { 1 } })), tolerance)
        expect.image(spectrum[{ {}, { 1, shape[2] // 2 + 1 } }], half, tolerance)
        expect.image(a, fft.ifftn(fft.fftn(a)):real(), tolerance)
        expect.image(a, fft.irfftn(half, { shape = shape }), tolerance)
        expect.equal(kept, half)
        assert.equal(dtype, fft.irfftn(half, { shape = shape }).dtype)
      end
    end)
  end

  it("keep real signals of odd length apart", function()
    for _, n in ipairs { 1, 3, 131, 1001 } do
      local signals = rille.stack { rille.full(n, 0 / 0), rille.random.normal(n, { seed = n }) }
      local spectra = fft.rfft(signals:astype "float32")
      assert.equal("complex64", spectra.dtype)
      expect.image(fft.fft(signals[2])[{ { 1, n // 2 + 1 } }], spectra[2], 1e-6)
      local back = fft.irfft(spectra, { n = n })
      assert.equal("float32", back.dtype)
      expect.image(signals[2], back[2], 2e-6)
    end
  end)

  it("keep the norm over more than three axes", function()
    local a = rille.random.normal({ 2, 3, 2, 5, 4 }, { seed = 1, dtype = "complex128" })
    local spectrum = fft.fftn(a, { norm = "ortho" })
    expect.near(rille.linalg.norm(a), rille.linalg.norm(spectrum), 1e-14)
    expect.near(a:sum() / math.sqrt(240), spectrum[{ 1, 1, 1, 1, 1 }], 1e-14)
  end)

  it("pad, shift and give frequencies", function()
    expect.near({ 2, 1, 0, 1 }, fft.fft({ 1, 1 }, { n = 4 }):real(), 1e-15)
    expect.equal({ 0, 0.4, 0.8, -0.8, -0.4 }, fft.fftfreq(5, { spacing = 0.5 }))
    expect.equal({ -0.5, -0.25, 0, 0.25 }, fft.fftshift(fft.fftfreq(4)))
    expect.equal({ 0, 0.25, 0.5 }, fft.rfftfreq(4))
    expect.equal(
      { { 4, 5, 1, 2, 3 }, { 3, 4, 5, 1, 2 } },
      { fft.fftshift(rille.arange(5)), fft.ifftshift(rille.arange(5)) }
    )
    expect.failure("not real", fft.rfft, { rille.i })
    expect.failure("0 points", fft.fft, rille.zeros(0))
  end)
end)
