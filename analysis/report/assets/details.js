// Puts into words what lies at a point of the timeline, and lists the places that can be gone to.

const detail = document.getElementById('detail');

function tell(text) {
  detail.textContent = text ?? '';
  detail.hidden = !text;
}

const when = s => `${lengthText(s.to - s.from)} from ${timeText(s.from, Math.min(1e3, s.to - s.from))}`;

function overlapPlace(o, sort) {
  const note = `${sort} overlap of ${nameOf(o.lane)} and ${nameOf(o.peer)}, ${when(o)}${o.excuse ? ', allowed because ' + o.excuse : ''}`;
  return {from: o.from, to: o.to, lanes: [o.lane, o.peer].filter(lane => lane >= 0), note};
}

const windowPlace = w => ({...w, note: `${w.label}, ${when(w)}\n${w.detail}`});
const overlapPlaces = sort => run[sort].map(o => overlapPlace(o, sort));

// Those with a note come first, since a row of a table may name the same place without one.
function allPlaces() {
  const listed = [...document.querySelectorAll('[data-place]')].map(e => JSON.parse(e.dataset.place));
  const windows = [...run.findings, ...run.faults, ...run.stalls].map(windowPlace);
  return [...listed.filter(p => p.note), ...overlapPlaces('explained'), ...overlapPlaces('unexplained'), ...windows, ...listed];
}

// The things within a few pixels of a point, nearest first, each with words and perhaps a place.
function thingsAt(x, y) {
  const row = rowAt(y), lane = laneAt(y), thing = place => ({text: place.note ?? 'starved', place});
  if (x < view.left - 5) return lane?.starved ? [thing(lane.starved)] : [lane?.name ?? row?.name].filter(Boolean).map(text => ({text}));
  const t = timeAt(x), distance = s => Math.max((s.from ?? s.t) - t, t - (s.to ?? s.t), 0);
  const near = list => list.filter(s => distance(s) <= 6 * perPixel()).sort((a, b) => distance(a) - distance(b)).slice(0, 3);
  const overlaps = (list, sort) => near(list).map(o => thing(overlapPlace(o, sort)));
  const marks = list => near(list).map(m => ({text: `${m.kind} at ${timeText(m.t, 1e3)}${m.cited ? ', cited by a check' : ''}${m.detail ? ': ' + m.detail : ''}`}));
  if (row?.type === 'marks') return marks(row.items);
  if (row?.type.endsWith('explained')) return overlaps(row.items, row.type);
  if (row) return near(row.items).map(w => thing(windowPlace(w)));
  if (!lane) return [];
  const under = list => list.filter(s => distance(s) === 0);
  const mistaken = s => lane.mistakes.some(m => m.peer === s.peer && distance(m) <= distance(s));
  return [
    {text: `${lane.name}: ${stateOf(lane, t, under)}`},
    ...overlaps(lane.unexplained, 'unexplained'), ...overlaps(lane.explained, 'explained'),
    ...under(lane.starved ? [lane.starved] : []).map(thing),
    ...near(lane.suspicions).map(s => ({text: `suspects ${nameOf(s.peer)}${mistaken(s) ? ', which is live' : ''}, ${when(s)}`})),
    ...marks(lane.marks),
  ];
}

function stateOf(lane, t, under) {
  const [outage] = under(lane.outages), [unserved] = under(lane.unserved), meal = mealAt(lane, t);
  if (outage) return 'down, ' + when(outage);
  if (unserved) return `${run.hungry} and never served, ${when(unserved)}`;
  if (meal && t < meal.eat) return `${run.hungry}, ${when({from: meal.hungry, to: meal.eat})}`;
  if (meal) return `${lane.readers.some(r => r.from <= t && t <= r.to) ? 'reading' : run.eating}, ${when({from: meal.eat, to: meal.exit})}`;
  const [activity] = under(lane.activities);
  if (activity) return `${run.activity}, ${when(activity)}`;
  if (!run.meals) return 'live';
  return under(lane.stretches).length > 0 ? run.thinking : 'only averages are kept here';
}
