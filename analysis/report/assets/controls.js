// The wheel, the pointer, the keys and the buttons.

const [tip, range, next, find] = ['tip', 'range', 'next', 'find'].map(id => document.getElementById(id));
let frame = 0;

function redraw() {
  const step = (view.to - view.from) / 100;
  range.value = `${timeText(view.from, step, unitOf(view.to))} to ${timeText(view.to, step)} (${lengthText(view.to - view.from)})`;
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    paint();
    document.getElementById('dense').hidden = !averaged;
  });
}

function resize() {
  const footer = 16, all = lanesTop + run.lanes.length * laneHeight + footer;
  view.height = lanesScroll ? lanesTop + tallestLanes + footer : all;
  scroller.style.height = view.height + 'px';
  extent.style.height = all + 'px';
  view.width = Math.max(scroller.clientWidth, 200);
  pen = sized(canvas, view.width, view.height);
  pen.font = boldFont;
  const labels = [...rows, ...run.lanes.slice(0, 50), run.lanes.at(-1)].map(({name}) => pen.measureText(name).width);
  view.left = Math.round(Math.min(Math.max(...labels) + 22, view.width / 4, 190));
  view.right = view.width - 16;
  paint();
  redraw();
}

const overlapPlace = o => ({...o, lanes: [o.lane, o.peer].filter(lane => lane >= 0)});

// The things within a few pixels of a point, nearest first, each with words and perhaps a place.
function thingsAt(x, y) {
  if (x < view.left - 5) return [laneAt(y)?.name ?? rowAt(y)?.name].filter(Boolean).map(text => ({text}));
  const t = timeAt(x), distance = s => Math.max((s.from ?? s.t) - t, t - (s.to ?? s.t), 0);
  const near = list => list.filter(s => distance(s) <= 6 * perPixel()).sort((a, b) => distance(a) - distance(b)).slice(0, 3);
  const when = s => `${lengthText(s.to - s.from)} from ${timeText(s.from, Math.min(1e3, s.to - s.from))}`;
  const overlaps = (list, sort) => near(list).map(o => ({text: `${sort} overlap of ${nameOf(o.lane)} and ${nameOf(o.peer)}, ${when(o)}`, place: overlapPlace(o)}));
  const marks = list => near(list).map(m => ({text: `${m.kind} at ${timeText(m.t, 1e3)}${m.cited ? ', cited by a check' : ''}${m.detail ? ': ' + m.detail : ''}`}));
  const row = rowAt(y), lane = laneAt(y);
  if (row?.type === 'marks') return marks(row.items);
  if (row?.type.endsWith('explained')) return overlaps(row.items, row.type);
  if (row) return near(row.items).map(w => ({text: `${w.label}, ${when(w)}\n${w.detail}`, place: w}));
  if (!lane) return [];
  const under = list => list.filter(s => distance(s) === 0);
  const mistaken = s => lane.mistakes.some(m => m.peer === s.peer && distance(m) <= distance(s));
  return [
    {text: `${lane.name}: ${stateOf(lane, t, when, under)}`},
    ...overlaps(lane.unexplained, 'unexplained'), ...overlaps(lane.explained, 'explained'),
    ...near(lane.suspicions).map(s => ({text: `suspects ${nameOf(s.peer)}${mistaken(s) ? ', which is live' : ''}, ${when(s)}`})),
    ...marks(lane.marks),
  ];
}

function stateOf(lane, t, when, under) {
  const [outage] = under(lane.outages), [unserved] = under(lane.unserved), meal = mealAt(lane, t);
  if (outage) return 'down, ' + when(outage);
  if (unserved) return `${run.hungry} and never served, ${when(unserved)}`;
  if (meal && t < meal.eat) return `${run.hungry}, ${when({from: meal.hungry, to: meal.eat})}`;
  if (meal) return `${lane.readers.some(r => r.from <= t && t <= r.to) ? 'reading' : run.eating}, ${when({from: meal.eat, to: meal.exit})}`;
  const [activity] = under(lane.activities);
  if (activity) return `${run.activity}, ${when(activity)}`;
  if (!run.meals) return 'live';
  return under(lane.stretches).length > 0 ? 'thinking' : 'only averages are kept here';
}

