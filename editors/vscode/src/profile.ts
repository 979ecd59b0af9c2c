// Lays a profile of rocprofv3 over a source. Its figures come from the server as inlay hints and in hovers.
import { posix } from 'node:path';
import * as vscode from 'vscode';

import type { Profile, ProfiledLine } from './protocol';
import type { Server } from './server';
import { withoutIcons, withoutLinks } from './text';

export async function loadProfile(server: Server, document: vscode.TextDocument): Promise<void> {
  const [file] =
    (await vscode.window.showOpenDialog({
      title: "The CSV of rocprofv3's instruction trace",
      defaultUri: document.uri.scheme === 'file' ? vscode.Uri.joinPath(document.uri, '..') : undefined,
      filters: { CSV: ['csv'], 'All files': ['*'] },
    })) ?? [];
  if (file) {
    await offerWorstLines(await server.execute<Profile>('loadProfile', document, file.toString()));
  }
}

export async function showWorstLines(server: Server, document: vscode.TextDocument): Promise<void> {
  const profile = await server.execute<Profile | null>('profile', document);
  await (profile ? offerWorstLines(profile) : loadProfile(server, document));
}

interface Item extends vscode.QuickPickItem {
  location?: vscode.Location;
}

async function offerWorstLines({ summary, worst, worstInMacros }: Profile): Promise<void> {
  void vscode.window.showInformationMessage(withoutLinks(summary));
  if (worst.length === 0) {
    return;
  }
  const separator: Item = { label: 'in macros, over all calls', kind: vscode.QuickPickItemKind.Separator };
  const items = [...worst.map(item), separator, ...worstInMacros.map(item)];
  const picked = await vscode.window.showQuickPick(items, { title: 'The worst lines', ignoreFocusOut: true });
  if (picked?.location) {
    await vscode.window.showTextDocument(picked.location.uri, { selection: picked.location.range });
  }
}

function item({ uri, line, text, label }: ProfiledLine): Item {
  const location = new vscode.Location(vscode.Uri.parse(uri), new vscode.Position(line, 0));
  const description = withoutIcons(`${posix.basename(location.uri.path)}:${line + 1}`);
  return { label: withoutIcons(text), description, detail: label, location };
}
