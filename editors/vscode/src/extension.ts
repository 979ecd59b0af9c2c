import * as vscode from 'vscode';
import type { Range } from 'vscode-languageclient';

import { bankPainter, codeStart, followCursor } from './banks';
import { chartPainter } from './chart';
import { completeNewFiles } from './completion';
import { isOurs, Languages } from './languages';
import { Listings } from './listings';
import { Picture } from './picture';
import { loadProfile, showWorstLines } from './profile';
import { STATUS } from './protocol';
import { findBinary, Server } from './server';
import { StatusItem } from './status';
import { reason, withoutLinks } from './text';
import { showTimeline, timelinePainter } from './timeline';

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const binary = await reportingFailure(() => findBinary(context.extensionPath));
  if (binary === undefined) {
    return;
  }
  const server = new Server(binary);
  const languages = new Languages(server, context.workspaceState);
  const listings = new Listings(server);
  const status = new StatusItem(server);
  const chart = new Picture(chartPainter(server));
  const banks = new Picture(bankPainter(server));
  const timeline = new Picture(timelinePainter(server));
  const pictures = [chart, banks, timeline];
  context.subscriptions.push(
    server,
    languages,
    listings,
    status,
    ...pictures,
    followCursor(server, banks),
    server.followEditor(),
    completeNewFiles(server, languages),
    server.onNotification(STATUS, (changed) => {
      status.update(changed);
      listings.refresh(changed.uri);
      for (const picture of pictures) {
        picture.refresh();
      }
      if (changed.dialect) {
        void languages.follow(changed.uri, changed.dialect);
      }
    }),
    command('disassemble', (file?: vscode.Uri) => listings.disassemble(file)),
    command('saveAndShow', (uri: string) => saveAndShow(vscode.Uri.parse(uri))),
    onDocument('build', (document) => server.build(document)),
    onDocument('choose', (document) => status.choose(document)),
    onDocument('expand', (document) => listings.expand(document)),
    onDocument('saveAsSource', (document) => listings.saveAsSource(document)),
    onEditor('chart', (editor) => chart.show(editor)),
    onEditor('banks', (editor) => banks.show(editor, codeStart(editor))),
    command('timeline', (uri?: string, range?: Range) => showTimeline(server, timeline, uri, range)),
    onDocument('loadProfile', (document) => loadProfile(server, document)),
    onDocument('worstLines', (document) => showWorstLines(server, document)),
    onDocument('clearProfile', (document) => server.execute('clearProfile', document)),
  );
  await server.start();
}

/** Follows a fix that edits `gcnls.toml`, which would otherwise lie unsaved in a tab behind the source. */
async function saveAndShow(uri: vscode.Uri): Promise<void> {
  const document = await vscode.workspace.openTextDocument(uri);
  await document.save();
  const viewColumn = vscode.window.visibleTextEditors.find((editor) => editor.document === document)?.viewColumn;
  await vscode.window.showTextDocument(document, { viewColumn: viewColumn ?? vscode.ViewColumn.Beside });
}

function command(name: string, run: (...given: never[]) => Promise<void>): vscode.Disposable {
  return vscode.commands.registerCommand(`gcnls.editor.${name}`, (...given: never[]) =>
    reportingFailure(() => run(...given)),
  );
}

function onEditor(name: string, run: (editor: vscode.TextEditor) => Promise<void>): vscode.Disposable {
  return command(name, async () => {
    const editor = vscode.window.activeTextEditor;
    if (editor && isOurs(editor.document)) {
      await run(editor);
    }
  });
}

function onDocument(name: string, run: (document: vscode.TextDocument) => Promise<void>): vscode.Disposable {
  return onEditor(name, ({ document }) => run(document));
}

async function reportingFailure<T>(work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(reason(error)));
    return undefined;
  }
}
