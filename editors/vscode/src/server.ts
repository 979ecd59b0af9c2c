// Finds the gcnls binary, and runs it as the language server.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
} from 'vscode-languageclient/node';

import { withoutTypedWord } from './completion';
import { LANGUAGES } from './languages';
import { LISTING_SCHEME } from './listings';
import { TRUST } from './protocol';

/** The one that the user names; or else the bundled one, if it runs on this machine, or the one on the PATH. */
export async function findBinary(extensionPath: string): Promise<string> {
  const named = vscode.workspace.getConfiguration('gcnls').get<string>('server');
  const name = process.platform === 'win32' ? 'gcnls.exe' : 'gcnls';
  const candidates = named ? [named] : [join(extensionPath, 'bundled', name), name];
  for (const binary of candidates) {
    if (await promisify(execFile)(binary, ['--version']).catch(() => undefined)) {
      return binary;
    }
  }
  throw new Error(
    named
      ? `The setting gcnls.server names ${named}, which does not run.`
      : 'This package has no gcnls for this machine. Put one on the PATH, or name it in the setting gcnls.server.',
  );
}

export class Server extends LanguageClient {
  constructor(command: string) {
    const sources = Object.values(LANGUAGES).flatMap((language) =>
      ['file', 'untitled', LISTING_SCHEME].map((scheme) => ({ scheme, language })),
    );
    const options = {
      documentSelector: [...sources, { scheme: 'file', pattern: '**/gcnls.toml' }],
      initializationOptions: () => ({ trusted: vscode.workspace.isTrusted, gcnls: settings() }),
      middleware: { provideCompletionItem: withoutTypedWord },
    };
    super('gcnls', { command }, options);
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { saveAndShow: true, timeline: true };
  }

  /** Passes changes of the settings and of trust on. */
  followEditor(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.sendNotification(TRUST, { trusted: true })),
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (change.affectsConfiguration('gcnls')) {
          await this.sendNotification(DidChangeConfigurationNotification.type, { settings: { gcnls: settings() } });
        }
      }),
    );
  }

  async execute<T = void>(command: string, document: vscode.TextDocument, ...rest: string[]): Promise<T> {
    const params = { command: `gcnls.${command}`, arguments: [document.uri.toString(), ...rest] };
    return (await this.sendRequest(ExecuteCommandRequest.type, params)) as T;
  }

  async build(document: vscode.TextDocument): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      throw new Error('Nothing is built until the workspace is trusted.');
    }
    await document.save();
    await this.execute('build', document);
  }
}

function settings(): object {
  const own = vscode.workspace.getConfiguration('gcnls');
  const target = own.get<string>('target');
  return {
    target: target === '' ? undefined : target,
    include: own.get('include'),
    symbols: own.get('symbols'),
    'build-on-save': own.get('buildOnSave'),
    'inlay-hints': own.get('inlayHints'),
  };
}
