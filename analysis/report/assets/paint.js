// Paints the axis and the rows of the whole run. Shape always says what colour does.

/** @type {Record<string, string>} */
const colours = {};
const font = '11px system-ui, sans-serif', boldFont = '600 12px system-ui, sans-serif';
/** @type {(element: HTMLCanvasElement) => CanvasRenderingContext2D} */
const penOf = element => /** @type {CanvasRenderingContext2D} */ (element.getContext('2d'));
let pen = penOf(canvas);

/** @type {(colour: string | CanvasPattern, x: number, y: number, width: number, height: number) => void} */
function fill(colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

/** @type {(colour: string, width: number, dashes: number[], ...lines: number[][]) => void} */
function stroke(colour, width, dashes, ...lines) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: width});
  pen.setLineDash(dashes);
  pen.beginPath();
  for (const [x0, y0, x1, y1] of lines) {
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
  }
  pen.stroke();
  pen.setLineDash([]);
}

/** @type {(text: string, x: number, y: number, colour?: string, align?: string) => void} */
function write(text, x, y, colour = colours.grey, align = 'left') {
  Object.assign(pen, {fillStyle: colour, textAlign: align, textBaseline: 'middle'});
  pen.fillText(text, x, y);
}

// The room that labels and signs have taken in the picture so far.
/** @type {Box[]} */
let taken = [];

// Writes the first of the texts that fits, and that would not be printed over anything.
/** @type {(width: number, texts: string[], x: number, y: number, colour: string, align?: 'left' | 'center' | 'right') => void} */
function writeWithin(width, texts, x, y, colour, align = 'left') {
  if (width <= 12) return;
  for (const text of texts) {
    const needs = pen.measureText(text).width, left = x - needs * {left: 0, center: 0.5, right: 1}[align], right = left + needs;
    if (needs > width || taken.some(box => Math.abs(box.y - y) < 11 && box.left < right + 2 && left < box.right + 2)) continue;
    write(text, left, y, colour);
    taken.push({left, right, y});
    return;
  }
}

// Cuts the middle, since names in one run often begin alike.
/** @type {(name: string, width: number) => string} */
function abridged(name, width) {
  const letters = [...name];
  for (let keep = letters.length - 1; keep > 1 && pen.measureText(name).width > width; keep--) {
    name = letters.slice(0, keep >> 1).join('') + '…' + letters.slice(-Math.ceil(keep / 2)).join('');
  }
  return name;
}

/** @type {CanvasPattern} */
let hatch;

// Reads the colours from an element's style.
/** @type {(element?: Element) => void} */
function takeTheme(element = document.documentElement) {
  const style = getComputedStyle(element), own = pen;
  /** @type {Record<string, string>} */
  const variables = {paper: 'bg', ink: 'fg', grey: 'muted', rule: 'line', explainedWash: 'explained-wash', faultEdge: 'fault-edge'};
  for (const name of ['eating', 'reading', 'hungry', 'failure', 'explained', 'converged', 'fault', 'inset', 'edge', 'caution', 'doubt']) variables[name] = name;
  for (const [name, variable] of Object.entries(variables)) colours[name] = style.getPropertyValue('--' + variable).trim();
  const tile = Object.assign(document.createElement('canvas'), {width: 7, height: 7});
  pen = penOf(tile);
  fill(colours.inset, 0, 0, 7, 7);
  stroke(colours.grey, 1, [], [0, 7, 7, 0]);
  pen = own;
  hatch = /** @type {CanvasPattern} */ (pen.createPattern(tile, 'repeat'));
}

/** @type {(corners: number, x: number, y: number, radius: number, turn?: number) => void} */
function polygon(corners, x, y, radius, turn = 0) {
  pen.beginPath();
  for (let i = 0; i < corners; i++) {
    const angle = 2 * Math.PI * (i / corners + turn);
    pen.lineTo(x + radius * Math.sin(angle), y - radius * Math.cos(angle));
  }
  pen.closePath();
}

/** @type {(inside: string, edge: string) => void} */
function outline(inside, edge) {
  Object.assign(pen, {fillStyle: inside, strokeStyle: edge, lineWidth: 1.3});
  pen.fill();
  pen.stroke();
}

