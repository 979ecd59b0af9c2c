// An LDS access's lanes against the banks: for each phase, a column for each bank and a row for each cycle.
import * as vscode from 'vscode';

import { isOurs } from './languages';
import { type Painter, paragraph, type Picture } from './picture';
import { BANKS, type BankRequest, type BankView, type Phase } from './protocol';
import type { Server } from './server';
import { escapeHtml } from './text';

/** A held arrow key passes lines faster than this, and asks about none of them. */
const REST_MS = 80;

const STYLE = `
  h3 { margin-bottom: 0.4em; }
  .source { color: var(--vscode-textLink-foreground); font-family: var(--vscode-editor-font-family); }
  .phases { display: flex; flex-wrap: wrap; gap: 1em 1.5em; }
  figure { margin: 0; max-width: 100%; overflow-x: auto; }
  table { border-spacing: 1px; font-size: 10px; text-align: center; }
  th, .notes { color: var(--vscode-descriptionForeground); font-weight: normal; }
  th:first-child { padding-right: 0.4em; text-align: right; white-space: nowrap; }
  td { min-width: 14px; padding: 1px 0; background: color-mix(in srgb, currentColor 7%, transparent); }
  .wide td { min-width: 20px; }
  td.served { background: color-mix(in srgb, var(--vscode-charts-blue) 35%, transparent); }
  td.delayed { background: color-mix(in srgb, var(--vscode-charts-red) 40%, transparent); }
  td.shared { text-decoration: underline; }`;

export function bankPainter(server: Server): Painter {
  return {
    name: 'banks',
    title: 'LDS banks',
    style: STYLE,
    async paint(document, { start }) {
      const view = await banksAt(server, document, start.line);
      return view ? drawing(view, start.line) : paragraph('Put the cursor on a line with an LDS access.');
    },
  };
}

/** The picture stays on the last access while the cursor is elsewhere, so that it shows what an edit does to it. */
export function followCursor(server: Server, picture: Picture): vscode.Disposable {
  let rest: NodeJS.Timeout | undefined;
  const follow = async (editor: vscode.TextEditor) => {
    const { active } = editor.selection;
    const isAccess = (await banksAt(server, editor.document, active.line).catch(() => null)) !== null;
    if (isAccess && editor.selection.active.line === active.line) {
      await picture.turnTo(editor, codeStart(editor));
    }
  };
  const onMove = (editor?: vscode.TextEditor) => {
    if (editor && picture.isVisible && isOurs(editor.document)) {
      clearTimeout(rest);
      rest = setTimeout(() => void follow(editor), REST_MS);
    }
  };
  return vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(onMove),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
      onMove(textEditor);
    }),
  );
}

/** Unlike the cursor, which may be at the line's end, this place stays with the instruction when Enter is pressed. */
export function codeStart({ document, selection }: vscode.TextEditor): vscode.Range {
  const { lineNumber, firstNonWhitespaceCharacterIndex } = document.lineAt(selection.active);
  const start = new vscode.Position(lineNumber, firstNonWhitespaceCharacterIndex);
  return new vscode.Range(start, start);
}

function banksAt(server: Server, document: vscode.TextDocument, line: number): Promise<BankView | null> {
  return server.sendRequest(BANKS, { textDocument: { uri: document.uri.toString() }, line });
}

function drawing({ instruction, verdict, notes, span, phases }: BankView, line: number): string {
  const key = 'A cell is a lane, under its bank. One below the first row waits; an underlined one shares its dword.';
  return `<h3>${escapeHtml(verdict)}</h3>
    <p><span class="source" data-line="${line}">${escapeHtml(instruction)}</span> on line ${line + 1}</p>
    <div class="phases">${phases.map((phase) => table(phase, span)).join('')}</div>
    <div class="notes">${[...(phases.length > 0 ? [key] : []), notes.join(' ')].map(paragraph).join('')}</div>`;
}

function table({ lanes, queues }: Phase, span: number): string {
  const banks = queues.map((_, column) => `<th>${column * span}</th>`);
  const cycles = Math.max(...queues.map((queue) => queue.length));
  const rows = Array.from({ length: cycles }, (_, cycle) => {
    const cells = queues.map((queue) => cell(queue[cycle], cycle));
    return `<tr><th>cycle ${cycle + 1}</th>${cells.join('')}</tr>`;
  });
  return `<figure><figcaption>${escapeHtml(lanes)}</figcaption>
    <table class="${span > 1 ? 'wide' : ''}"><tr><th>bank</th>${banks.join('')}</tr>${rows.join('')}</table></figure>`;
}

function cell(request: BankRequest | undefined, cycle: number): string {
  if (!request) {
    return '<td></td>';
  }
  const { lanes, address } = request;
  const isShared = lanes.length > 1;
  const classes = `${cycle === 0 ? 'served' : 'delayed'}${isShared ? ' shared' : ''}`;
  const tooltip = `${isShared ? 'Lanes' : 'Lane'} ${lanes.join(', ')}: address ${address}`;
  return `<td class="${classes}" title="${tooltip}">${lanes[0] ?? ''}</td>`;
}
