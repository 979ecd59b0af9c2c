import * as vscode from 'vscode';

import { LANGUAGES, type Server } from './server';
import type { Status } from './status';

export async function expand(server: Server, document: vscode.TextDocument, status?: Status): Promise<void> {
  await document.save();
  const target = status?.target ? ['--target', status.target] : [];
  const configuration = status?.configuration ? ['--config', status.configuration] : [];
  await show(await server.output('expand', document.fileName, ...target, ...configuration));
}

export async function disassemble(server: Server, file?: vscode.Uri): Promise<void> {
  const chosen = file ?? (await vscode.window.showOpenDialog({ title: 'Code object to disassemble' }))?.[0];
  if (chosen) {
    await show(await server.output('disasm', chosen.fsPath));
  }
}

async function show(content: string): Promise<void> {
  const listing = await vscode.workspace.openTextDocument({ language: LANGUAGES.llvm, content });
  await vscode.window.showTextDocument(listing, vscode.ViewColumn.Beside);
}