function hover(event) {
  const things = thingsAt(event.offsetX, event.offsetY);
  tip.textContent = things.map(thing => thing.text.trim()).join('\n');
  tip.hidden = things.length === 0;
  tip.style.left = '0';
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + 'px';
  tip.style.top = Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 4) + 'px';
  canvas.style.cursor = things.some(thing => thing.place) ? 'pointer' : '';
}

let drag = null;

canvas.addEventListener('pointerdown', event => {
  if (event.button !== 0) return;
  drag = {x: event.clientX, y: event.clientY, from: view.from, scroll: scroller.scrollTop, moved: false};
  canvas.setPointerCapture(event.pointerId);
});

canvas.addEventListener('pointermove', event => {
  if (!drag) return hover(event);
  const dx = event.clientX - drag.x, dy = event.clientY - drag.y;
  if (!(drag.moved ||= Math.hypot(dx, dy) > 3)) return;
  tip.hidden = true;
  scroller.scrollTop = drag.scroll - dy;
  move(drag.from - dx * perPixel() - view.from);
});

canvas.addEventListener('pointerup', event => {
  const place = drag && !drag.moved && thingsAt(event.offsetX, event.offsetY).find(thing => thing.place)?.place;
  drag = null;
  tip.hidden = true;
  if (place) goTo(place);
});

canvas.addEventListener('pointercancel', () => drag = null);
canvas.addEventListener('pointerleave', () => tip.hidden = true);

// Over the names, and when there is no more to zoom out to, the wheel scrolls as usual.
canvas.addEventListener('wheel', event => {
  const lines = event.deltaMode ? 30 : 1, sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (event.offsetX < view.left || !sideways && event.deltaY > 0 && view.to - view.from >= run.end) return;
  event.preventDefault();
  tip.hidden = true;
  if (sideways) move((event.deltaX || event.deltaY) * lines * perPixel());
  else zoom(Math.exp(event.deltaY * lines / 300), timeAt(event.offsetX));
}, {passive: false});

// The failures in order of time, or else the explained overlaps and faults.
const stops = (() => {
  const failures = [...run.findings.filter(f => f.status === 'fail'), ...run.unexplained.map(overlapPlace)];
  const all = failures.length > 0 ? failures : [...run.findings, ...run.faults, ...run.explained.map(overlapPlace)];
  next.textContent = failures.length > 0 ? 'Next failure' : 'Next incident';
  const key = s => [s.from, s.to, ...s.lanes.toSorted()].join();
  return [...new Map(all.map(s => [key(s), s])).values()].sort((a, b) => a.from - b.from);
})();

function goToNext() {
  const place = view.place, known = stops.indexOf(place);
  const after = known >= 0 ? stops[known + 1] : stops.find(s => !place || s.from > place.from);
  if (stops.length > 0) goTo(after ?? stops[0]);
}

const keys = {
  '+': () => zoom(1 / 2), '=': () => zoom(1 / 2), '-': () => zoom(2), '0': showAll, 'n': goToNext,
  ArrowLeft: () => move((view.from - view.to) / 4), ArrowRight: () => move((view.to - view.from) / 4),
};

document.getElementById('timeline').addEventListener('keydown', event => {
  if (event.target === find || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

document.addEventListener('click', ({target}) => {
  keys[target.dataset?.key]?.();
  const place = target.closest('[data-place]')?.dataset.place;
  if (!place || getSelection().type === 'Range' && !target.closest('button')) return;
  goTo(JSON.parse(place));
  document.getElementById('timeline').scrollIntoView();
  scroller.focus({preventScroll: true, focusVisible: false});
});

find.addEventListener('input', () => {
  const names = view.order.map(lane => nameOf(lane).toLowerCase()), wanted = find.value.trim().toLowerCase();
  const at = names.includes(wanted) ? names.indexOf(wanted) : names.findIndex(name => name.includes(wanted));
  find.setAttribute('aria-invalid', at < 0);
  if (at >= 0) scroller.scrollTop = at * laneHeight;
});

next.hidden = stops.length === 0;
find.hidden = !lanesScroll;
find.placeholder = `Find one of ${run.lanes.length.toLocaleString('en')} nodes`;
scroller.addEventListener('scroll', redraw);
paintLegend();
resize();
new ResizeObserver(resize).observe(extent);
