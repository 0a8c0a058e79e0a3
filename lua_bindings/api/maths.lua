---@meta
-- Roots, exponentials, angles and complex parts of each element. Complex values go through `sqrt`, `exp`, `log`, `sin`,
-- `cos`, `tan` and their hyperbolic forms; the other real functions refuse them.

---@class rille.Array
local Array = {}

--- The real part.
---
---     rille.real(3 + 4 * rille.i) --> 3
---@param z rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.real(z) end
Array.real = rille.real

--- The imaginary part.
---
---     rille.imag(3 + 4 * rille.i) --> 4
---@param z rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.imag(z) end
Array.imag = rille.imag

--- The complex conjugate.
---
---     rille.conj(3 + 4 * rille.i).im --> -4
---@param z rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.conj(z) end
Array.conj = rille.conj

--- The phase of a complex value, from -π to π.
---
---     rille.angle(rille.i) --> math.pi / 2
---@param z rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.angle(z) end
Array.angle = rille.angle

--- The square root. That of a negative real is NaN.
---
---     rille.sqrt { 4, 9 } --> { 2, 3 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.sqrt(x) end
Array.sqrt = rille.sqrt

--- The cube root.
---
---     rille.cbrt { 8, -27 } --> { 2, -3 }
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.cbrt(x) end
Array.cbrt = rille.cbrt

--- The square root of a² + b², without overflow.
---
---     rille.hypot(3, 4) --> 5
---@param a rille.Operand
---@param b rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.hypot(a, b) end
Array.hypot = rille.hypot

--- e to the power `x`.
---
---     rille.exp(1) --> 2.718282
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.exp(x) end
Array.exp = rille.exp

--- 2 to the power `x`.
---
---     rille.exp2(10) --> 1024
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.exp2(x) end
Array.exp2 = rille.exp2

--- exp(x) - 1, accurate for small `x`.
---
---     rille.expm1(1e-20) * 1e20 --> 1
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.expm1(x) end
Array.expm1 = rille.expm1

--- The natural logarithm.
---
---     rille.log(10) --> 2.302585
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.log(x) end
Array.log = rille.log

--- The logarithm to base 2.
---
---     rille.log2(1024) --> 10
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.log2(x) end
Array.log2 = rille.log2

--- The logarithm to base 10.
---
---     rille.log10(1000) --> 3
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.log10(x) end
Array.log10 = rille.log10

--- log(1 + x), accurate for small `x`.
---
---     rille.log1p(1e-20) * 1e20 --> 1
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.log1p(x) end
Array.log1p = rille.log1p

--- The error function.
---
---     rille.erf(1) --> 0.842701
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.erf(x) end
Array.erf = rille.erf

--- 1 - erf(x), accurate for large `x`.
---
---     rille.erfc(1) --> 0.157299
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.erfc(x) end
Array.erfc = rille.erfc

--- Degrees from radians.
---
---     rille.degrees(math.pi) --> 180
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.degrees(x) end
Array.degrees = rille.degrees

--- Radians from degrees.
---
---     rille.radians(180) --> math.pi
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.radians(x) end
Array.radians = rille.radians

--- The sine of radians.
---
---     rille.sin(math.pi / 6) --> 0.5
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.sin(x) end
Array.sin = rille.sin

--- The cosine of radians.
---
---     rille.cos(math.pi / 3) --> 0.5
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.cos(x) end
Array.cos = rille.cos

--- The tangent of radians.
---
---     rille.tan(math.pi / 4) --> 1
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.tan(x) end
Array.tan = rille.tan

--- The inverse sine, in radians.
---
---     rille.arcsin(0.5) --> math.pi / 6
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arcsin(x) end
Array.arcsin = rille.arcsin

--- The inverse cosine, in radians.
---
---     rille.arccos(0.5) --> math.pi / 3
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arccos(x) end
Array.arccos = rille.arccos

--- The inverse tangent, in radians.
---
---     rille.arctan(1) --> math.pi / 4
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arctan(x) end
Array.arctan = rille.arctan

--- The angle of the point (x, y), from -π to π.
---
---     rille.arctan2(1, -1) --> 3 * math.pi / 4
---@param y rille.Operand
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arctan2(y, x) end
Array.arctan2 = rille.arctan2

--- The hyperbolic sine.
---
---     rille.sinh(math.log(2)) --> 0.75
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.sinh(x) end
Array.sinh = rille.sinh

--- The hyperbolic cosine.
---
---     rille.cosh(math.log(2)) --> 1.25
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.cosh(x) end
Array.cosh = rille.cosh

--- The hyperbolic tangent.
---
---     rille.tanh(math.log(2)) --> 0.6
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.tanh(x) end
Array.tanh = rille.tanh

--- The inverse hyperbolic sine.
---
---     rille.arcsinh(0.75) --> math.log(2)
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arcsinh(x) end
Array.arcsinh = rille.arcsinh

--- The inverse hyperbolic cosine.
---
---     rille.arccosh(1.25) --> math.log(2)
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arccosh(x) end
Array.arccosh = rille.arccosh

--- The inverse hyperbolic tangent.
---
---     rille.arctanh(0.6) --> math.log(2)
---@param x rille.Operand
---@return any y an array, or a single value if every operand is one
function rille.arctanh(x) end
Array.arctanh = rille.arctanh
