import * as vscode from 'vscode';

import { LANGUAGES, isOurs, type Server } from './server';

/** The params of the notification `gcnls/status`. */
export interface Status {
  uri: string;
  target?: string;
  guessed: boolean;
  dialect?: keyof typeof LANGUAGES;
  configuration?: string;
  configurations: string[];
  build?: keyof typeof BUILD_ICONS;
}

const BUILD_ICONS = { built: 'check', stale: 'history', failed: 'error', refused: 'lock' };

/** Shows the active document's target, configuration and last build, and changes them. */
export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Right, 101);
  private readonly statuses = new Map<string, Status>();
  private readonly parts: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.item.name = 'gcnls';
    this.item.command = 'gcnls.editor.choose';
    this.item.tooltip = 'Change the target or the configuration, or build';
    this.parts = vscode.Disposable.from(
      this.item,
      vscode.window.onDidChangeActiveTextEditor(() => this.show()),
      vscode.workspace.onDidCloseTextDocument((document) => this.statuses.delete(server.uri(document))),
      server.client.onNotification('gcnls/status', (status: Status) => {
        // The server may escape a URI's characters otherwise than the editor does.
        this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
        this.show();
        vscode.workspace.textDocuments.filter(isOurs).forEach((document) => this.followDialect(document));
      }),
    );
  }

  dispose(): void {
    this.parts.dispose();
  }

  of(document: vscode.TextDocument): Status | undefined {
    return this.statuses.get(this.server.uri(document));
  }

  async choose(document: vscode.TextDocument): Promise<void> {
    const status = this.of(document);
    const pin = { label: `Pin ${status?.target}`, run: () => this.server.execute('pinTarget', document) };
    const configurations = (status?.configurations ?? []).map((name) => ({
      label: `Show the configuration ${name}`,
      run: () => this.server.execute('selectConfiguration', document, name),
    }));
    const choice = await vscode.window.showQuickPick([
      ...(status?.guessed ? [pin] : []),
      ...configurations,
      { label: 'Set the target of files that state none…', run: () => setTarget(status?.target) },
      { label: 'Build', run: () => this.server.build(document) },
    ]);
    await choice?.run();
  }

  private followDialect(document: vscode.TextDocument): void {
    const dialect = this.of(document)?.dialect;
    if (dialect && document.languageId !== LANGUAGES[dialect]) {
      void vscode.languages.setTextDocumentLanguage(document, LANGUAGES[dialect]);
    }
  }

  private show(): void {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && this.of(document);
    if (!status?.target) {
      return this.item.hide();
    }
    const parts = [
      `$(chip) ${status.target}`,
      status.guessed && '(guessed)',
      status.configuration && `[${status.configuration.replaceAll('$(', '\\$(')}]`,
      status.build && `$(${BUILD_ICONS[status.build]}) ${status.build}`,
    ];
    this.item.text = parts.filter(Boolean).join(' ');
    this.item.show();
  }
}

async function setTarget(value?: string): Promise<void> {
  const target = await vscode.window.showInputBox({ value, prompt: 'A GPU, such as gfx942 or gfx90a:xnack-' });
  if (target !== undefined) {
    const isGlobal = !vscode.workspace.isTrusted || !vscode.workspace.workspaceFolders;
    await vscode.workspace.getConfiguration('gcnls').update('target', target || undefined, isGlobal);
  }
}
