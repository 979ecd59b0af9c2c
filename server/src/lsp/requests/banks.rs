//! An LDS access's lanes and banks, for an editor to draw.

use gcnls_ide::editor::BankView;

use crate::lsp::extensions::BanksParams;
use crate::lsp::view::View;

pub fn banks(view: &View, params: BanksParams) -> Option<BankView> {
    view.editor()?.banks(params.line)
}
