-- rille.crystal
local material = require "rille.crystal.material"
local public = require "rille.public"

local crystal = public.on_first_use("rille.crystal", {
  texture = "texture random_texture read_texture",
  taylor = "taylor",
  generate = "database",
})
crystal.material, crystal.copper = material.new, material.copper

return crystal
