// Where completion in this editor differs from what the server gives.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import {
  CompletionRequest,
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  type Middleware,
} from 'vscode-languageclient';

import { isOurs, type Languages } from './languages';
import type { Server } from './server';

/** A longer file is not new. */
const MOST_LINES_OF_NEW_FILE = 100;

/**
 * The server puts a name that nothing defines yet first, to keep Enter from replacing it. Where the list opens with no
 * item selected, Enter is safe without that, and Tab should take a real name.
 */
export const withoutTypedWord: Middleware['provideCompletionItem'] = async (
  document,
  position,
  context,
  token,
  next,
) => {
  const list = await next(document, position, context, token);
  const selectionMode = vscode.workspace.getConfiguration('editor', document).get('suggest.selectionMode');
  if (list && 'items' in list && selectionMode === 'never') {
    list.items = list.items.filter((item) => item.kind !== vscode.CompletionItemKind.Text);
  }
  return list;
};

/** Offers the kernel snippets in a new file. The server does not have that open, so it is lent a copy. */
export function completeNewFiles(server: Server, languages: Languages): vscode.Disposable {
  return vscode.languages.registerCompletionItemProvider(
    { scheme: 'file', pattern: '**/*.{s,S,asm}' },
    {
      async provideCompletionItems(document, position, token) {
        if (isOurs(document) || document.lineCount > MOST_LINES_OF_NEW_FILE || !languages.mayChange(document)) {
          return undefined;
        }
        const uri = `untitled:${randomUUID()}.s`;
        const copy = { uri, languageId: document.languageId, version: document.version, text: document.getText() };
        await server.sendNotification(DidOpenTextDocumentNotification.type, { textDocument: copy });
        try {
          const params = { textDocument: { uri }, position: server.code2ProtocolConverter.asPosition(position) };
          const list = await server.sendRequest(CompletionRequest.type, params);
          return await server.protocol2CodeConverter.asCompletionResult(list, undefined, token);
        } finally {
          await server.sendNotification(DidCloseTextDocumentNotification.type, { textDocument: { uri } });
        }
      },
    },
  );
}
