---@meta
-- Textures of cubic grains, their pole figures, and the Taylor model of their plastic flow. `rille.crystal.copper` is the
-- material that is used where none is named.

rille.crystal = {}

---@alias rille.Angle number|string

--- A slip law and its hardening. Its fields are the options of `rille.crystal.material`, and cannot be changed.
---@class rille.Material: rille.MaterialFacts
local Material = {}

--- A material that slips at gdot0 |τ/s|^(1/m), and hardens by h0 (1 − s/s_s)^a for each unit of slip.
---
---     rille.crystal.material({ base = rille.crystal.copper, h0 = 200 }).s_s --> 148
---@param opts? rille.CrystalMaterialOptions
---@return rille.Material material for the option `material`
function rille.crystal.material(opts) end

--- Grains with orientations and weights. `#grains` counts them.
---@class rille.Texture
---@field quaternions rille.Array [grain, 4], with w first; they take crystal components to the sample's
---@field weights rille.Array volume fractions, which add up to 1
---@field resistance? rille.Array each grain's slip resistance, as after a run
---@field dropped? integer the points of a map that were left out
---@field blocks? integer how many textures a VPSC file holds
local Texture = {}

---@class rille.TexturePlaceOptions
---@field dtype? "float32"|"float64" which a direct run then works in (default "float64")
---@field device? rille.Device where to keep it (default that of any arrays, else `rille.use()`)

