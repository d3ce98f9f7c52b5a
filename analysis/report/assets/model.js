// Unpacks the drawing that drawing.go and meals.go describe. Times are nanoseconds.
'use strict';

/** @type {(text?: Packed) => Uint8Array} */
const bytesOf = text => Uint8Array.from(atob(text ?? ''), c => c.charCodeAt(0));

// Multiplies, as JavaScript's shifts stop at 32 bits.
/** @type {(text?: Packed) => Varints} */
function varints(text) {
  const bytes = bytesOf(text);
  let at = 0;
  return {
    more: () => at < bytes.length,
    next() {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[at] & 127) * scale;
        if (!(bytes[at++] & 128)) return value;
      }
    },
  };
}

/** @type {(text: Packed, keyed: boolean) => Band[]} */
function unpackBands(text, keyed) {
  const input = varints(text), bands = [];
  for (let from = 0; input.more();) {
    from += input.next();
    bands.push({from, to: from + input.next(), lane: input.next() - 1, peer: input.next() - 1, key: keyed ? input.next() : 0});
  }
  return bands;
}

// A stretch's times come in threes: hungry, eat, exit.
/** @type {(input: Varints, tick: number, keyed: boolean) => Stretch} */
function unpackStretch(input, tick, keyed) {
  const from = input.next() * tick, to = input.next() * tick, times = new Float64Array(3 * input.next());
  const keys = new Uint16Array(keyed ? times.length / 3 : 0);
  for (let i = 0, now = from; i < times.length; i++) {
    now += input.next() * tick;
    times[i] = now;
    if (keyed && i % 3 === 2) keys[(i - 2) / 3] = input.next();
  }
  return {from, to, times, keys};
}

/** @type {(overlap: Band) => number[]} */
const holdersOf = overlap => overlap.holders ?? [overlap.lane, overlap.peer];

/** @type {(drawing: Drawing) => Run} */
function unpack(drawing) {
  const meals = drawing.meals, input = varints(meals?.exact), outline = bytesOf(meals?.outline), slices = meals?.slices ?? 0;
  /** @type {Lane[]} */
  const lanes = drawing.names.map((name, i) => ({
    name,
    stretches: meals ? Array.from({length: input.next()}, () => unpackStretch(input, meals.tick, Boolean(drawing.keys))) : [],
    outline: outline.subarray(2 * i * slices, 2 * (i + 1) * slices),
    unserved: [], outages: [], suspicions: [], mistakes: [], explained: [], unexplained: [], activities: [], readers: [], marks: [],
  }));
  const bands = /** @type {Record<BandList, Band[]>} */ ({});
  for (const list of /** @type {const} */ (['unserved', 'outages', 'suspicions', 'mistakes', 'explained', 'unexplained', 'activities', 'readers'])) {
    bands[list] = unpackBands(drawing[list], Boolean(drawing.keys));
    if (list === 'explained' || list === 'unexplained') continue;
    for (const band of bands[list]) lanes[band.lane]?.[list].push(band);
  }
  for (const sort of /** @type {const} */ (['explained', 'unexplained'])) {
    const holders = varints(drawing[`${sort}Holders`]);
    for (const overlap of bands[sort]) {
      if (!holders.more()) {
        for (const lane of holdersOf(overlap)) lanes[lane]?.[sort].push(overlap);
        continue;
      }
      // Too many may remain once a holder has left, so its lane has only its own part.
      const parts = Array.from({length: holders.next()}, () => ({...overlap, lane: holders.next() - 1, to: overlap.from + holders.next(), whole: overlap}));
      overlap.holders = parts.map(part => part.lane);
      for (const part of parts) lanes[part.lane]?.[sort].push(part);
    }
  }
  const excuseOf = varints(drawing.excuseOf);
  for (const overlap of bands.explained) overlap.excuse = drawing.excuses?.[excuseOf.next() - 1];
  for (const wait of drawing.starved ?? []) for (const lane of wait.lanes) lanes[lane].starved = wait;
  for (const mark of drawing.marks) lanes[mark.lane]?.marks.push(mark);
  const uncited = drawing.marks.filter(m => !m.cited), kinds = [...new Set(uncited.map(m => m.kind))];
  const routine = new Set(uncited.filter(m => m.routine).map(m => m.kind));
  return {...drawing, ...bands, lanes, kinds, routine, end: Math.max(drawing.end, 1), marks: uncited.filter(m => m.lane < 0)};
}

/** @type {<E extends HTMLElement>(id: string, type: new () => E) => E} */
function byId(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${type.name} with the id ${id}`);
}

const run = unpack(JSON.parse(byId('drawing', HTMLScriptElement).textContent));

/** @type {(lane: number) => string} */
const nameOf = lane => run.lanes[lane]?.name ?? 'a node with no lane';

// The number of times that are at most t.
/** @type {(times: ArrayLike<number>, t: number) => number} */
function countUpTo(times, t) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle + 1; else high = middle;
  }
  return low;
}

/** @type {(t: number) => [number, string]} */
const unitOf = t => t >= 1e9 ? [1e9, 's'] : t >= 1e6 ? [1e6, 'ms'] : t >= 1e3 ? [1e3, 'µs'] : [1, 'ns'];

// Writes a time with enough digits to tell it from one a step away.
/** @type {(t: number, step: number, unit?: [number, string]) => string} */
function timeText(t, step, [size, unit] = unitOf(t)) {
  return (t / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9))) + unit;
}

/** @type {(t: number) => string} */
function lengthText(t) {
  const [size, unit] = unitOf(t);
  return Number((t / size).toPrecision(4)) + unit;
}
