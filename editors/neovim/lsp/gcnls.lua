---@type vim.lsp.Config
return {
  cmd = { 'gcnls', '--stdio' },
  -- A new kernel starts as an empty `asm` buffer. The server is silent on other processors' assembly.
  filetypes = { 'amdgpu', 'asm', 'hsail' },
  root_markers = { 'gcnls.toml', '.git' },
  -- A newer edit cancels the older analysis, so there is nothing to gain by holding edits back.
  flags = { debounce_text_changes = 0 },
  -- Lets the build of a `:wq` finish.
  exit_timeout = 5000,
  handlers = {
    ['gcnls/status'] = function(_, status)
      require('gcnls').on_status(status)
    end,
    ['gcnls/recognised'] = function(_, file)
      require('gcnls.filetype').follow(vim.uri_to_bufnr(file.uri), file.dialect)
    end,
  },
  capabilities = { experimental = { saveAndShow = true } },
  commands = {
    ['gcnls.editor.saveAndShow'] = function(command)
      require('gcnls.commands').save_and_show(command.arguments[1] --[[@as string]])
    end,
  },
}
