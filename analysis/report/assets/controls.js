// The wheel, the pointer, the fingers, the keys and the buttons.

const [timeline, tip, dense, previous, next] = ['timeline', 'tip', 'dense', 'previous', 'next'].map(id => byId(id, HTMLElement));
const range = byId('range', HTMLOutputElement), search = byId('find', HTMLInputElement);
let frame = 0, wasCloseUp = false;

function redraw() {
  const step = (view.to - view.from) / 100;
  range.value = `${timeText(view.from, step, unitOf(view.to))} to ${timeText(view.to, step)} (${lengthText(view.to - view.from)})`;
  rememberSoon();
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    paint();
    dense.hidden = !averaged;
    if (closeUp() !== wasCloseUp) paintLegend();
    wasCloseUp = closeUp();
  });
}

// Divides a width between the names and the time.
/** @type {(width: number) => void} */
function layOut(width) {
  pen.font = boldFont;
  const labels = [...rows, ...run.lanes.slice(0, 50), ...run.lanes.slice(-1)].map(({name}) => pen.measureText(name).width);
  Object.assign(view, {width, left: Math.round(Math.min(Math.max(...labels) + 22, width / 4, 190)), right: width - 16});
}

function resize() {
  const all = lanesTop + run.lanes.length * laneHeight + footer;
  view.height = lanesScroll ? lanesTop + tallestLanes + footer : all;
  scroller.style.height = view.height + 'px';
  extent.style.height = all + 'px';
  layOut(Math.max(scroller.clientWidth, 200));
  pen = sized(canvas, view.width, view.height);
  paint();
  redraw();
}

/** @type {(event: PointerEvent) => void} */
function hover(event) {
  const things = thingsAt(event.offsetX, event.offsetY);
  tip.textContent = things.map(thing => thing.text.trim()).join('\n');
  tip.hidden = things.length === 0;
  tip.style.left = '0';
  tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + 'px';
  tip.style.top = Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 4) + 'px';
  canvas.style.cursor = things.some(thing => thing.place) ? 'pointer' : '';
}

// Each pointer that is down, with where it was last. One drags, and two pinch.
/** @type {Map<number, Point>} */
const pointers = new Map();
let dragged = false;

canvas.addEventListener('pointerdown', event => {
  if (event.button !== 0) return;
  dragged = pointers.size > 0;
  pointers.set(event.pointerId, {x: event.clientX, y: event.clientY});
  canvas.setPointerCapture(event.pointerId);
});

canvas.addEventListener('pointermove', event => {
  const last = pointers.get(event.pointerId), now = {x: event.clientX, y: event.clientY};
  if (!last) return hover(event);
  dragged ||= Math.hypot(now.x - last.x, now.y - last.y) > (event.pointerType === 'touch' ? 8 : 3);
  if (!dragged) return;
  tip.hidden = true;
  const other = [...pointers.values()].find(at => at !== last);
  pointers.set(event.pointerId, now);
  if (other) {
    /** @type {(at: Point) => number} */
    const apart = at => Math.max(Math.hypot(at.x - other.x, at.y - other.y), 10);
    return zoom(apart(last) / apart(now), timeAt(other.x - canvas.getBoundingClientRect().x));
  }
  if (event.pointerType !== 'touch') scroller.scrollTop -= now.y - last.y; // the browser scrolls for a finger
  move((last.x - now.x) * perPixel());
});

canvas.addEventListener('pointerup', event => {
  if (!pointers.delete(event.pointerId) || dragged) return;
  const things = thingsAt(event.offsetX, event.offsetY), place = things.find(thing => thing.place)?.place;
  tip.hidden = true;
  if (place) goTo(place);
  tell(things.map(thing => thing.text.trim()).join('\n'));
});

