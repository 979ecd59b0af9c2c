// What gcnls adds to the protocol. docs/editors.md describes each message.
import {
  NotificationType,
  RequestType,
  RequestType0,
  type Range,
  type TextDocumentIdentifier,
} from 'vscode-languageclient';

export type Dialect = 'llvm' | 'clrx' | 'hsail';

export interface Status {
  uri: string;
  target?: string;
  guessed: boolean;
  dialect?: Dialect;
  configuration?: string;
  configurations: string[];
  build?: 'built' | 'stale' | 'failed' | 'refused' | 'unbuilt';
  buildNote?: string;
  includer?: string;
}

export interface Target {
  name: string;
  family: string;
  variants: string[];
}

export interface Listing {
  text: string;
  dialect: Dialect;
  warnings?: string[];
}

/** A binary that holds several code objects. */
export interface Bundle {
  members: string[];
}

/** One kernel in the result of the command `gcnls.pressure`. */
export interface Kernel {
  name: string;
  summary: string;
  pressure: Pressure[];
}

/** The most registers that are live on one line, which counts from 0. */
export interface Pressure {
  line: number;
  vgprs: number;
  agprs: number;
  sgprs: number;
}

/** The worst LDS access of a line. */
export interface BankView {
  instruction: string;
  verdict: string;
  notes: string[];
  /** How many neighbouring banks one lane takes. */
  span: number;
  phases: Phase[];
}

export interface Phase {
  lanes: string;
  /** For each span of banks, what it serves in each cycle. */
  queues: BankRequest[][];
}

/** Lanes that are served together. */
export interface BankRequest {
  address: number;
  lanes: number[];
}

export interface Timeline {
  summary: string[];
  /** The server has escaped all text in it. */
  svg: string;
}

/** The result of the commands `gcnls.loadProfile` and `gcnls.profile`. */
export interface Profile {
  summary: string;
  worst: ProfiledLine[];
  /** Each is summed over all calls. */
  worstInMacros: ProfiledLine[];
}

export interface ProfiledLine {
  uri: string;
  /** It counts from 0. */
  line: number;
  text: string;
  label: string;
}

export const STATUS = new NotificationType<Status>('gcnls/status');
export const TRUST = new NotificationType<{ trusted: boolean }>('gcnls/trust');
export const RECOGNISED = new NotificationType<{ uri: string; dialect: Dialect }>('gcnls/recognised');
export const RECOGNISE = new RequestType<{ uri: string; text?: string }, { dialect: Dialect } | null, void>(
  'gcnls/recognise',
);
export const TARGETS = new RequestType0<Target[], void>('gcnls/targets');
export const EXPAND = new RequestType<{ textDocument: TextDocumentIdentifier }, Listing, void>('gcnls/expand');
export const DISASSEMBLE = new RequestType<{ uri: string; index?: number }, Listing | Bundle, void>(
  'gcnls/disassemble',
);
export const BANKS = new RequestType<{ textDocument: TextDocumentIdentifier; line: number }, BankView | null, void>(
  'gcnls/banks',
);
export const TIMELINE = new RequestType<{ textDocument: TextDocumentIdentifier; range: Range }, Timeline | null, void>(
  'gcnls/timeline',
);
