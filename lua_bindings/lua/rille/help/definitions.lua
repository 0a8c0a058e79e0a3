-- Reading the files in api/, which describe the public interface for people and for editors alike.
--
-- A file starts with `---@meta` and a comment that says what it covers. In a block of `---` lines,
-- text describes, lines indented by four spaces are the example, and tags are those of LuaLS. An
-- option's description ends with "(default ...)". `Class.name = rille.name` makes a method.
-- Whatever counts from 1 has one of the types whose names begin with `rille.Position`.

---@class rille.help.Field a parameter, a result, an option or a field
---@field name string
---@field type string
---@field text string
---@field optional boolean
---@field default? string

---@class rille.help.Block
---@field name string
---@field text string
---@field example string[]
---@field page rille.help.Page

---@class rille.help.Entry: rille.help.Block
---@field signature string
---@field parameters rille.help.Field[]
---@field results rille.help.Field[]
---@field method? string how else it may be called

---@class rille.help.Class: rille.help.Block
---@field parents string[]
---@field fields rille.help.Field[]
---@field methods table<string, rille.help.Entry>

---@class rille.help.Page
---@field name string
---@field text string
---@field blocks (rille.help.Entry|rille.help.Class)[] functions, and the classes that are described

---@class rille.help.Manual
---@field pages rille.help.Page[]
---@field entries table<string, rille.help.Entry>
---@field classes table<string, rille.help.Class>
---@field aliases table<string, string>

---@param name string
---@param kind string
---@param text string
---@return rille.help.Field
local function field(name, kind, text)
  local meaning, default = text:match "^(.-)%s*%(default (.*)%)$"
  local bare = name:gsub("%?$", "")
  return {
    name = bare,
    type = kind,
    text = meaning or text,
    optional = bare ~= name,
    default = default,
  }
end

---@param manual rille.help.Manual
---@param name string
---@return rille.help.Class
local function class_named(manual, name)
  manual.classes[name] = manual.classes[name]
    or { name = name, text = "", example = {}, parents = {}, fields = {}, methods = {} }
  return manual.classes[name]
end

--- A class may be opened again, to add methods.
---@param manual rille.help.Manual
---@param block table
---@param heading string
local function open_class(manual, block, heading)
  local class = class_named(manual, heading:match "^[%w_.]+")
  for parent in heading:gmatch "[:,]%s*([%w_.]+)" do
    table.insert(class.parents, parent)
  end
  if block.text ~= "" then
    class.text, class.example, class.page = block.text, block.example, block.page
    table.insert(block.page.blocks, class)
  end
  block.class = class
end

---@param manual rille.help.Manual
---@param block table
---@param line string without its dashes
local function read_comment(manual, block, line)
  local tag, first, second, rest = line:match "^@(%a+) ?(%S*) ?(%S*) ?(.*)$"
  if tag == "param" then
    table.insert(block.parameters, field(first, second, rest))
  elseif tag == "return" then
    table.insert(block.results, field(second, first, rest))
  elseif tag == "field" and not first:find "^%[" then
    table.insert(block.class.fields, field(first, second, rest))
  elseif tag == "class" then
    open_class(manual, block, line:sub(#"@class " + 1))
  elseif tag == "alias" then
    manual.aliases[first] = second
  elseif line:find "^     " then
    table.insert(block.example, line:sub(6))
  elseif not tag then
    local separator = line == "" and "\n" or block.text:find "[^\n]$" and " " or ""
    block.text = block.text .. separator .. line:sub(2)
  end
end

--- An array stands for the function's first argument. Any other owner, such as a figure, comes
--- before all of the arguments.
---@param entry rille.help.Entry
---@param owner string
---@param method string
---@return string
local function method_form(entry, owner, method)
  local all, first, others = entry.signature:match "%((([%w_]*),? ?(.*))%)"
  if owner == "Array" then return ("%s:%s(%s)"):format(first, method, others) end
  return ("%s:%s(%s)"):format(owner:lower(), method, all)
end

---@param manual rille.help.Manual
---@param block table
---@param line string
local function read_code(manual, block, line)
  local name, parameters = line:match "^function ([%w_.:]+)(%b())"
  local owner, method, original = line:match "^(%u%a+)%.([%w_]+) = ([%w_.]+)$"
  if name then
    block.name, block.signature, manual.entries[name] = name, name .. parameters, block
    table.insert(block.page.blocks, block)
    owner, method = name:match "^(%u%a+):(.*)$"
  elseif original then
    block = manual.entries[original]
    block.method = method_form(block, owner, method)
  end
  if owner then class_named(manual, "rille." .. owner).methods[method] = block end
end

---@param manual rille.help.Manual
---@param name string
---@param source string
local function read_page(manual, name, source)
  local page, block = { name = name, text = "", blocks = {} }, nil
  for line in source:gmatch "([^\n]*)\n" do
    block = block or { text = "", example = {}, parameters = {}, results = {}, page = page }
    if line:find "^%-%-%-" then
      read_comment(manual, block, line:sub(4))
    elseif line:find "^%-%- " then
      page.text = page.text .. (page.text == "" and "" or " ") .. line:sub(4)
    else
      read_code(manual, block, line)
      block = nil
    end
  end
  table.insert(manual.pages, page)
end

---@param sources table<string, string> by the names of their files
---@param order string[] those names
---@return rille.help.Manual
return function(sources, order)
  local manual = { pages = {}, entries = {}, classes = {}, aliases = {} }
  for _, file in ipairs(order) do
    read_page(manual, file:gsub("%.lua$", ""), sources[file])
  end
  return manual
end
