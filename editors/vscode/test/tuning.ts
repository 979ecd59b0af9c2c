// The timeline of a loop or a selection, and a profile on the source.
import * as fs from 'node:fs';

import { lineOf, type Scenario } from './scenario';
import type { Workbench } from './workbench';

const LOOP = fs.readFileSync('../test-data/loop.s', 'utf8');
const PROFILE = fs.readFileSync('../test-data/loop.csv', 'utf8');

async function loadProfile(bench: Workbench, name: string): Promise<void> {
  await bench.run('gcnls: Load Profile');
  await bench.see('.quick-input-title', 'rocprofv3');
  await bench.find('.quick-input-list .monaco-list-row', name).click();
}

export const TUNING: Scenario[] = [
  {
    name: 'the timeline of a loop and of a selection',
    files: { 'loop.s': LOOP, '.vscode/settings.json': '{}' },
    async run(bench, shoot) {
      const exp = lineOf(LOOP, 'v_exp_f32');
      await bench.open('loop.s');
      await bench.find('.codelens-decoration a', 'loop:').click();
      await bench.webview('svg', 'the loop on lines 12-18').waitFor();
      bench.configure({ 'gcnls.inlayHints.cycles': true });
      // By default the editor cuts a line's hints short after 43 characters.
      await bench.see('.view-line', /s_waitcnt.*‹cycle\s\d.{30,}›/);
      await shoot('timeline');
      await bench
        .webview(`.bar[data-line="${exp - 1}"]`)
        .last()
        .click();
      await bench.status(`Ln ${exp},`);

      await bench.page.keyboard.type('s_nop 7\n');
      await bench.webview('svg', /the loop on lines 12-19[^]*s_nop/).waitFor();

      await bench.press('Shift+ArrowDown', 'Shift+End');
      await bench.run('gcnls: Show Timeline');
      await bench.webview('svg', `Lines ${exp + 1}-${exp + 2}`).waitFor();
      await shoot('timeline-selection');

      await bench.goTo(1, 1);
      await bench.run('gcnls: Show Timeline');
      await bench.webview('main', 'in no loop').waitFor();
    },
  },
  {
    name: 'a profile is laid over the source, and taken away',
    files: { 'loop.s': LOOP, 'loop.csv': PROFILE, 'other.csv': 'name,size\n' },
    async run(bench, shoot) {
      await bench.open('loop.s');
      await bench.status('gfx942');
      await loadProfile(bench, 'other.csv');
      await bench.see('.notification-list-item:has(.codicon-error)', 'other.csv');

      await loadProfile(bench, 'loop.csv');
      await bench.see('.quick-input-list .monaco-list-row.focused', /s_waitcnt[^]*3936/);
      await shoot('worst-lines');
      await bench.press('Enter');
      await bench.status(`Ln ${lineOf(LOOP, 's_waitcnt')},`);
      await bench.see('.view-line', /s_waitcnt.*3936/);
      await shoot('profile');

      await bench.run('gcnls: Show Worst Lines');
      await bench.see('.quick-input-title', 'The worst lines');
      await bench.choose('v_mbcnt_hi');
      await bench.status(`Ln ${lineOf(LOOP, 'v_mbcnt_hi')},`);

      await bench.run('gcnls: Clear Profile');
      await bench.find('.view-line', '3936').waitFor({ state: 'hidden' });
      await bench.see('.view-line', /retires/);
    },
  },
];
