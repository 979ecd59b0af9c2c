// Drives the packaged extension in code-server and Chromium, as a user does.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);

/** None of these bears on typing. code-server, unlike VS Code, saves automatically by default. */
const SETTINGS = {
  'window.autoDetectColorScheme': true,
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.disableAIFeatures': true,
  'files.autoSave': 'off',
  'security.workspace.trust.startupPrompt': 'never',
};

/** Waits for a condition that no locator expresses. */
export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (Date.now() > deadline) {
      throw new Error(`waited in vain for ${what}`);
    }
    await sleep(50);
  }
}

/** Repeats steps whose effect the editor may drop. Each attempt is told how long to wait for that effect. */
function retry(what: string, attempt: (timeout: number) => Promise<void>): Promise<void> {
  return until(what, () =>
    attempt(PATIENCE_MS / 10).then(
      () => true,
      () => false,
    ),
  );
}

function write(path: string, content: string | Buffer): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, content);
}

/** A code-server on a free local port, with a home of its own, and a browser. */
export class Installation {
  private constructor(
    private readonly home: string,
    private readonly server: ChildProcess,
    private readonly address: string,
    private readonly browser: Browser,
  ) {}

  static async start(extension: string, flags: string[]): Promise<Installation> {
    const home = fs.mkdtempSync(join(tmpdir(), 'gcnls-'));
    write(join(home, 'data/User/settings.json'), JSON.stringify(SETTINGS));
    const homes = { XDG_CACHE_HOME: home, XDG_DATA_HOME: home, XDG_STATE_HOME: home };
    // Under VSCODE_CLI, extensions get this PATH and not that of a login shell.
    const env = { ...process.env, ...homes, EXTENSIONS_GALLERY: '{}', VSCODE_CLI: '1' };
    const options = ['--config', join(home, 'config.yaml'), '--user-data-dir', join(home, 'data')];
    options.push('--extensions-dir', join(home, 'extensions'));
    execFileSync('code-server', [...options, '--install-extension', extension], { env });
    options.push('--bind-addr=127.0.0.1:0', '--auth=none', '--disable-telemetry', '--disable-update-check');
    // In a group of its own, it can be stopped together with its extension hosts.
    const server = spawn('code-server', [...options, ...flags], { env, detached: true, stdio: 'pipe' });
    const stop = () => server.pid !== undefined && process.kill(-server.pid, 'SIGKILL');
    process.on('exit', stop);
    server.on('exit', () => process.off('exit', stop));
    let log = '';
    for (const stream of [server.stdout, server.stderr]) {
      stream.on('data', (text: Buffer) => (log += text.toString()));
    }
    const address = () => /http:\/\/127\S+\//.exec(log)?.[0] ?? '';
    await until('code-server to listen', () => address() !== '');
    const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
    return new Installation(home, server, address(), browser);
  }

  /** Opens a new folder that holds these files. */
  async open(files: Record<string, string | Buffer>): Promise<Workbench> {
    const folder = join(fs.mkdtempSync(join(this.home, 'window-')), 'kernels');
    fs.mkdirSync(folder);
    for (const [name, content] of Object.entries(files)) {
      write(join(folder, name), content);
    }
    const page = await this.browser.newPage({ viewport: { width: 1280, height: 760 }, colorScheme: 'dark' });
    page.setDefaultTimeout(PATIENCE_MS);
    await page.goto(`${this.address}?folder=${folder}`);
    return new Workbench(page, folder);
  }

  async stop(): Promise<void> {
    await this.browser.close();
    if (this.server.pid !== undefined) {
      process.kill(-this.server.pid, 'SIGKILL');
      await once(this.server, 'exit');
    }
    fs.rmSync(this.home, { recursive: true, maxRetries: 5 });
  }
}

/** One window. */
export class Workbench {
  constructor(
    readonly page: Page,
    readonly folder: string,
  ) {}

  exists(name: string): boolean {
    return fs.existsSync(join(this.folder, name));
  }

  read(name: string): string {
    return fs.readFileSync(join(this.folder, name), 'latin1');
  }

  /** Replaces the settings of the folder, which must have had some from the start for the editor to watch them. */
  configure(settings: object): void {
    write(join(this.folder, '.vscode/settings.json'), JSON.stringify(settings));
  }

  find(selector: string, hasText?: string | RegExp): Locator {
    return this.page.locator(selector, { hasText }).first();
  }

  /** Waits until it is on the screen. */
  see(selector: string, hasText?: string | RegExp): Promise<void> {
    return this.find(selector, hasText).waitFor();
  }

  seeNo(selector: string): Promise<void> {
    return this.find(selector).waitFor({ state: 'hidden' });
  }

  status(text: string | RegExp): Promise<void> {
    return this.see('.statusbar', text);
  }

  tab(name: string): Promise<void> {
    return this.see('.editor-group-container.active .tab.active', name);
  }

  file(name: string): Locator {
    return this.page.getByRole('treeitem', { name, exact: true });
  }

  async open(name: string): Promise<void> {
    await this.file(name).dblclick();
    await this.tab(name);
    await this.see('.editor-group-container.active .monaco-editor.focused');
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) {
      await this.page.keyboard.press(key);
    }
  }

  /** It follows an edit. Until the tab shows that edit, a clean tab does not mean that the file is written. */
  async save(): Promise<void> {
    await this.see('.editor-group-container.active .tab.active.dirty');
    await this.press('Control+S');
    await this.seeNo('.editor-group-container.active .tab.active.dirty');
  }

  /** Takes a row of the list that is open, or is about to be. */
  async choose(row: string, filter = row): Promise<void> {
    await this.page.locator('.quick-input-box input').fill(filter);
    await this.find('.quick-input-list .monaco-list-row', row).click();
  }

  async run(command: string): Promise<void> {
    await this.chooseFromPalette(command, `>${command}`);
  }

  /** The palette closes when a panel takes the focus, and keeps to the commands that there were when it opened. */
  private async chooseFromPalette(row: string, filter: string): Promise<void> {
    const found = this.find('.quick-input-list .monaco-list-row', row);
    await retry(`${row} in the palette`, async (timeout) => {
      await this.press('F1');
      await this.page.locator('.quick-input-box input').fill(filter, { timeout });
      await found.waitFor({ timeout });
    });
    await found.click();
  }

  /** The editor's own command stores the window's state first. A reload by the browser can lose the last seconds. */
  async reload(): Promise<void> {
    await Promise.all([this.page.waitForEvent('load'), this.run('Reload Window')]);
  }

  async goTo(line: number, column: number): Promise<void> {
    await this.chooseFromPalette(`line ${line}`, `:${line}:${column}`);
    await this.status(`Ln ${line},`);
  }

  /** The editor drops a request, or closes its answer, when diagnostics or hints arrive. This asks until one stays. */
  async summon(keys: string[], selector: string, text: string | RegExp): Promise<void> {
    await this.page.mouse.move(0, 0);
    await retry(`${selector} with ${text.toString()}`, async (timeout) => {
      await this.press('Escape', ...keys);
      await this.find(selector, text).waitFor({ timeout });
    });
  }

  hover(text: RegExp): Promise<void> {
    return this.summon(['Control+K', 'Control+I'], '.monaco-hover', text);
  }

  /** Takes the first of the fixes at the cursor, which must have this in its title. */
  async fix(title: string): Promise<void> {
    await this.summon(['Control+.'], '.action-widget .monaco-list-row.focused', title);
    await this.press('Enter');
  }

  webview(selector: string, hasText?: string | RegExp): Locator {
    return this.page.frameLocator('iframe.webview').frameLocator('#active-frame').locator(selector, { hasText });
  }
}
