// Typing, key by key, with the default settings.
import assert from 'node:assert/strict';

import { BUILT, example, OURS, type Scenario } from './scenario';
import type { Workbench } from './workbench';

const SUGGESTIONS = '.suggest-widget.visible .monaco-list-row';

/** Each instruction ends in a word that is whole, and that loosely matches a longer one. */
const LOOKALIKES = `.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.set v3_base, 8
.set tile, 4
.set tile_x16, 5
.macro SYNC
  s_barrier
.endm
.macro SYNC_ALL
  v_mov_b32 v31, v30
.endm
loop_end:
  v_mov_b32 v4, v3
  v_mov_b32 v4, tile
  v_mov_b32 v4, 16
  s_mov_b32 s0, m0
  s_mov_b64 exec, vcc
  global_load_b32 v0, v[0:1], off
  global_load_b32 v1, v[2:3], off glc
  SYNC
  s_branch loop
loop:
  s_endpgm
`;

/** Types over the automatic indentation, and ends each line with Enter. */
async function typeOut(bench: Workbench, text: string, beforeEnter?: (line: string) => Promise<void>): Promise<void> {
  let isIndented = false;
  for (const line of text.trimEnd().split('\n')) {
    if (isIndented) {
      await bench.press('Shift+Home', 'Delete');
    }
    await bench.page.keyboard.type(line);
    await beforeEnter?.(line);
    await bench.press('Enter');
    isIndented = line.startsWith(' ');
  }
}

async function assertTyped(bench: Workbench, name: string, text: string): Promise<void> {
  await bench.save();
  assert.equal(bench.read(name).trimEnd(), text.trimEnd());
}

export const TYPING: Scenario[] = [
  {
    name: 'whole kernels come out as they are typed',
    files: { 'first.s': '', 'second.amdgcn': '' },
    async run(bench) {
      const vectorAdd = example('vector_add.s');
      const code = vectorAdd.slice(vectorAdd.indexOf('.amdgcn_target'));
      await bench.open('first.s');
      await bench.status('Plain Text');
      await typeOut(bench, code, () => bench.status(OURS));
      await assertTyped(bench, 'first.s', code);
      await bench.status(BUILT);

      await bench.open('second.amdgcn');
      await typeOut(bench, example('complex_multiply.s'));
      await assertTyped(bench, 'second.amdgcn', example('complex_multiply.s'));
      await bench.status(BUILT);
    },
  },
  {
    name: 'Enter keeps a word while suggestions show, and Tab takes one',
    files: { 'words.amdgcn': '' },
    async run(bench, shoot) {
      await bench.open('words.amdgcn');
      await typeOut(bench, LOOKALIKES, async (line) => {
        await bench.status('gfx1100');
        if (line.endsWith('s_branch loop')) {
          await bench.summon(['Backspace', 'p'], SUGGESTIONS, 'loop_end');
        }
      });
      await bench.page.keyboard.type('s_load_b');
      await bench.summon(['Backspace', 'b'], SUGGESTIONS, 's_load_b512');
      const widths = await bench.page.locator(`${SUGGESTIONS} .label-name`).allTextContents();
      assert.deepEqual(
        widths.slice(0, 5),
        [32, 64, 128, 256, 512].map((bits) => `s_load_b${bits}`),
      );
      await shoot('suggestions');
      await bench.press('Tab');
      await assertTyped(bench, 'words.amdgcn', `${LOOKALIKES}  s_load_b32`);
    },
  },
  {
    name: 'a new file offers a kernel for the target that the user picks',
    files: { 'new.s': '', 'other.s': 's_endpgm\n' },
    async run(bench, shoot) {
      await bench.open('other.s');
      await bench.status(OURS);
      await bench.open('new.s');
      await bench.page.keyboard.type('kernel');
      await bench.summon(['Backspace', 'l'], SUGGESTIONS, 'kernel gfx1251');
      await shoot('new-file');
      await bench.page.keyboard.type('942');
      await bench.see(`${SUGGESTIONS}.focused`, 'kernel gfx942');
      await bench.press('Enter');
      await bench.status('gfx942');
      await bench.page.keyboard.type('scale');
      await bench.save();
      await bench.status(BUILT);
      assert.match(bench.read('new.s'), /^\.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n[^]*\.symbol: scale\.kd/);
    },
  },
];