canvas.addEventListener('pointercancel', event => pointers.delete(event.pointerId));
canvas.addEventListener('pointerleave', () => { tip.hidden = true; });
// Left alone, the browser would take two fingers for a scroll, and cancel their pointers.
canvas.addEventListener('touchmove', event => event.touches.length > 1 && event.cancelable && event.preventDefault(), {passive: false});

// The plain wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
canvas.addEventListener('wheel', event => {
  const lines = event.deltaMode ? 30 : 1, zooms = event.ctrlKey || event.metaKey;
  if (!zooms && !event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
  event.preventDefault();
  tip.hidden = true;
  if (zooms) zoom(Math.exp(Math.max(-50, Math.min(event.deltaY * lines, 50)) / 100), timeAt(Math.max(event.offsetX, view.left)));
  else move((event.deltaX || event.deltaY) * lines * perPixel());
}, {passive: false});

// The failures and the faults in order of time. A run with no failure also stops at its doubts and its explained overlaps.
const stops = (() => {
  const failures = [...overlapPlaces('unexplained'), ...run.findings.filter(f => f.status === 'fail').map(windowPlace), ...run.starved ?? []];
  const lesser = failures.length > 0 ? [] : [...run.findings.map(windowPlace), ...overlapPlaces('explained')];
  const all = [...run.faults.map(windowPlace), ...lesser, ...failures], what = all.length > failures.length ? 'incident' : 'failure';
  [previous.textContent, next.textContent] = ['Previous ' + what, 'Next ' + what];
  return [...new Map(all.map(s => [spotOf(s), s])).values()].sort((a, b) => a.from - b.from);
})();

// Goes one stop on or back, and around at the ends.
/** @type {(by: number) => void} */
function step(by) {
  if (stops.length === 0) return;
  const place = view.place, spot = place && spotOf(place), known = stops.findIndex(s => s.from === place?.from && spotOf(s) === spot);
  const nearest = by > 0 ? stops.find(s => !place || s.from >= place.from) : stops.findLast(s => !place || s.from < place.from);
  goTo(known >= 0 ? stops[(known + by + stops.length) % stops.length] : nearest ?? stops[by > 0 ? 0 : stops.length - 1]);
}

/** @type {Record<string, () => void>} */
const keys = {
  '+': () => zoom(1 / 2), '=': () => zoom(1 / 2), '-': () => zoom(2), '0': showAll, 'n': () => step(1), 'p': () => step(-1),
  ArrowLeft: () => move((view.from - view.to) / 4), ArrowRight: () => move((view.to - view.from) / 4),
};

timeline.addEventListener('keydown', event => {
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

document.addEventListener('click', ({target}) => {
  if (!(target instanceof Element)) return;
  keys[target.getAttribute('data-key') ?? '']?.();
  const place = target.closest('[data-place]')?.getAttribute('data-place');
  if (!place || getSelection()?.type === 'Range' && !target.closest('button')) return;
  const chosen = JSON.parse(place), spot = spotOf(chosen);
  goTo(chosen.note ? chosen : allPlaces().find(other => spotOf(other) === spot) ?? chosen);
  timeline.scrollIntoView();
  scroller.focus({preventScroll: true, focusVisible: false});
});

search.addEventListener('input', () => {
  const names = view.order.map(lane => nameOf(lane).toLowerCase()), wanted = search.value.trim().toLowerCase();
  const at = names.includes(wanted) ? names.indexOf(wanted) : names.findIndex(name => name.includes(wanted));
  search.setAttribute('aria-invalid', String(at < 0));
  if (at >= 0) scroller.scrollTop = at * laneHeight;
});

previous.hidden = next.hidden = stops.length === 0;
search.hidden = !lanesScroll;
search.placeholder = `Find one of ${run.lanes.length.toLocaleString('en')} nodes`;
scroller.addEventListener('scroll', redraw);
addEventListener('popstate', followAddress);
matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', () => {
  takeTheme();
  paintLegend();
  paint();
});
takeTheme();
paintLegend();
resize();
followAddress();
new ResizeObserver(resize).observe(extent);
