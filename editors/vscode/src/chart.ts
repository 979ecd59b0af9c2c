import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

import type { Server } from './server';

/** One kernel in the result of the command `gcnls.pressure`. */
interface Kernel {
  name: string;
  summary: string;
  pressure: Point[];
}

/** The most registers that are live on one line, which counts from 0. */
type Point = { line: number } & Record<(typeof BANKS)[number]['key'], number>;

const BANKS = [
  { key: 'vgprs', name: 'VGPRs', colour: 'blue' },
  { key: 'agprs', name: 'AGPRs', colour: 'purple' },
  { key: 'sgprs', name: 'SGPRs', colour: 'green' },
] as const;

const [WIDTH, HEIGHT, MARGIN] = [520, 220, 30];

export async function showChart(server: Server, document: vscode.TextDocument): Promise<void> {
  const column = vscode.window.activeTextEditor?.viewColumn;
  const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
  const panel = vscode.window.createWebviewPanel('gcnls.chart', 'Register pressure', place, { enableScripts: true });
  const draw = async () => {
    panel.webview.html = page((await server.execute<Kernel[] | null>('pressure', document)) ?? []);
  };
  panel.webview.onDidReceiveMessage((line: number) =>
    vscode.window.showTextDocument(document, { viewColumn: column, selection: new vscode.Range(line, 0, line, 0) }),
  );
  const redrawing = vscode.workspace.onDidSaveTextDocument((saved) => saved === document && draw());
  panel.onDidDispose(() => redrawing.dispose());
  await draw();
}

function page(kernels: Kernel[]): string {
  const nonce = randomUUID();
  const colours = BANKS.map(({ key, colour }) => `.${key} { color: var(--vscode-charts-${colour}); }`);
  const charts = kernels.filter((kernel) => kernel.pressure.length > 0).map(chart);
  return `<!DOCTYPE html>
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'">
    <style nonce="${nonce}">
      ${colours.join('\n')}
      path { fill: none; stroke: currentColor; stroke-width: 2; }
      line { stroke: currentColor; opacity: 0.2; }
      text { fill: currentColor; font-size: 11px; }
      rect { fill: currentColor; opacity: 0; cursor: pointer; }
      rect:hover { opacity: 0.2; }
    </style>
    ${charts.join('') || '<p>This file has no instruction of a kernel.</p>'}
    <script nonce="${nonce}">
      const editor = acquireVsCodeApi();
      addEventListener('click', ({ target }) => target.dataset.line && editor.postMessage(+target.dataset.line));
    </script>`;
}

/** Each line that has an instruction gets a column of the same width. */
function chart({ name, summary, pressure }: Kernel): string {
  const peak = (key: (typeof BANKS)[number]['key']) => pressure.reduce((most, at) => Math.max(most, at[key]), 0);
  const banks = BANKS.filter(({ key }) => peak(key) > 0);
  const top = 4 * Math.ceil(Math.max(1, ...banks.map(({ key }) => peak(key))) / 4);
  const step = WIDTH / pressure.length;
  const y = (count: number) => HEIGHT - (count / top) * HEIGHT;

  const grid = [0, 1, 2, 3, 4].map((quarter) => (quarter * top) / 4).map((count) => `
    <line x2="${WIDTH}" y1="${y(count)}" y2="${y(count)}"/>
    <text x="-6" y="${y(count) + 4}" text-anchor="end">${count}</text>`);
  const curves = banks.map(({ key }) => {
    const steps = pressure.map((at, index) => `${index * step},${y(at[key])} h${step}`);
    return `<path class="${key}" d="M${steps.join(' L')}"/>`;
  });
  const columns = pressure.map((at, index) => {
    const tip = `Line ${at.line + 1}: ${banks.map((bank) => `${at[bank.key]} ${bank.name}`).join(', ')}`;
    return `<rect data-line="${at.line}" x="${index * step}" width="${step}" height="${HEIGHT}"><title>${tip}</title></rect>`;
  });
  const legend = banks.map((bank) => `<b class="${bank.key}">${bank.name}</b> peak at ${peak(bank.key)}`);
  const [first, last] = [pressure[0], pressure.at(-1)].map((at) => (at?.line ?? 0) + 1);
  return `<h3>${escape(name)}</h3><p>${escape(summary)}</p><p>Live ${legend.join(', ')}. A click goes to the line.</p>
    <svg viewBox="${-MARGIN} -10 ${WIDTH + MARGIN} ${HEIGHT + MARGIN}">${[...grid, ...curves, ...columns].join('')}
      <text y="${HEIGHT + 16}">line ${first}</text>
      <text y="${HEIGHT + 16}" x="${WIDTH}" text-anchor="end">line ${last}</text>
    </svg>`;
}

function escape(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
