-- What is said of a function or a class, apart from its layout. The prompt and the reference pages
-- both start from this.
local catalogue = require "rille.help.catalogue"

local outline = {}

---@class rille.help.Section
---@field title string
---@field fields rille.help.Field[]

local plain_types =
  { ArrayLike = "array", Array = "array", DType = "type name", Operand = "number|array" }

--- A type as users think of it.
---@param type_text string
---@return string
function outline.type(type_text)
  local function plain(name)
    local choices = catalogue.spell_out("rille." .. name)
    return plain_types[name]
      or choices:find '^["%d]' and choices
      or name:gsub("(%l)(%u)", "%1 %2"):lower()
  end
  return (type_text:gsub("rille%.(%a+)", plain))
end

--- The first sentence.
---@param text string
---@return string
function outline.summary(text) return text:match "^(.-%.)%s" or text end

--- The tables of an entry or a class. A result that is a record is opened.
---@param block rille.help.Entry|rille.help.Class
---@return rille.help.Section[]
function outline.sections(block)
  if not block.signature then
    ---@cast block rille.help.Class
    return { { title = "Fields", fields = catalogue.fields(block) } }
  end
  ---@cast block rille.help.Entry
  local arguments, results = {}, {}
  for _, parameter in ipairs(block.parameters) do
    arguments[#arguments + 1] = parameter.text ~= "" and parameter or nil
  end
  for _, result in ipairs(block.results) do
    local class = catalogue.class_in(result.type)
    results[#results + 1] = result
    for _, field in ipairs(class and class.text == "" and catalogue.fields(class) or {}) do
      results[#results + 1] = setmetatable(
        { name = result.name .. "." .. field.name },
        { __index = field }
      )
    end
  end
  return {
    { title = "Arguments", fields = arguments },
    { title = "Options", fields = catalogue.options(block) },
    { title = "Results", fields = results },
  }
end

--- What a field is when it is not given.
---@param section rille.help.Section
---@param field rille.help.Field
---@return string?
function outline.default(section, field)
  return field.default or section.title == "Options" and not field.optional and "required" or nil
end

return outline
