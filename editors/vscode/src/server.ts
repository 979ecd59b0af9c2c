import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { ExecuteCommandRequest, type LanguageClient } from 'vscode-languageclient/node';

/** The editor's language for each dialect. They differ in their comments. */
export const LANGUAGES = { llvm: 'amdgpu', clrx: 'clrx' };

export function isOurs(document: vscode.TextDocument): boolean {
  return Object.values(LANGUAGES).includes(document.languageId);
}

/** Lines that only AMD GPU assembly has. */
const SIGNS = [
  /\.(amdgcn[_.]|amdhsa_|amdgpu_|amd_kernel_code_t|hsa_code_object)|gcnls:/,
  /^[ \t]*\.(amdcl2|rocm|gallium|rawcode|gpu)\b/m,
  /^[ \t]*(s_waitcnt|s_endpgm|[sv]_\w+_[bfiu]\d\d\b|\w+_dwordx?\d*\s+[sv][\d[])/m,
];
const LINES_READ = 2000;

/** Other assemblers use these endings too, so a file is taken only for its content. */
export function claim(document: vscode.TextDocument): void {
  if (!isOurs(document) && /\.(s|asm|inc|isa)$/i.test(document.fileName)) {
    const text = document.getText(new vscode.Range(0, 0, LINES_READ, 0));
    if (SIGNS.some((sign) => sign.test(text))) {
      void vscode.languages.setTextDocumentLanguage(document, LANGUAGES.llvm);
    }
  }
}

/** The gcnls binary: running as the language server, and run once for a listing. */
export class Server {
  constructor(
    readonly client: LanguageClient,
    private readonly binary: string,
  ) {}

  /** The name under which the server knows a document. */
  uri(document: vscode.TextDocument): string {
    return this.client.code2ProtocolConverter.asUri(document.uri);
  }

  execute<T = void>(command: string, document: vscode.TextDocument, ...rest: string[]): Promise<T> {
    const params = { command: `gcnls.${command}`, arguments: [this.uri(document), ...rest] };
    return this.client.sendRequest(ExecuteCommandRequest.type, params);
  }

  async build(document: vscode.TextDocument): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      throw new Error('Nothing is built until the workspace is trusted.');
    }
    await document.save();
    await this.execute('build', document);
  }

  async output(...words: string[]): Promise<string> {
    return (await promisify(execFile)(this.binary, words, { maxBuffer: Infinity })).stdout;
  }
}
