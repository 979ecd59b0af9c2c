// One turn of a loop, or a selection, as a timeline of the units. The server lays it out, as it does for `report --svg`.
import * as vscode from 'vscode';
import type { Range } from 'vscode-languageclient';

import { type Painter, paragraph, type Picture } from './picture';
import { TIMELINE } from './protocol';
import type { Server } from './server';

const STYLE = `
  figure { margin: 0; overflow-x: auto; }
  svg { max-width: 100%; min-width: 720px; height: auto; }
  p { margin: 0.3em 0; }
  .paper { fill: none; }
  .ink { fill: var(--vscode-foreground); }
  .grid { stroke: color-mix(in srgb, var(--vscode-foreground) 25%, transparent); }
  .bar:hover { stroke: var(--vscode-foreground); stroke-width: 2; }`;

export function timelinePainter(server: Server): Painter {
  return {
    name: 'timeline',
    title: 'Timeline',
    style: STYLE,
    isWide: true,
    async paint(document, range) {
      const timeline = await server.sendRequest(TIMELINE, {
        textDocument: { uri: document.uri.toString() },
        range: server.code2ProtocolConverter.asRange(range),
      });
      if (!timeline) {
        return paragraph('There is no code to draw.');
      }
      return `<figure>${timeline.svg}</figure>${timeline.summary.map(paragraph).join('')}`;
    },
  };
}

/** A loop's code lens gives its place. From the palette, the selection counts, or else the loop at the cursor. */
export async function showTimeline(server: Server, picture: Picture, uri?: string, range?: Range): Promise<void> {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  const wanted = uri && vscode.Uri.parse(uri).toString();
  const editor = editors.find((editor) => editor && (!wanted || editor.document.uri.toString() === wanted));
  if (editor) {
    await picture.show(editor, server.protocol2CodeConverter.asRange(range));
  }
}
