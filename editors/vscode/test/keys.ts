// Times each key from its press to the painted screen, in a large kernel and in the same text as a plain file:
//   npm run bench:keys -- EXTENSION.vsix KERNEL.s
import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { Installation, type Workbench } from './workbench';

const LINES = ['v_add_f32 v4, v5, v6', 's_mov_b32 s4, 0x100', 'ds_read_b64 v[4:5], v6 offset:16', 's_nop 1'];
/** The pauses between keys, in milliseconds. After the long ones, the editor's delayed work meets the next key. */
const PAUSES = [90, 120, 70, 150, 350, 110, 80, 600, 130, 100, 220];
const ROUNDS = 2;

declare global {
  interface Window {
    latencies: number[];
  }
}

/** Runs in the page. A key is on the screen after the first frame in which the cursor has moved. */
function timeKeys(): void {
  const cursor = () => document.querySelector<HTMLElement>('.monaco-editor.focused .cursor')?.style.cssText;
  const afterPaint = (then: () => void) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = then;
    requestAnimationFrame(() => {
      port2.postMessage(null);
    });
  };
  window.latencies = [];
  const onKey = ({ key, timeStamp }: KeyboardEvent) => {
    const before = cursor();
    const check = () => {
      if (cursor() === before) {
        afterPaint(check);
      } else {
        window.latencies.push(performance.now() - timeStamp);
      }
    };
    if (key !== 'Shift') {
      afterPaint(check);
    }
  };
  addEventListener('keydown', onKey, { capture: true });
}

async function measure(bench: Workbench, name: string, line: number): Promise<number> {
  await bench.open(name);
  await bench.status(name.endsWith('.s') ? 'gfx' : 'Plain Text');
  await bench.goTo(line, 1);
  // Lets the work of opening end, such as colouring the lines above.
  await sleep(20_000);
  await bench.page.evaluate(timeKeys);
  const keys = `${LINES.join('\n')}\n`.repeat(ROUNDS);
  for (let index = 0; index < keys.length; index++) {
    await Promise.all([bench.page.keyboard.type(keys.charAt(index)), sleep(PAUSES[index % PAUSES.length])]);
  }
  const times = (await bench.page.evaluate(() => window.latencies)).sort((one, other) => one - other);
  const mean = times.reduce((sum, time) => sum + time) / times.length;
  const at = (share: number) => times[Math.floor(share * (times.length - 1))]?.toFixed(1) ?? '';
  console.log(
    `${name}: ${times.length} keys; mean ${mean.toFixed(1)}, median ${at(0.5)}, 95% ${at(0.95)}, most ${at(1)} ms`,
  );
  await bench.page.close();
  return mean;
}

const [extension = '', kernel = ''] = process.argv.slice(2);
const text = fs.readFileSync(kernel, 'utf8');
const lines = text.split('\n');
const middle = 1 + lines.findIndex((line, index) => index > lines.length / 2 && /^\s*[sv]_/.test(line));
const installation = await Installation.start(extension, ['--disable-workspace-trust']);
const plain = await measure(await installation.open({ 'plain.txt': text }), 'plain.txt', middle);
const ours = await measure(await installation.open({ 'kernel.s': text }), 'kernel.s', middle);
console.log(`a key costs ${(ours / plain).toFixed(2)} times what it does in plain text`);
await installation.stop();
