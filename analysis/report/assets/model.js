// Unpacks the drawing that drawing.go and meals.go describe. Times are nanoseconds.
'use strict';

const bytesOf = text => Uint8Array.from(atob(text ?? ''), c => c.charCodeAt(0));

// Multiplies, as JavaScript's shifts stop at 32 bits.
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

function unpackBands(text) {
  const input = varints(text), bands = [];
  for (let from = 0; input.more();) {
    from += input.next();
    bands.push({from, to: from + input.next(), lane: input.next() - 1, peer: input.next() - 1});
  }
  return bands;
}

// A stretch's times come in threes: hungry, eat, exit.
function unpackStretch(input, tick) {
  const from = input.next() * tick, to = input.next() * tick, times = new Float64Array(3 * input.next());
  for (let i = 0, now = from; i < times.length; i++) times[i] = now += input.next() * tick;
  return {from, to, times};
}

function unpack(drawing) {
  const run = {...drawing, end: Math.max(drawing.end, 1), marks: drawing.marks.filter(m => m.lane < 0 && !m.cited)};
  const meals = drawing.meals, input = varints(meals?.exact), outline = bytesOf(meals?.outline);
  run.lanes = drawing.names.map((name, i) => ({
    name,
    stretches: meals ? Array.from({length: input.next()}, () => unpackStretch(input, meals.tick)) : [],
    outline: outline.subarray(2 * i * meals?.slices, 2 * (i + 1) * meals?.slices),
    unserved: [], outages: [], suspicions: [], mistakes: [], explained: [], unexplained: [], activities: [], readers: [], marks: [],
  }));
  for (const list of ['unserved', 'outages', 'suspicions', 'mistakes', 'explained', 'unexplained', 'activities', 'readers']) {
    run[list] = unpackBands(drawing[list]);
    for (const band of run[list]) {
      run.lanes[band.lane]?.[list].push(band);
      if (list.endsWith('explained')) run.lanes[band.peer]?.[list].push(band);
    }
  }
  const excuseOf = varints(drawing.excuseOf);
  for (const overlap of run.explained) overlap.excuse = drawing.excuses?.[excuseOf.next() - 1];
  for (const wait of drawing.starved ?? []) for (const lane of wait.lanes) run.lanes[lane].starved = wait;
  for (const mark of drawing.marks) run.lanes[mark.lane]?.marks.push(mark);
  run.kinds = [...new Set(drawing.marks.filter(m => !m.cited).map(m => m.kind))];
  return run;
}

const run = unpack(JSON.parse(document.getElementById('drawing').textContent));

const nameOf = lane => run.lanes[lane]?.name ?? 'a node with no lane';

// The number of times that are at most t.
function countUpTo(times, t) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle + 1; else high = middle;
  }
  return low;
}

const unitOf = t => t >= 1e9 ? [1e9, 's'] : t >= 1e6 ? [1e6, 'ms'] : t >= 1e3 ? [1e3, 'µs'] : [1, 'ns'];

// Writes a time with enough digits to tell it from one a step away.
function timeText(t, step, [size, unit] = unitOf(t)) {
  return (t / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9))) + unit;
}

function lengthText(t) {
  const [size, unit] = unitOf(t);
  return Number((t / size).toPrecision(4)) + unit;
}
