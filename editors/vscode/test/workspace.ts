// Which files are ours, the status bar, the settings and trust.
import assert from 'node:assert/strict';

import { BUILT, example, lineOf, OURS, type Scenario } from './scenario';
import { until } from './workbench';

const VECTOR_ADD = example('vector_add.s');
const TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n';
const STATUS_ITEM = '.statusbar-item:has(.codicon-chip)';

export const WORKSPACE: Scenario[] = [
  {
    name: 'the server decides which files are ours, and a choice by hand stays',
    files: {
      'tile.s': `${TARGET}.include "sizes.h"\ns_nop rows\n`,
      'sizes.h': '.set rows, 4\n',
      'x86.s': 'main:\n  movq %rsp, %rbp\n',
      'miner.s': '.rawcode\n.gpu Fiji\ns_nop 0; s_endpgm\n',
    },
    async run(bench, shoot) {
      await bench.open('x86.s');
      await bench.open('tile.s');
      await bench.status('gfx942');
      await bench.goTo(3, 8);
      await bench.press('F12');
      await bench.tab('sizes.h');
      await bench.status(OURS);
      await bench.status('gfx942');
      await shoot('include');

      await bench.open('tile.s');
      await bench.run('Change Language Mode');
      await bench.choose('Plain Text');
      await bench.status('Plain Text');
      await bench.page.keyboard.type(' ');
      await bench.save();
      await bench.run('View: Close Editor');

      await bench.open('miner.s');
      await bench.status(`${OURS} (CLRX)`);
      await bench.goTo(3, 1);
      await bench.run('Toggle Line Comment');
      await bench.see('.view-line', /#\ss_nop/);
      await bench.save();

      // The server answers in order, so once the last file is ours it has spoken on the others.
      await bench.open('tile.s');
      await bench.reload();
      await bench.open('sizes.h');
      await bench.status(OURS);
      for (const name of ['tile.s', 'x86.s']) {
        await bench.open(name);
        await bench.status('Plain Text');
      }
    },
  },
  {
    name: 'the target comes from a list, and the configuration is remembered',
    files: {
      'bare.s': 'v_mov_b32 v0, 0\ns_endpgm\n',
      'sizes/tile.s': `${TARGET}s_nop TILE\n`,
      'sizes/gcnls.toml':
        '[configurations.small]\nsymbols = { TILE = 1 }\n[configurations.large]\nsymbols = { TILE = 8 }\n',
    },
    async run(bench, shoot) {
      await bench.open('bare.s');
      await bench.status('(guessed)');
      await bench.find(STATUS_ITEM).click();
      await bench.choose('Set the target');
      await bench.see('.quick-input-list', 'gfx1201');
      await shoot('targets');
      await bench.choose('gfx90a:xnack-');
      await bench.status('gfx90a:xnack-');

      await bench.file('sizes').click();
      await bench.open('tile.s');
      await bench.status('[small]');
      await bench.find(STATUS_ITEM).click();
      await bench.choose('Show the configuration large');
      await bench.status('[large]');
      await bench.reload();
      await bench.status('[large]');
    },
  },
  {
    name: 'a fix into gcnls.toml is shown and saved',
    files: { 'tile.s': `${TARGET}.rept TILE\ns_nop 0\n.endr\n` },
    async run(bench, shoot) {
      await bench.open('tile.s');
      await bench.see('.squiggly-error');
      await bench.goTo(2, 8);
      await bench.fix('gcnls.toml');
      await bench.tab('gcnls.toml');
      await until('the saved symbol', () => bench.read('gcnls.toml').includes('TILE'));
      await bench.seeNo('.squiggly-error');
      await shoot('settings-fix');

      await bench.press('Control+Home', 'Enter', 'ArrowUp');
      await bench.page.keyboard.type('target = "gfx9999"');
      await bench.see('.editor-group-container.active .squiggly-error');
    },
  },
];

export const UNTRUSTED: Scenario[] = [
  {
    name: 'an untrusted workspace builds nothing, even with a bad setting, until it is trusted',
    files: {
      'vector_add.s': VECTOR_ADD,
      '.vscode/settings.json': JSON.stringify({ 'gcnls.server': 'false', 'gcnls.symbols': { N: 'many' } }),
    },
    async run(bench, shoot) {
      await bench.status('Restricted Mode');
      await bench.open('vector_add.s');
      await bench.status('gfx90a');
      await bench.goTo(lineOf(VECTOR_ADD, 'vmcnt(0)'), 1);
      await bench.run('Delete Line');
      await bench.save();
      await bench.see('.squiggly-warning');
      await bench.see(`${STATUS_ITEM}[aria-label*="trust"]`);
      await shoot('untrusted');
      assert(!bench.exists('vector_add.co'));

      await bench.run('Manage Workspace Trust');
      await bench.page
        .getByRole('button', { name: /^Trust\b(?!.*Parent)/ })
        .first()
        .click();
      await bench.find('.statusbar-item', 'Restricted Mode').waitFor({ state: 'hidden' });
      // A click beside the page on trust closes it.
      await bench.page.mouse.click(5, 400);
      await bench.open('vector_add.s');
      await bench.status('gfx90a');
      await bench.page.keyboard.type(' ');
      await bench.save();
      await bench.status(BUILT);
    },
  },
];