/** @type {(x: number, y: number, colour: string, r?: number) => void} */
const cross = (x, y, colour, r = 3.5) => stroke(colour, 1.8, [], [x - r, y - r, x + r, y + r], [x - r, y + r, x + r, y - r]);

// How each sort of thing looks, in a box. The legend uses the same.
/** @type {Record<string, Look>} */
const looks = {
  eating: (x, y, w, h) => fill(colours.eating, x, y, w, h),
  reading(x, y, w, h) { // paler and lower than a writer, so that it does not differ by colour alone
    fill(colours.paper, x, y, w, h);
    fill(colours.reading, x, y + h * 0.3, w, h * 0.7);
  },
  hungry: (x, y, w, h) => fill(colours.hungry, x, y + h * (1 - hungryShare), w, h * hungryShare),
  thinking: (x, y, w, h) => fill(colours.edge, x, y + h - 1, w, 1),
  activity: (x, y, w, h) => fill(colours.eating, x, y + h * (1 - activityShare), w, h * activityShare),
  down(x, y, w, h) {
    fill(hatch, x, y, w, h);
    fill(colours.ink, x, y, 2, h);
  },
  suspicion: (x, y, w, h) => fill(colours.ink, x, y + h / 2 - 1, w, 2),
  mistake(x, y, w, h) {
    fill(colours.paper, x, y + h / 2 - 1.5, w, 3);
    stroke(colours.explained, 3, [3, 2], [x, y + h / 2, x + w, y + h / 2]);
  },
  unexplained(x, y, w, h) {
    fill(colours.failure, x, y, w, h);
    if (w >= 12) cross(x + w / 2, y + h / 2, colours.paper);
  },
  explained(x, y, w, h) {
    // Narrow ones have no border, as a crowd of borders would be as dark as a failure.
    fill(colours.explainedWash, x, y, w, h);
    if (w < 12) return;
    Object.assign(pen, {strokeStyle: colours.explained, lineWidth: 1}).strokeRect(x + 0.5, y + 0.5, w - 1, h - 1);
    polygon(16, x + w / 2, y + h / 2, 3.5);
    outline(colours.paper, colours.explained);
  },
  fault(x, y, w, h) {
    fill(colours.fault, x, y, w, h);
    fill(colours.faultEdge, x, y, 1.5, h);
  },
  cycle(x, y, w, h) {
    fill(colours.explainedWash, x, y, w, h);
    fill(colours.explained, x, y, 2, h);
  },
  stopped: (x, y, w, h) => fill(colours.ink, x, y + 2, w, h - 4),
  busy: (x, y, w, h) => fill(colours.edge, x, y + h / 2 - 2, w, 4),
  failure: (x, y, w, h) => fill(colours.failure, x, y, w, h),
  doubt: (x, y, w, h) => fill(colours.hungry + '70', x, y, w, h),
  converged: (x, y, w, h) => stroke(colours.converged, 2, [5, 3], [x + w / 2, y, x + w / 2, y + h]),
};
const hungryShare = 0.36, activityShare = 0.28;

// Calls paint for each span in sight, at least a few pixels wide, and passes over those that others hide.
/** @type {<S extends Span>(spans: S[], least: number, paint: (x: number, width: number, span: S) => void) => void} */
function eachBox(spans, least, paint) {
  let covered = -Infinity;
  for (const span of spans) {
    if (!inSight(span)) continue;
    const x = Math.max(xOf(span.from), view.left - 4), width = Math.min(xOf(span.to), view.right) - x;
    if (x + width < covered + 1 && width <= least) continue;
    paint(Math.min(x, view.right - least), Math.max(width, least), span);
    covered = x + width;
  }
}

/** @type {(kind: string, x: number, y: number) => void} */
function markSign(kind, x, y) {
  const shapes = [[16, 0], [3, 0], [4, 0.125], [4, 0], [3, 0.5]];
  const tones = [colours.eating, colours.converged, colours.explained, colours.ink, colours.doubt, colours.faultEdge];
  const i = run.kinds.indexOf(kind), [corners, turn] = shapes[i % shapes.length], tone = tones[i % tones.length];
  polygon(corners, x, y, corners > 4 ? 3.2 : 4.2, turn);
  outline(Math.floor(i / shapes.length) % 2 ? colours.paper : tone, tone);
}

