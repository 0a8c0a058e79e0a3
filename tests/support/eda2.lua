-- The real EDA2 correlation matrices.
local files = require "support.files"
local rille = require "rille"

local times = { ["20211116"] = "2021-11-16 20:30:00", ["20200209"] = "2020-02-09 03:46:46" }

return function(day)
  local stem = files.data("imaging/eda2_" .. day)
  return rille.radio.read_correlations {
    real = stem .. "_vis_real.fits.gz",
    imag = stem .. "_vis_imag.fits.gz",
    antennas = files.data "imaging/eda2_antennas.txt",
    gains = day == "20200209" and stem .. "_gains.txt" or nil,
    frequency = "159.375MHz",
    time = times[day],
    site = { latitude = "-26.70332deg", longitude = "116.67082deg" },
  }
end
