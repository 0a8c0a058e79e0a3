-- rille.crystal. Its larger parts are loaded on first use.
local material = require "rille.crystal.material"

local crystal = { material = material.new, copper = material.copper }

for module, names in pairs {
  texture = "texture random_texture read_texture",
  taylor = "taylor",
  generate = "database",
} do
  for name in names:gmatch "%S+" do
    crystal[name] = function(...) return require("rille.crystal." .. module)[name](...) end
  end
end

return crystal
