// The pictures, as they follow the cursor and the edits.
import assert from 'node:assert/strict';

import { example, lineOf, type Scenario } from './scenario';

const TRANSPOSE = example('transpose.s');
/** These leave room for a line's last hint beside a picture. */
const NARROW = { 'editor.minimap.enabled': false, 'gcnls.inlayHints.registers': false };

export const PICTURES: Scenario[] = [
  {
    name: 'padding a tile ends its bank conflict',
    files: { 'transpose.s': TRANSPOSE, '.vscode/settings.json': JSON.stringify(NARROW) },
    async run(bench, shoot) {
      const read = lineOf(TRANSPOSE, '  ds_read_b128');
      await bench.page.setViewportSize({ width: 1440, height: 760 });
      await bench.open('transpose.s');
      await bench.status('gfx942');
      await bench.run('View: Toggle Primary Side Bar Visibility');
      await bench.goTo(read, 5);
      await bench.hover(/8-way conflict[^]*cycle\s8/);
      await shoot('banks-hover');
      await bench.press('Escape');
      await bench.see('.view-line', /8-way\sconflict/);

      await bench.goTo(lineOf(TRANSPOSE, '  ds_write_b32'), 5);
      await bench.run('gcnls: Show LDS Banks');
      await bench.webview('.source', 'ds_write_b32').waitFor();
      await shoot('banks-write');
      await bench.goTo(read, 5);
      await bench.webview('h3', '8-way conflict').waitFor();
      assert.equal(await bench.webview('td.delayed').count(), 56);
      await shoot('banks-conflict');

      // The picture keeps to its access, which a new line above moves down.
      await bench.goTo(lineOf(TRANSPOSE, '.set PADDING'), '.set PADDING, 0'.length + 1);
      await bench.press('Backspace', '4', 'End', 'Enter');
      await bench.webview('main', new RegExp(`no conflict[^]*ds_read_b128.*line ${read + 1}`)).waitFor();
      assert.equal(await bench.webview('td.served').count(), 64);
      await bench.webview('.source').click();
      await bench.status(`Ln ${read + 1},`);
      await bench.see('.view-line', /ds_read_b128.*no\sconflict/);
      await shoot('banks-none');

      bench.configure({ 'gcnls.inlayHints.banks': false });
      await bench.find('.view-line', /cycles/).waitFor({ state: 'hidden' });
      await bench.see('.view-line', '‹v[6:9]›');
    },
  },
];
