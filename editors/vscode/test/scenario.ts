import * as fs from 'node:fs';

import type { Workbench } from './workbench';

/** What a user does in a new window, on a folder that holds `files`. */
export interface Scenario {
  name: string;
  files: Record<string, string | Buffer>;
  /** `shoot` takes a screenshot in the light and in the dark theme. */
  run: (bench: Workbench, shoot: (what: string) => Promise<void>) => Promise<void>;
}

export function example(name: string): string {
  return fs.readFileSync(`../../examples/${name}`, 'utf8');
}

/** The number of the first line that has `part`. */
export function lineOf(text: string, part: string): number {
  return text.split('\n').findIndex((line) => line.includes(part)) + 1;
}

export const OURS = 'AMD GPU assembly';
export const BUILT = /\sbuilt/;
