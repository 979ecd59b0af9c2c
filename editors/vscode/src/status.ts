// The status bar item, and the lists that a click on it opens.
import * as vscode from 'vscode';

import { type Status, type Target, TARGETS } from './protocol';
import type { Server } from './server';
import { withoutIcons } from './text';

const BUILD_ICONS = { built: 'check', stale: 'history', failed: 'error', refused: 'lock', unbuilt: 'circle-large' };

/** Shows the active document's target, configuration and output, and changes them. */
export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Right, 101);
  private readonly statuses = new Map<string, Status>();
  private readonly parts: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.item.name = 'gcnls';
    this.item.command = 'gcnls.editor.choose';
    this.parts = vscode.Disposable.from(
      this.item,
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.show();
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        this.statuses.delete(document.uri.toString());
        this.show();
      }),
    );
  }

  dispose(): void {
    this.parts.dispose();
  }

  update(status: Status): void {
    // The server may escape a URI's characters otherwise than the editor does.
    this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
    this.show();
  }

  async choose(document: vscode.TextDocument): Promise<void> {
    const status = this.statuses.get(document.uri.toString());
    const pin = { label: `Pin ${status?.target ?? ''}`, run: () => this.server.execute('pinTarget', document) };
    const configurations = (status?.configurations ?? []).map((name) => ({
      label: `Show the configuration ${withoutIcons(name)}`,
      description: name === status?.configuration ? 'shown now' : undefined,
      run: () => this.server.execute('selectConfiguration', document, name),
    }));
    const choice = await vscode.window.showQuickPick([
      ...(status?.guessed ? [pin] : []),
      ...configurations,
      { label: 'Set the target of files that state none…', run: () => this.setTarget() },
      { label: 'Build', run: () => this.server.build(document) },
    ]);
    await choice?.run();
  }

  private async setTarget(): Promise<void> {
    const newestFirst = (await this.server.sendRequest(TARGETS)).reverse();
    const isGeneric = ({ name }: Target) => Number(name.endsWith('-generic'));
    const targets = newestFirst
      .sort((one, other) => isGeneric(one) - isGeneric(other))
      .flatMap(({ name, family, variants }) =>
        [name, ...variants].map((target) => ({ label: target, description: family, target })),
      );
    const none = { label: 'None', description: 'gcnls guesses, and builds nothing', target: undefined };
    const choice = await vscode.window.showQuickPick([none, ...targets], { title: 'Target of files that state none' });
    if (choice) {
      const isGlobal = !vscode.workspace.isTrusted || !vscode.workspace.workspaceFolders;
      await vscode.workspace.getConfiguration('gcnls').update('target', choice.target, isGlobal);
    }
  }

  private show(): void {
    const document = vscode.window.activeTextEditor?.document;
    const status = document && this.statuses.get(document.uri.toString());
    if (!status?.target) {
      this.item.hide();
      return;
    }
    const parts = [
      `$(chip) ${status.target}`,
      status.guessed && '(guessed)',
      status.configuration && `[${withoutIcons(status.configuration)}]`,
      status.build && `$(${BUILD_ICONS[status.build]}) ${status.build}`,
    ];
    const includer = status.includer && vscode.workspace.asRelativePath(vscode.Uri.parse(status.includer));
    const remarks = [
      status.buildNote,
      includer && `Checked as a part of ${includer}.`,
      'Click to change the target or the configuration, or to build.',
    ];
    this.item.text = parts.filter(Boolean).join(' ');
    this.item.tooltip = remarks.filter(Boolean).join('\n');
    this.item.show();
  }
}
