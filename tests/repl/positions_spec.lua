-- The places that the manual marks as counting from 1.
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local files = require "support.files"
local rille = require "rille"

local marked = catalogue.positions()

local function simulated()
  return rille.radio.simulate { antennas = 3, frequency = { 1e8, 2e8 } }
end

local function image() return rille.imaging.snapshot(rille.radio.simulate(), { size = 8 }) end

local function one_entry() return rille.sparse.from_dense { { 5, 0 }, { 0, 0 } } end

local matrix = { { 1, 2, 3 }, { 4, 5, 6 } }

--- Each gives the place of something that comes first.
local results = {
  ["rille.argmax -> position"] = function() return rille.argmax { 9, 1 } end,
  ["rille.argmin -> position"] = function() return rille.argmin { 1, 9 } end,
  ["rille.argsort -> positions"] = function() return rille.argsort({ 1, 9 })[1] end,
  ["rille.nonzero -> ..."] = function() return rille.nonzero({ 7, 0 })[1] end,
  ["rille.progress -> iterator"] = function() return (rille.progress { "a" }()) end,
  ["SparseMatrix:triplets -> row"] = function() return one_entry():triplets()[1] end,
  ["rille.SparseMatrix.ptr"] = function() return one_entry().ptr[1] end,
  ["rille.SparseMatrix.col"] = function() return one_entry().col[1] end,
  ["rille.Visibilities.antenna1"] = function() return simulated().antenna1:min() end,
  ["rille.Image.origin"] = function() return image().origin[1] - 4 end,
  ["Image:peak -> ..."] = function() return select(2, image():peak()) - 4 end,
  ["rille.GainStatistics.interval"] = function()
    return select(2, rille.gains.solve(rille.radio.simulate(), 2)):statistics().interval[1]
  end,
}

--- Each takes a position, and tells whether it got what comes first.
local inputs = {
  ["rille.take(positions)"] = function(k) return rille.take({ 7, 8 }, { k })[1] == 7 end,
  ["rille.transpose(order)"] = function(k) return #rille.transpose(matrix, { k, 2 }) == 2 end,
  ["rille.ReductionOptions.axis"] = function(k) return #rille.sum(matrix, { axis = k }) == 3 end,
  ["rille.AxisTransformOptions.axis"] = function(k)
    return rille.fft.fft(matrix, { axis = k }):real()[{ 1, 1 }] == 5
  end,
  ["rille.GradOptions.arguments"] = function(k)
    return rille.grad(function(x, y) return 2 * x + 3 * y end, { arguments = k })(1, 1) == 2
  end,
  ["rille.LoadOptions.hdu"] = function(k)
    local path = files.scratch "first.fits"
    rille.save(path, rille.array { 7 })
    return rille.load(path, { hdu = k })[1] == 7
  end,
  ["rille.CooOptions.row"] = function(k)
    return rille.sparse.coo({ row = { k }, col = { 2 }, values = 5 }):dense()[{ 1, 2 }] == 5
  end,
  ["rille.SolverOptions.pressure"] = function(k)
    local A, b = rille.sparse.reservoir { 4, 4, 2 }
    return select(2, rille.sparse.solve(A, b, { preconditioner = "cpr", pressure = k })).converged
  end,
  ["rille.SolverOptions.ordering"] = function(k)
    local A = rille.sparse.from_dense(rille.eye(2))
    return rille.sparse.solve(A, { 7, 8 }, { ordering = { k, k + 1 } })[1] == 7
  end,
  ["rille.Criteria.channels"] = function(k)
    return simulated():select({ channels = k }).frequency[1] == 1e8
  end,
  ["rille.Criteria.antennas"] = function(k)
    return simulated():add_flags({ antennas = k }).flag[{ 1, 1, 1 }]
  end,
  ["rille.GainAtOptions.direction"] = function(k)
    local gains = rille.gains.solution(simulated(), { { 2 }, { 3 } })
    return gains:at("2025-01-01 16:00", 1e8, { direction = k }):abs():max() == 2
  end,
}

describe("positions", function()
  setup(function() rille.use "cpu" end)

  it("are marked in these places, and no others", function()
    local listed = {}
    for line in io.lines "tests/repl/positions.txt" do
      listed[#listed + 1] = line
    end
    assert.same(listed, check.sorted_keys(marked))
  end)

  it("include every option that is an axis", function()
    for name, class in pairs(catalogue.manual().classes) do
      for _, field in ipairs(class.fields) do
        local is_axis = field.name:find "^ax[ie]s$" and not field.type:find "^string"
        assert.is_true(not is_axis or marked[name .. "." .. field.name] ~= nil, name)
      end
    end
  end)

  for place, first in pairs(results) do
    it("count from 1 in " .. place, function()
      assert.is_table(marked[place])
      assert.equal(1, first())
    end)
  end

  for place, gets_first in pairs(inputs) do
    it("count from 1 in " .. place, function()
      assert.is_table(marked[place])
      assert.is_true(gets_first(1))
      assert.has_error(function() gets_first(0) end)
    end)
  end
end)
