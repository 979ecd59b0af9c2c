// The chart of live registers. Each bank has a plot of its own, so that no curve hides another.
import type { Painter } from './picture';
import type { Kernel, Pressure } from './protocol';
import type { Server } from './server';
import { escapeHtml } from './text';

const BANKS = [
  { key: 'vgprs', name: 'VGPRs', colour: 'blue' },
  { key: 'agprs', name: 'AGPRs', colour: 'purple' },
  { key: 'sgprs', name: 'SGPRs', colour: 'green' },
] as const;

type Bank = (typeof BANKS)[number];

/** In pixels. Widths are percentages, so that a plot fills its panel and its text keeps the editor's size. */
const HEIGHT = 110;
const MOST_COLUMNS = 300;
const MOST_TICKS = 6;

const STYLE = `
  ${BANKS.map(({ key, colour }) => `.${key} { color: var(--vscode-charts-${colour}); }`).join('\n')}
  svg { overflow: visible; }
  .plot { display: block; width: calc(100% - 4em); margin: 0 1em 2.5em 3em; }
  path { fill: currentColor; fill-opacity: 0.2; stroke: currentColor; stroke-width: 2; vector-effect: non-scaling-stroke; }
  line { stroke: currentColor; opacity: 0.25; }
  text { fill: currentColor; }
  rect { fill: currentColor; opacity: 0; }
  rect:hover { opacity: 0.2; }`;

export function chartPainter(server: Server): Painter {
  return {
    name: 'chart',
    title: 'Register pressure',
    style: STYLE,
    async paint(document) {
      const kernels = (await server.execute<Kernel[] | null>('pressure', document)) ?? [];
      return kernels.map(section).join('') || '<p>This file has no kernel.</p>';
    },
  };
}

function section({ name, summary, pressure }: Kernel): string {
  const plots = BANKS.filter(({ key }) => pressure.some((at) => at[key] > 0)).map((bank) => plot(bank, pressure));
  const guide =
    plots.length > 0 ? '<p>Live registers along the lines of the source. A click goes to the line.</p>' : '';
  return `<h3>${escapeHtml(name)}</h3><p>${escapeHtml(summary)}</p>${guide}${plots.join('')}`;
}

function plot({ key, name }: Bank, pressure: Pressure[]): string {
  const fullest = (lines: Pressure[]) => lines.reduce((most, at) => (at[key] > most[key] ? at : most));
  // Where lines outnumber columns, each column shows the fullest of those that it covers.
  const stride = Math.ceil(pressure.length / MOST_COLUMNS);
  const columns = multiples(stride, pressure.length - 1).map((first) => fullest(pressure.slice(first, first + stride)));
  const peak = fullest(columns);
  // Registers are handed out in powers of two, so the grid is in those.
  const step = 2 ** Math.ceil(Math.log2(Math.ceil(peak[key] / 4)));
  const top = step * Math.ceil(peak[key] / step);
  const x = (column: number) => `${(100 * column) / columns.length}%`;
  const y = (count: number) => HEIGHT - (HEIGHT * count) / top;

  const grid = multiples(step, top).map(
    (count) => `<line x2="100%" y1="${y(count)}" y2="${y(count)}"/>
      <text x="-8" y="${y(count)}" dy="0.35em" text-anchor="end">${count}</text>`,
  );
  const ticks = columns.map(({ line }, index) =>
    index % Math.ceil(columns.length / MOST_TICKS) === 0
      ? `<line x1="${x(index + 0.5)}" x2="${x(index + 0.5)}" y1="${HEIGHT}" y2="${HEIGHT + 5}"/>
        <text x="${x(index + 0.5)}" y="${HEIGHT + 5}" dy="1.1em" text-anchor="middle">${line + 1}</text>`
      : '',
  );
  const curve = `<svg class="${key}" viewBox="0 0 ${columns.length} ${HEIGHT}" preserveAspectRatio="none">
    <path d="M0 ${HEIGHT}${columns.map((at) => `V${y(at[key])}h1`).join('')}V${HEIGHT}"/></svg>`;
  const links = columns.map(
    (at, index) => `<rect data-line="${at.line}" x="${x(index)}" width="${x(1)}" height="${HEIGHT}">
      <title>Line ${at.line + 1}: ${at[key]} ${name}</title></rect>`,
  );
  return `<p><b class="${key}">${name}</b> peak at ${peak[key]}, on line ${peak.line + 1}</p>
    <svg class="plot" height="${HEIGHT}">${[...grid, ...ticks, curve, ...links].join('')}</svg>`;
}

/** From 0 up to `most`. */
function multiples(step: number, most: number): number[] {
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}
