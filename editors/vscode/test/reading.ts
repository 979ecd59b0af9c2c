// Hovers, hints, fixes, the chart and the listings.
import assert from 'node:assert/strict';

import { BUILT, example, lineOf, OURS, type Scenario } from './scenario';

const VECTOR_ADD = example('vector_add.s');
const SAXPY = example('saxpy.hsail');
const ACTIVE_LINE = '.editor-group-container.active .view-line';

export const READING: Scenario[] = [
  {
    name: 'an HSAIL module',
    files: { 'saxpy.hsail': SAXPY },
    async run(bench) {
      await bench.open('saxpy.hsail');
      await bench.status('hsail');
      await bench.goTo(lineOf(SAXPY, 'fma_f32'), 6);
      await bench.hover(/one\srounding[^]*BrigInstBasic/);
      await bench.press('Escape');
      await bench.goTo(lineOf(SAXPY, 'cbr_b1'), 19);
      await bench.press('F12');
      await bench.status(`Ln ${lineOf(SAXPY, '@done:')},`);
      await bench.press('End', 'Space');
      await bench.save();
      await bench.status(BUILT);
      assert(bench.read('saxpy.brig').startsWith('HSA BRIG'));
      await bench.run('Delete Line');
      await bench.goTo(lineOf(SAXPY, 'cbr_b1'), 1);
      await bench.see('.squiggly-error');
    },
  },
  {
    name: 'a round of editing',
    files: { 'vector_add.s': VECTOR_ADD },
    async run(bench, shoot) {
      await bench.open('vector_add.s');
      await bench.status('gfx90a');
      await bench.goTo(lineOf(VECTOR_ADD, 'SKIP_TO_GROUP s_b'), 5);
      await bench.see('.view-line', '‹s[4:5]›');
      await bench.hover(/s_addc_u32\ss7,\ss7,\ss13/);
      await shoot('macro-hover');
      await bench.press('Escape', 'F12');
      await bench.status(`Ln ${lineOf(VECTOR_ADD, '.macro SKIP_TO_GROUP')},`);

      const wait = lineOf(VECTOR_ADD, 'vmcnt(0)');
      await bench.goTo(wait - 1, 5);
      await bench.hover(/[Ll]oads[^]*Its result needs[^]*8 bytes[^]*Fields/);
      await shoot('hover');
      await bench.press('Escape');
      await bench.goTo(wait, 1);
      await bench.run('Delete Line');
      await bench.see('.squiggly-warning');
      await bench.goTo(wait, 5);
      await bench.hover(/03\s09\s06\s02/);
      await shoot('warning');
      await bench.fix('s_waitcnt');
      await bench.seeNo('.squiggly-warning');
      await bench.save();
      await bench.status(BUILT);
      assert(bench.read('vector_add.co').startsWith('\x7fELF'));

      await bench.run('gcnls: Show Register Pressure');
      const line = lineOf(VECTOR_ADD, 'global_store_dword');
      await bench
        .webview(`[data-line="${line - 1}"]`)
        .last()
        .click();
      await bench.status(`Ln ${line},`);
      assert.equal(await bench.webview('.plot').count(), 2);
      await bench.goTo(lineOf(VECTOR_ADD, 'vector_add:'), 1);
      await bench.see('.codelens-decoration', 'VGPRs');
      await shoot('chart');
    },
  },
  {
    name: 'listings come from the server',
    files: {
      'vector_add.s': VECTOR_ADD.replace('.set GROUP_SIZE_LOG2, 8', ''),
      'damaged.co': '\x7fELF\x02\x01\x01',
      '.vscode/settings.json': JSON.stringify({ 'gcnls.symbols': { GROUP_SIZE_LOG2: 7 } }),
    },
    async run(bench, shoot) {
      await bench.open('vector_add.s');
      await bench.status('gfx90a');
      await bench.run('gcnls: Build');
      await bench.status(BUILT);
      await bench.goTo(lineOf(VECTOR_ADD, 'vector_add:'), 12);
      await bench.page.keyboard.type('\ns_nop 5');
      await bench.run('gcnls: Show Expanded Source');
      await bench.tab('vector_add.expanded.s');
      await bench.see(ACTIVE_LINE, /s_nop\s5/);
      await bench.see(ACTIVE_LINE, /s_lshl_b32.*,\s7/);
      await bench.press('x');
      await bench.see('.monaco-editor-overlaymessage', 'read-only');
      assert(!bench.read('vector_add.s').includes('s_nop'), 'the source was saved unasked');
      await shoot('expanded');

      await bench.run('Refresh Explorer');
      await bench.file('vector_add.co').click();
      await bench.tab('vector_add.disassembly.s');
      await bench.status(OURS);
      await bench.see(ACTIVE_LINE, /s_load_dwordx4/);
      await shoot('disassembly');
      await bench.run('gcnls: Save as Source');
      await bench.see('.quick-input-title', 'Save as Source');
      await bench.page.getByRole('button', { name: 'OK', exact: true }).click();
      await bench.status('unbuilt');
      assert(bench.read('vector_add.disassembly.s').includes('s_endpgm'));

      await bench.file('damaged.co').click();
      await bench.webview('h3', 'cannot be disassembled').waitFor();
      await shoot('damaged');
    },
  },
];