// One sign stands for a crowd, and then has no details beside it.
/** @type {(marks: Mark[], y: number) => void} */
function paintMarks(marks, y) {
  /** @type {(Mark & {x: number})[]} */
  const shown = [];
  /** @type {Map<string, Mark & {x: number}>} */
  const last = new Map();
  for (const mark of marks) {
    const x = xOf(mark.t);
    if (mark.cited || mark.routine && !closeUp() || x < view.left - 1 || x > view.right + 1) continue;
    const before = last.get(mark.kind);
    if (before && x - before.x < 9) before.detail = '';
    else last.set(mark.kind, shown[shown.push({...mark, x}) - 1]);
  }
  // Signs of different kinds at one instant stand side by side, so that none hides another.
  shown.forEach((mark, i) => {
    mark.x = Math.max(mark.x, Math.min((shown[i - 1]?.x ?? -Infinity) + 8, mark.x + 24));
  });
  shown.forEach(({x, kind, detail}, i) => {
    markSign(kind, x, y);
    writeWithin((shown[i + 1]?.x ?? view.right) - x - 14, [detail ? `${kind}: ${detail}` : kind, kind], x + 7, y, colours.ink);
  });
  taken.push(...shown.map(({x}) => ({left: x - 4, right: x + 4, y})));
}

/** @type {(row: Row, top: number) => void} */
function paintRow(row, top) {
  const y = top + 2, height = rowHeight - 4, middle = top + rowHeight / 2;
  switch (row.type) {
    case 'marks': return paintMarks(row.items, middle);
    case 'explained': case 'unexplained': return paintOverlapRow(row, y, height);
    case 'stopped': case 'busy': return eachBox(row.items, 2, (x, width) => looks[row.type](x, y, width, height));
    case 'failure': case 'doubt': return paintFinding(row, y, height);
    default: return paintWindows(row, y, height);
  }
}

/** @type {(row: OverlapRow, y: number, height: number) => void} */
function paintOverlapRow({type, items}, y, height) {
  if (type in run.beyond) paintBeyond(run.beyond[type], y, height);
  let signed = -Infinity;
  eachBox(items, 12, (x, width, overlap) => {
    if (width > 12) return looks[type](x, y, width, height);
    if (xOf(overlap.from) - signed < 8) return;
    signed = xOf(overlap.from);
    paintOverlapSign(type, signed, y + height / 2);
  });
}

/** @type {(row: LabelledRow, y: number, height: number) => void} */
function paintFinding({type, items}, y, height) {
  const [colour, sign] = type === 'failure' ? [colours.paper, '✕'] : [colours.ink, '?'], middle = y + height / 2 + 1;
  eachBox(items, 12, (x, width, {label, detail}) => {
    looks[type](x, y, width, height);
    if (width < 24) return write(sign, x + width / 2, middle, colour, 'center');
    const inset = Math.max(x, view.left) + 5;
    writeWithin(x + width - inset - 2, [`${sign} ${label}: ${detail}`, `${sign} ${label}`, sign], inset, middle, colour);
  });
}

// A bar too short for its name, as that of a crash is, has its words beside it.
/** @type {(row: LabelledRow, y: number, height: number) => void} */
function paintWindows({type, items}, y, height) {
  eachBox(items, 3, (x, width, item) => {
    looks[type](x, y, width, height);
    const texts = [item.detail, item.label, item.label.split(':')[0]], inset = Math.max(x, view.left) + 5, end = x + width;
    const next = items[items.indexOf(item) + 1], limit = next ? Math.min(xOf(next.from), view.right) : view.right;
    const inside = pen.measureText(texts[2]).width <= end - inset - 2;
    writeWithin(inside ? end - inset - 2 : limit - end - 8, texts, inside ? inset : end + 4, y + height / 2 + 1, colours.ink);
  });
}

// An empty row would read as a time without overlaps.
/** @type {(from: number, y: number, height: number) => void} */
function paintBeyond(from, y, height) {
  eachBox([{from, to: run.end}], 0, (x, width) => {
    fill(colours.caution, x, y, width, height);
    writeWithin(width - 30, ['more overlaps follow, which are not drawn', 'not drawn'], x + 24, y + height / 2 + 1, colours.ink);
  });
}

/** @type {(type: string, x: number, y: number) => void} */
function paintOverlapSign(type, x, y) {
  if (type === 'unexplained') return cross(x, y, colours.failure);
  polygon(16, x, y, 3.5);
  outline(colours.paper, colours.explained);
}

