-- What the terminal can show: colour, and pictures.
local core = require "rille.core"
local options = require "rille.options"

local terminal = { output = 1, errors = 2 }

--- Set by a host that may have a better place for a figure, such as a notebook. It says if it did.
---@type (fun(figure: rille.plot.Figure): boolean)?
terminal.show_elsewhere = nil

local protocols = { "kitty", "iterm2", "sixel", "blocks", "text" }

local styles = { bold = "1", faint = "2", error = "31", prompt = "32", name = "36" }

---@param name string
---@return string?
local function setting(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param style string
---@param text string
---@param stream? integer by default standard output
---@return string
function terminal.paint(style, text, stream)
  if not core.has_colour(stream or terminal.output) then return text end
  return ("\27[%sm%s\27[0m"):format(styles[style], text)
end

--- Text from a file must not be able to command the terminal.
---@param text string
---@return string
function terminal.harmless(text)
  local function spell(bytes) return ("\\%03d"):rep(#bytes):format(bytes:byte(1, -1)) end
  return (text:gsub("[\0-\8\11-\31\127]", spell):gsub("\194[\128-\159]", spell))
end

--- A sequence for the terminal outside tmux.
---@param sequence string
---@return string
function terminal.outermost(sequence)
  return setting "TMUX" and "\27Ptmux;" .. sequence:gsub("\27", "\27\27") .. "\27\\" or sequence
end

local typed_ahead = ""

--- The keys that came in among the terminal's answers.
---@return string
function terminal.take_typed_ahead()
  local keys = typed_ahead
  typed_ahead = ""
  return keys
end

--- tmux answers for itself, and passes pictures on only if it is set to, so it is not asked about
--- the terminal outside it.
---@return string?
local function detect()
  if setting "TERM" == "dumb" then return nil end
  local direct = not setting "TMUX" and not setting "STY"
  if direct and (setting "TERM_PROGRAM" == "iTerm.app" or setting "LC_TERMINAL" == "iTerm2") then
    return "iterm2"
  end
  local reply = core.ask_terminal(direct and "\27_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\27\\" or "")
  if not reply then return nil end
  typed_ahead = reply:gsub("\27_G.-\27\\", ""):gsub("\27%[%?[%d;]*c", "")
  if reply:find("\27_Gi=31;OK", 1, true) then return "kitty" end
  return (reply:match "\27%[%?%d+([%d;]*)c" or ""):find ";4%f[%D]" and "sixel" or nil
end

---@type string|false|nil
local detected

--- The best way to draw on standard output. The terminal is asked once.
---@return string
function terminal.protocol()
  local chosen = setting "RILLE_GRAPHICS"
  if chosen then return options.choice(chosen:lower(), "RILLE_GRAPHICS", protocols) end
  if not core.terminal_size(terminal.output) then return "text" end
  if detected == nil then detected = detect() or false end
  return detected or core.has_colour(terminal.output) and "blocks" or "text"
end

return terminal
