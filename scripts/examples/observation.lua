-- What image.lua and selfcal.lua share: their command line, an image that fits, and the files.
local observation = {}

local usage = [[
usage: rille %s FILE [NAME=VALUE ...]
FILE is UVFITS or a Measurement Set. The results go into the current folder.
Of a set it takes the column CORRECTED_DATA if that is there, and else DATA.
  reading    column=DATA  field=NAME  window=1  source=NAME
  the image  size=512  pixel=0.3mas  product=XX  robust=0  weighting=natural  min_uv=2
  CLEAN      threshold=2mJy  sigma=1  auto_mask=5  mask=FILE  scales=true  max_iterations=0
  out=PREFIX by default FILE's name
%s]]

--- Gives the file's name and the options.
---@param more_usage string
---@return string, table
function observation.arguments(more_usage)
  local text, opts, words =
    usage:format(arg[0]:match "[^/]*$", more_usage), {}, { ["true"] = true, ["false"] = false }
  if not arg[1] or arg[1]:find "^%-" then
    io.stderr:write(text)
    os.exit(2, true)
  end
  for k = 2, #arg do
    local name, value = arg[k]:match "^%-*([%w_]+)=(.+)$"
    if not name then error(("expected NAME=VALUE, not '%s'\n%s"):format(arg[k], text), 0) end
    opts[name] = name ~= "source" and name ~= "out" and tonumber(value) or value
    if words[value] ~= nil then opts[name] = words[value] end
  end
  return arg[1], opts
end

--- Moves some options into a table of their own.
---@param opts table
---@param names string
---@return table
function observation.take(opts, names)
  local taken = {}
  for name in names:gmatch "%S+" do
    taken[name], opts[name] = opts[name], nil
  end
  return taken
end

--- Four pixels to the finest fringe, and a field as wide as the coarsest, but not the horizon.
---@param vis rille.Visibilities
---@return integer, number the size and the pixel
local function fitting_image(vis)
  local lengths = rille.hypot(vis.uvw[{ {}, 1 }], vis.uvw[{ {}, 2 }])
  lengths = lengths[rille.gt(lengths, 0) & ~vis.flag:all { axis = { 2, 3 } }]
  if #lengths == 0 then error("no sample is usable: every baseline is flagged", 0) end
  local size, pixel = 512, 299792458 / vis.frequency:max() / lengths:max() / 4
  while size < 2048 and size < 4 * lengths:max() / lengths:min() and size * pixel < 1 do
    size = 2 * size
  end
  return size, math.min(pixel, 2.1 / size)
end

--- Reads the file, and completes the options for imaging it. Gives the prefix of the results too.
---@param path string
---@param opts table
---@return rille.Visibilities, string
function observation.open(path, opts)
  local reading = observation.take(opts, "source column field window")
  local is_set = io.open(path .. "/table.dat") ~= nil
  reading.column = reading.column or is_set and { "CORRECTED_DATA", "DATA" } or nil
  local vis = rille.radio.read(path, reading)
  print(vis)
  local size, pixel = fitting_image(vis)
  opts.size, opts.pixel = opts.size or size, opts.pixel or pixel
  opts.robust = opts.robust or not opts.weighting and 0 or nil
  opts.auto_mask = opts.auto_mask or not (opts.threshold or opts.sigma or opts.mask) and 5 or nil
  local name = path:match("([^/]*)/*$"):gsub("%.[^.]*$", "")
  return vis, observation.take(opts, "out").out or name
end

--- The picture's colours are logarithmic from a few times the noise, so that faint things show.
---@param result rille.Cleaned
---@param prefix string
function observation.report(result, prefix)
  local image = result.restored
  local flux, y, x = image:peak()
  print(image)
  print(result)
  print(("peak %.4g Jy/beam at y = %d, x = %d"):format(flux, y, x))
  if image.centre then
    local ra, dec = image:sky(y, x)
    print(("  RA %.8f, Dec %.8f degrees"):format(math.deg(ra), math.deg(dec)))
  end
  result:save(prefix)
  local floor = math.max(2 * result.noise, 1e-5 * flux)
  local figure = result:plot(flux > 25 * floor and { log = true, range = { floor } } or {})
  figure:save(prefix .. ".png")
  figure:show()
  print(("wrote %s.png, %s-restored.fits and the other images"):format(prefix, prefix))
end

return observation