function paintAxis() {
  const wanted = perPixel() * 95, power = 10 ** Math.floor(Math.log10(wanted));
  const step = Math.max(1, [1, 2, 5, 10].map(f => f * power).find(step => step >= wanted) ?? wanted);
  for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) {
    const x = Math.round(xOf(i * step)), text = timeText(i * step, step, unitOf(view.to));
    fill(colours.rule, x, axisHeight - 5, 1, view.height);
    writeWithin(view.width, [text], Math.min(x, view.width - pen.measureText(text).width / 2 - 2), 12, colours.grey, 'center');
  }
}

// Paints within the part of the canvas that shows time, from top down.
/** @type {(left: number, top: number, paint: () => void) => void} */
function clipped(left, top, paint) {
  pen.save();
  pen.beginPath();
  pen.rect(left, top, view.right + 6 - left, view.height);
  pen.clip();
  paint();
  pen.restore();
}

const convergedInRun = run.converged > 0 && run.converged <= run.end;

function paintLines() {
  for (const mark of run.marks.filter(m => m.install)) {
    stroke(colours.ink, 1, [2, 3], [xOf(mark.t), lanesTop, xOf(mark.t), view.height]);
  }
  const x = xOf(run.converged);
  if (!convergedInRun || x < view.left || x > view.right) return;
  looks.converged(x, axisHeight - 4, 0, view.height);
  const before = x > view.right - 70;
  writeWithin(view.width, ['converged'], x + (before ? -6 : 6), view.height - 8, colours.converged, before ? 'right' : 'left');
}

function paint() {
  pen.font = font;
  taken = [];
  fill(colours.paper, 0, 0, view.width, view.height);
  paintAxis();
  rows.forEach((row, i) => {
    const top = axisHeight + i * rowHeight;
    write(abridged(row.name, view.left - 14), view.left - 10, top + rowHeight / 2 + 1, colours.grey, 'right');
    clipped(view.left - 5, 0, () => paintRow(row, top));
  });
  if (rows.length > 0) fill(colours.rule, 0, lanesTop - 3, view.width, 1);
  clipped(0, lanesTop, paintLanes);
  clipped(view.left, 0, paintLines);
}

function paintLegend() {
  /** @type {[look: string, present: unknown, name?: string][]} */
  const entries = [
    ['eating', run.meals, run.eating], ['reading', run.readers.length], ['hungry', run.meals, run.hungry], ['thinking', run.meals, run.thinking],
    ['activity', run.activities.length, run.activity], ['down', run.outages.length],
    ['suspicion', run.suspicions.length && run.outages.length, 'suspects a peer that is down'], ['mistake', run.mistakes.length, 'suspects a live peer'],
    ['unexplained', run.unexplained.length, 'unexplained overlap'], ['explained', run.explained.length, 'explained overlap'],
    ['fault', run.faults.length], ['cycle', run.cycle.length, 'a turn of the cycle'],
    ['stopped', run.stopped.length, 'the machine stood still'], ['busy', run.busy.length, 'the machine was busy'],
    ['converged', convergedInRun],
  ];
  const samples = [
    ...entries.filter(([, present]) => present).map(([look, , name]) => ({name: name ?? look, sample: () => looks[look](0, 0, 20, 14)})),
    ...run.kinds.filter(kind => closeUp() || !run.routine.has(kind)).map(kind => ({name: kind, sample: () => markSign(kind, 10, 7)})),
  ];
  const own = pen, legend = byId('legend', HTMLElement);
  legend.replaceChildren();
  for (const {name, sample} of samples) {
    const item = document.createElement('li'), swatch = document.createElement('canvas');
    pen = sized(swatch, 20, 14);
    sample();
    item.append(swatch, name);
    legend.append(item);
  }
  pen = own;
}

/** @type {(element: HTMLCanvasElement, width: number, height: number, scale?: number) => CanvasRenderingContext2D} */
function sized(element, width, height, scale = devicePixelRatio) {
  Object.assign(element, {width: Math.round(width * scale), height: Math.round(height * scale)});
  Object.assign(element.style, {width: width + 'px', height: height + 'px'});
  const context = penOf(element);
  context.scale(scale, scale);
  return context;
}
