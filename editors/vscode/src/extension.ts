import { join } from 'node:path';
import * as vscode from 'vscode';
import { DidChangeConfigurationNotification, LanguageClient } from 'vscode-languageclient/node';

import { showChart } from './chart';
import { disassemble, expand } from './listings';
import { LANGUAGES, claim, isOurs, Server } from './server';
import { StatusItem } from './status';

export function activate(context: vscode.ExtensionContext): void {
  const bundled = join(context.extensionPath, 'bundled', process.platform === 'win32' ? 'gcnls.exe' : 'gcnls');
  const command = vscode.workspace.getConfiguration('gcnls').get<string>('server') || bundled;
  const documentSelector = Object.values(LANGUAGES).flatMap((language) =>
    ['file', 'untitled'].map((scheme) => ({ scheme, language })),
  );
  const client = new LanguageClient('gcnls', { command }, { documentSelector, initializationOptions: settings });
  const server = new Server(client, command);
  const status = new StatusItem(server);
  const configure = () => client.sendNotification(DidChangeConfigurationNotification.type, { settings: settings() });

  context.subscriptions.push(
    client,
    status,
    vscode.workspace.onDidOpenTextDocument(claim),
    vscode.workspace.onDidSaveTextDocument(claim),
    vscode.workspace.onDidGrantWorkspaceTrust(configure),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('gcnls') && configure()),
    vscode.commands.registerCommand('gcnls.editor.disassemble', (file?: vscode.Uri) => disassemble(server, file)),
    onDocument('build', (document) => server.build(document)),
    onDocument('choose', (document) => status.choose(document)),
    onDocument('expand', (document) => expand(server, document, status.of(document))),
    onDocument('chart', (document) => showChart(server, document)),
  );
  vscode.workspace.textDocuments.forEach(claim);
  void client.start();
}

function onDocument(name: string, run: (document: vscode.TextDocument) => Promise<void>): vscode.Disposable {
  return vscode.commands.registerCommand(`gcnls.editor.${name}`, () => {
    const document = vscode.window.activeTextEditor?.document;
    return document && isOurs(document) ? run(document) : undefined;
  });
}

function settings(): object {
  const own = vscode.workspace.getConfiguration('gcnls');
  return {
    target: own.get<string>('target') || undefined,
    include: own.get('include'),
    symbols: own.get('symbols'),
    'build-on-save': vscode.workspace.isTrusted && own.get('buildOnSave'),
    'inlay-hints': own.get('inlayHints'),
  };
}