---@class rille.CrystalTextureOptions: rille.TexturePlaceOptions
---@field euler? rille.ArrayLike Bunge angles [grain, 3] (default none)
---@field unit? "degrees"|"radians" which they need (default none)
---@field quaternions? rille.ArrayLike [grain, 4], in their place (default none)
---@field weights? number|rille.ArrayLike in any unit (default equal)
---@field resistance? number|rille.ArrayLike one, or one for each grain (default the material's s0)

--- A texture from arrays.
---
---     local grains = rille.crystal.texture { euler = { { 0, 0, 0 }, { 0, 45, 0 } }, unit = "degrees", weights = { 3, 1 } }
---     grains.weights --> { 0.75, 0.25 }
---@param opts rille.CrystalTextureOptions
---@return rille.Texture grains their orientations and weights
function rille.crystal.texture(opts) end

---@class rille.CrystalRandomOptions: rille.TexturePlaceOptions
---@field seed? integer the same seed gives the same grains (default a new one; with `even`, a fixed set)
---@field even? boolean spread them quasi-randomly, so that means converge sooner (default false)

--- Grains with no preferred orientation.
---
---     #rille.crystal.random_texture(1000, { seed = 1 }) --> 1000
---@param count integer
---@param opts? rille.CrystalRandomOptions
---@return rille.Texture grains their orientations and weights
function rille.crystal.random_texture(count, opts) end

---@class rille.CrystalReadOptions: rille.TexturePlaceOptions
---@field format? "vpsc"|"ang"|"ctf"|"euler"|"quaternions" the last two are plain columns (default by the name's ending, else "euler")
---@field unit? "degrees"|"radians" of the angles; plain columns need it unless their heading has it (default the format's)
---@field block? rille.Position which texture of a VPSC file (default the last)
---@field phase? rille.NonnegativeInteger which phase of a map or a table, by the number in the file (default the only one)
---@field min_confidence? number leave out an .ang map's points below this index (default 0)
---@field partial? boolean read a map that has fewer points than the grid in its header (default false)

--- Reads a VPSC texture, an EBSD map or plain columns. Nothing is rotated.
---
---     rille.crystal.random_texture(20):save "twenty.tex"
---     #rille.crystal.read_texture "twenty.tex" --> 20
---@param path string
---@param opts? rille.CrystalReadOptions
---@return rille.Texture grains their orientations and weights
function rille.crystal.read_texture(path, opts) end

--- Writes a VPSC file. Any resistances go in a fifth column, which VPSC passes over and `read_texture` reads.
---
---     rille.crystal.random_texture(20):save "twenty.tex"
---@param path string
---@param opts? rille.OverwriteOptions
function Texture:save(path, opts) end

---@class rille.TextureEulerOptions
---@field unit "degrees"|"radians" of the result

--- The Bunge angles φ1, Φ and φ2.
---
---     rille.crystal.texture({ euler = { -10, 20, 30 }, unit = "degrees" }):euler { unit = "degrees" } --> { { 350, 20, 30 } }
---@param opts rille.TextureEulerOptions
---@return rille.Array angles [grain, 3]
function Texture:euler(opts) end

--- The matrices that take crystal components to the sample's. The textbooks' g is their transpose.
---
---     rille.crystal.texture({ euler = { 90, 0, 0 }, unit = "degrees" }):matrices()[{ 1, {}, 1 }] --> { 0, 1, 0 }
---@return rille.Array matrices [grain, 3, 3]
function Texture:matrices() end

--- The texture on another device.
---
---     #rille.crystal.random_texture(5):to "cpu" --> 5
---@param device rille.Device
---@return rille.Texture grains their orientations and weights
function Texture:to(device) end

--- The texture with all its grains turned about an axis of the sample, by the right-hand rule.
---
---     local cube = rille.crystal.texture { euler = { 0, 0, 0 }, unit = "degrees" }
---     cube:rotate({ 0, 0, 1 }, "90deg"):matrices()[{ 1, {}, 1 }] --> { 0, 1, 0 }
---@param axis rille.ArrayLike
---@param angle rille.Angle radians, up to a turn; or text with a unit
---@return rille.Texture grains their orientations and weights
function Texture:rotate(axis, angle) end

--- The least angle between each grain and its match in another texture, over the cube's symmetry.
---
---     local grains = rille.crystal.random_texture(2)
---     grains:disorientation(grains:rotate({ 1, 2, 3 }, 0.1)) --> { 0.1, 0.1 }
---@param other rille.Texture of as many grains, or of one
---@return rille.Array radians one angle for each grain
function Texture:disorientation(other) end

---@class rille.TextureFractionsOptions
---@field within? rille.Angle the largest disorientation (default "15deg")
---@field components? table Bunge angles in degrees, by name (default cube, goss, brass, copper and S)

--- The volume near each ideal orientation of a rolled sheet, or near its half turns about x, y and z.
---
---     rille.crystal.texture({ euler = { 0, 40, 0 }, unit = "degrees" }):fractions().goss --> 1
---@param opts? rille.TextureFractionsOptions
---@return table<string,number> fractions a grain may count for several
function Texture:fractions(opts) end

---@class rille.TextureDensityOptions
---@field halfwidth? rille.Angle at half height of each pole's smoothing, from 1 to 90 degrees (default "7.5deg")

--- The smooth density of a family of planes' normals, in multiples of a random texture's.
---
---     local grains = rille.crystal.random_texture(5000, { even = true })
---     rille.round(grains:pole_density({ 1, 1, 1 }, { 0, 0, 1 })) --> 1
---@param plane rille.ArrayLike its Miller indices
---@param directions rille.ArrayLike in the sample: one, or [..., 3]
---@param opts? rille.TextureDensityOptions
---@return any density one value for each direction
function Texture:pole_density(plane, directions, opts) end

---@class rille.TextureFigureOptions: rille.TextureDensityOptions, rille.ShadingOptions
---@field projection? "equal_area"|"stereographic" onto the page (default "equal_area"; "stereographic" for an inverse figure)
---@field title? string above it (default the indices)

---@class rille.TexturePoleFigureOptions: rille.TextureFigureOptions
---@field labels? string[] the sample's axes to the right and upwards (default {"x", "y"})

--- That density over the upper hemisphere, seen from z.
---
---     rille.crystal.random_texture(3):pole_figure({ 1, 1, 1 }, { labels = { "RD", "TD" } }):save "poles.png"
---@param plane rille.ArrayLike its Miller indices
---@param opts? rille.TexturePoleFigureOptions
---@return rille.Figure figure to show, save or add to
function Texture:pole_figure(plane, opts) end

--- The density of the crystal directions that lie along one of the sample's, in the standard triangle.
---
---     rille.crystal.random_texture(1):inverse_pole_figure({ 0, 0, 1 }):save "inverse.png"
---@param direction rille.ArrayLike in the sample
---@param opts? rille.TextureFigureOptions
---@return rille.Figure figure to show, save or add to
function Texture:inverse_pole_figure(direction, opts) end

--- What each grain does at one moment. One that did not converge has NaN.
---@class rille.Response
---@field stress rille.Array the deviator [grain, 3, 3]
---@field spin rille.Array the plastic spin, likewise
---@field slip rille.Array the sum of the slip rates' sizes
---@field taylor_factor rille.Array that over the von Mises strain rate
---@field mean_taylor_factor number by weight
---@field converged boolean whether every grain did
---@field reason string "converged", or "iteration limit"
---@field message? string what went wrong
---@field seconds number for the whole call
local Response = {}

--- Solves each grain under a velocity gradient, and so gives the Taylor factor.
---
---     local cube = rille.crystal.texture { euler = { 0, 0, 0 }, unit = "degrees" }
---     cube:response({ L = { { -1, 0, 0 }, { 0, -1, 0 }, { 0, 0, 2 } } }).mean_taylor_factor ^ 2 --> 6
---@param opts rille.TextureResponseOptions
---@return rille.Response response each grain's stress, spin and slip
function Texture:response(opts) end

--- The course of a deformation. Each array has an entry for the end of each step.
---@class rille.Run
---@field stress rille.Array the mean deviator [step, 3, 3]
---@field von_mises rille.Array its equivalent stress
---@field strain rille.Array the accumulated von Mises strain
---@field time rille.Array since the start
---@field taylor_factor rille.Array the mean during the step
---@field texture rille.Texture at the end, in the grains' first order
local Run = {}

--- Deforms a polycrystal in which every grain has the same velocity gradient.
---
---     local grains = rille.crystal.random_texture(500, { even = true })
---     local run = rille.crystal.taylor(grains, { L = { { 0, 0.001, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }, dt = 20, steps = 50 })
---     math.abs(run.stress[{ -1, 1, 2 }] - 155) < 5 --> true
---@param grains rille.Texture
---@param opts rille.CrystalTaylorOptions
---@return rille.Run run the stress of each step, and the last texture
---@return rille.TaylorInfo info the record of the run
function rille.crystal.taylor(grains, opts) end

--- A longer run, which goes on from this one's texture and hardening. Options that are left out stay as they were;
--- `database = false` changes to the direct model.
---
---     local roll = { { 0.001, 0, 0 }, { 0, 0, 0 }, { 0, 0, -0.001 } }
---     local run = rille.crystal.taylor(rille.crystal.random_texture(10), { L = roll, dt = 20, steps = 2 })
---     run:continue({ dt = 10, steps = 1 }).time --> { 20, 40, 50 }
---@param opts? rille.RunContinueOptions
---@return rille.Run run the earlier steps and the new ones
---@return rille.TaylorInfo info of the new steps, whose errors include what the earlier ones left
function Run:continue(opts) end

--- The von Mises stress against the strain.
---
---     local roll = { { 0.001, 0, 0 }, { 0, 0, 0 }, { 0, 0, -0.001 } }
---     rille.crystal.taylor(rille.crystal.random_texture(10), { L = roll, dt = 20, steps = 9 }):plot():save "flow.png"
---@param opts? rille.CurveOptions
---@return rille.Figure figure to show, save or add to
function Run:plot(opts) end

--- Generates a material's database for the spectral model. It records its material, and serves any hardening and any `gdot0`.
---
---     rille.crystal.database(rille.crystal.copper, { size = 16, rows = 100 }).rows --> 100
---@param material? rille.Material
---@param opts? rille.CrystalDatabaseOptions
---@return rille.Database db for the option `database`
function rille.crystal.database(material, opts) end
