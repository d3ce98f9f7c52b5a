// Puts into words what lies at a point of the timeline, and lists the places that can be gone to.

const detail = byId('detail', HTMLElement);

/** @type {(text?: string) => void} */
function tell(text) {
  detail.textContent = text ?? '';
  detail.hidden = !text;
}

/** @type {(s: Span) => string} */
const when = ({from, to}) => from === to ? `at ${timeText(from, 1e3)}` : `${lengthText(to - from)} from ${timeText(from, Math.min(1e3, to - from))}`;

/** @type {(key?: number) => string} */
const onKey = key => key ? ` on the key “${run.keys?.[key - 1]}”` : '';

/** @type {(lanes: number[]) => string} */
function namesOf(lanes) {
  const most = 8, names = lanes.slice(0, most).map(nameOf);
  if (lanes.length > most) names.push(`${lanes.length - most} more`);
  return `${names.slice(0, -1).join(', ')} and ${names.at(-1)}`;
}

/** @type {(o: Band) => string} */
function whoOverlapped(o) {
  const names = namesOf(holdersOf(o)), permits = `${run.permits} permit${run.permits === 1 ? '' : 's'}`;
  if (!run.permits) return names;
  return o.holders ? `${names}, who held ${o.holders.length} of ${permits}` : `more holders than the ${permits}, among them ${names}`;
}

/** @type {(o: Band, sort: OverlapSort) => Place} */
function overlapPlace(o, sort) {
  const note = `${sort} overlap of ${whoOverlapped(o)}${onKey(o.key)}, ${when(o)}${o.excuse ? ', allowed because ' + o.excuse : ''}`;
  return {from: o.from, to: o.to, lanes: holdersOf(o).filter(lane => lane >= 0), note};
}

/** @type {(w: Labelled) => Place} */
const windowPlace = w => ({...w, note: `${w.label}, ${when(w)}\n${w.detail}`});
/** @type {(sort: OverlapSort) => Place[]} */
const overlapPlaces = sort => run[sort].map(o => overlapPlace(o, sort));

// Those with a note come first, since a row of a table may name the same place without one.
/** @type {() => Place[]} */
function allPlaces() {
  const listed = [...document.querySelectorAll('[data-place]')].map(e => JSON.parse(e.getAttribute('data-place') ?? ''));
  const windows = [...run.findings, ...run.faults, ...run.cycle, ...run.stopped, ...run.busy].map(windowPlace);
  return [...overlapPlaces('explained'), ...overlapPlaces('unexplained'), ...windows, ...listed.filter(p => p.note), ...listed];
}

// The things within a few pixels of a point, nearest first, each with words and perhaps a place.
/** @type {(x: number, y: number) => Thing[]} */
function thingsAt(x, y) {
  const row = rowAt(y), lane = laneAt(y);
  /** @type {(place: Place) => Thing} */
  const thing = place => ({text: place.note ?? 'starved', place});
  if (x < view.left - 5) return lane?.starved ? [thing(lane.starved)] : [lane?.name ?? row?.name ?? ''].filter(Boolean).map(text => ({text}));
  const t = timeAt(x);
  /** @type {(s: Span | Mark) => number} */
  const distance = s => 't' in s ? Math.abs(s.t - t) : Math.max(s.from - t, t - s.to, 0);
  /** @type {<T extends Span | Mark>(list: T[]) => T[]} */
  const near = list => list.filter(s => distance(s) <= 6 * perPixel()).sort((a, b) => distance(a) - distance(b)).slice(0, 3);
  /** @type {(list: Band[], sort: OverlapSort) => Thing[]} */
  const overlaps = (list, sort) => near(list).map(o => thing(overlapPlace(o.whole ?? o, sort)));
  /** @type {(list: Mark[]) => Thing[]} */
  const marks = list => near(list).map(m => ({text: `${m.kind} at ${timeText(m.t, 1e3)}${m.cited ? ', cited by a check' : ''}${m.detail ? ': ' + m.detail : ''}`}));
  if (row?.type === 'marks') return marks(row.items);
  if (row?.type === 'explained' || row?.type === 'unexplained') return overlaps(row.items, row.type);
  if (row) return near(/** @type {Labelled[]} */ (row.items)).map(w => thing(windowPlace(w)));
  if (!lane) return [];
  /** @type {<S extends Span>(list: S[]) => S[]} */
  const under = list => list.filter(s => distance(s) === 0);
  /** @type {(s: Band) => boolean} */
  const mistaken = s => lane.mistakes.some(m => m.peer === s.peer && distance(m) <= distance(s));
  return [
    {text: `${lane.name}: ${stateOf(lane, t, under)}`},
    ...overlaps(lane.unexplained, 'unexplained'), ...overlaps(lane.explained, 'explained'),
    ...under(lane.starved ? [lane.starved] : []).map(thing),
    ...near(lane.suspicions).map(s => ({text: `suspects ${nameOf(s.peer)}${mistaken(s) ? ', which is live' : ''}, ${when(s)}`})),
    ...marks(lane.marks),
  ];
}

/** @type {(lane: Lane, t: number, under: <S extends Span>(list: S[]) => S[]) => string} */
function stateOf(lane, t, under) {
  const [outage] = under(lane.outages), [unserved] = under(lane.unserved), meal = mealAt(lane, t);
  if (outage) return 'down, ' + when(outage);
  if (unserved) return `${run.hungry}${onKey(unserved.key)} and never served, ${when(unserved)}`;
  if (meal && t < meal.eat) return `${run.hungry}${onKey(meal.key)}, ${when({from: meal.hungry, to: meal.eat})}`;
  if (meal) return `${lane.readers.some(r => r.from <= t && t <= r.to) ? 'reading' : run.eating}${onKey(meal.key)}, ${when({from: meal.eat, to: meal.exit})}`;
  const [activity] = under(lane.activities);
  if (activity) return `${run.activity}, ${when(activity)}`;
  if (!run.meals) return 'live';
  return under(lane.stretches).length > 0 ? run.thinking : 'only averages are kept here';
}
