---@meta
-- Fourier transforms, as NumPy defines them. Single precision stays single, and lengths made of 2, 3, 5 and 7 are
-- fastest.

rille.fft = {}

---@class rille.NormOptions
---@field norm? "backward"|"ortho"|"forward" which direction is divided by n; "ortho" shares it (default "backward")

---@class rille.AxisTransformOptions: rille.NormOptions
---@field axis? rille.Position along which (default the last)
---@field n? integer the length to crop or pad to; for `irfft`, that of the result (default as it is)

---@class rille.TransformOptions: rille.NormOptions
---@field axes? rille.Position|rille.Position[] along which (default all, or the last two for the 2-D forms)
---@field shape? integer[] the lengths to crop or pad to; for the inverse real forms, those of the result (default as they are)

--- The discrete Fourier transform along one axis.
---
---     rille.fft.fft({ 1, 1, 1, 1 }):real() --> { 4, 0, 0, 0 }
---@param a rille.ArrayLike
---@param opts? rille.AxisTransformOptions
---@return rille.Array spectrum complex, with frequency 0 first
function rille.fft.fft(a, opts) end

--- The discrete Fourier transform over two axes.
---
---     rille.fft.fft2(rille.ones { 2, 2 }):real() --> { { 4, 0 }, { 0, 0 } }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array spectrum complex, with frequency 0 first
function rille.fft.fft2(a, opts) end

--- The discrete Fourier transform over any number of axes.
---
---     rille.fft.fftn(rille.ones { 2, 2 }):real() --> { { 4, 0 }, { 0, 0 } }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array spectrum complex, with frequency 0 first
function rille.fft.fftn(a, opts) end

--- The inverse transform along one axis.
---
---     rille.fft.ifft({ 4, 0, 0, 0 }):real() --> { 1, 1, 1, 1 }
---@param a rille.ArrayLike
---@param opts? rille.AxisTransformOptions
---@return rille.Array values complex
function rille.fft.ifft(a, opts) end

--- The inverse transform over two axes.
---
---     rille.fft.ifft2(rille.ones { 2, 2 }):real() --> { { 1, 0 }, { 0, 0 } }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array values complex
function rille.fft.ifft2(a, opts) end

--- The inverse transform over any number of axes.
---
---     rille.fft.ifftn(rille.ones { 2, 2 }):real() --> { { 1, 0 }, { 0, 0 } }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array values complex
function rille.fft.ifftn(a, opts) end

--- The transform of real values along one axis. It keeps n // 2 + 1 frequencies.
---
---     rille.fft.rfft({ 1, 0, -1, 0 }):real() --> { 0, 2, 0 }
---@param a rille.ArrayLike
---@param opts? rille.AxisTransformOptions
---@return rille.Array spectrum complex, from frequency 0 upwards
function rille.fft.rfft(a, opts) end

--- The transform of real values over two axes. The last of them keeps n // 2 + 1 frequencies.
---
---     rille.fft.rfft2(rille.ones { 4, 6 }).shape --> { 4, 4 }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array spectrum complex, from frequency 0 upwards
function rille.fft.rfft2(a, opts) end

--- The transform of real values over any number of axes. The last of them keeps n // 2 + 1 frequencies.
---
---     rille.fft.rfftn(rille.ones { 4, 6 }).shape --> { 4, 4 }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array spectrum complex, from frequency 0 upwards
function rille.fft.rfftn(a, opts) end

--- Real values from their half spectrum, along one axis. An odd length must be asked for.
---
---     rille.fft.irfft({ 3, 0 }, { n = 3 }) --> { 1, 1, 1 }
---@param a rille.ArrayLike
---@param opts? rille.AxisTransformOptions
---@return rille.Array values real
function rille.fft.irfft(a, opts) end

--- Real values from their half spectrum, over two axes. An odd length must be asked for.
---
---     rille.fft.irfft2(rille.ones { 4, 4 }, { shape = { 4, 7 } }).shape --> { 4, 7 }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array values real
function rille.fft.irfft2(a, opts) end

--- Real values from their half spectrum, over any number of axes. An odd length must be asked for.
---
---     rille.fft.irfftn(rille.ones { 4, 4 }, { shape = { 4, 7 } }).shape --> { 4, 7 }
---@param a rille.ArrayLike
---@param opts? rille.TransformOptions
---@return rille.Array values real
function rille.fft.irfftn(a, opts) end

---@class rille.ShiftOptions
---@field axes? rille.Position|rille.Position[] along which (default all)

--- Moves frequency 0 to the centre.
---
---     rille.fft.fftshift { 0, 1, -2, -1 } --> { -2, -1, 0, 1 }
---@param a rille.ArrayLike
---@param opts? rille.ShiftOptions
---@return rille.Array shifted a copy of the same shape
function rille.fft.fftshift(a, opts) end

--- Moves the centre to the first place.
---
---     rille.fft.ifftshift { -1, 0, 1 } --> { 0, 1, -1 }
---@param a rille.ArrayLike
---@param opts? rille.ShiftOptions
---@return rille.Array shifted a copy of the same shape
function rille.fft.ifftshift(a, opts) end

---@class rille.FrequencyOptions: rille.CreationOptions
---@field spacing? number between samples (default 1)

--- The frequency of each element of a transform, in cycles for each unit of `spacing`.
---
---     rille.fft.fftfreq(4, { spacing = 0.25 }) --> { 0, 1, -2, -1 }
---@param length integer
---@param opts? rille.FrequencyOptions
---@return rille.Array frequencies in the transform's order
function rille.fft.fftfreq(length, opts) end

--- The frequency of each element of a real transform.
---
---     rille.fft.rfftfreq(4) --> { 0, 0.25, 0.5 }
---@param length integer that of the real values
---@param opts? rille.FrequencyOptions
---@return rille.Array frequencies in the transform's order
function rille.fft.rfftfreq(length, opts) end
