// Which part of the run is in sight, and where each thing lies on the canvas.

const scroller = byId('scroller', HTMLElement), extent = byId('extent', HTMLElement), canvas = byId('canvas', HTMLCanvasElement);
const axisHeight = 26, rowHeight = 20, footer = 16, tallestLanes = 522;
const laneHeight = run.lanes.length <= 9 ? 50 : 36;

/** @type {View} */
const view = {
  from: 0, to: run.end,
  left: 0, right: 0, width: 0, height: 0,
  order: run.lanes.map((_, i) => i), // the lanes from top to bottom
  place: null, // what was last gone to
  sheetTop: null, // while a sheet is painted for printing, how far down the lanes it begins
};

/** @type {(t: number) => number} */
const xOf = t => view.left + (t - view.from) / (view.to - view.from) * (view.right - view.left);
/** @type {(x: number) => number} */
const timeAt = x => view.from + (x - view.left) / (view.right - view.left) * (view.to - view.from);
const perPixel = () => (view.to - view.from) / (view.right - view.left);
const closeUp = () => view.to - view.from < run.end / 10;
/** @type {(span: Span) => boolean} */
const inSight = span => span.from <= view.to && span.to >= view.from;

// Puts windows that meet on rows of their own, up to a few.
/** @type {(windows: Labelled[]) => Labelled[][]} */
function stack(windows) {
  const most = 4;
  /** @type {Labelled[][]} */
  const rows = [];
  for (const w of windows.toSorted((a, b) => a.from - b.from)) {
    const free = rows.find(row => row[row.length - 1].to < w.from);
    if (free) free.push(w); else if (rows.length < most) rows.push([w]); else rows[most - 1].push(w);
  }
  return rows;
}

// The rows of the whole run, which stay above the lanes.
const rows = /** @type {Row[]} */ ([
  ...run.findings.slice(0, 6).map(f => ({name: f.label, type: f.status === 'fail' ? 'failure' : 'doubt', items: [f]})),
  {name: 'unexplained', type: 'unexplained', items: run.unexplained},
  {name: 'explained', type: 'explained', items: run.explained},
  ...stack(run.faults).map((items, i) => ({name: i ? '' : 'faults', type: 'fault', items})),
  {name: 'cycle', type: 'cycle', items: run.cycle},
  {name: 'stood still', type: 'stopped', items: run.stopped},
  {name: 'busy', type: 'busy', items: run.busy},
  {name: 'the run', type: 'marks', items: run.marks},
]).filter(row => row.items.length > 0);

const lanesTop = axisHeight + rows.length * rowHeight + 6;
const lanesScroll = run.lanes.length * laneHeight > tallestLanes;

const scrolled = () => view.sheetTop ?? scroller.scrollTop;
/** @type {(y: number) => Row | undefined} */
const rowAt = y => rows[Math.floor((y - axisHeight) / rowHeight)];
/** @type {(y: number) => number} */
const positionAt = y => Math.floor((y - lanesTop + scrolled()) / laneHeight);
/** @type {(y: number) => Lane | undefined} */
const laneAt = y => y < lanesTop ? undefined : run.lanes[view.order[positionAt(y)]];

/** @type {(from: number, to: number) => void} */
function show(from, to) {
  const shortest = Math.min(run.end, Math.max(20, run.end * 1e-13));
  const length = Math.min(Math.max(to - from, shortest), run.end);
  view.from = Math.min(Math.max((from + to - length) / 2, 0), run.end - length);
  view.to = view.from + length;
  redraw();
}

/** @type {(factor: number, around?: number) => void} */
function zoom(factor, around = (view.from + view.to) / 2) {
  if (factor < 1 && view.to - view.from <= 20) return;
  show(around + (view.from - around) * factor, around + (view.to - around) * factor);
}

/** @type {(by: number) => void} */
const move = by => show(view.from + by, view.to + by);

/** @type {(lane: Lane, t: number) => {hungry: number, eat: number, exit: number, key?: number} | undefined} */
function mealAt(lane, t) {
  const stretch = lane.stretches.find(s => s.from <= t && t <= s.to), times = stretch?.times ?? [];
  const passed = countUpTo(times, t), first = passed - passed % 3;
  return passed % 3 ? {hungry: times[first], eat: times[first + 1], exit: times[first + 2], key: stretch?.keys[first / 3]} : undefined;
}

// Marks a place's lanes and shows its note. Where not every lane is in sight, its own come to the top.
/** @type {(place: Place | null) => void} */
function select(place) {
  view.place = place;
  view.order = [...new Set([...lanesScroll ? place?.lanes ?? [] : [], ...run.lanes.keys()])];
  if (place?.lanes.length) scroller.scrollTop = 0;
  tell(place?.note);
}

/** @type {(place: Place) => void} */
function goTo(place) {
  remember();
  select(place);
  const {from, to} = place, length = to - from || Math.min(run.end / 100, 5e7), margin = length * (length > run.end / 20 ? 0.1 : 1);
  show(from - margin, to + margin);
  advance();
}

function showAll() {
  remember();
  select(null);
  show(0, run.end);
  advance();
}
