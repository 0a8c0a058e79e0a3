-- Help, laid out for a terminal.
local catalogue = require "rille.help.catalogue"
local check = require "rille.check"
local core = require "rille.core"
local options = require "rille.options"
local outline = require "rille.help.outline"
local terminal = require "rille.terminal"

local help = {}

--- Prints text in lines that fit, the first after `lead` and the others under its end.
---@param lead string
---@param indent integer
---@param text string
local function paragraph(lead, indent, text)
  local width = math.min(core.terminal_size(terminal.output) or 100, 100)
  local line, used = lead, indent
  for word in text:gsub("`", ""):gmatch "%S+" do
    local length = utf8.len(word) or #word
    if used > indent and used + 1 + length > width then
      print(line)
      line, used = (" "):rep(indent), indent
    end
    line, used =
      line .. (used > indent and " " or "") .. word, used + length + (used > indent and 1 or 0)
  end
  print(line)
end

---@param rows string[][] each a name and its text
local function definition_list(rows)
  local widest = 0
  for _, row in ipairs(rows) do
    widest = math.max(widest, #row[1])
  end
  for _, row in ipairs(rows) do
    local lead = "  " .. terminal.paint("name", row[1]) .. (" "):rep(widest - #row[1] + 2)
    paragraph(lead, widest + 4, row[2])
  end
end

---@param title string
local function heading(title) print("\n" .. terminal.paint("bold", title)) end

---@param blocks any[] pages, entries or classes
local function summaries(blocks)
  local rows = {}
  for k, block in ipairs(blocks) do
    rows[k] = { block.name, outline.summary(block.text) }
  end
  definition_list(rows)
end

---@param section rille.help.Section
local function show_section(section)
  local rows = {}
  for k, field in ipairs(section.fields) do
    local default = outline.default(section, field)
    default = default and (field.default and "; default " or "; ") .. default or ""
    rows[k] = { field.name, ("%s (%s%s)"):format(field.text, outline.type(field.type), default) }
  end
  if #rows > 0 then heading(section.title) end
  definition_list(rows)
end

--- Those that are plain functions too are only named.
---@param class rille.help.Class
local function show_methods(class)
  local own, borrowed = {}, {}
  for _, name in ipairs(check.sorted_keys(class.methods)) do
    local entry = class.methods[name]
    table.insert(entry.method and borrowed or own, entry.method and name or entry)
  end
  if next(class.methods) then heading "Methods" end
  summaries(own)
  if borrowed[1] then paragraph("  ", 2, "And these functions: " .. table.concat(borrowed, " ")) end
end

---@param block any an entry or a class
local function show_block(block)
  print(
    terminal.paint("bold", block.signature or block.name)
      .. (block.method and ", or " .. block.method or "")
  )
  for text in block.text:gmatch "[^\n]+" do
    paragraph("  ", 2, text)
  end
  for _, section in ipairs(outline.sections(block)) do
    show_section(section)
  end
  if block.methods then show_methods(block) end
  if #block.example == 0 then return end
  heading "Example"
  print("  " .. table.concat(block.example, "\n  "))
end

---@param item any the manual, a page, an entry or a class
local function show(item)
  if item.pages then
    summaries(item.pages)
    print "\n?plot lists a module, ?snapshot explains a function, and ?x tells what x can do."
    print "Any other words search, as in ?least squares."
  elseif item.blocks then
    paragraph("", 0, item.text)
    summaries(item.blocks)
  else
    show_block(item)
  end
end

--- Shows `item` if there is one, else what the words name, and else what mentions them.
---@param item any
---@param words string
---@param value? any what the words evaluate to
function help.explain(item, words, value)
  if item or words == "" then return show(item or catalogue.manual()) end
  local found = catalogue.find(words)
  if #found == 1 then return show(found[1]) end
  if #found == 0 and value ~= nil then
    return print(("%s is a Lua %s, which Rille's manual does not cover"):format(words, type(value)))
  end
  if #found == 0 then found = catalogue.search(words) end
  if #found > 0 then return summaries(found) end
  local names = check.sorted_keys(catalogue.short_names())
  local hint = options.suggestion(words:match "[^.:]*$", names)
  print(
    ("nothing is known of '%s'%s"):format(words, hint == "" and "; ? lists the modules" or hint)
  )
end

---@param subject any
function help.help(subject)
  if subject == nil or type(subject) == "string" then return help.explain(nil, subject or "") end
  help.explain(catalogue.describe(subject), "this value", subject)
end

return help
