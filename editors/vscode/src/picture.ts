// A picture of a source, in a panel next to it. It is drawn again as the source changes, and a click goes to a line.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

import { escapeHtml, reason } from './text';

/** A drawing can take the server longer than a keystroke does, so it waits for a pause in typing. */
const PAUSE_MS = 250;

export interface Painter {
  name: string;
  title: string;
  style: string;
  /** Its panel opens below the source, and not beside it. */
  isWide?: boolean;
  /** Gives HTML, in which an element with `data-line` leads to that line of the source. */
  paint: (document: vscode.TextDocument, range: vscode.Range) => Promise<string>;
}

interface Subject {
  document: vscode.TextDocument;
  /** It moves with the text. */
  range: vscode.Range;
  column?: vscode.ViewColumn;
}

type PageMessage = { kind: 'ready' } | { kind: 'click'; line: number };

export class Picture implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private subject?: Subject;
  private pause?: NodeJS.Timeout;
  /** Counts the drawings that were begun, so that a late one does not replace a newer. */
  private drawings = 0;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument((change) => {
      this.followEdit(change);
    }),
    vscode.workspace.onDidChangeConfiguration(() => {
      this.refresh();
    }),
  );

  constructor(private readonly painter: Painter) {}

  dispose(): void {
    clearTimeout(this.pause);
    this.listeners.dispose();
    this.panel?.dispose();
  }

  get isVisible(): boolean {
    return this.panel?.visible ?? false;
  }

  /** Opens the panel, or brings it to the front. The cursor stays in the source. */
  async show(editor: vscode.TextEditor, range: vscode.Range = editor.selection): Promise<void> {
    if (this.panel) {
      this.panel.reveal(undefined, true);
    } else if (this.painter.isWide) {
      // No column stands for "below", so the panel goes into a group that is made and focused for it.
      await vscode.commands.executeCommand('workbench.action.newGroupBelow');
      this.panel = this.createPanel(vscode.ViewColumn.Active);
      await vscode.window.showTextDocument(editor.document, editor.viewColumn);
    } else {
      this.panel = this.createPanel(vscode.ViewColumn.Beside);
    }
    await this.turnTo(editor, range);
  }

  async turnTo({ document, viewColumn }: vscode.TextEditor, range: vscode.Range): Promise<void> {
    this.subject = { document, range, column: viewColumn };
    await this.draw();
  }

  /** For any change that may bear on the picture, such as one of an include or of the configuration. */
  refresh(): void {
    clearTimeout(this.pause);
    this.pause = setTimeout(() => void this.draw(), PAUSE_MS);
  }

  private createPanel(viewColumn: vscode.ViewColumn): vscode.WebviewPanel {
    const { name, title, style } = this.painter;
    const place = { viewColumn, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel(`gcnls.${name}`, title, place, { enableScripts: true });
    // The page loads anew each time that its tab comes to the front, and then asks for the drawing.
    panel.webview.onDidReceiveMessage((message: PageMessage) =>
      message.kind === 'ready' ? this.draw() : this.goTo(message.line),
    );
    panel.onDidDispose(() => (this.panel = undefined));
    panel.webview.html = page(style);
    return panel;
  }

  private async draw(): Promise<void> {
    if (!this.subject || !this.isVisible) {
      return;
    }
    const { document, range } = this.subject;
    const drawing = ++this.drawings;
    const html = document.isClosed
      ? paragraph('The source of this picture is closed.')
      : await this.painter.paint(document, range).catch((error: unknown) => paragraph(reason(error)));
    if (drawing === this.drawings) {
      await this.panel?.webview.postMessage(html);
    }
  }

  private async goTo(line: number): Promise<void> {
    if (this.subject) {
      const selection = new vscode.Range(line, 0, line, 0);
      await vscode.window.showTextDocument(this.subject.document.uri, { viewColumn: this.subject.column, selection });
    }
  }

  private followEdit({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (document === this.subject?.document) {
      for (const change of contentChanges) {
        const { start, end } = this.subject.range;
        this.subject.range = new vscode.Range(moved(start, change), moved(end, change));
      }
    }
    if (this.isVisible && document.uri.scheme !== 'output') {
      this.refresh();
    }
  }
}

export function paragraph(text: string): string {
  return `<p>${escapeHtml(text)}</p>`;
}

/** Where a position is after an edit. One inside the replaced text keeps its line as far as the new text reaches. */
function moved(position: vscode.Position, { range, text }: vscode.TextDocumentContentChangeEvent): vscode.Position {
  const lastNewLine = range.start.line + text.split('\n').length - 1;
  if (position.isBefore(range.end)) {
    return position.with(Math.min(position.line, lastNewLine));
  }
  return position.translate(lastNewLine - range.end.line);
}

/** The drawing comes in a message, as a new page would flicker and lose its scroll position. */
function page(style: string): string {
  const nonce = randomUUID();
  return `<!DOCTYPE html>
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'">
    <style nonce="${nonce}">
      [data-line] { cursor: pointer; }
      ${style}
    </style>
    <main></main>
    <script nonce="${nonce}">
      const editor = acquireVsCodeApi();
      const main = document.querySelector('main');
      let shown;
      addEventListener('message', ({ data }) => {
        if (data !== shown) main.innerHTML = shown = data;
      });
      addEventListener('click', ({ target }) => {
        const line = target.closest('[data-line]')?.dataset.line;
        if (line) editor.postMessage({ kind: 'click', line: Number(line) });
      });
      editor.postMessage({ kind: 'ready' });
    </script>`;
}
