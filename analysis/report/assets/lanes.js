// Paints the lanes that are in sight.

const headroom = 17; // above a lane's meals, for suspicions and marks
let averaged = false; // whether the last picture had meals too close to tell apart

function paintLanes() {
  averaged = false;
  for (let at = positionAt(lanesTop); at <= positionAt(view.height) && at < view.order.length; at++) {
    const index = view.order[at], lane = run.lanes[index], top = lanesTop + at * laneHeight - scrolled();
    const chosen = view.place?.lanes.includes(index);
    if (at % 2) fill(colours.ink + '08', 0, top, view.width, laneHeight);
    pen.font = chosen ? boldFont : font;
    write(abridged(lane.name, view.left - 14), view.left - 10, top + (laneHeight + headroom) / 2 - 2, colours.ink, 'right');
    pen.font = font;
    if (chosen) fill(colours.ink, 0, top + 4, 3, laneHeight - 4);
    clipped(view.left, top, () => paintLane(lane, index, top));
  }
}

/** @type {(lane: Lane, index: number, top: number) => void} */
function paintLane(lane, index, top) {
  const y = top + headroom, height = laneHeight - headroom - 2;
  /** @type {(look: string, spans: Span[], least: number) => void} */
  const boxes = (look, spans, least) => eachBox(spans, least, (x, width) => looks[look](x, y, width, height));
  const faults = run.faults.filter(f => f.lanes.length === 0 || f.lanes.includes(index));
  /** @type {(fault: Labelled) => string} */
  const sideOf = fault => 'AB'[fault.sides?.findIndex(lanes => lanes.includes(index)) ?? -1] ?? '';
  eachBox(faults, 1, (x, width, fault) => fill(colours.faultEdge + (sideOf(fault) === 'B' ? '48' : '1c'), x, top, width, laneHeight));
  looks.thinking(view.left, y, view.right - view.left, height);
  paintOutline(lane, y, height);
  for (const stretch of lane.stretches.filter(inSight)) paintMeals(stretch, y, height);
  boxes('reading', lane.readers, 1);
  boxes('hungry', lane.unserved, 0.5);
  boxes('activity', lane.activities, 1);
  boxes('down', lane.outages, 2);
  for (const sort of /** @type {const} */ (['explained', 'unexplained'])) eachBox(lane[sort], 2, (x, width) => paintOverlap(sort, x, y, width, height));
  paintMarks(lane.marks, run.meals ? top + 6 : y + height * 0.36);
  paintSuspicions(lane, top);
  eachBox(faults.filter(sideOf), 1, (x, width, fault) => {
    writeWithin(width - 8, [`side ${sideOf(fault)}`, sideOf(fault)], x + width - 4, top + 7, colours.faultEdge, 'right');
  });
  paintCited(lane, y, height);
}

// An overlap caps its meals, parted from them by a gap, so that it does not differ by colour alone.
/** @type {(sort: OverlapSort, x: number, y: number, width: number, height: number) => void} */
function paintOverlap(sort, x, y, width, height) {
  const cap = Math.max(Math.round(height / 2), 9);
  fill(colours.paper, x, y, width, cap);
  looks[sort](x, y - 2, width, cap);
}

// Stacks the shares, so that a column of one state looks like that state.
/** @type {(x: number, width: number, eating: number, hungry: number, y: number, height: number) => void} */
function paintShares(x, width, eating, hungry, y, height) {
  looks.eating(x, y + height * (1 - eating), width, height * eating);
  fill(colours.hungry, x, y + height * (1 - eating - hungry * hungryShare), width, height * hungry * hungryShare);
}

// Fills the gaps between a lane's exact stretches.
/** @type {(lane: Lane, y: number, height: number) => void} */
function paintOutline(lane, y, height) {
  const slices = lane.outline.length / 2, length = run.end / slices;
  if (slices === 0) return;
  pen.globalAlpha = 0.45;
  [...lane.stretches, {from: run.end}].forEach((next, i) => {
    const from = Math.max(lane.stretches[i - 1]?.to ?? 0, view.from), to = Math.min(next.from, view.to);
    for (let k = Math.floor(from / length); k * length < to && k < slices && from < to; k++) {
      const x = Math.round(xOf(Math.max(k * length, from))), width = Math.round(xOf(Math.min((k + 1) * length, to))) - x;
      paintShares(x, width, lane.outline[2 * k] / 255, lane.outline[2 * k + 1] / 255, y, height);
    }
  });
  pen.globalAlpha = 1;
}

/** @type {(stretch: Stretch, y: number, height: number) => void} */
function paintMeals({from, to, times}, y, height) {
  const first = 3 * Math.floor(countUpTo(times, view.from) / 3), last = 3 * Math.ceil(countUpTo(times, view.to) / 3);
  const meals = times.subarray(first, last), pixels = (Math.min(to, view.to) - Math.max(from, view.from)) / perPixel();
  if (meals.length > 0 && (meals.length / 3 > pixels / 5 || crowded(meals))) return paintAverages(meals, y, height);
  /** @type {(i: number) => number} */
  const x = i => Math.min(Math.max(xOf(meals[i]), view.left - 2), view.right);
  for (let i = 0; i < meals.length; i += 3) {
    looks.hungry(x(i), y, x(i + 1) - x(i), height);
    if (meals[i + 1] <= view.to) looks.eating(x(i + 1), y, Math.max(x(i + 2) - x(i + 1), 1), height);
  }
}

// A lane may be idle for most of the view, and crowded in the rest.
/** @type {(meals: Float64Array) => boolean} */
function crowded(meals) {
  let close = 0;
  for (let i = 3; i < meals.length; i += 3) if (meals[i] - meals[i - 3] < 4 * perPixel()) close++;
  return close > Math.max(20, meals.length / 6);
}

/** @type {(meals: Float64Array, y: number, height: number) => void} */
function paintAverages(meals, y, height) {
  const width = 4, count = Math.ceil((view.right - view.left) / width), length = width * perPixel();
  const [hungry, eating] = [0, 1].map(state => {
    const shares = new Float64Array(count);
    for (let i = state; i < meals.length; i += 3) {
      const a = Math.max((meals[i] - view.from) / length, 0), b = Math.min((meals[i + 1] - view.from) / length, count);
      for (let k = Math.floor(a); k < b; k++) shares[k] += Math.min(b, k + 1) - Math.max(a, k);
    }
    return shares;
  });
  for (let k = 0; k < count; k++) {
    const x = view.left + k * width;
    paintShares(x, Math.min(width, view.right - x), eating[k], hungry[k], y, height);
  }
  averaged = true;
}

/** @type {(lane: Lane, top: number) => void} */
function paintSuspicions(lane, top) {
  const y = top + headroom - 4;
  eachBox(lane.suspicions, 3, (x, width) => looks.suspicion(x, y, width, 2));
  eachBox(lane.mistakes, 3, (x, width) => looks.mistake(x, y, width, 2));
  eachBox(lane.suspicions, 3, (x, width, {peer}) => {
    const from = Math.max(x, view.left);
    writeWithin(x + width - from, ['suspects ' + abridged(nameOf(peer), 120)], from, y - 6, colours.ink);
  });
}

// The events that a check cites.
/** @type {(lane: Lane, y: number, height: number) => void} */
function paintCited(lane, y, height) {
  for (const mark of lane.marks.filter(m => m.cited)) fill(colours.ink, xOf(mark.t) - 1, y - 3, 2, height + 4);
}
