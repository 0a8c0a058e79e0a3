-- From a UVFITS file to a FITS image, which is written into the current folder.
local usage = [[
usage: rille image.lua FILE [NAME=VALUE ...]
  size=512  pixel=0.3mas  product=XX  weighting=uniform  min_uv=2  max_uv=1e3  source=NAME
  method=snapshot   nearest-cell gridding: fast, but it ignores w and dims the edges
  method=direct     the exact sum, with natural weights; the default where it takes only seconds
  out=NAME.fits     by default FILE's name with -image.fits
]]

--- Pixels times samples that a device sums in a few seconds.
local affordable = { cpu = 2e9, cuda = 3e11 }

---@return string, table
local function read_arguments()
  local opts = {}
  for k = 2, #arg do
    local name, value = arg[k]:match "^%-*([%w_]+)=(.+)$"
    if not name then error(("expected NAME=VALUE, not '%s'\n%s"):format(arg[k], usage), 0) end
    opts[name] = name ~= "source" and tonumber(value) or value
  end
  if arg[1] and not arg[1]:find "^%-" then return arg[1], opts end
  io.stderr:write(usage)
  os.exit(2, true)
end

--- Four pixels to the finest fringe, and a field as wide as the coarsest, within reason.
---@param vis rille.Visibilities
---@return integer, number the size and the pixel
local function fitting_image(vis)
  local lengths = rille.hypot(vis.uvw[{ {}, 1 }], vis.uvw[{ {}, 2 }])
  lengths = lengths[rille.gt(lengths, 0) & ~vis.flag:all { axis = { 2, 3 } }]
  if #lengths == 0 then error("every baseline is flagged", 0) end
  local size = 256
  while size < 2048 and size < 4 * lengths:max() / lengths:min() do
    size = 2 * size
  end
  return size, 299792458 / vis.frequency:max() / lengths:max() / 4
end

local path, opts = read_arguments()
local vis = rille.radio.read(path, { source = opts.source })
print(vis)

local size, pixel = fitting_image(vis)
opts.size, opts.pixel = opts.size or size, opts.pixel or pixel
local terms = (tonumber(opts.size) or 0) ^ 2 * vis.data.size / #vis.products
local exact = terms < affordable[vis.data.device:match "%a+"] and opts.weighting ~= "uniform"
local method = opts.method or exact and "direct" or "snapshot"
local imager = ({ direct = rille.imaging.dirty, snapshot = rille.imaging.snapshot })[method]
  or error(("the method is direct or snapshot, not '%s'"):format(method), 0)
local out = opts.out or path:match("[^/]*$"):gsub("%.[^.]*$", "") .. "-image.fits"
opts.source, opts.method, opts.out = nil, nil, nil

local image = imager(vis, opts)
local flux, y, x = image:peak()
print(image)
print(("peak %.4g Jy/beam at y = %d, x = %d, by the %s method"):format(flux, y, x, method))
if vis.centre then
  local ra, dec = image:sky(y, x)
  print(("  RA %.8f, Dec %.8f degrees"):format(math.deg(ra), math.deg(dec)))
end
image:save(out)
print("saved " .. out)
