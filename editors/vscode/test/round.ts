// A round of editing with the packaged extension, in code-server and Chromium:
//   npm run test:editor -- EXTENSION.vsix SCREENSHOT_FOLDER
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium, type Page } from 'playwright-core';

const [extension = '', screenshots = ''] = process.argv.slice(2);
const home = fs.mkdtempSync(join(tmpdir(), 'gcnls-'));
const workspace = join(home, 'kernels');
const example = fs.readFileSync('../../examples/vector_add.s', 'utf8');
const lineOf = (text: string) => example.split('\n').findIndex((line) => line.includes(text)) + 1;

function write(path: string, text: string): void {
  fs.mkdirSync(join(path, '..'), { recursive: true });
  fs.writeFileSync(path, text);
}

const settings = {
  'workbench.colorTheme': 'Dark Modern',
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.disableAIFeatures': true,
  'editor.minimap.enabled': false,
  'files.autoSave': 'off',
  'security.workspace.trust.startupPrompt': 'never',
};

/** Starts code-server on a free local port, and gives its address. */
function serve(...flags: string[]): Promise<string> {
  const options = ['--config', join(home, 'config.yaml'), '--user-data-dir', join(home, 'data')];
  const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CACHE_HOME: home, XDG_DATA_HOME: home };
  options.push('--extensions-dir', join(home, 'extensions'));
  execFileSync('code-server', [...options, '--install-extension', extension], { env });
  options.push('--bind-addr=127.0.0.1:0', '--auth=none', '--disable-telemetry', '--disable-update-check');
  const server = spawn('code-server', [...options, ...flags, workspace], { env });
  process.prependListener('exit', () => server.kill());
  return new Promise((resolve, reject) => {
    server.on('exit', reject);
    server.stdout.on('data', (log: Buffer) => /http:\/\/127\S+/.exec(log.toString())?.forEach((url) => resolve(url)));
  });
}

/** Types into the quick input, and takes the row that has `row`. */
async function pick(page: Page, text: string, row: string): Promise<void> {
  await page.keyboard.press('F1');
  await page.locator('.quick-input-box input').fill(text);
  await page.locator('.quick-input-list .monaco-list-row', { hasText: row }).first().click();
}

const run = (page: Page, command: string) => pick(page, `>${command}`, command);
const goTo = (page: Page, line: number, column: number) => pick(page, `:${line}:${column}`, `line ${line}`);
const status = (page: Page, text: string) => page.locator('.statusbar', { hasText: text }).waitFor();

/** The kernel is checked, by the server that came with the extension, and saving builds nothing. */
async function distrust(page: Page): Promise<void> {
  await status(page, 'Restricted Mode');
  await page.getByRole('treeitem', { name: 'untrusted.s' }).dblclick();
  await status(page, 'gfx90a');
  await goTo(page, lineOf('vmcnt(0)'), 1);
  await run(page, 'Delete Line');
  await page.keyboard.press('Control+S');
  await page.locator('.tab.dirty').waitFor({ state: 'detached' });
  await page.locator('.squiggly-warning').first().waitFor();
}

async function edit(page: Page): Promise<void> {
  await page.getByRole('treeitem', { name: 'x86.s' }).click();
  await status(page, 'Plain Text');
  await page.getByRole('treeitem', { name: 'vector_add.s' }).dblclick();
  await status(page, 'gfx90a');

  await goTo(page, lineOf('SKIP_TO_GROUP s_b'), 5);
  await page.keyboard.press('F12');
  await status(page, `Ln ${lineOf('.macro SKIP_TO_GROUP')},`);

  const wait = lineOf('vmcnt(0)');
  await goTo(page, wait, 1);
  await run(page, 'Delete Line');
  await page.locator('.squiggly-warning').first().waitFor();
  await goTo(page, wait, 5);
  await run(page, 'Show or Focus Hover');
  await page.locator('.monaco-hover', { hasText: /03\s09\s06\s02/ }).waitFor();
  await page.screenshot({ path: join(screenshots, 'hover.png') });
  await page.keyboard.press('Escape');
  await run(page, 'Auto Fix');
  await page.locator('.squiggly-warning').first().waitFor({ state: 'detached' });

  await page.keyboard.press('Control+S');
  await status(page, 'built');
  assert.equal(fs.readFileSync(join(workspace, 'vector_add.co'), 'latin1').slice(0, 4), '\x7fELF');
}

async function inspect(page: Page): Promise<void> {
  await run(page, 'gcnls: Show Register Pressure');
  const line = lineOf('global_store_dword');
  await page.frameLocator('iframe.webview').frameLocator('#active-frame').locator(`[data-line="${line - 1}"]`).click();
  await status(page, `Ln ${line},`);
  await page.screenshot({ path: join(screenshots, 'chart-dark.png') });
  await run(page, 'Toggle between Light/Dark Themes');
  await page.locator('.monaco-workbench.vs').waitFor();
  await goTo(page, lineOf('vector_add:'), 1);
  await page.locator('.codelens-decoration', { hasText: 'VGPRs' }).waitFor();
  await page.screenshot({ path: join(screenshots, 'chart-light.png') });

  await run(page, 'gcnls: Show Expanded Source');
  await page.getByRole('tab', { name: 'Untitled-1' }).waitFor();
  await page.getByRole('treeitem', { name: 'vector_add.co' }).click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Open Code Object as Disassembly' }).click({ delay: 300 });
  await page.getByRole('tab', { name: 'Untitled-2' }).waitFor();
}

async function commentInClrx(page: Page): Promise<void> {
  await page.getByRole('treeitem', { name: 'miner.s' }).dblclick();
  await status(page, 'AMD GPU assembly (CLRX)');
  await status(page, 'gfx803');
  await goTo(page, 3, 1);
  await run(page, 'Toggle Line Comment');
  await page.locator('.view-line', { hasText: /#\ss_nop/ }).waitFor();
}

write(join(workspace, 'miner.s'), '.rawcode\n.gpu Fiji\ns_nop 0; s_endpgm\n');
write(join(workspace, 'vector_add.s'), example);
write(join(workspace, 'x86.s'), 'main:\n  movq %rsp, %rbp\n');
write(join(home, 'data', 'User', 'settings.json'), JSON.stringify(settings));
write(join(workspace, 'untrusted.s'), example);
write(join(workspace, '.vscode', 'settings.json'), JSON.stringify({ 'gcnls.server': 'false', 'gcnls.buildOnSave': true }));
process.on('exit', () => fs.rmSync(home, { recursive: true, maxRetries: 5 }));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
const page = await browser.newPage({ viewport: { width: 1280, height: 760 } });
page.setDefaultTimeout(90_000);
try {
  await page.goto(await serve());
  await distrust(page);
  await page.goto(await serve('--disable-workspace-trust'));
  await edit(page);
  await inspect(page);
  await commentInClrx(page);
  assert(!fs.existsSync(join(workspace, 'untrusted.co')));
} catch (failure) {
  await page.screenshot({ path: join(screenshots, 'failure.png') });
  throw failure;
} finally {
  await browser.close();
}
process.exit();
