// Runs the scenarios, or those with NAME in their names, on the packages that `cargo xtask dist` wrote.
// `gcnls` must be on the PATH.
//   npm run test:editor -- DIST_FOLDER SCREENSHOT_FOLDER [NAME]
import * as fs from 'node:fs';
import { join } from 'node:path';

import { PICTURES } from './pictures';
import { READING } from './reading';
import type { Scenario } from './scenario';
import { TUNING } from './tuning';
import { TYPING } from './typing';
import { Installation } from './workbench';
import { UNTRUSTED, WORKSPACE } from './workspace';

const [dist = '', screenshots = '', wanted = ''] = process.argv.slice(2);

function entry(folder: string, ending: string): string {
  return join(folder, fs.readdirSync(folder).find((name) => name.endsWith(ending)) ?? ending);
}

async function runAll(scenarios: Scenario[], start: () => Promise<Installation>): Promise<void> {
  const chosen = scenarios.filter(({ name }) => new RegExp(wanted).test(name));
  if (chosen.length === 0) {
    return;
  }
  const installation = await start();
  for (const { name, files, run } of chosen) {
    const bench = await installation.open(files);
    const shoot = async (what: string) => {
      for (const colorScheme of ['light', 'dark'] as const) {
        await bench.page.emulateMedia({ colorScheme });
        await bench.see(colorScheme === 'light' ? '.monaco-workbench.vs' : '.monaco-workbench.vs-dark');
        await bench.page.screenshot({ path: join(screenshots, `${what}-${colorScheme}.png`), animations: 'disabled' });
      }
    };
    try {
      await run(bench, shoot);
      console.log(`ok: ${name}`);
    } catch (failure) {
      console.error(`FAILED: ${name}`, failure);
      await bench.page.screenshot({ path: join(screenshots, `failed ${name}.png`) });
      process.exitCode = 1;
    }
    await bench.page.close();
  }
  await installation.stop();
}

await runAll([...TYPING, ...READING, ...PICTURES, ...TUNING, ...WORKSPACE], () =>
  Installation.start(entry(dist, '.vsix'), ['--disable-workspace-trust']),
);
// These also show that the package without a binary finds the one on the PATH.
await runAll(UNTRUSTED, () => Installation.start(entry(join(dist, 'universal'), '.vsix'), []));
