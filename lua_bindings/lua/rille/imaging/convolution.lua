-- Convolving an image with a kernel of twice its size, which reaches from each pixel to all.
local core = require "rille.core"
local fft = require "rille.fft"

local convolution = {}

--- Each row's and each column's distance from the centre of a kernel for images of this size.
---@param size integer[]
---@param like rille.Array whose type and device they take
---@return rille.Array y
---@return rille.Array x
function convolution.offsets(size, like)
  local y = core.sequence(2 * size[1], like.dtype, like.context, -size[1], 1)
  return core.reshape(y, { -1, 1 }),
    core.sequence(2 * size[2], like.dtype, like.context, -size[2], 1)
end

---@param kernel rille.Array
---@return rille.Array
function convolution.spectrum(kernel) return fft.rfftn(fft.ifftshift(kernel)) end

--- The inverse.
---@param spectrum rille.Array
---@return rille.Array
function convolution.kernel(spectrum) return fft.fftshift(fft.irfftn(spectrum)) end

--- The function that convolves this image with the kernel of a spectrum.
---@param pixels rille.Array
---@return fun(spectrum: rille.Array): rille.Array
function convolution.of(pixels)
  local ny, nx = table.unpack(pixels.shape)
  local padded <close>, corner =
    core.full({ 2 * ny, 2 * nx }, pixels.dtype, pixels.context, 0), { { 1, ny }, { 1, nx } }
  padded[corner] = pixels
  local own = fft.rfftn(padded)
  return function(spectrum)
    local product <close> = own * spectrum
    local whole <close> = fft.irfftn(product)
    local kept <close> = whole[corner]
    return core.copy(kept)
  end
end

return convolution
