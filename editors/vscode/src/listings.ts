// Expanded source and disassembly, as read-only documents that the server writes.
import { posix } from 'node:path';
import * as vscode from 'vscode';

import { LANGUAGES } from './languages';
import { DISASSEMBLE, EXPAND, type Listing } from './protocol';
import type { Server } from './server';
import { escapeHtml, reason, withoutLinks } from './text';

export const LISTING_SCHEME = 'gcnls-listing';
const BINARY_VIEW = 'gcnls.disassembly';

/** What a listing shows. It is the query of the listing's URI, so that a tab can be filled again after a restart. */
interface Origin {
  kind: 'expanded' | 'disassembly';
  uri: string;
  /** Which code object of a bundle. */
  index?: number;
}

export class Listings implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  /** Texts that were fetched for a document that is about to ask for them. */
  private readonly fetched = new Map<string, string>();
  private readonly parts: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.parts = vscode.Disposable.from(
      this.changes,
      vscode.workspace.registerTextDocumentContentProvider(LISTING_SCHEME, this),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        this.refresh(uri.toString());
      }),
      vscode.window.registerCustomEditorProvider(BINARY_VIEW, {
        openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
        resolveCustomEditor: ({ uri }, panel) => void this.replaceBinaryView(uri, panel),
      }),
    );
  }

  dispose(): void {
    this.parts.dispose();
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const text = this.fetched.get(uri.toString());
    this.fetched.delete(uri.toString());
    if (text !== undefined) {
      return text;
    }
    return this.fetch(JSON.parse(uri.query) as Origin).then(
      (answer) => ('text' in answer ? answer.text : '// This file now holds several code objects. Open it again.\n'),
      (error: unknown) => `${reason(error).replace(/^/gm, '// ')}\n`,
    );
  }

  /** Fills the open listings again when a file was saved, or has another configuration or output. */
  refresh(changed: string): void {
    if (changed.startsWith(LISTING_SCHEME)) {
      return;
    }
    for (const { uri } of vscode.workspace.textDocuments.filter((open) => open.uri.scheme === LISTING_SCHEME)) {
      this.changes.fire(uri);
    }
  }

  async expand(document: vscode.TextDocument): Promise<void> {
    await this.show({ kind: 'expanded', uri: document.uri.toString() }, vscode.ViewColumn.Beside);
  }

  async disassemble(file?: vscode.Uri): Promise<void> {
    const chosen = file ?? (await vscode.window.showOpenDialog({ title: 'Code object to disassemble' }))?.[0];
    if (chosen) {
      await this.show({ kind: 'disassembly', uri: chosen.toString() }, vscode.ViewColumn.Active);
    }
  }

  async saveAsSource(listing: vscode.TextDocument): Promise<void> {
    const origin = vscode.Uri.parse((JSON.parse(listing.uri.query) as Origin).uri);
    const defaultUri = origin.scheme === 'file' ? origin.with({ path: listing.uri.path }) : undefined;
    const file = await vscode.window.showSaveDialog({ defaultUri, title: 'Save as Source' });
    if (file) {
      await vscode.workspace.fs.writeFile(file, Buffer.from(listing.getText()));
      await vscode.window.showTextDocument(file, { preview: false });
    }
  }

  private fetch({ kind, uri, index }: Origin) {
    return kind === 'expanded'
      ? this.server.sendRequest(EXPAND, { textDocument: { uri } })
      : this.server.sendRequest(DISASSEMBLE, { uri, index });
  }

  private async show(origin: Origin, viewColumn?: vscode.ViewColumn): Promise<void> {
    const answer = await this.fetch(origin);
    if ('text' in answer) {
      return this.open(origin, answer, viewColumn);
    }
    const members = answer.members.map((label, index) => ({ label, index }));
    const member = await vscode.window.showQuickPick(members, { title: 'Code object', ignoreFocusOut: true });
    if (member) {
      await this.show({ ...origin, index: member.index }, viewColumn);
    }
  }

  private async open(origin: Origin, listing: Listing, viewColumn?: vscode.ViewColumn): Promise<void> {
    const { dir, name } = posix.parse(vscode.Uri.parse(origin.uri).path);
    const path = posix.join(
      '/',
      dir,
      [name, origin.index, origin.kind, 's'].filter((part) => part !== undefined).join('.'),
    );
    const uri = vscode.Uri.from({ scheme: LISTING_SCHEME, path, query: JSON.stringify(origin) });
    this.fetched.set(uri.toString(), listing.text);
    this.changes.fire(uri);
    const document = await vscode.workspace.openTextDocument(uri);
    await vscode.languages.setTextDocumentLanguage(document, LANGUAGES[listing.dialect]);
    await vscode.window.showTextDocument(document, { viewColumn, preview: false });
    listing.warnings?.forEach((warning) => void vscode.window.showWarningMessage(withoutLinks(warning)));
  }

  /** Only a custom editor can take a click on a binary file. It gives way to the listing, or says why there is none. */
  private async replaceBinaryView(file: vscode.Uri, panel: vscode.WebviewPanel): Promise<void> {
    const { webview } = panel;
    try {
      await this.show({ kind: 'disassembly', uri: file.toString() }, panel.viewColumn);
    } catch (error) {
      webview.html = `<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="default-src 'none'">
        <h3>This file cannot be disassembled</h3><p>${escapeHtml(reason(error))}</p>`;
      return;
    }
    panel.dispose();
  }
}
