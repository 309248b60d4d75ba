import { figure } from './harness.js';

const PANEL_WIDTH = 460;
const LABEL_WIDTH = 170;
const BAR_WIDTH = 215;
const ROW_HEIGHT = 22;
const HEADING_HEIGHT = 48;

function panel({ title, note, bars }, x, y) {
  const longest = Math.max(...bars.map(([, value]) => value));
  const rows = bars.map(([name, value], index) => {
    const top = HEADING_HEIGHT + index * ROW_HEIGHT;
    const width = Math.max(Math.round((value / longest) * BAR_WIDTH), 1);
    return `<text x="${LABEL_WIDTH - 8}" y="${top + 12}" text-anchor="end">${name}</text>
<rect x="${LABEL_WIDTH}" y="${top}" width="${width}" height="15" fill="${name.startsWith('tickwright') ? '#1d63d8' : '#a3acb9'}"/>
<text x="${LABEL_WIDTH + width + 6}" y="${top + 12}">${figure(value)}</text>`;
  });
  return `<g transform="translate(${x} ${y})">
<text x="16" y="32" font-size="14" font-weight="bold">${title} <tspan font-size="12" font-weight="normal" fill="#5b6472">${note}</tspan></text>
${rows.join('\n')}
</g>`;
}

/** Bar charts as one SVG, two abreast. */
export function drawCharts(charts) {
  const panels = [];
  let height = 0;
  for (let index = 0; index < charts.length; index += 2) {
    const pair = charts.slice(index, index + 2);
    panels.push(...pair.map((chart, column) => panel(chart, column * PANEL_WIDTH, height)));
    height += HEADING_HEIGHT + Math.max(...pair.map(({ bars }) => bars.length)) * ROW_HEIGHT + 8;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${PANEL_WIDTH * 2}" height="${height}" font-family="sans-serif" font-size="12" fill="#1b2330">
<rect width="100%" height="100%" fill="#fff"/>
${panels.join('\n')}
</svg>\n`;
}
