// Gives a file our language when the server says that it is AMD GPU code, unless the user has chosen another.
import * as vscode from 'vscode';

import { type Dialect, RECOGNISE, RECOGNISED } from './protocol';
import type { Server } from './server';

/** The editor's language for each dialect. They differ in their comments. */
export const LANGUAGES: Record<Dialect, string> = { llvm: 'amdgpu', clrx: 'clrx', hsail: 'hsail' };

/** Files in which typing can start a kernel. Any other is ours only if a kernel includes it. */
export const ASSEMBLY_FILES: vscode.DocumentFilter[] = [
  { scheme: 'file', pattern: '**/*.{s,S,asm,inc,isa,mac,dis,objdump}' },
  { scheme: 'untitled', language: 'plaintext' },
];

/** While a file that is not ours is edited, the server gets its text at most this often. */
const RECOGNITION_INTERVAL_MS = 100;
const CHOICES = 'chosenLanguages';

export function isOurs(document: vscode.TextDocument): boolean {
  return Object.values(LANGUAGES).includes(document.languageId);
}

/** Whether the setting `files.associations` gave the document its language. */
function isAssociated(document: vscode.TextDocument): boolean {
  const associations = vscode.workspace.getConfiguration('files').get<Record<string, string>>('associations', {});
  return Object.entries(associations).some(([glob, language]) =>
    vscode.languages.match({ language, pattern: glob.includes('/') ? glob : `**/${glob}` }, document),
  );
}

export class Languages implements vscode.Disposable {
  /** The language that each document has, or that we are giving it. A change to any other is the user's. */
  private readonly expected = new WeakMap<vscode.TextDocument, string>();
  private readonly chosenByHand = new WeakSet<vscode.TextDocument>();
  private readonly timers = new WeakMap<vscode.TextDocument, NodeJS.Timeout>();
  private readonly parts: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {
    this.parts = vscode.Disposable.from(
      vscode.workspace.onDidOpenTextDocument((document) => this.onOpen(document)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        this.onEdit(document);
      }),
      server.onNotification(RECOGNISED, ({ uri, dialect }) => void this.follow(uri, dialect)),
    );
    vscode.workspace.textDocuments.forEach((document) => void this.onOpen(document));
  }

  dispose(): void {
    this.parts.dispose();
  }

  /** Takes the server's word on a document's dialect. */
  async follow(uri: string, dialect: Dialect): Promise<void> {
    // The server may escape a URI's characters otherwise than the editor does.
    const name = vscode.Uri.parse(uri).toString();
    const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === name);
    if (document && this.mayChange(document)) {
      await this.set(document, LANGUAGES[dialect]);
    }
  }

  mayChange(document: vscode.TextDocument): boolean {
    return !isAssociated(document) && !this.chosenByHand.has(document);
  }

  private async set(document: vscode.TextDocument, language: string): Promise<void> {
    if (document.languageId !== language) {
      this.expected.set(document, language);
      await vscode.languages.setTextDocumentLanguage(document, language);
    }
  }

  /** The editor also reports a change of language as an opening, of the same object. */
  private async onOpen(document: vscode.TextDocument): Promise<void> {
    const expected = this.expected.get(document);
    const choices = this.memory.get<Record<string, string | undefined>>(CHOICES, {});
    const chosen = choices[document.uri.toString()];
    this.expected.set(document, document.languageId);
    if (expected === undefined && chosen !== undefined && !isAssociated(document)) {
      this.chosenByHand.add(document);
      await this.set(document, chosen);
    } else if (expected === undefined) {
      await this.recognise(document);
    } else if (expected !== document.languageId) {
      this.chosenByHand.add(document);
      const concernsUs = chosen !== undefined || isOurs(document) || Object.values(LANGUAGES).includes(expected);
      if (concernsUs && document.uri.scheme === 'file' && !isAssociated(document)) {
        await this.memory.update(CHOICES, { ...choices, [document.uri.toString()]: document.languageId });
      }
    }
  }

  private onEdit(document: vscode.TextDocument): void {
    if (!isOurs(document) && vscode.languages.match(ASSEMBLY_FILES, document) && !this.timers.has(document)) {
      const ask = () => {
        this.timers.delete(document);
        void this.recognise(document);
      };
      this.timers.set(document, setTimeout(ask, RECOGNITION_INTERVAL_MS));
    }
  }

  private async recognise(document: vscode.TextDocument): Promise<void> {
    const isAssembly = vscode.languages.match(ASSEMBLY_FILES, document) > 0;
    if (!isOurs(document) && (isAssembly || document.uri.scheme === 'file') && this.mayChange(document)) {
      const uri = document.uri.toString();
      const text = document.isDirty || document.isUntitled ? document.getText() : undefined;
      const answer = await this.server.sendRequest(RECOGNISE, { uri, text });
      if (answer) {
        await this.follow(uri, answer.dialect);
      }
    }
  }
}
