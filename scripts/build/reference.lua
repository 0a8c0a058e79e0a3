-- Writes the reference pages from lua_bindings/api and each module's options.def, and the latter's
-- annotations for editors:
--   rille scripts/build/reference.lua docs/reference lua_bindings/api/modules
local annotations = require "rille.help.annotations"
local catalogue = require "rille.help.catalogue"
local outline = require "rille.help.outline"

local args = rille.args { "folder", "annotations" }
local folder = rille.mkdir(args.folder)
local notice = "<!-- Written by scripts/build/reference.lua from lua_bindings/api. -->"

---@param cells string[]
---@return string
local function row(cells)
  return "| " .. table.concat(cells, "\0"):gsub("|", "\\|"):gsub("\0", " | ") .. " |"
end

---@param section rille.help.Section
---@return string
local function section_text(section)
  local has_defaults = false
  for _, field in ipairs(section.fields) do
    has_defaults = has_defaults or outline.default(section, field) ~= nil
  end
  local lines = {
    row { section.title, "Type", "Meaning", has_defaults and "Default" or nil },
    ("|---"):rep(has_defaults and 4 or 3) .. "|",
  }
  for _, field in ipairs(section.fields) do
    local default = has_defaults and (outline.default(section, field) or "") or nil
    lines[#lines + 1] =
      row { "`" .. field.name .. "`", outline.type(field.type), field.text, default }
  end
  return table.concat(lines, "\n")
end

---@param parts string[]
---@param block any an entry or a class
local function add_block(parts, block)
  local call = block.signature
    and ("`%s`%s"):format(block.signature, block.method and ", or `" .. block.method .. "`" or "")
  parts[#parts + 1] = "## " .. block.name
  parts[#parts + 1] = call
  parts[#parts + 1] = block.text:gsub("\n$", ""):gsub("\n", "\n\n")
  for _, section in ipairs(outline.sections(block)) do
    parts[#parts + 1] = #section.fields > 0 and section_text(section) or nil
  end
  parts[#parts + 1] = block.example[1]
    and "```lua\n" .. table.concat(block.example, "\n") .. "\n```"
end

---@param name string
---@param parts string[]
local function write(name, parts)
  local file <close> = assert(io.open(("%s/%s.md"):format(folder, name), "w"))
  assert(file:write(notice, "\n", table.concat(parts, "\n\n"), "\n"))
end

local index = { row { "Module", "What it covers" }, "|---|---|" }
for _, page in ipairs(catalogue.manual().pages) do
  local parts = { "# " .. page.name, page.text }
  for _, block in ipairs(page.blocks) do
    add_block(parts, block)
  end
  write(page.name, parts)
  index[#index + 1] =
    row { ("[%s](%s.md)"):format(page.name, page.name), outline.summary(page.text) }
end
write("README", {
  "# Reference",
  "`?name` at the prompt shows the same text. In an example, `-->` gives the last line's value.",
  table.concat(index, "\n"),
})

for module in require("rille.core").modules:gmatch "%S+" do
  local file <close> =
    assert(io.open(("%s/%s.lua"):format(rille.mkdir(args.annotations), module), "w"))
  local source = "\n-- Written by scripts/build/reference.lua from engine/%s/options.def.\n"
  assert(file:write((annotations(module):gsub("\n", source:format(module), 1))))
end
